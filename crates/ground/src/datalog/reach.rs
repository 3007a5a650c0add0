//! The atoms and schema instances that are reachable when nothing is ever deleted.
//!
//! Semi-naive evaluation, one atom at a time. Atoms are stamped in order of discovery. An atom is joined only
//! with those up to its own stamp, and with strictly older ones in earlier places of the body, so each instance
//! of a rule is found exactly once and needs no duplicate test.
//!
//! Negative and universal conditions on changing atoms are taken as true: the result may be too large, never
//! too small.

use planward_base::{Budget, Stop};
use planward_model::{Arguments, ObjectId, TypeId, VariableId};
use rustc_hash::FxHashMap;

use super::{Body, Database, Join, Relation};
use crate::normal::{Normal, Pattern, Query, Schema, variables_of};

/// The objects for the parameters of a schema's instances, one instance after the other.
#[derive(Clone, Default)]
pub struct Instances {
    pub count: usize,
    pub objects: Vec<ObjectId>,
}

pub struct Reached {
    /// Static atoms have stamp zero; the others count from one.
    pub database: Database,
    /// The relation and row for each stamp from one.
    pub atoms: Vec<(u32, u32)>,
    /// The stamps up to this are the initial state.
    pub initial: usize,
    pub instances: Vec<Instances>,
}

struct Rule<'a> {
    types: &'a [TypeId],
    body: Body,
    /// Atoms without variables. The rule sleeps until all are reached.
    gates: Vec<Pattern>,
    heads: Vec<Pattern>,
    /// The variables that matter to the heads or the schema.
    wanted: Vec<VariableId>,
    schema: Option<usize>,
    /// For each atom of the body, the join of the others.
    joins: Vec<Option<Join>>,
}

struct Program<'a> {
    normal: &'a Normal<'a>,
    rules: Vec<Rule<'a>>,
    reached: Reached,
    /// For each relation, the places in the bodies of awake rules where it stands.
    triggers: Vec<Vec<(usize, usize)>>,
    sleepers: Vec<FxHashMap<Arguments, Vec<usize>>>,
    /// How many more atoms and instances are allowed.
    room: usize,
    binding: Vec<ObjectId>,
    answers: Vec<ObjectId>,
}

/// The reachable part of a model, unless it has more than `size` atoms and instances.
pub fn reach(normal: &Normal, size: usize, budget: &mut Budget) -> Result<Option<Reached>, Stop> {
    let database = Relation::of_static_atoms(normal.model, budget)?;
    let reached = Reached {
        database,
        atoms: Vec::new(),
        initial: 0,
        instances: vec![Instances::default(); normal.schemas.len()],
    };
    let mut program = Program {
        normal,
        rules: Vec::new(),
        reached,
        triggers: Vec::new(),
        sleepers: Vec::new(),
        room: size,
        binding: Vec::new(),
        answers: Vec::new(),
    };
    for schema in 0..normal.schemas.len() {
        budget.tick(500)?;
        program.add_schema(schema);
    }
    match program.run(budget) {
        Err(Stop::Effort) if program.room == 0 => Ok(None),
        result => result.map(|()| Some(program.reached)),
    }
}

impl<'a> Program<'a> {
    fn add_schema(&mut self, index: usize) {
        let schema = &self.normal.schemas[index];
        let types = &schema.types[..];
        let mut body = self.relax(&schema.condition, types);
        let [invariant, end] = &schema.later[..] else { return self.add_stage(schema, body, Some(index)) };
        let later = [invariant, end].map(|stage| self.relax(&stage.condition, types));
        // What a start adds may be needed before its end, so it must not wait for the later conditions.
        if !schema.adds.is_empty() || schema.blocks.iter().any(|block| !block.adds.is_empty()) {
            let mut start = body.clone();
            let is_static = |atom: &&Pattern| self.normal.is_static(atom.relation);
            start.atoms.extend(later.iter().flat_map(|body| &body.atoms).filter(is_static).cloned());
            self.add_stage(schema, start, None);
        }
        for later in later {
            body.atoms.extend(later.atoms.into_iter().filter(|atom| !schema.condition.atoms.contains(atom)));
            body.negated.extend(later.negated);
            body.equalities.extend(later.equalities);
        }
        self.add_stage(end, body, Some(index));
    }

