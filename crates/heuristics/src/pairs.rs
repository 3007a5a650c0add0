//! The pairs of facts that can hold together on the way to a goal: h² reachability (Haslum and Geffner, 2000),
//! run forwards and backwards until neither finds more (Alcázar and Torralba, 2015).
//!
//! Each fact has a row of bits, so the facts that survive an operator are found a word at a time. Operators that
//! need or make an impossible pair are in no plan.

use fixedbitset::FixedBitSet;
use planward_base::{Budget, Jagged, Stop, bits};
use planward_ground::{FactId, OperatorId, Task};

use crate::Mutexes;

/// A symmetric relation between facts. A fact is paired with itself if it can hold at all.
#[derive(Clone, PartialEq, Eq)]
struct Matrix {
    words: usize,
    bits: Vec<u64>,
}

impl Matrix {
    #[inline]
    fn row(&self, fact: FactId) -> &[u64] {
        &self.bits[fact.index() * self.words..][..self.words]
    }

    #[inline]
    fn row_mut(&mut self, fact: FactId) -> &mut [u64] {
        &mut self.bits[fact.index() * self.words..][..self.words]
    }

    /// Keeps in `set` the facts that are paired with all `facts`.
    #[inline]
    fn narrow(&self, set: &mut [u64], facts: &[FactId]) {
        facts
            .iter()
            .for_each(|&fact| set.iter_mut().zip(self.row(fact)).for_each(|(word, row)| *word &= row));
    }

    fn admits(&self, facts: &[FactId]) -> bool {
        (0..facts.len()).all(|first| {
            facts[first..].iter().all(|other| bits::contains(self.row(facts[first]), other.index()))
        })
    }
}

/// The pairs of facts, and the operators, that are not proved impossible.
pub struct Pairs {
    possible: Matrix,
    /// The operators that may be of use.
    pub operators: FixedBitSet,
}

/// The operators as one direction of search sees them.
#[derive(Default)]
struct Direction {
    operators: Vec<OperatorId>,
    /// What holds on the side that the search comes from.
    from: Jagged<FactId>,
    /// What is known to hold on the other side.
    to: Jagged<FactId>,
    /// The facts that the changed variables can have on the other side.
    gives: Jagged<FactId>,
}

impl Pairs {
    /// About the ticks that one round takes. With derived variables there is no analysis.
    pub fn effort(task: &Task) -> Option<u64> {
        let touched = task.fact_count() + 2 * (task.preconditions.items().len() + task.effects.items().len());
        (!task.has_derived_variables()).then_some(
            touched as u64 * (8 + bits::words_for(task.fact_count()) as u64)
                + (task.fact_count() as u64).pow(2),
        )
    }

    /// The pairs that can be reached from the initial state. The task must have no derived variables.
    pub fn reachable(task: &Task, budget: &mut Budget) -> Result<Self, Stop> {
        let (facts, words) = (task.fact_count(), bits::words_for(task.fact_count()));
        budget.reserve(16 * facts * words)?;
        let mut pairs = Self {
            possible: Matrix { words, bits: Vec::new() },
            operators: FixedBitSet::with_capacity(task.operator_count()),
        };
        pairs.operators.insert_range(..);
        let (mutexes, mut all) = (Mutexes::new(task), vec![0; words]);
        (0..facts).for_each(|fact| _ = bits::insert(&mut all, fact));
        for fact in FactId::all(facts) {
            pairs.possible.bits.extend(&all);
            let row = pairs.possible.row_mut(fact);
            budget.tick(words + mutexes.of(fact).map(|other| bits::remove(row, other.index())).count())?;
        }
        pairs.pass(task, true, budget)?;
        Ok(pairs)
    }

    /// Goes on to the pairs that lie on a path to the goal. That does nothing under conditional effects.
    pub fn connect(&mut self, task: &Task, budget: &mut Budget) -> Result<(), Stop> {
        let mut forward = false;
        while task.is_plain()
            && self.admits(&task.goal)
            && self.admits(&task.initial)
            && self.pass(task, forward, budget)?
        {
            forward = !forward;
        }
        Ok(())
    }

    /// Whether no two of `facts` exclude each other, and none is impossible.
    pub fn admits(&self, facts: &[FactId]) -> bool {
        self.possible.admits(facts)
    }

    /// The facts that can hold together with `fact`, as a bit set.
    #[inline]
    pub fn partners(&self, fact: FactId) -> &[u64] {
        self.possible.row(fact)
    }

    /// The facts that can hold together with all of `facts`.
    fn compatible(&self, task: &Task, facts: &[FactId], set: &mut [u64]) {
        set.fill(u64::MAX);
        (task.fact_count()..set.len() * 64).for_each(|spare| bits::remove(set, spare));
        self.possible.narrow(set, facts);
    }

