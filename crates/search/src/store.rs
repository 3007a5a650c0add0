//! Every state once, named by a number.
//!
//! The table is open addressing over 32-bit slots. A table of 2^k slots holds numbers below 2^k, so the other
//! bits of a slot keep part of the hash, and most mismatches never touch a state. It costs 5 to 11 bytes a state.

use planward_base::{Budget, Stop};

use crate::Word;

planward_base::id! {
    /// A state's number in its [`StateStore`], in order of arrival.
    StateId
}

/// A set of states of equal width.
pub struct StateStore {
    width: usize,
    count: usize,
    words: Vec<Word>,
    /// Zero, or a tag in the high bits and the state's number plus one in the low bits.
    slots: Vec<u32>,
}

#[inline]
fn mix(left: u64, right: u64) -> u64 {
    let product = u128::from(left ^ 0x2d35_8dcc_aa6c_78a5) * u128::from(right ^ 0x8bb8_4b93_962e_acc9);
    product as u64 ^ (product >> 64) as u64
}

#[inline]
fn hash(state: &[Word]) -> u64 {
    let (pairs, rest) = state.as_chunks::<2>();
    let last = mix(rest.first().copied().unwrap_or(0), 0);
    mix(pairs.iter().fold(last, |hash, pair| mix(pair[0], pair[1] ^ hash)), 0)
}

impl StateStore {
    /// An empty store for states of `width` words.
    pub fn new(width: usize) -> Self {
        Self { width, count: 0, words: Vec::new(), slots: vec![0; 256] }
    }

    /// The number of states.
    pub fn len(&self) -> usize {
        self.count
    }

    /// Whether there is no state.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The state with this number.
    #[inline]
    pub fn get(&self, id: StateId) -> &[Word] {
        &self.words[id.index() * self.width..][..self.width]
    }

    /// The number of `state`, or else the free slot for it and its tag.
    #[inline]
    fn probe(&self, state: &[Word]) -> Result<StateId, (usize, u32)> {
        let (hash, mask) = (hash(state), self.slots.len() - 1);
        let tag = (hash >> 32) as u32 & !(mask as u32);
        let mut at = hash as usize & mask;
        loop {
            let slot = self.slots[at];
            if slot == 0 {
                return Err((at, tag));
            }
            let id = StateId((slot & mask as u32) - 1);
            if slot & !(mask as u32) == tag
                && self.get(id).iter().zip(state).all(|(left, right)| left == right)
            {
                return Ok(id);
            }
            at = (at + 1) & mask;
        }
    }

    /// The number of `state`, if it is stored.
    #[inline]
    pub fn find(&self, state: &[Word]) -> Option<StateId> {
        self.probe(state).ok()
    }

    /// The number of `state`, and whether it is new. After an error the store is unusable.
    #[inline]
    pub fn insert(&mut self, state: &[Word], budget: &mut Budget) -> Result<(StateId, bool), Stop> {
        if self.count * 4 >= self.slots.len() * 3 {
            self.grow(budget)?;
        }
        Ok(match self.probe(state) {
            Ok(id) => (id, false),
            Err((at, tag)) => {
                self.words.extend_from_slice(state);
                self.count += 1;
                self.slots[at] = tag | self.count as u32;
                (StateId::new(self.count - 1), true)
            }
        })
    }

    /// Takes out the state that was added last. No other has had to probe past its slot.
    pub fn pop(&mut self) {
        let mask = self.slots.len() - 1;
        let mut at = hash(self.get(StateId::new(self.count - 1))) as usize & mask;
        while self.slots[at] as usize & mask != self.count {
            at = (at + 1) & mask;
        }
        self.slots[at] = 0;
        self.count -= 1;
        self.words.truncate(self.count * self.width);
    }

    /// Builds the table anew from the states, so the old one can go first.
    #[cold]
    fn grow(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let size = self.slots.len() * 2;
        if size > 1 << 31 {
            return Err(Stop::Memory);
        }
        self.slots = Vec::new();
        budget.reserve(size * size_of::<u32>())?;
        self.slots = vec![0; size];
        let mask = size - 1;
        for (index, state) in self.words.chunks_exact(self.width).enumerate() {
            budget.tick(2 + self.width / 2)?;
            let hash = hash(state);
            let mut at = hash as usize & mask;
            while self.slots[at] != 0 {
                at = (at + 1) & mask;
            }
            self.slots[at] = (hash >> 32) as u32 & !(mask as u32) | (index as u32 + 1);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_survive_growth() {
        let (mut store, mut budget) = (StateStore::new(3), Budget::default());
        for is_new in [true, false] {
            for n in 0..5000 {
                assert_eq!(store.insert(&[n % 7, 0, n / 7], &mut budget), Ok((StateId(n as u32), is_new)));
            }
        }
        assert_eq!(store.get(StateId(23)), [2, 0, 3]);
        assert_eq!(store.find(&[7, 0, 0]), None);
        store.pop();
        assert_eq!([4998, 4999].map(|n| store.find(&[n % 7, 0, n / 7])), [Some(StateId(4998)), None]);
    }
}
