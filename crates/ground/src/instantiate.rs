//! Builds the first ground task, with one binary variable for each reachable atom.
//!
//! Each distinct ground disjunction becomes a derived variable with one axiom for each alternative, so the task
//! stays linear in the size of the expanded formulas.

use std::sync::Arc;

use planward_base::{Budget, Interner, Stop};
use planward_model::{Number, ObjectId};

use crate::datalog::{Instances, Reached};
use crate::formula::{Expander, Formula};
use crate::normal::{Normal, Query, Schema};
use crate::numeric::{Instance, Sketch};
use crate::task::Labels;
use crate::{
    Axiom, ChangeId, ConditionalEffect, Costs, Draft, FactId, Grounding, OperatorId, Task, invariants,
};

/// Flat arrays count their items in 32 bits.
const MAX_ITEMS: usize = 1 << 31;

/// An operator over binary variables that is not yet part of a task.
#[derive(Clone, Default)]
pub struct Operator {
    pub needs: Vec<FactId>,
    pub effects: Vec<FactId>,
    pub conditional: Vec<ConditionalEffect>,
    /// Each with the row of its condition.
    pub changes: Vec<(u32, ChangeId)>,
}

impl Operator {
    /// Appends it to `task`, with adds beating deletes. Its changes are left to the caller.
    #[inline]
    pub fn commit(&mut self, task: &mut Task, origin: usize, cost: u64) {
        self.effects.sort_unstable();
        self.effects.dedup_by_key(|fact| fact.0 / 2);
        let always = |fact: FactId| self.effects.binary_search(&fact).is_ok();
        self.conditional.retain(|effect| !always(effect.fact) && !always(FactId(effect.fact.0 & !1)));
        self.conditional
            .sort_unstable_by_key(|effect| (!is_delete(effect.fact), effect.condition, effect.fact));
        self.conditional.dedup();
        task.preconditions.push(self.needs.iter().copied());
        task.effects.push(self.effects.iter().copied());
        task.conditional_effects.push(self.conditional.iter().copied());
        task.costs.push(cost);
        task.origins.push(origin as u32);
    }
}

#[derive(Default)]
struct Builder {
    sketch: Sketch,
    labels: Labels,
    /// Whether updates are changes to the state, and not only costs.
    is_numeric: bool,
    /// Sets of conditions, and the fact that says that one of them holds.
    disjunctions: Interner<usize>,
    disjunction_facts: Vec<FactId>,
    /// Ground updates, each with the row of its condition.
    updates: Vec<(usize, usize)>,
}

fn is_delete(fact: FactId) -> bool {
    fact.0 & 1 == 1
}

/// The task of a classical model.
pub fn instantiate(normal: &Normal, mut reached: Reached, budget: &mut Budget) -> Result<Grounding, Stop> {
    let instances = std::mem::take(&mut reached.instances);
    let Some((mut builder, expander)) = Builder::new(normal, reached, false, budget)? else {
        return Ok(Grounding::Unsolvable);
    };
    let (mut costs, mut operator) = (Costs::new(normal), Operator::default());
    let fits = builder.each_instance(&expander, &instances, budget, |builder, index, binding, budget| {
        if builder.operator(&expander, &normal.schemas[index], binding, &mut operator, budget)?
            && let Some(class) = costs.class(index, binding)
        {
            let label = builder.label(normal, index, binding);
            operator.commit(&mut builder.sketch.task, label, class as u64);
        }
        Ok(())
    })?;
    let mut task = builder.sketch.task;
    match costs.scale() {
        _ if !fits => return Ok(Grounding::TooLarge),
        Some((by_class, scale)) => {
            task.costs.iter_mut().for_each(|cost| *cost = by_class[*cost as usize]);
            task.scale = scale;
        }
        None => return Ok(Grounding::NegativeCost),
    }
    task.conditions = builder.sketch.conditions.into_rows();
    task.labels = Arc::new(builder.labels);
    Ok(Grounding::Task(Box::new(task)))
}

