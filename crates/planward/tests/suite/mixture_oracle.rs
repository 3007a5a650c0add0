//! What brute force over the validator's interpreter finds out about a [`Mixture`], and whether an outcome agrees.

use std::collections::{BTreeMap, BTreeSet};

use planward::{
    Budget, Guarantee, Mode, Number, Objective, Options, Outcome, Reason, Status, Step, Timing, number,
};
use planward_model::{Model, Uncertainty};
use planward_validate::{InitialStates, Interpreter, Scoring, State, validate};

use crate::mixture::Mixture;
use crate::oracle::{all_steps, model, sorted};

const MAX_LENGTH: usize = 4;
const SCHEDULES: usize = 300;
/// The discount of the runs that ask for a reward.
pub const DISCOUNT: f64 = 0.8;

#[derive(Clone, Debug)]
pub enum Truth {
    /// The values of the plans that were found. There may be others.
    Plans { values: BTreeSet<Number>, maximize: bool },
    /// The best chance of the goal, and the best discounted reward.
    Values { chance: f64, reward: f64 },
    /// Whether a policy exists, for each of [`Guarantee::ALL`].
    Policies([bool; 3]),
    /// The least cost in the worst case.
    WorstCase(Option<f64>),
    /// A POMDP.
    Unknown,
}

/// A step that can be taken: its place among all steps, and each outcome's probability, state and reward.
type Choice = (usize, Vec<(f64, usize, f64)>);

/// The reachable states.
#[derive(Default)]
struct Graph {
    states: Vec<State>,
    is_goal: Vec<bool>,
    choices: Vec<Vec<Choice>>,
    starts: Vec<(f64, usize)>,
}

impl Graph {
    fn new(model: &Model) -> Self {
        let (interpreter, steps, budget) =
            (Interpreter::new(model), all_steps(model), &mut Budget::default());
        let is_kept: Vec<_> = model.functions.iter().map(|function| function.name.len() == 1).collect();
        let (scoring, mut graph, mut places) =
            (Scoring::with(&interpreter, &is_kept), Self::default(), BTreeMap::new());
        let mut place = |states: &mut Vec<State>, state: State| {
            *places.entry((sorted(&state), BTreeMap::from_iter(state.values.clone()))).or_insert_with(|| {
                states.push(state);
                states.len() - 1
            })
        };
        for world in InitialStates::new(model, budget).unwrap().list(100, budget).unwrap() {
            for (share, change) in interpreter.beginnings(budget).unwrap() {
                graph.starts.push((share, place(&mut graph.states, scoring.after(&world, &change).0)));
            }
        }
        while let Some(state) = graph.states.get(graph.choices.len()).cloned() {
            let mut own = Vec::new();
            for (index, step) in steps.iter().enumerate() {
                let outcome = |(share, change)| {
                    let (next, reward) = scoring.after(&state, &change);
                    (share, place(&mut graph.states, next), reward)
                };
                let outcomes = interpreter.outcomes(&state, step, budget).unwrap();
                own.extend(outcomes.map(|outcomes| (index, outcomes.into_iter().map(outcome).collect())));
            }
            graph.is_goal.push(interpreter.is_goal(&state, budget).unwrap());
            graph.choices.push(own);
        }
        graph
    }

    /// Value iteration from zero. A run may stop only where it must.
    fn value(&self, prize: f64, weight: f64, discount: f64) -> f64 {
        let mut values = vec![0.0; self.states.len()];
        loop {
            let mut change = 0.0f64;
            for (state, choices) in self.choices.iter().enumerate() {
                let worth = |(_, outcomes): &Choice| -> f64 {
                    outcomes
                        .iter()
                        .map(|(share, next, gain)| share * (weight * gain + discount * values[*next]))
                        .sum()
                };
                let best = choices.iter().map(worth).reduce(f64::max).unwrap_or(0.0);
                let best = if self.is_goal[state] { prize } else { best };
                change = change.max((std::mem::replace(&mut values[state], best) - best).abs());
            }
            if change < 1e-12 {
                return self.starts.iter().map(|(share, state)| share * values[*state]).sum();
            }
        }
    }

