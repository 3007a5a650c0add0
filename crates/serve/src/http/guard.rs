//! Who may ask, and how much.
//!
//! Any web page can make a browser send requests to loopback. One that is sent across origins says so in `Origin`; one
//! from a name that was pointed at loopback afterwards has that name in `Host`.

use std::net::IpAddr;
use std::time::Duration;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header, uri::Authority};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::{Refusal, Server, Shared, page};

pub const MAX_CALLS: usize = 256;
const MAX_BODY: usize = 16 << 20;
const READING_TIME: Duration = Duration::from_secs(30);

const HEADERS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cache-control", "no-store"),
];
const PREFLIGHT: [(&str, &str); 3] = [
    ("access-control-allow-methods", "GET, POST"),
    ("access-control-allow-headers", "authorization, content-type, persistent"),
    ("access-control-allow-private-network", "true"),
];

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host();
        name.eq_ignore_ascii_case("localhost")
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    })
}

/// The origin of another page that is allowed to make this request, if it comes from one.
fn foreign_origin(server: &Server, request: &Request) -> Result<Option<HeaderValue>, Refusal> {
    let forbidden = |message: &str| Err(Refusal::new(StatusCode::FORBIDDEN, message));
    let host = request.headers().get(header::HOST).and_then(|host| host.to_str().ok()).unwrap_or_default();
    // A page that has only borrowed the address does not know the token.
    if server.settings.token.is_none() && !is_loopback(host) {
        return forbidden("this server answers only to localhost");
    }
    let Some(origin) = request.headers().get(header::ORIGIN) else { return Ok(None) };
    let (text, path) = (origin.to_str().unwrap_or_default(), request.uri().path());
    if text.split_once("://").is_some_and(|(_, authority)| authority.eq_ignore_ascii_case(host)) {
        Ok(None)
    } else if !server.settings.origins.iter().any(|allowed| allowed.eq_ignore_ascii_case(text)) {
        forbidden("requests from this origin are not allowed; start the server with `--allow-origin`")
    } else if path.starts_with("/api/benches") {
        forbidden("other origins cannot reach the benches or the files")
    } else {
        Ok(Some(origin.clone()))
    }
}

async fn admit(server: &Server, request: Request, next: Next) -> Result<Response, Refusal> {
    let given =
        request.headers().get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map_or("", |given| given.1);
    if let Some(token) = server.settings.token.as_ref().filter(|_| !page::has(request.uri().path()))
        && !constant_time_eq::constant_time_eq(given.as_bytes(), token.as_bytes())
    {
        let refusal = Refusal::new(
            StatusCode::UNAUTHORIZED,
            "send the server's token as `Authorization: Bearer TOKEN`, or open the address that it printed",
        );
        return Ok(([(header::WWW_AUTHENTICATE, "Bearer")], refusal).into_response());
    }
    let _call = server
        .calls
        .try_acquire()
        .map_err(|_| Refusal::busy(format!("more than {MAX_CALLS} requests are open")))?;
    let (parts, body) = request.into_parts();
    let body = tokio::time::timeout(READING_TIME, to_bytes(body, MAX_BODY))
        .await
        .map_err(|_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the request took too long to arrive"))?
        .map_err(|_| {
            Refusal::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                format!("a request can have at most {} MiB", MAX_BODY >> 20),
            )
        })?;
    Ok(next.run(Request::from_parts(parts, Body::from(body))).await)
}

pub async fn guard(State(server): State<Shared>, request: Request, next: Next) -> Response {
    let response = match foreign_origin(&server, &request) {
        Err(refusal) => refusal.into_response(),
        Ok(None) => admit(&server, request, next).await.into_response(),
        Ok(Some(origin)) => {
            let allowed = [(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin)];
            match *request.method() {
                Method::OPTIONS => (StatusCode::NO_CONTENT, allowed, PREFLIGHT).into_response(),
                _ => (allowed, admit(&server, request, next).await).into_response(),
            }
        }
    };
    (HEADERS, response).into_response()
}