/// The draft of any model, unless it has no plan.
pub fn draft(normal: &Normal, mut reached: Reached, budget: &mut Budget) -> Result<Option<Draft>, Stop> {
    let (model, instances) = (normal.model, std::mem::take(&mut reached.instances));
    let Some((mut builder, expander)) = Builder::new(normal, reached, true, budget)? else { return Ok(None) };
    let (mut actions, mut events, mut operators) = (Vec::new(), Vec::new(), <[Operator; 3]>::default());
    let fits = builder.each_instance(&expander, &instances, budget, |builder, index, binding, budget| {
        let schema = &normal.schemas[index];
        let duration = if schema.later.is_empty() {
            None
        } else {
            expander.binder.borrow_mut().duration(index, binding)
        };
        let mut applies = duration.is_some() || schema.later.is_empty();
        for (stage, operator) in schema.stages().zip(&mut operators) {
            applies = applies && builder.operator(&expander, stage, binding, operator, budget)?;
        }
        let first = OperatorId::new(builder.sketch.task.operator_count());
        match index < model.actions.len() {
            true => actions.extend(applies.then_some(Instance { first, duration })),
            false => events.push(applies.then_some(first)),
        }
        if applies {
            let label = builder.label(normal, index, binding);
            for operator in &mut operators[..=schema.later.len()] {
                operator.commit(&mut builder.sketch.task, label, 0);
                builder.sketch.changes.push(operator.changes.iter().copied());
            }
        }
        Ok(())
    })?;
    let (mut arithmetic, durations) = expander.binder.into_inner().into_parts();
    let objective = model.metric.as_ref().map(|metric| {
        let sign = Number::from_integer(if metric.maximize { -1 } else { 1 }.into());
        Some(arithmetic.sum(model, &metric.expression, &[])?.times(&sign))
    });
    if !fits {
        return Err(Stop::Memory);
    }
    if objective == Some(None) {
        return Ok(None);
    }
    let (mut sketch, objective) = (builder.sketch, objective.flatten());
    (sketch.arithmetic, sketch.keeps_everything) = (arithmetic, normal.keeps_everything);
    sketch.keeps_totals = normal.keeps_totals;
    sketch.task.labels = Arc::new(builder.labels);
    Ok(Some(Draft {
        sketch,
        actions,
        events,
        durations,
        objective,
        candidates: invariants::candidates(normal, budget)?,
    }))
}

