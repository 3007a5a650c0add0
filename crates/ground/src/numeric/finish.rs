//! Turns binary operators with symbolic changes into a task: prunes, encodes, and compiles the numbers.

use std::sync::Arc;

use fixedbitset::FixedBitSet;
use indexmap::IndexSet;
use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive};
use planward_base::{Budget, Interner, Jagged, Stop};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::influence::{self, Effects, Renaming};
use super::tables::{Bound, Quantity, Update};
use super::value::{Form, UNDEFINED, scaled};
use super::{Arithmetic, ChangeId, Factor, Influence, Numbers, Sum, Test};
use crate::invariants::Candidate;
use crate::prune::{Roots, select_among};
use crate::rebuild::Image;
use crate::{FactId, Task, encode, mutex};

/// The most comparisons that are added to the goal because they follow from it.
const MAX_IMPLIED: usize = 3000;

/// A task over binary variables, some of which stand for thresholds, with the changes of its operators.
#[derive(Default)]
pub struct Sketch {
    /// Its conditions are still in `conditions`.
    pub task: Task,
    pub conditions: Interner<FactId>,
    /// For each operator, its changes, each with a row of `conditions`.
    pub changes: Jagged<(u32, ChangeId)>,
    pub arithmetic: Arithmetic,
    pub keeps_everything: bool,
    pub keeps_totals: bool,
    /// The fact for each threshold that has one, and the way back.
    fact_of: Vec<Option<FactId>>,
    threshold_of: FxHashMap<FactId, usize>,
}

impl Sketch {
    /// A copy without the operators.
    pub fn without_operators(&self) -> Self {
        Self {
            task: Task { axioms: self.task.axioms.clone(), ..self.task.without_operators() },
            conditions: self.conditions.clone(),
            changes: Jagged::default(),
            arithmetic: self.arithmetic.clone(),
            keeps_everything: self.keeps_everything,
            keeps_totals: self.keeps_totals,
            fact_of: self.fact_of.clone(),
            threshold_of: self.threshold_of.clone(),
        }
    }

    /// The fact that a threshold is met. It is false at the start until the task is finished.
    pub fn fact(&mut self, threshold: usize) -> FactId {
        self.fact_of.resize(self.fact_of.len().max(threshold + 1), None);
        *self.fact_of[threshold].get_or_insert_with(|| {
            let fact = self.task.add_variable([None, None], 1, None);
            self.threshold_of.insert(fact, threshold);
            fact
        })
    }

    /// The threshold that a fact says is met.
    pub fn threshold(&self, fact: FactId) -> Option<usize> {
        if self.threshold_of.is_empty() { None } else { self.threshold_of.get(&fact).copied() }
    }

    /// Adds the fact for `test` to `facts`, and says whether it can hold.
    pub fn require(&mut self, test: Test, facts: &mut Vec<FactId>) -> bool {
        match test {
            Test::Constant(holds) => return holds,
            Test::Threshold(threshold) => facts.push(self.fact(threshold)),
        }
        true
    }

    /// Adds to the goal the sums of its comparisons in which a fluent cancels out. They follow from it, but a
    /// relaxation that looks at one comparison at a time cannot see that. Says whether the goal may still hold.
    fn add_implied_goals(&mut self, budget: &mut Budget) -> Result<bool, Stop> {
        let is_short = |sum: &Sum| sum.is_linear() && sum.terms.len() <= 2;
        let mut known: Vec<_> = self.task.goal.iter().filter_map(|&fact| self.threshold(fact)).collect();
        known.retain(|&threshold| is_short(&self.arithmetic.excess(threshold)));
        let mut by_term: FxHashMap<_, Vec<_>> = FxHashMap::default();
        let mut is_compared = rustc_hash::FxHashSet::default();
        for &threshold in &known {
            is_compared.insert(self.arithmetic.thresholds[threshold].quantity);
            for (factor, coefficient) in self.arithmetic.excess(threshold).terms {
                by_term
                    .entry((factor, coefficient.is_positive()))
                    .or_default()
                    .push((threshold, coefficient.abs()));
            }
        }
        let (mut next, most) = (0, known.len() + MAX_IMPLIED);
        let mut goal = std::mem::take(&mut self.task.goal);
        let allowance = budget.spent() + 3000 * MAX_IMPLIED as u64;
        while let Some(&first) = known.get(next).filter(|_| known.len() < most && budget.spent() < allowance)
        {
            next += 1;
            let excess = self.arithmetic.excess(first);
            for (factor, coefficient) in &excess.terms {
                for (second, size) in
                    by_term.get(&(factor.clone(), coefficient.is_negative())).into_iter().flatten()
                {
                    budget.tick(1500)?;
                    let sum = excess
                        .clone()
                        .times(size)
                        .plus(self.arithmetic.excess(*second).times(&coefficient.abs()));
                    let is_strict =
                        [first, *second].iter().any(|&part| self.arithmetic.thresholds[part].is_strict);
                    match self
                        .arithmetic
                        .test(sum, is_strict && size.is_positive() && coefficient.abs().is_positive())
                    {
                        Test::Constant(false) => return Ok(false),
                        Test::Threshold(sum)
                            if is_compared.insert(self.arithmetic.thresholds[sum].quantity) =>
                        {
                            known.push(sum);
                            goal.push(self.fact(sum));
                        }
                        _ => {}
                    }
                }
            }
        }
        goal.sort_unstable();
        goal.dedup();
        self.task.goal = goal;
        Ok(true)
    }

