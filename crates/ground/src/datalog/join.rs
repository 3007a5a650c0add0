//! Conjunctive queries, answered by nested loops over indexes.
//!
//! The order of the loops is chosen greedily: next comes the atom that is expected to match the fewest rows.
//! Every test runs as soon as its variables are bound.

use planward_base::{Budget, Stop};
use planward_model::{Model, ObjectId, Term, TypeId, VariableId};

use super::Database;
use crate::normal::{Equality, Normal, Pattern, Query, variables_of};

/// A conjunction to be answered.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Body {
    /// The variables to find objects for. All others are bound beforehand.
    pub variables: Vec<VariableId>,
    /// Atoms that must be present.
    pub atoms: Vec<Pattern>,
    /// Atoms that must be absent.
    pub negated: Vec<Pattern>,
    /// Comparisons of terms.
    pub equalities: Vec<Equality>,
}

impl Body {
    /// The conjunction at the top of `query`.
    pub fn new(query: &Query) -> Self {
        Self {
            variables: query.variables.clone(),
            atoms: query.atoms.clone(),
            negated: query.negated.clone(),
            equalities: query.equalities.clone(),
        }
    }

    /// The same, taking for granted that a changing atom can be false.
    pub fn relaxed(query: &Query, normal: &Normal) -> Self {
        let mut body = Self::new(query);
        body.negated.retain(|pattern| normal.is_static(pattern.relation));
        body
    }

    /// What is left to do once the variables of `pattern` are bound.
    pub fn given(mut self, pattern: &Pattern) -> Self {
        self.variables.retain(|&variable| pattern.variables().all(|bound| bound != variable));
        self
    }

    /// What is left to do once the atom at `place` is matched.
    pub fn without(&self, place: usize) -> Self {
        let mut rest = self.clone().given(&self.atoms[place]);
        rest.atoms.remove(place);
        rest
    }

    /// Makes the variables those of the atoms, and drops the tests that need others.
    pub fn narrow_to_atoms(&mut self) {
        self.variables = variables_of(&self.atoms);
        let known = |term: &Term| term.variable().is_none_or(|variable| self.variables.contains(&variable));
        self.negated.retain(|pattern| pattern.terms.iter().all(known));
        self.equalities.retain(|(left, right, _)| known(left) && known(right));
    }
}

#[derive(Clone)]
enum Test {
    /// With whether the row must be older than the horizon, not just as old.
    Present(Pattern, bool),
    Absent(Pattern),
    Equal(Equality),
}

#[derive(Clone)]
enum Source {
    /// The rows of a relation that match `key` in `index`.
    Rows {
        relation: usize,
        index: usize,
        key: Vec<Term>,
        older: bool,
        binds: Vec<(usize, VariableId, TypeId)>,
        repeats: Vec<(usize, VariableId)>,
    },
    /// The objects of a type.
    Objects(VariableId, TypeId),
    /// The object of a term that the variable equals.
    Copy(VariableId, TypeId, Term),
}

/// One loop, and the tests that run inside it.
#[derive(Clone)]
struct Level {
    source: Source,
    tests: Vec<Test>,
}

/// A [`Body`] with its loops in order.
#[derive(Clone, Default)]
pub struct Join {
    tests: Vec<Test>,
    levels: Vec<Level>,
    /// From this level on no wanted variable is bound, so one answer is enough.
    witnesses_from: usize,
}

/// Receives each answer, and says whether it counts.
pub type Emit<'a> = dyn FnMut(&mut [ObjectId], &mut Budget) -> Result<bool, Stop> + 'a;

