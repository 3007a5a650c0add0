//! The priority queue of Dijkstra's algorithm: buckets for small costs, a heap for the rest.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

const BUCKETS: usize = 1024;

/// A queue that is never given a cost below the last one taken out.
#[derive(Clone, Default)]
pub struct MonotoneQueue {
    buckets: Vec<Vec<u32>>,
    current: usize,
    heap: BinaryHeap<Reverse<(u32, u32)>>,
}

impl MonotoneQueue {
    /// Empties the queue.
    pub fn clear(&mut self) {
        self.buckets.iter_mut().skip(self.current).for_each(Vec::clear);
        self.heap.clear();
        self.current = 0;
    }

    /// Adds an item.
    #[inline]
    pub fn push(&mut self, cost: u32, item: u32) {
        match self.buckets.get_mut(cost as usize) {
            Some(bucket) => bucket.push(item),
            None => self.push_far(cost, item),
        }
    }

    #[inline(never)]
    fn push_far(&mut self, cost: u32, item: u32) {
        if (cost as usize) < BUCKETS {
            self.buckets.resize(cost as usize + 1, Vec::new());
            self.buckets[cost as usize].push(item);
        } else {
            self.heap.push(Reverse((cost, item)));
        }
    }

    /// An item that will soon be taken out, if one is easy to name.
    #[inline]
    pub(crate) fn upcoming(&self) -> Option<u32> {
        self.buckets.get(self.current)?.iter().rev().nth(1).copied()
    }

    /// An item of the lowest cost, with that cost.
    #[inline]
    pub fn pop(&mut self) -> Option<(u32, u32)> {
        while let Some(bucket) = self.buckets.get_mut(self.current) {
            if let Some(item) = bucket.pop() {
                return Some((self.current as u32, item));
            }
            self.current += 1;
        }
        self.heap.pop().map(|Reverse(entry)| entry)
    }
}
