//! The forward space of a temporal task, restricted to the sequences that can be scheduled.
//!
//! A state is the task's state and a node in a tree of sequences. There is one scheduler, which is wound back and
//! forth to the node at hand; a greedy search mostly moves from parent to child, so that is cheap.

use planward_base::{Budget, Stop};
use planward_ground::temporal::{Role, Timetable};
use planward_ground::{FactId, Forward, OperatorId};
use planward_heuristics::RelaxedPlan;
use planward_model::{Cell, Model};
use planward_search::{Advice, Cost, Heuristic, Space, StateStore, Visit, Word};

use crate::scheduler::{Mark, Scheduled, Scheduler};

/// The node of a sequence that cannot be scheduled.
const INFEASIBLE: Word = Word::MAX;

/// A cost that sorts as `value` does.
pub fn rank(value: f64) -> Cost {
    if value.is_sign_negative() { !value.to_bits() } else { value.to_bits() | 1 << 63 }
}

/// The value that has this [`rank`].
pub fn value_of(rank: Cost) -> f64 {
    f64::from_bits(if rank >> 63 == 0 { !rank } else { rank ^ 1 << 63 })
}

struct Node {
    parent: u32,
    depth: u32,
    operator: OperatorId,
    duration: [i64; 2],
    /// What the operators so far add to the metric.
    price: f64,
}

pub struct Timed<'a> {
    pub forward: Forward<'a>,
    timetable: &'a Timetable<'a>,
    scheduler: Scheduler<'a>,
    /// The first is the empty sequence.
    nodes: Vec<Node>,
    /// The nodes that the scheduler holds, each with the mark before it.
    path: Vec<(u32, Mark)>,
    /// The value of every sequence must stay below this.
    ceiling: f64,
}

impl<'a> Timed<'a> {
    pub fn new(
        model: &'a Model,
        forward: Forward<'a>,
        timetable: &'a Timetable,
        budget: &mut Budget,
    ) -> Result<Self, Stop> {
        let root = Node {
            parent: 0,
            depth: 0,
            operator: OperatorId(0),
            duration: [0; 2],
            price: timetable.base_price,
        };
        let scheduler = Scheduler::new(model, timetable, budget)?;
        Ok(Self {
            forward,
            timetable,
            scheduler,
            nodes: vec![root],
            path: Vec::new(),
            ceiling: f64::INFINITY,
        })
    }

    /// From now on, keeps only the sequences that may come to less than `value`.
    pub fn set_ceiling(&mut self, value: f64) {
        if value < self.ceiling
            && self.timetable.prices.iter().chain([&self.timetable.tick_price]).all(|&price| price >= 0.0)
        {
            self.ceiling = value - 1e-9 * value.abs();
        }
    }

    /// About what is to be minimised, for the node that the scheduler is at.
    fn value(&self) -> f64 {
        self.nodes[self.path.last().map_or(0, |held| held.0 as usize)].price
            + self.timetable.tick_price * self.scheduler.makespan as f64
    }

    /// Brings the scheduler to `node`.
    fn wind(&mut self, mut node: u32, budget: &mut Budget) -> Result<(), Stop> {
        let mut missing = Vec::new();
        while node != 0
            && self.path.get(self.nodes[node as usize].depth as usize - 1).is_none_or(|held| held.0 != node)
        {
            missing.push(node);
            node = self.nodes[node as usize].parent;
        }
        if let Some((_, mark)) = self.path.drain(self.nodes[node as usize].depth as usize..).next() {
            self.scheduler.undo(mark);
        }
        missing.into_iter().rev().try_for_each(|node| self.push(node, budget).map(drop))
    }

    fn push(&mut self, node: u32, budget: &mut Budget) -> Result<bool, Stop> {
        let Node { operator, duration, .. } = self.nodes[node as usize];
        self.path.push((node, self.scheduler.mark()));
        self.scheduler.push(self.timetable.roles[operator], duration, budget)
    }

    /// The value and the schedule of a sequence from the initial state, if it has one.
    pub fn schedule(
        &mut self,
        plan: &[OperatorId],
        budget: &mut Budget,
    ) -> Result<Option<(Cost, Vec<Scheduled>)>, Stop> {
        let mut state = vec![0; self.width()];
        self.initial(&mut state, budget)?;
        self.wind(0, budget)?;
        plan.iter().try_for_each(|&operator| self.apply(&mut state, operator, budget))?;
        Ok((parts(&state).1 != INFEASIBLE).then(|| (rank(self.value()), self.scheduler.schedule())))
    }
}

/// The task's state, and the word that a space has added to it.
pub fn parts(state: &[Word]) -> (&[Word], Word) {
    (&state[..state.len() - 1], state[state.len() - 1])
}

