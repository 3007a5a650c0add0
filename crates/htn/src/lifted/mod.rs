//! Depth-first progression over the lifted model, with tabling as in Earley's parser.
//!
//! A compound task is solved once for each state in which it is asked for: its table lists the states that it can end
//! in, and the callers that wait for them. So no recursion, not even to the left, makes the search endless, and for
//! totally ordered networks running out of work proves that there is no plan. A last subtask answers straight into its
//! caller's table, so that a loop written as recursion takes linear time.

mod deadlines;
mod obstacles;
mod program;
mod world;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use planward_base::{Budget, Interner, Stop};
use planward_model::{ObjectId, TaskName};
use planward_search::{Best, Report, Solver, Statistics};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

pub use obstacles::Obstacle;
pub use program::{Program, named, number};
use world::{UNBOUND, World, unify};

use crate::tree::{Node, number_actions};

type Binding = SmallVec<[ObjectId; 12]>;

const NONE: u32 = u32::MAX;

/// The order in which choices are tried.
#[derive(Clone, Copy)]
pub enum Order {
    Written,
    /// The written order, without looking ahead to the goal, so that only a task's own failure stops it.
    Explaining,
    /// Each choice at random.
    Shuffled(u64),
    /// Objects at random, and methods from the last to the first. A plan that needs a late method many times is out
    /// of reach of chance.
    Reversed(u64),
    /// The fewest actions first (Knuth, 1977), so that the first plan is a shortest one.
    Cheapest,
}

/// How an item came about.
#[derive(Clone, Copy)]
enum Cause {
    /// Its method begins for this ground task, perhaps as the last subtask of another item.
    Begin { task: u32, caller: u32 },
    /// The ground task, an action, was applied after an item.
    Action { previous: u32, task: u32 },
    /// The subtask after an item was answered by a finished item.
    Answer { previous: u32, answer: u32 },
}

/// A method that has got to some stage and state.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Position {
    routine: u32,
    stage: u32,
    binding: u32,
    state: u32,
    table: u32,
}

#[derive(Clone, Copy)]
struct Item {
    at: Position,
    cause: Cause,
    /// The actions since its table's start.
    cost: u32,
}

#[derive(Default)]
struct Table {
    answers: SmallVec<[u32; 2]>,
    /// Items, each with the binding under which it called.
    callers: SmallVec<[(u32, u32); 2]>,
}

pub struct Tabled<'a> {
    program: &'a Program<'a>,
    world: World<'a>,
    bindings: Interner<ObjectId>,
    /// Ground tasks, as their number and objects.
    tasks: Interner<u32>,
    items: Vec<Item>,
    seen: FxHashSet<Position>,
    tables: Vec<Table>,
    /// By ground task, state and, for a last subtask, the caller's table.
    calls: FxHashMap<(u32, u32, u32), u32>,
    /// An item to look at, or with a binding, to do its subtask. With its priority and, among equals, the newest first.
    agenda: BinaryHeap<(Reverse<u32>, u64, u32, u32)>,
    stack: Vec<(u32, u32)>,
    order: Order,
    random: Option<fastrand::Rng>,
    is_finished: bool,
    statistics: Statistics,
}

impl<'a> Tabled<'a> {
    pub fn new(program: &'a Program<'a>, order: Order, budget: &mut Budget) -> Result<Self, Stop> {
        let (bindings, tasks, items, seen, calls, agenda, stack, statistics) = Default::default();
        let random = if let Order::Shuffled(seed) | Order::Reversed(seed) = order {
            Some(fastrand::Rng::with_seed(seed))
        } else {
            None
        };
        let watched = program.deadlines.iter().map(|deadline| deadline.1);
        let (world, tables) = (World::new(program.model, watched, budget)?, vec![Table::default()]);
        let mut search = Self {
            program,
            world,
            bindings,
            tasks,
            items,
            seen,
            tables,
            calls,
            agenda,
            stack,
            order,
            random,
            is_finished: false,
            statistics,
        };
        let root = program.routines.len() - 1;
        let binding = search.bindings.intern(&vec![UNBOUND; program.routines[root].types.len()]).0 as u32;
        search.add(
            Position { routine: root as u32, stage: 0, binding, state: 0, table: 0 },
            Cause::Begin { task: NONE, caller: NONE },
            0,
        );
        Ok(search)
    }

    fn push(&mut self, item: u32, binding: u32) {
        self.statistics.generated += 1;
        match self.order {
            Order::Cheapest => self.agenda.push((
                Reverse(self.items[item as usize].cost),
                self.statistics.generated,
                item,
                binding,
            )),
            _ => self.stack.push((item, binding)),
        }
    }

    fn add(&mut self, at: Position, cause: Cause, cost: u32) {
        self.items.push(Item { at, cause, cost });
        self.push(self.items.len() as u32 - 1, NONE);
    }

    /// Puts the entries since `first` in the order in which they are to be tried.
    fn arrange(&mut self, first: usize) {
        match &mut self.random {
            Some(random) => random.shuffle(&mut self.stack[first..]),
            None => self.stack[first..].reverse(),
        }
    }

