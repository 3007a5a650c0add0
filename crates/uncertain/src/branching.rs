//! A ground task whose operators are the outcomes of choices. Read as a plain task it is the all-outcomes
//! determinisation.

use fixedbitset::FixedBitSet;

use indexmap::IndexMap;
use planward_base::{Budget, Jagged, Stop};
use planward_classical::Analysis;
use planward_ground::normal::Normal;
use planward_ground::{FactId, Forward, OperatorId, Task, sequential};
use planward_model::{
    Condition, Fluent, GroundAction, GroundAtom, Model, Operator, PolicyForm, PolicyRule, number,
};
use planward_search::{Space, Word};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::determinise::Determinised;
use crate::dice::{Dice, Throw};

/// A model with uncertainty, grounded.
pub struct Branching<'a> {
    pub(crate) model: &'a Model,
    pub(crate) analysis: Analysis,
    /// Whether the task's goal is the model's. If not, the model has none that can be reached.
    pub(crate) has_goal: bool,
    /// For each choice, its operators and its action. The one that completes the initial state has no action.
    pub(crate) outcomes: Jagged<OperatorId>,
    pub(crate) actions: Vec<Option<GroundAction>>,
    /// For each operator: its choice unless it can never be made, its probability, and the fixed part of its reward.
    pub(crate) choice_of: Vec<Option<u32>>,
    pub(crate) probabilities: Vec<f64>,
    pub(crate) rewards: Vec<f64>,
    /// The fluents of the task that the rest of the reward is read from: each with its weight, and whether it is put
    /// back after a step.
    scores: Vec<(usize, f64, bool)>,
    pub(crate) dice: Dice,
    pub(crate) facts: FxHashMap<GroundAtom, FactId>,
}

/// How much a unit of `fluent`, or else a step, improves the metric, which is linear.
fn weight(model: &Model, fluent: Option<&Fluent>) -> f64 {
    let Some(metric) = &model.metric else { return 0.0 };
    let with = |extra: i32| {
        metric.expression.evaluate(
            Some(&number::from_integer(if fluent.is_none() { extra } else { 0 })),
            &|function, terms| {
                Some(
                    model.functions[function].value(terms, &[])?
                        + number::from_integer(if Some(&Fluent::new(function, terms, &[])) == fluent {
                            extra
                        } else {
                            0
                        }),
                )
            },
        )
    };
    with(1).zip(with(0)).map_or(0.0, |(after, before)| {
        number::to_f64(&if metric.maximize { after - before } else { before - after })
    })
}

