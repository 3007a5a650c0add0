//! Keeps a ground task between searches whose start and goal differ.
//!
//! The task is grounded with no goal and with every atom kept. Any state among its facts that respects its mutexes can
//! be a start. An atom that has once kept a state from fitting is left open the next time, so that it fits from then on.

use std::collections::BTreeSet;

use planward_base::Stop;
use planward_classical::Analysis;
use planward_ground::normal::Normal;
use planward_ground::{FactId, Grounding, Task, ground};
use planward_model::{Action, Atom, Condition, Effect, GroundAction, GroundAtom, Model};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{Budget, Method, Options, Outcome, Problem, Status, run};

/// A larger task is better grounded for its goal alone, or not at all.
const MAX_SIZE: usize = 600_000;

struct Entry {
    task: Task,
    facts: FxHashMap<GroundAtom, FactId>,
    /// The true atoms that are no facts.
    fixed: FxHashSet<GroundAtom>,
    /// The model that it was made from.
    model: Model,
}

/// A ground task for later searches in the same domain.
#[derive(Default)]
pub struct GroundCache {
    entry: Option<Entry>,
    open: BTreeSet<GroundAtom>,
    /// The number of objects at which grounding has been found not to pay.
    hopeless_from: Option<usize>,
    /// How often a task was grounded.
    pub groundings: u64,
}

impl Entry {
    fn new(model: &Model, open: &BTreeSet<GroundAtom>, budget: &mut Budget) -> Result<Option<Self>, Stop> {
        let mut model = Model { goal: Default::default(), ..model.clone() };
        for effect in [Effect::Add, Effect::Delete] {
            model.actions.push(Action {
                effect: Effect::And(open.iter().map(Atom::from).map(effect).collect()),
                ..Action::default()
            });
        }
        let Grounding::Task(task) = ground(&Normal::whole(&model, budget)?, MAX_SIZE, budget)? else {
            return Ok(None);
        };
        let facts: FxHashMap<_, _> =
            FactId::all(task.fact_count()).filter_map(|fact| Some((task.atom(fact)?, fact))).collect();
        let fixed = model.init.iter().filter(|atom| !facts.contains_key(*atom)).cloned().collect();
        Ok(Some(Self { task: *task, facts, fixed, model }))
    }

    fn has_names_and_costs_of(&self, model: &Model) -> bool {
        let (old, new) = (&self.model, model);
        old.objects
            .iter()
            .map(|object| (&object.name, object.kind))
            .eq(new.objects.iter().map(|object| (&object.name, object.kind)))
            && old
                .functions
                .iter()
                .zip(&new.functions)
                .all(|(old, new)| new.changes || old.values == new.values)
    }

    /// Makes the model's initial state the task's, if it fits. If not, gives the atoms that are to blame.
    fn start_from(&mut self, model: &Model) -> Result<(), Vec<GroundAtom>> {
        let task = &self.task;
        let fixed: FxHashSet<_> =
            model.init.iter().filter(|atom| !self.facts.contains_key(*atom)).cloned().collect();
        if fixed != self.fixed {
            return Err(fixed.symmetric_difference(&self.fixed).cloned().collect());
        }
        let mut values = vec![None; task.variable_count()];
        for &fact in model.init.iter().filter_map(|atom| self.facts.get(atom)) {
            values[task.variable_of[fact]]
                .replace(fact)
                .filter(|&other| other != fact)
                .map_or(Ok(()), |_| Err(Vec::new()))?;
        }
        let value = |variable: planward_ground::VariableId| {
            if task.layers[variable].is_some() {
                Some(task.initial[variable])
            } else {
                values[variable].or_else(|| task.facts(variable).find(|&fact| !task.is_atom(fact)))
            }
        };
        let initial: Vec<_> = task.variables().map(value).collect::<Option<_>>().ok_or(Vec::new())?;
        if task
            .mutex_groups
            .iter()
            .any(|group| group.iter().filter(|&&fact| initial[task.variable_of[fact]] == fact).count() > 1)
        {
            return Err(Vec::new());
        }
        self.task.initial = initial;
        Ok(())
    }

    /// The goal as facts, if it is a conjunction of them.
    fn goal(&self, model: &Model) -> Option<Vec<FactId>> {
        let mut goal = Vec::new();
        for conjunct in model.goal.condition.conjuncts() {
            let (part, value) =
                if let Condition::Not(part) = conjunct { (&**part, false) } else { (conjunct, true) };
            let Condition::Atom(atom) = part else { return None };
            match self.facts.get(&atom.resolve(&[])) {
                Some(&fact) if value => goal.push(fact),
                Some(&fact) if self.task.range(self.task.variable_of[fact]).len() == 2 => {
                    goal.push(self.task.opposite(fact))
                }
                None if model.predicates[atom.predicate].stratum.is_none()
                    && self.fixed.contains(&atom.resolve(&[])) == value => {}
                _ => return None,
            }
        }
        self.task.normalise(&mut goal).then_some(goal)
    }
}

impl GroundCache {
    fn task(
        &mut self,
        model: &Model,
        allows: &dyn Fn(&GroundAction) -> bool,
        budget: &mut Budget,
    ) -> Result<Option<Option<Task>>, Stop> {
        match self
            .entry
            .as_mut()
            .filter(|entry| entry.has_names_and_costs_of(model))
            .map(|entry| entry.start_from(model))
        {
            Some(Ok(())) => {}
            misfit => {
                self.open.retain(|_| misfit.is_some());
                self.open.extend(
                    misfit
                        .and_then(Result::err)
                        .into_iter()
                        .flatten()
                        .filter(|atom| model.predicates[atom.predicate].changes),
                );
                (self.entry, self.groundings) = (Entry::new(model, &self.open, budget)?, self.groundings + 1);
                self.hopeless_from = self.entry.is_none().then_some(model.objects.len());
            }
        }
        let Some((goal, Entry { task, .. })) =
            self.entry.as_mut().and_then(|entry| Some((entry.goal(model)?, entry)))
        else {
            return Ok(None);
        };
        task.goal = goal;
        let is_allowed = |step: GroundAction| step.action.index() < model.actions.len() && allows(&step);
        task.restrict(
            &task
                .operators()
                .filter(|&operator| is_allowed(task.action(operator)))
                .map(|operator| operator.index())
                .collect(),
            budget,
        )
        .map(Some)
    }
}

impl Problem {
    /// Solves a classical problem with the steps that `allows` lets through, on the task in `cache` if that still fits.
    /// Gives nothing for other problems, for large ones, and for goals that are no conjunctions of literals.
    #[doc(hidden)]
    pub fn solve_reusing(
        &self,
        cache: &mut GroundCache,
        allows: &dyn Fn(&GroundAction) -> bool,
        options: &Options,
        budget: &mut Budget,
    ) -> Option<Outcome> {
        let is_hopeless = cache.hopeless_from.is_some_and(|objects| objects <= self.model.objects.len());
        if self.model.beyond_classical().is_some()
            || is_hopeless
            || options.method == Some(Method::Lifted)
            || options.estimate.is_some()
            || options.plans.is_some()
        {
            return None;
        }
        Some(match cache.task(&self.model, allows, budget).transpose()? {
            Ok(Some(task)) => {
                run::solve_ground(self, Some(Analysis::new(task)), options, budget, &mut |_| {})
            }
            Ok(None) => Outcome::new(Status::Unsolvable),
            Err(stop) => Outcome::new(Status::Unknown(stop.into())),
        })
    }
}
