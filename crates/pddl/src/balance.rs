//! Finds the likely place of a missing parenthesis.
//!
//! A count only shows that one is missing somewhere. Two clues narrow it down: a section cannot start inside
//! another, and people indent the inside of a list further than its opening line.

use planward_model::{Diagnostic, Span};

use crate::tree::Node;

/// Whether `text`, which follows an opening parenthesis, starts a section of a domain or problem.
pub fn starts_section(text: &str) -> bool {
    const SECTIONS: [&str; 11] = [
        "action",
        "durative-action",
        "derived",
        "types",
        "constants",
        "predicates",
        "functions",
        "objects",
        "init",
        "goal",
        "metric",
    ];
    let word = |keyword: &str| {
        keyword
            .split(|c: char| c.is_whitespace() || c == '(' || c == ')')
            .next()
            .is_some_and(|word| SECTIONS.contains(&word))
    };
    text.strip_prefix(':').is_some_and(word)
}

pub fn unopened(span: Span) -> Diagnostic {
    Diagnostic::error("unbalanced", span, "this closing parenthesis has no opening one")
        .help("remove it, or look for one too many before it".to_owned())
}

/// The error for a `list` that never ends, and the part of it that may be misread as a result.
pub fn unclosed(list: Node) -> (Diagnostic, Option<Span>) {
    let culprit = overrun(list);
    let blamed = culprit.map_or(list, |(open, _)| open);
    let opening =
        Span { end: blamed.first().map_or(blamed.span().start + 1, |head| head.span().end), ..blamed.span() };
    let mut error =
        Diagnostic::error("unbalanced", opening, format!("{} lacks its closing parenthesis", blamed.quote()));
    if let Some((_, outsider)) = culprit {
        error = error.related(outsider.span(), "it should probably end before this");
    }
    // One parenthesis short at the very end of a file closes `define` in place of its last section.
    let damaged = if list.head() == Some("define") {
        list.children().last().filter(|_| culprit.is_some())
    } else {
        Some(list)
    };
    // Every later use depends on the declarations, so nothing is checked until they are mended.
    let declares = |section: Node| {
        matches!(section.head(), Some(":types" | ":constants" | ":predicates" | ":functions" | ":objects"))
    };
    (error, damaged.map(|section| if declares(section) { section.tree.everything() } else { section.span() }))
}

/// The first list that holds something which looks as if it came after the list, and that something.
fn overrun(list: Node) -> Option<(Node, Node)> {
    let is_section = list.head().is_some_and(|head| head.starts_with(':') || head == "define");
    let is_atom = list.tail().next().is_some_and(|first| first.word().is_some_and(|word| word != "-"));
    list.tail().find_map(|child| {
        let is_keyword = child.word().is_some_and(|word| word.starts_with(':'));
        let outdented = || matches!((indentation(child), indentation(list)), (Some(inner), Some(outer)) if inner <= outer);
        let foreign = !is_section && (is_keyword || child.is_list() && is_atom && !matches!(list.head(), Some("=" | "<" | "<=" | ">" | ">=" | "+" | "-" | "*" | "/" | "at" | "over" | "increase" | "decrease" | "assign")) || outdented());
        if foreign { Some((list, child)) } else { overrun(child) }
    })
}

/// The width of the blank space before a node that is first on its line.
fn indentation(node: Node) -> Option<usize> {
    let before = &node.tree.source.text()[..node.span().start as usize];
    let line = before.trim_end_matches([' ', '\t']);
    let width = before[line.len()..].bytes().map(|byte| if byte == b'\t' { 8 } else { 1 }).sum();
    (line.is_empty() || line.ends_with(['\n', '\r'])).then_some(width)
}
