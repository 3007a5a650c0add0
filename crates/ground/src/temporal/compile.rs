//! Builds the task of a temporal model at some level of [`Detail`].

use std::rc::Rc;

use fixedbitset::FixedBitSet;
use planward_base::{Budget, Jagged, Stop};
use planward_model::time::TICKS_PER_UNIT;
use planward_model::{Comparator, Effect, Model, Number, number};
use rustc_hash::FxHashMap;

use super::compress::{Regressed, Support};
use super::duration::Choice;
use super::{Activity, Detail, Role, Timetable, windows};
use crate::instantiate::Operator;
use crate::numeric::{Assignment, Factor, Instance, Sketch, Sum};
use crate::{Axiom, ChangeId, Draft, FactId, OperatorId, Task};

/// The operators' costs, which only guide search, are scaled to have this mean.
const MEAN_COST: f64 = 24.0;

pub struct Compiler<'a> {
    pub draft: &'a Draft,
    detail: Detail,
    pub sketch: Sketch,
    /// The sums that durations depend on.
    pub probes: Vec<Sum>,
    pub timetable: Timetable<'a>,
    /// The row of the empty condition.
    pub always: u32,
    /// For each variable, the bodies of its axioms.
    pub bodies: Jagged<usize>,
    pub is_needed: FixedBitSet,
    /// For each operator, about how long it takes.
    durations: Vec<f64>,
    /// The conditions under which an invariant is broken.
    breaches: Vec<usize>,
    /// For each predicate, whether only timed literals change it.
    is_timed: Vec<bool>,
    pub known_choices: FxHashMap<(u32, Option<ChangeId>), Rc<[Choice]>>,
    pub known_compositions: FxHashMap<(ChangeId, ChangeId), Option<ChangeId>>,
    pub known_supports: FxHashMap<u32, Rc<Support>>,
    known_weights: FxHashMap<ChangeId, f64>,
}

impl Draft {
    /// Whether the task of [`Detail::Relaxed`] has every plan: no effect is continuous, or depends on a duration
    /// that is not a constant.
    pub fn is_covered_by_zones(&self) -> bool {
        let Sketch { changes, arithmetic, .. } = &self.sketch;
        self.actions.iter().filter_map(|instance| Some((instance.first.0, instance.duration?))).all(
            |(first, row)| {
                let is_constant =
                    |bound: &(Comparator, Sum)| bound.0 == Comparator::Equal && bound.1.terms.is_empty();
                let mut own = changes[first].iter().chain(&changes[first + 2]);
                changes[first + 1].is_empty()
                    && (self.durations[row as usize].first().is_some_and(is_constant)
                        || !own.any(|change| arithmetic.uses_duration(change.1)))
            },
        )
    }

    /// The task of a temporal `model`, whose draft this is, unless the task has no plan.
    pub fn temporal(
        &self,
        model: &Model,
        detail: Detail,
        budget: &mut Budget,
    ) -> Result<Option<(Task, Timetable<'_>)>, Stop> {
        let is_scheduled = matches!(detail, Detail::Compressed | Detail::Split);
        let is_window =
            if is_scheduled { windows::predicates(model) } else { vec![false; model.predicates.len()] };
        let mut compiler = Compiler::new(self, model, detail, is_window);
        let (mut stages, mut whole) = (<[Operator; 3]>::default(), Operator::default());
        for &instance in &self.actions {
            budget.tick(150)?;
            compiler.add_action(instance, &mut stages, &mut whole);
        }
        if compiler.add_events(model) { compiler.finish(budget) } else { Ok(None) }
    }
}

