//! Messages about the input, and how they are shown.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::Serialize;

use crate::{Feature, Source, Span};

/// Bytes of a very long line that are shown on each side of the marked place.
const CONTEXT: usize = 120;

/// Whether a diagnostic stops the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The input cannot be used.
    Error,
    /// The input has one meaning, but is unusual.
    Warning,
    /// It explains an answer.
    Note,
}

/// One message about the input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// Whether it stops the run.
    pub severity: Severity,
    /// A stable name for this kind of message.
    pub code: &'static str,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
    /// Where it is wrong.
    pub span: Option<Span>,
    /// Other places that matter, each with its part in the story.
    pub related: Vec<(Span, String)>,
}

/// A diagnostic with its place spelt out, independent of the input texts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Located {
    /// Whether it stops the run.
    pub severity: Severity,
    /// A stable name for this kind of message.
    pub code: &'static str,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// The name of the input.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line, from one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The column in characters, from one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// The bytes of the input that it is about.
    #[serde(skip)]
    pub bytes: Option<std::ops::Range<usize>>,
    /// The message with source excerpts, in terminal colours.
    #[serde(skip)]
    pub styled: String,
    /// The message with source excerpts, as plain text.
    #[serde(skip)]
    pub plain: String,
}

impl Diagnostic {
    /// The code of every refusal of a feature.
    pub const UNSUPPORTED: &'static str = "unsupported";

    /// An error.
    pub fn error(code: &'static str, span: impl Into<Option<Span>>, message: impl Into<String>) -> Self {
        let (span, message) = (span.into(), message.into());
        Self { severity: Severity::Error, code, message, help: None, span, related: Vec::new() }
    }

    /// A warning.
    pub fn warning(code: &'static str, span: impl Into<Option<Span>>, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, span, message) }
    }

    /// A note.
    pub fn note(code: &'static str, span: impl Into<Option<Span>>, message: impl Into<String>) -> Self {
        Self { severity: Severity::Note, ..Self::error(code, span, message) }
    }

    /// The refusal of `feature` by `who`.
    pub fn unsupported(who: &str, feature: Feature, span: impl Into<Option<Span>>) -> Self {
        Self::error(Self::UNSUPPORTED, span, format!("{who} cannot handle {}", feature.name()))
    }

    /// Adds advice.
    pub fn help(mut self, help: impl Into<Option<String>>) -> Self {
        self.help = help.into();
        self
    }

    /// Points at one more place.
    pub fn related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    /// Whether this stops the run.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Looks up the places in `sources`, which the spans' file ids index.
    pub fn locate(&self, sources: &[&Source]) -> Located {
        let position = self.span.map(|span| sources[span.file].position(span.start as usize));
        let level = match self.severity {
            Severity::Error => Level::ERROR,
            Severity::Warning => Level::WARNING,
            Severity::Note => Level::NOTE,
        };
        let mut group = Group::with_title(level.primary_title(&self.message).id(self.code));
        let primary = self.span.map(|span| (span, AnnotationKind::Primary, None));
        let related = self.related.iter().map(|(span, label)| (*span, AnnotationKind::Context, Some(label)));
        for (span, kind, label) in primary.into_iter().chain(related) {
            let source = sources[span.file];
            let (line, text, marked) = excerpt(source, span);
            let snippet = Snippet::source(text).line_start(line).path(source.name());
            group = group
                .element(snippet.annotation(kind.span(marked).label(label.map(|label| printable(label)))));
        }
        let report = [group.elements(self.help.iter().map(|help| Level::HELP.message(printable(help))))];
        Located {
            severity: self.severity,
            code: self.code,
            message: self.message.clone(),
            help: self.help.clone(),
            file: self.span.map(|span| sources[span.file].name().to_owned()),
            line: position.map(|(line, _)| line),
            column: position.map(|(_, column)| column),
            bytes: self.span.map(|span| span.start as usize..span.end as usize),
            styled: Renderer::styled().render(&report),
            plain: Renderer::plain().render(&report),
        }
    }
}

/// The renderer passes labels and advice through as they are, and they may quote the input.
fn printable(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// The number and text of the line on which `span` starts, and the part of it to underline.
fn excerpt(source: &Source, span: Span) -> (usize, &str, std::ops::Range<usize>) {
    let (text, start) = (source.text(), span.start as usize);
    let (line, line_start) = source.line_of(start);
    // The renderer counts columns from the start of what it is given, so only absurd lines are cut in front.
    let first =
        if start - line_start > 1 << 16 { text.floor_char_boundary(start - CONTEXT) } else { line_start };
    let rest = &text[start..text.floor_char_boundary(start + 2 * CONTEXT)];
    let last = start + rest.find(['\n', '\r']).unwrap_or(rest.len());
    (line, &text[first..last], start - first..last.min(span.end as usize) - first)
}

/// "did you mean ...?", if one of `candidates` is a likely correction of `word`.
pub fn suggest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    const LONGEST: usize = 100;
    const MOST_CANDIDATES: usize = 5000;
    let word = word.to_lowercase();
    let allowed = (word.len().max(3) + 1) / 3;
    let close_in_length = |name: &&str| word.len() <= LONGEST && name.len().abs_diff(word.len()) <= allowed;
    let candidates = candidates.into_iter().take(MOST_CANDIDATES).filter(close_in_length);
    let (distance, best) =
        candidates.map(|name| (strsim::osa_distance(&word, &name.to_lowercase()), name)).min()?;
    (distance <= allowed).then(|| format!("did you mean `{best}`?"))
}
