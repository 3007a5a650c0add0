//! Where each name stands, by syntax alone: an editor needs that while the text still has errors.

use std::ops::Range;

use planward_base::{Budget, Stop};
use planward_model::{FileId, Source};

use crate::Log;
use crate::tree::{Node, Nodes, Tree};

/// The name spaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    /// A domain.
    Domain,
    /// A problem.
    Problem,
    /// A type.
    Type,
    /// A constant or an object.
    Object,
    /// A predicate or a function.
    Relation,
    /// An action or a compound task.
    Task,
    /// A method.
    Method,
    /// A preference.
    Preference,
    /// A variable, with the first byte of the list in which it is in scope.
    Variable(usize),
}

/// One occurrence of a name.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// Its name space.
    pub kind: Kind,
    /// The name in lower case.
    pub name: String,
    /// Its bytes.
    pub bytes: Range<usize>,
    /// If it is declared here, the bytes that describe it, such as its signature.
    pub declaration: Option<Range<usize>>,
    /// For a declared variable, where it can be used.
    pub scope: Range<usize>,
}

/// The names in a model's text, in order. With `heads_only`, just those of the domain and the problem.
pub fn symbols(source: &Source, heads_only: bool, budget: &mut Budget) -> Result<Vec<Symbol>, Stop> {
    let tree = Tree::parse(source, FileId::new(0), &mut Log::default(), budget)?;
    let mut walk = Walk::default();
    for root in tree.roots() {
        // A section may have slipped out of its definition.
        let sections: Vec<_> = if root.head() == Some("define") { root.tail().collect() } else { vec![root] };
        for section in sections {
            if !heads_only || matches!(section.head(), Some("domain" | "problem" | ":domain")) {
                walk.section(section);
            }
        }
    }
    walk.found.sort_by_key(|symbol| symbol.bytes.start);
    Ok(walk.found)
}

#[derive(Default)]
struct Walk<'a> {
    found: Vec<Symbol>,
    variables: Vec<(&'a str, Kind)>,
}

fn bytes(node: Node) -> Range<usize> {
    node.span().start as usize..node.span().end as usize
}

impl<'a> Walk<'a> {
    fn add(&mut self, node: Option<Node<'a>>, kind: Kind, declaration: Option<Range<usize>>) {
        if let Some((node, name)) = node.and_then(|node| Some((node, node.word()?))) {
            self.found.push(Symbol {
                kind,
                name: name.to_owned(),
                bytes: bytes(node),
                declaration,
                scope: 0..0,
            });
        }
    }

    fn section(&mut self, section: Node<'a>) {
        let (mut rest, whole) = (section.tail(), Some(bytes(section)));
        self.variables.clear();
        match section.head().unwrap_or_default() {
            "domain" => self.add(rest.next(), Kind::Domain, whole),
            "problem" => self.add(rest.next(), Kind::Problem, whole),
            ":domain" => self.add(rest.next(), Kind::Domain, None),
            ":requirements" => {}
            ":types" => self.typed_list(rest, Kind::Type, section),
            ":constants" | ":objects" => self.typed_list(rest, Kind::Object, section),
            ":predicates" | ":functions" => {
                for signature in rest.filter(|node| node.is_list()) {
                    self.add(signature.first(), Kind::Relation, Some(bytes(signature)));
                    self.bind(signature.tail(), signature);
                }
            }
            ":derived" => {
                let head = rest.next().unwrap_or(section);
                self.add(head.first(), Kind::Relation, None);
                self.bind(head.tail(), section);
                rest.for_each(|body| self.formula(body));
            }
            ":action" | ":durative-action" | ":task" | ":sensor" | ":process" | ":event" => {
                self.add(rest.next(), Kind::Task, whole);
                self.fields(rest, section);
            }
            ":method" => {
                self.add(rest.next(), Kind::Method, whole);
                self.fields(rest, section);
            }
            ":htn" => self.fields(rest, section),
            ":metric" => rest.skip(1).for_each(|part| self.formula(part)),
            _ => rest.for_each(|part| self.formula(part)),
        }
    }

