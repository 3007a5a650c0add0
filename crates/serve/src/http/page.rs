//! The files of the page, which are part of the program.

use axum::Router;
use axum::http::header;
use axum::routing::get;

use super::Shared;

macro_rules! files {
    ($($kind:literal: $($name:literal)*;)*) => {
        &[("/", "text/html", include_str!("../../web/index.html")), $($((concat!("/", $name), $kind, include_str!(concat!("../../web/", $name))),)*)*]
    };
}

const FILES: &[(&str, &str, &str)] = files! {
    "text/css": "style.css";
    "image/svg+xml": "icon.svg";
    "text/javascript": "api.js" "bench.js" "dialogs.js" "dom.js" "editor.js" "inspector.js" "layout.js" "main.js" "model.js"
        "open.js" "painter.js" "plan.js" "requests.js" "run.js" "structure.js" "timeline.js";
};

pub fn has(path: &str) -> bool {
    FILES.iter().any(|file| file.0 == path)
}

pub fn routes() -> Router<Shared> {
    FILES.iter().fold(Router::new(), |router, &(path, kind, text)| {
        router.route(
            path,
            get(async move || ([(header::CONTENT_TYPE, format!("{kind}; charset=utf-8"))], text)),
        )
    })
}