impl<'a> Branching<'a> {
    /// Grounds `model`. An action with at most `most` outcomes gets an operator for each. With `keeps_costs` the
    /// operators have the metric's costs, and otherwise rewards are worked out.
    pub fn new(model: &'a Model, most: usize, keeps_costs: bool, budget: &mut Budget) -> Result<Self, Stop> {
        let mut flat = Determinised::new(model, most, keeps_costs);
        let mut grounded = sequential(&Normal::whole(&flat.model, budget)?, budget)?;
        let has_goal = grounded.is_some()
            && (model.has_goal()
                || model
                    .uncertainty()
                    .is_none_or(|kind| kind.0 != planward_model::Uncertainty::Probabilistic));
        if grounded.is_none() {
            flat.model.goal.condition = Condition::default();
            grounded = sequential(&Normal::whole(&flat.model, budget)?, budget)?;
        }
        let mut task = grounded.ok_or(Stop::Memory)?.0;
        task.pop_operator();
        let (mut choices, mut probabilities, mut rewards) =
            (IndexMap::<_, Vec<_>, FxBuildHasher>::default(), Vec::new(), Vec::new());
        let (mut weights, mut sizes, step) = (FxHashMap::default(), Vec::new(), weight(model, None));
        for operator in task.operators() {
            budget.tick(100)?;
            let GroundAction { action, arguments } = task.action(operator);
            let variant = &flat.variants[action];
            let gain = |update: &planward_model::Update| {
                let weight = *weights
                    .entry(Fluent::new(update.function, &update.terms, &arguments))
                    .or_insert_with_key(|fluent| weight(model, Some(fluent)));
                let amount = number::to_f64(&model.initial_value(&update.amount, &arguments)?);
                Some(weight * if update.operator == Some(Operator::Subtract) { -amount } else { amount })
            };
            let reward = variant.scores.iter().map(gain).sum::<Option<f64>>();
            probabilities.push(variant.probability);
            rewards.push(if variant.action.is_none() {
                0.0
            } else if model.metric.is_some() {
                step + reward.unwrap_or_default()
            } else {
                -1.0
            });
            sizes.push(variant.siblings);
            choices
                .entry(variant.action.map(|action| GroundAction { action, arguments }))
                .or_default()
                .extend(reward.map(|_| operator));
        }
        choices
            .retain(|_, operators| operators.first().is_some_and(|&first| sizes[first] == operators.len()));
        let mut choice_of = vec![None; task.operator_count()];
        choices.values().zip(0..).for_each(|(operators, choice)| {
            operators.iter().for_each(|&operator| choice_of[operator] = Some(choice))
        });
        let facts: FxHashMap<_, _> =
            FactId::all(task.fact_count()).filter_map(|fact| Some((task.atom(fact)?, fact))).collect();
        let dice: Jagged<_> = flat
            .dice
            .iter()
            .map(|faces| faces.iter().map(|(atom, probability)| (facts[atom], *probability)))
            .collect();
        let is_consulted = model.consulted_functions();
        let named =
            task.numbers.names.iter().enumerate().filter_map(|(place, name)| Some((place, name.as_ref()?)));
        Ok(Self {
            model,
            has_goal,
            outcomes: choices.values().map(|operators| operators.iter().copied()).collect(),
            actions: choices.into_keys().collect(),
            choice_of,
            probabilities,
            rewards,
            scores: named
                .map(|(place, name)| (place, weight(model, Some(name)), !is_consulted[name.function]))
                .filter(|score| score.1 != 0.0 || score.2)
                .collect(),
            dice: Dice::new(dice),
            facts,
            analysis: Analysis::new(task),
        })
    }

    pub(crate) fn task(&self) -> &Task {
        &self.analysis.task
    }

    /// The ground actions.
    pub fn into_actions(self) -> Vec<GroundAction> {
        self.actions.into_iter().flatten().collect()
    }

    /// The number of ground actions.
    pub fn action_count(&self) -> usize {
        self.actions.len()
    }

    /// Whether every outcome is an operator over facts alone, as policies over partial states need.
    pub fn is_propositional(&self) -> bool {
        self.dice.faces.is_empty() && self.task().numbers.is_empty() && self.model.chances.is_empty()
    }

    /// Whether no step has a positive reward, as far as that is known without looking at states.
    pub fn has_only_costs(&self) -> bool {
        self.scores.iter().all(|score| score.1 == 0.0) && self.rewards.iter().all(|&reward| reward <= 0.0)
    }

    /// Appends the choices that can be made in `state`.
    pub(crate) fn choices(
        &self,
        space: &mut Forward,
        state: &[Word],
        choices: &mut Vec<u32>,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let mut operators = Vec::new();
        space.steps(state, &mut operators, budget)?;
        let mut found: Vec<_> =
            operators.into_iter().filter_map(|operator| self.choice_of[operator]).collect();
        found.sort_unstable();
        choices.extend(
            found
                .chunk_by(|one, other| one == other)
                .filter(|run| run.len() == self.outcomes[run[0]].len())
                .map(|run| run[0]),
        );
        Ok(())
    }

    /// The throws of the dice that make `operator` do different things in `state`, with their probabilities.
    fn throws(
        &self,
        space: &Forward,
        state: &[Word],
        operator: OperatorId,
        budget: &mut Budget,
    ) -> Result<Vec<Throw>, Stop> {
        let task = self.task();
        let mut effects: Vec<_> = task
            .all_effects(operator)
            .filter(|(_, condition)| space.packing.all_hold(state, condition))
            .collect();
        // What can only confirm a variable's value makes no difference.
        let changed: FixedBitSet = effects
            .iter()
            .filter(|effect| !space.packing.holds(state, effect.0))
            .map(|effect| task.variable_of[effect.0].index())
            .collect();
        effects.retain(|effect| changed.contains(task.variable_of[effect.0].index()));
        let changes = task
            .numbers
            .changes_of(operator)
            .enumerate()
            .map(|(place, (guard, _))| (task.fact_count() + place, guard));
        let pending = effects
            .into_iter()
            .map(|(fact, condition)| (fact.index(), condition))
            .chain(changes.filter(|(_, guard)| space.packing.all_hold(state, guard)));
        self.dice.throws(pending, budget)
    }

