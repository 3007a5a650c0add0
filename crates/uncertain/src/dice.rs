//! Choices that are made one by one, since their action has too many outcomes to list in advance.

use indexmap::IndexMap;
use planward_base::{Budget, Jagged, Stop, bits};
use planward_ground::FactId;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

/// The faces that are shown, and their probability.
pub type Throw = (Vec<FactId>, f64);

type Bits = SmallVec<[u64; 2]>;

pub struct Dice {
    /// For each die, the fact and the probability of each face.
    pub faces: Jagged<(FactId, f64)>,
    pub die_of: FxHashMap<FactId, usize>,
}

impl Dice {
    pub fn new(faces: Jagged<(FactId, f64)>) -> Self {
        Self {
            die_of: faces
                .iter()
                .enumerate()
                .flat_map(|(die, faces)| faces.iter().map(move |face| (face.0, die)))
                .collect(),
            faces,
        }
    }

    /// One throw for each set of the `pending` effects that can happen together. Each is a number and a condition, of
    /// which only the faces count. Throws that have the same effects so far are merged after each die.
    pub fn throws<'a>(
        &self,
        pending: impl Iterator<Item = (usize, &'a [FactId])>,
        budget: &mut Budget,
    ) -> Result<Vec<Throw>, Stop> {
        let needs = |condition: &[FactId]| {
            condition
                .iter()
                .filter_map(|fact| Some((*self.die_of.get(fact)?, *fact)))
                .collect::<SmallVec<[_; 2]>>()
        };
        let mut ways: Vec<_> = pending.map(|(effect, condition)| (effect, needs(condition))).collect();
        ways.sort_unstable_by_key(|way| (way.0, way.1.len()));
        ways.dedup_by(|later, earlier| later.0 == earlier.0 && earlier.1.is_empty());
        // The dice of one effect come together, so that few effects are undecided at a time.
        let order: indexmap::IndexSet<_, FxBuildHasher> =
            ways.iter().flat_map(|way| &way.1).map(|need| need.0).collect();
        let last_die: Vec<_> = ways
            .iter()
            .map(|way| way.1.iter().filter_map(|need| order.get_index_of(&need.0)).max())
            .collect();
        // A bit for each way that is still open and, after those, for each effect that has happened, at its first way.
        let mut start = Bits::from_elem(0, (2 * ways.len()).div_ceil(64));
        (0..ways.len()).for_each(|way| _ = bits::insert(&mut start, way));
        // The faces of a throw are a chain through `shown`.
        let (mut throws, mut shown) =
            (IndexMap::<_, _, FxBuildHasher>::from_iter([(start, (None, 1.0))]), Vec::new());
        for (turn, &die) in order.iter().enumerate() {
            let concerned: Vec<_> =
                (0..ways.len()).filter(|&way| ways[way].1.iter().any(|need| need.0 == die)).collect();
            for (key, (last, probability)) in std::mem::take(&mut throws) {
                for &(face, share) in &self.faces[die] {
                    budget.tick(20 + 8 * concerned.len())?;
                    let mut key = key.clone();
                    for &way in &concerned {
                        if ways[way].1.iter().any(|need| need.0 == die && need.1 != face) {
                            bits::remove(&mut key, way);
                        } else if last_die[way] == Some(turn) && bits::contains(&key, way) {
                            let first = ways.partition_point(|other| other.0 < ways[way].0);
                            (first..ways.len())
                                .take_while(|&other| ways[other].0 == ways[way].0)
                                .for_each(|other| bits::remove(&mut key, other));
                            bits::insert(&mut key, ways.len() + first);
                        }
                    }
                    throws
                        .entry(key)
                        .or_insert_with(|| (shown.push((face, last)), (Some(shown.len() - 1), 0.0)).1)
                        .1 += probability * share;
                }
            }
        }
        let faces = |last| {
            std::iter::successors(last, |&place: &usize| shown[place].1).map(|place| shown[place].0).collect()
        };
        Ok(throws.into_values().map(|(last, probability)| (faces(last), probability)).collect())
    }
}
