//! Action schemas.

use planward_model::{Action, Diagnostic, Feature};

use super::Reader;
use crate::tree::{Node, Nodes};

const FIELDS: [&str; 3] = [":parameters", ":precondition", ":effect"];

fn is_keyword(node: &Node) -> bool {
    node.word().is_some_and(|word| word.starts_with(':'))
}

impl<'a> Reader<'a> {
    pub(super) fn action(&mut self, node: Node<'a>) -> Option<()> {
        let mut items = node.tail();
        let first = items.next().unwrap_or(node);
        let name = self.name(first, "an action")?;
        let [parameters, precondition, effect] = self.fields(items);
        if let Some(bare) = parameters.filter(|list| !list.is_list()) {
            self.expected("parameters in parentheses", bare);
            return None;
        }
        let arity = self.bind(parameters.into_iter().flat_map(Node::children)).len();
        let precondition = precondition.map(|node| self.condition(node)).unwrap_or_default();
        let effect = effect.map(|node| self.effect(node, false)).unwrap_or_default();
        // A plan could not say which of the two it means.
        if let Some(earlier) = self.actions.insert((name, arity), first.span()) {
            let error = Diagnostic::error(
                "duplicate",
                first.span(),
                format!("there are two actions called {}", first.quote()),
            );
            self.report(error.related(earlier, "the first one"));
        }
        self.scope.clear();
        let variables = std::mem::take(&mut self.variables);
        let name = first.spelling().to_owned();
        self.model.actions.push(Action { name, variables, arity, precondition, effect, span: first.span() });
        Some(())
    }

    /// The value of each of [`FIELDS`].
    fn fields(&mut self, items: Nodes<'a>) -> [Option<Node<'a>>; 3] {
        let mut values = [None; 3];
        let mut items = items.peekable();
        while let Some(key) = items.next() {
            let own: Vec<_> = std::iter::from_fn(|| items.next_if(|item| !is_keyword(item))).collect();
            match (key.word(), FIELDS.iter().position(|&field| key.word() == Some(field))) {
                (_, Some(field)) => self.field(key, &own, &mut values[field]),
                (Some(":observe" | ":sense"), _) => self.note(Feature::Sensing, key),
                (Some(":agent"), _) => self.note(Feature::MultipleAgents, key),
                (Some(_), _) => {
                    self.report(self.unknown("unknown-keyword", "part of an action", key, FIELDS))
                }
                (None, _) => self.expected("`:parameters`, `:precondition` or `:effect`", key),
            }
        }
        values
    }

    fn field(&mut self, key: Node<'a>, own: &[Node<'a>], value: &mut Option<Node<'a>>) {
        match own {
            _ if value.is_some() => {
                self.report(Diagnostic::error(
                    "duplicate",
                    key.span(),
                    format!("the action has a second {}", key.quote()),
                ));
            }
            [] => self.report(Diagnostic::warning("syntax", key.span(), format!("{} is empty", key.quote()))),
            [_] => {}
            [first, extra, ..] if first.is_list() => {
                let message = format!("{} takes one list, but {} follows it", key.quote(), extra.quote());
                let help = match extra.word() {
                    Some(_) => planward_model::suggest(extra.spelling(), FIELDS),
                    None if key.word() == Some(FIELDS[0]) => None,
                    None => Some("to combine several, put them inside `(and ...)`".to_owned()),
                };
                self.report(Diagnostic::error("syntax", extra.span(), message).help(help));
            }
            [first, ..] if key.word() != Some(FIELDS[0]) => {
                return self.expected("a list in parentheses", *first);
            }
            _ => {}
        }
        *value = value.or(own.first().copied());
    }
}
