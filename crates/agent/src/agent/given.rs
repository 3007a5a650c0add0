//! A plan that someone else has made.

use planward_engine::{Error, Status, Step, number};

use super::{Agent, Kind, Task};
use crate::rounded;

impl Agent {
    /// Takes a sequence or a schedule, whose times count from now, as the plan for all open goals. It is reviewed like
    /// any other: repaired if it does not work, and in a sequence rid of the steps that serve no goal.
    pub fn follow(&mut self, plan: &[Step]) -> Result<(), Error> {
        if self.kind == Kind::Policy || self.knowledge.world.network.is_some() {
            return Err(Error::new(
                Status::UsageError,
                "usage",
                "only a sequence or a schedule can be given to an agent",
            ));
        }
        self.transact(|own, budget| {
            own.settle_goals(budget)?;
            let goals: Vec<_> =
                own.knowledge.by_urgency().iter().map(|wish| wish.row.goal.name.clone()).collect();
            let task = |step: &Step| {
                let timing = step.timing.as_ref().filter(|_| own.kind == Kind::Schedule).map(|timing| {
                    (
                        rounded(own.clock() + number::to_f64(&timing.start)),
                        timing.duration.as_ref().map(number::to_f64),
                    )
                });
                Task {
                    action: step.to_string().to_ascii_lowercase(),
                    goals: goals.clone(),
                    timing,
                    ..Task::default()
                }
            };
            own.adopt(plan.iter().map(task).collect(), "a plan was given".to_owned());
            own.doubt = Some("the given plan was reviewed".to_owned());
            own.review_within(budget)
        })
    }
}
