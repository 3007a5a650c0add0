//! Builds the first ground task, with one binary variable for each reachable atom.
//!
//! Each distinct ground disjunction becomes a derived variable with one axiom for each alternative, so the task
//! stays linear in the size of the expanded formulas.

use std::sync::Arc;

use planward_base::{Budget, Interner, Stop};
use planward_model::ObjectId;

use crate::datalog::Reached;
use crate::formula::{Expander, Formula};
use crate::normal::{Normal, Query, Schema};
use crate::task::Labels;
use crate::{Axiom, ConditionalEffect, Costs, FactId, Grounding, Task};

/// Flat arrays count their items in 32 bits.
const MAX_ITEMS: usize = 1 << 31;

#[derive(Default)]
struct Builder {
    task: Task,
    conditions: Interner<FactId>,
    /// Sets of conditions, and the fact that says that one of them holds.
    disjunctions: Interner<usize>,
    disjunction_facts: Vec<FactId>,
    precondition: Vec<FactId>,
    effects: Vec<FactId>,
    conditional: Vec<ConditionalEffect>,
}

fn is_delete(fact: FactId) -> bool {
    fact.0 & 1 == 1
}

pub fn instantiate(normal: &Normal, reached: Reached, budget: &mut Budget) -> Result<Grounding, Stop> {
    let (mut builder, mut labels) = (Builder::default(), Labels::default());
    for (index, &(relation, row)) in reached.atoms.iter().enumerate() {
        budget.tick(10)?;
        let predicate = normal.model.predicates.get(relation as usize);
        let objects = reached.database[relation as usize].row(row as usize).iter().map(|object| object.0);
        let label = predicate.map(|_| labels.atoms.push([relation].into_iter().chain(objects)) as u32);
        builder.task.add_variable(
            [label, None],
            usize::from(index >= reached.initial),
            predicate.and_then(|predicate| predicate.stratum),
        );
    }
    let expander = Expander::new(normal, reached.database, budget)?;
    let mut binding = vec![ObjectId::default(); normal.goal.types.len()];
    let goal = expander.any(std::slice::from_ref(&normal.goal.condition), &mut binding, true, budget)?;
    let Some(goal) = builder.conjunction(goal) else { return Ok(Grounding::Unsolvable) };
    builder.task.goal = goal;

    let mut costs = Costs::new(normal);
    for (index, (schema, instances)) in normal.schemas.iter().zip(reached.instances).enumerate() {
        let arity = schema.condition.variables.len();
        binding.resize(schema.types.len(), ObjectId::default());
        for instance in 0..instances.count {
            budget
                .tick(20 + 4 * (schema.condition.atoms.len() + schema.adds.len() + schema.deletes.len()))?;
            binding[..arity].copy_from_slice(&instances.objects[instance * arity..][..arity]);
            if index >= normal.actions().len() {
                builder.rule(&expander, schema, &mut binding, budget)?;
            } else if builder.operator(&expander, schema, &mut binding, budget)?
                && let Some(class) = costs.class(index, &binding)
            {
                let label = labels
                    .actions
                    .push([index as u32].into_iter().chain(binding[..arity].iter().map(|object| object.0)));
                builder.commit(label, class);
                if builder.items().max(labels.actions.items().len()) > MAX_ITEMS {
                    return Ok(Grounding::TooLarge);
                }
            }
        }
    }
    let mut task = builder.task;
    match costs.scale() {
        Ok((by_class, scale)) => {
            task.costs.iter_mut().for_each(|cost| *cost = by_class[*cost as usize]);
            task.scale = scale;
        }
        Err(refusal) => return Ok(Grounding::Refused(refusal)),
    }
    task.conditions = builder.conditions.into_rows();
    task.labels = Arc::new(labels);
    Ok(Grounding::Task(Box::new(task)))
}

impl Builder {
    fn items(&self) -> usize {
        let task = &self.task;
        task.preconditions.items().len()
            + task.effects.items().len()
            + task.conditional_effects.items().len()
            + self.conditions.rows().items().len()
    }

    /// Facts that together mean `formula`, unless it cannot hold.
    fn conjunction(&mut self, formula: Formula) -> Option<Vec<FactId>> {
        let mut facts = Vec::new();
        (self.conjoin(formula, &mut facts) && self.task.normalise(&mut facts)).then_some(facts)
    }

