//! Rewrites a model with uncertainty as a deterministic one, which the classical grounder takes.
//!
//! An action with few outcomes becomes one action for each. In an action with many, each choice becomes a die: one
//! atom for each outcome, on which the outcome's effects are conditional. All faces and all open atoms are true at the
//! start, and a last action deletes them, so that the grounder takes none of them for constant.

use planward_model::{
    Action, ActionId, Atom, Condition, Effect, Feature, GroundAtom, Model, ObjectId, PredicateId, Term,
    VariableId,
};

/// One outcome of an action. Without an action it is one of the ways in which chance completes the initial state.
pub struct Variant {
    pub action: Option<ActionId>,
    pub probability: f64,
    /// How many variants the action has.
    pub siblings: usize,
    /// The changes to scores that have been taken out of its effect.
    pub scores: Vec<planward_model::Update>,
}

pub struct Determinised {
    pub model: Model,
    /// For each action but the last.
    pub variants: Vec<Variant>,
    /// The faces of each die, with their probabilities.
    pub dice: Vec<Vec<(GroundAtom, f64)>>,
}

fn tuples(
    model: &Model,
    action: &Action,
    variables: &[VariableId],
    most: usize,
) -> Option<Vec<Vec<ObjectId>>> {
    variables.iter().try_fold(vec![Vec::new()], |tuples: Vec<Vec<_>>, &variable| {
        let objects = &model.types[action.variables[variable].kind].objects;
        (tuples.len() * objects.len() <= most).then(|| {
            tuples
                .iter()
                .flat_map(|tuple| objects.iter().map(move |&object| [&tuple[..], &[object]].concat()))
                .collect()
        })
    })
}

/// The effect's outcomes with their probabilities, unless there are more than `most`.
fn outcomes(model: &Model, action: &Action, effect: &Effect, most: usize) -> Option<Vec<(f64, Effect)>> {
    let mut has_choice = false;
    effect.each_part(&mut |part| has_choice |= matches!(part, Effect::Choice(_)));
    let inner = |part| outcomes(model, action, part, most);
    let product = |factors: Vec<Vec<(f64, Effect)>>| {
        let combined = factors.into_iter().try_fold(vec![(1.0, Vec::new())], |so_far, factor| {
            let pairs = so_far.iter().flat_map(|left| {
                factor.iter().map(move |right| {
                    (left.0 * right.0, [&left.1[..], std::slice::from_ref(&right.1)].concat())
                })
            });
            (so_far.len() * factor.len() <= most).then(|| pairs.collect::<Vec<(f64, Vec<Effect>)>>())
        })?;
        Some(combined.into_iter().map(|(probability, parts)| (probability, Effect::And(parts))).collect())
    };
    let guarded = |condition: &Condition, (probability, part): &(f64, Effect)| {
        (*probability, Effect::When(condition.clone(), Box::new(part.clone())))
    };
    match effect {
        Effect::And(parts) if has_choice => product(parts.iter().map(inner).collect::<Option<_>>()?),
        Effect::When(condition, part) if has_choice => {
            Some(inner(part)?.iter().map(|outcome| guarded(condition, outcome)).collect())
        }
        Effect::Forall(variables, part) if has_choice => {
            let own = inner(part)?;
            let instance = |tuple: Vec<ObjectId>| {
                let is_tuple = Condition::And(
                    variables
                        .iter()
                        .zip(tuple)
                        .map(|(&variable, object)| {
                            Condition::Equal(Term::Variable(variable), Term::Object(object))
                        })
                        .collect(),
                );
                own.iter()
                    .map(|outcome| guarded(&is_tuple, outcome))
                    .map(|(probability, part)| {
                        (probability, Effect::Forall(variables.clone(), Box::new(part)))
                    })
                    .collect()
            };
            product(tuples(model, action, variables, most)?.into_iter().map(instance).collect())
        }
        Effect::Choice(choice) => {
            let each = choice.outcomes.iter().map(inner).collect::<Option<Vec<_>>>()?.into_iter().enumerate();
            let all: Vec<_> = each
                .flat_map(|(place, own)| {
                    own.into_iter()
                        .map(move |(probability, part)| (probability * choice.probability(place), part))
                })
                .collect();
            (all.len() <= most).then_some(all)
        }
        _ => Some(vec![(1.0, effect.clone())]),
    }
}

fn ground_atom(atom: &GroundAtom) -> Atom {
    Atom {
        predicate: atom.predicate,
        terms: atom.arguments.iter().copied().map(Term::Object).collect(),
        span: Default::default(),
    }
}