    /// Whether an update of the operator might have no result, or contradict another.
    fn may_fail(&self, changes: &[(u32, ChangeId)], is_risky: &[bool]) -> bool {
        let mut targets: Vec<_> = match changes {
            [(_, change)] => return is_risky[*change],
            _ => changes
                .iter()
                .flat_map(|change| self.arithmetic.assignments(change.1))
                .map(|to| (to.fluent, to.is_additive))
                .collect(),
        };
        targets.sort_unstable();
        changes.iter().any(|change| is_risky[change.1])
            || targets.windows(2).any(|pair| pair[0].0 == pair[1].0 && !pair[0].1)
    }

    fn risky_changes(&self) -> Vec<bool> {
        let arithmetic = &self.arithmetic;
        let is_risky = |change| {
            !arithmetic.is_unambiguous(change)
                || arithmetic.assignments(change).iter().any(|assignment| {
                    // Whatever multiplies a fluent may grow too long.
                    let amount = &assignment.amount;
                    arithmetic.is_partial(&assignment.result())
                        || !amount.is_linear()
                        || amount.terms.iter().any(|term| term.1.abs() != num_traits::One::one())
                })
        };
        ChangeId::all(arithmetic.change_count()).map(is_risky).collect()
    }

    /// The fluents that can make a difference: to a comparison, a probe, or whether an operator can be applied.
    fn kept_fluents(&self, probes: &[Sum], used: &[ChangeId], is_risky: &[bool]) -> FixedBitSet {
        let arithmetic = &self.arithmetic;
        let compared = self
            .threshold_of
            .values()
            .map(|&threshold| &arithmetic.quantities[arithmetic.thresholds[threshold].quantity]);
        let mut open: Vec<_> = compared.chain(probes).flat_map(Sum::fluents).collect();
        if self.keeps_totals {
            open.extend(used.iter().flat_map(|&change| arithmetic.assignments(change)).map(|to| to.fluent));
        }
        let never = vec![false; is_risky.len()];
        for changes in self.changes.iter().filter(|changes| self.may_fail(changes, is_risky)) {
            let may_clash = self.may_fail(changes, &never)
                || !changes.iter().all(|change| arithmetic.is_unambiguous(change.1));
            let assignments = changes.iter().flat_map(|change| arithmetic.assignments(change.1));
            open.extend(
                assignments.filter(|to| may_clash || arithmetic.is_partial(&to.result())).map(|to| to.fluent),
            );
        }
        let sources = used.iter().flat_map(|&change| arithmetic.assignments(change));
        let sources: Vec<_> = sources
            .flat_map(|to| to.amount.fluents().into_iter().map(|from| (to.fluent as usize, from)))
            .collect();
        let sources = Jagged::group(arithmetic.initial.len(), sources.iter().copied());
        let mut kept = FixedBitSet::with_capacity(arithmetic.initial.len());
        while let Some(fluent) = open.pop() {
            if !kept.put(fluent as usize) {
                open.extend(&sources[fluent]);
            }
        }
        kept
    }

