//! A ground probabilistic task as a decision process.

use planward_base::{Budget, Stop};
use planward_ground::{Forward, Task};
use planward_heuristics::{LandmarkCut, Max, Relaxation, Weights};
use planward_model::{Explicit, Objective, PolicyForm};
use planward_search::{Advice, Heuristic, Space, StateId, StateStore, Visit, Word};

use super::envelope::{Envelope, Strategy};
use super::graph::{Graph, Kind, NONE, Process};
use crate::{Branching, History};

/// The dearest operator has this weight in the heuristic.
const SCALE: f64 = 240.0;
/// LM-cut is not used if at the start it takes this many times the work of h-max, for the same value.
const DEAR: u64 = 20;

/// What is asked of a probabilistic task.
#[derive(Clone, Copy)]
pub struct Question {
    /// What to be best at.
    pub objective: Objective,
    /// How much less a reward counts one step later.
    pub discount: f64,
    /// How far the bounds may be apart.
    pub epsilon: f64,
    /// How to search.
    pub strategy: Strategy,
    /// The seed for sampled trials.
    pub seed: u64,
}

/// The best that is known. Values are rewards: a cost is negative.
pub struct Answer {
    /// The policy.
    pub policy: PolicyForm,
    /// Bounds on its own value, unless it has not been evaluated.
    pub value: Option<[f64; 2]>,
    /// No policy does better. Minus infinity says that none surely reaches the goal.
    pub upper: f64,
    /// Whether rewards can be collected without end.
    pub is_unbounded: bool,
    /// What stopped the work, if it is not finished.
    pub stop: Option<Stop>,
    /// How the bounds have moved.
    pub history: History,
    /// The states that were looked at.
    pub states: usize,
}

type Estimator<'a> = Box<dyn Heuristic<Forward<'a>> + 'a>;

struct States<'a> {
    branching: &'a Branching<'a>,
    space: Forward<'a>,
    /// The heuristic has a space of its own, since it is asked while a step is taken.
    estimator: (Forward<'a>, Estimator<'a>),
    store: StateStore,
    objective: Objective,
    discount: f64,
    /// The cost of one unit of the heuristic.
    unit: f64,
    /// Whether nothing can be earned once the goal is out of reach.
    is_goal_directed: bool,
}

impl<'a> States<'a> {
    fn new(
        branching: &'a Branching,
        estimator: Estimator<'a>,
        (objective, discount): (Objective, f64),
        unit: f64,
    ) -> Self {
        let space = Forward::new(branching.task());
        let is_goal_directed = objective == Objective::Probability
            || discount == 1.0 && (objective == Objective::Cost || branching.has_only_costs());
        Self {
            branching,
            store: StateStore::new(space.width()),
            estimator: (space.clone(), estimator),
            space,
            objective,
            discount,
            unit,
            is_goal_directed,
        }
    }

    /// The value of a state where nothing can be done.
    fn stuck(&self) -> f64 {
        if self.objective == Objective::Cost { f64::NEG_INFINITY } else { 0.0 }
    }

    fn start(&mut self, budget: &mut Budget) -> Result<Graph, Stop> {
        let (mut graph, state) = (Graph::default(), self.space.initial_state());
        self.discover(&state, &mut graph, budget).map(|_| graph)
    }

    fn discover(&mut self, state: &[Word], graph: &mut Graph, budget: &mut Budget) -> Result<u32, Stop> {
        budget.tick(25)?;
        let ((id, is_new), (space, heuristic)) = (self.store.insert(state, budget)?, &mut self.estimator);
        let prize = self.branching.model.prize(self.objective);
        if is_new && self.branching.has_goal && space.is_goal(state, budget)? {
            graph.add_state(Kind::Terminal, prize);
        } else if is_new && self.is_goal_directed {
            let distance = if self.branching.has_goal {
                heuristic.evaluate(space, &Visit::root(state), &mut Advice::default(), budget)?
            } else {
                None
            };
            match distance {
                Some(distance) => {
                    graph.add_state(Kind::Tip, self.stuck().max(prize - self.unit * distance as f64))
                }
                None => graph.add_state(Kind::Terminal, self.stuck()),
            }
        } else if is_new {
            graph.add_state(Kind::Tip, prize.max(0.0));
        }
        Ok(id.0)
    }

    fn table(&self, graph: &Graph, policy: &[(u32, u32)]) -> PolicyForm {
        self.branching.table(
            policy
                .iter()
                .map(|&(state, choice)| (self.store.get(StateId(state)), graph.labels[choice as usize])),
        )
    }
}

