//! S-expressions with byte spans, in one flat array. Parsing never fails: it gives a tree and diagnostics.

use planward_base::{Budget, Stop};
use planward_model::{Diagnostic, FileId, Source, Span};

use crate::{Log, MAX_DIAGNOSTICS, balance};

/// The deepest nesting of parentheses. Everything downstream recurses over formulas, so this guards the stack.
pub const MAX_DEPTH: usize = 256;

#[derive(Clone, Copy)]
struct Entry {
    start: u32,
    end: u32,
    /// The index after this node's last descendant.
    next: u32,
}

pub struct Tree<'a> {
    pub source: &'a Source,
    pub file: FileId,
    /// The text in lower case, at the same offsets.
    lower: String,
    /// In preorder. The first is the whole file.
    entries: Vec<Entry>,
    /// Places whose parentheses are wrong. What they seem to mean is not worth reporting.
    pub damaged: Vec<Span>,
}

/// A word or a list.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub tree: &'a Tree<'a>,
    index: u32,
}

/// Siblings, in order.
#[derive(Clone)]
pub struct Nodes<'a> {
    next: Node<'a>,
    end: u32,
}

/// Separators, with the invisible ones that word processors, web pages and DOS leave behind.
pub(crate) fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{feff}' | '\u{200b}' | '\u{1a}')
}

/// The length of the word that `text` starts with. A question mark starts a new one.
fn word_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    if bytes[0] == b'-' && bytes.get(1).is_some_and(u8::is_ascii_alphabetic) {
        return 1; // `?c -cart`: no name starts with a dash
    }
    let ends = |&(at, character): &(usize, char)| match character {
        'a'..='z' | '0'..='9' | '-' | '_' => false,
        '?' => at > 0,
        _ => matches!(character, '(' | ')' | ';') || is_space(character),
    };
    text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)
}

impl<'a> Tree<'a> {
    pub fn parse(source: &'a Source, file: FileId, log: &mut Log, budget: &mut Budget) -> Result<Self, Stop> {
        let mut tree = Self { source, file, lower: String::new(), entries: Vec::new(), damaged: Vec::new() };
        tree.entries.push(Entry { start: 0, end: 0, next: 1 });
        let refusal = if source.text().len() > Source::MAX_BYTES {
            let message =
                format!("`{}` is larger than the limit of {} MiB", source.name(), Source::MAX_BYTES >> 20);
            Some(Diagnostic::error("too-large", None, message))
        } else {
            tree.lower = source.text().to_ascii_lowercase();
            tree.scan(log, budget)?
        };
        if let Some(refusal) = refusal {
            log.add(refusal);
            tree.entries.truncate(1);
            tree.damaged.push(tree.everything());
        }
        if tree.damaged.len() > MAX_DIAGNOSTICS {
            tree.damaged = vec![tree.everything()];
        }
        tree.entries[0].next = tree.entries.len() as u32;
        Ok(tree)
    }

    fn scan(&mut self, log: &mut Log, budget: &mut Budget) -> Result<Option<Diagnostic>, Stop> {
        let mut open: Vec<usize> = Vec::new();
        let mut at = 0;
        while let Some(character) = self.lower[at..].chars().next() {
            budget.tick(2)?;
            let rest = &self.lower[at..];
            at += match character {
                ';' => rest.find(['\n', '\r']).unwrap_or(rest.len()),
                '(' if open.len() == MAX_DEPTH => {
                    let message = format!("parentheses are nested deeper than the limit of {MAX_DEPTH}");
                    return Ok(Some(Diagnostic::error("too-deep", self.span(at, at + 1), message)));
                }
                '(' => {
                    if open.len() > 1 && balance::starts_section(&rest[1..]) {
                        self.close_by_force(&mut open, 1, at, log);
                    }
                    open.push(self.push(at, at + 1));
                    1
                }
                ')' => {
                    match open.pop() {
                        Some(list) => self.close(list, at + 1),
                        None => log.add(balance::unopened(self.span(at, at + 1))),
                    }
                    1
                }
                _ if is_space(character) => character.len_utf8(),
                _ => {
                    let length = word_length(rest);
                    self.push(at, at + length);
                    length
                }
            };
        }
        if !open.is_empty() {
            self.close_by_force(&mut open, 0, at, log);
        }
        Ok(None)
    }

    fn push(&mut self, start: usize, end: usize) -> usize {
        self.entries.push(Entry {
            start: start as u32,
            end: end as u32,
            next: self.entries.len() as u32 + 1,
        });
        self.entries.len() - 1
    }

    fn close(&mut self, list: usize, end: usize) {
        (self.entries[list].end, self.entries[list].next) = (end as u32, self.entries.len() as u32);
    }

    /// Closes the open lists from `depth` on, which should have ended before `at`.
    fn close_by_force(&mut self, open: &mut Vec<usize>, depth: usize, at: usize, log: &mut Log) {
        let outermost = open[depth] as u32;
        for list in open.drain(depth..) {
            self.close(list, at);
        }
        let (diagnostic, damaged) = balance::unclosed(Node { tree: self, index: outermost });
        log.add(diagnostic);
        self.damaged.extend(damaged);
    }

    pub fn span(&self, start: usize, end: usize) -> Span {
        Span { file: self.file, start: start as u32, end: end as u32 }
    }

    /// A span that covers any other in the file.
    pub fn everything(&self) -> Span {
        self.span(0, u32::MAX as usize)
    }

    /// The words and lists at the top of the file.
    pub fn roots(&'a self) -> Nodes<'a> {
        Node { tree: self, index: 0 }.children()
    }
}

impl<'a> Node<'a> {
    fn entry(self) -> Entry {
        self.tree.entries[self.index as usize]
    }

    pub fn span(self) -> Span {
        Span { file: self.tree.file, start: self.entry().start, end: self.entry().end }
    }

    /// The text as written.
    pub fn spelling(self) -> &'a str {
        &self.tree.source.text()[self.entry().start as usize..self.entry().end as usize]
    }

    /// The word in lower case, unless this is a list.
    pub fn word(self) -> Option<&'a str> {
        let text = &self.tree.lower[self.entry().start as usize..self.entry().end as usize];
        (!text.starts_with('(')).then_some(text)
    }

    pub fn is_list(self) -> bool {
        self.word().is_none()
    }

    /// The items of a list. A word has none.
    pub fn children(self) -> Nodes<'a> {
        Nodes { next: Node { index: self.index + 1, ..self }, end: self.entry().next }
    }

    /// The first item of a list.
    pub fn first(self) -> Option<Node<'a>> {
        self.children().next()
    }

    /// The word that a list starts with.
    pub fn head(self) -> Option<&'a str> {
        self.first()?.word()
    }

    /// The items of a list after the first.
    pub fn tail(self) -> Nodes<'a> {
        let mut children = self.children();
        children.next();
        children
    }

    /// A short quotation for a message.
    pub fn quote(self) -> String {
        let short = |word: &'a str| &word[..word.floor_char_boundary(80)];
        match self.first() {
            _ if !self.is_list() => format!("`{}`", short(self.spelling())),
            Some(first) if !first.is_list() => format!("`({} ...)`", short(first.spelling())),
            _ => "a list".to_owned(),
        }
    }
}

impl<'a> Iterator for Nodes<'a> {
    type Item = Node<'a>;

    fn next(&mut self) -> Option<Node<'a>> {
        let node = self.next;
        (node.index < self.end).then(|| {
            self.next.index = node.entry().next;
            node
        })
    }
}
