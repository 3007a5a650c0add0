//! An executor that follows the model, with failures that come from a seed.

use planward_engine::{Budget, Error, number};
use planward_model::{Access, Cell, Mentions};
use planward_validate::Interpreter;

use super::{Agent, Dispatch, Kind, Report, monitor};
use crate::Update;

/// A simulated world. It has no state of its own: it draws one that the knowledge base allows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Simulated {
    /// The probability that an attempt fails. A failure changes nothing.
    pub failure_rate: f64,
    /// With the number of an attempt, it decides what happens to that.
    pub seed: u64,
}

impl Simulated {
    /// How a running attempt of `agent` ends.
    pub fn report(&self, agent: &Agent, attempt: &Dispatch) -> Result<Report, Error> {
        let mut random = fastrand::Rng::with_seed(
            fastrand::Rng::with_seed(self.seed).u64(..) ^ fastrand::Rng::with_seed(attempt.id).u64(..),
        );
        let mut report = Report { failed: random.f64() < self.failure_rate, ..Report::default() };
        if report.failed || agent.kind != Kind::Policy {
            return Ok(report);
        }
        let (world, budget, mut rest) = (agent.world(), &mut Budget::default(), random.f64());
        let (interpreter, mut states) = (Interpreter::new(&world), agent.knowledge.possible_states());
        let (mut state, step) = (
            states
                .swap_remove(states.iter().position(|state| (rest -= state.0, rest < 0.0).1).unwrap_or(0))
                .1,
            monitor::step(&interpreter, &attempt.action)?,
        );
        let Some(change) = interpreter.sample(&state, &step, &mut random, budget)? else {
            return Ok(Report { failed: true, ..report });
        };
        change.apply(&world, &mut state);
        let say = |text: String, holds: bool| if holds { Update::Tell(text) } else { Update::Retract(text) };
        if agent.is_hidden() {
            report.observed = interpreter
                .readings(&step, &state, budget)?
                .into_iter()
                .map(|(atom, chance)| say(atom, random.f64() < chance))
                .collect();
            let goal = agent
                .model_for(
                    &state,
                    &agent.tasks[0]
                        .goals
                        .iter()
                        .filter(|goal| agent.knowledge.wishes.contains_key(*goal))
                        .cloned()
                        .collect::<Vec<_>>(),
                )?
                .goal;
            report.goal_reached =
                interpreter.reads(&state, &goal.condition, (&goal.variables, &[]), budget)?.is_some();
            return Ok(report);
        }
        let mut mentions = Mentions::new(&world, &world.actions[step.action].variables, &step.arguments);
        mentions.effect(&world.actions[step.action].effect, budget)?;
        Access::merge(&mut mentions.accesses);
        for (cell, _) in mentions.accesses.iter().filter(|access| access.1 != Access::Read) {
            report.observed.extend(match (cell, world.show_cell(cell)) {
                (Cell::Atom(atom), text) => Some(say(text, state.atoms.contains(atom))),
                (Cell::Fluent(fluent), text) => state
                    .values
                    .get(fluent)
                    .map(|value| Update::Tell(format!("(= {text} {})", number::exact(value)))),
            });
        }
        Ok(report)
    }

    /// Lets the next attempts end, and says whether there were any. In a schedule that is one. Otherwise it is all that
    /// are running, and the clock moves on by one.
    pub fn step(&self, agent: &mut Agent) -> Result<bool, Error> {
        let Some(next) = agent.next_to_finish()? else { return Ok(false) };
        for attempt in if agent.kind == Kind::Schedule { vec![next] } else { agent.running() } {
            let mut report = self.report(agent, &attempt)?;
            report
                .observed
                .extend((agent.kind != Kind::Schedule).then_some(Update::Time(attempt.start + 1.0)));
            agent.finish(attempt.id, &report)?;
        }
        Ok(true)
    }
}