    /// The states with a way to the goal, for some outcomes or for all, that never leaves the `safe` ones.
    fn winning(&self, safe: &[bool], is_sure: bool) -> Vec<bool> {
        let mut won = self.is_goal.clone();
        while let Some(state) = (0..won.len()).find(|&state| {
            let works = |(_, next): &Choice| {
                next.iter().any(|next| won[next.1])
                    && next.iter().all(|next| if is_sure { won[next.1] } else { safe[next.1] })
            };
            !won[state] && self.choices[state].iter().any(works)
        }) {
            won[state] = true;
        }
        won
    }

    fn policies(&self) -> [bool; 3] {
        let all = vec![true; self.states.len()];
        let next = |safe: &Vec<bool>| Some(self.winning(safe, false)).filter(|won| won != safe);
        let cyclic = std::iter::successors(Some(all.clone()), next).last().unwrap();
        [cyclic, self.winning(&all, true), self.winning(&all, false)].map(|won| won[self.starts[0].1])
    }

    fn worst_case(&self, model: &Model) -> Option<f64> {
        let (interpreter, steps) = (Interpreter::new(model), all_steps(model));
        let start = BTreeSet::from_iter(self.starts.iter().map(|start| start.1));
        let (mut beliefs, mut open) = (BTreeMap::new(), vec![start.clone()]);
        while let Some(belief) = open.pop() {
            if beliefs.contains_key(&belief) {
                continue;
            }
            let choice = |step: usize| {
                let (mut parts, mut cost) = (BTreeMap::<_, BTreeSet<_>>::new(), 0.0);
                for &state in &belief {
                    for &(_, next, reward) in &self.choices[state].iter().find(|own| own.0 == step)?.1 {
                        let seen =
                            interpreter.readings(&steps[step], &self.states[next], &mut Budget::default());
                        parts.entry(format!("{seen:?}")).or_default().insert(next);
                        cost = -reward;
                    }
                }
                Some((cost, Vec::from_iter(parts.into_values())))
            };
            let own: Vec<_> = (0..steps.len()).filter_map(choice).collect();
            open.extend(own.iter().flat_map(|choice| choice.1.clone()));
            beliefs.insert(belief, own);
        }
        let at_goal = |belief: &BTreeSet<usize>| belief.iter().all(|&state| self.is_goal[state]);
        let mut costs: BTreeMap<_, _> = beliefs
            .keys()
            .map(|belief| (belief, if at_goal(belief) { 0.0 } else { f64::INFINITY }))
            .collect();
        loop {
            let before = costs.clone();
            for (belief, own) in &beliefs {
                let totals = own
                    .iter()
                    .map(|(cost, parts)| cost + parts.iter().map(|part| before[part]).fold(0.0, f64::max));
                costs.insert(belief, totals.fold(before[belief], f64::min));
            }
            if costs == before {
                return Some(costs[&start]).filter(|cost| cost.is_finite());
            }
        }
    }
}

/// Every short sequence that can be taken.
fn sequences(model: &Model) -> Vec<Vec<Step>> {
    let (interpreter, steps) = (Interpreter::new(model), all_steps(model));
    let (mut all, mut next) = (vec![(Vec::new(), interpreter.initial_state())], 0);
    while let Some((plan, state)) = all.get(next).filter(|entry| entry.0.len() < MAX_LENGTH).cloned() {
        for step in &steps {
            if let Some(change) = interpreter.change(&state, step, &mut Budget::default()).unwrap() {
                let mut state = state.clone();
                change.apply(model, &mut state);
                all.push(([&plan[..], &[model.write_step(step)]].concat(), state));
            }
        }
        next += 1;
    }
    all.into_iter().map(|entry| entry.0).collect()
}

/// Random schedules on a grid.
fn schedules(mixture: &Mixture, model: &Model) -> Vec<Vec<Step>> {
    let (steps, random) = (all_steps(model), &mut fastrand::Rng::with_seed(mixture.seed));
    let step = |random: &mut fastrand::Rng| {
        let step = model.write_step(random.choice(&steps).unwrap());
        let duration =
            mixture.texts[0].split(&format!("(:durative-action {} ", step.name)).nth(1).map(|rest| {
                let is_only =
                    |value| rest.lines().next().unwrap().contains(&format!("(= ?duration {value})"));
                number::from_integer((1..3).find(|&value| is_only(value)).unwrap_or(random.u8(1..3)))
            });
        let start = number::from_integer(random.u8(..9)) / number::from_integer(2);
        Step { timing: Some(Box::new(Timing { start, duration })), ..step }
    };
    (0..SCHEDULES).map(|index| (0..index % 4).map(|_| step(random)).collect()).collect()
}

