//! Which steps can change what a modal mentions. If the others looked too, a ground task would grow with its actions
//! times its constraints.

use planward_model::{Action, Condition, Effect, FunctionId, Model, PredicateId, Term, VariableId};

use super::monitor::Part;

/// Each guard gets a copy of the automaton's effects.
const MAX_GUARDS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Symbol {
    Predicate(PredicateId),
    Function(FunctionId),
}

/// The atoms and fluents that a modal depends on, each with those of its terms that an instance of the modal fixes.
pub struct Watched(Vec<(Symbol, Vec<Option<Term>>)>);

/// The term, if it is an object or one of the first `arity` variables.
fn fixed(term: Term, arity: usize) -> Option<Term> {
    term.variable().is_none_or(|variable| variable.index() < arity).then_some(term)
}

fn each_change<'a>(effect: &'a Effect, mut visit: impl FnMut(Symbol, &'a [Term])) {
    effect.each_leaf(&mut |leaf| match leaf {
        Effect::Add(atom) | Effect::Delete(atom) => visit(Symbol::Predicate(atom.predicate), &atom.terms),
        Effect::Update(update) => visit(Symbol::Function(update.function), &update.terms),
        _ => {}
    });
}

impl Watched {
    pub fn new(model: &Model, part: &Part) -> Self {
        let mut open: Vec<_> = part.conditions.iter().map(|condition| (condition, part.arity)).collect();
        let (mut found, mut is_expanded) = (Vec::new(), vec![false; model.predicates.len()]);
        while let Some((condition, arity)) = open.pop() {
            let mut note = |symbol, terms: &[Term]| {
                found.push((symbol, terms.iter().map(|&term| fixed(term, arity)).collect()));
            };
            condition.each_leaf(true, &mut |leaf, _| match leaf {
                Condition::Atom(atom) => {
                    note(Symbol::Predicate(atom.predicate), &atom.terms);
                    if !std::mem::replace(&mut is_expanded[atom.predicate], true) {
                        let rules = model.rules.iter().filter(|rule| rule.predicate == atom.predicate);
                        open.extend(rules.map(|rule| (&rule.body, 0)));
                    }
                }
                Condition::Compare(comparison) => comparison.sides.iter().for_each(|side| {
                    side.each_function(&mut |function, terms| note(Symbol::Function(function), terms))
                }),
                _ => {}
            });
        }
        Self(found)
    }

    pub fn is_changed_by(&self, effect: &Effect) -> bool {
        let mut is_changed = false;
        each_change(effect, |symbol, _| is_changed |= self.0.iter().any(|watched| watched.0 == symbol));
        is_changed
    }

    /// Conjunctions of equalities, of which one holds for each step of `action` that changes an instance of the modal,
    /// whose parameters `rename` gives. `None` if that does not narrow the steps down.
    pub fn guards(&self, action: &Action, rename: &dyn Fn(VariableId) -> Term) -> Option<Vec<Condition>> {
        let mut guards: Vec<Vec<(Term, Term)>> = Vec::new();
        each_change(&action.effect, |symbol, changed| {
            for (_, terms) in self.0.iter().filter(|watched| watched.0 == symbol) {
                let pair = |(&own, watched): (&Term, &Option<Term>)| {
                    let watched = (*watched)?;
                    Some((fixed(own, action.arity)?, watched.variable().map_or(watched, rename)))
                };
                guards.push(changed.iter().zip(terms).filter_map(pair).collect());
            }
        });
        guards.sort_unstable();
        guards.dedup();
        let equal =
            |guard: &Vec<_>| guard.iter().map(|&(own, watched)| Condition::Equal(own, watched)).collect();
        (guards.len() <= MAX_GUARDS && !guards.iter().any(Vec::is_empty))
            .then(|| guards.iter().map(equal).map(Condition::And).collect())
    }
}
