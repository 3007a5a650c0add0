//! Hidden states. The facts are what all possible worlds share, and each world lists the rest of its atoms.

use std::collections::BTreeMap;

use planward_engine::{Budget, Error, Status};
use planward_model::{Atom, Choice, Condition, Doubt, Effect, GroundAtom, Model, Term, number};
use planward_validate::{Change, InitialStates, Interpreter, State};

use super::KnowledgeBase;
use crate::input_error;

/// The most worlds that are told apart.
const MAX_WORLDS: usize = 10_000;

fn refusal(what: &str) -> Error {
    Error::new(
        Status::Unsupported,
        planward_model::Diagnostic::UNSUPPORTED,
        format!("a knowledge base cannot handle {what}"),
    )
}

fn too_many() -> Error {
    refusal(&format!("more than {MAX_WORLDS} possible states; the online mode of a contingent task can"))
}

impl KnowledgeBase {
    pub(super) fn start_belief(&mut self) -> Result<(), Error> {
        let (base, budget) = (self.base.clone(), &mut Budget::default());
        let (starts, beginnings) = (
            InitialStates::new(base.model(), budget)?.list(MAX_WORLDS, budget).map_err(|_| too_many())?,
            Interpreter::new(base.model()).beginnings(budget)?,
        );
        if starts.is_empty() {
            return Err(input_error(
                "contradiction",
                "no initial state satisfies all that `(:init ...)` says",
            ));
        } else if starts.len() * beginnings.len() > MAX_WORLDS {
            return Err(too_many());
        }
        let world = |start: &State, (share, change): &(f64, Change)| {
            let mut state = self.state.clone();
            state.atoms.extend(start.atoms.iter().cloned());
            change.apply(&self.world, &mut state);
            (*share, state)
        };
        self.believe(
            starts
                .iter()
                .flat_map(|start| beginnings.iter().map(|beginning| world(start, beginning)))
                .collect(),
        )
    }

    /// The possible states with their probabilities.
    pub(crate) fn possible_states(&self) -> Vec<(f64, State)> {
        let complete = |(share, atoms): &(f64, Vec<GroundAtom>)| {
            let mut state = self.state.clone();
            state.atoms.extend(atoms.iter().cloned());
            (*share, state)
        };
        if self.worlds.is_empty() {
            vec![(1.0, self.state.clone())]
        } else {
            self.worlds.iter().map(complete).collect()
        }
    }

    /// Takes these for the possible states. There must be one.
    pub(crate) fn believe(&mut self, states: Vec<(f64, State)>) -> Result<(), Error> {
        let (first, is_consulted) = (&states[0].1, self.world.consulted_functions());
        let is_hidden = |state: &State| {
            state.values.iter().any(|(fluent, value)| {
                is_consulted[fluent.function] && first.values.get(fluent) != Some(value)
            })
        };
        if states.iter().any(|state| is_hidden(&state.1)) {
            return Err(refusal("numbers that are hidden"));
        }
        let is_certain = |atom: &&GroundAtom| states.iter().all(|state| state.1.atoms.contains(*atom));
        let deletes = self.state.atoms.iter().filter(|atom| !is_certain(atom)).cloned().collect();
        let mut change = Change::default();
        (change.adds, change.deletes, change.assignments) =
            (first.atoms.iter().filter(is_certain).cloned().collect(), deletes, first.values.clone());
        self.apply(&change);
        let rest = |(share, state): &(f64, State)| {
            (*share, state.atoms.iter().filter(|atom| !self.state.atoms.contains(*atom)).cloned().collect())
        };
        self.keep_worlds(states.iter().map(rest).collect());
        if self.worlds.len() > MAX_WORLDS { Err(too_many()) } else { Ok(()) }
    }

    fn keep_worlds(&mut self, worlds: Vec<(f64, Vec<GroundAtom>)>) {
        let (sum, mut merged) = (worlds.iter().map(|world| world.0).sum::<f64>(), BTreeMap::<_, f64>::new());
        for (share, mut atoms) in worlds {
            atoms.sort_unstable();
            *merged.entry(atoms).or_default() += share / sum;
        }
        self.worlds = if merged.len() > 1 {
            merged.into_iter().map(|(atoms, share)| (share, atoms)).collect()
        } else {
            Vec::new()
        };
        let show =
            |atoms: &[GroundAtom]| atoms.iter().map(|atom| self.world.show_atom(atom)).collect::<Vec<_>>();
        self.set(
            "worlds",
            &self.worlds.iter().map(|(share, atoms)| (*share, show(atoms))).collect::<Vec<_>>(),
        );
    }

    /// If the atom is in doubt, keeps the worlds in which it has this value, and says so.
    pub(super) fn learn(&mut self, atom: &GroundAtom, value: bool) -> bool {
        if !self.worlds.iter().any(|world| world.1.contains(atom)) {
            return false;
        }
        let mut worlds: Vec<_> =
            self.worlds.iter().filter(|world| world.1.contains(atom) == value).cloned().collect();
        let certain: Vec<_> = worlds[0]
            .1
            .iter()
            .filter(|atom| worlds.iter().all(|world| world.1.contains(atom)))
            .cloned()
            .collect();
        certain.iter().for_each(|atom| _ = self.set_atom(atom, true));
        worlds.iter_mut().for_each(|world| world.1.retain(|atom| !certain.contains(atom)));
        self.keep_worlds(worlds);
        true
    }

    /// Makes the possible worlds the initial states of `model`.
    pub(crate) fn add_doubts(&self, model: &mut Model) {
        let lift = |atom: &GroundAtom| Atom {
            predicate: atom.predicate,
            terms: atom.arguments.iter().copied().map(Term::Object).collect(),
            span: Default::default(),
        };
        let open = std::collections::BTreeSet::from_iter(self.worlds.iter().flat_map(|world| &world.1));
        if open.is_empty() {
        } else if model.is_probabilistic() {
            let outcomes = self
                .worlds
                .iter()
                .map(|world| Effect::And(world.1.iter().map(lift).map(Effect::Add).collect()))
                .collect();
            let probabilities = self.worlds.iter().map(|world| number::Number::from_float(world.0)).collect();
            model.chances =
                vec![Effect::Choice(Box::new(Choice { outcomes, probabilities, span: Default::default() }))];
        } else {
            let literal = |atom: &GroundAtom, value: bool| {
                if value {
                    Condition::Atom(lift(atom))
                } else {
                    Condition::Not(Box::new(Condition::Atom(lift(atom))))
                }
            };
            let cases = self.worlds.iter().map(|world| {
                Condition::And(open.iter().map(|atom| literal(atom, world.1.contains(atom))).collect())
            });
            model.doubts = vec![Doubt::Holds(Condition::Or(cases.collect()))];
        }
    }
}
