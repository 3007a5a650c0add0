//! Answers the model's queries in one state, held as a database.

use planward_base::{Budget, Stop};
use planward_ground::Costs;
use planward_ground::datalog::{Body, Database, Emit, Join, Relation};
use planward_ground::normal::{Normal, Query, Schema, variables_of};
use planward_model::{ObjectId, VariableId};

#[derive(Clone)]
pub struct Evaluator<'a> {
    pub normal: &'a Normal<'a>,
    pub database: Database,
    /// By query id, then those of [`Self::add_join`].
    joins: Vec<Join>,
    /// The rules, grouped by stratum, lowest first.
    strata: Vec<Vec<&'a Schema<'a>>>,
}

impl<'a> Evaluator<'a> {
    /// Plans all queries for databases that look like the initial state.
    pub fn new(normal: &'a Normal<'a>, costs: &Costs, budget: &mut Budget) -> Result<Self, Stop> {
        let (model, mut database) = (normal.model, Relation::of_static_atoms(normal.model, budget)?);
        for atom in model.init.iter().filter(|atom| model.predicates[atom.predicate].changes) {
            database[atom.predicate].insert(atom.arguments.iter().copied(), 0);
        }
        let mut joins = vec![Join::default(); normal.queries];
        for (index, schema) in normal.schemas.iter().chain([&normal.goal]).enumerate() {
            // Instances that differ only in parameters that change nothing are one step.
            let mut wanted = variables_of(schema.adds.iter().chain(&schema.deletes));
            if !schema.blocks.is_empty() {
                wanted = VariableId::all(schema.types.len()).collect();
            } else if index < normal.actions().len() {
                wanted.extend(costs.variables(index));
            }
            let mut queries = Vec::new();
            schema
                .blocks
                .iter()
                .map(|block| &block.when)
                .chain([&schema.condition])
                .for_each(|root| root.each(&mut |query| queries.push(query)));
            for query in queries {
                budget.tick(100 + 10 * query.atoms.len() * query.variables.len())?;
                let is_root = query.id == schema.condition.id
                    || schema.blocks.iter().any(|block| block.when.id == query.id);
                joins[query.id] = Join::new(
                    &Body::new(query),
                    &schema.types,
                    if is_root { &wanted } else { &[] },
                    0,
                    model,
                    &mut database,
                );
            }
        }
        let stratum = |rule: &&Schema| model.predicates[rule.adds[0].relation].stratum;
        let mut rules: Vec<_> = normal.schemas[normal.actions().len()..].iter().collect();
        rules.sort_by_key(stratum);
        let strata =
            rules.chunk_by(|left, right| stratum(left) == stratum(right)).map(<[_]>::to_vec).collect();
        Ok(Self { normal, database, joins, strata })
    }

    /// Plans a search for one answer to `body`, and returns its number.
    pub fn add_join(&mut self, body: &Body, schema: &Schema) -> usize {
        self.joins.push(Join::new(body, &schema.types, &[], 0, self.normal.model, &mut self.database));
        self.joins.len() - 1
    }

    /// Computes the derived atoms and updates the indexes. Call it after changing the database.
    pub fn refresh(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        self.strata.iter().flatten().for_each(|rule| self.database[rule.adds[0].relation].clear());
        for stratum in 0..self.strata.len() {
            let mut grew = true;
            while std::mem::take(&mut grew) {
                for rule in self.strata[stratum].clone() {
                    self.update_indexes(budget)?;
                    let (head, mut found) = (&rule.adds[0], Vec::new());
                    self.answers(
                        rule.condition.id,
                        &rule.condition,
                        &mut vec![ObjectId::default(); rule.types.len()],
                        budget,
                        &mut |binding, _| {
                            found.push(binding[..head.terms.len()].to_vec());
                            Ok(true)
                        },
                    )?;
                    found.into_iter().for_each(|tuple| {
                        grew |= self.database[head.relation].insert(tuple.iter().copied(), 0)
                    });
                }
            }
        }
        self.update_indexes(budget)
    }

    fn update_indexes(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        self.database.iter_mut().try_for_each(|relation| relation.update_indexes(budget))
    }

    /// Runs the join with this number, and emits the answers that also satisfy what is nested in `query`.
    pub fn answers(
        &self,
        join: usize,
        query: &Query,
        binding: &mut [ObjectId],
        budget: &mut Budget,
        emit: &mut Emit,
    ) -> Result<bool, Stop> {
        self.joins[join].run(
            self.normal.model,
            &self.database,
            u32::MAX,
            binding,
            budget,
            &mut |binding, budget| {
                for (some, alternatives) in &query.nested {
                    let mut found = false;
                    for alternative in alternatives {
                        found = found || self.holds(alternative.id, alternative, binding, budget)?;
                    }
                    if found != *some {
                        return Ok(false);
                    }
                }
                emit(binding, budget)
            },
        )
    }

    /// Whether [`Self::answers`] finds any.
    pub fn holds(
        &self,
        join: usize,
        query: &Query,
        binding: &mut [ObjectId],
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        self.answers(join, query, binding, budget, &mut |_, _| Ok(true))
    }
}
