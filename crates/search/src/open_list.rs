//! Buckets of equally ranked entries, in several queues that take turns.

use std::collections::{BTreeMap, VecDeque};

use crate::{Cost, Measure, Queue, TieBreak};

pub type Key = [Cost; 3];

pub struct OpenList {
    pub queue: Queue,
    buckets: BTreeMap<Key, VecDeque<u32>>,
    /// Emptied buckets, kept for their memory.
    spare: Vec<VecDeque<u32>>,
    /// The turns taken, less the boosts.
    pub turns: i64,
}

impl OpenList {
    pub fn new(queue: Queue) -> Self {
        Self { queue, buckets: BTreeMap::new(), spare: Vec::new(), turns: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.buckets.is_empty()
    }

    #[inline]
    pub fn push(&mut self, entry: u32, value: impl Fn(Measure) -> Cost) {
        let mut key = Key::default();
        for (sum, rank) in key.iter_mut().zip(&self.queue.ranks) {
            *sum = rank.iter().fold(0, |sum: Cost, &(measure, weight)| {
                sum.saturating_add(value(measure).saturating_mul(weight))
            });
        }
        let bucket = self.buckets.entry(key).or_insert_with(|| self.spare.pop().unwrap_or_default());
        match self.queue.tie_break {
            TieBreak::Oldest => bucket.push_back(entry),
            TieBreak::Newest => bucket.push_front(entry),
        }
    }

    /// The next entry and its key.
    #[inline]
    pub fn peek(&self) -> Option<(&Key, u32)> {
        self.buckets.first_key_value().map(|(key, bucket)| (key, bucket[0]))
    }

    /// Removes the next entry.
    #[inline]
    pub fn pop(&mut self) {
        let Some(mut bucket) = self.buckets.first_entry() else { return };
        bucket.get_mut().pop_front();
        if bucket.get().is_empty() {
            self.spare.extend(Some(bucket.remove()).filter(|bucket| bucket.capacity() <= 1024));
        }
    }
}
