//! A model as a world to act in, in which chance comes from a seed.

use planward_base::Lazy;
use planward_model::{Access, Cell, Explicit, GroundAction, Mentions, Objective, Uncertainty};
use planward_validate::{InitialStates, Interpreter, Scoring};

use crate::request::usage;
use crate::{Budget, Error, Problem, State};

/// What an agent learns at the start of a run, or from a step.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Percept {
    /// The whole state of a PDDL task.
    State(State),
    /// Those of the atoms that the step observes that are seen to be true. At the start there are none.
    Seen(Vec<String>),
    /// The place of the state of an explicit MDP, or of the observation of a POMDP.
    Place(usize),
}

/// The result of a step.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Transition {
    /// What the agent learns.
    pub percept: Percept,
    /// How much the metric improves, or minus one without a metric. In an explicit model, the expected reward.
    pub reward: f64,
}

/// One run of a model after another. The outcomes of a `oneof` are equally likely.
pub struct World<'a> {
    problem: &'a Problem,
    interpreter: Interpreter<'a>,
    is_consulted: Vec<bool>,
    starts: Option<InitialStates<'a>>,
    /// With probabilities the initial states are equally likely, and only a list of them can be drawn from that way.
    listed_starts: Vec<planward_validate::State>,
    actions: Lazy<Vec<GroundAction>>,
    random: fastrand::Rng,
    state: planward_validate::State,
    /// The state of an explicit model, unless the run has ended.
    place: Option<usize>,
}

/// No POMDP with more initial states can be solved.
const MAX_STARTS: usize = 1 << 24;

fn draw(entries: impl Iterator<Item = (usize, f64)>, random: &mut fastrand::Rng) -> Option<usize> {
    let mut rest = random.f64();
    entries
        .filter(|entry| entry.1 > 0.0)
        .take_while(|entry| (rest >= 0.0, rest -= entry.1).0)
        .last()
        .map(|entry| entry.0)
}

impl Problem {
    /// The problem as a world, unless it has time or a hierarchy. [`World::reset`] starts a run.
    pub fn world(&self, budget: &mut Budget) -> Result<World<'_>, Error> {
        if self.model.uncertainty().is_none() {
            self.require_sequences("a simulated world")?;
        }
        let mut starts = (!self.model.doubts.is_empty()).then(|| self.initial_states(budget)).transpose()?;
        let listed = starts.take_if(|_| self.is_probabilistic()).map(|all| all.list(MAX_STARTS, budget));
        let (interpreter, is_consulted) = (Interpreter::new(&self.model), self.model.consulted_functions());
        Ok(World {
            problem: self,
            state: interpreter.initial_state(),
            interpreter,
            is_consulted,
            starts,
            listed_starts: listed.transpose()?.unwrap_or_default(),
            actions: Lazy::default(),
            random: fastrand::Rng::with_seed(0),
            place: None,
        })
    }
}

