//! Reads and writes whole files.

use std::io::{Read, Write};
use std::path::Path;

use crate::{Error, Source, Status};

/// Reads a file as a [`Source`].
pub fn read_file(path: impl AsRef<Path>) -> Result<Source, Error> {
    let (name, mut bytes) = (path.as_ref().display().to_string(), Vec::new());
    let problem = match std::fs::File::open(path)
        .and_then(|file| file.take(Source::MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
    {
        Ok(length) if length <= Source::MAX_BYTES => return Ok(Source::from_bytes(name, &bytes)),
        Ok(_) => format!("it is larger than the limit of {} MiB", Source::MAX_BYTES >> 20),
        Err(error) => error.to_string(),
    };
    Err(Error::new(Status::InputError, "unreadable", format!("cannot read `{name}`: {problem}")))
}

/// Replaces a file so that a reader sees the old text or the new, never a part. Devices and pipes are just written.
pub fn write_file(path: &Path, text: &str) -> std::io::Result<()> {
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return std::fs::write(path, text);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let mut file = tempfile::Builder::new()
        .make_in(path.parent().unwrap_or(&path), |path| std::fs::File::create_new(path))?;
    if let Ok(old) = path.metadata() {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(text.as_bytes())?;
    Ok(file.persist(path).map(drop)?)
}
