//! Follows a policy of rules, or a table, through every state that it can reach.

use std::collections::BTreeMap;

use indexmap::IndexSet;
use planward_base::{Budget, Jagged, Stop};
use planward_model::{
    Diagnostic, Fluent, GroundAction, GroundAtom, Guarantee, Model, Number, Objective, PolicyForm,
    PolicyRule, Sparse, WrittenStep, number,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::chain::{evaluate_chain, sorted_components};
use crate::{Change, Failure, Flaw, Interpreter, State};

pub(crate) type Literal = (GroundAtom, bool);

pub(crate) fn flaw(code: &'static str, message: String, help: Option<String>) -> Failure {
    Flaw { step: None, diagnostic: Diagnostic::error(code, None, message).help(help) }.into()
}

/// Rules or a table with the names looked up.
#[derive(Default)]
pub struct Lookup {
    pub(crate) conditions: Vec<Vec<Literal>>,
    pub(crate) actions: Vec<GroundAction>,
    /// The rules, each under its rarest true atom if it has one.
    by_atom: FxHashMap<Option<GroundAtom>, Vec<usize>>,
    /// For a table: the places of its atoms, its fluents, and its rules by what they list.
    table: Option<(FxHashMap<GroundAtom, u32>, Vec<Fluent>)>,
    rows: FxHashMap<(Vec<u32>, Vec<Option<Number>>), usize>,
}

impl Lookup {
    /// Fails with a message if a name is unknown, or if the policy has another form.
    pub fn new(interpreter: &Interpreter, form: &PolicyForm) -> Result<Self, String> {
        let (names, mut lookup) = (interpreter.names(), Self::default());
        let (PolicyForm::Rules { rules } | PolicyForm::Table { rules, .. }) = form else {
            return Err("this task needs a policy of the kind `rules` or `table`".to_owned());
        };
        lookup.actions = rules.iter().map(|rule| names.action(&rule.action)).collect::<Result<_, _>>()?;
        if let PolicyForm::Table { atoms, fluents, .. } = form {
            let places: FxHashMap<_, _> = atoms.iter().zip(0..).collect();
            for (PolicyRule { condition, values, .. }, rule) in rules.iter().zip(0..) {
                let place = |atom| {
                    places
                        .get(atom)
                        .copied()
                        .ok_or_else(|| format!("{atom} is not among the table's `atoms`"))
                };
                let mut listed = condition.iter().map(place).collect::<Result<Vec<_>, _>>()?;
                listed.sort_unstable();
                lookup
                    .rows
                    .entry((listed, values.iter().map(|value| number::restore(value.as_ref()?)).collect()))
                    .or_insert(rule);
            }
            let atoms = atoms
                .iter()
                .zip(0..)
                .map(|(atom, place)| Ok((names.atom(atom)?, place)))
                .collect::<Result<_, String>>()?;
            lookup.table =
                Some((atoms, fluents.iter().map(|fluent| names.fluent(fluent)).collect::<Result<_, _>>()?));
            return Ok(lookup);
        }
        let mut known = FxHashMap::<&String, (Literal, usize)>::default();
        for text in rules.iter().flat_map(|rule| &rule.condition) {
            if !known.contains_key(text) {
                known.insert(text, (names.literal(text)?, 0));
            }
            known.entry(text).and_modify(|entry| entry.1 += 1);
        }
        for (place, rule) in rules.iter().enumerate() {
            let literals = rule.condition.iter().map(|text| &known[text]);
            let is_key = |entry: &&(Literal, usize)| {
                entry.0.1 && interpreter.model.predicates[entry.0.0.predicate].changes
            };
            let rarest =
                literals.clone().filter(is_key).min_by_key(|entry| entry.1).map(|entry| entry.0.0.clone());
            lookup.by_atom.entry(rarest).or_default().push(place);
            lookup.conditions.push(literals.map(|entry| entry.0.clone()).collect());
        }
        Ok(lookup)
    }

    /// The first rule whose literals all `hold`, given at least the atoms that are true.
    pub(crate) fn first<'a>(
        &self,
        atoms: impl Iterator<Item = &'a GroundAtom>,
        hold: impl Fn(&Literal) -> bool,
    ) -> Option<usize> {
        let lists = atoms.cloned().map(Some).chain([None]).filter_map(|atom| self.by_atom.get(&atom));
        lists
            .filter_map(|rules| rules.iter().copied().find(|&rule| self.conditions[rule].iter().all(&hold)))
            .min()
    }

    /// The step for `state`, if the policy has one.
    pub fn action(&self, interpreter: &Interpreter, state: &State) -> Option<&GroundAction> {
        let rule = match &self.table {
            None => self.first(state.atoms.iter(), |(atom, value)| {
                (state.atoms.contains(atom) || interpreter.constant.contains(atom)) == *value
            }),
            Some((atoms, fluents)) => {
                let mut listed: Vec<_> =
                    state.atoms.iter().filter_map(|atom| atoms.get(atom).copied()).collect();
                listed.sort_unstable();
                self.rows
                    .get(&(
                        listed,
                        fluents
                            .iter()
                            .map(|fluent| state.value(interpreter.model, fluent).cloned())
                            .collect(),
                    ))
                    .copied()
            }
        };
        rule.map(|rule| &self.actions[rule])
    }
}