impl Process for States<'_> {
    fn expand(&mut self, id: u32, graph: &mut Graph, budget: &mut Budget) -> Result<(), Stop> {
        let (branching, state, mut choices) =
            (self.branching, self.store.get(StateId(id)).to_vec(), Vec::new());
        branching.choices(&mut self.space, &state, &mut choices, budget)?;
        let (mut successors, mut probabilities, mut outcomes) = (Vec::new(), Vec::new(), Vec::new());
        for &choice in &choices {
            let reward =
                branching.successors(&mut self.space, &state, choice, budget, |next, probability, _| {
                    successors.extend_from_slice(next);
                    probabilities.push(probability);
                    Ok(())
                })?;
            // Chance completes the initial state before the first step.
            let discount = if branching.actions[choice as usize].is_some() { self.discount } else { 1.0 };
            for (next, probability) in successors.chunks(state.len()).zip(probabilities.drain(..)) {
                outcomes.push((self.discover(next, graph, budget)?, discount * probability));
            }
            successors.clear();
            outcomes.sort_unstable_by_key(|outcome| outcome.0);
            outcomes.dedup_by(|later, earlier| later.0 == earlier.0 && (earlier.1 += later.1, true).1);
            graph.add_choice(
                id,
                choice,
                if self.objective == Objective::Probability { 0.0 } else { within_limit(reward)? },
                discount < 1.0,
                outcomes.drain(..),
            );
        }
        if choices.is_empty() && self.objective != Objective::Cost {
            graph.add_choice(id, NONE, 0.0, true, []);
        }
        Ok(())
    }
}

fn within_limit(reward: f64) -> Result<f64, Stop> {
    if reward.abs() <= Explicit::MAX_REWARD { Ok(reward) } else { Err(Stop::Memory) }
}

/// The task in which an operator weighs at most the cost of getting its outcome, and the cost of a unit.
fn weighed(branching: &Branching, question: &Question, budget: &mut Budget) -> Result<(Task, f64), Stop> {
    let mut task = branching.task().forbidding(|_| std::iter::empty(), budget)?;
    task.numbers = branching.task().numbers.clone();
    let is_idle =
        |operator| task.all_effects(operator).count() + task.numbers.changes_of(operator).count() == 0;
    let mut costs = vec![0.0; task.operator_count()];
    for outcomes in branching
        .outcomes
        .iter()
        .filter(|_| question.objective != Objective::Probability && branching.has_only_costs())
    {
        // An outcome that changes nothing is paid for until another one comes.
        let (idle, waste) = outcomes.iter().filter(|&&operator| is_idle(operator)).fold(
            (0.0, 0.0),
            |(idle, waste), &operator| {
                (
                    idle + branching.probabilities[operator],
                    waste - branching.probabilities[operator] * branching.rewards[operator],
                )
            },
        );
        let extra = if idle < 1.0 - 1e-9 && question.objective == Objective::Cost {
            waste / (1.0 - idle)
        } else {
            0.0
        };
        outcomes.iter().for_each(|&operator| costs[operator] = extra - branching.rewards[operator]);
    }
    let unit = costs.iter().copied().fold(0.0, f64::max) / SCALE;
    task.costs = costs.into_iter().map(|cost| (cost / unit * (1.0 + 1e-15)) as u64).collect();
    Ok((task, unit * (1.0 - 1e-14)))
}

/// The estimate for the initial state, and the ticks that it takes.
fn probe<'a>(
    estimator: &mut Estimator<'a>,
    task: &'a Task,
    budget: &mut Budget,
) -> Result<(Option<u64>, u64), Stop> {
    let (mut space, start) = (Forward::new(task), budget.spent());
    let state = space.initial_state();
    let value = estimator.evaluate(&mut space, &Visit::root(&state), &mut Advice::default(), budget)?;
    Ok((value, budget.spent() - start))
}