impl Space for Timed<'_> {
    fn width(&self) -> usize {
        self.forward.width() + 1
    }

    fn initial(&mut self, state: &mut [Word], _: &mut Budget) -> Result<(), Stop> {
        state.copy_from_slice(&[self.forward.initial_state(), vec![0]].concat());
        Ok(())
    }

    fn is_goal(&mut self, state: &[Word], budget: &mut Budget) -> Result<bool, Stop> {
        Ok(self.nodes.get(parts(state).1 as usize).is_some_and(|node| node.price < self.ceiling)
            && self.forward.is_goal(state, budget)?)
    }

    fn steps(
        &mut self,
        state: &[Word],
        steps: &mut Vec<OperatorId>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        self.forward.steps(state, steps, budget)
    }

    fn allows(&mut self, state: &[Word], step: OperatorId, budget: &mut Budget) -> Result<bool, Stop> {
        self.forward.allows(state, step, budget)
    }

    fn apply(&mut self, state: &mut [Word], operator: OperatorId, budget: &mut Budget) -> Result<(), Stop> {
        let (word, state) = state.split_last_mut().expect("it has a node");
        let (parent, role) = (std::mem::replace(word, INFEASIBLE), self.timetable.roles[operator]);
        let duration = match role {
            _ if parent == INFEASIBLE => None,
            Role::Whole(activity) | Role::Start(activity) | Role::StartCopy(activity) => self
                .timetable
                .duration(activity, &self.forward.task.numbers, self.forward.values(state), false),
            _ => Some([0; 2]),
        };
        let Some(duration) = duration else { return Ok(()) };
        self.forward.apply(state, operator, budget)?;
        if self.timetable.broken.is_some_and(|broken| self.forward.packing.holds(state, broken)) {
            return Ok(());
        }
        let node = u32::try_from(self.nodes.len()).map_err(|_| Stop::Memory)?;
        self.wind(parent as u32, budget)?;
        let price = self.nodes[parent as usize].price + self.timetable.prices[operator];
        self.nodes.push(Node {
            parent: parent as u32,
            depth: self.path.len() as u32 + 1,
            operator,
            duration,
            price,
        });
        if self.push(node, budget)? && self.value() < self.ceiling {
            *word = node.into();
        } else {
            self.nodes.pop();
            self.path.pop().into_iter().for_each(|(_, mark)| self.scheduler.undo(mark));
        }
        Ok(())
    }

    fn cost(&self, step: OperatorId) -> Cost {
        self.forward.cost(step)
    }
}

/// The value of the sequence so far. It prunes what cannot be scheduled, and what has been reached before, unless it is now reached
/// better and that may matter. So running out of states proves nothing.
pub struct Elapsed {
    seen: StateStore,
    best: Vec<((Cost, i64), Word)>,
    reopens: bool,
}

impl Elapsed {
    pub fn new(space: &Timed, reopens: bool) -> Self {
        Self { seen: StateStore::new(space.forward.width()), best: Vec::new(), reopens }
    }
}

impl Heuristic<Timed<'_>> for Elapsed {
    fn evaluate(
        &mut self,
        space: &mut Timed,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        let (state, node) = parts(visit.state);
        if node == INFEASIBLE {
            return Ok(None);
        }
        space.wind(node as u32, budget)?;
        let (own, (id, is_new)) =
            (((rank(space.value()), space.scheduler.makespan), node), self.seen.insert(state, budget)?);
        self.best.extend(is_new.then_some(own));
        if self.reopens && own.0 < self.best[id].0 {
            self.best[id] = own;
        }
        Ok((self.best[id] == own).then_some(own.0.0))
    }
}

/// A space whose states are a task's with one more word.
pub trait Extension<'a> {
    fn forward(&mut self) -> &mut Forward<'a>;
}

impl<'a> Extension<'a> for Timed<'a> {
    fn forward(&mut self) -> &mut Forward<'a> {
        &mut self.forward
    }
}

/// A heuristic that only looks at the task's state.
pub struct Untimed<H>(pub H);

impl<'a, S: Extension<'a>, H: Heuristic<Forward<'a>>> Heuristic<S> for Untimed<H> {
    fn evaluate(
        &mut self,
        space: &mut S,
        visit: &Visit,
        advice: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        self.0.evaluate(space.forward(), &Visit { state: parts(visit.state).0, ..*visit }, advice, budget)
    }
}

/// The length of a relaxed plan in which each fact is as dear as it is late, so that work goes to whoever is idle. Its
/// lookahead keeps the steps that can be scheduled.
pub struct Punctual<'a> {
    plan: RelaxedPlan<'a>,
    /// The cell of each fact, if delays count.
    cells: Vec<Option<u32>>,
    /// The weight of a tick of delay.
    rate: f64,
}

impl<'a> Punctual<'a> {
    pub fn new(space: &mut Timed<'a>, plan: RelaxedPlan<'a>, rate: f64) -> Self {
        let task = space.forward.task;
        let facts = FactId::all(if rate > 0.0 { task.fact_count() } else { 0 });
        Self {
            plan,
            cells: facts
                .map(|fact| task.atom(fact).map(|atom| space.scheduler.cell(Cell::Atom(atom))))
                .collect(),
            rate,
        }
    }
}

impl Heuristic<Timed<'_>> for Punctual<'_> {
    fn evaluate(
        &mut self,
        space: &mut Timed,
        visit: &Visit,
        advice: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        let state = parts(visit.state).0;
        if !self.cells.is_empty() {
            let delay = |fact: &FactId| {
                self.cells[*fact]
                    .map_or(0, |cell| (space.scheduler.availability(cell)[1] as f64 * self.rate) as u32)
            };
            self.plan.delays.clear();
            self.plan.delays.extend(space.forward.facts(state).iter().map(delay));
            budget.tick(3 * self.plan.delays.len())?;
        }
        let value = self.plan.evaluate(&mut space.forward, &Visit { state, ..*visit }, advice, budget)?;
        let (mut state, mut next) = (visit.state.to_vec(), Vec::new());
        for step in std::mem::take(&mut advice.lookahead) {
            if space.forward.is_applicable(&state, step) {
                next.clone_from(&state);
                space.apply(&mut next, step, budget)?;
                if parts(&next).1 != INFEASIBLE {
                    std::mem::swap(&mut state, &mut next);
                    advice.lookahead.push(step);
                }
            }
        }
        Ok(value)
    }
}
