//! Plans without time or chance: a row of parts, each of which reaches some goals.
//!
//! A review follows the parts in order. A part that still works is kept, less the steps that luck has made needless. A
//! broken one keeps what still serves its goals, and gets the rest planned in place. New goals get a part of their own.

use planward_engine::{Budget, Error, Solution};
use planward_model::{Access, Cell, Feature, GroundAction, Method, ObjectId, Subtask};
use planward_validate::{Interpreter, State};
use rustc_hash::FxHashMap;

use super::monitor::{self, Trace};
use super::planning::Restriction;
use super::{Agent, Dispatch, Task, hierarchy};
use crate::Table;
use crate::knowledge::Aim;

/// With several agents, so many of the least busy are asked to do a goal alone before all work together.
const VOLUNTEERS: usize = 3;

/// The key of the row which says that a task has been decomposed.
pub fn mark(goal: &str) -> String {
    format!("decomposed {goal}")
}

pub fn tasks_of(solution: &Solution) -> impl Iterator<Item = Task> {
    solution
        .steps
        .iter()
        .map(|step| Task { action: step.to_string().to_ascii_lowercase(), ..Task::default() })
}

/// Some goals, and steps that may reach them.
struct Part {
    goals: Vec<String>,
    tasks: Vec<Task>,
}

struct Review<'a, 'b> {
    agent: &'b mut Agent,
    interpreter: &'b Interpreter<'a>,
    restriction: Restriction,
    crew: Vec<ObjectId>,
    /// The plan so far, and the state after it.
    pending: Vec<Task>,
    state: State,
    budget: &'b mut Budget,
}

impl Review<'_, '_> {
    fn aim(&self, goal: &str) -> &Aim {
        &self.agent.knowledge.wishes[goal].aim
    }

    /// Adds the steps to the plan if they reach the goals. If not, gives back those that still serve them.
    fn admit(&mut self, goals: &[String], tasks: Vec<Task>) -> Result<Option<Vec<Task>>, Error> {
        let (interpreter, banned, wishes) =
            (self.interpreter, &self.restriction.banned, &self.agent.knowledge.wishes);
        let condition = |name: &String| match &wishes[name].aim {
            Aim::Condition(goal) => Some(goal),
            Aim::Network => Some(&interpreter.model().goal),
            Aim::Task(_) => None,
        };
        let (conditions, is_hierarchical): (Vec<_>, _) = (
            goals.iter().filter_map(condition).collect(),
            !matches!(wishes[&goals[0]].aim, Aim::Condition(_)),
        );
        let mut trace = Trace::new(interpreter, &self.state, tasks, banned, self.budget)?;
        let (reads, is_reached) = trace.reach(interpreter.model(), &conditions, self.budget)?;
        if is_hierarchical && !(trace.is_whole && is_reached) {
            return Ok(Some(Vec::new()));
        } else if !is_hierarchical {
            let (count, needed) = (
                trace.steps.len(),
                Trace { steps: trace.steps.clone(), state: State::default(), ..trace }.needed(&reads),
            );
            if !is_reached {
                return Ok(Some(needed));
            } else if needed.len() < count {
                trace = Trace::new(interpreter, &self.state, needed, banned, self.budget)?;
            }
        }
        let first = self.pending.len();
        self.pending.extend(trace.steps.into_iter().map(|(task, _)| Task { goals: goals.to_vec(), ..task }));
        // Nothing may undo a goal before it has been seen to hold.
        let last = if self.pending.len() > first {
            self.pending.last_mut()
        } else {
            self.pending.last_mut().or(self.agent.tasks.last_mut())
        };
        last.into_iter().for_each(|task| task.milestone.extend(reads.iter().cloned()));
        self.state = trace.state;
        for goal in goals {
            self.agent.knowledge.block(goal, None);
            is_hierarchical.then(|| self.agent.knowledge.set(&mark(goal), &true));
        }
        Ok(None)
    }

