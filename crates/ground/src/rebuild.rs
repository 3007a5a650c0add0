//! Copies the selected part of a task into a new one, with constant and irrelevant variables left out.

use fixedbitset::FixedBitSet;
use planward_base::{Budget, Interner, Jagged, Stop};

use crate::prune::{Roots, Selection, select, select_among};
use crate::{Axiom, ConditionalEffect, FactId, OperatorId, Task};

/// What becomes of an old fact.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Image {
    Undecided,
    Fact(FactId),
    /// It denies an atom of a merged variable. With the variable's "none of them" fact, if it has one.
    Denial(Option<FactId>),
    Always,
    Never,
    /// Nothing that is kept depends on it.
    Irrelevant,
}

impl Image {
    pub fn fact(self) -> Option<FactId> {
        if let Self::Fact(fact) = self { Some(fact) } else { None }
    }
}

pub struct Rebuild<'a> {
    old: &'a Task,
    selection: &'a Selection,
    new: Task,
    images: Vec<Image>,
    conditions: Interner<FactId>,
}

impl Task {
    /// The part of a plain task that matters for going from a reachable `state` to `goal` with the `allowed`
    /// operators, and for each of its operators the number here. `None` means that there is no way.
    pub fn stage(
        &self,
        state: &[FactId],
        goal: Vec<FactId>,
        allowed: &FixedBitSet,
        budget: &mut Budget,
    ) -> Result<Option<(Task, Vec<OperatorId>)>, Stop> {
        let mut stage = Task { initial: state.to_vec(), goal, ..self.without_operators() };
        for operator in allowed.ones().map(OperatorId::new) {
            stage.add_plain_operator(
                &self.preconditions[operator],
                &self.effects[operator],
                self.costs[operator],
                operator.0,
            );
        }
        budget.tick(10 * (self.fact_count() + stage.operator_count()))?;
        let Some(selection) = select(&stage, budget)? else { return Ok(None) };
        Ok(Rebuild::new(&stage, &selection).finish(&stage.mutex_groups, budget)?.map(|(mut part, _)| {
            let numbers: Vec<_> = part.origins.iter().copied().map(OperatorId).collect();
            part.origins = numbers.iter().map(|&operator| self.origins[operator]).collect();
            (part, numbers)
        }))
    }

    /// The task with only the `allowed` operators, and whatever they leave reachable and relevant. `None` means
    /// that the goal is then out of reach.
    pub fn restrict(&self, allowed: &FixedBitSet, budget: &mut Budget) -> Result<Option<Task>, Stop> {
        let Some(selection) = select_among(self, Some(allowed), Roots::default(), budget)? else {
            return Ok(None);
        };
        Ok(Rebuild::new(self, &selection).finish(&self.mutex_groups, budget)?.map(|(task, _)| task))
    }
}

impl<'a> Rebuild<'a> {
    pub fn new(old: &'a Task, selection: &'a Selection) -> Self {
        let new = Task { scale: old.scale.clone(), labels: old.labels.clone(), ..Task::default() };
        Self {
            old,
            selection,
            new,
            images: vec![Image::Undecided; old.fact_count()],
            conditions: Interner::default(),
        }
    }

    /// Makes one variable of binary `atoms` that exclude each other.
    pub fn merge(&mut self, atoms: &[FactId], can_be_empty: bool) {
        let old = self.old;
        let initial =
            atoms.iter().position(|&atom| old.initial[old.variable_of[atom]] == atom).unwrap_or(atoms.len());
        let labels = atoms.iter().map(|&atom| old.atom_of[atom]).chain(can_be_empty.then_some(None));
        let first = self.new.add_variable(labels, initial, None).index();
        for (value, &atom) in atoms.iter().enumerate() {
            self.images[atom] = Image::Fact(FactId::new(first + value));
            self.images[old.opposite(atom)] =
                Image::Denial(can_be_empty.then_some(FactId::new(first + atoms.len())));
        }
    }

