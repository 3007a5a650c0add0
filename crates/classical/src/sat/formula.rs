//! The clauses of one step of a plain task (Rintanen, Heljanko and Niemelä, 2006).
//!
//! A step's variables are its facts before, its operators, and helpers; the facts after are the next step's first
//! variables. So the clauses of any step are these, shifted.

use planward_base::{Budget, Jagged, Stop, bits, components};
use planward_ground::{FactId, OperatorId, Task};
use planward_heuristics::{Mutexes, Pairs};

/// Beyond this many facts, "at most one" takes a chain of helpers in place of all pairs.
const MAX_PAIRWISE: usize = 6;
/// Marks a fact of the next step while the number of variables is not yet known.
const NEXT: i32 = 1 << 30;
const TICKS_PER_CLAUSE: u64 = 100;

/// Which operators may share a step.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    /// None: steps are actions.
    Sequential,
    /// Those that can run in any order.
    Forall,
    /// Those that can run in one fixed order.
    #[default]
    Exists,
}

/// The formula of a task, for any horizon. Literals are as in DIMACS.
pub struct Formula<'a> {
    pub task: &'a Task,
    /// The order in which the operators of a step run.
    pub order: Vec<OperatorId>,
    /// The number of variables in a step.
    pub stride: i32,
    pub clauses: Jagged<i32>,
}

fn before(fact: FactId) -> i32 {
    fact.0 as i32 + 1
}

fn after(fact: FactId) -> i32 {
    NEXT + before(fact)
}

impl<'a> Formula<'a> {
    /// The ticks that its size earns a stage. A horizon that gives no answer in time is passed over.
    pub fn patience(&self, horizon: usize) -> u64 {
        (horizon * self.clauses.len()) as u64 * TICKS_PER_CLAUSE
    }

    pub fn new(
        task: &'a Task,
        pairs: Option<&Pairs>,
        encoding: Encoding,
        budget: &mut Budget,
    ) -> Result<Self, Stop> {
        let stride = (task.fact_count() + task.operator_count()) as i32;
        let mut formula =
            Self { task, order: task.operators().collect(), stride, clauses: Jagged::default() };
        formula.add_operators(budget)?;
        formula.add_invariants(pairs, budget)?;
        match encoding {
            Encoding::Sequential => {
                formula.at_most_one(task.operators().map(|operator| formula.operator(operator, 0)).collect())
            }
            _ => formula.add_interference(encoding == Encoding::Forall, budget)?,
        }
        Ok(formula)
    }

    /// The literal that says that `fact` holds before this step.
    pub fn fact(&self, fact: FactId, step: usize) -> i32 {
        self.shift(before(fact), step)
    }

    /// The literal that says that `operator` runs in this step.
    pub fn operator(&self, operator: OperatorId, step: usize) -> i32 {
        self.shift((self.task.fact_count() + operator.index()) as i32 + 1, step)
    }

    /// A literal of [`Self::clauses`] as it is in this step.
    #[inline]
    pub fn shift(&self, literal: i32, step: usize) -> i32 {
        let steps = step as i32 + i32::from(literal.abs() >= NEXT);
        literal.signum() * (literal.abs() % NEXT + steps * self.stride)
    }

    /// Whether the variables up to this horizon can be numbered.
    pub fn can_number(&self, horizon: usize) -> bool {
        (horizon as u64 + 1).saturating_mul(self.stride as u64) < NEXT as u64
    }

    /// The literals that make `state` the first.
    pub fn start(&self, state: &[FactId]) -> impl Iterator<Item = i32> {
        FactId::all(self.task.fact_count())
            .map(|fact| if state[self.task.variable_of[fact]] == fact { before(fact) } else { -before(fact) })
    }

    /// The literals that say that the goal holds before this step.
    pub fn goal(&self, step: usize) -> Vec<i32> {
        self.task.goal.iter().map(|&goal| self.fact(goal, step)).collect()
    }

    fn add_operators(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let task = self.task;
        for operator in task.operators() {
            budget.tick(30)?;
            let runs = self.operator(operator, 0);
            let implied = task.preconditions[operator]
                .iter()
                .copied()
                .map(before)
                .chain(task.effects[operator].iter().copied().map(after));
            implied.for_each(|literal| _ = self.clauses.push([-runs, literal]));
        }
        // A fact comes true only through an operator. That it stays true otherwise follows from its variable's clauses.
        let achievers =
            task.effects.transpose(task.fact_count(), |operator| self.operator(OperatorId::new(operator), 0));
        for fact in FactId::all(task.fact_count()) {
            self.clauses
                .push([-after(fact), before(fact)].into_iter().chain(achievers[fact].iter().copied()));
        }
        Ok(())
    }