    /// Moves an item past its subtask, which was done under `binding`.
    fn advance(&mut self, previous: u32, binding: u32, state: u32, cause: Cause, cost: u32) {
        let Item { at, cost: before, .. } = self.items[previous as usize];
        let mut binding = Binding::from_slice(&self.bindings.rows()[binding]);
        self.program.routines[at.routine as usize].stages[at.stage as usize]
            .dead
            .iter()
            .for_each(|variable| binding[variable.index()] = UNBOUND);
        let binding = self.bindings.intern(&binding).0 as u32;
        self.add(Position { stage: at.stage + 1, binding, state, ..at }, cause, before.saturating_add(cost));
    }

    fn pass_answer(&mut self, (previous, binding): (u32, u32), answer: u32) {
        let Item { at, cost, .. } = self.items[answer as usize];
        self.advance(previous, binding, at.state, Cause::Answer { previous, answer }, cost);
    }

    /// The bindings under which an item may do its next subtask.
    fn choices(&mut self, at: Position, budget: &mut Budget) -> Result<SmallVec<[u32; 8]>, Stop> {
        let (routine, mut found) = (&self.program.routines[at.routine as usize], SmallVec::new());
        self.world.visit(at.state, budget)?;
        let mut binding = Binding::from_slice(&self.bindings.rows()[at.binding]);
        self.world.answers(
            &routine.stages[at.stage as usize].query,
            routine.types,
            &mut binding,
            budget,
            &mut |binding, budget| {
                found.push(self.bindings.intern(binding).0 as u32);
                budget.tick(30).map(|()| routine.method.subtasks.is_empty())
            },
        )?;
        Ok(found)
    }

    /// Whether an item of the problem's network lacks an atom of the goal that its other subtasks cannot add.
    fn is_late(&mut self, at: Position, budget: &mut Budget) -> Result<bool, Stop> {
        if at.table != 0 || matches!(self.order, Order::Explaining) {
            return Ok(false);
        }
        let due = self.program.deadlines.partition_point(|deadline| deadline.0 <= at.stage as usize);
        self.world.visit(at.state, budget)?;
        budget.tick(due / 32).map(|()| !self.world.has_watched(due))
    }

    /// Looks at a new item, and says whether it ends a plan.
    fn open(&mut self, item: u32, budget: &mut Budget) -> Result<bool, Stop> {
        let (at, first) = (self.items[item as usize].at, self.stack.len());
        let routine = &self.program.routines[at.routine as usize];
        let is_done = at.stage as usize == routine.method.subtasks.len();
        if !self.seen.insert(at) || self.is_late(at, budget)? {
            return Ok(false);
        }
        self.statistics.expanded += 1;
        let choices =
            if (at.stage as usize) < routine.stages.len() { Some(self.choices(at, budget)?) } else { None };
        if !is_done {
            choices.into_iter().flatten().for_each(|binding| self.push(item, binding));
        } else if choices.is_some_and(|choices| choices.is_empty())
            || !self.seen.insert(Position { routine: NONE, stage: 0, binding: 0, ..at })
        {
        } else if at.table == 0 {
            let goal = &self.program.flat.goal;
            self.world.visit(at.state, budget)?;
            return self.world.holds(
                &goal.condition,
                &goal.types,
                &mut vec![UNBOUND; goal.types.len()],
                budget,
            );
        } else {
            self.tables[at.table as usize].answers.push(item);
            budget.tick(40 * self.tables[at.table as usize].callers.len())?;
            self.tables[at.table as usize]
                .callers
                .clone()
                .into_iter()
                .for_each(|caller| self.pass_answer(caller, item));
        }
        self.arrange(first);
        Ok(false)
    }

    /// The next subtask of an item under `binding`, unless its objects have the wrong types.
    fn subtask(&mut self, at: Position, binding: u32) -> Option<u32> {
        let (model, subtask) = (
            self.program.model,
            &self.program.routines[at.routine as usize].method.subtasks[at.stage as usize],
        );
        let objects = subtask.terms.iter().map(|term| term.resolve(&self.bindings.rows()[binding]));
        let fits = objects
            .clone()
            .zip(model.signature(subtask.name).1)
            .all(|(object, parameter)| model.types[parameter.kind].contains(object));
        let row: SmallVec<[u32; 8]> =
            [number(model, subtask.name) as u32].into_iter().chain(objects.map(|object| object.0)).collect();
        fits.then(|| self.tasks.intern(&row).0 as u32)
    }