impl Determinised {
    /// Actions with more than `most` outcomes get dice. Unless `keeps_costs`, changes to scores are taken out of
    /// the effects, as far as they are the same in every state, or are constants that the metric ignores.
    pub fn new(original: &Model, most: usize, keeps_costs: bool) -> Self {
        let mut result = Self {
            model: Model { actions: Vec::new(), chances: Vec::new(), doubts: Vec::new(), ..original.clone() },
            variants: Vec::new(),
            dice: Vec::new(),
        };
        let mut actions: Vec<_> =
            ActionId::all(original.actions.len()).map(Some).zip(original.actions.iter().cloned()).collect();
        if !original.chances.is_empty() {
            let begun = ground_atom(&GroundAtom {
                predicate: result.model.add_predicate(&[], true),
                arguments: Default::default(),
            });
            let conditions = actions
                .iter_mut()
                .map(|(_, action)| &mut action.precondition)
                .chain([&mut result.model.goal.condition]);
            conditions.for_each(|condition| {
                *condition = Condition::And(vec![Condition::Atom(begun.clone()), std::mem::take(condition)])
            });
            let precondition = Condition::Not(Box::new(Condition::Atom(begun.clone())));
            actions.push((
                None,
                Action {
                    precondition,
                    effect: Effect::And([&original.chances[..], &[Effect::Add(begun)]].concat()),
                    ..Action::default()
                },
            ));
        }
        for (id, mut action) in actions {
            let all = outcomes(original, &action, &action.effect, most).unwrap_or_else(|| {
                let mut effect = std::mem::take(&mut action.effect);
                result.add_dice(&action, &mut effect, &mut Vec::new());
                vec![(1.0, effect)]
            });
            result.variants.extend(all.iter().map(|outcome| Variant {
                action: id,
                probability: outcome.0,
                siblings: all.len(),
                scores: Vec::new(),
            }));
            result
                .model
                .actions
                .extend(all.into_iter().map(|(_, effect)| Action { effect, ..action.clone() }));
        }
        if !keeps_costs {
            result.take_scores(original);
        }
        let open: Vec<_> = original
            .open_atoms()
            .into_iter()
            .chain(result.dice.iter().flatten().map(|face| face.0.clone()))
            .collect();
        result.model.actions.push(Action {
            effect: Effect::And(open.iter().map(ground_atom).map(Effect::Delete).collect()),
            ..Action::default()
        });
        result.model.init.extend(open);
        original
            .features
            .iter()
            .filter(|(feature, _)| *feature >= Feature::DurativeActions)
            .for_each(|(feature, _)| result.model.features.remove(feature));
        result
    }

    fn add_dice(&mut self, action: &Action, effect: &mut Effect, quantified: &mut Vec<VariableId>) {
        let outer = quantified.len();
        match effect {
            Effect::And(parts) => parts.iter_mut().for_each(|part| self.add_dice(action, part, quantified)),
            Effect::When(_, part) => self.add_dice(action, part, quantified),
            Effect::Forall(variables, part) => {
                quantified.extend(variables.iter());
                self.add_dice(action, part, quantified);
            }
            Effect::Choice(choice) => {
                let parameters: Vec<_> =
                    quantified.iter().map(|&variable| action.variables[variable].clone()).collect();
                let faces: Vec<PredicateId> =
                    choice.outcomes.iter().map(|_| self.model.add_predicate(&parameters, true)).collect();
                for tuple in tuples(&self.model, action, quantified, usize::MAX).unwrap_or_default() {
                    let face = |(place, &predicate)| {
                        (GroundAtom { predicate, arguments: tuple[..].into() }, choice.probability(place))
                    };
                    self.dice.push(faces.iter().enumerate().map(face).collect());
                }
                choice.outcomes.iter_mut().for_each(|outcome| self.add_dice(action, outcome, quantified));
                let shown = |predicate| {
                    Condition::Atom(Atom {
                        predicate,
                        terms: quantified.iter().copied().map(Term::Variable).collect(),
                        span: Default::default(),
                    })
                };
                *effect = Effect::And(
                    faces
                        .into_iter()
                        .zip(std::mem::take(&mut choice.outcomes))
                        .map(|(face, outcome)| Effect::When(shown(face), Box::new(outcome)))
                        .collect(),
                );
            }
            _ => {}
        }
        quantified.truncate(outer);
    }

    fn take_scores(&mut self, original: &Model) {
        let (is_consulted, mut is_measured) =
            (original.consulted_functions(), vec![false; original.functions.len()]);
        original.metric.iter().for_each(|metric| {
            metric.expression.each_function(&mut |function, _| is_measured[function] = true)
        });
        fn take(
            effect: &mut Effect,
            is_certain: bool,
            taken: &mut impl FnMut(&planward_model::Update, bool) -> bool,
        ) {
            match effect {
                Effect::And(parts) => parts.iter_mut().for_each(|part| take(part, is_certain, taken)),
                Effect::When(_, part) | Effect::Forall(_, part) => take(part, false, taken),
                Effect::Update(update) if taken(update, is_certain) => *effect = Effect::default(),
                _ => {}
            }
        }
        let is_total = |function: planward_model::FunctionId| {
            let function = &original.functions[function];
            let mut sizes =
                function.parameters.iter().map(|parameter| original.types[parameter.kind].objects.len());
            sizes.try_fold(1, usize::checked_mul) == Some(function.values.len())
        };
        let mut is_numeric = is_consulted
            .iter()
            .zip(&original.functions)
            .any(|(&is_consulted, function)| is_consulted && function.changes);
        for (action, variant) in self.model.actions.iter_mut().zip(&mut self.variants) {
            take(&mut action.effect, true, &mut |update, is_certain| {
                let is_fixed = is_certain && !update.amount.varies(original);
                let mut is_constant = true;
                update.amount.each_function(&mut |_, _| is_constant = false);
                // A change that may have no value decides whether its action applies, so it must stay in the effect.
                let is_idle = || {
                    !is_measured[update.function]
                        && is_constant
                        && original.initial_value(&update.amount, &[]).is_some()
                };
                let is_taken =
                    !is_consulted[update.function] && is_total(update.function) && (is_fixed || is_idle());
                variant.scores.extend((is_taken && is_fixed).then(|| update.clone()));
                is_numeric |= !is_taken;
                is_taken
            });
        }
        self.model.metric = None;
        [Feature::StateDependentCosts, Feature::NegativeCosts, Feature::GeneralMetric]
            .into_iter()
            .for_each(|feature| self.model.features.remove(feature));
        if is_numeric {
            self.model.features.note(Feature::NumericFluents, Default::default());
        }
    }
}