    /// The task, and what has become of each fact; unless the goal is out of reach. Its origins are those here, and
    /// the `probes` can be evaluated in its states.
    pub fn finish(
        mut self,
        candidates: &[Candidate],
        probes: &[Sum],
        budget: &mut Budget,
    ) -> Result<Option<(Task, Vec<Image>)>, Stop> {
        if !self.add_implied_goals(budget)? {
            return Ok(None);
        }
        let used: IndexSet<_, FxBuildHasher> = self.changes.items().iter().map(|change| change.1).collect();
        let used: Vec<_> = used.into_iter().collect();
        let is_risky = self.risky_changes();
        let kept = self.kept_fluents(probes, &used, &is_risky);
        let mut compared: Vec<_> = self
            .threshold_of
            .values()
            .map(|&threshold| self.arithmetic.thresholds[threshold].quantity)
            .collect();
        compared.sort_unstable();
        compared.dedup();
        let (effects, gates) = influence::effects(&mut self.arithmetic, &used, &compared, budget)?;
        let gates: Vec<_> = gates.into_iter().map(|gate| self.fact(gate)).collect();

        let matters = |change: ChangeId| {
            self.arithmetic.assignments(change).iter().any(|to| kept.contains(to.fluent as usize))
        };
        let matters: Vec<_> = ChangeId::all(self.arithmetic.change_count()).map(matters).collect();
        let mut roots = Roots { needed: gates.clone(), ..Roots::default() };
        roots.operators.grow(self.task.operator_count());
        if self.keeps_everything {
            roots.add_everything(&self.task);
        }
        roots.possible.extend(self.threshold_of.keys().flat_map(|fact| [*fact, FactId(fact.0 + 1)]));
        for (operator, changes) in self.changes.iter().enumerate() {
            for &(guard, _) in changes.iter().filter(|change| matters[change.1]) {
                roots.operators.insert(operator);
                roots.needed.extend(
                    self.conditions.rows()[guard].iter().flat_map(|fact| [*fact, FactId(fact.0 ^ 1)]),
                );
            }
        }
        let levels: Vec<_> =
            self.arithmetic.quantities.iter().map(|sum| self.arithmetic.initial_value(sum)).collect();
        for (&fact, &threshold) in &self.threshold_of {
            let threshold = &self.arithmetic.thresholds[threshold];
            if levels[threshold.quantity].as_ref().is_some_and(|level| threshold.admits(level)) {
                self.task.initial[self.task.variable_of[fact]] = fact;
            }
        }
        self.task.conditions = std::mem::take(&mut self.conditions).into_rows();
        // Until the numbers are compiled, an operator's origin is its number here.
        let origins = std::mem::replace(&mut self.task.origins, (0..self.changes.len() as u32).collect());
        let Some(mut selection) = select_among(&self.task, None, roots, budget)? else { return Ok(None) };
        let groups = mutex::groups(&self.task, candidates, &mut selection, budget)?;
        let Some((mut task, images)) = encode::encode(&self.task, &groups, &selection, budget)? else {
            return Ok(None);
        };
        if !kept.is_clear() || !probes.is_empty() {
            let compiler = Compiler {
                sketch: &self,
                images: &images,
                kept: kept.ones().map(|fluent| fluent as u32).collect(),
            };
            let mut numbers = compiler.numbers(&task, &matters, &is_risky, probes, budget)?;
            compiler.add_influence(&mut numbers, &task, &effects, &gates, budget)?;
            task.numbers = Arc::new(numbers);
        }
        task.origins.iter_mut().for_each(|origin| *origin = origins[*origin as usize]);
        Ok(Some((task, images)))
    }
}

struct Compiler<'a> {
    sketch: &'a Sketch,
    images: &'a [Image],
    /// The old number of each fluent in the state.
    kept: Vec<u32>,
}