    /// Visits each state that a choice may lead to, with its probability. Returns the expected reward.
    pub(crate) fn successors(
        &self,
        space: &mut Forward,
        state: &[Word],
        choice: u32,
        budget: &mut Budget,
        mut visit: impl FnMut(&[Word], f64, &mut Budget) -> Result<(), Stop>,
    ) -> Result<f64, Stop> {
        let (task, mut next, mut reward) = (self.task(), state.to_vec(), 0.0);
        for &operator in &self.outcomes[choice] {
            let has_dice = !self.dice.faces.is_empty() && self.outcomes[choice].len() == 1;
            let throws = if has_dice { self.throws(space, state, operator, budget)? } else { Vec::new() };
            for (shown, share) in throws
                .iter()
                .map(|throw| (&throw.0[..], throw.1))
                .chain((!has_dice).then_some((&[][..], 1.0)))
            {
                next.copy_from_slice(state);
                let hidden = shown.iter().flat_map(|shown| {
                    self.dice.faces[self.dice.die_of[shown]]
                        .iter()
                        .map(|face| face.0)
                        .filter(move |face| face != shown)
                });
                hidden.clone().for_each(|face| space.packing.set(&mut next, task.opposite(face)));
                space.apply(&mut next, operator, budget)?;
                hidden.for_each(|face| space.packing.set(&mut next, face));
                let (probability, mut gain) = (self.probabilities[operator] * share, self.rewards[operator]);
                for &(fluent, weight, is_put_back) in &self.scores {
                    let word = space.packing.width() + fluent;
                    gain += weight
                        * (task.numbers.approximate(next[word]) - task.numbers.approximate(state[word]));
                    next[word] = if is_put_back { state[word] } else { next[word] };
                }
                reward += probability * gain;
                visit(&next, probability, budget)?;
            }
        }
        Ok(reward)
    }

    /// The name of the model's own atom that a fact stands for.
    pub(crate) fn atom_name(&self, fact: FactId) -> Option<String> {
        let atom = self.task().atom(fact).filter(|atom| {
            atom.predicate.index() < self.model.predicates.len() && !self.task().is_derived(fact)
        })?;
        Some(self.model.show_atom(&atom).to_ascii_lowercase())
    }

    /// What a fact says in the model's own atoms.
    pub(crate) fn literals(&self, fact: FactId) -> Vec<String> {
        let denials = || {
            self.task()
                .facts(self.task().variable_of[fact])
                .filter_map(|other| Some(format!("(not {})", self.atom_name(other)?)))
                .collect()
        };
        self.atom_name(fact).map_or_else(denials, |name| vec![name])
    }

    pub(crate) fn action_name(&self, choice: u32) -> Option<String> {
        self.actions[choice as usize].as_ref().map(|action| self.model.write_step(action).to_string())
    }

    /// The table that makes each choice in its state.
    pub(crate) fn table<'b>(&self, rows: impl Iterator<Item = (&'b [Word], u32)>) -> PolicyForm {
        let (task, space) = (self.task(), Forward::new(self.task()));
        let names: Vec<_> = FactId::all(task.fact_count()).map(|fact| self.atom_name(fact)).collect();
        let is_state = |place: usize| self.scores.iter().all(|score| score.0 != place || !score.2);
        let fluents: Vec<_> = task
            .numbers
            .names
            .iter()
            .enumerate()
            .filter_map(|(place, name)| Some((place, name.as_ref().filter(|_| is_state(place))?)))
            .collect();
        let rule = |(state, choice): (&[Word], u32)| {
            let values = fluents
                .iter()
                .map(|fluent| {
                    task.numbers.number(space.values(state)[fluent.0]).map(|value| number::exact(&value))
                })
                .collect();
            Some(PolicyRule {
                action: self.action_name(choice)?,
                condition: space.packing.facts(state).filter_map(|fact| names[fact].clone()).collect(),
                values,
            })
        };
        PolicyForm::Table {
            rules: rows.filter_map(rule).collect(),
            atoms: names.iter().flatten().cloned().collect(),
            fluents: fluents
                .iter()
                .map(|fluent| self.model.show_fluent(fluent.1).to_ascii_lowercase())
                .collect(),
        }
    }
}