    /// Adds the rules by which `stage` adds atoms wherever `body` holds.
    fn add_stage(&mut self, stage: &'a Schema, body: Body, schema: Option<usize>) {
        let (types, parameters) = (&stage.types[..], &stage.condition.variables);
        let mut heads = stage.adds.clone();
        let mut applies = None;
        for block in stage.blocks.iter().filter(|block| !block.adds.is_empty()) {
            let mut body = self.relax(&block.when, types);
            body.atoms.push(applies.get_or_insert_with(|| self.auxiliary(parameters, types)).clone());
            body.variables.extend(parameters);
            self.add_rule(types, body, block.adds.clone(), None);
        }
        heads.extend(applies);
        self.add_rule(types, body, heads, schema);
    }

    fn auxiliary(&mut self, variables: &[VariableId], types: &[TypeId]) -> Pattern {
        self.reached
            .database
            .push(Relation::new(self.normal.model, variables.iter().map(|&variable| types[variable])));
        Pattern::over(self.reached.database.len() - 1, variables.iter().copied())
    }

    /// A conjunction that `query` implies. A disjunction becomes a relation over the variables that all its
    /// alternatives constrain; the others would only multiply its rows.
    fn relax(&mut self, query: &Query, types: &'a [TypeId]) -> Body {
        let mut body = Body::relaxed(query, self.normal);
        for (_, alternatives) in query.nested.iter().filter(|(some, _)| *some) {
            let bodies: Vec<_> =
                alternatives.iter().map(|alternative| self.relax(alternative, types)).collect();
            if bodies.iter().any(|body| body.atoms.is_empty()) {
                continue;
            }
            let mut shared = bodies.first().map(|body| variables_of(&body.atoms)).unwrap_or_default();
            shared.retain(|variable| {
                bodies.iter().all(|body| {
                    !body.variables.contains(variable) && variables_of(&body.atoms).contains(variable)
                })
            });
            let head = self.auxiliary(&shared, types);
            for mut body in bodies {
                body.narrow_to_atoms();
                self.add_rule(types, body, vec![head.clone()], None);
            }
            body.atoms.push(head);
        }
        body
    }

    fn add_rule(&mut self, types: &'a [TypeId], mut body: Body, heads: Vec<Pattern>, schema: Option<usize>) {
        let gates = body.atoms.extract_if(.., |atom| atom.variables().next().is_none()).collect();
        let wanted = if schema.is_some() { body.variables.clone() } else { variables_of(&heads) };
        self.rules.push(Rule {
            types,
            joins: vec![None; body.atoms.len()],
            body,
            gates,
            heads,
            wanted,
            schema,
        });
        self.binding.resize(self.binding.len().max(types.len()), ObjectId::default());
    }

    fn run(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        self.triggers = vec![Vec::new(); self.reached.database.len()];
        self.sleepers = vec![FxHashMap::default(); self.reached.database.len()];
        for atom in
            self.normal.model.init.iter().filter(|atom| !self.normal.is_static(atom.predicate.index()))
        {
            budget.tick(10)?;
            self.reached.insert(atom.predicate.index(), atom.arguments.iter().copied());
        }
        self.reached.initial = self.reached.atoms.len();
        let mut stamp = self.reached.initial as u32;
        (0..self.rules.len()).try_for_each(|rule| self.wake(rule, stamp, budget))?;
        while let Some(&(relation, row)) = self.reached.atoms.get(stamp as usize) {
            stamp += 1;
            budget.report([("atoms", u64::from(stamp)), ("", 0)]);
            budget.tick(5)?;
            let (relation, row) = (relation as usize, row as usize);
            for trigger in 0..self.triggers[relation].len() {
                self.trigger(self.triggers[relation][trigger], row, stamp, budget)?;
            }
            if !self.sleepers[relation].is_empty() {
                let sleepers = self.sleepers[relation].remove(self.reached.database[relation].row(row));
                sleepers.into_iter().flatten().try_for_each(|rule| self.wake(rule, stamp, budget))?;
            }
        }
        Ok(())
    }