impl Truth {
    pub fn of(mixture: &Mixture) -> Self {
        let model = &model(&mixture.flat);
        match model.uncertainty().map(|kind| kind.0) {
            None => {
                let plans =
                    if model.temporal().is_some() { schedules(mixture, model) } else { sequences(model) };
                let value = |plan: &Vec<_>| validate(model, plan, &mut Budget::default()).unwrap().ok();
                let maximize = model.metric.as_ref().is_some_and(|metric| metric.maximize);
                Self::Plans { values: plans.iter().filter_map(value).collect(), maximize }
            }
            Some(Uncertainty::Probabilistic) => {
                let (graph, prize) = (Graph::new(model), model.prize(Objective::Reward));
                Self::Values { chance: graph.value(1.0, 0.0, 1.0), reward: graph.value(prize, 1.0, DISCOUNT) }
            }
            Some(Uncertainty::Nondeterministic) => Self::Policies(Graph::new(model).policies()),
            Some(Uncertainty::PartiallyObservable) => Self::Unknown,
            Some(_) => Self::WorstCase(Graph::new(model).worst_case(model)),
        }
    }

    /// Whether a solution is known to exist.
    pub fn is_solvable(&self, options: &Options) -> bool {
        match self {
            Self::Plans { values, .. } => !values.is_empty(),
            Self::Values { chance, .. } => *chance > 0.0 || options.objective == Some(Objective::Reward),
            Self::Policies(exist) => exist[options.guarantee.unwrap_or(Guarantee::StrongCyclic) as usize],
            Self::WorstCase(cost) => cost.is_some(),
            Self::Unknown => true,
        }
    }

    /// Takes note of a plan, which the validator has accepted.
    pub fn learn(&mut self, outcome: &Outcome) {
        if let Self::Plans { values, .. } = self {
            values.extend(outcome.solution.iter().chain(&outcome.alternatives).map(|plan| plan.cost.clone()));
        }
    }

    /// What the outcome claims wrongly, if anything.
    pub fn objection(&self, options: &Options, outcome: &Outcome) -> Option<&'static str> {
        let (plan, policy, is_solved) =
            (&outcome.solution, &outcome.policy, outcome.status == Status::Solved);
        let is_optimal = plan.as_ref().is_some_and(|plan| plan.optimal)
            || policy.as_ref().is_some_and(|found| found.optimal);
        let mut faults = vec![
            (outcome.status == Status::Unknown(Reason::InternalError), "the validator objects"),
            (outcome.status == Status::Unsolvable && self.is_solvable(options), "there is a solution"),
            (is_solved && plan.is_none() && policy.is_none(), "solved, with no solution"),
        ];
        let must_prove = is_solved && options.mode == Mode::Optimal && options.weight.is_none();
        match self {
            Self::Plans { values, maximize } => {
                let best = if *maximize { values.last() } else { values.first() };
                let cost = plan.as_ref().map(|plan| &plan.cost);
                faults.extend([
                    (is_optimal && cost != best, "there is a better plan"),
                    (must_prove && !is_optimal, "it has no proof"),
                    (best.is_some() && outcome.lower_bound.as_ref() > best, "the bound is too high"),
                ]);
            }
            Self::Values { chance, reward } => {
                let truth = if options.objective == Some(Objective::Reward) { reward } else { chance };
                let bounds = policy.as_ref().and_then(|found| found.worth.bounds);
                faults.extend(bounds.into_iter().flat_map(|[lower, upper]| {
                    [
                        (!(lower - 1e-8..=upper + 1e-8).contains(truth), "the value is out of bounds"),
                        (is_solved && upper - lower > 2e-6, "the bounds are apart"),
                    ]
                }));
            }
            Self::WorstCase(least) => {
                let cost = (plan.as_ref().map(|plan| &plan.cost))
                    .or(policy.as_ref().and_then(|found| found.worth.worst_case.as_ref()));
                faults.push((is_optimal && cost.map(number::to_f64) != *least, "it is not the least cost"));
            }
            Self::Policies(_) | Self::Unknown => {}
        }
        faults.push((is_solved && !self.is_solvable(options), "there is no solution"));
        faults.into_iter().find(|fault| fault.0).map(|fault| fault.1)
    }
}
