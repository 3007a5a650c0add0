//! Numbers for distinct sequences (hash consing).

use std::hash::{BuildHasher, Hash};

use hashbrown::{HashTable, hash_table::Entry};
use rustc_hash::FxBuildHasher;

use crate::Jagged;

/// Stores each distinct sequence once and numbers them from zero in order of arrival.
#[derive(Clone, Debug)]
pub struct Interner<T> {
    rows: Jagged<T>,
    /// The row and half its hash, so that growing the table never reads the rows.
    table: HashTable<(u32, u32)>,
}

impl<T> Default for Interner<T> {
    fn default() -> Self {
        Self { rows: Jagged::default(), table: HashTable::new() }
    }
}

#[inline]
fn widen(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}

impl<T: Copy + Eq + Hash> Interner<T> {
    /// The number of `row`, and whether it is new.
    #[inline]
    pub fn intern(&mut self, row: &[T]) -> (usize, bool) {
        let hash = FxBuildHasher.hash_one(row) as u32;
        let rows = &self.rows;
        let same = |&(index, other): &(u32, u32)| other == hash && rows[index as usize].iter().eq(row);
        match self.table.entry(widen(hash), same, |entry| widen(entry.1)) {
            Entry::Occupied(entry) => (entry.get().0 as usize, false),
            Entry::Vacant(entry) => {
                let index = self.rows.push(row.iter().copied());
                entry.insert((index as u32, hash));
                (index, true)
            }
        }
    }

    /// The number of `row`, if it was interned.
    #[inline]
    pub fn find(&self, row: &[T]) -> Option<usize> {
        let hash = FxBuildHasher.hash_one(row) as u32;
        let same = |&(index, other): &(u32, u32)| other == hash && self.rows[index as usize].iter().eq(row);
        self.table.find(widen(hash), same).map(|entry| entry.0 as usize)
    }

    /// The sequences, by number.
    #[inline]
    pub fn rows(&self) -> &Jagged<T> {
        &self.rows
    }

    /// The sequences, without the means to look them up.
    pub fn into_rows(self) -> Jagged<T> {
        self.rows
    }

    /// Forgets all sequences and keeps the memory.
    pub fn clear(&mut self) {
        self.rows.clear();
        self.table.clear();
    }
}