    /// Copies the other variables, and everything that refers to variables. Also says what became of each fact.
    pub fn finish(
        mut self,
        mutex_groups: &Jagged<FactId>,
        budget: &mut Budget,
    ) -> Result<Option<(Task, Vec<Image>)>, Stop> {
        self.copy_variables(budget)?;
        let (old, mut facts) = (self.old, Vec::new());
        if !self.translate(&old.goal, &mut facts) {
            return Ok(None);
        }
        self.new.goal = facts.clone();
        let (mut effects, mut conditional) = (Vec::new(), Vec::new());
        for operator in self.selection.kept_operators() {
            budget.tick(
                15 + 3 * (old.preconditions[operator].len() + old.effects[operator].len())
                    + 10 * old.conditional_effects[operator].len(),
            )?;
            if self.translate(&old.preconditions[operator], &mut facts) {
                self.copy_operator(operator, &facts, &mut effects, &mut conditional);
            }
        }
        for axiom in &old.axioms {
            budget.tick(20)?;
            if let Image::Fact(head) = self.images[axiom.head]
                && self.translate(&old.conditions[axiom.body], &mut facts)
            {
                self.new.axioms.push(Axiom { head, body: self.conditions.intern(&facts).0 });
            }
        }
        for group in mutex_groups.iter() {
            budget.tick(5 + 3 * group.len())?;
            facts.clear();
            facts.extend(group.iter().filter_map(|&fact| self.images[fact].fact()));
            facts.sort_unstable();
            if facts.iter().any(|&fact| self.new.variable_of[fact] != self.new.variable_of[facts[0]]) {
                self.new.mutex_groups.push(facts.iter().copied());
            }
        }
        Ok(Some((Task { conditions: self.conditions.into_rows(), ..self.new }, self.images)))
    }

    fn copy_variables(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let (old, selection) = (self.old, self.selection);
        for variable in old.variables() {
            budget.tick(5 + old.range(variable).len())?;
            if self.images[old.initial[variable]] != Image::Undecided {
                continue;
            }
            self.images[old.range(variable)].fill(Image::Never);
            let possible = old.facts(variable).filter(|fact| selection.possible.contains(fact.index()));
            if possible.clone().count() == 1 {
                possible.for_each(|fact| self.images[fact] = Image::Always);
            } else if !selection.needed.contains_any_in_range(old.range(variable)) {
                possible.for_each(|fact| self.images[fact] = Image::Irrelevant);
            } else {
                let initial = possible.clone().take_while(|&fact| fact != old.initial[variable]).count();
                let first = self.new.add_variable(
                    possible.clone().map(|fact| old.atom_of[fact]),
                    initial,
                    old.layers[variable],
                );
                possible
                    .zip(first.0..)
                    .for_each(|(fact, image)| self.images[fact] = Image::Fact(FactId(image)));
            }
        }
        Ok(())
    }

    /// Writes the new form of a condition, and says whether it can hold.
    #[inline]
    fn translate(&self, condition: &[FactId], facts: &mut Vec<FactId>) -> bool {
        facts.clear();
        for &fact in condition {
            match self.images[fact] {
                Image::Fact(image) => facts.push(image),
                Image::Always => {}
                _ => return false,
            }
        }
        self.new.normalise(facts)
    }

    #[inline]
    fn copy_operator(
        &mut self,
        operator: OperatorId,
        needs: &[FactId],
        effects: &mut Vec<FactId>,
        conditional: &mut Vec<ConditionalEffect>,
    ) {
        let old = self.old;
        effects.clear();
        effects.extend(old.effects[operator].iter().filter_map(|&effect| match self.images[effect] {
            Image::Fact(image) => Some(image),
            // A merged atom that is deleted without being needed is known to be false.
            Image::Denial(none) if old.preconditions[operator].contains(&old.opposite(effect)) => none,
            _ => None,
        }));
        // "None of them" is a variable's last fact, so an added atom beats it.
        effects.sort_unstable();
        effects.dedup_by_key(|fact| self.new.variable_of[*fact]);
        effects.retain(|fact| needs.binary_search(fact).is_err());
        conditional.clear();
        let mut condition = Vec::new();
        for effect in &old.conditional_effects[operator] {
            if let Image::Fact(fact) = self.images[effect.fact]
                && self.translate(&old.conditions[effect.condition], &mut condition)
                && condition.iter().all(|&need| {
                    self.new.fact_in(needs, self.new.variable_of[need]).is_none_or(|other| other == need)
                })
            {
                conditional.push(ConditionalEffect { fact, condition: self.conditions.intern(&condition).0 });
            }
        }
        if !(effects.is_empty() && conditional.is_empty())
            || self.selection.roots.operators.contains(operator.index())
        {
            self.new.preconditions.push(needs.iter().copied());
            self.new.effects.push(effects.iter().copied());
            self.new.conditional_effects.push(conditional.iter().copied());
            self.new.costs.push(old.costs[operator]);
            self.new.origins.push(old.origins[operator]);
        }
    }
}
