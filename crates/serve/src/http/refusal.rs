//! Every request gets JSON: an answer, or a refusal that says why.

use axum::Json;
use axum::extract::{FromRequest, FromRequestParts, Query, Request};
use axum::http::{StatusCode, header, request::Parts};
use axum::response::{IntoResponse, Response};
use planward_engine::{Error, Outcome, Reason, Status};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub type Answer = Result<Json<Value>, Refusal>;

/// A status, and an object whose `error` is a sentence.
#[derive(Clone, Debug)]
pub struct Refusal(pub StatusCode, pub Value);

impl Refusal {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self(status, json!({ "error": message.into() }))
    }

    pub fn bad(message: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub fn busy(message: impl Into<String>) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }

    /// From the object of an outcome without a result.
    pub fn from_outcome(mut outcome: Value) -> Self {
        let diagnostics = outcome["diagnostics"].as_array().map_or(&[][..], Vec::as_slice);
        let first =
            diagnostics.iter().find(|diagnostic| diagnostic["severity"] == "error").or(diagnostics.first());
        let message = match (first, outcome["reason"].as_str()) {
            (Some(first), _) => [&first["message"], &first["help"]]
                .into_iter()
                .filter_map(Value::as_str)
                .collect::<Vec<_>>()
                .join("; "),
            (_, Some(reason)) => format!("stopped: {reason}"),
            _ => outcome["status"].as_str().unwrap_or_default().to_owned(),
        };
        let status = match outcome["reason"].as_str() {
            Some(reason) if reason == Reason::InternalError.name() => StatusCode::INTERNAL_SERVER_ERROR,
            Some(_) => StatusCode::SERVICE_UNAVAILABLE,
            None => StatusCode::UNPROCESSABLE_ENTITY,
        };
        outcome.as_object_mut().map(|object| object.shift_remove("statistics"));
        outcome["error"] = json!(message);
        Self(status, outcome)
    }

    pub fn message(&self) -> &str {
        self.1["error"].as_str().unwrap_or(Status::InputError.name())
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::from_outcome(Outcome::from(error).to_json())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let retry = (self.0 == StatusCode::SERVICE_UNAVAILABLE).then_some([(header::RETRY_AFTER, "1")]);
        (self.0, retry, Json(self.1)).into_response()
    }
}

/// The JSON of a request. Its content type must say so, which a form on another page cannot.
pub struct Body<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refusal> {
        let read = Json::from_request(request, state).await;
        read.map(|Json(body)| Self(body)).map_err(|error| Refusal::new(error.status(), error.body_text()))
    }
}

/// The parameters of a query string.
pub struct Parameters<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequestParts<S> for Parameters<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refusal> {
        Query::try_from_uri(&parts.uri)
            .map(|Query(own)| Self(own))
            .map_err(|error| Refusal::bad(error.body_text()))
    }
}
