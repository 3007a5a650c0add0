//! A formula unrolled to some horizon, inside CaDiCaL.

use planward_base::{Budget, Stop};
use planward_ground::OperatorId;

use super::formula::Formula;

/// CaDiCaL asks whether to stop every few decisions. Each time counts as this many ticks, and more in a large formula.
const TICKS_PER_POLL: usize = 6000;

const MAX_SWITCHES: i32 = 256;

/// Stops the solver at the end of its turn or at a limit.
struct Watch {
    budget: Budget,
    pause: u64,
    ticks_per_poll: usize,
    stop: Option<Stop>,
}

impl cadical::Callbacks for Watch {
    fn terminate(&mut self) -> bool {
        self.stop = self.budget.tick(self.ticks_per_poll).and_then(|()| self.budget.poll()).err();
        self.stop.is_some() || self.budget.spent() >= self.pause
    }
}

pub enum Answer {
    Plan(Vec<OperatorId>),
    None,
    Unknown,
}

/// The solver sees every literal negated: it tries true first, and most operators do not run.
pub struct Unrolling {
    solver: cadical::Solver<Watch>,
    /// The steps that the solver has.
    pub steps: usize,
    /// The variables that switch clauses on. They have the first numbers, so all others are moved up.
    switches: i32,
}

/// The literal as the solver has it.
fn inside(literal: i32) -> i32 {
    -(literal + literal.signum() * MAX_SWITCHES)
}

impl Unrolling {
    pub fn new() -> Self {
        // Without simplification between searches, which costs more than it saves on these formulas.
        Self {
            solver: cadical::Solver::with_config("plain").expect("CaDiCaL knows its configurations"),
            steps: 0,
            switches: 0,
        }
    }

    /// Adds steps until there are at least `horizon`.
    pub fn extend(&mut self, formula: &Formula, horizon: usize, budget: &mut Budget) -> Result<(), Stop> {
        if !formula.can_number(horizon) {
            return Err(Stop::Memory);
        }
        while self.steps < horizon {
            for clause in formula.clauses.iter() {
                budget.tick(30 + 5 * clause.len())?;
                self.solver
                    .add_clause(clause.iter().map(|&literal| inside(formula.shift(literal, self.steps))));
            }
            self.steps += 1;
        }
        Ok(())
    }

    /// Makes `literals` facts, which lets the solver simplify.
    pub fn assert(&mut self, literals: impl IntoIterator<Item = i32>) {
        literals.into_iter().for_each(|literal| self.solver.add_clause([inside(literal)]));
    }

    /// Looks for about `ticks` for a plan in the first `horizon` steps that makes the `assumed` literals true and, if
    /// any are given, one of `some`. What the solver learns is kept.
    pub fn solve(
        &mut self,
        formula: &Formula,
        [assumed, some]: [&[i32]; 2],
        horizon: usize,
        ticks: u64,
        budget: &mut Budget,
    ) -> Result<Answer, Stop> {
        let switch = (!some.is_empty()).then(|| {
            self.solver.add_clause(some.iter().copied().map(inside).chain([-(self.switches + 1)]));
            self.switches += 1;
            self.switches
        });
        let ticks_per_poll = TICKS_PER_POLL + self.steps * formula.clauses.len() / 50;
        self.solver.set_callbacks(Some(Watch {
            budget: budget.clone(),
            pause: budget.spent() + ticks,
            ticks_per_poll,
            stop: None,
        }));
        let answer = self.solver.solve_with(assumed.iter().copied().map(inside).chain(switch));
        if let Some(watch) = self.solver.get_callbacks() {
            budget.absorb(&watch.budget);
            watch.stop.map_or(budget.tick(TICKS_PER_POLL), Err)?;
        }
        let answer = match answer {
            Some(true) => {
                let candidates =
                    (0..horizon).flat_map(|step| formula.order.iter().map(move |&operator| (operator, step)));
                Answer::Plan(
                    candidates
                        .filter(|&(operator, step)| {
                            self.solver.value(inside(formula.operator(operator, step))) == Some(true)
                        })
                        .map(|pair| pair.0)
                        .collect(),
                )
            }
            Some(false) => Answer::None,
            None => Answer::Unknown,
        };
        switch.into_iter().for_each(|switch| self.solver.add_clause([-switch]));
        Ok(answer)
    }

    /// Whether it can take no more calls with `some` literals.
    pub fn is_spent(&self) -> bool {
        self.switches == MAX_SWITCHES
    }
}
