//! Happenings of one instant that do not commute.

use planward_base::Stop;
use planward_model::{Access, Cell, Diagnostic, Mentions, Number, number};
use rustc_hash::FxHashMap;

use super::{Happening, Run, Step};
use crate::explain::Author;
use crate::{Failure, Flaw};

impl Run<'_, '_> {
    pub(super) fn check_interference(
        &mut self,
        happenings: &[Happening],
        now: &Number,
    ) -> Result<(), Failure> {
        let model = self.interpreter.model;
        let mut users: FxHashMap<Cell, Vec<(Happening, Access)>> = FxHashMap::default();
        for &happening in happenings.iter().filter(|_| happenings.len() > 1) {
            for (cell, access) in self.accesses(happening)? {
                let earlier = users.entry(cell.clone()).or_default();
                self.budget.tick(20 + earlier.len())?;
                let clashes = |other: &&(Happening, Access)| {
                    other.0.author() != happening.author() && !other.1.commutes_with(access)
                };
                if let Some(&(other, _)) = earlier.iter().find(clashes) {
                    let message = format!(
                        "at time {}, {} and {} interfere over {}",
                        number::format(now),
                        self.describe(other),
                        self.describe(happening),
                        model.show_cell(&cell)
                    );
                    let step = if let Author::Step(step) = happening.author() { Some(step) } else { None };
                    let error = Diagnostic::error(
                        "interference",
                        step.and_then(|step| self.plan[step].span),
                        message,
                    );
                    let diagnostic = error.help("separate them, by 0.001 for example".to_owned());
                    return Err(Failure::Flaw(Box::new(Flaw {
                        step: step.map(|step| step + 1),
                        diagnostic,
                    })));
                }
                earlier.push((happening, access));
            }
        }
        Ok(())
    }

    fn accesses(&mut self, happening: Happening) -> Result<Vec<(Cell, Access)>, Stop> {
        let model = self.interpreter.model;
        let mut mentions = match happening {
            Happening::Event(event) => {
                let mut mentions = Mentions::new(model, &[], &[]);
                mentions.effect(&model.events[event].effect, self.budget).map(|()| mentions)?
            }
            Happening::Start(step) | Happening::End(step) => {
                let Step { action, frame, .. } = &self.steps[step];
                Mentions::of_snap(
                    model,
                    action,
                    &frame.binding,
                    matches!(happening, Happening::End(_)),
                    self.budget,
                )?
            }
        };
        Access::merge(&mut mentions.accesses);
        Ok(mentions.accesses)
    }
}
