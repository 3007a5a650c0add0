//! A text with its names, in the protocol's coordinates.

use std::ops::Range;
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use planward_engine::internal::Outline;
use planward_engine::{Budget, Source};
use planward_pddl::{Kind, Symbol, symbols};
use serde_json::{Value, json};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

/// The file of a `file:` address. Any other address stands for itself.
pub fn path_of(uri: &str) -> PathBuf {
    let path = percent_decode_str(uri.strip_prefix("file://").unwrap_or(uri)).decode_utf8_lossy();
    if cfg!(windows) { path.trim_start_matches('/').into() } else { path.into_owned().into() }
}

pub fn uri_of(path: &Path) -> String {
    let path = path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    format!("file:///{}", utf8_percent_encode(path.trim_start_matches('/'), ESCAPED))
}

pub struct Document {
    pub uri: String,
    pub source: Source,
    pub outline: Outline,
    pub symbols: Vec<Symbol>,
}

impl Document {
    pub fn new(uri: String, text: &str) -> Self {
        let source = Source::new(path_of(&uri).to_string_lossy(), text);
        let symbols = symbols(&source, false, &mut Budget::default()).unwrap_or_default();
        Self { uri, outline: Outline::of(&source), source, symbols }
    }

    pub fn path(&self) -> &Path {
        Path::new(self.source.name())
    }

    pub fn text(&self) -> &str {
        self.source.text()
    }

    /// Columns count UTF-16 code units.
    pub fn range(&self, bytes: &Range<usize>) -> Value {
        let position = |offset: usize| {
            let offset = self.text().floor_char_boundary(offset);
            let (line, start) = self.source.line_of(offset);
            let before = &self.text()[start..offset];
            json!({ "line": line - 1, "character": if before.is_ascii() { before.len() } else { before.encode_utf16().count() } })
        };
        json!({ "start": position(bytes.start), "end": position(bytes.end) })
    }

    pub fn location(&self, bytes: &Range<usize>) -> Value {
        json!({ "uri": self.uri, "range": self.range(bytes) })
    }

    pub fn edit(&self, bytes: &Range<usize>, text: &str) -> Value {
        json!({ "range": self.range(bytes), "newText": text })
    }

    pub fn offset(&self, position: &Value) -> Option<usize> {
        let (line, mut units) =
            (position["line"].as_u64()? as usize, position["character"].as_u64()? as usize);
        let start = self.source.line_start(line + 1)?;
        let mut rest = self.text()[start..].char_indices();
        let stop = rest.find(|&(_, character)| {
            let is_there = units == 0 || matches!(character, '\n' | '\r');
            units = units.saturating_sub(character.len_utf16());
            is_there
        });
        Some(stop.map_or(self.text().len(), |(at, _)| start + at))
    }

    /// The name that holds `offset`, or ends there.
    pub fn symbol_at(&self, offset: usize) -> Option<&Symbol> {
        self.symbols[..self.symbols.partition_point(|symbol| symbol.bytes.start <= offset)]
            .last()
            .filter(|symbol| offset <= symbol.bytes.end)
    }

    pub fn declarations(&self) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().filter(|symbol| symbol.declaration.is_some())
    }

    pub fn declares(&self, kind: Kind, name: &str) -> bool {
        self.declarations().any(|symbol| symbol.kind == kind && symbol.name == name)
    }

    /// A declaration as it is written, and the comments that go with it.
    pub fn about(&self, symbol: &Symbol) -> (String, String) {
        const MAX_LINES: usize = 30;
        let (text, bytes) = (self.text(), symbol.declaration.clone().unwrap_or(symbol.bytes.clone()));
        let written = &text[bytes.clone()];
        let signature = match (symbol.kind, written.rsplit_once(" - ")) {
            (Kind::Type | Kind::Object | Kind::Variable(_), Some((_, kind))) => {
                format!("{} - {}", &text[symbol.bytes.clone()], kind.trim())
            }
            _ => written.lines().take(MAX_LINES).collect::<Vec<_>>().join("\n"),
        };
        let (above, indent) = text[..bytes.start].split_at(self.source.line_of(bytes.start).1);
        let above = above
            .lines()
            .rev()
            .map(str::trim)
            .take_while(|line| indent.trim().is_empty() && line.starts_with(';'));
        let behind = text[bytes.end..].trim_start_matches([' ', '\t', ')']);
        let behind = behind.starts_with(';').then(|| behind.lines().next()).flatten();
        let mut comments: Vec<_> =
            behind.into_iter().chain(above).map(|line| line.trim_start_matches(';').trim()).collect();
        comments.reverse();
        (signature, comments.join("\n"))
    }
}