impl Join {
    /// Orders `body`, whose variables have these `types`. Answers that agree on all `wanted` variables may be left
    /// out. The first `older` atoms match only rows below the horizon.
    pub fn new(
        body: &Body,
        types: &[TypeId],
        wanted: &[VariableId],
        older: usize,
        model: &Model,
        database: &mut Database,
    ) -> Self {
        let mut free = body.variables.clone();
        let mut pending: Vec<_> = body.equalities.iter().map(|&equality| Test::Equal(equality)).collect();
        pending.extend(
            body.atoms.iter().enumerate().map(|(index, atom)| Test::Present(atom.clone(), index < older)),
        );
        pending.extend(body.negated.iter().cloned().map(Test::Absent));
        let mut join = Self { tests: ready(&mut pending, &free), ..Self::default() };
        while !free.is_empty() {
            let wanted_before = free.iter().filter(|variable| wanted.contains(variable)).count();
            let source = next_source(&mut pending, &mut free, types, model, database);
            join.levels.push(Level { source, tests: ready(&mut pending, &free) });
            if free.iter().filter(|variable| wanted.contains(variable)).count() < wanted_before {
                join.witnesses_from = join.levels.len();
            }
        }
        join
    }

    /// Brings the indexes that the join uses up to date.
    #[inline]
    pub fn prepare(&self, database: &mut Database, budget: &mut Budget) -> Result<(), Stop> {
        self.levels.iter().try_for_each(|level| match level.source {
            Source::Rows { relation, index, .. } => database[relation].update(index, budget),
            _ => Ok(()),
        })
    }

    /// Completes `binding` in every way, from rows whose stamp is at most `horizon`. Says whether an answer counted.
    pub fn run(
        &self,
        model: &Model,
        database: &Database,
        horizon: u32,
        binding: &mut [ObjectId],
        budget: &mut Budget,
        emit: &mut Emit,
    ) -> Result<bool, Stop> {
        Run { join: self, model, database, horizon, binding, budget, emit }.descend(&self.tests, 0)
    }
}

/// Takes the tests that have no free variable.
fn ready(pending: &mut Vec<Test>, free: &[VariableId]) -> Vec<Test> {
    let is_bound = |term: &Term| term.variable().is_none_or(|variable| !free.contains(&variable));
    let is_ready = |test: &mut Test| match test {
        Test::Present(pattern, _) | Test::Absent(pattern) => pattern.terms.iter().all(is_bound),
        Test::Equal((left, right, _)) => is_bound(left) && is_bound(right),
    };
    pending.extract_if(.., is_ready).collect()
}

/// Picks the cheapest way to bind more of the `free` variables.
fn next_source(
    pending: &mut Vec<Test>,
    free: &mut Vec<VariableId>,
    types: &[TypeId],
    model: &Model,
    database: &mut Database,
) -> Source {
    let free_variable = |term: &Term| term.variable().filter(|variable| free.contains(variable));
    let size = |variable: VariableId| model.types[types[variable]].objects.len() as f64;
    let expected = |test: &Test| match test {
        Test::Equal((left, right, true))
            if free_variable(left).is_none() || free_variable(right).is_none() =>
        {
            Some(0.0)
        }
        Test::Present(pattern, _) => {
            let open = pattern.terms.iter().filter_map(free_variable);
            let (count, combinations) =
                open.fold((0.0, 1.0), |(count, product), variable| (count + 1.0, product * size(variable)));
            let rows = (database[pattern.relation].len() as f64).powf(count / pattern.terms.len() as f64);
            // What a changing relation holds now says little about what it will hold.
            let is_static =
                model.predicates.get(pattern.relation).is_some_and(|predicate| predicate.is_static());
            Some(if is_static { rows } else { rows.max(f64::powf(combinations, 0.3)) })
        }
        _ => None,
    };
    let candidates = pending.iter().enumerate().filter_map(|(at, test)| Some((expected(test)?, at)));
    let best = candidates.min_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, at)| pending.remove(at));
    let mut take =
        |variable: VariableId| free.iter().position(|&other| other == variable).map(|at| free.remove(at));
    match best {
        Some(Test::Present(pattern, older)) => {
            let (mut positions, mut key, mut binds, mut repeats) =
                (Vec::new(), Vec::new(), Vec::new(), Vec::new());
            for (position, &term) in pattern.terms.iter().enumerate() {
                match term.variable() {
                    Some(variable) if take(variable).is_some() => {
                        binds.push((position, variable, types[variable]))
                    }
                    Some(variable) if binds.iter().any(|bind| bind.1 == variable) => {
                        repeats.push((position, variable))
                    }
                    _ => {
                        positions.push(position);
                        key.push(term);
                    }
                }
            }
            Source::Rows {
                relation: pattern.relation,
                index: database[pattern.relation].index(positions),
                key,
                older,
                binds,
                repeats,
            }
        }
        Some(Test::Equal((left, right, _))) => {
            let mut sides = [(left, right), (right, left)].into_iter();
            let (variable, term) = sides
                .find_map(|(own, other)| Some((take(own.variable()?)?, other)))
                .expect("one side is free");
            Source::Copy(variable, types[variable], term)
        }
        _ => {
            let variable = free.remove(0);
            Source::Objects(variable, types[variable])
        }
    }
}