/// Searches until the bounds are close. `evaluate` gives bounds on the value of a policy, unless it is wrong.
pub fn solve_task(
    branching: &Branching,
    question: &Question,
    budget: &mut Budget,
    mut evaluate: impl FnMut(&PolicyForm, &mut Budget) -> Result<Option<[f64; 2]>, Stop>,
) -> Result<Answer, Stop> {
    let counted = branching.rewards.iter().filter(|_| question.objective != Objective::Probability);
    for &reward in counted.chain([&branching.model.prize(question.objective)]) {
        within_limit(reward)?;
    }
    let (task, unit) = weighed(branching, question, budget)?;
    let relaxation = Relaxation::new(&task, Weights::Real(0), budget)?;
    let mut estimator: Estimator = Box::new(Max::new(branching.task(), &relaxation, 1));
    // Without costs the heuristic only has to find dead ends.
    if unit > 0.0 && question.discount == 1.0 && task.numbers.is_empty() {
        let mut cuts: Estimator = Box::new(LandmarkCut::new(&task, budget)?);
        let ((weak, little), (strong, much)) =
            (probe(&mut estimator, branching.task(), budget)?, probe(&mut cuts, branching.task(), budget)?);
        if strong != weak || much < DEAR * little {
            estimator = cuts;
        }
    }
    let mut states = States::new(branching, estimator, (question.objective, question.discount), unit);
    let is_upper = question.objective == Objective::Probability || branching.has_only_costs();
    let stop = if question.discount == 1.0 || question.objective == Objective::Probability {
        states.stuck()
    } else {
        f64::NEG_INFINITY
    };
    let mut envelope =
        Envelope::new(states.start(budget)?, vec![0], stop, is_upper, question.strategy, question.seed);
    let (mut tolerance, mut history, mut lower) =
        (question.epsilon / 1000.0, History::new(), f64::NEG_INFINITY);
    budget.phase("searching");
    loop {
        let mut watch = |upper: f64, budget: &Budget| {
            let now = budget.elapsed().as_secs_f64();
            history.extend(
                history.last().is_none_or(|last| now > 1.05 * last[0]).then_some([now, lower, upper]),
            );
        };
        let result = envelope.converge(tolerance, &mut states, &mut watch, budget);
        let bound = result.and_then(|is_finite| {
            if is_finite { envelope.upper_bounds(question.epsilon / 2.0, budget) } else { Ok(None) }
        });
        let mut upper = bound.clone().ok().flatten().map_or(envelope.known_bound(), |bounds| bounds[0]);
        let mut policy = if result == Ok(false) { Vec::new() } else { envelope.policy() };
        policy.retain(|pair| envelope.graph.labels[pair.1 as usize] != NONE);
        let (policy, is_unbounded) = (states.table(&envelope.graph, &policy), result == Ok(false));
        let value = bound.and_then(|_| evaluate(&policy, budget));
        let (mut stop, value) = (value.err(), value.ok().flatten());
        lower = value.map_or(lower, |value| value[0]);
        // Values may only come near zero, or be rounded to it: it takes the graph to tell a slim chance from none.
        let is_in_doubt = question.objective == Objective::Probability
            && value.is_some_and(|value| value[0] <= 0.0)
            && question.discount > 0.0
            && upper - lower <= question.epsilon;
        match is_in_doubt.then(|| envelope.can_win(&mut states, budget)) {
            Some(Ok(false)) => upper = 0.0,
            Some(result) => (upper, stop) = (upper.max(f64::MIN_POSITIVE), result.err()),
            None => {}
        }
        history.push([budget.elapsed().as_secs_f64(), lower, upper]);
        if is_unbounded
            || value.is_none()
            || upper == f64::NEG_INFINITY
            || stop.is_some()
            || upper - lower <= question.epsilon && !(is_in_doubt && upper > 0.0)
            || tolerance < question.epsilon * 1e-12
        {
            return Ok(Answer {
                policy,
                value,
                upper,
                is_unbounded,
                stop,
                history,
                states: states.store.len(),
            });
        }
        tolerance /= 30.0;
    }
}

/// The policy with the fewest steps in the worst case that reaches the goal without a loop, if there is one.
pub fn strong_table(branching: &Branching, budget: &mut Budget) -> Result<Option<PolicyForm>, Stop> {
    let mut states = States::new(
        branching,
        Box::new(Max::new(branching.task(), branching.analysis.unit_relaxation(budget)?, 1)),
        (Objective::Cost, 1.0),
        0.0,
    );
    let mut graph = states.start(budget)?;
    graph.expand_all(&mut states, budget)?;
    let best = graph.minimax(|_| 1, budget)?;
    let is_solved = best[0] != NONE || graph.kinds[0] == Kind::Terminal && graph.values[0].is_finite();
    Ok(is_solved.then(|| states.table(&graph, &graph.reach([0].into_iter(), |state| best[state as usize]))))
}
