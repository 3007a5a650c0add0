//! Structural symmetries: permutations of the facts that map variables to variables, the goal to itself, and each
//! operator to one of equal cost (Shleyfman et al., 2015).
//!
//! They are found by individualisation and refinement, with hashes for colours. The search does not backtrack, so it
//! may miss some; each that it gives has been checked against the task.

use planward_base::{Budget, Interner, Stop, bits};
use planward_ground::{FactId, Task};
use planward_heuristics::Pairs;
use rustc_hash::FxHashMap;

/// The image of each fact.
pub type Permutation = Vec<FactId>;
type Colours = Vec<u64>;

#[inline]
fn mix(value: u64, salt: u64) -> u64 {
    let product = u128::from(value ^ salt.wrapping_mul(0x9e37_79b9_7f4a_7c15)) * 0xd6e8_feb8_6659_fd93;
    product as u64 ^ (product >> 64) as u64
}

/// The facts, ordered by colour.
fn by_colour(colours: &Colours) -> Vec<(u64, FactId)> {
    let mut sorted: Vec<_> = colours.iter().copied().zip(FactId::all(colours.len())).collect();
    sorted.sort_unstable();
    sorted
}

struct Finder<'a> {
    task: &'a Task,
    pairs: Option<&'a Pairs>,
    /// Each operator as its cost, precondition and effects.
    operators: Interner<u64>,
}

/// Appends generators of the symmetries of a plain task that also keep its `pairs`. What is appended before a stop
/// is valid.
pub fn find(
    task: &Task,
    pairs: Option<&Pairs>,
    generators: &mut Vec<Permutation>,
    budget: &mut Budget,
) -> Result<(), Stop> {
    let mut finder = Finder { task, pairs, operators: Interner::default() };
    let identity: Permutation = FactId::all(task.fact_count()).collect();
    let mut row = Vec::new();
    for operator in 0..task.operator_count() {
        budget.tick(30)?;
        finder.describe(operator, &identity, &mut row);
        finder.operators.intern(&row);
    }
    let mut colours: Colours =
        identity.iter().map(|fact| u64::from(task.goal.binary_search(fact).is_ok())).collect();
    if let Some(pairs) = pairs {
        identity.iter().for_each(|&fact| {
            colours[fact] +=
                2 * pairs.partners(fact).iter().map(|word| u64::from(word.count_ones())).sum::<u64>()
        });
    }
    let mut levels = vec![(finder.refine(colours, budget)?, FactId(0))];
    loop {
        let (colours, chosen) = levels.last_mut().expect("there is a first level");
        let mut sizes: FxHashMap<u64, usize> = FxHashMap::default();
        colours.iter().for_each(|&colour| *sizes.entry(colour).or_default() += 1);
        let Some(&fact) = identity.iter().find(|&&fact| sizes[&colours[fact]] > 1) else { break };
        *chosen = fact;
        let next = finder.individualise(colours, fact, budget)?;
        levels.push((next, fact));
    }
    // Deepest first: those fix the most, and make most candidates further up redundant.
    let mut orbit: Vec<_> = identity.clone();
    for window in levels.windows(2).rev() {
        let ((colours, chosen), (below, _)) = (&window[0], &window[1]);
        let mut failed = Vec::new();
        for &other in identity.iter().filter(|&&other| colours[other] == colours[*chosen]) {
            if failed.iter().chain([chosen]).any(|&known| orbit[known] == orbit[other]) {
                continue;
            }
            let Some(generator) =
                finder.complete(below.clone(), finder.individualise(colours, other, budget)?, budget)?
            else {
                failed.push(other);
                continue;
            };
            for (&fact, &image) in identity.iter().zip(&generator) {
                let (old, new) = (orbit[fact], orbit[image]);
                if old != new {
                    budget.tick(orbit.len() / 8)?;
                    orbit.iter_mut().for_each(|orbit| *orbit = if *orbit == old { new } else { *orbit });
                }
            }
            generators.push(generator);
        }
    }
    Ok(())
}