impl Compiler<'_> {
    fn fluent(&self, old: u32) -> Option<u32> {
        self.kept.binary_search(&old).ok().map(|new| new as u32)
    }

    fn form(&self, sum: &Sum) -> Form {
        let renamed = sum.substitute(&|factor| match factor {
            Factor::Fluent(old) => self.fluent(*old).map(|new| Factor::Fluent(new).into()),
            _ => None,
        });
        Form::new(renamed.expect("renaming divides by nothing new"))
    }

    fn fact(&self, threshold: usize) -> Option<FactId> {
        self.images[(*self.sketch.fact_of.get(threshold)?)?].fact()
    }

    fn numbers(
        &self,
        task: &Task,
        matters: &[bool],
        is_risky: &[bool],
        probes: &[Sum],
        budget: &mut Budget,
    ) -> Result<Numbers, Stop> {
        let (arithmetic, mut numbers) = (&self.sketch.arithmetic, Numbers::default());
        let word = |&old: &u32| {
            arithmetic.initial[old as usize].clone().map_or(UNDEFINED, |value| numbers.fractions.word(value))
        };
        numbers.initial = self.kept.iter().map(word).collect();
        numbers.names = vec![None; self.kept.len()];
        for (name, new) in
            arithmetic.numbers.iter().filter_map(|(name, &old)| Some((name, self.fluent(old)?)))
        {
            numbers.names[new as usize] = Some(name.clone());
        }
        numbers.probes = probes.iter().map(|probe| self.form(probe)).collect();
        let mut bounds: Vec<Vec<_>> = arithmetic.quantities.iter().map(|_| Vec::new()).collect();
        for (threshold, exact) in arithmetic.thresholds.iter().enumerate() {
            let Some(fact) = self.fact(threshold) else { continue };
            budget.tick(300)?;
            let bound = scaled(&exact.bound);
            let units = if exact.is_strict {
                bound.floor().to_integer() + BigInt::from(1)
            } else {
                bound.ceil().to_integer()
            };
            let units = units.to_i128().unwrap_or(if units.is_positive() { i128::MAX } else { i128::MIN });
            bounds[exact.quantity].push(Bound { fact, units, exact: exact.clone() });
        }
        for (sum, mut bounds) in
            arithmetic.quantities.iter().zip(bounds).filter(|(_, bounds)| !bounds.is_empty())
        {
            budget.tick(1000)?;
            bounds.sort_by(|left, right| {
                (&left.exact.bound, left.exact.is_strict).cmp(&(&right.exact.bound, right.exact.is_strict))
            });
            numbers.quantities.push(Quantity { form: self.form(sum), bounds });
        }
        let read: Jagged<_> = numbers.quantities.iter().map(|quantity| quantity.form.sum.fluents()).collect();
        numbers.readers = read.transpose(self.kept.len(), |quantity| quantity as u32);
        numbers.updates.resize_with(arithmetic.change_count(), Vec::new);
        let (mut guards, mut guard) = (Interner::default(), Vec::new());
        for &origin in &task.origins {
            let changes = &self.sketch.changes[origin];
            let mut row = Vec::new();
            for &(condition, change) in changes.iter().filter(|change| matters[change.1]) {
                let images = self.sketch.task.conditions[condition].iter().map(|&fact| self.images[fact]);
                guard.clear();
                guard.extend(images.clone().filter_map(Image::fact));
                if images.filter(|&image| image != Image::Always).count() == guard.len() {
                    row.push((guards.intern(&guard).0 as u32, change));
                }
                if numbers.updates[change].is_empty() {
                    budget.tick(1000)?;
                    let update = |to: &super::Assignment| {
                        Some(Update {
                            fluent: self.fluent(to.fluent)?,
                            is_additive: to.is_additive,
                            amount: self.form(&to.amount),
                        })
                    };
                    numbers.updates[change] =
                        arithmetic.assignments(change).iter().filter_map(update).collect();
                }
            }
            budget.tick(20)?;
            numbers.may_fail.push(!row.is_empty() && self.sketch.may_fail(changes, is_risky));
            numbers.changes.push(row);
        }
        if !numbers.may_fail.contains(&true) {
            numbers.may_fail.clear();
        }
        Ok(Numbers { guards: guards.into_rows(), ..numbers })
    }

    fn add_influence(
        &self,
        numbers: &mut Numbers,
        task: &Task,
        effects: &Effects,
        gates: &[FactId],
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let mut quantity_of = vec![None; self.sketch.arithmetic.quantities.len()];
        (0..)
            .zip(&numbers.quantities)
            .for_each(|(new, quantity)| quantity_of[quantity.bounds[0].exact.quantity] = Some(new));
        let gates: Vec<_> = gates.iter().filter_map(|&gate| self.images[gate].fact()).collect();
        let mut is_needed = vec![false; task.fact_count()];
        [&task.goal, task.preconditions.items(), &gates, numbers.guard_facts()]
            .into_iter()
            .flatten()
            .for_each(|&fact| is_needed[fact] = true);
        // The negation of a derived variable needs the opposite of what its axioms need.
        let has_negation = task
            .preconditions
            .items()
            .iter()
            .chain(&task.goal)
            .chain(task.conditions.items())
            .chain(numbers.guard_facts());
        let has_negation =
            has_negation.into_iter().any(|&fact| task.is_derived(fact) && task.value(fact) == 1);
        for &fact in task.conditions.items() {
            is_needed[fact] = true;
            task.facts(task.variable_of[fact])
                .filter(|_| has_negation)
                .take(2)
                .for_each(|other| is_needed[other] = true);
        }
        let (mut measures, count) = (IndexSet::<_, FxBuildHasher>::default(), numbers.quantities.len());
        let measure = &mut |sum: &Sum| (count + measures.insert_full(sum.clone()).0) as u32;
        let renaming = Renaming { quantity: &quantity_of, gate: &|gate| self.fact(gate), measure };
        let (helps, assigned) = influence::helps(effects, numbers, renaming, &is_needed, budget)?;
        let (stocks, draws) = influence::stocks(task, numbers, effects, &quantity_of);
        let resources = influence::resources(task, numbers, &gates);
        numbers.influence = Influence { changes: effects.len(), helps, assigned, stocks, draws, resources };
        numbers
            .quantities
            .extend(measures.iter().map(|sum| Quantity { form: self.form(sum), bounds: Vec::new() }));
        Ok(())
    }
}