/// Runs of a model in which scores are kept outside the states.
pub struct Scoring<'a, 'b> {
    interpreter: &'b Interpreter<'a>,
    is_consulted: &'b [bool],
}

impl<'a, 'b> Scoring<'a, 'b> {
    /// For the model of `interpreter`, with its [`Model::consulted_functions`].
    pub fn with(interpreter: &'b Interpreter<'a>, is_consulted: &'b [bool]) -> Self {
        Self { interpreter, is_consulted }
    }

    /// The state after `change`, and the reward of the step: how the metric improves or, without one, minus one.
    pub fn after(&self, state: &State, change: &Change) -> (State, f64) {
        let (model, mut next) = (self.interpreter.model, state.clone());
        change.apply(model, &mut next);
        let measure = |state, length| self.interpreter.measure(state, length, &number::from_integer(length));
        let rise = measure(&next, 1)
            .zip(measure(state, 0))
            .map_or(f64::NAN, |(after, before)| number::to_f64(&(after - before)));
        next.values.retain(|fluent, value| {
            self.is_consulted[fluent.function]
                && model.functions[fluent.function].values.get(&fluent.arguments) != Some(value)
        });
        (next, if model.metric.as_ref().is_some_and(|metric| metric.maximize) { rise } else { -rise })
    }

    /// Whether a run ends well here. A problem that states no goal has no such state.
    pub fn is_goal(&self, state: &State, budget: &mut Budget) -> Result<bool, Stop> {
        Ok(self.interpreter.model.has_goal() && self.interpreter.is_goal(state, budget)?)
    }
}

/// What a policy does. Node zero comes before the initial state, and the others are states.
#[derive(Default)]
struct Walk {
    transitions: Sparse<'static>,
    rewards: Vec<f64>,
    is_goal: Vec<bool>,
    /// Each state's first parent, with the step from there and what that changed.
    arrivals: Vec<(usize, Option<GroundAction>, Vec<Literal>)>,
    /// A state where the policy takes a step that it cannot.
    misstep: Option<(usize, GroundAction)>,
}

