//! Finds the domain and the problem in the files, and sorts their sections by keyword.

use planward_model::{Diagnostic, Feature, Span};
use rustc_hash::FxHashMap;

use super::Reader;
use crate::Need;
use crate::tree::{Node, Tree};

/// The keyword under which the constraints of the domain are kept apart from those of the problem.
pub const DOMAIN_CONSTRAINTS: &str = ":constraints of the domain";
const DOMAIN: [&str; 12] = [
    ":constraints",
    ":requirements",
    ":types",
    ":constants",
    ":predicates",
    ":functions",
    ":derived",
    ":action",
    ":durative-action",
    ":sensor",
    ":task",
    ":method",
];
const PROBLEM: [&str; 11] = [
    ":constraints",
    ":domain",
    ":requirements",
    ":objects",
    ":init",
    ":goal",
    ":metric",
    ":length",
    ":htn",
    ":goal-reward",
    ":hidden",
];

fn feature_of(keyword: &str) -> Option<Feature> {
    Some(match keyword {
        ":process" | ":event" => Feature::Processes,

        _ => return None,
    })
}

/// One `(define (KIND NAME) ...)`.
struct Definition<'a> {
    kind: &'a str,
    name: Node<'a>,
    sections: Vec<Node<'a>>,
    /// Its closing parenthesis.
    end: Span,
}

#[derive(Default)]
pub struct Layout<'a> {
    sections: FxHashMap<&'a str, Vec<Node<'a>>>,
    /// The problem's name, if there is a problem.
    pub problem: Option<Node<'a>>,
}

impl<'a> Layout<'a> {
    /// The sections with this keyword, the domain's first.
    pub fn sections(&self, keyword: &str) -> impl Iterator<Item = Node<'a>> + Clone {
        self.sections.get(keyword).into_iter().flatten().copied()
    }

    /// The items of all sections with this keyword.
    pub fn items(&self, keyword: &str) -> impl Iterator<Item = Node<'a>> {
        self.sections(keyword).flat_map(Node::tail)
    }
}

