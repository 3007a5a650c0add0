//! Reduced ordered decision diagrams for beliefs (Bryant, 1986).
//!
//! A belief search makes millions of tiny diagrams, keeps them all, and uses them as parts of its states. So a diagram
//! is a plain number, the tables grow with the work, and every operation can be stopped.

use indexmap::IndexSet;
use planward_base::{Budget, Stop};
use rustc_hash::{FxBuildHasher, FxHashMap};

pub type Diagram = u32;

pub const FALSE: Diagram = 0;
pub const TRUE: Diagram = 1;
const LEAF: u32 = u32::MAX;

/// Results that have been worked out for the nodes of one diagram.
pub type Memo = FxHashMap<Diagram, Diagram>;

pub struct Diagrams {
    /// A level, and what follows if its variable is false and if it is true.
    nodes: IndexSet<[u32; 3], FxBuildHasher>,
    /// Three operands and a result. A new entry overwrites an old one.
    cache: Vec<[u32; 4]>,
}

impl Default for Diagrams {
    fn default() -> Self {
        Self {
            nodes: [[LEAF, FALSE, FALSE], [LEAF, TRUE, TRUE]].into_iter().collect(),
            cache: vec![[0; 4]; 1 << 12],
        }
    }
}

impl Diagrams {
    #[inline]
    pub fn parts(&self, diagram: Diagram) -> [u32; 3] {
        self.nodes[diagram as usize]
    }

    #[inline]
    pub fn node(&mut self, level: u32, low: Diagram, high: Diagram) -> Diagram {
        if low == high { low } else { self.nodes.insert_full([level, low, high]).0 as u32 }
    }

    pub fn literal(&mut self, level: u32, value: bool) -> Diagram {
        self.node(level, Diagram::from(!value), Diagram::from(value))
    }

    #[inline]
    fn cofactor(&self, diagram: Diagram, level: u32, value: bool) -> Diagram {
        let parts = self.parts(diagram);
        if parts[0] == level { parts[1 + usize::from(value)] } else { diagram }
    }

