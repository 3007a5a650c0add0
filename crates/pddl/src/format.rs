//! Lays out a model's text. Only white space changes: the author's line breaks and comments stay.

use planward_base::{Budget, Stop};
use planward_model::{Diagnostic, FileId, Source};

use crate::Log;
use crate::tree::{Node, Nodes, Tree};

const WIDTH: usize = 100;
/// Deeper nesting is indented no further, so that the output stays linear in the input.
const MAX_INDENT: usize = 60;

/// The text laid out, unless its parentheses do not balance or it defines nothing.
pub fn format(source: &Source, budget: &mut Budget) -> Result<Result<String, Vec<Diagnostic>>, Stop> {
    let mut log = Log::default();
    let tree = Tree::parse(source, FileId::new(0), &mut log, budget)?;
    if log.errors == 0 && !tree.roots().any(|root| root.head() == Some("define")) {
        let message = "only a file with a `(define ...)` can be formatted";
        log.add(Diagnostic::error("wrong-file", tree.span(0, 0), message));
    }
    if let Some(at) = source.text().find(char::REPLACEMENT_CHARACTER) {
        let error =
            Diagnostic::error("encoding", tree.span(at, at + 3), "formatting would lose this character");
        log.add(error.help("save the file as UTF-8".to_owned()));
    }
    if log.errors > 0 {
        return Ok(Err(log.finish()));
    }
    let mut page = Page { text: source.text(), ..Page::default() };
    for root in tree.roots() {
        let breaks = page.gap(root.span().start as usize, 0);
        page.new_line(breaks, 0);
        page.node(root, 0);
    }
    page.gap(source.text().len(), 0);
    Ok(Ok(page.out + "\n"))
}

#[derive(Default)]
struct Page<'a> {
    text: &'a str,
    /// How much of the text has been read.
    read: usize,
    out: String,
    column: usize,
    line_indent: usize,
}

fn is_keyword(node: Node) -> bool {
    node.word().is_some_and(|word| word.starts_with(':'))
}

/// The width of `node` on one line, or anything above [`WIDTH`].
fn flat_width(node: Node) -> usize {
    fn add(nodes: Nodes, width: &mut usize) {
        for node in nodes {
            *width += node.word().map_or(2, |word| word.chars().count() + 1);
            if *width > WIDTH {
                return;
            }
            add(node.children(), width);
        }
    }
    let mut width = node.word().map_or(1, |word| word.chars().count());
    add(node.children(), &mut width);
    width
}

impl Page<'_> {
    fn write(&mut self, text: &str) {
        self.out += text;
        self.column += text.chars().count();
    }

    /// Starts a line, after one blank line if the author left any.
    fn new_line(&mut self, breaks: usize, indent: usize) {
        if !self.out.is_empty() {
            self.out += if breaks > 1 { "\n\n" } else { "\n" };
        }
        (self.column, self.line_indent) = (0, indent.min(MAX_INDENT));
        self.write(&" ".repeat(self.line_indent));
    }

    /// Writes the comments before `end`, and returns the number of line breaks after the last of them.
    fn gap(&mut self, end: usize, indent: usize) -> usize {
        let (mut gap, mut breaks) = (&self.text[self.read..end], 0);
        self.read = end;
        while let Some(at) = gap.find([';', '\n', '\r']) {
            let (before, rest) = gap.split_at(at);
            if !rest.starts_with(';') {
                (gap, breaks) = (rest.strip_prefix("\r\n").unwrap_or(&rest[1..]), breaks + 1);
                continue;
            }
            let (comment, rest) = rest.split_at(rest.find(['\n', '\r']).unwrap_or(rest.len()));
            if breaks > 0 || self.out.is_empty() {
                self.new_line(breaks, indent);
            } else {
                // Authors align such comments with spaces.
                self.write(&" ".repeat(before.matches(' ').count().max(1)));
            }
            self.write(comment.trim_end());
            (gap, breaks) = (rest, 0);
        }
        breaks
    }

    /// Writes a word or a list. Its own lines would start at `outer`.
    fn node(&mut self, node: Node, outer: usize) {
        let (start, end) = (node.span().start as usize, node.span().end as usize);
        if !node.is_list() {
            self.read = end;
            return self.write(node.spelling());
        }
        let head = node.head().unwrap_or("?");
        let has_fields = matches!(head, ":action" | ":durative-action" | ":method" | ":htn");
        let has_body =
            has_fields || matches!(head, "define" | ":task" | ":derived" | "forall" | "exists" | "when");
        let mut indent = self.line_indent.max(outer) + 2;
        if matches!(head, "forall" | "exists" | "when") && node.tail().next().is_some() {
            indent = self.column + 2;
        }
        self.read = start + 1;
        self.write("(");
        if head.starts_with('?') {
            indent = self.column;
        }
        let (mut previous, mut aligned): (Option<Node>, _) = (None, None);
        for (place, child) in node.children().enumerate() {
            let written = self.out.len();
            let breaks = self.gap(child.span().start as usize, aligned.unwrap_or(indent));
            let follows_comment = self.out.len() > written;
            let is_tied = child.word() == Some("-")
                || previous.is_some_and(|previous| {
                    previous.word() == Some("-") || has_fields && is_keyword(previous)
                });
            let starts_line = match place {
                0 => follows_comment,
                _ if breaks > 0 || has_fields && is_keyword(child) => true,
                1 => false,
                _ => head == "define" || !is_tied && self.column + 1 + flat_width(child) > WIDTH,
            };
            if starts_line {
                self.new_line(breaks, aligned.unwrap_or(indent));
            } else if place > 0 {
                self.write(" ");
                if place == 1 && !has_body && !head.starts_with(['?', ':']) && self.column <= MAX_INDENT {
                    aligned = Some(self.column);
                }
            }
            self.node(child, aligned.unwrap_or(0));
            previous = Some(child);
        }
        let written = self.out.len();
        self.gap(end - 1, aligned.unwrap_or(indent));
        if self.out.len() > written {
            self.new_line(1, aligned.unwrap_or(indent));
        }
        self.read = end;
        self.write(")");
    }
}
