//! Sets of tuples, with indexes that are built when a join first needs them.

use std::ops::Range;

use planward_base::{Budget, Stop};
use planward_model::{Model, ObjectId, TypeId};
use smallvec::SmallVec;

use super::tuple_map::TupleMap;

/// The rows that agree at some positions.
#[derive(Clone)]
struct Index {
    positions: Vec<usize>,
    keys: TupleMap,
    /// Row numbers, ascending.
    buckets: Vec<SmallVec<[u32; 4]>>,
    rows_seen: usize,
}

/// A set of tuples that only grows, or is cleared. Each row has a stamp; a join with a horizon needs them
/// never to fall.
#[derive(Clone)]
pub struct Relation {
    intervals: Vec<Range<u32>>,
    objects: Vec<ObjectId>,
    stamps: Vec<u32>,
    rows: TupleMap,
    indexes: Vec<Index>,
}

/// Relations by number.
pub type Database = Vec<Relation>;

impl Relation {
    /// An empty relation whose columns mostly have these types.
    pub fn new(model: &Model, types: impl Iterator<Item = TypeId>) -> Self {
        let interval = |kind: TypeId| {
            let objects = &model.types[kind].objects;
            objects.first().zip(objects.last()).map_or(0..0, |(first, last)| first.0..last.0 + 1)
        };
        let intervals: Vec<_> = types.map(interval).collect();
        Self {
            rows: TupleMap::new(intervals.clone()),
            intervals,
            objects: Vec::new(),
            stamps: Vec::new(),
            indexes: Vec::new(),
        }
    }

    /// A relation for each predicate, holding the static atoms with stamp zero.
    pub fn of_static_atoms(model: &Model, budget: &mut Budget) -> Result<Database, Stop> {
        let empty = model
            .predicates
            .iter()
            .map(|predicate| Self::new(model, predicate.parameters.iter().map(|parameter| parameter.kind)));
        let mut database: Database = empty.collect();
        for atom in model.init.iter().filter(|atom| model.predicates[atom.predicate].is_static()) {
            budget.tick(10)?;
            database[atom.predicate].insert(atom.arguments.iter().copied(), 0);
        }
        Ok(database)
    }

    /// The number of rows.
    #[inline]
    pub fn len(&self) -> usize {
        self.stamps.len()
    }

    /// Whether there is no row.
    pub fn is_empty(&self) -> bool {
        self.stamps.is_empty()
    }

    /// The tuple in a row.
    #[inline]
    pub fn row(&self, row: usize) -> &[ObjectId] {
        &self.objects[row * self.intervals.len()..][..self.intervals.len()]
    }

    /// The stamp of a row.
    #[inline]
    pub fn stamp(&self, row: usize) -> u32 {
        self.stamps[row]
    }

    /// The stamp of `tuple`, if it is in the relation.
    #[inline]
    pub fn find(&self, tuple: impl Iterator<Item = ObjectId> + Clone) -> Option<u32> {
        self.rows.get(tuple).map(|row| self.stamps[row as usize])
    }

    /// Adds `tuple` and says whether it is new.
    #[inline]
    pub fn insert(&mut self, tuple: impl Iterator<Item = ObjectId> + Clone, stamp: u32) -> bool {
        let rows = self.len();
        self.stamp_or_insert(tuple, stamp);
        self.len() > rows
    }

    /// The stamp of `tuple`, which is added with `stamp` if it is new.
    #[inline]
    pub fn stamp_or_insert(&mut self, tuple: impl Iterator<Item = ObjectId> + Clone, stamp: u32) -> u32 {
        let row = self.rows.get_or_insert(tuple.clone(), self.len() as u32) as usize;
        if row == self.len() {
            self.objects.extend(tuple);
            self.stamps.push(stamp);
        }
        self.stamps[row]
    }

    /// Adds the newest rows to all indexes.
    pub fn update_indexes(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        (0..self.indexes.len()).try_for_each(|index| self.update(index, budget))
    }

    /// Removes all rows.
    pub fn clear(&mut self) {
        self.objects.clear();
        self.stamps.clear();
        self.rows.clear();
        for index in &mut self.indexes {
            index.keys.clear();
            index.buckets.clear();
            index.rows_seen = 0;
        }
    }

    /// The number of the index on `positions`.
    pub(super) fn index(&mut self, positions: Vec<usize>) -> usize {
        self.indexes.iter().position(|index| index.positions == positions).unwrap_or_else(|| {
            let keys =
                TupleMap::new(positions.iter().map(|&position| self.intervals[position].clone()).collect());
            self.indexes.push(Index { positions, keys, buckets: Vec::new(), rows_seen: 0 });
            self.indexes.len() - 1
        })
    }

    /// Adds the newest rows to an index.
    #[inline]
    pub(super) fn update(&mut self, index: usize, budget: &mut Budget) -> Result<(), Stop> {
        let index = &mut self.indexes[index];
        while index.rows_seen < self.stamps.len() {
            budget.tick(5)?;
            let row = &self.objects[index.rows_seen * self.intervals.len()..];
            let key = index.positions.iter().map(|&position| row[position]);
            let bucket = index.keys.get_or_insert(key, index.buckets.len() as u32) as usize;
            if bucket == index.buckets.len() {
                index.buckets.push(SmallVec::new());
            }
            index.buckets[bucket].push(index.rows_seen as u32);
            index.rows_seen += 1;
        }
        Ok(())
    }

    /// The rows that have `key` at the index's positions.
    #[inline]
    pub(super) fn matches(&self, index: usize, key: impl Iterator<Item = ObjectId> + Clone) -> &[u32] {
        let index = &self.indexes[index];
        index.keys.get(key).map_or(&[], |bucket| &index.buckets[bucket as usize])
    }
}
