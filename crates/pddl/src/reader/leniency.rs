//! Slips that the tools for planning under uncertainty accept, so that published models have them.
//!
//! Each is read with the one meaning that it has. In such a model it gets a warning, and in any other an error. That is
//! settled at the end, when the dialect is known.

use planward_model::{Diagnostic, Object, ObjectId, PredicateId, Severity, TypeId};

use super::Reader;
use crate::tree::Node;

/// A slip, and how it is read.
pub enum Slip {
    /// What is done about it, in words.
    Read(String),
    /// An argument of a predicate has the wrong type, in the initial state or else in a formula.
    Mismatch(PredicateId, usize, bool),
}

impl<'a> Reader<'a> {
    /// Makes a constant of an unknown name in an outcome, with the type that its place asks for.
    pub(super) fn declare_implicitly(&mut self, node: Node<'a>, kind: TypeId, error: Diagnostic) {
        let (Some(name), object) = (node.word(), ObjectId::new(self.model.objects.len())) else { return };
        self.objects.insert(name, object);
        self.model.objects.push(Object { name: node.spelling().to_owned(), kind, span: node.span() });
        for ancestor in self.ancestors(kind).ones() {
            self.model.types[ancestor].members.grow_and_insert(object.index());
            self.model.types[ancestor].objects.push(object);
        }
        self.slips.push((error, Slip::Read("it is taken for a new constant".to_owned())));
    }

    pub(super) fn report_slips(&mut self) {
        let slips = std::mem::take(&mut self.slips);
        let uses = slips.iter().filter_map(|slip| {
            if let Slip::Mismatch(predicate, place, is_fact) = slip.1 {
                Some((predicate, place, is_fact))
            } else {
                None
            }
        });
        let (uses, is_lenient) = (rustc_hash::FxHashSet::from_iter(uses), self.model.uncertainty().is_some());
        for (error, slip) in slips {
            let reading = match slip {
                _ if !is_lenient => None,
                Slip::Read(reading) => Some(reading),
                // Where facts and formulas agree, it is the declaration that is wrong.
                Slip::Mismatch(predicate, place, is_fact) if uses.contains(&(predicate, place, !is_fact)) => {
                    let kind = std::mem::replace(
                        &mut self.model.predicates[predicate].parameters[place].kind,
                        TypeId::OBJECT,
                    );
                    if kind == TypeId::OBJECT {
                        continue;
                    }
                    Some("facts and formulas agree on that, so any object may stand there".to_owned())
                }
                Slip::Mismatch(..) => None,
            };
            self.report(match reading {
                Some(reading) => Diagnostic {
                    severity: Severity::Warning,
                    message: format!("{}; {reading}", error.message),
                    ..error
                },
                None => error,
            });
        }
    }
}