    /// The restrictions to try in turn: the agents of the `broken` steps, who may be halfway there; each of the least
    /// busy alone; and then all of them.
    fn restrictions(&self, broken: &[Task]) -> Vec<Restriction> {
        let mut loads = FxHashMap::<_, usize>::default();
        let steps = self
            .agent
            .tasks
            .iter()
            .chain(&self.pending)
            .filter_map(|task| monitor::step(self.interpreter, &task.action).ok());
        steps
            .filter(|_| self.crew.len() > 1)
            .flat_map(|step| step.arguments)
            .for_each(|object| *loads.entry(object).or_default() += 1);
        let mut crew = if self.crew.len() > 1 { self.crew.clone() } else { Vec::new() };
        crew.sort_by_key(|agent| loads.get(agent).copied());
        let alone = |agent: &ObjectId| Restriction {
            resting: crew.iter().copied().filter(|other| other != agent).collect(),
            ..self.restriction.clone()
        };
        let involved: Vec<_> = broken
            .iter()
            .filter_map(|task| monitor::step(self.interpreter, &task.action).ok())
            .flat_map(|step| step.arguments)
            .collect();
        let others: Vec<_> = crew.iter().copied().filter(|agent| !involved.contains(agent)).collect();
        let former = (others.len() < crew.len())
            .then(|| Restriction { resting: others.into_iter().collect(), ..self.restriction.clone() });
        former
            .into_iter()
            .chain(crew.iter().take(VOLUNTEERS).map(alone))
            .chain([self.restriction.clone()])
            .collect()
    }

    /// Plans for conditions after the steps `kept`, or says why there is no plan.
    fn extend(
        &mut self,
        goals: &[String],
        kept: Vec<Task>,
        broken: &[Task],
    ) -> Result<Option<String>, Error> {
        let (start, mut reason) = (
            Trace::new(self.interpreter, &self.state, kept.clone(), &self.restriction.banned, self.budget)?
                .state,
            String::new(),
        );
        for restriction in
            if kept.is_empty() { self.restrictions(broken) } else { vec![self.restriction.clone()] }
        {
            match self.agent.search(self.agent.model_for(&start, goals)?, &restriction, self.budget)? {
                Ok(outcome) => {
                    return self.admit_found(
                        goals,
                        kept.into_iter().chain(outcome.solution.iter().flat_map(tasks_of)).collect(),
                    );
                }
                Err(why) => reason = why,
            }
        }
        if kept.is_empty() { Ok(Some(reason)) } else { self.extend(goals, Vec::new(), broken) }
    }

    fn admit_found(&mut self, goals: &[String], tasks: Vec<Task>) -> Result<Option<String>, Error> {
        Ok(self
            .admit(goals, tasks)?
            .map(|_| "its plan does not work in the knowledge base; please report this".to_owned()))
    }

    /// Decomposes tasks in a row or, without any, the problem's network. Gives the steps of each of those tasks.
    fn decompose(
        &mut self,
        subtasks: Option<Vec<Subtask>>,
        has_goal: bool,
    ) -> Result<Result<Vec<Vec<Task>>, String>, Error> {
        let (mut model, world) = (self.agent.knowledge.model_at(&self.state), self.interpreter.model());
        let span = world.tasks.first().map_or(world.goal.span, |task| task.span);
        let row = |subtasks: Vec<_>| Method {
            orderings: (1..subtasks.len()).map(|later| (later - 1, later)).collect(),
            subtasks,
            span,
            ..Method::default()
        };
        model.features.note(Feature::Hierarchy, span);
        (model.network, model.goal) = (
            subtasks.map(row).or_else(|| world.network.clone()),
            if has_goal { world.goal.clone() } else { model.goal },
        );
        Ok(self
            .agent
            .search(model, &self.restriction, self.budget)?
            .map(|outcome| outcome.solution.iter().flat_map(hierarchy::steps_by_root).collect()))
    }

    /// Plans for goals that are tasks. What is left of a `broken` plan is decomposed again, from its smallest tasks up.
    fn refine(&mut self, goals: &[String], broken: &[Task]) -> Result<Option<String>, Error> {
        let subtasks: Option<Vec<_>> = goals
            .iter()
            .map(|goal| if let Aim::Task(task) = self.aim(goal) { Some(task.clone()) } else { None })
            .collect();
        for depth in (0..broken.first().map_or(0, |task| task.within.len())).rev() {
            if let Some(agenda) = hierarchy::agenda(self.interpreter.names(), broken, depth)
                && let Ok(parts) = self.decompose(Some(agenda), subtasks.is_none())?
            {
                return self.admit_found(goals, parts.concat());
            }
        }
        let mut parts = match self.decompose(subtasks.clone(), subtasks.is_none())? {
            Ok(parts) => parts,
            Err(reason) => return Ok(Some(reason)),
        };
        if subtasks.is_none() {
            parts = vec![parts.concat()];
        }
        for (goal, tasks) in goals.iter().zip(parts) {
            if let Some(reason) = self.admit_found(std::slice::from_ref(goal), tasks)? {
                return Ok(Some(reason));
            }
        }
        Ok(None)
    }