impl Walk {
    /// If the policy `must_act`, it gets minus infinity for stopping where something can be done.
    fn new(
        interpreter: &Interpreter,
        lookup: &Lookup,
        must_act: bool,
        budget: &mut Budget,
    ) -> Result<Self, Stop> {
        let is_consulted = interpreter.model.consulted_functions();
        let (scoring, mut walk, mut atoms) = (
            Scoring::with(interpreter, &is_consulted),
            Self::default(),
            IndexSet::<_, FxBuildHasher>::default(),
        );
        let mut states = IndexSet::<(Vec<u32>, BTreeMap<Fluent, Number>), FxBuildHasher>::from_iter([(
            vec![u32::MAX],
            BTreeMap::new(),
        )]);
        walk.arrivals.push((0, None, Vec::new()));
        while let Some((listed, values)) = states.get_index(walk.rewards.len()) {
            let node = walk.rewards.len();
            let state = match node {
                0 => interpreter.initial_state(),
                _ => State {
                    atoms: listed.iter().map(|&atom| GroundAtom::clone(&atoms[atom as usize])).collect(),
                    values: values.clone().into_iter().collect(),
                },
            };
            let is_goal = node > 0 && scoring.is_goal(&state, budget)?;
            let action = lookup.action(interpreter, &state).filter(|_| node > 0 && !is_goal);
            let outcomes = match action {
                Some(action) => interpreter.outcomes(&state, action, budget)?,
                None => Some(if node == 0 { interpreter.beginnings(budget)? } else { Vec::new() }),
            };
            if outcomes.is_none() {
                walk.misstep = walk.misstep.or(action.map(|action| (node, action.clone())));
            }
            let gives_up = must_act
                && node > 0
                && !is_goal
                && action.is_none()
                && interpreter.can_act(&state, budget)?;
            let (mut row, mut reward) = (Vec::new(), if gives_up { f64::NEG_INFINITY } else { 0.0 });
            for (probability, change) in outcomes.unwrap_or_default() {
                budget.tick(200 + 30 * state.atoms.len())?;
                let (next, gain) = scoring.after(&state, &change);
                let mut listed: Vec<_> = next
                    .atoms
                    .iter()
                    .map(|atom| {
                        atoms.get_index_of(atom).unwrap_or_else(|| atoms.insert_full(atom.clone()).0) as u32
                    })
                    .collect();
                listed.sort_unstable();
                let (place, is_new) = states.insert_full((listed, next.values.into_iter().collect()));
                let changed = || {
                    change
                        .adds
                        .into_iter()
                        .map(|atom| (atom, true))
                        .chain(change.deletes.into_iter().map(|atom| (atom, false)))
                };
                walk.arrivals.extend(is_new.then(|| {
                    (
                        node,
                        action.cloned(),
                        changed().filter(|(atom, value)| next.atoms.contains(atom) == *value).collect(),
                    )
                }));
                row.push((place, probability));
                reward += if node > 0 { probability * gain } else { 0.0 };
            }
            walk.transitions.push(row);
            walk.rewards.push(reward);
            walk.is_goal.push(is_goal);
        }
        Ok(walk)
    }

    /// The steps and outcomes that lead to a state.
    fn story(&self, model: &Model, node: usize) -> Option<String> {
        let path = std::iter::successors(Some(node), |&node| {
            Some(self.arrivals[node].0).filter(|&parent| parent > 0)
        });
        let mut steps: Vec<_> = path
            .filter_map(|node| Some((self.arrivals[node].1.as_ref()?, &self.arrivals[node].2)))
            .map(|(action, changes)| {
                let changes: Vec<_> =
                    changes.iter().map(|(atom, value)| model.show_literal(atom, *value)).collect();
                format!(
                    "{} giving {}",
                    model.write_step(action),
                    if changes.is_empty() { "no change".to_owned() } else { changes.join(" ") }
                )
            })
            .collect();
        steps.reverse();
        Some(if steps.is_empty() {
            "this is so in the initial state".to_owned()
        } else {
            format!("this is so after {}", steps.join(", then "))
        })
    }

