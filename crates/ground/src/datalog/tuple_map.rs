//! Numbers for tuples of objects.
//!
//! Objects of one type are mostly declared together, so a tuple's positions each range over a short interval of
//! object numbers. Where the product of those intervals is small, a lookup is one array access; otherwise, and
//! for tuples outside the intervals, it is a hash lookup.

use std::ops::Range;

use planward_base::Interner;
use planward_model::{Arguments, ObjectId};

/// Untouched pages of the array cost nothing, but scattered tuples touch many.
const MAX_CELLS: usize = 1 << 22;

#[derive(Clone, Default)]
pub struct TupleMap {
    intervals: Vec<Range<u32>>,
    size: usize,
    /// For each tuple inside the intervals, zero or its value plus one. Allocated on first use.
    cells: Vec<u32>,
    used_cells: Vec<u32>,
    others: Interner<ObjectId>,
    other_values: Vec<u32>,
}

impl TupleMap {
    pub fn new(intervals: Vec<Range<u32>>) -> Self {
        let size = intervals.iter().fold(1, |size: usize, interval| size.saturating_mul(interval.len()));
        Self { intervals, size: if size <= MAX_CELLS { size } else { 0 }, ..Self::default() }
    }

    #[inline]
    fn cell(&self, tuple: impl Iterator<Item = ObjectId>) -> Option<usize> {
        if self.size == 0 {
            return None;
        }
        tuple.zip(&self.intervals).try_fold(0, |cell, (object, interval)| {
            let (offset, length) = (object.0.wrapping_sub(interval.start), interval.end - interval.start);
            (offset < length).then(|| cell * length as usize + offset as usize)
        })
    }

    #[inline]
    pub fn get(&self, tuple: impl Iterator<Item = ObjectId> + Clone) -> Option<u32> {
        match self.cell(tuple.clone()) {
            Some(cell) => self.cells.get(cell)?.checked_sub(1),
            None => self.others.find(&tuple.collect::<Arguments>()).map(|index| self.other_values[index]),
        }
    }

    /// The value of `tuple`, which becomes `value` if it has none.
    #[inline]
    pub fn get_or_insert(&mut self, tuple: impl Iterator<Item = ObjectId> + Clone, value: u32) -> u32 {
        let Some(cell) = self.cell(tuple.clone()) else {
            let (index, is_new) = self.others.intern(&tuple.collect::<Arguments>());
            if is_new {
                self.other_values.push(value);
            }
            return self.other_values[index];
        };
        if self.cells.is_empty() {
            self.cells = vec![0; self.size];
        }
        if self.cells[cell] == 0 {
            self.cells[cell] = value + 1;
            self.used_cells.push(cell as u32);
        }
        self.cells[cell] - 1
    }

    pub fn clear(&mut self) {
        for cell in self.used_cells.drain(..) {
            self.cells[cell as usize] = 0;
        }
        self.others.clear();
        self.other_values.clear();
    }
}