impl<'a> Compiler<'a> {
    fn new(draft: &'a Draft, model: &Model, detail: Detail, is_window: Vec<bool>) -> Self {
        let timelines = windows::timelines(draft, model, &is_window);
        let (task, mut sketch) = (&draft.sketch.task, draft.sketch.without_operators());
        let mut is_needed = FixedBitSet::with_capacity(task.fact_count());
        is_needed.extend(task.preconditions.items().iter().map(|fact| fact.index()));
        is_needed.extend(
            sketch.conditions.rows().items().iter().flat_map(|fact| [fact.index(), fact.index() ^ 1]),
        );
        let time_weight = match &draft.objective {
            Some(objective) if objective.is_linear() => {
                objective.coefficient(&Factor::Elapsed).map_or(0.0, number::to_f64)
            }
            _ => 1.0,
        };
        let base_price = draft
            .objective
            .as_ref()
            .and_then(|objective| sketch.arithmetic.initial_value(objective))
            .as_ref()
            .map_or(0.0, number::to_f64);
        let (roles, activities, bounds) = Default::default();
        Self {
            always: sketch.conditions.intern(&[]).0 as u32,
            bodies: Jagged::group(
                task.variable_count(),
                task.axioms.iter().map(|axiom| (axiom.head.index() / 2, axiom.body)),
            ),
            timetable: Timetable {
                draft,
                roles,
                activities,
                bounds,
                has_windows: timelines.iter().any(Option::is_some),
                timelines,
                is_window,
                broken: None,
                cost_per_tick: 0.0,
                prices: Vec::new(),
                tick_price: time_weight / TICKS_PER_UNIT as f64,
                base_price,
            },
            probes: Vec::new(),
            durations: Vec::new(),
            breaches: Vec::new(),
            is_timed: windows::predicates(model),
            known_choices: FxHashMap::default(),
            known_compositions: FxHashMap::default(),
            known_supports: FxHashMap::default(),
            known_weights: FxHashMap::default(),
            draft,
            detail,
            sketch,
            is_needed,
        }
    }

    /// Copies an operator of the draft, less what is left to the scheduler.
    fn load(&self, source: OperatorId, operator: &mut Operator) {
        let Sketch { task, changes, .. } = &self.draft.sketch;
        operator.needs.clear();
        operator.needs.extend(
            task.preconditions[source].iter().filter(|&&fact| self.timetable.timeline(fact).is_none()),
        );
        task.effects[source].clone_into(&mut operator.effects);
        task.conditional_effects[source].clone_into(&mut operator.conditional);
        changes[source].clone_into(&mut operator.changes);
    }

    fn add(&mut self, operator: &mut Operator, role: Role, duration: f64) {
        if !self.sketch.task.normalise(&mut operator.needs) {
            return;
        }
        let arithmetic = &self.sketch.arithmetic;
        let weight = |change: &(u32, ChangeId)| {
            *self.known_weights.entry(change.1).or_insert_with(|| {
                let gain =
                    self.draft.objective.as_ref().and_then(|objective| arithmetic.gain(objective, change.1));
                gain.and_then(|gain| arithmetic.initial_value(&gain))
                    .map_or(0.0, |gain| number::to_f64(&gain))
            })
        };
        self.timetable.prices.push(operator.changes.iter().map(weight).sum());
        self.durations.push(duration);
        operator.commit(&mut self.sketch.task, self.timetable.roles.len(), 0);
        self.sketch.changes.push(operator.changes.iter().copied());
        self.timetable.roles.push(role);
    }

    fn add_activity(&mut self, instance: Instance, bounds: Option<u32>) -> u32 {
        self.timetable.activities.push(Activity { instance, bounds });
        self.timetable.activities.len() as u32 - 1
    }

    /// A new variable that is false at the start, and must have this value at the end. Returns its fact for true.
    fn flag(&mut self, at_end: bool, layer: Option<u32>) -> FactId {
        let fact = self.sketch.task.add_variable([None, None], 1, layer);
        self.sketch.task.goal.push(FactId(fact.0 + u32::from(!at_end)));
        fact
    }

