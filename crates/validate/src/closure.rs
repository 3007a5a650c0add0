//! Proves rules right without listing states.
//!
//! Take only what a rule's condition says. Its action must apply, every outcome must make the goal or some rule's
//! condition true, and some outcome the goal or an earlier rule's. Then the first matching rule never fails, and the
//! goal can always be reached. Rules that do not pass may still be right; they are then followed state by state.

use planward_base::{Budget, Stop};
use planward_model::{Access, Cell, Choice, Feature, GroundAtom, Guarantee, Mentions};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Interpreter;
use crate::circuit::{Builder, Circuit, Signal, TRUE, Wiring};
use crate::policy::Lookup;

struct Partial<'a> {
    interpreter: &'a Interpreter<'a>,
    initial: FxHashSet<GroundAtom>,
    /// What the policy's actions may write. Other atoms keep their initial values.
    written: FxHashSet<(GroundAtom, bool)>,
    known: FxHashMap<GroundAtom, Signal>,
    /// For each choice met so far, the outcome that is taken and how many there are. They turn like an odometer.
    taken: Vec<(usize, usize)>,
    met: usize,
}

impl Partial<'_> {
    fn signal(&self, atom: &GroundAtom) -> Option<Signal> {
        self.known.get(atom).copied().or_else(|| {
            let value = self.initial.contains(atom) || self.interpreter.constant.contains(atom);
            (!self.written.contains(&(atom.clone(), !value))).then_some(if value { TRUE } else { -TRUE })
        })
    }
}

impl Wiring for Partial<'_> {
    fn atom(&mut self, circuit: &mut Circuit, atom: &GroundAtom) -> Signal {
        self.signal(atom).unwrap_or_else(|| *self.known.entry(atom.clone()).or_insert(circuit.input()))
    }

    fn choose(&mut self, _: &mut Circuit, choice: &Choice, _: Signal) -> Vec<Signal> {
        self.taken.extend((self.met == self.taken.len()).then_some((0, choice.outcomes.len())));
        self.met += 1;
        (0..choice.outcomes.len())
            .map(|outcome| if outcome == self.taken[self.met - 1].0 { TRUE } else { -TRUE })
            .collect()
    }
}

pub fn is_closed<'a>(
    interpreter: &'a Interpreter<'a>,
    lookup: &Lookup,
    guarantee: Guarantee,
    budget: &mut Budget,
) -> Result<bool, Stop> {
    let model = interpreter.model;
    if lookup.conditions.is_empty()
        || !model.rules.is_empty()
        || model.features.first_use(Feature::NumericFluents).is_some()
    {
        return Ok(false);
    }
    let (initial, mut written) = (interpreter.initial_state(), FxHashSet::default());
    for step in lookup.actions.iter().collect::<FxHashSet<_>>() {
        let (action, mut is_defined) = (&model.actions[step.action], true);
        action.effect.each_update(&mut |update| {
            update.amount.each_function(&mut |_, terms| {
                is_defined &= terms
                    .iter()
                    .all(|term| term.variable().is_none_or(|variable| variable.index() < action.arity))
            });
            is_defined = is_defined && model.initial_value(&update.amount, &step.arguments).is_some();
        });
        if !is_defined {
            return Ok(false);
        }
        let mut mentions = Mentions::new(model, &action.variables, &step.arguments);
        mentions.effect(&action.effect, budget)?;
        written.extend(mentions.accesses.into_iter().filter_map(|access| match access {
            (Cell::Atom(atom), access @ (Access::Add | Access::Delete)) => {
                Some((atom, access == Access::Add))
            }
            _ => None,
        }));
    }
    if lookup.action(interpreter, &initial).is_none() {
        return Ok(false);
    }
    let mut partial = Partial {
        interpreter,
        initial: initial.atoms,
        written,
        known: FxHashMap::default(),
        taken: Vec::new(),
        met: 0,
    };
    for (rule, (condition, step)) in lookup.conditions.iter().zip(&lookup.actions).enumerate() {
        let (mut circuit, mut advances) = (Circuit::default(), false);
        while {
            budget.tick(200 + 60 * condition.len())?;
            partial.known.clear();
            partial.known.extend(
                condition.iter().map(|(atom, value)| (atom.clone(), if *value { TRUE } else { -TRUE })),
            );
            partial.met = 0;
            let mut builder = Builder::new(model, &mut circuit, &mut partial, budget);
            let (applies, changes) = builder.step(step)?;
            builder.wiring.known.extend(changes);
            let is_goal = builder.goal()? == TRUE;
            let atoms = partial.known.iter().filter(|entry| *entry.1 == TRUE).map(|entry| entry.0);
            let next = (!is_goal).then(|| {
                lookup.first(atoms, |(atom, value)| {
                    partial.signal(atom) == Some(if *value { TRUE } else { -TRUE })
                })
            });
            let is_nearer = next.is_none_or(|next| next.is_some_and(|next| next < rule));
            if applies != TRUE || next == Some(None) || guarantee == Guarantee::Strong && !is_nearer {
                return Ok(false);
            }
            advances |= is_nearer;
            while partial.taken.pop_if(|(outcome, count)| *outcome + 1 == *count).is_some() {}
            partial.taken.last_mut().map(|last| last.0 += 1).is_some()
        } {}
        if !advances {
            return Ok(false);
        }
    }
    Ok(true)
}
