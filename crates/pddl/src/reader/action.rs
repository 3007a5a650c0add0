//! Action schemas.

use planward_model::{Action, ActionId, Diagnostic, Feature};

use super::Reader;
use super::expression::Elapsed;
use super::leniency::Slip;
use crate::tree::{Node, Nodes};

const FIELDS: [&str; 4] = [":parameters", ":precondition", ":effect", ":observe"];
const SENSOR_FIELDS: [&str; 4] = [":parameters", ":condition", ":effect", ":sense"];
const DURATIVE_FIELDS: [&str; 4] = [":parameters", ":duration", ":condition", ":effect"];

fn is_keyword(node: &Node) -> bool {
    node.word().is_some_and(|word| word.starts_with(':'))
}

impl<'a> Reader<'a> {
    pub(super) fn action(&mut self, node: Node<'a>) -> Option<()> {
        let mut items = node.tail();
        let first = items.next().unwrap_or(node);
        let name = self.name(first, "an action")?;
        let mut sensors = Vec::new();
        let (arity, precondition, mut effect, mut durative) = if node.head() != Some(":durative-action") {
            let keys = if node.head() == Some(":sensor") { &SENSOR_FIELDS } else { &FIELDS };
            let [parameters, precondition, effect, observed] = self.fields(items, keys);
            let arity = self.bind_parameters(parameters)?;
            sensors = observed.map(|node| self.sensors(node)).unwrap_or_default();
            let precondition = precondition.map(|node| self.action_condition(node, 0)).unwrap_or_default();
            (
                arity,
                precondition,
                effect.map(|node| self.effect(node, Elapsed::Nothing)).unwrap_or_default(),
                None,
            )
        } else {
            let [parameters, rest @ ..] = self.fields(items, &DURATIVE_FIELDS);
            let arity = self.bind_parameters(parameters)?;
            let (precondition, effect, durative) = self.durative(first, rest);
            (arity, precondition, effect, Some(Box::new(durative)))
        };
        self.count_wishes(arity, &mut effect, durative.as_deref_mut());
        let mut spelling = first.spelling().to_owned();
        // A plan could not say which of the two it means.
        if let Some(earlier) = self.actions.insert((name, arity), ActionId::new(self.model.actions.len())) {
            let error = Diagnostic::error(
                "duplicate",
                first.span(),
                format!("there are two actions called {}", first.quote()),
            );
            // No name that is written can hold a comma, so this one is new.
            spelling = format!("{spelling},{}", self.model.actions.len() + 1);
            self.slips.push((
                error.related(self.model.actions[earlier].span, "the first one"),
                Slip::Read(format!("this one is called `{spelling}`")),
            ));
        }
        self.scope.clear();
        let variables = std::mem::take(&mut self.variables);

        self.model.actions.push(Action {
            name: spelling,
            variables,
            arity,
            precondition,
            effect,
            sensors,
            durative,
            span: first.span(),
        });
        Some(())
    }

    /// Brings the value of `:parameters` into scope, and returns their number.
    pub(super) fn bind_parameters(&mut self, parameters: Option<Node<'a>>) -> Option<usize> {
        if let Some(bare) = parameters.filter(|list| !list.is_list()) {
            self.expected("parameters in parentheses", bare);
            return None;
        }
        Some(self.bind(parameters.into_iter().flat_map(Node::children)).len())
    }

    /// The value that follows each of `keys`.
    pub(super) fn fields<const N: usize>(
        &mut self,
        items: Nodes<'a>,
        keys: &[&str; N],
    ) -> [Option<Node<'a>>; N] {
        let mut values = [None; N];
        let mut items = items.peekable();
        while let Some(key) = items.next() {
            let own: Vec<_> = std::iter::from_fn(|| items.next_if(|item| !is_keyword(item))).collect();
            match (key.word(), keys.iter().position(|&field| key.word() == Some(field))) {
                (_, Some(field)) => self.field(key, &own, keys, &mut values[field]),

                (Some(":agent"), _) => self.note(Feature::MultipleAgents, key),
                (Some(_), _) => {
                    self.report(self.unknown("unknown-keyword", "keyword", key, keys.iter().copied()))
                }
                (None, _) => self.expected(&format!("one of `{}`", keys.join("`, `")), key),
            }
        }
        values
    }

    fn field(&mut self, key: Node<'a>, own: &[Node<'a>], keys: &[&str], value: &mut Option<Node<'a>>) {
        match own {
            _ if value.is_some() => {
                self.report(Diagnostic::error(
                    "duplicate",
                    key.span(),
                    format!("there is a second {}", key.quote()),
                ));
            }
            [] => self.report(Diagnostic::warning("syntax", key.span(), format!("{} is empty", key.quote()))),
            [_] => {}
            [first, extra, ..] if first.is_list() => {
                let message = format!("{} takes one list, but {} follows it", key.quote(), extra.quote());
                let help = match extra.word() {
                    Some(_) => planward_model::suggest(extra.spelling(), keys.iter().copied()),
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