    fn add_invariants(&mut self, pairs: Option<&Pairs>, budget: &mut Budget) -> Result<(), Stop> {
        let task = self.task;
        for variable in task.variables() {
            self.clauses.push(task.facts(variable).map(after));
            self.at_most_one(task.facts(variable).map(after).collect());
        }
        task.mutex_groups
            .iter()
            .for_each(|group| self.at_most_one(group.iter().copied().map(after).collect()));
        let (mutexes, limit) = (Mutexes::new(task), 2 * self.clauses.len());
        for (fact, pairs) in FactId::all(task.fact_count()).filter_map(|fact| Some((fact, pairs?))) {
            budget.tick(fact.index())?;
            let excluded = FactId::all(fact.index() + 1).filter(|&other| {
                !bits::contains(pairs.partners(fact), other.index()) && !mutexes.exclude(fact, other)
            });
            excluded
                .take(limit.saturating_sub(self.clauses.len()))
                .for_each(|other| _ = self.clauses.push([-after(fact), -after(other)]));
        }
        Ok(())
    }

    fn at_most_one(&mut self, literals: Vec<i32>) {
        if literals.len() > MAX_PAIRWISE {
            return self.chain(literals.into_iter().map(|literal| (literal, true, true)));
        }
        for (place, &left) in literals.iter().enumerate() {
            literals[..place].iter().for_each(|&right| _ = self.clauses.push([-left, -right]));
        }
    }

    /// Says, in linear size, that no item that blocks comes before one that can be blocked. Items are a literal and
    /// those two properties.
    fn chain(&mut self, items: impl Iterator<Item = (i32, bool, bool)>) {
        let mut blockers = Vec::new();
        for (literal, blocks, can_be_blocked) in items {
            if can_be_blocked && blockers.len() > 1 {
                self.stride += 1;
                blockers.drain(..).for_each(|blocker: i32| _ = self.clauses.push([-blocker, self.stride]));
                blockers.push(self.stride);
            }
            blockers
                .first()
                .filter(|_| can_be_blocked)
                .map(|&blocker| self.clauses.push([-blocker, -literal]));
            blockers.extend(blocks.then_some(literal));
        }
    }

    /// An operator that destroys a fact must not run before one that needs it; nor after, if `both_ways`.
    fn add_interference(&mut self, both_ways: bool, budget: &mut Budget) -> Result<(), Stop> {
        let (task, operators) = (self.task, self.task.operator_count());
        let needers = task.preconditions.transpose(task.fact_count(), |operator| operator as u32);
        // From each operator to the facts that it may destroy, and from those to the operators that need them.
        let mut graph = Jagged::default();
        for operator in task.operators() {
            let destroyed = task.effects[operator].iter().flat_map(|&effect| {
                let need = task.fact_in(&task.preconditions[operator], task.variable_of[effect]);
                need.map_or(task.range(task.variable_of[effect]), |need| need.index()..need.index() + 1)
                    .filter(move |&fact| fact != effect.index())
            });
            let row = graph.push(
                destroyed.filter(|&fact| !needers[fact].is_empty()).map(|fact| (operators + fact) as u32),
            );
            budget.tick(10 + 10 * graph[row].len())?;
        }
        needers.iter().for_each(|needers| _ = graph.push(needers.iter().copied()));
        let component = components(&graph);
        self.order.sort_by_key(|&operator| (component[operator], graph[operator].len()));
        let roles = self.order.iter().flat_map(|&operator| {
            let needs =
                task.preconditions[operator].iter().map(move |fact| (fact.index(), (operator, false)));
            needs
                .chain(graph[operator].iter().map(move |&node| (node as usize - operators, (operator, true))))
        });
        for users in Jagged::group(task.fact_count(), roles).iter() {
            budget.tick(10 + 20 * users.len())?;
            let item = |roles: &[(OperatorId, bool)]| {
                (self.operator(roles[0].0, 0), roles[roles.len() - 1].1, !roles[0].1)
            };
            let items: Vec<_> = users.chunk_by(|left, right| left.0 == right.0).map(item).collect();
            self.chain(items.iter().copied());
            self.chain(items.iter().rev().copied().filter(|_| both_ways));
        }
        Ok(())
    }
}

impl Encoding {
    /// The names on the command line.
    pub const NAMES: [&str; 3] = ["sequential", "forall", "exists"];

    /// The encoding with this name, in any letter case.
    pub fn named(name: &str) -> Option<Self> {
        Some(
            [Self::Sequential, Self::Forall, Self::Exists]
                [Self::NAMES.iter().position(|other| other.eq_ignore_ascii_case(name))?],
        )
    }
}