struct Run<'a, 'b> {
    join: &'a Join,
    model: &'a Model,
    database: &'a Database,
    horizon: u32,
    binding: &'a mut [ObjectId],
    budget: &'a mut Budget,
    emit: &'a mut Emit<'b>,
}

impl Run<'_, '_> {
    #[inline]
    fn is_visible(&self, stamp: u32, older: bool) -> bool {
        stamp <= self.horizon - u32::from(older)
    }

    #[inline]
    fn passes(&self, test: &Test) -> bool {
        let find = |pattern: &Pattern| self.database[pattern.relation].find(pattern.resolve(self.binding));
        match test {
            Test::Present(pattern, older) => {
                find(pattern).is_some_and(|stamp| self.is_visible(stamp, *older))
            }
            Test::Absent(pattern) => find(pattern).is_none(),
            Test::Equal((left, right, same)) => {
                (left.resolve(self.binding) == right.resolve(self.binding)) == *same
            }
        }
    }

    /// Runs `tests`, then the loops from `depth` on.
    #[inline]
    fn descend(&mut self, tests: &[Test], depth: usize) -> Result<bool, Stop> {
        self.budget.tick(2 + 2 * tests.len())?;
        if !tests.iter().all(|test| self.passes(test)) {
            return Ok(false);
        }
        if depth == self.join.levels.len() {
            (self.emit)(self.binding, self.budget)
        } else {
            self.iterate(depth)
        }
    }

    fn iterate(&mut self, depth: usize) -> Result<bool, Stop> {
        let (level, types) = (&self.join.levels[depth], &self.model.types);
        let one_is_enough = depth >= self.join.witnesses_from;
        let mut found = false;
        match &level.source {
            Source::Rows { relation, index, key, older, binds, repeats } => {
                let relation = &self.database[*relation];
                let rows = relation.matches(*index, key.iter().map(|term| term.resolve(self.binding)));
                self.budget.tick(3 + rows.len() / 2)?;
                for &row in rows {
                    if found && one_is_enough || !self.is_visible(relation.stamp(row as usize), *older) {
                        break;
                    }
                    let tuple = relation.row(row as usize);
                    let fits = binds.iter().all(|&(position, variable, kind)| {
                        self.binding[variable] = tuple[position];
                        types[kind].contains(tuple[position])
                    });
                    if fits
                        && repeats
                            .iter()
                            .all(|&(position, variable)| self.binding[variable] == tuple[position])
                    {
                        found |= self.descend(&level.tests, depth + 1)?;
                    }
                }
            }
            Source::Objects(variable, kind) => {
                for &object in &types[*kind].objects {
                    if found && one_is_enough {
                        break;
                    }
                    self.binding[*variable] = object;
                    found |= self.descend(&level.tests, depth + 1)?;
                }
            }
            Source::Copy(variable, kind, term) => {
                self.binding[*variable] = term.resolve(self.binding);
                found = types[*kind].contains(self.binding[*variable])
                    && self.descend(&level.tests, depth + 1)?;
            }
        }
        Ok(found)
    }
}
