//! The Language Server Protocol.

mod document;
mod names;
mod workspace;

use std::error::Error;
use std::rc::Rc;
use std::time::Duration;

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use planward_engine::{Budget, format};
use serde_json::{Value, json};

use document::{Document, path_of};
use names::Cursor;
use workspace::Workspace;

/// Documents are checked when the editor has been quiet for this long.
const PAUSE: Duration = Duration::from_millis(15);

/// Serves until the editor says `exit` or closes the input.
pub fn serve() -> Result<(), Box<dyn Error>> {
    let (connection, threads) = Connection::stdio();
    connection.initialize(json!({
        "textDocumentSync": { "openClose": true, "change": 1, "save": true },
        "completionProvider": { "triggerCharacters": ["(", "?", ":"] },
        "hoverProvider": true,
        "definitionProvider": true,
        "referencesProvider": true,
        "renameProvider": true,
        "documentSymbolProvider": true,
        "documentFormattingProvider": true,
        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
    }))?;
    let publish = |uri: &str, diagnostics: Vec<Value>| {
        let parameters = json!({ "uri": uri, "diagnostics": diagnostics });
        connection
            .sender
            .send(Notification::new("textDocument/publishDiagnostics".to_owned(), parameters).into())
            .ok();
    };
    let (mut workspace, mut unchecked) = (Workspace::default(), Vec::<Rc<Document>>::new());
    loop {
        let message = if unchecked.is_empty() {
            connection.receiver.recv().ok()
        } else {
            connection.receiver.recv_timeout(PAUSE).ok()
        };
        match message {
            None => match unchecked.pop() {
                Some(document) => publish(&document.uri, workspace.diagnose(&document)),
                None => break,
            },
            Some(Message::Request(request)) if connection.handle_shutdown(&request)? => break,
            Some(Message::Request(request)) => {
                connection.sender.send(respond(&mut workspace, &request).into())?
            }
            Some(Message::Notification(Notification { method, params })) => {
                let Some(uri) = params["textDocument"]["uri"].as_str() else { continue };
                let changed = params["contentChanges"].as_array().and_then(|changes| changes.last());
                let (path, text) =
                    (path_of(uri), changed.unwrap_or(&params["textDocument"])["text"].as_str());
                let old = match text {
                    Some(text) => {
                        workspace.open.insert(path.clone(), Rc::new(Document::new(uri.to_owned(), text)))
                    }
                    None if method == "textDocument/didClose" => {
                        publish(uri, Vec::new());
                        workspace.open.remove(&path)
                    }
                    None => None,
                };
                // A change to a domain may change every problem's diagnostics. The changed file is checked first.
                let new = workspace.open.get(&path);
                if old.iter().chain(new).any(|document| document.outline.domain.is_some()) {
                    unchecked = workspace.open.values().cloned().collect();
                }
                unchecked.retain(|document| document.path() != path);
                unchecked.extend(new.cloned());
            }
            Some(Message::Response(_)) => {}
        }
    }
    drop(connection);
    Ok(threads.join()?)
}

fn respond(workspace: &mut Workspace, Request { id, method, params }: &Request) -> Response {
    let failure = |code: ErrorCode, message: String| Response::new_err(id.clone(), code as i32, message);
    let document =
        params["textDocument"]["uri"].as_str().and_then(|uri| workspace.open.get(&path_of(uri))).cloned();
    let cursor = document.as_ref().and_then(|document| Cursor::new(workspace, document, &params["position"]));
    let answer = match method.trim_start_matches("textDocument/") {
        "hover" => cursor.and_then(|cursor| cursor.hover()),
        "definition" => cursor.and_then(|cursor| cursor.definition()),
        "completion" => cursor.map(|cursor| cursor.completion()),
        "references" => cursor
            .and_then(|cursor| cursor.references(workspace, params["context"]["includeDeclaration"] == true)),
        "rename" => match cursor
            .map(|cursor| cursor.rename(workspace, params["newName"].as_str().unwrap_or_default()))
            .transpose()
        {
            Ok(edit) => edit,
            Err(message) => return failure(ErrorCode::RequestFailed, message),
        },
        "documentSymbol" => document.map(|document| names::outline(&document)),
        "formatting" => document.and_then(|document| {
            let text = format(&document.source, &mut Budget::default()).ok()?;
            Some(json!([document.edit(&(0..document.text().len()), &text)]))
        }),
        // Not every editor sends the diagnostics back whole, so they are found again.
        "codeAction" => document.map(|document| {
            let line = |range: &Value, end: &str| range[end]["line"].as_u64();
            let is_near = |found: &Value| {
                line(&found["range"], "start") <= line(&params["range"], "end")
                    && line(&params["range"], "start") <= line(&found["range"], "end")
            };
            workspace
                .diagnose(&document)
                .into_iter()
                .filter(is_near)
                .map(|mut found| found["data"].take())
                .filter(Value::is_object)
                .collect()
        }),
        _ => return failure(ErrorCode::MethodNotFound, format!("`{method}` is not offered")),
    };
    Response::new_ok(id.clone(), answer)
}