impl<'a> World<'a> {
    fn explicit(&self) -> Option<&Explicit<'static>> {
        self.problem.explicit.as_ref()
    }

    fn scoring(&self) -> Scoring<'a, '_> {
        Scoring::with(&self.interpreter, &self.is_consulted)
    }

    /// Whether its states are listed.
    pub fn is_explicit(&self) -> bool {
        self.explicit().is_some()
    }

    /// Whether the agent sees only what sensors or observations show.
    pub fn is_hidden(&self) -> bool {
        let is_hidden = |kind| !matches!(kind, Uncertainty::Nondeterministic | Uncertainty::Probabilistic);
        self.explicit()
            .map_or(self.problem.model.uncertainty().is_some_and(|kind| is_hidden(kind.0)), |model| {
                model.observations.count > 0
            })
    }

    fn ground(&self, budget: &mut Budget) -> Result<&[GroundAction], Error> {
        Ok(self.actions.get(|| self.problem.possible_actions(budget))?)
    }

    /// The names of all actions.
    pub fn actions(&self, budget: &mut Budget) -> Result<Vec<String>, Error> {
        match self.explicit() {
            Some(model) => Ok(model.actions.all()),
            None => Ok(self
                .ground(budget)?
                .iter()
                .map(|step| self.problem.model.write_step(step).to_string())
                .collect()),
        }
    }

    /// For each of the [`Self::actions`], whether it can be taken now.
    pub fn mask(&self, budget: &mut Budget) -> Result<Vec<bool>, Error> {
        if let Some(model) = self.explicit() {
            return Ok((0..model.actions.count)
                .map(|action| {
                    self.place
                        .is_some_and(|state| model.rewards[state * model.actions.count + action].is_finite())
                })
                .collect());
        }
        let mut random = self.random.clone();
        self.ground(budget)?
            .iter()
            .map(|step| Ok(self.interpreter.sample(&self.state, step, &mut random, budget)?.is_some()))
            .collect()
    }

    /// What percepts are made of: the names of the states or observations, or else the atoms and then the fluents.
    pub fn features(&self, budget: &mut Budget) -> Result<[Vec<String>; 2], Error> {
        if let Some(model) = self.explicit() {
            return Ok([
                if self.is_hidden() { &model.observations } else { &model.states }.all(),
                Vec::new(),
            ]);
        }
        let (model, mut cells) = (&self.problem.model, std::collections::BTreeSet::new());
        for step in self.ground(budget)? {
            let action = &model.actions[step.action];
            let mut mentions = Mentions::new(model, &action.variables, &step.arguments);
            if self.is_hidden() {
                cells.extend(
                    action.sensors.iter().map(|sensor| Cell::Atom(sensor.atom.resolve(&step.arguments))),
                );
            } else {
                [&action.effect]
                    .into_iter()
                    .chain(&model.chances)
                    .try_for_each(|effect| mentions.effect(effect, budget))?;
            }
            cells.extend(
                mentions
                    .accesses
                    .into_iter()
                    .filter(|access| access.1 != Access::Read)
                    .map(|access| access.0),
            );
        }
        cells.retain(|cell| !matches!(cell, Cell::Fluent(fluent) if !self.is_consulted[fluent.function]));
        let names = |atoms| {
            cells
                .iter()
                .filter(|cell| matches!(cell, Cell::Atom(_)) == atoms)
                .map(|cell| model.show_cell(cell).to_ascii_lowercase())
                .collect()
        };
        Ok([names(true), names(false)])
    }

    /// Starts a run, with a new seed if one is given.
    pub fn reset(&mut self, seed: Option<u64>, budget: &mut Budget) -> Result<Percept, Error> {
        seed.into_iter().for_each(|seed| self.random.seed(seed));
        if let Some(model) = &self.problem.explicit {
            let count = model.states.count;
            self.place = if model.start.is_empty() {
                Some(self.random.usize(..count))
            } else {
                draw(model.start.iter().copied().enumerate(), &mut self.random)
            };
            return Ok(if self.is_hidden() {
                Percept::Seen(Vec::new())
            } else {
                Percept::Place(self.place.unwrap_or(0))
            });
        }
        let sampled = match &mut self.starts {
            Some(starts) => starts.sample(&mut self.random, budget)?,
            None => self.random.choice(&self.listed_starts).cloned(),
        };
        let (state, chance) = (
            sampled.unwrap_or_else(|| self.interpreter.initial_state()),
            self.interpreter.sample_beginning(&mut self.random, budget)?,
        );
        self.state = self.scoring().after(&state, &chance).0;
        Ok(if self.is_hidden() {
            Percept::Seen(Vec::new())
        } else {
            Percept::State(State(self.state.clone()))
        })
    }

    /// Takes a step, unless it cannot be taken. Then nothing changes.
    pub fn step(&mut self, action: &str, budget: &mut Budget) -> Result<Option<Transition>, Error> {
        if let Some(model) = &self.problem.explicit {
            let action =
                model.actions.place(action).ok_or_else(|| usage(format!("there is no action `{action}`")))?;
            let Some(state) =
                self.place.filter(|state| model.rewards[state * model.actions.count + action].is_finite())
            else {
                return Ok(None);
            };
            budget.tick(100)?;
            self.place = draw(model.transitions.row(state * model.actions.count + action), &mut self.random);
            let next = self.place.unwrap_or(state);
            let seen = if self.is_hidden() {
                draw(model.signals.row(next * model.actions.count + action), &mut self.random)
            } else {
                None
            };
            return Ok(Some(Transition {
                percept: Percept::Place(seen.unwrap_or(next)),
                reward: model.rewards[state * model.actions.count + action],
            }));
        }
        let step = self.interpreter.names().action(action).map_err(usage)?;
        let Some(change) = self.interpreter.sample(&self.state, &step, &mut self.random, budget)? else {
            return Ok(None);
        };
        budget.tick(200 + 30 * self.state.atoms.len())?;
        let (state, reward) = self.scoring().after(&self.state, &change);
        let readings = self.interpreter.readings(&step, &state, budget)?.into_iter();
        let percept = if self.is_hidden() {
            Percept::Seen(
                readings.filter(|reading| self.random.f64() < reading.1).map(|reading| reading.0).collect(),
            )
        } else {
            Percept::State(State(state.clone()))
        };
        self.state = state;
        Ok(Some(Transition { percept, reward }))
    }

    /// Whether the goal holds or, in an explicit model, the run has ended.
    pub fn is_over(&self, budget: &mut Budget) -> Result<bool, Error> {
        Ok(if self.is_explicit() {
            self.place.is_none()
        } else {
            self.scoring().is_goal(&self.state, budget)?
        })
    }

    /// What reaching the goal adds to the reward.
    pub fn goal_reward(&self) -> f64 {
        self.problem.model.prize(Objective::Reward)
    }
}
