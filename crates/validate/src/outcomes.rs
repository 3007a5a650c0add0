//! The outcomes of a step that has choices.
//!
//! An outcome is a set of elementary effects. Independent parts are multiplied out one at a time, and equal sets are
//! merged as they arise, so the work follows the number of different outcomes.

use std::collections::BTreeMap;

use planward_base::{Budget, Stop};
use planward_model::{Effect, GroundAction, GroundAtom};

use crate::evaluate::{Evaluation, Frame};
use crate::{Change, Interpreter, State};

/// The most outcomes of one step.
const MAX_OUTCOMES: usize = 1 << 20;

/// Sorted places among the leaves, with their probability.
type Distribution = BTreeMap<Vec<u32>, f64>;

/// Outcomes, each with its probability.
pub type Outcomes = Vec<(f64, Change)>;

#[derive(Default)]
struct Leaves<'a> {
    all: Vec<(&'a Effect, Frame<'a>)>,
    literals: BTreeMap<(GroundAtom, bool), u32>,
    /// With this, each choice has only one outcome, which is drawn.
    random: Option<fastrand::Rng>,
}

impl<'a> Leaves<'a> {
    /// Multiplies the outcomes of `effect` into `so_far`.
    fn spread(
        &mut self,
        effect: &'a Effect,
        evaluation: &mut Evaluation<'a, '_>,
        frame: &mut Frame<'a>,
        so_far: &mut Distribution,
    ) -> Result<(), Stop> {
        let fresh = self.all.len() as u32;
        let factor: Distribution = match effect {
            Effect::And(parts) => {
                return parts.iter().try_for_each(|part| self.spread(part, evaluation, frame, so_far));
            }
            Effect::When(condition, part) => {
                return if evaluation.holds(condition, frame)? {
                    self.spread(part, evaluation, frame, so_far)
                } else {
                    Ok(())
                };
            }
            Effect::Forall(variables, part) => {
                let mut inner = frame.clone();
                let each = &mut |evaluation: &mut Evaluation<'a, '_>, frame: &mut Frame| {
                    inner.binding.clone_from(&frame.binding);
                    self.spread(part, evaluation, &mut inner, so_far).map(|()| false)
                };
                return evaluation.any(variables, None, frame, each).map(drop);
            }
            Effect::Choice(choice) if let Some(random) = &mut self.random => {
                let mut rest = random.f64();
                let drawn = (0..choice.outcomes.len())
                    .find(|&place| (rest -= choice.probability(place), rest < 0.0).1);
                return self.spread(&choice.outcomes[drawn.unwrap_or(0)], evaluation, frame, so_far);
            }
            Effect::Choice(choice) => {
                let mut mixture = Distribution::new();
                for (place, outcome) in choice.outcomes.iter().enumerate() {
                    let mut own = Distribution::from([(Vec::new(), choice.probability(place))]);
                    self.spread(outcome, evaluation, frame, &mut own)?;
                    own.into_iter()
                        .for_each(|(leaves, probability)| *mixture.entry(leaves).or_default() += probability);
                }
                mixture
            }
            leaf => {
                let place = match leaf {
                    Effect::Add(atom) | Effect::Delete(atom) => *self
                        .literals
                        .entry((atom.resolve(&frame.binding), matches!(leaf, Effect::Add(_))))
                        .or_insert(fresh),
                    _ => fresh,
                };
                self.all.extend((place == fresh).then(|| (leaf, frame.clone())));
                [(vec![place], 1.0)].into()
            }
        };
        for (leaves, probability) in std::mem::take(so_far) {
            evaluation.budget.tick(60 * factor.len())?;
            for (more, share) in &factor {
                let mut union = [&leaves[..], more].concat();
                union.sort_unstable();
                union.dedup();
                *so_far.entry(union).or_default() += probability * share;
            }
        }
        if so_far.len() > MAX_OUTCOMES { Err(Stop::Memory) } else { Ok(()) }
    }
}