    fn typed_list(&mut self, mut items: Nodes<'a>, kind: Kind, scope: Node<'a>) {
        let mut group = self.found.len();
        while let Some(item) = items.next() {
            if item.word() != Some("-") {
                self.add(Some(item), kind, Some(bytes(item)));
                if let (Kind::Variable(_), Some(name), Some(added)) =
                    (kind, item.word(), self.found.last_mut())
                {
                    added.scope = bytes(scope);
                    self.variables.push((name, kind));
                }
            } else if let Some(parent) = items.next() {
                for declaration in
                    self.found[group..].iter_mut().filter_map(|symbol| symbol.declaration.as_mut())
                {
                    declaration.end = bytes(parent).end;
                }
                [parent]
                    .into_iter()
                    .chain(parent.tail())
                    .for_each(|name| self.add(Some(name), Kind::Type, None));
                group = self.found.len();
            }
        }
    }

    fn bind(&mut self, variables: Nodes<'a>, scope: Node<'a>) {
        self.typed_list(variables, Kind::Variable(bytes(scope).start), scope);
    }

    fn fields(&mut self, items: Nodes<'a>, section: Node<'a>) {
        let mut field = "";
        let mut values = Vec::new();
        for item in items {
            match item.word().filter(|word| word.starts_with(':')) {
                Some(keyword) => field = keyword,
                None if field == ":parameters" => self.bind(item.children(), section),
                None => values.push((field, item)),
            }
        }
        for (field, value) in values {
            match field {
                ":ordering" | ":order" => {}
                ":task" | ":subtasks" | ":tasks" | ":ordered-subtasks" | ":ordered-tasks" => {
                    self.subtasks(value)
                }
                _ => self.formula(value),
            }
        }
    }

    fn subtasks(&mut self, node: Node<'a>) {
        if node.tail().any(Node::is_list) {
            node.tail().for_each(|part| self.subtasks(part));
        } else if node.head() != Some("and") {
            self.add(node.first(), Kind::Task, None);
            node.tail().for_each(|term| self.formula(term));
        }
    }

    fn formula(&mut self, node: Node<'a>) {
        let mut rest = node.tail();
        match (node.word(), node.head()) {
            (Some(name), _) if name.starts_with('?') => {
                let binder = self.variables.iter().rfind(|(bound, _)| *bound == name).map(|&(_, kind)| kind);
                binder.into_iter().for_each(|kind| self.add(Some(node), kind, None));
            }
            (Some(_), _) => self.add(Some(node), Kind::Object, None),
            (_, Some("forall" | "exists")) => {
                let outer = self.variables.len();
                rest.next().into_iter().for_each(|variables| self.bind(variables.children(), node));
                rest.for_each(|part| self.formula(part));
                self.variables.truncate(outer);
            }
            (_, Some("is-violated")) => self.add(rest.next(), Kind::Preference, None),
            // No term is a list, so this is an atom or a fluent even if its name is also a connective's.
            _ if !rest.clone().any(Node::is_list) => {
                self.add(node.first(), Kind::Relation, None);
                rest.for_each(|term| self.formula(term));
            }
            (_, head) => {
                if matches!(head, Some("preference" | "at" | "over")) {
                    let word = rest.clone().next().filter(|_| head == Some("preference"));
                    self.add(word, Kind::Preference, Some(bytes(node)));
                    return rest.filter(|part| part.is_list()).for_each(|part| self.formula(part));
                }
                node.children().skip(usize::from(head.is_some())).for_each(|part| self.formula(part));
            }
        }
    }
}

/// Where one more requirement could be written.
pub fn end_of_requirements(source: &Source) -> Option<usize> {
    let tree = Tree::parse(source, FileId::new(0), &mut Log::default(), &mut Budget::default()).ok()?;
    let section =
        tree.roots().flat_map(Node::tail).find(|section| section.head() == Some(":requirements"))?;
    section.children().last().map(|last| bytes(last).end)
}