    fn add_action(&mut self, instance: Instance, stages: &mut [Operator; 3], whole: &mut Operator) {
        let Some(row) = instance.duration else {
            self.load(instance.first, whole);
            let activity = self.add_activity(instance, None);
            return self.add(whole, Role::Whole(activity), 0.0);
        };
        (instance.first.0..)
            .zip(stages.iter_mut())
            .for_each(|(source, stage)| self.load(OperatorId(source), stage));
        let has_flow = !stages[1].changes.is_empty();
        let total = self.total_change(stages);
        let is_compressed = match self.detail {
            Detail::Compressed => has_flow || !self.is_envelope(&stages[0], &stages[2]),
            detail => has_flow && detail == Detail::Split,
        };
        for choice in self.choices(row, total).iter() {
            let activity = self.add_activity(instance, Some(choice.number));
            match is_compressed.then(|| self.compress(stages, choice, whole)).flatten() {
                Some(true) => self.add(whole, Role::Whole(activity), choice.typical),
                Some(false) => {}
                None if has_flow && self.detail != Detail::Simulated => {}
                None => _ = self.split(stages.clone(), choice, activity),
            }
        }
    }

    /// What an action does to the numbers in all, or as much as can be said plainly, if that depends on its duration.
    fn total_change(&mut self, [start, during, end]: &[Operator; 3]) -> Option<ChangeId> {
        let is_flowing = !during.changes.is_empty() && self.detail != Detail::Simulated;
        let changes = || start.changes.iter().chain(&during.changes).chain(&end.changes);
        if !is_flowing && !changes().any(|change| self.sketch.arithmetic.uses_duration(change.1)) {
            return None;
        }
        let [first, rates, last] =
            [start, during, end].map(|stage| self.plain_change(stage).unwrap_or(ChangeId::NONE));
        let middle = self.integral(rates).and_then(|flow| self.then(first, flow));
        Some(middle.and_then(|middle| self.then(middle, last)).unwrap_or(ChangeId::NONE))
    }

    fn split(
        &mut self,
        [mut start, mut during, mut end]: [Operator; 3],
        choice: &Choice,
        activity: u32,
    ) -> Option<()> {
        // A duration that depends on the state is remembered until the end.
        let mut later = choice.value.clone();
        let is_used = during
            .changes
            .iter()
            .chain(&end.changes)
            .any(|change| self.sketch.arithmetic.uses_duration(change.1));
        if let Some(value) = choice.value.as_ref().filter(|value| is_used && value.as_constant().is_none()) {
            let fluent = self.sketch.arithmetic.hidden_fluent();
            for (stage, amount) in [(&mut start, value.clone()), (&mut end, Sum::from(Number::default()))] {
                stage.changes.push((
                    self.always,
                    self.sketch.arithmetic.change(vec![Assignment { fluent, is_additive: false, amount }]),
                ));
            }
            later = Some(Factor::Fluent(fluent).into());
        }
        for (stage, duration) in [(&mut start, &choice.value), (&mut during, &later), (&mut end, &later)] {
            for change in &mut stage.changes {
                change.1 = self.lasting(change.1, duration.as_ref())?;
            }
        }
        start.needs.extend(&choice.needs);
        // Happenings of one instant may supply each other's invariants, so a proof cannot make these preconditions.
        let (mut watched, change) = (Vec::new(), self.plain_change(&start));
        for &fact in &during.needs {
            let is_atom = self.sketch.task.is_atom(FactId(fact.0 & !1)) && !self.sketch.task.is_derived(fact);
            let regressed = if self.detail == Detail::Relaxed {
                Regressed::Involved
            } else {
                self.regress(fact, &start, change)
            };
            match regressed {
                Regressed::Fact(fact) => start.needs.push(fact),
                Regressed::Constant(holds) => holds.then_some(())?,
                Regressed::Involved => {}
            }
            // The ends of an instant can be put before the timed literal that closes their window.
            let atom = self.sketch.task.atom(FactId(fact.0 & !1));
            if self.detail == Detail::Relaxed && atom.is_some_and(|atom| self.is_timed[atom.predicate]) {
                end.needs.push(fact);
            }
            let is_scheduled =
                is_atom && self.detail != Detail::Simulated && !matches!(regressed, Regressed::Involved);
            if is_scheduled { end.needs.push(fact) } else { watched.push(fact) }
        }
        let running = self.flag(false, None);
        let opposite = |fact: FactId| FactId(fact.0 ^ 1);
        self.breaches.extend(
            watched.into_iter().map(|fact| self.sketch.conditions.intern(&[opposite(fact), running]).0),
        );
        let add =
            |own: &mut Self, stage: &Operator, needs: FactId, effect: Option<FactId>, role, duration| {
                let mut operator = stage.clone();
                operator.needs.push(needs);
                operator.effects.extend(effect);
                own.add(&mut operator, role, duration);
            };
        add(self, &start, opposite(running), Some(running), Role::Start(activity), choice.typical);
        add(self, &end, running, Some(opposite(running)), Role::End(activity), 0.0);
        if !during.changes.is_empty() {
            during.needs.clear();
            add(self, &during, running, None, Role::Flow(activity), 0.0);
        }
        if self.detail == Detail::Relaxed {
            let copies = self.flag(false, None);

            add(self, &start, running, Some(copies), Role::StartCopy(activity), choice.typical);
            for effect in [None, Some(opposite(copies))] {
                add(self, &end, copies, effect, Role::EndCopy(activity), 0.0);
            }
        }
        Some(())
    }

