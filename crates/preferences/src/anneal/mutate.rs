//! The changes that are tried on a plan.

use planward_ground::{OperatorId, VariableId};

use super::decode::{Decoder, Intention};
use super::observed::Kind;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Mutation {
    /// Does something about a violated preference.
    Mend,
    /// Leaves out some neighbouring steps.
    Drop,
    /// Moves some neighbouring steps.
    Shift,
    /// Leaves out all that happens to a variable.
    Ruin,
    /// The same, and reaches its last value at another time.
    Redo,
    /// Moves all that happens to a variable.
    Slide,
    /// Gets an effect of a step from another operator.
    Replace,
    /// Adds a step or two.
    Insert,
    /// Goes on at random from some point.
    Restart,
}

/// A monitor that does not accept the plan, and the number of steps after which it is broken, if it is.
pub type Complaint = (usize, Option<usize>);

impl Mutation {
    pub const ALL: [Self; 9] = [
        Self::Mend,
        Self::Drop,
        Self::Shift,
        Self::Ruin,
        Self::Redo,
        Self::Slide,
        Self::Replace,
        Self::Insert,
        Self::Restart,
    ];
}

impl Decoder<'_> {
    /// A small number from one on, mostly.
    fn few(&mut self) -> usize {
        let most = 1 << self.random.usize(..4);
        self.random.usize(1..=most)
    }

    fn touches(&self, intention: Intention, variable: VariableId) -> bool {
        let task = self.product.forward.task;
        matches!(intention, Intention::Keep(step) if task.fact_in(&task.effects[step], variable).is_some())
    }

    /// Takes out the steps that set `variable`, all or from some point on, each with its old place.
    fn ruin(&mut self, plan: &mut Vec<Intention>, variable: VariableId) -> Vec<(usize, Intention)> {
        let first = if self.random.u8(..3) == 0 { self.random.usize(..=plan.len()) } else { 0 };
        let removed = plan
            .iter()
            .copied()
            .enumerate()
            .skip(first)
            .filter(|&(_, own)| self.touches(own, variable))
            .collect();
        plan.extract_if(first.., |own| self.touches(*own, variable)).for_each(drop);
        removed
    }

    fn replace(&mut self, plan: &mut [Intention], place: usize) -> Option<()> {
        let (observed, Intention::Keep(step)) = (self.product.observed, plan[place]) else { return None };
        let effect = *self.random.choice(&observed.task().effects[step])?;
        plan[place] = Intention::Reach(*self.random.choice(&observed.achievers[effect])?);
        Some(())
    }

    fn drop_around(&mut self, plan: &mut Vec<Intention>, place: usize) {
        let length = self.few();
        let first = place.saturating_sub(self.random.usize(..length));
        plan.drain(first..(first + length).min(plan.len()));
    }

    fn variable_of(&mut self, probe: OperatorId) -> Option<VariableId> {
        let task = self.product.forward.task;
        self.random.choice(&task.preconditions[probe]).map(|&fact| task.variable_of[fact])
    }

    fn mend(&mut self, plan: &mut Vec<Intention>, complaints: &[Complaint]) -> Option<()> {
        let observed = self.product.observed;
        let rivals = [*self.random.choice(complaints)?, *self.random.choice(complaints)?];
        let (place, broken_after) = rivals
            .into_iter()
            .max_by_key(|rival| observed.groups[observed.monitors[rival.0].group].weight)?;
        let (monitor, last) =
            (&observed.monitors[place], broken_after.map(|count| count.min(plan.len()).checked_sub(1)));
        if let Some(probe) = self.remedy(place).filter(|_| last.is_none() || self.random.u8(..4) > 0) {
            if monitor.kind == Kind::AtEnd && self.random.bool() {
                self.variable_of(probe).map(|variable| self.ruin(plan, variable));
            }
            let latest = last.unwrap_or(Some(plan.len()))?;
            let place = if self.random.u8(..4) == 0 { latest } else { self.random.usize(..=latest) };
            plan.insert(place, Intention::Reach(probe));
            return Some(());
        }
        let (last, variable) =
            (last??, self.random.choice(&monitor.formulas[0]).and_then(|&probe| self.variable_of(probe))?);
        let earlier: Vec<_> = (0..last).filter(|&place| self.touches(plan[place], variable)).collect();
        let culprit = self.random.choice(earlier).filter(|_| self.random.bool()).unwrap_or(last);
        match self.random.u8(..4) {
            0 => _ = self.ruin(plan, variable),
            1 => self.replace(plan, culprit)?,
            _ => self.drop_around(plan, culprit),
        }
        Some(())
    }

    /// Changes `plan`, unless the mutation finds nothing to work on.
    pub fn mutate(
        &mut self,
        mutation: Mutation,
        plan: &mut Vec<Intention>,
        complaints: &[Complaint],
    ) -> Option<()> {
        let (observed, gap) = (self.product.observed, self.random.usize(..=plan.len()));
        match mutation {
            Mutation::Mend => return self.mend(plan, complaints),
            Mutation::Insert => {
                plan.splice(gap..gap, vec![Intention::Wander; self.random.usize(1..=2)]);
                return Some(());
            }
            Mutation::Restart => {
                let count = plan.len() - gap + self.few();
                plan.splice(gap.., vec![Intention::Wander; count]);
                return Some(());
            }
            _ => {}
        }
        let (task, place) = (observed.task(), self.random.choice(0..plan.len())?);
        let Intention::Keep(step) = plan[place] else { return None };
        match mutation {
            Mutation::Drop => self.drop_around(plan, place),
            Mutation::Replace => self.replace(plan, place)?,
            Mutation::Shift => {
                let moved: Vec<_> = plan.drain(place..(place + self.few()).min(plan.len())).collect();
                let distance = 2 * self.few();
                let gap = if self.random.bool() {
                    gap
                } else {
                    (place + self.random.usize(..=2 * distance)).saturating_sub(distance)
                };
                plan.splice(gap.min(plan.len())..gap.min(plan.len()), moved);
            }
            _ => {
                let effect = if self.random.u8(..4) == 0 {
                    *self.random.choice(&task.effects[step])?
                } else {
                    observed.purposes[step]?
                };
                let removed = self.ruin(plan, task.variable_of[effect]);
                let (&(first, _), &(_, Intention::Keep(last))) = removed.first().zip(removed.last())? else {
                    return None;
                };
                let gap = gap.min(plan.len());
                if mutation == Mutation::Redo {
                    plan.insert(
                        gap,
                        Intention::Achieve(task.fact_in(&task.effects[last], task.variable_of[effect])?),
                    );
                } else if mutation == Mutation::Slide {
                    let stretch = self.random.usize(..=1);
                    removed.into_iter().enumerate().for_each(|(count, (place, own))| {
                        plan.insert((gap + count + stretch * (place - first - count)).min(plan.len()), own)
                    });
                }
            }
        }
        Some(())
    }
}
