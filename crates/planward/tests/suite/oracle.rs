//! Brute force over the validator's interpreter, which shares nothing with the grounder or a solver.

use std::collections::{BTreeSet, HashSet};

use planward::{Budget, Number, Source};
use planward_model::{ActionId, Arguments, GroundAction, GroundAtom, Model};
use planward_pddl::Need;
use planward_validate::{Interpreter, State};

use crate::generate::{self, Language};

/// Tasks with more states are passed over.
const MAX_STATES: usize = 1500;

pub fn model([domain, problem]: &[String; 2]) -> Model {
    let sources = [&Source::new("domain", domain), &Source::new("problem", problem)];
    let reading = planward_pddl::read(&sources, Need::Problem, &mut Budget::default()).unwrap();
    reading.model.unwrap_or_else(|| panic!("{:?}\n{domain}\n{problem}", reading.diagnostics))
}

pub fn all_steps(model: &Model) -> Vec<GroundAction> {
    let mut steps = Vec::new();
    for (index, action) in model.actions.iter().enumerate() {
        let tuples =
            action.variables[..action.arity].iter().fold(vec![Arguments::new()], |tuples, parameter| {
                let objects = &model.types[parameter.kind].objects;
                tuples
                    .iter()
                    .flat_map(|tuple| {
                        objects.iter().map(|&object| tuple.iter().copied().chain([object]).collect())
                    })
                    .collect()
            });
        steps.extend(
            tuples.into_iter().map(|arguments| GroundAction { action: ActionId::new(index), arguments }),
        );
    }
    steps
}

pub fn sorted(state: &State) -> Vec<GroundAtom> {
    state.atoms.iter().cloned().collect::<BTreeSet<_>>().into_iter().collect()
}

/// The cheapest cost and the steps of that plan (Dijkstra), or that there is no plan. `None` if it is too large.
fn cheapest(model: &Model) -> Option<Option<(Number, usize)>> {
    let (interpreter, steps, mut budget) = (Interpreter::new(model), all_steps(model), Budget::default());
    let mut open = BTreeSet::from([(Number::default(), 0, sorted(&interpreter.initial_state()))]);
    let mut closed = HashSet::new();
    while let Some((cost, length, atoms)) = open.pop_first() {
        let state = State { atoms: atoms.iter().cloned().collect(), ..State::default() };
        if !closed.insert(atoms) {
            continue;
        }
        if interpreter.is_goal(&state, &mut budget).unwrap() {
            return Some(Some((cost, length)));
        }
        if closed.len() > MAX_STATES {
            return None;
        }
        for change in steps.iter().filter_map(|step| interpreter.change(&state, step, &mut budget).unwrap()) {
            let mut next = state.clone();
            change.apply(model, &mut next);
            let price = interpreter.measure(&next, 1, &Number::default()).unwrap();
            open.extend(
                Some(sorted(&next))
                    .filter(|next| !closed.contains(next))
                    .map(|next| (&cost + price, length + 1, next)),
            );
        }
    }
    Some(None)
}

/// A random task and its answer.
pub struct Case {
    pub seed: u64,
    pub texts: [String; 2],
    pub model: Model,
    pub cost: Option<Number>,
}

impl std::fmt::Display for Case {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "seed {}:\n{}\n{}", self.seed, self.texts[0], self.texts[1])
    }
}

/// The tasks of the first `count` seeds, less most of the trivial ones.
pub fn cases(count: u64) -> impl Iterator<Item = Case> {
    seeds(count).filter_map(|seed| {
        let texts = generate::task(seed, Language::of_seed(seed));
        let model = model(&texts);
        let answer = cheapest(&model)?;
        let is_kept = answer.as_ref().map_or(seed % 5 < 2, |(_, length)| *length > 1 || seed % 7 == 0);
        is_kept.then_some(Case { seed, texts, model, cost: answer.map(|(cost, _)| cost) })
    })
}

/// The first `count` seeds. `PLANWARD_SEEDS` multiplies their number.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("PLANWARD_SEEDS").map_or(1, |factor| factor.parse().unwrap())
}