    fn direction(&self, task: &Task, forward: bool, budget: &mut Budget) -> Result<Direction, Stop> {
        let (mut direction, mut after, mut before) =
            (Direction::default(), Vec::new(), vec![0; self.possible.words]);
        for operator in self.operators.ones().map(OperatorId::new) {
            let (needs, effects) = (&task.preconditions[operator], &task.effects[operator]);
            let conditional = task.conditional_effects[operator].iter().map(|effect| effect.fact);
            budget.tick(30 + needs.len() * (needs.len() + before.len() / 4))?;
            after.clear();
            after.extend(
                needs
                    .iter()
                    .filter(|&&need| task.fact_in(effects, task.variable_of[need]).is_none())
                    .chain(effects),
            );
            after.retain(|&fact| {
                conditional.clone().all(|other| task.variable_of[other] != task.variable_of[fact])
            });
            if !self.admits(needs) || !self.admits(&after) {
                continue;
            }
            direction.operators.push(operator);
            let (from, to) = if forward { (needs, &after[..]) } else { (&after[..], needs) };
            direction.from.push(from.iter().copied());
            direction.to.push(to.iter().copied());
            if forward {
                direction.gives.push(effects.iter().copied().chain(conditional));
            } else {
                self.compatible(task, needs, &mut before);
                let candidates =
                    effects.iter().flat_map(|&effect| match task.fact_in(needs, task.variable_of[effect]) {
                        Some(need) => need.index()..need.index() + 1,
                        None => task.range(task.variable_of[effect]),
                    });
                direction
                    .gives
                    .push(candidates.filter(|&fact| bits::contains(&before, fact)).map(FactId::new));
            }
        }
        Ok(direction)
    }

    /// Keeps what one direction reaches, and says whether that is less than before.
    fn pass(&mut self, task: &Task, forward: bool, budget: &mut Budget) -> Result<bool, Stop> {
        let (direction, words) = (self.direction(task, forward, budget)?, self.possible.words);
        let mut reached = Matrix { words, bits: vec![0; self.possible.bits.len()] };
        let (mut singles, mut lasting) = (vec![0; words], vec![0; words]);
        self.compatible(task, if forward { &task.initial } else { &task.goal }, &mut singles);
        for fact in bits::ones(&singles).map(FactId::new) {
            budget.tick(words)?;
            reached.row_mut(fact).copy_from_slice(&singles);
            self.possible.narrow(reached.row_mut(fact), &[fact]);
        }
        // An operator is looked at again only if the row of something that it needs has changed since.
        let (mut changed_at, mut tried_at) =
            (vec![1u64; task.fact_count()], vec![0; direction.operators.len()]);
        let (mut clock, mut last_change) = (1, 1);
        let mut used = FixedBitSet::with_capacity(task.operator_count());
        loop {
            let before = last_change;
            for (index, &operator) in direction.operators.iter().enumerate() {
                let (from, gives) = (&direction.from[index], &direction.gives[index]);
                budget.tick(2 + from.len())?;
                if from.iter().map(|&fact| changed_at[fact]).max().unwrap_or(last_change) < tried_at[index] {
                    continue;
                }
                clock += 1;
                tried_at[index] = clock;
                if !used.contains(operator.index()) && !reached.admits(from) {
                    continue;
                }
                used.insert(operator.index());
                lasting.copy_from_slice(&singles);
                reached.narrow(&mut lasting, from);
                let changes =
                    task.effects[operator].iter().map(|&effect| task.range(task.variable_of[effect]));
                changes.for_each(|range| bits::remove_range(&mut lasting, range));
                gives.iter().for_each(|fact| _ = bits::insert(&mut lasting, fact.index()));
                self.possible.narrow(&mut lasting, &direction.to[index]);
                let mut work = 10 + (2 * from.len() + gives.len()) * (1 + words / 4);
                for &given in gives {
                    if !bits::contains(&lasting, given.index()) {
                        continue;
                    }
                    bits::insert(&mut singles, given.index());
                    let rows = lasting.iter().zip(self.possible.row(given)).zip(reached.row(given));
                    if rows.fold(0, |new, ((lasting, possible), known)| new | lasting & possible & !known)
                        == 0
                    {
                        continue;
                    }
                    (changed_at[given], last_change) = (clock, clock);
                    for (word, lasting) in lasting.iter().enumerate() {
                        let new = lasting & self.possible.row(given)[word] & !reached.row(given)[word];
                        reached.row_mut(given)[word] |= new;
                        for other in bits::ones_of(new, word * 64) {
                            bits::insert(reached.row_mut(FactId::new(other)), given.index());
                            changed_at[other] = clock;
                            work += 2;
                        }
                    }
                }
                budget.tick(work)?;
            }
            if last_change == before {
                break;
            }
        }
        let shrank = used != self.operators || reached != self.possible;
        *self = Self { possible: reached, operators: used };
        Ok(shrank)
    }
}
