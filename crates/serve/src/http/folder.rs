//! The files that the server may touch.

use std::path::{Component, Path, PathBuf};

use axum::http::StatusCode;
use planward_engine::internal::write_file;
use planward_engine::read_file;

use super::Refusal;

const ENDINGS: [&str; 7] = ["pddl", "hddl", "ppddl", "mdp", "pomdp", "toml", "plan"];
/// The list of files goes this deep, and looks at so many entries.
const MAX_DEPTH: usize = 4;
const MAX_ENTRIES: usize = 20_000;

pub struct Folder(PathBuf);

fn is_model(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ENDINGS.iter().any(|known| ending.eq_ignore_ascii_case(known)))
}

fn is_hidden(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

pub fn storage(error: std::io::Error) -> Refusal {
    Refusal::new(StatusCode::INSUFFICIENT_STORAGE, format!("cannot write in the server's folder: {error}"))
}

impl Folder {
    pub fn new(path: &Path) -> std::io::Result<Self> {
        path.read_dir().and_then(|_| path.canonicalize()).map(Self)
    }

    /// Where the benches are kept.
    pub fn benches(&self) -> PathBuf {
        self.0.join(".planward")
    }

    /// The models and plans, by their paths within the folder.
    pub fn list(&self) -> Vec<String> {
        let walk =
            walkdir::WalkDir::new(&self.0).min_depth(1).max_depth(MAX_DEPTH).sort_by_file_name().into_iter();
        let entries = walk.filter_entry(|entry| !is_hidden(entry.file_name())).take(MAX_ENTRIES).flatten();
        let files = entries.filter(|entry| entry.file_type().is_file() && is_model(entry.path()));
        files
            .filter_map(|entry| Some(entry.path().strip_prefix(&self.0).ok()?.to_str()?.to_owned()))
            .collect()
    }

    /// The real place of a file, which need not exist. Links are followed before it is judged.
    fn resolve(&self, name: &str) -> Result<PathBuf, Refusal> {
        let is_plain = |path: &Path| {
            is_model(path)
                && path.components().all(|part| matches!(part, Component::Normal(name) if !is_hidden(name)))
        };
        let (path, kinds) = (self.0.join(name), ENDINGS.join(", ."));
        let real = match path.symlink_metadata() {
            _ if !is_plain(Path::new(name)) => None,
            Ok(_) => path.canonicalize().ok().filter(|real| real.is_file()),
            Err(_) => {
                path.parent().and_then(|parent| Some(parent.canonicalize().ok()?.join(path.file_name()?)))
            }
        };
        real.filter(|real| real.strip_prefix(&self.0).is_ok_and(is_plain)).ok_or_else(|| {
            Refusal::new(StatusCode::FORBIDDEN, format!("`{name}` must be a file that ends in .{kinds}, in a folder that exists within the server's"))
        })
    }

    pub fn read(&self, name: &str) -> Result<String, Refusal> {
        let unreadable = |_| Refusal::new(StatusCode::NOT_FOUND, format!("cannot read `{name}`"));
        Ok(read_file(self.resolve(name)?).map_err(unreadable)?.text().to_owned())
    }

    /// Writes a file that does not exist, or that still has the text that is `known`.
    pub fn write(&self, name: &str, text: &str, known: Option<&String>) -> Result<(), Refusal> {
        let path = self.resolve(name)?;
        let present = path.exists().then(|| self.read(name)).transpose()?;
        match present {
            Some(present) if present == text => Ok(()),
            Some(present) if Some(&present) != known => {
                let why = if known.is_some() { "has been changed by someone else" } else { "exists already" };
                Err(Refusal::new(StatusCode::CONFLICT, format!("`{name}` {why}; save under another name")))
            }
            _ => write_file(&path, text).map_err(storage),
        }
    }
}
