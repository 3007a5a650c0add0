//! Cheap guidance for numeric tasks: the distance of the goal's comparisons, and novelty over values (Chen and
//! Thiébaux, 2024).

use planward_base::{Budget, Stop, bits};
use planward_ground::{Forward, Gain, Task};
use planward_search::{Advice, Cost, Heuristic, Visit};

use crate::repetitions::{Levels, times};

/// The number of unmet goals, where a comparison counts as often as its best constant gain is needed.
pub struct GoalDistance<'a> {
    levels: Levels<'a>,
    /// For each goal that is a comparison: its quantity, its bound and that gain.
    scales: Vec<Option<(u32, f64, f64)>>,
}

impl<'a> GoalDistance<'a> {
    /// The heuristic for `task`.
    pub fn new(task: &'a Task) -> Self {
        let mut scales: Vec<Option<(u32, f64, f64)>> = vec![None; task.goal.len()];
        for help in &task.numbers.influence.helps {
            let gain = match help.gain {
                Gain::Constant(gain) if gain > 0.0 => gain,
                Gain::Varying(_) => planward_ground::Numbers::UNITS,
                _ => continue,
            };
            if let Ok(goal) = task.goal.binary_search(&help.fact) {
                scales[goal] =
                    Some((help.quantity, help.bound, scales[goal].map_or(gain, |known| known.2.max(gain))));
            }
        }
        Self { levels: Levels::new(&task.numbers), scales }
    }
}

impl Heuristic<Forward<'_>> for GoalDistance<'_> {
    fn evaluate(
        &mut self,
        space: &mut Forward,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        self.levels.load(space, visit.state);
        let unmet = space
            .task
            .goal
            .iter()
            .zip(&self.scales)
            .filter(|(fact, _)| !space.packing.holds(visit.state, **fact));
        let distance = |scale: &Option<_>| {
            scale.map_or(1, |(quantity, bound, gain)| times(bound - self.levels.of(quantity), gain))
        };
        let sum = unmet.map(|(_, scale)| scale).map(distance).map(Cost::from).sum();
        budget.tick(self.scales.len() + std::mem::take(&mut self.levels.work))?;
        Ok(Some(sum))
    }
}

/// The sizes of the tables, in bits of a hash. They start small, and are replaced when they fill up.
const TABLE_BITS: [u32; 2] = [16, 28];

/// 1 for a new atom or value of a fluent, 2 for a new pair of them, 3 otherwise, among the states that agree on an
/// earlier heuristic. They are remembered by their hashes, so a new one may be taken for old.
pub struct ValueNovelty {
    by: usize,
    seen: Vec<u64>,
    count: usize,
    features: Vec<u64>,
    changed: Vec<u64>,
    /// The partition of each state.
    partitions: Vec<Cost>,
}

fn mix(left: u64, right: u64) -> u64 {
    let product = u128::from(left ^ 0x9e37_79b9_7f4a_7c15) * u128::from(right ^ 0xd1b5_4a32_d192_ed03);
    product as u64 ^ (product >> 64) as u64
}

impl ValueNovelty {
    /// Novelty among the states that agree on the earlier heuristic with this index.
    pub fn new(by: usize) -> Self {
        let (features, changed, partitions) = Default::default();
        Self { by, seen: vec![0; 1 << (TABLE_BITS[0] - 6)], count: 0, features, changed, partitions }
    }

    /// Notes a hash, and says whether it is new.
    #[inline]
    fn note(seen: &mut [u64], hash: u64) -> bool {
        bits::insert(seen, hash as usize & (64 * seen.len() - 1))
    }
}

impl Heuristic<Forward<'_>> for ValueNovelty {
    fn evaluate(
        &mut self,
        space: &mut Forward,
        visit: &Visit,
        _: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        let (task, partition, values) = (space.task, visit.earlier[self.by], space.values(visit.state));
        if self.count > 8 * self.seen.len() && self.seen.len() < 1 << (TABLE_BITS[1] - 6) {
            (self.seen, self.count) = (vec![0; 8 * self.seen.len()], 0);
        }
        self.partitions.resize(self.partitions.len().max(visit.id.index() + 1), Cost::MAX);
        self.partitions[visit.id] = partition;
        let atom = |fact: planward_ground::FactId| mix(mix(fact.0.into(), u64::MAX), partition);
        let value = |fluent: u32| mix(mix(fluent.into(), values[fluent as usize]), partition);
        self.features.clear();
        self.features.extend(
            space.facts(visit.state).iter().filter(|&&fact| task.is_atom(fact)).map(|&fact| atom(fact)),
        );
        self.features.extend((0..values.len() as u32).map(value));
        self.changed.clear();
        if let [step] = *visit.steps {
            self.changed.extend(
                task.effects[step].iter().filter(|&&fact| task.is_atom(fact)).map(|&fact| atom(fact)),
            );
            self.changed.extend(task.numbers.targets(step).map(value));
        }
        let is_heir =
            visit.steps.len() == 1 && visit.parent.is_some_and(|parent| self.partitions[parent] == partition);
        let (mut singles, mut pairs) = (0, 0);
        for &feature in if is_heir { &self.changed } else { &self.features } {
            singles += usize::from(Self::note(&mut self.seen, feature));
        }
        for &feature in &self.changed {
            pairs += self
                .features
                .iter()
                .filter(|&&other| Self::note(&mut self.seen, feature.wrapping_add(other)))
                .count();
        }
        self.count += singles + pairs;
        budget.tick(task.variable_count() + self.features.len() * (2 + self.changed.len()))?;
        Ok(Some(if singles > 0 {
            1
        } else if pairs > 0 {
            2
        } else {
            3
        }))
    }
}