    #[inline]
    fn slot(&self, [one, two, three]: [u32; 3]) -> usize {
        let hash = (u64::from(one) << 32 | u64::from(two)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
            ^ u64::from(three).wrapping_mul(0xc2b2_ae3d_27d4_eb4f);
        (hash >> 32) as usize & (self.cache.len() - 1)
    }

    fn recall(&self, key: [u32; 3]) -> Option<u32> {
        let entry = self.cache[self.slot(key)];
        (entry[..3] == key).then_some(entry[3])
    }

    fn remember(&mut self, key: [u32; 3], result: u32, budget: &mut Budget) -> Result<u32, Stop> {
        if self.cache.len() < self.nodes.len().min(1 << 22) {
            self.cache = vec![[0; 4]; 4 * self.cache.len()];
        }
        let slot = self.slot(key);
        self.cache[slot] = [key[0], key[1], key[2], result];
        if self.nodes.len() > 1 << 31 { Err(Stop::Memory) } else { budget.tick(25).map(|()| result) }
    }

    /// `then` where `test` holds, and `otherwise` elsewhere.
    pub fn choose(
        &mut self,
        test: Diagram,
        then: Diagram,
        otherwise: Diagram,
        budget: &mut Budget,
    ) -> Result<Diagram, Stop> {
        let key =
            [test, if then == test { TRUE } else { then }, if otherwise == test { FALSE } else { otherwise }];
        match key {
            [TRUE, then, _] => return Ok(then),
            [_, then, otherwise] if test == FALSE || then == otherwise => return Ok(otherwise),
            [_, TRUE, FALSE] => return Ok(test),
            _ => {}
        }
        if let Some(known) = self.recall(key) {
            return Ok(known);
        }
        let (level, mut sides) =
            (key.iter().map(|&part| self.parts(part)[0]).min().unwrap_or(LEAF), [FALSE; 2]);
        for value in [false, true] {
            let [test, then, otherwise] = key.map(|part| self.cofactor(part, level, value));
            sides[usize::from(value)] = self.choose(test, then, otherwise, budget)?;
        }
        let result = self.node(level, sides[0], sides[1]);
        self.remember(key, result, budget)
    }

    pub fn and(&mut self, one: Diagram, other: Diagram, budget: &mut Budget) -> Result<Diagram, Stop> {
        self.choose(one.min(other), one.max(other), FALSE, budget)
    }

    pub fn or(&mut self, one: Diagram, other: Diagram, budget: &mut Budget) -> Result<Diagram, Stop> {
        self.choose(one.min(other), TRUE, one.max(other), budget)
    }

    pub fn not(&mut self, diagram: Diagram, budget: &mut Budget) -> Result<Diagram, Stop> {
        self.choose(diagram, FALSE, TRUE, budget)
    }

    /// Whether `other` holds wherever `one` does. It builds nothing.
    pub fn implies(&mut self, one: Diagram, other: Diagram, budget: &mut Budget) -> Result<bool, Stop> {
        if one == FALSE || other == TRUE || one == other || one == TRUE || other == FALSE {
            return Ok(one == FALSE || other == TRUE || one == other);
        }
        if let Some(known) = self.recall([one, other, LEAF]) {
            return Ok(known == TRUE);
        }
        let (level, mut holds) = (self.parts(one)[0].min(self.parts(other)[0]), true);
        for value in [true, false] {
            holds = holds
                && self.implies(
                    self.cofactor(one, level, value),
                    self.cofactor(other, level, value),
                    budget,
                )?;
        }
        self.remember([one, other, LEAF], holds.into(), budget).map(|_| holds)
    }

    /// Rebuilds a diagram from below. `join` gets each level down to `last`, with the results for its two sides.
    pub fn fold(
        &mut self,
        diagram: Diagram,
        last: u32,
        memo: &mut Memo,
        budget: &mut Budget,
        join: &impl Fn(&mut Self, [u32; 3], &mut Budget) -> Result<Diagram, Stop>,
    ) -> Result<Diagram, Stop> {
        let [level, low, high] = self.parts(diagram);
        if let Some(&known) =
            (level > last || level == LEAF).then_some(&diagram).or_else(|| memo.get(&diagram))
        {
            return Ok(known);
        }
        budget.tick(25)?;
        let parts =
            [level, self.fold(low, last, memo, budget, join)?, self.fold(high, last, memo, budget, join)?];
        let result = join(self, parts, budget)?;
        memo.insert(diagram, result);
        Ok(result)
    }

    /// Where some values at the levels that `is_free` make the diagram true. No level below `last` is free.
    pub fn exists(
        &mut self,
        diagram: Diagram,
        last: u32,
        is_free: impl Fn(u32) -> bool,
        budget: &mut Budget,
    ) -> Result<Diagram, Stop> {
        self.fold(diagram, last, &mut Memo::default(), budget, &|own, [level, low, high], budget| {
            if is_free(level) { own.or(low, high, budget) } else { Ok(own.node(level, low, high)) }
        })
    }

    /// For each of the first `levels`: bit zero if its variable can be false, and bit one if it can be true.
    pub fn possible_values(
        &self,
        diagram: Diagram,
        levels: usize,
        budget: &mut Budget,
    ) -> Result<Vec<u8>, Stop> {
        // A level that an edge passes over is free. `reach` is how far the edges from each level go.
        let (mut values, mut reach) = (vec![0; levels], vec![0; levels + 1]);
        let (mut open, mut seen) = (vec![diagram], rustc_hash::FxHashSet::default());
        reach[0] = self.parts(diagram)[0];
        while let Some(node) = open.pop() {
            let [level, low, high] = self.parts(node);
            for (bit, next) in
                [(1, low), (2, high)].into_iter().filter(|side| level != LEAF && side.1 != FALSE)
            {
                values[level as usize] |= bit;
                reach[level as usize + 1] = reach[level as usize + 1].max(self.parts(next)[0]);
                open.extend(seen.insert(next).then_some(next));
            }
        }
        let mut free_until = 0;
        for (level, value) in values.iter_mut().enumerate() {
            free_until = free_until.max(reach[level]);
            *value |= if (level as u32) < free_until { 3 } else { 0 };
        }
        budget.tick(15 * seen.len() + levels).map(|()| values)
    }

    /// The levels and values on the way to true that makes each variable true if it can.
    pub fn first_path(&self, mut diagram: Diagram) -> impl Iterator<Item = (u32, bool)> {
        std::iter::from_fn(move || {
            let [level, low, high] = Some(self.parts(diagram)).filter(|parts| parts[0] != LEAF)?;
            diagram = if high == FALSE { low } else { high };
            Some((level, high != FALSE))
        })
    }

    /// Up to `most` assignments to the sorted `levels`, which are all that the diagram has, as the places that are true.
    /// The first has as many early variables true as can be.
    pub fn assignments(&self, diagram: Diagram, levels: &[u32], most: usize) -> Vec<Vec<usize>> {
        let (mut open, mut found) = (vec![(diagram, 0, Vec::new())], Vec::new());
        while let Some((node, place, mut trues)) = open.pop().filter(|_| found.len() < most) {
            match levels.get(place) {
                _ if node == FALSE => {}
                None => found.push(trues),
                Some(&level) => {
                    let [low, high] = [false, true].map(|value| self.cofactor(node, level, value));
                    open.extend((low != FALSE).then(|| (low, place + 1, trues.clone())));
                    trues.push(place);
                    open.push((high, place + 1, trues));
                }
            }
        }
        found
    }
}