    /// Adds the timed events that are not just windows, to happen in order. Says whether they all can.
    fn add_events(&mut self, model: &Model) -> bool {
        let (mut operator, mut previous) = (Operator::default(), None);
        for ((index, event), source) in (0..).zip(&model.events).zip(&self.draft.events) {
            let Some(source) = *source else { return false };
            let mut matters = false;
            event.effect.each_leaf(&mut |leaf| {
                matters |= !matches!(leaf, Effect::Add(atom) | Effect::Delete(atom) if self.timetable.is_window[atom.predicate]);
            });
            if matters {
                self.load(source, &mut operator);
                let done = self.flag(true, None);
                operator.needs.extend([FactId(done.0 + 1)].into_iter().chain(previous.replace(done)));
                operator.effects.push(done);
                self.add(&mut operator, Role::Event(index), 0.0);
            }
        }
        true
    }

    fn finish(mut self, budget: &mut Budget) -> Result<Option<(Task, Timetable<'a>)>, Stop> {
        let top = self.sketch.task.layers.iter().flatten().max().map_or(0, |layer| layer + 1);
        let broken = (!self.breaches.is_empty()).then(|| self.flag(false, Some(top)));
        let task = &mut self.sketch.task;
        task.axioms.extend(
            broken.iter().flat_map(|&head| self.breaches.iter().map(move |&body| Axiom { head, body })),
        );
        let Timetable { prices, tick_price, .. } = &self.timetable;
        let weight = |(price, duration): (&f64, &f64)| {
            (price + duration * tick_price * TICKS_PER_UNIT as f64).clamp(0.0, 1e100)
        };
        let weights: Vec<_> = prices.iter().zip(&self.durations).map(weight).collect();
        let mean = weights.iter().sum::<f64>() / weights.len() as f64;
        task.costs = weights
            .iter()
            .map(|weight| if mean > 0.0 { (weight / mean * MEAN_COST) as u64 + 1 } else { 1 })
            .collect();
        let cost_per_tick = if mean > 0.0 { tick_price / mean * MEAN_COST } else { 0.0 };
        let arithmetic = &mut self.sketch.arithmetic;
        let defined = self
            .draft
            .objective
            .clone()
            .map(|objective| arithmetic.test(objective.times(&Number::default()), false));
        let mut goal = std::mem::take(&mut task.goal);
        defined.map(|test| self.sketch.require(test, &mut goal));
        self.sketch.task.normalise(&mut goal);
        self.sketch.task.goal = goal;
        let Some((task, images)) = self.sketch.finish(&self.draft.candidates, &self.probes, budget)? else {
            return Ok(None);
        };
        let roles = task.origins.iter().map(|&origin| self.timetable.roles[origin as usize]).collect();
        let prices = task.origins.iter().map(|&origin| self.timetable.prices[origin as usize]).collect();
        let broken = broken.and_then(|fact| images[fact].fact());
        Ok(Some((task, Timetable { roles, prices, broken, cost_per_tick, ..self.timetable })))
    }
}