impl<'a> Interpreter<'a> {
    /// What `step` may do in `state`, if it can be applied whatever happens.
    pub fn outcomes(
        &self,
        state: &State,
        step: &GroundAction,
        budget: &mut Budget,
    ) -> Result<Option<Outcomes>, Stop> {
        self.take(state, step, None, budget)
    }

    /// Whether any step has [`Self::outcomes`] in `state`.
    pub(crate) fn can_act(&self, state: &State, budget: &mut Budget) -> Result<bool, Stop> {
        for (id, action) in planward_model::ActionId::all(self.model.actions.len()).zip(&self.model.actions) {
            let parameters: Vec<_> = planward_model::VariableId::all(action.arity).collect();
            let (guard, frame) =
                (Some((&action.precondition, true)), &mut Frame::new(&action.variables, &[]));
            if Evaluation::new(self, state, budget).any(
                &parameters,
                guard,
                frame,
                &mut |evaluation, frame| {
                    let arguments = frame.binding[..action.arity].iter().copied().collect();
                    Ok(evaluation.holds(&action.precondition, frame)?
                        && self
                            .outcomes(state, &GroundAction { action: id, arguments }, evaluation.budget)?
                            .is_some())
                },
            )? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// One of the [`Self::outcomes`], drawn by their probabilities.
    pub fn sample(
        &self,
        state: &State,
        step: &GroundAction,
        random: &mut fastrand::Rng,
        budget: &mut Budget,
    ) -> Result<Option<Change>, Stop> {
        Ok(self.take(state, step, Some(random.fork()), budget)?.and_then(|mut drawn| Some(drawn.pop()?.1)))
    }

    /// One of the [`Self::beginnings`], drawn by their probabilities.
    pub fn sample_beginning(&self, random: &mut fastrand::Rng, budget: &mut Budget) -> Result<Change, Stop> {
        let drawn = self.spread(
            &self.initial_state(),
            &self.model.chances,
            Frame::new(&[], &[]),
            Some(random.fork()),
            budget,
        )?;
        Ok(drawn.and_then(|mut drawn| Some(drawn.pop()?.1)).unwrap_or_default())
    }

    fn take(
        &self,
        state: &State,
        step: &GroundAction,
        random: Option<fastrand::Rng>,
        budget: &mut Budget,
    ) -> Result<Option<Outcomes>, Stop> {
        let action = &self.model.actions[step.action];
        let mut frame = Frame::new(&action.variables, &step.arguments);
        if !Evaluation::new(self, state, budget).holds(&action.precondition, &mut frame)? {
            return Ok(None);
        }
        self.spread(state, std::slice::from_ref(&action.effect), frame, random, budget)
    }

    /// The ways in which chance completes the initial state.
    pub fn beginnings(&self, budget: &mut Budget) -> Result<Outcomes, Stop> {
        Ok(self
            .spread(&self.initial_state(), &self.model.chances, Frame::new(&[], &[]), None, budget)?
            .unwrap_or_default())
    }

    fn spread(
        &self,
        state: &State,
        effects: &'a [Effect],
        mut frame: Frame<'a>,
        random: Option<fastrand::Rng>,
        budget: &mut Budget,
    ) -> Result<Option<Outcomes>, Stop> {
        let (mut evaluation, mut leaves, mut distribution) = (
            Evaluation::new(self, state, budget),
            Leaves { random, ..Leaves::default() },
            Distribution::from([(Vec::new(), 1.0)]),
        );
        effects
            .iter()
            .try_for_each(|effect| leaves.spread(effect, &mut evaluation, &mut frame, &mut distribution))?;
        let mut outcomes = Vec::new();
        for (places, probability) in distribution {
            let mut change = Change::default();
            for place in places {
                let (leaf, frame) = &mut leaves.all[place as usize];
                if self.collect(leaf, &mut evaluation, frame, &mut change)?.is_some() {
                    return Ok(None);
                }
            }
            outcomes.push((probability, change));
        }
        Ok(Some(outcomes))
    }
}