    fn conjoin(&mut self, formula: Formula, facts: &mut Vec<FactId>) -> bool {
        match formula {
            Formula::Fact(fact) => facts.push(fact),
            Formula::Junction(true, parts) => return parts.into_iter().all(|part| self.conjoin(part, facts)),
            Formula::Junction(false, parts) => {
                let bodies = self.bodies(parts);
                match bodies[..] {
                    [] => return false,
                    [body] => facts.extend(&self.conditions.rows()[body]),
                    _ => facts.push(self.disjunction(&bodies)),
                }
            }
        }
        true
    }

    /// The distinct conditions for those of `alternatives` that can hold.
    fn bodies(&mut self, alternatives: Vec<Formula>) -> Vec<usize> {
        let body = |alternative| self.conjunction(alternative).map(|facts| self.conditions.intern(&facts).0);
        let mut bodies: Vec<_> = alternatives.into_iter().filter_map(body).collect();
        bodies.sort_unstable();
        bodies.dedup();
        bodies
    }

    fn disjunction(&mut self, bodies: &[usize]) -> FactId {
        let (index, is_new) = self.disjunctions.intern(bodies);
        if is_new {
            let facts = bodies.iter().flat_map(|&body| &self.conditions.rows()[body]);
            let above = |&fact: &FactId| {
                Some(self.task.layers[self.task.variable_of[fact]]? + u32::from(is_delete(fact)))
            };
            let layer = facts.filter_map(above).max().unwrap_or(0);
            let head = self.task.add_variable([None, None], 1, Some(layer));
            self.task.axioms.extend(bodies.iter().map(|&body| Axiom { head, body }));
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
        self.task.axioms.extend(bodies.into_iter().map(|body| Axiom { head, body }));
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
        if query.nested.is_empty() {
            expander.literals(query, binding, true, |fact| facts.push(fact));
        } else if !self.conjoin(expander.answer(query, binding, true, budget)?, facts) {
            return Ok(false);
        }
        Ok(self.task.normalise(facts))
    }

    /// Drafts an operator, and says whether it can ever apply.
    fn operator(
        &mut self,
        expander: &Expander,
        schema: &Schema,
        binding: &mut [ObjectId],
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        let mut precondition = std::mem::take(&mut self.precondition);
        let applies = self.condition(expander, &schema.condition, binding, &mut precondition, budget)?;
        self.precondition = precondition;
        self.effects.clear();
        self.conditional.clear();
        if !applies {
            return Ok(false);
        }
        self.effects.extend(schema.adds.iter().filter_map(|atom| expander.fact(atom, binding, true)));
        self.effects.extend(schema.deletes.iter().filter_map(|atom| expander.fact(atom, binding, false)));
        let mut facts = Vec::new();
        for block in &schema.blocks {
            expander.answers(&block.when, binding, budget, &mut |binding, budget| {
                budget.tick(20)?;
                let required =
                    |builder: &Self, fact: FactId| builder.precondition.binary_search(&fact).is_ok();
                if !self.condition(expander, &block.when, binding, &mut facts, budget)?
                    || facts.iter().any(|fact| required(self, FactId(fact.0 ^ 1)))
                {
                    return Ok(());
                }
                facts.retain(|&fact| !required(self, fact));
                let adds = block.adds.iter().filter_map(|atom| expander.fact(atom, binding, true));
                for fact in
                    adds.chain(block.deletes.iter().filter_map(|atom| expander.fact(atom, binding, false)))
                {
                    // "If it is true, delete it" is a plain delete.
                    if facts.is_empty() || is_delete(fact) && facts == [FactId(fact.0 ^ 1)] {
                        self.effects.push(fact);
                    } else {
                        self.conditional
                            .push(ConditionalEffect { fact, condition: self.conditions.intern(&facts).0 });
                    }
                }
                Ok(())
            })?;
        }
        Ok(true)
    }

    /// Adds the drafted operator, with adds beating deletes.
    #[inline]
    fn commit(&mut self, label: usize, cost_class: usize) {
        self.effects.sort_unstable();
        self.effects.dedup_by_key(|fact| fact.0 / 2);
        let always = |fact: FactId| self.effects.binary_search(&fact).is_ok();
        self.conditional.retain(|effect| !always(effect.fact) && !always(FactId(effect.fact.0 & !1)));
        self.conditional
            .sort_unstable_by_key(|effect| (!is_delete(effect.fact), effect.condition, effect.fact));
        self.conditional.dedup();
        self.task.preconditions.push(self.precondition.iter().copied());
        self.task.effects.push(self.effects.iter().copied());
        self.task.conditional_effects.push(self.conditional.iter().copied());
        self.task.costs.push(cost_class as u64);
        self.task.origins.push(label as u32);
    }
}