impl Finder<'_> {
    fn describe(&self, operator: usize, permutation: &Permutation, row: &mut Vec<u64>) {
        let image = |role: u64| move |&fact: &FactId| role << 32 | u64::from(permutation[fact].0);
        row.clear();
        row.extend(
            self.task.preconditions[operator]
                .iter()
                .map(image(0))
                .chain(self.task.effects[operator].iter().map(image(1))),
        );
        row.sort_unstable();
        row.push(self.task.costs[operator]);
    }

    fn individualise(&self, colours: &Colours, fact: FactId, budget: &mut Budget) -> Result<Colours, Stop> {
        let mut colours = colours.clone();
        colours[fact] = mix(colours[fact], 1);
        self.refine(colours, budget)
    }

    /// Mixes each fact's colour with those of its variable and operators, until no class splits.
    fn refine(&self, mut colours: Colours, budget: &mut Budget) -> Result<Colours, Stop> {
        let (task, mut classes) = (self.task, 0);
        loop {
            budget
                .tick(15 * colours.len() + task.preconditions.items().len() + task.effects.items().len())?;
            let count = by_colour(&colours).chunk_by(|left, right| left.0 == right.0).count();
            if count <= std::mem::replace(&mut classes, count) {
                return Ok(colours);
            }
            let own: Colours = colours.iter().map(|&colour| mix(colour, 2)).collect();
            let sum = |facts: &[FactId]| facts.iter().fold(0, |sum: u64, &fact| sum.wrapping_add(own[fact]));
            for range in task.variables().map(|variable| task.range(variable)) {
                let variable =
                    own[range.clone()].iter().fold(0, |sum: u64, &colour| sum.wrapping_add(colour));
                range.for_each(|fact| colours[fact] = mix(own[fact], variable));
            }
            for ((needs, effects), &cost) in
                task.preconditions.iter().zip(task.effects.iter()).zip(&task.costs)
            {
                let operator = mix(mix(sum(needs), cost + 3), sum(effects));
                needs.iter().for_each(|&fact| colours[fact] = colours[fact].wrapping_add(operator));
                effects
                    .iter()
                    .for_each(|&fact| colours[fact] = colours[fact].wrapping_add(operator.rotate_left(29)));
            }
        }
    }

    /// A symmetry that takes the facts of each `left` colour to those of the same `right` colour.
    fn complete(
        &self,
        mut left: Colours,
        mut right: Colours,
        budget: &mut Budget,
    ) -> Result<Option<Permutation>, Stop> {
        loop {
            let (from, to) = (by_colour(&left), by_colour(&right));
            if from.iter().zip(&to).any(|(from, to)| from.0 != to.0) {
                return Ok(None);
            }
            // Most symmetries move few facts: try to pair the classes in order before splitting any.
            let mut guess = vec![FactId(0); left.len()];
            from.iter().zip(&to).for_each(|(from, to)| guess[from.1] = to.1);
            if self.is_symmetry(&guess, budget)? {
                return Ok(Some(guess));
            }
            let classes = from.chunk_by(|left, right| left.0 == right.0).filter(|class| class.len() > 1);
            let Some(&(_, fact)) = classes.flatten().min_by_key(|&&(_, fact)| guess[fact] == fact) else {
                return Ok(None);
            };
            (left, right) =
                (self.individualise(&left, fact, budget)?, self.individualise(&right, guess[fact], budget)?);
        }
    }

    fn is_symmetry(&self, permutation: &Permutation, budget: &mut Budget) -> Result<bool, Stop> {
        let (task, mut row) = (self.task, Vec::new());
        budget.tick(30 * permutation.len() + 8 * task.operator_count())?;
        let moves = |fact: &FactId| permutation[*fact] != *fact;
        let keeps_variable = |variable| {
            let mut images = task.facts(variable).map(|fact| task.variable_of[permutation[fact]]);
            images.next().is_some_and(|first| {
                task.range(first).len() == task.range(variable).len() && images.all(|image| image == first)
            })
        };
        let keeps_operator = |operator: usize| {
            !task.preconditions[operator].iter().chain(&task.effects[operator]).any(moves) || {
                self.describe(operator, permutation, &mut row);
                self.operators.find(&row).is_some()
            }
        };
        let keeps_pairs = |pairs: &Pairs| {
            let keeps_row = |fact: FactId| {
                bits::ones(pairs.partners(fact)).all(|other| {
                    bits::contains(pairs.partners(permutation[fact]), permutation[other].index())
                })
            };
            FactId::all(permutation.len()).filter(moves).all(keeps_row)
        };
        Ok(task.variables().all(keeps_variable)
            && task.goal.iter().all(|&goal| task.goal.binary_search(&permutation[goal]).is_ok())
            && (0..task.operator_count()).all(keeps_operator)
            && self.pairs.is_none_or(keeps_pairs))
    }
}