    /// Adds a part to the plan. Goals that cannot be reached together are tried one by one.
    fn add(&mut self, Part { goals, tasks }: Part, is_new: bool) -> Result<(), Error> {
        let is_condition = matches!(self.aim(&goals[0]), Aim::Condition(_));
        let broken = if is_condition && self.crew.len() < 2 { Vec::new() } else { tasks.clone() };
        let kept = if is_new && !is_condition { Some(Vec::new()) } else { self.admit(&goals, tasks)? };
        let Some(kept) = kept else { return Ok(()) };
        let Some(reason) =
            (if is_condition { self.extend(&goals, kept, &broken)? } else { self.refine(&goals, &broken)? })
        else {
            return Ok(());
        };
        if goals.len() > 1 {
            return goals
                .into_iter()
                .try_for_each(|goal| self.add(Part { goals: vec![goal], tasks: Vec::new() }, true));
        }
        self.agent.knowledge.remove(Table::Agent, &mark(&goals[0]));
        if !is_condition || !self.merge(&goals[0])? {
            self.agent.knowledge.block(&goals[0], Some(reason));
        }
        Ok(())
    }

    /// The plan so far may have used up what `goal` needs. Plans for them all afresh, and says whether that works.
    fn merge(&mut self, goal: &str) -> Result<bool, Error> {
        let mut goals: Vec<_> = self.pending.iter().flat_map(|task| &task.goals).cloned().collect();
        goals.sort_unstable();
        goals.dedup();
        if goals.is_empty() || !goals.iter().all(|goal| matches!(self.aim(goal), Aim::Condition(_))) {
            return Ok(false);
        }
        goals.push(goal.to_owned());
        let start = self.agent.after_running(self.interpreter, self.budget)?;
        let Ok(outcome) =
            self.agent.search(self.agent.model_for(&start, &goals)?, &self.restriction, self.budget)?
        else {
            return Ok(false);
        };
        (self.pending, self.state) = (Vec::new(), start);
        Ok(self.admit_found(&goals, outcome.solution.iter().flat_map(tasks_of).collect())?.is_none())
    }
}

impl Agent {
    /// The state that the running steps will leave.
    pub(super) fn after_running(
        &self,
        interpreter: &Interpreter,
        budget: &mut Budget,
    ) -> Result<State, Error> {
        let mut state = self.knowledge.state.clone();
        for attempt in self.tasks.iter().filter_map(|task| task.attempt.as_ref()) {
            for change in self.ending(
                interpreter,
                &state,
                &monitor::step(interpreter, &attempt.action)?,
                attempt,
                budget,
            )? {
                change.apply(interpreter.model(), &mut state);
            }
        }
        Ok(state)
    }

    /// Applies the effects of an attempt that has worked.
    pub(super) fn finish_certain(
        &mut self,
        interpreter: &Interpreter,
        step: &GroundAction,
        attempt: &Dispatch,
        budget: &mut Budget,
    ) -> Result<Vec<Cell>, Error> {
        let changes = self.ending(interpreter, &self.knowledge.state, step, attempt, budget)?;
        if attempt
            .duration
            .is_some_and(|duration| crate::rounded(attempt.start + duration) != self.knowledge.clock)
        {
            self.doubt = Some(format!("{} did not end on time", attempt.action));
        }
        Ok(changes.iter().flat_map(|change| self.knowledge.apply(change)).collect())
    }

    fn crew(&self) -> Vec<ObjectId> {
        let kind = self.settings.agents.as_ref().and_then(|name| {
            self.knowledge.world.types.iter().find(|kind| kind.name.eq_ignore_ascii_case(name))
        });
        kind.map(|kind| kind.objects.clone()).unwrap_or_default()
    }

