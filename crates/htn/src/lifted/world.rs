//! States as a tree of differences, with one of them laid out for queries.
//!
//! A step costs as much as it changes, however large the state. States are told apart by a 128-bit Zobrist hash; the
//! chance that two of a billion collide is below 10⁻²⁰.

use planward_base::{Budget, Interner, Jagged, Stop};
use planward_ground::normal::{Pattern, Query, Schema};
use planward_model::{Model, ObjectId, Term, TypeId};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub const UNBOUND: ObjectId = ObjectId(u32::MAX);

type Row = SmallVec<[u32; 8]>;
/// Receives each answer, and says whether to stop.
type Emit<'a> = dyn FnMut(&mut [ObjectId], &mut Budget) -> Result<bool, Stop> + 'a;

struct State {
    parent: u32,
    depth: u32,
    hash: u128,
}

pub struct World<'a> {
    model: &'a Model,
    /// Every atom that has been true, as its predicate and objects.
    atoms: Interner<u32>,
    truth: Vec<bool>,
    keys: Vec<u128>,
    by_predicate: Vec<Vec<u32>>,
    /// By predicate, position and object.
    by_argument: FxHashMap<(u32, u32, u32), Vec<u32>>,
    states: Vec<State>,
    /// For each state, the atoms in which it differs from its parent.
    flips: Jagged<u32>,
    by_hash: FxHashMap<u128, u32>,
    current: u32,
    random: fastrand::Rng,
}

fn row(pattern: &Pattern, binding: &[ObjectId]) -> Row {
    [pattern.relation as u32].into_iter().chain(pattern.resolve(binding).map(|object| object.0)).collect()
}

/// Binds the unbound variables of `terms`, which have these `types`, to `objects`. Says whether the two then agree.
pub fn unify(
    model: &Model,
    terms: &[Term],
    objects: &[u32],
    types: &[TypeId],
    binding: &mut [ObjectId],
) -> bool {
    terms.iter().zip(objects).all(|(term, &object)| match *term {
        Term::Variable(variable) if binding[variable] == UNBOUND => {
            binding[variable] = ObjectId(object);
            model.types[types[variable]].contains(ObjectId(object))
        }
        _ => term.resolve(binding).0 == object,
    })
}

