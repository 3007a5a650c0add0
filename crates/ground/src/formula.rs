//! Ground formulas in negation normal form, and how queries expand into them.
//!
//! A quantifier is expanded by a join over the reachable atoms, so it costs as much as it has instances that
//! can matter, not as much as its variables have objects.

use std::cell::RefCell;

use planward_base::{Budget, Stop};
use planward_model::{ObjectId, TypeId};

use crate::FactId;
use crate::datalog::{Body, Database, Join};
use crate::normal::{Normal, Pattern, Query};
use crate::numeric::{Binder, Test};

pub enum Formula {
    Fact(FactId),
    /// A numeric threshold is met.
    Threshold(usize),
    /// A conjunction (with `true`) or a disjunction. When empty, it has that truth value.
    Junction(bool, Vec<Formula>),
}

/// A conjunction or disjunction being collected.
struct Collector {
    conjunctive: bool,
    /// `None` once a part has decided it.
    parts: Option<Vec<Formula>>,
}

impl Collector {
    fn new(conjunctive: bool) -> Self {
        Self { conjunctive, parts: Some(Vec::new()) }
    }

    fn add(&mut self, part: Formula) {
        let Some(parts) = &mut self.parts else { return };
        match part {
            Formula::Junction(conjunctive, inner) if conjunctive == self.conjunctive => parts.extend(inner),
            Formula::Junction(_, inner) if inner.is_empty() => self.parts = None,
            _ => parts.push(part),
        }
    }

    fn finish(self) -> Formula {
        match self.parts {
            None => Formula::Junction(!self.conjunctive, Vec::new()),
            Some(mut parts) if parts.len() == 1 => parts.remove(0),
            Some(parts) => Formula::Junction(self.conjunctive, parts),
        }
    }
}

type Visit<'a> = dyn FnMut(&mut [ObjectId], &mut Budget) -> Result<(), Stop> + 'a;

/// Expands queries over the reachable atoms. The atom with stamp `n + 1` has the facts `2n` (true) and `2n + 1`.
pub struct Expander<'a> {
    pub normal: &'a Normal<'a>,
    pub database: Database,
    joins: Vec<Join>,
    pub binder: RefCell<Binder<'a>>,
}

impl<'a> Expander<'a> {
    pub fn new(normal: &'a Normal<'a>, database: Database, budget: &mut Budget) -> Result<Self, Stop> {
        let mut expander = Self {
            normal,
            database,
            joins: vec![Join::default(); normal.queries],
            binder: RefCell::new(Binder::new(normal)),
        };
        for schema in normal.schemas.iter().flat_map(|schema| schema.stages()) {
            let nested = schema.condition.nested.iter().flat_map(|(_, alternatives)| alternatives);
            for query in nested.chain(schema.blocks.iter().map(|block| &block.when)) {
                expander.compile(query, &schema.types, budget)?;
            }
        }
        expander.compile(&normal.goal.condition, &normal.goal.types, budget)?;
        Ok(expander)
    }

    fn compile(&mut self, root: &Query, types: &[TypeId], budget: &mut Budget) -> Result<(), Stop> {
        let mut queries = Vec::new();
        root.each(&mut |query| queries.push(query));
        for query in queries {
            budget.tick(100)?;
            let body = Body::relaxed(query, self.normal);
            self.joins[query.id] =
                Join::new(&body, types, &query.variables, 0, self.normal.model, &mut self.database);
            self.joins[query.id].prepare(&mut self.database, budget)?;
        }
        Ok(())
    }

    /// The fact that a changing atom has this `value`, if the atom is reachable.
    #[inline]
    pub fn fact(&self, pattern: &Pattern, binding: &[ObjectId], value: bool) -> Option<FactId> {
        if self.normal.is_static(pattern.relation) {
            return None;
        }
        let stamp = self.database[pattern.relation].find(pattern.resolve(binding))?;
        Some(FactId(2 * (stamp - 1) + u32::from(!value)))
    }

    /// The facts that an answer to `query` still needs, nested queries aside; or their opposites.
    #[inline]
    pub fn literals(&self, query: &Query, binding: &[ObjectId], value: bool, mut visit: impl FnMut(FactId)) {
        query.atoms.iter().filter_map(|atom| self.fact(atom, binding, value)).for_each(&mut visit);
        query.negated.iter().filter_map(|atom| self.fact(atom, binding, !value)).for_each(&mut visit);
    }

    /// Visits the bindings under which `query` is not plainly false.
    pub fn answers(
        &self,
        query: &Query,
        binding: &mut [ObjectId],
        budget: &mut Budget,
        visit: &mut Visit,
    ) -> Result<(), Stop> {
        let emit = &mut |binding: &mut [ObjectId], budget: &mut Budget| visit(binding, budget).map(|()| true);
        self.joins[query.id].run(self.normal.model, &self.database, u32::MAX, binding, budget, emit).map(drop)
    }

    /// The formula that says that one answer to `query` has this `value`.
    pub fn answer(
        &self,
        query: &Query,
        binding: &mut [ObjectId],
        value: bool,
        budget: &mut Budget,
    ) -> Result<Formula, Stop> {
        budget.tick(20 + 3 * query.atoms.len())?;
        let mut parts = Collector::new(value);
        self.literals(query, binding, value, |fact| parts.add(Formula::Fact(fact)));
        for &(comparison, wanted) in &query.comparisons {
            budget.tick(100)?;
            let mut tests = Collector::new(wanted == value);
            for test in self.binder.borrow_mut().tests(comparison, wanted == value, binding) {
                tests.add(match test {
                    Test::Constant(holds) => Formula::Junction(holds, Vec::new()),
                    Test::Threshold(threshold) => Formula::Threshold(threshold),
                });
            }
            parts.add(tests.finish());
        }
        for (some, alternatives) in &query.nested {
            if parts.parts.is_some() {
                parts.add(self.any(alternatives, binding, *some == value, budget)?);
            }
        }
        Ok(parts.finish())
    }

    /// The formula that says that "some alternative has an answer" has this `value`.
    pub fn any(
        &self,
        alternatives: &[Query],
        binding: &mut [ObjectId],
        value: bool,
        budget: &mut Budget,
    ) -> Result<Formula, Stop> {
        let mut parts = Collector::new(!value);
        for query in alternatives {
            self.answers(query, binding, budget, &mut |binding, budget| {
                if parts.parts.is_some() {
                    parts.add(self.answer(query, binding, value, budget)?);
                }
                Ok(())
            })?;
        }
        Ok(parts.finish())
    }
}