    /// Passes the rule's open gates. Behind the last, joins the whole body.
    fn wake(&mut self, index: usize, horizon: u32, budget: &mut Budget) -> Result<(), Stop> {
        let rule = &mut self.rules[index];
        while let Some(gate) = rule.gates.pop() {
            if self.reached.database[gate.relation].find(gate.resolve(&[])).is_none() {
                self.sleepers[gate.relation].entry(gate.resolve(&[]).collect()).or_default().push(index);
                return Ok(());
            }
        }
        for (place, atom) in rule.body.atoms.iter().enumerate() {
            self.triggers[atom.relation].push((index, place));
        }
        budget.tick(100 + 10 * rule.body.atoms.len() * rule.body.variables.len())?;
        let join =
            Join::new(&rule.body, rule.types, &rule.wanted, 0, self.normal.model, &mut self.reached.database);
        self.fire(index, &join, horizon, budget)
    }

    fn trigger(
        &mut self,
        (index, place): (usize, usize),
        row: usize,
        stamp: u32,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        budget.tick(3)?;
        let (rule, model) = (&mut self.rules[index], self.normal.model);
        let atom = &rule.body.atoms[place];
        let tuple = self.reached.database[atom.relation].row(row);
        if !atom.unify(tuple, rule.types, model, &mut self.binding) {
            return Ok(());
        }
        let join = rule.joins[place].take().unwrap_or_else(|| {
            Join::new(
                &rule.body.without(place),
                rule.types,
                &rule.wanted,
                place,
                model,
                &mut self.reached.database,
            )
        });
        self.fire(index, &join, stamp, budget)?;
        self.rules[index].joins[place] = Some(join);
        Ok(())
    }

    fn fire(&mut self, index: usize, join: &Join, horizon: u32, budget: &mut Budget) -> Result<(), Stop> {
        let Self { rules, reached, binding, answers, room, .. } = self;
        let rule = &rules[index];
        join.prepare(&mut reached.database, budget)?;
        answers.clear();
        let mut count = 0;
        join.run(self.normal.model, &reached.database, horizon, binding, budget, &mut |binding, _| {
            let is_known =
                |head: &Pattern| reached.database[head.relation].find(head.resolve(binding)).is_some();
            if rule.schema.is_some() || !rule.heads.iter().all(is_known) {
                *room = room.checked_sub(1).ok_or(Stop::Effort)?;
                answers.extend(rule.wanted.iter().map(|&variable| binding[variable]));
                count += 1;
            }
            Ok(true)
        })?;
        for answer in 0..count {
            budget.tick(3 + 3 * rule.heads.len())?;
            let objects = &answers[answer * rule.wanted.len()..];
            rule.wanted.iter().zip(objects).for_each(|(&variable, &object)| binding[variable] = object);
            for head in &rule.heads {
                if reached.insert(head.relation, head.resolve(binding)) {
                    *room = room.checked_sub(1).ok_or(Stop::Effort)?;
                }
            }
        }
        if let Some(schema) = rule.schema {
            reached.instances[schema].count += count;
            reached.instances[schema].objects.extend_from_slice(answers);
        }
        Ok(())
    }
}

impl Reached {
    #[inline]
    fn insert(&mut self, relation: usize, tuple: impl Iterator<Item = ObjectId> + Clone) -> bool {
        let rows = &mut self.database[relation];
        let is_new = rows.insert(tuple, self.atoms.len() as u32 + 1);
        if is_new {
            self.atoms.push((relation as u32, rows.len() as u32 - 1));
        }
        is_new
    }
}