    /// The rest of the plan as it should be now. With `retries`, the blocked goals get another try.
    pub(super) fn review_sequence(&mut self, retries: bool, budget: &mut Budget) -> Result<Vec<Task>, Error> {
        let (world, first) = (self.world(), self.first_pending());
        let (interpreter, wishes) = (Interpreter::noting_reads(&world), &self.knowledge.wishes);
        let open = |part: &[Task]| Part {
            goals: part[0].goals.iter().filter(|goal| wishes.contains_key(*goal)).cloned().collect(),
            tasks: part.to_vec(),
        };
        let mut parts: Vec<_> = self
            .pending()
            .chunk_by(|one, other| one.goals == other.goals)
            .map(open)
            .filter(|part| !part.goals.is_empty())
            .map(|part| (part, false))
            .collect();
        for wish in
            self.knowledge.by_urgency().into_iter().filter(|wish| retries || wish.row.goal.blocked.is_none())
        {
            let (name, priority) = (&wish.row.goal.name, wish.row.goal.priority);
            if parts.iter().any(|part| part.0.goals.contains(name))
                || self.knowledge.rows(Table::Agent).contains_key(&mark(name))
            {
                continue;
            }
            // A new goal goes before the less important parts, but not into the middle of a task.
            let yields = |(place, part): &(usize, &(Part, bool))| {
                wishes[&part.0.goals[0]].row.goal.priority < priority
                    && (*place > 0 || part.1 || matches!(wishes[&part.0.goals[0]].aim, Aim::Condition(_)))
            };
            let place = parts.iter().enumerate().find(yields).map_or(parts.len(), |found| found.0);
            let goes_with = |other: &crate::knowledge::Wish| match (&other.aim, &wish.aim) {
                _ if other.row.goal.priority != priority
                    || other.row.goal.deadline != wish.row.goal.deadline
                    || wish.row.goal.blocked.is_some() =>
                {
                    false
                }
                (Aim::Condition(_), Aim::Condition(_)) => self.settings.agents.is_none(),
                pair => matches!(pair, (Aim::Task(_), Aim::Task(_))),
            };
            match parts[..place].last_mut().filter(|part| part.1 && goes_with(&wishes[&part.0.goals[0]])) {
                Some(part) => part.0.goals.push(name.clone()),
                None => parts.insert(place, (Part { goals: vec![name.clone()], tasks: Vec::new() }, true)),
            }
        }
        for task in &mut self.tasks[..first] {
            let step = monitor::step(&interpreter, &task.action)?;
            let mut mentions = planward_model::Mentions::of_snap(
                &world,
                &world.actions[step.action],
                &step.arguments,
                false,
                budget,
            )?;
            Access::merge(&mut mentions.accesses);
            (task.footprint, task.milestone) = (mentions.accesses, Vec::new());
        }
        let (state, restriction, crew) =
            (self.after_running(&interpreter, budget)?, self.restriction(&interpreter)?, self.crew());
        let mut review = Review {
            agent: self,
            interpreter: &interpreter,
            restriction,
            crew,
            pending: Vec::new(),
            state,
            budget,
        };
        parts.into_iter().try_for_each(|(part, is_new)| review.add(part, is_new))?;
        Ok(review.pending)
    }

    /// The places of the steps that nothing before them is in the way of.
    pub(super) fn ready_in_sequence(&self) -> Result<Vec<usize>, Error> {
        if self.settings.agents.is_none() {
            return Ok(Vec::from_iter((self.first_pending() == 0 && !self.tasks.is_empty()).then_some(0)));
        }
        let crew: Vec<_> = self
            .crew()
            .into_iter()
            .map(|agent| self.knowledge.world.objects[agent].name.to_ascii_lowercase())
            .collect();
        let (mut ready, mut is_busy, mut claimed) =
            (Vec::new(), vec![false; crew.len() + 1], FxHashMap::<&Cell, Access>::default());
        let mut has_tasks = false;
        for (place, task) in self.tasks.iter().enumerate() {
            let mut own: Vec<_> = task
                .action
                .split([' ', ')'])
                .skip(1)
                .filter_map(|word| crew.iter().position(|agent| agent == word))
                .collect();
            own.extend(own.is_empty().then_some(crew.len()));
            // The order within a hierarchy is part of what it means.
            let is_of_task = task.goals.iter().any(|goal| {
                self.knowledge.wishes.get(goal).is_some_and(|wish| !matches!(wish.aim, Aim::Condition(_)))
            });
            let is_free = task
                .footprint
                .iter()
                .all(|(cell, access)| claimed.get(cell).is_none_or(|other| other.commutes_with(*access)));
            ready.extend(
                (task.attempt.is_none()
                    && is_free
                    && own.iter().all(|&agent| !is_busy[agent])
                    && !(is_of_task && has_tasks))
                    .then_some(place),
            );
            own.into_iter().for_each(|agent| is_busy[agent] = true);
            has_tasks |= is_of_task;
            for (cell, access) in task.footprint.iter().chain(&task.milestone) {
                claimed
                    .entry(cell)
                    .and_modify(|other| *other = if other == access { *other } else { Access::Exclusive })
                    .or_insert(*access);
            }
        }
        Ok(ready)
    }
}