    /// Checks that every step can be taken, and that the policy keeps its promise.
    fn check(&self, model: &Model, guarantee: Option<Guarantee>) -> Result<(), Failure> {
        let fail = |node, message| Err(flaw("policy", message, self.story(model, node)));
        if let Some((node, action)) = &self.misstep {
            return fail(
                *node,
                format!(
                    "the policy takes {}, which cannot be applied",
                    WrittenStep::to_string(&model.write_step(action))
                ),
            );
        }
        let graph: Jagged<u32> =
            (0..self.rewards.len()).map(|node| self.transitions.parts(node).0.iter().copied()).collect();
        let ((component, members), mut succeeds) = (sorted_components(&graph), Vec::new());
        for (own, members) in members.iter().enumerate() {
            let (node, next) = (
                members[members.len() - 1] as usize,
                members.iter().flat_map(|&node| &graph[node]).map(|&next| component[next as usize] as usize),
            );
            succeeds.push(self.is_goal[node] || next.clone().any(|next| next != own && succeeds[next]));
            match guarantee {
                Some(Guarantee::BestEffort) if node == 0 && !succeeds[own] => {
                    return fail(node, "the policy never reaches the goal".to_owned());
                }
                None | Some(Guarantee::BestEffort) => {}
                _ if graph[node].is_empty() && !succeeds[own] => {
                    return fail(node, "the policy has no action for a state that it reaches".to_owned());
                }
                _ if !succeeds[own] => {
                    return fail(
                        node,
                        "the policy can get into a loop that never reaches the goal".to_owned(),
                    );
                }
                Some(Guarantee::Strong) if next.clone().any(|next| next == own) => {
                    return fail(node, "the policy can come back to a state".to_owned());
                }
                _ => {}
            }
        }
        Ok(())
    }
}

/// Checks that a policy for a non-deterministic task keeps its promise.
pub fn validate_policy(
    model: &Model,
    form: &PolicyForm,
    guarantee: Guarantee,
    budget: &mut Budget,
) -> Result<Result<(), Flaw>, Stop> {
    let interpreter = Interpreter::new(model);
    let mut check = || {
        let lookup =
            Lookup::new(&interpreter, form).map_err(|problem| flaw("unknown-step", problem, None))?;
        if crate::closure::is_closed(&interpreter, &lookup, guarantee, budget)? {
            return Ok(());
        }
        Walk::new(&interpreter, &lookup, false, budget)?.check(model, Some(guarantee))
    };
    Failure::split(check())
}

/// A lower and an upper bound on the value of a policy for a probabilistic task, as a reward: a cost is negative.
pub fn evaluate_policy(
    model: &Model,
    form: &PolicyForm,
    objective: Objective,
    discount: f64,
    budget: &mut Budget,
) -> Result<Result<[f64; 2], Flaw>, Stop> {
    let interpreter = Interpreter::new(model);
    let mut evaluate = || {
        let lookup =
            Lookup::new(&interpreter, form).map_err(|problem| flaw("unknown-step", problem, None))?;
        if let Some(prize) =
            model.only_prize(objective).filter(|_| discount == 1.0 && model.chances.is_empty())
            && crate::closure::is_closed(&interpreter, &lookup, Guarantee::StrongCyclic, budget)?
        {
            return Ok([prize; 2]);
        }
        // With a discount, stopping is no choice: it would beat every policy where all steps lose.
        let must_act = objective == Objective::Reward && discount < 1.0;
        let mut walk = Walk::new(&interpreter, &lookup, must_act, budget)?;
        walk.check(model, None)?;
        for (node, reward) in walk.rewards.iter_mut().enumerate().skip(1) {
            *reward = match objective {
                _ if walk.is_goal[node] => model.prize(objective),
                Objective::Probability => 0.0,
                Objective::Cost if walk.transitions.parts(node).0.is_empty() => f64::NEG_INFINITY,
                _ => *reward,
            };
        }
        if objective == Objective::Cost
            && discount == 1.0
            && walk.check(model, Some(Guarantee::StrongCyclic)).is_err()
        {
            return Ok([f64::NEG_INFINITY; 2]);
        }
        let chain = evaluate_chain(&walk.transitions, &walk.rewards, discount, budget)?;
        let value = walk.transitions.dot(0, &chain.values);
        Ok(if value.is_nan() {
            [f64::NEG_INFINITY, f64::INFINITY]
        } else {
            [value - chain.error, value + chain.error]
        })
    };
    Failure::split(evaluate())
}