impl<'a> World<'a> {
    /// State zero is the initial state. The `watched` atoms are ground and distinct.
    pub fn new<'b>(
        model: &'a Model,
        watched: impl Iterator<Item = &'b Pattern>,
        budget: &mut Budget,
    ) -> Result<Self, Stop> {
        let (atoms, truth, keys, by_argument) = Default::default();
        let mut world = Self {
            model,
            atoms,
            truth,
            keys,
            by_predicate: vec![Vec::new(); model.predicates.len()],
            by_argument,
            states: vec![State { parent: 0, depth: 0, hash: 0 }],
            flips: [[]].into_iter().collect(),
            by_hash: [(0, 0)].into_iter().collect(),
            current: 0,
            random: fastrand::Rng::with_seed(0),
        };
        watched.for_each(|atom| _ = world.intern(&row(atom, &[])));
        for atom in &model.init {
            budget.tick(60)?;
            let atom = world.intern(
                &[atom.predicate.0]
                    .into_iter()
                    .chain(atom.arguments.iter().map(|object| object.0))
                    .collect::<Row>(),
            );
            world.truth[atom as usize] = true;
        }
        Ok(world)
    }

    fn intern(&mut self, row: &[u32]) -> u32 {
        let (atom, is_new) = self.atoms.intern(row);
        if is_new {
            self.truth.push(false);
            self.keys.push(self.random.u128(..));
            self.by_predicate[row[0] as usize].push(atom as u32);
            row[1..].iter().zip(0..).for_each(|(&object, place)| {
                self.by_argument.entry((row[0], place, object)).or_default().push(atom as u32)
            });
        }
        atom as u32
    }

    /// Makes `state` the one that queries see.
    pub fn visit(&mut self, state: u32, budget: &mut Budget) -> Result<(), Stop> {
        let mut ends = [std::mem::replace(&mut self.current, state), state];
        let mut work = 0;
        while ends[0] != ends[1] {
            let deeper =
                usize::from(self.states[ends[1] as usize].depth > self.states[ends[0] as usize].depth);
            self.flips[ends[deeper]].iter().for_each(|&atom| self.truth[atom as usize] ^= true);
            (ends[deeper], work) = (self.states[ends[deeper] as usize].parent, work + 8);
        }
        budget.tick(work)
    }

    /// The state after an action, whose precondition must hold.
    pub fn successor(
        &mut self,
        action: &Schema,
        binding: &mut [ObjectId],
        budget: &mut Budget,
    ) -> Result<u32, Stop> {
        let mut changes: SmallVec<[(Row, bool); 12]> = SmallVec::new();
        let mut note = |adds: &[Pattern], deletes: &[Pattern], binding: &[ObjectId]| {
            changes.extend(
                adds.iter()
                    .map(|atom| (row(atom, binding), true))
                    .chain(deletes.iter().map(|atom| (row(atom, binding), false))),
            );
        };
        note(&action.adds, &action.deletes, binding);
        for block in &action.blocks {
            self.answers(&block.when, &action.types, binding, budget, &mut |binding, _| {
                note(&block.adds, &block.deletes, binding);
                Ok(false)
            })?;
        }
        budget.tick(30 + 20 * changes.len())?;
        let atom = |(row, is_add): &(Row, bool)| {
            Some((if *is_add { self.intern(row) } else { self.atoms.find(row)? as u32 }, !is_add))
        };
        let mut flips: SmallVec<[_; 12]> = changes.iter().filter_map(atom).collect();
        // An add sorts before a delete, and beats it.
        flips.sort_unstable();
        flips.dedup_by_key(|flip| flip.0);
        flips.retain(|&mut (atom, is_delete)| self.truth[atom as usize] == is_delete);
        let parent = &self.states[self.current as usize];
        let (depth, hash) = (
            parent.depth + 1,
            flips.iter().fold(parent.hash, |hash, flip| hash ^ self.keys[flip.0 as usize]),
        );
        Ok(*self.by_hash.entry(hash).or_insert_with(|| {
            self.states.push(State { parent: self.current, depth, hash });
            self.flips.push(flips.iter().map(|flip| flip.0)) as u32
        }))
    }

    /// Whether the first `count` of the watched atoms are true.
    pub fn has_watched(&self, count: usize) -> bool {
        self.truth[..count].iter().fold(true, |all, &is_true| all & is_true)
    }

    /// Whether `query` has an answer.
    pub fn holds(
        &self,
        query: &Query,
        types: &[TypeId],
        binding: &mut [ObjectId],
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        self.answers(query, types, binding, budget, &mut |_, _| Ok(true))
    }

    /// Completes `binding` in every way that answers `query`, until `emit` says to stop. Says whether it did.
    pub fn answers(
        &self,
        query: &Query,
        types: &[TypeId],
        binding: &mut [ObjectId],
        budget: &mut Budget,
        emit: &mut Emit,
    ) -> Result<bool, Stop> {
        self.join(query, types, 0, binding, budget, emit)
    }

    /// One level of a join, which takes the atom with the fewest candidates. The bits of `passed` are literals that
    /// are known to hold.
    fn join(
        &self,
        query: &Query,
        types: &[TypeId],
        mut passed: u64,
        binding: &mut [ObjectId],
        budget: &mut Budget,
        emit: &mut Emit,
    ) -> Result<bool, Stop> {
        let mut best: Option<(&Pattern, &[u32], u64)> = None;
        for (place, atom) in query.atoms.iter().chain(&query.negated).enumerate() {
            let (bit, wanted) = (1u64.unbounded_shl(place as u32), place < query.atoms.len());
            if passed & bit != 0 {
                continue;
            }
            budget.tick(12)?;
            let row = row(atom, binding);
            if !row.contains(&UNBOUND.0) {
                if self.atoms.find(&row).is_some_and(|atom| self.truth[atom]) != wanted {
                    return Ok(false);
                }
                passed |= bit;
            } else if wanted {
                let bound = row[1..].iter().zip(0..).filter(|(object, _)| **object != UNBOUND.0);
                let lists = bound.map(|(&object, place)| {
                    self.by_argument.get(&(row[0], place, object)).map_or(&[][..], Vec::as_slice)
                });
                let candidates =
                    lists.min_by_key(|list| list.len()).unwrap_or(&self.by_predicate[atom.relation]);
                best = best.filter(|best| best.1.len() <= candidates.len()).or(Some((atom, candidates, bit)));
            }
        }
        let is_broken = |&(left, right, equal): &(Term, Term, bool)| {
            let sides = [left.resolve(binding), right.resolve(binding)];
            !sides.contains(&UNBOUND) && (sides[0] == sides[1]) != equal
        };
        if query.equalities.iter().any(is_broken) {
            return Ok(false);
        }
        if let Some((atom, candidates, bit)) = best {
            let free: SmallVec<[_; 8]> =
                atom.variables().filter(|&variable| binding[variable] == UNBOUND).collect();
            budget.tick(candidates.len())?;
            for &candidate in candidates.iter().filter(|&&candidate| self.truth[candidate as usize]) {
                budget.tick(4)?;
                let stops =
                    unify(self.model, &atom.terms, &self.atoms.rows()[candidate][1..], types, binding)
                        && self.join(query, types, passed | bit, binding, budget, emit)?;
                free.iter().for_each(|&variable| binding[variable] = UNBOUND);
                if stops {
                    return Ok(true);
                }
            }
            return Ok(false);
        }
        if let Some(&variable) = query.variables.iter().find(|&&variable| binding[variable] == UNBOUND) {
            let mut stops = false;
            for &object in &self.model.types[types[variable]].objects {
                binding[variable] = object;
                stops = stops
                    || budget
                        .tick(5)
                        .and_then(|()| self.join(query, types, passed, binding, budget, emit))?;
            }
            binding[variable] = UNBOUND;
            return Ok(stops);
        }
        for (wanted, alternatives) in &query.nested {
            let mut holds = false;
            for alternative in alternatives {
                holds = holds || self.holds(alternative, types, binding, budget)?;
            }
            if holds != *wanted {
                return Ok(false);
            }
        }
        emit(binding, budget)
    }
}