    fn call(&mut self, item: u32, binding: u32, budget: &mut Budget) -> Result<(), Stop> {
        let (Item { at, cost, .. }, program, first) =
            (self.items[item as usize], self.program, self.stack.len());
        let Some(task) = self.subtask(at, binding) else { return Ok(()) };
        let method = program.routines[at.routine as usize].method;
        let compound = match method.subtasks[at.stage as usize].name {
            TaskName::Compound(compound) => compound,
            TaskName::Primitive(action) => {
                let schema = &program.flat.schemas[action.index()];
                let mut arguments: Binding =
                    self.tasks.rows()[task][1..].iter().copied().map(ObjectId).collect();
                arguments.resize(schema.types.len(), UNBOUND);
                self.world.visit(at.state, budget)?;
                let has_cost =
                    schema.costs.iter().all(|cost| program.model.initial_value(cost, &arguments).is_some());
                if has_cost && self.world.holds(&schema.condition, &schema.types, &mut arguments, budget)? {
                    let state = self.world.successor(schema, &mut arguments, budget)?;
                    self.advance(item, binding, state, Cause::Action { previous: item, task }, 1);
                }
                return Ok(());
            }
        };
        let (is_last, fresh) = (
            at.stage as usize + 1 == method.subtasks.len() && method.task.is_some(),
            self.tables.len() as u32,
        );
        let (mut is_new, key) = (false, (task, at.state, if is_last { at.table } else { NONE }));
        let table = *self.calls.entry(key).or_insert_with(|| {
            is_new = true;
            if is_last { at.table } else { fresh }
        });
        if !is_last {
            self.tables.extend(is_new.then(Table::default));
            self.tables[table as usize].callers.push((item, binding));
            budget.tick(40 * self.tables[table as usize].answers.len())?;
            self.tables[table as usize]
                .answers
                .clone()
                .into_iter()
                .for_each(|answer| self.pass_answer((item, binding), answer));
        }
        for &place in program.methods_of[compound].iter().filter(|_| is_new) {
            budget.tick(30)?;
            let routine = &program.routines[place as usize];
            let mut binding = Binding::from_elem(UNBOUND, routine.types.len());
            if routine.method.task.iter().all(|head| {
                unify(program.model, &head.terms, &self.tasks.rows()[task][1..], routine.types, &mut binding)
            }) {
                let start = Position {
                    routine: place,
                    stage: 0,
                    binding: self.bindings.intern(&binding).0 as u32,
                    state: at.state,
                    table,
                };
                self.add(
                    start,
                    Cause::Begin { task, caller: if is_last { item } else { NONE } },
                    if is_last { cost } else { 0 },
                );
            }
        }
        if !matches!(self.order, Order::Reversed(_)) {
            self.arrange(first);
        }
        Ok(())
    }

    fn node(&self, task: u32) -> Node {
        let row = (task != NONE).then(|| &self.tasks.rows()[task]);
        Node {
            task: row.map(|row| {
                (named(self.program.model, row[0] as usize), row[1..].iter().copied().map(ObjectId).collect())
            }),
            ..Node::default()
        }
    }

    /// The decomposition behind a finished item of the problem's network.
    fn tree(&self, last: u32, budget: &mut Budget) -> Result<Vec<Node>, Stop> {
        // Each open entry is a finished item, and the node that is to hold the task that it answers.
        let (mut nodes, mut open) = (vec![Node::default()], vec![(last, 0)]);
        while let Some((mut item, slot)) = open.pop() {
            let mut children = Vec::new();
            loop {
                budget.tick(60)?;
                let (Item { at, cause, .. }, next) = (self.items[item as usize], nodes.len() as u32);
                let node = match cause {
                    Cause::Action { previous, task } => (item = previous, self.node(task)).1,
                    Cause::Answer { previous, answer } => {
                        item = previous;
                        open.push((answer, next));
                        Node::default()
                    }
                    Cause::Begin { task, caller } => {
                        children.reverse();
                        let node = Node {
                            choice: at.routine,
                            children: std::mem::take(&mut children),
                            ..self.node(task)
                        };
                        if caller == NONE {
                            nodes[slot as usize] = node;
                            break;
                        }
                        item = caller;
                        node
                    }
                };
                nodes.push(node);
                children.push(next);
            }
        }
        number_actions(&mut nodes);
        Ok(nodes)
    }
}

impl Solver<Node> for Tabled<'_> {
    fn run(&mut self, ticks: u64, _: Option<&Best<Node>>, budget: &mut Budget) -> Result<Report<Node>, Stop> {
        if self.is_finished {
            return Ok(Report::GaveUp);
        }
        let pause = budget.spent().saturating_add(ticks);
        while budget.spent() < pause {
            budget.report([("expanded", self.statistics.expanded), ("", 0)]);
            budget.tick(70)?;
            match self.stack.pop().or_else(|| self.agenda.pop().map(|(_, _, item, binding)| (item, binding)))
            {
                None => return Ok(Report::Exhausted),
                Some(_) if self.items.len() >= 1 << 31 => return Err(Stop::Memory),
                Some((item, NONE)) if self.open(item, budget)? => {
                    self.is_finished = true;
                    self.stack = vec![(item, NONE)];
                    return self.tree(item, budget).map(Report::Plan);
                }
                Some((_, NONE)) => {}
                Some((item, binding)) => self.call(item, binding, budget)?,
            }
        }
        Ok(Report::Paused)
    }

    fn lower_bound(&self) -> u64 {
        let last = self.stack.first().filter(|_| self.is_finished && matches!(self.order, Order::Cheapest));
        last.map_or(0, |&(item, _)| self.items[item as usize].cost.into())
    }

    fn statistics(&self) -> Statistics {
        self.statistics
    }
}