impl Builder {
    /// The variables and the goal, unless that cannot hold.
    fn new<'a>(
        normal: &'a Normal,
        reached: Reached,
        is_numeric: bool,
        budget: &mut Budget,
    ) -> Result<Option<(Self, Expander<'a>)>, Stop> {
        let mut builder = Self { is_numeric, ..Self::default() };
        for (index, &(relation, row)) in reached.atoms.iter().enumerate() {
            budget.tick(10)?;
            let predicate = normal.model.predicates.get(relation as usize);
            let objects = reached.database[relation as usize].row(row as usize).iter().map(|object| object.0);
            let label =
                predicate.map(|_| builder.labels.atoms.push([relation].into_iter().chain(objects)) as u32);
            builder.sketch.task.add_variable(
                [label, None],
                usize::from(index >= reached.initial),
                predicate.and_then(|predicate| predicate.stratum),
            );
        }
        let expander = Expander::new(normal, reached.database, budget)?;
        let mut binding = vec![ObjectId::default(); normal.goal.types.len()];
        let goal = expander.any(std::slice::from_ref(&normal.goal.condition), &mut binding, true, budget)?;
        let Some(goal) = builder.conjunction(goal) else { return Ok(None) };
        builder.sketch.task.goal = goal;
        Ok(Some((builder, expander)))
    }

    /// Adds the axioms, and visits each instance of the other schemas. Says whether the task stayed within its size.
    #[inline]
    fn each_instance(
        &mut self,
        expander: &Expander,
        instances: &[Instances],
        budget: &mut Budget,
        mut visit: impl FnMut(&mut Self, usize, &mut [ObjectId], &mut Budget) -> Result<(), Stop>,
    ) -> Result<bool, Stop> {
        let (normal, mut binding) = (expander.normal, Vec::new());
        let rules = normal.actions().len()..normal.actions().len() + normal.model.rules.len();
        for (index, (schema, instances)) in normal.schemas.iter().zip(instances).enumerate() {
            let arity = schema.condition.variables.len();
            let size: usize = schema
                .stages()
                .map(|stage| 5 + stage.condition.atoms.len() + stage.adds.len() + stage.deletes.len())
                .sum();
            binding.resize(schema.types.len(), ObjectId::default());
            for instance in 0..instances.count {
                budget.tick(4 * size)?;
                binding[..arity].copy_from_slice(&instances.objects[instance * arity..][..arity]);
                if rules.contains(&index) {
                    self.rule(expander, schema, &mut binding, budget)?;
                } else {
                    visit(self, index, &mut binding, budget)?;
                }
                if self.items() > MAX_ITEMS {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    #[inline]
    fn label(&mut self, normal: &Normal, index: usize, binding: &[ObjectId]) -> usize {
        let arguments = &binding[..normal.schemas[index].condition.variables.len()];
        self.labels.actions.push([index as u32].into_iter().chain(arguments.iter().map(|object| object.0)))
    }

    fn items(&self) -> usize {
        let task = &self.sketch.task;
        task.preconditions.items().len()
            + task.effects.items().len()
            + task.conditional_effects.items().len()
            + self.sketch.conditions.rows().items().len()
            + self.labels.actions.items().len()
    }

    /// Facts that together mean `formula`, unless it cannot hold.
    fn conjunction(&mut self, formula: Formula) -> Option<Vec<FactId>> {
        let mut facts = Vec::new();
        (self.conjoin(formula, &mut facts) && self.sketch.task.normalise(&mut facts)).then_some(facts)
    }

    fn conjoin(&mut self, formula: Formula, facts: &mut Vec<FactId>) -> bool {
        match formula {
            Formula::Fact(fact) => facts.push(fact),
            Formula::Threshold(threshold) => facts.push(self.sketch.fact(threshold)),
            Formula::Junction(true, parts) => return parts.into_iter().all(|part| self.conjoin(part, facts)),
            Formula::Junction(false, parts) => {
                let bodies = self.bodies(parts);
                match bodies[..] {
                    [] => return false,
                    [body] => facts.extend(&self.sketch.conditions.rows()[body]),
                    _ => facts.push(self.disjunction(&bodies)),
                }
            }
        }
        true
    }

    /// The distinct conditions for those of `alternatives` that can hold.
    fn bodies(&mut self, alternatives: Vec<Formula>) -> Vec<usize> {
        let body =
            |alternative| self.conjunction(alternative).map(|facts| self.sketch.conditions.intern(&facts).0);
        let mut bodies: Vec<_> = alternatives.into_iter().filter_map(body).collect();
        bodies.sort_unstable();
        bodies.dedup();
        bodies
    }

    fn disjunction(&mut self, bodies: &[usize]) -> FactId {
        let (index, is_new) = self.disjunctions.intern(bodies);
        if is_new {
            let facts = bodies.iter().flat_map(|&body| &self.sketch.conditions.rows()[body]);
            let above = |&fact: &FactId| {
                Some(
                    self.sketch.task.layers[self.sketch.task.variable_of[fact]]? + u32::from(is_delete(fact)),
                )
            };
            let layer = facts.filter_map(above).max().unwrap_or(0);
            let head = self.sketch.task.add_variable([None, None], 1, Some(layer));
            self.sketch.task.axioms.extend(bodies.iter().map(|&body| Axiom { head, body }));
            self.disjunction_facts.push(head);
        }
        self.disjunction_facts[index]
    }

    fn rule(
        &mut self,
        expander: &Expander,
        schema: &Schema,
        binding: &mut [ObjectId],
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let head =
            expander.fact(&schema.adds[0], binding, true).expect("the head of a reachable rule is reachable");
        let alternatives = match expander.answer(&schema.condition, binding, true, budget)? {
            Formula::Junction(false, parts) => parts,
            other => vec![other],
        };
        let bodies = self.bodies(alternatives);
        self.sketch.task.axioms.extend(bodies.into_iter().map(|body| Axiom { head, body }));
        Ok(())
    }

    /// Fills `facts` with what an answer to `query` needs, and says whether that can hold.
    #[inline]
    fn condition(
        &mut self,
        expander: &Expander,
        query: &Query,
        binding: &mut [ObjectId],
        facts: &mut Vec<FactId>,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        facts.clear();
        if query.nested.is_empty() && query.comparisons.is_empty() {
            expander.literals(query, binding, true, |fact| facts.push(fact));
        } else if !self.conjoin(expander.answer(query, binding, true, budget)?, facts) {
            return Ok(false);
        }
        Ok(self.sketch.task.normalise(facts))
    }

    /// Fills in `operator`, and says whether it can ever apply.
    fn operator(
        &mut self,
        expander: &Expander,
        schema: &Schema,
        binding: &mut [ObjectId],
        operator: &mut Operator,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        let Operator { needs, effects, conditional, changes } = operator;
        effects.clear();
        conditional.clear();
        changes.clear();
        self.updates.clear();
        if !self.condition(expander, &schema.condition, binding, needs, budget)?
            || !self.note_updates(expander, &schema.updates, binding, &[])
        {
            return Ok(false);
        }
        effects.extend(schema.adds.iter().filter_map(|atom| expander.fact(atom, binding, true)));
        effects.extend(schema.deletes.iter().filter_map(|atom| expander.fact(atom, binding, false)));
        let (mut facts, mut forbidden) = (Vec::new(), Vec::new());
        for block in &schema.blocks {
            expander.answers(&block.when, binding, budget, &mut |binding, budget| {
                budget.tick(20)?;
                let required = |fact: FactId| needs.binary_search(&fact).is_ok();
                if !self.condition(expander, &block.when, binding, &mut facts, budget)?
                    || facts.iter().any(|fact| required(FactId(fact.0 ^ 1)))
                {
                    return Ok(());
                }
                facts.retain(|&fact| !required(fact));
                if !self.note_updates(expander, &block.updates, binding, &facts) {
                    forbidden.push(facts.iter().map(|fact| Formula::Fact(FactId(fact.0 ^ 1))).collect());
                }
                let adds = block.adds.iter().filter_map(|atom| expander.fact(atom, binding, true));
                for fact in
                    adds.chain(block.deletes.iter().filter_map(|atom| expander.fact(atom, binding, false)))
                {
                    // "If it is true, delete it" is a plain delete.
                    if facts.is_empty() || is_delete(fact) && facts == [FactId(fact.0 ^ 1)] {
                        effects.push(fact);
                    } else {
                        conditional.push(ConditionalEffect {
                            fact,
                            condition: self.sketch.conditions.intern(&facts).0,
                        });
                    }
                }
                Ok(())
            })?;
        }
        self.updates.sort_unstable();
        for group in self.updates.chunk_by(|left, right| left.0 == right.0) {
            budget.tick(30 * group.len())?;
            let updates: Vec<_> = group.iter().map(|update| update.1).collect();
            changes.push((group[0].0 as u32, expander.binder.borrow_mut().change(&updates)));
        }
        // An update that can have no result must not be triggered.
        Ok(forbidden.is_empty()
            || forbidden
                .into_iter()
                .all(|opposites| self.conjoin(Formula::Junction(false, opposites), needs))
                && self.sketch.task.normalise(needs))
    }

    /// Notes updates that happen under `condition`, and says whether all can have a result.
    #[inline]
    fn note_updates(
        &mut self,
        expander: &Expander,
        updates: &[usize],
        binding: &[ObjectId],
        condition: &[FactId],
    ) -> bool {
        if !self.is_numeric || updates.is_empty() {
            return true;
        }
        let (mut found, row) = (Vec::new(), self.sketch.conditions.intern(condition).0);
        let is_defined = expander.binder.borrow_mut().updates(updates, binding, &mut found);
        self.updates.extend(found.into_iter().filter(|_| is_defined).map(|update| (row, update)));
        is_defined
    }
}