impl<'a> Reader<'a> {
    pub(super) fn layout(&mut self, trees: &'a [Tree<'a>], need: Need) -> Option<Layout<'a>> {
        let files: Vec<_> = trees.iter().map(|tree| self.definitions(tree)).collect();
        let last = trees.len().checked_sub(1)?;
        let domain = self.choose(&trees[0], &files[0], "domain", last > 0);
        let has_problem = files[last].iter().any(|definition| definition.kind == "problem");
        let wants_problem = last > 0 || need == Need::Problem || has_problem;
        let problem =
            if wants_problem { self.choose(&trees[last], &files[last], "problem", last > 0) } else { None };
        let domain = domain?;
        let mut layout = Layout { problem: problem.map(|problem| problem.name), ..Layout::default() };
        self.model.domain_name = domain.name.spelling().to_owned();
        self.sort_sections(domain, &DOMAIN, &PROBLEM, &mut layout);
        if let Some(problem) = problem {
            self.model.problem_name = problem.name.spelling().to_owned();
            self.sort_sections(problem, &PROBLEM, &DOMAIN, &mut layout);
        }
        Some(layout)
    }

    /// The sections of a file that holds only a problem.
    pub(super) fn problem_layout(&mut self, tree: &'a Tree<'a>) -> Option<Layout<'a>> {
        let definitions = self.definitions(tree);
        let problem = self.choose(tree, &definitions, "problem", true)?;
        let mut layout = Layout { problem: Some(problem.name), ..Layout::default() };
        self.sort_sections(problem, &PROBLEM, &DOMAIN, &mut layout);
        Some(layout)
    }

    fn definitions(&mut self, tree: &'a Tree<'a>) -> Vec<Definition<'a>> {
        let mut definitions: Vec<Definition> = Vec::new();
        let mut complained = false;
        for node in tree.roots() {
            match (node.head(), definitions.last_mut()) {
                (Some("define"), _) => {
                    let definition = self.definition(node);
                    complained = definition.is_none();
                    definitions.extend(definition);
                }
                (Some("in-package"), _) => {} // a remnant of Lisp in the files of 1998
                (Some(keyword), Some(definition)) if keyword.starts_with(':') => {
                    if !std::mem::replace(&mut complained, true) {
                        let message = format!("this parenthesis ends the {} too early", definition.kind);
                        let error = Diagnostic::error("unbalanced", definition.end, message)
                            .related(node.span(), "this section is left outside")
                            .help(
                                "look for one closing parenthesis too many, here or just before".to_owned(),
                            );
                        self.report(error);
                    }
                    definition.sections.push(node);
                }
                _ if std::mem::replace(&mut complained, true) => {}
                _ => self.expected("`(define ...)` or a comment that starts with `;`", node),
            }
        }
        definitions
    }

    fn definition(&mut self, node: Node<'a>) -> Option<Definition<'a>> {
        let mut parts = node.tail();
        let header = parts.next().unwrap_or(node);
        let Some(kind @ ("domain" | "problem")) = header.head() else {
            self.expected("`(domain NAME)` or `(problem NAME)`", header);
            return None;
        };
        let [name] = self.operands(header, &format!("({kind} NAME)"))?;
        let end = Span {
            start: node.span().end - node.spelling().chars().next_back()?.len_utf8() as u32,
            ..node.span()
        };
        Some(Definition { kind, name, sections: parts.collect(), end })
    }

    /// The one definition of this kind in a file.
    fn choose<'b>(
        &mut self,
        tree: &Tree,
        found: &'b [Definition<'a>],
        kind: &str,
        two_files: bool,
    ) -> Option<&'b Definition<'a>> {
        let mut matching = found.iter().filter(|definition| definition.kind == kind);
        let chosen = matching.next();
        if let (Some(first), Some(second)) = (chosen, matching.next()) {
            let error = Diagnostic::error(
                "duplicate",
                second.name.span(),
                format!("the file defines a second {kind}"),
            );
            self.report(error.related(first.name.span(), "the first one"));
        }
        if chosen.is_none() {
            let (span, holds) = found.first().map_or((tree.span(0, 0), "none".to_owned()), |other| {
                (other.name.span(), format!("a {}", other.kind))
            });
            let help = if two_files {
                "give the domain file first and the problem file second"
            } else {
                "give both a domain file and a problem file"
            };
            let error = Diagnostic::error(
                "wrong-file",
                span,
                format!("expected a {kind}, but this file defines {holds}"),
            );
            self.report(error.help((!found.is_empty()).then(|| help.to_owned())));
        }
        chosen
    }

    fn sort_sections(
        &mut self,
        definition: &Definition<'a>,
        own: &[&str],
        other: &[&str],
        layout: &mut Layout<'a>,
    ) {
        let mut previous: Option<Node> = None;
        let mut adrift = false;
        for &section in &definition.sections {
            let Some((first, keyword)) =
                section.first().zip(section.head()).filter(|(_, head)| head.starts_with(':'))
            else {
                if !std::mem::replace(&mut adrift, true) {
                    self.stray(section, previous, own);
                }
                continue;
            };
            (previous, adrift) = (Some(section), false);
            if own.contains(&keyword) {
                let key = if (definition.kind, keyword) == ("domain", ":constraints") {
                    DOMAIN_CONSTRAINTS
                } else {
                    keyword
                };
                layout.sections.entry(key).or_default().push(section);
            } else if let Some(feature) = feature_of(keyword) {
                self.note(feature, first);
            } else if other.contains(&keyword) {
                let message = format!("{} does not belong in a {}", first.quote(), definition.kind);
                self.report(Diagnostic::error("syntax", first.span(), message));
            } else {
                self.report(self.unknown("unknown-keyword", "section", first, own.iter().copied()));
            }
        }
    }

    /// Reports something that stands between sections.
    fn stray(&mut self, node: Node<'a>, previous: Option<Node<'a>>, keywords: &[&str]) {
        let error =
            Diagnostic::error("syntax", node.span(), format!("expected a section, found {}", node.quote()));
        let keyword =
            node.head().map(|head| format!(":{head}")).filter(|keyword| keywords.contains(&keyword.as_str()));
        self.report(match (keyword, previous) {
            (Some(keyword), _) => error.help(format!("did you mean `{keyword}`?")),
            (None, Some(previous)) => error
                .related(previous.span(), "this section has already ended")
                .help("look for one closing parenthesis too many in the section before".to_owned()),
            (None, None) => error,
        });
    }
}
