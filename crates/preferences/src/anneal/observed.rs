//! A ground task with a two-bit automaton for each instance of a modal.
//!
//! The grounder does the instantiation: each way for a formula to hold is the precondition of a probe, an action that
//! is never taken. An instance whose formula can never hold has no probe and takes no room.

use planward_base::{Budget, Jagged, Stop};
use planward_classical::Analysis;
use planward_ground::normal::Normal;
use planward_ground::{FactId, OperatorId, Task, VariableId, sequential};
use planward_model::{
    self as model, Arguments, Condition, Effect, FunctionId, GroundAction, Modality, Model, Term, Variable,
    number,
};
use planward_search::Cost;
use rustc_hash::FxHashMap;

/// The dearest preference or action costs this much.
const DEAREST: f64 = (1 << 22) as f64;
/// The weight of a hard constraint.
pub const HARD: Cost = 1 << 42;
/// With more instances, sums of weights might reach that of a hard constraint, or overflow.
const MAX_GROUPS: usize = 1 << 19;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    AtEnd,
    /// Its formula is the negation of the modal's.
    Never,
    Sometime,
    AtMostOnce,
    After,
    Before,
}

pub struct Monitor {
    pub kind: Kind,
    /// For each of its formulas, the probes of which one must apply.
    pub formulas: [Vec<OperatorId>; 2],
    pub group: usize,
}

/// The monitors of one instance of a constraint.
pub struct Group {
    pub weight: Cost,
    pub monitors: std::ops::Range<usize>,
}

/// What a probe stands for.
#[derive(Clone, Copy)]
enum Role {
    /// A constraint, its part, and which condition of that.
    Formula(usize, usize, usize),
    /// The failure of a preference of this action, with its counter and its place among all those.
    Wish(model::ActionId, FunctionId, usize),
}

/// A model without time whose violations have fixed prices, ground for local search.
pub struct Observed<'a> {
    pub(super) model: &'a Model,
    pub(super) analysis: Analysis,
    /// The operators from this one on are probes.
    pub(super) first_probe: usize,
    pub(super) operators: FxHashMap<GroundAction, OperatorId>,
    pub(super) monitors: Vec<Monitor>,
    pub(super) groups: Vec<Group>,
    /// For each fact, the monitors that its coming and its going concern.
    pub(super) watchers: [Jagged<u32>; 2],
    /// The watched variables that change without an effect.
    pub(super) computed: Vec<VariableId>,
    pub(super) costs: Vec<Cost>,
    /// For each operator, its preferences: a weight, and the probes that say that it is to be paid.
    pub(super) tolls: Vec<Vec<(Cost, Vec<OperatorId>)>>,
    pub(super) achievers: Jagged<OperatorId>,
    /// For each operator, the effect that says most about what it is for: the one on the least used variable.
    pub(super) purposes: Vec<Option<FactId>>,
}

/// The ways for `condition` to have `value`, each with the variables that it needs objects for.
fn alternatives(
    condition: &Condition,
    value: bool,
    free: &[model::VariableId],
    found: &mut Vec<(Vec<model::VariableId>, Condition)>,
) {
    match (condition, value) {
        (Condition::Not(part), _) => alternatives(part, !value, free, found),
        (Condition::Or(parts), true) | (Condition::And(parts), false) => {
            parts.iter().for_each(|part| alternatives(part, value, free, found))
        }
        (Condition::And(parts), true) if parts.len() == 1 => alternatives(&parts[0], value, free, found),
        (Condition::Exists(more, part), true) | (Condition::Forall(more, part), false) => {
            alternatives(part, value, &[free, more].concat(), found)
        }
        _ => found.push((free.to_vec(), if value { condition.clone() } else { !condition.clone() })),
    }
}

struct Prober {
    model: Model,
    /// What all probes add. It is a goal, so that the grounder keeps them.
    mark: model::Atom,
    /// For each probe, its role and the number of its first arguments that name the instance.
    roles: Vec<Option<(Role, usize)>>,
}

impl Prober {
    fn add(
        &mut self,
        role: Role,
        variables: &[Variable],
        own: &[model::VariableId],
        context: &Condition,
        (condition, value): (&Condition, bool),
    ) {
        let mut ways = Vec::new();
        alternatives(condition, value, own, &mut ways);
        for (mut order, way) in ways {
            let arity = order.len();
            order.extend(
                model::VariableId::all(variables.len())
                    .filter(|other| !order.contains(other))
                    .collect::<Vec<_>>(),
            );
            let place = |variable| {
                Term::Variable(model::VariableId::new(
                    order.iter().position(|&other| other == variable).unwrap_or(0),
                ))
            };
            let variables: Vec<_> = order.iter().map(|&variable| variables[variable].clone()).collect();
            let needs = Condition::And(vec![context.clone(), way]).renamed(&place);
            self.model.add_hidden_action(&variables, arity, needs, self.mark.added());
            self.roles.push(Some((role, own.len())));
        }
    }

    fn new(original: &Model, weighs: impl Fn(FunctionId) -> bool) -> Self {
        let mut model = Model { constraints: Vec::new(), ..original.clone() };
        let counts = |effect: &Effect| matches!(effect, Effect::Update(update) if original.preference(update.function).is_some());
        model.actions.iter_mut().for_each(|action| action.effect.remove(&counts));
        original
            .preferences
            .iter()
            .for_each(|preference| model.functions[preference.counter].changes = false);
        let mark = model.add_atom(&[], true);
        model.goal.condition.conjoin(mark.holds());
        model.add_hidden_action(&[], 0, Condition::default(), mark.added());
        let (mut prober, mut wishes) = (Self { model, mark, roles: vec![None] }, 0);
        for (place, constraint) in original
            .constraints
            .iter()
            .enumerate()
            .filter(|(_, constraint)| constraint.counter.is_none_or(&weighs))
        {
            for (index, part) in constraint.parts.iter().enumerate() {
                let own: Vec<_> =
                    model::VariableId::all(constraint.arity).chain(part.variables.iter().copied()).collect();
                for (side, condition) in part.conditions[..part.modality.form().1].iter().enumerate() {
                    let wanted = (condition, part.modality != Modality::Always);
                    prober.add(
                        Role::Formula(place, index, side),
                        &constraint.variables,
                        &own,
                        &Condition::default(),
                        wanted,
                    );
                }
            }
        }
        for (id, action) in model::ActionId::all(original.actions.len()).zip(&original.actions) {
            let Effect::And(parts) = &action.effect else { continue };
            for part in parts {
                let (variables, part) = if let Effect::Forall(variables, part) = part {
                    (&variables[..], &**part)
                } else {
                    (&[][..], part)
                };
                if let Effect::When(fails, payment) = part
                    && let Effect::Update(update) = &**payment
                    && weighs(update.function)
                {
                    let own: Vec<_> =
                        model::VariableId::all(action.arity).chain(variables.iter().copied()).collect();
                    prober.add(
                        Role::Wish(id, update.function, wishes),
                        &action.variables,
                        &own,
                        &action.precondition,
                        (fails, true),
                    );
                    wishes += 1;
                }
            }
        }
        prober
    }
}

fn kind(modality: &Modality) -> Option<Kind> {
    Some(match modality {
        Modality::AtEnd => Kind::AtEnd,
        Modality::Always => Kind::Never,
        Modality::Sometime => Kind::Sometime,
        Modality::AtMostOnce => Kind::AtMostOnce,
        Modality::SometimeAfter => Kind::After,
        Modality::SometimeBefore => Kind::Before,
        _ => return None,
    })
}

impl<'a> Observed<'a> {
    /// Grounds `model`, unless it speaks of time, or its metric is no sum of fixed prices that are not negative.
    pub fn new(model: &'a Model, budget: &mut Budget) -> Result<Option<Self>, Stop> {
        let mut parts = model.constraints.iter().flat_map(|constraint| &constraint.parts);
        let suits = model.temporal().is_none()
            && model.has_plain_weights()
            && parts.all(|part| kind(&part.modality).is_some());
        let Some(weights) = model.weights().filter(|_| suits) else { return Ok(None) };
        let weight = |counter| weights.get(&counter).map_or(0.0, number::to_f64);
        let Prober { model: probing, mark, roles } = Prober::new(model, |counter| weight(counter) > 0.0);
        let Some((mut task, true)) = sequential(&Normal::new(&probing, budget)?, budget)? else {
            return Ok(None);
        };
        let goal = std::mem::take(&mut task.goal);
        task.goal = goal
            .into_iter()
            .filter(|&fact| task.atom(fact).is_none_or(|atom| atom.predicate != mark.predicate))
            .collect();
        budget.tick(100 * task.operator_count())?;

        let real = task.operators().map(|operator| (task.action(operator), operator));
        let operators: FxHashMap<_, _> =
            real.take_while(|(step, _)| step.action.index() < model.actions.len()).collect();
        let (first_probe, unit) = (operators.len(), number::to_f64(&task.scale.unit));
        let prices: Vec<_> = task.costs[..first_probe].iter().map(|&cost| cost as f64 * unit).collect();
        let dearest = weights
            .keys()
            .map(|&counter| weight(counter))
            .chain(prices.iter().copied())
            .fold(f64::MIN_POSITIVE, f64::max);
        let scaled = |price: f64| (price / dearest * DEAREST).ceil() as Cost;

        // Sorted by constraint and instance, so that the monitors of a group are neighbours.
        let mut formulas = std::collections::BTreeMap::<_, [Vec<OperatorId>; 2]>::new();
        let mut wishes = std::collections::BTreeMap::<_, Vec<OperatorId>>::new();
        for probe in task.operators().skip(first_probe) {
            let GroundAction { action, arguments } = task.action(probe);
            match roles[action.index() - model.actions.len()] {
                Some((Role::Formula(constraint, part, side), count)) => {
                    let (outer, inner) = arguments[..count].split_at(model.constraints[constraint].arity);
                    formulas
                        .entry((constraint, Arguments::from(outer), part, Arguments::from(inner)))
                        .or_default()[side]
                        .push(probe)
                }
                Some((Role::Wish(action, counter, place), count)) => {
                    let (outer, inner) = arguments[..count].split_at(model.actions[action].arity);
                    if let Some(&operator) = operators.get(&GroundAction { action, arguments: outer.into() })
                    {
                        wishes
                            .entry((operator, counter, place, Arguments::from(inner)))
                            .or_default()
                            .push(probe)
                    }
                }
                None => {}
            }
        }
        let (mut monitors, mut groups, mut last) = (Vec::new(), Vec::<Group>::new(), None);
        for ((place, instance, part, _), formulas) in formulas {
            let (constraint, next) = (&model.constraints[place], monitors.len());
            if last.replace((place, instance.clone())) != Some((place, instance)) {
                groups.push(Group {
                    weight: constraint.counter.map_or(HARD, |counter| scaled(weight(counter))),
                    monitors: next..next,
                });
            }
            let (group, kind) =
                (groups.len() - 1, kind(&constraint.parts[part].modality).expect("it has been checked"));
            groups[group].monitors.end += 1;
            monitors.push(Monitor { kind, formulas, group });
        }
        let mut tolls = vec![Vec::new(); first_probe];
        wishes.into_iter().for_each(|((operator, counter, ..), probes)| {
            tolls[operator].push((scaled(weight(counter)), probes))
        });
        if groups.len() > MAX_GROUPS {
            return Ok(None);
        }
        let (watchers, (achievers, purposes, is_set)) =
            (watchers(&task, &monitors), uses(&task, first_probe));
        let is_watched =
            |variable: &VariableId| task.facts(*variable).any(|fact| !watchers[0][fact].is_empty());
        let computed = task.variables().filter(is_watched).filter(|&variable| !is_set[variable]).collect();
        let (costs, analysis) = (prices.into_iter().map(scaled).collect(), Analysis::new(task));
        Ok(Some(Self {
            model,
            analysis,
            first_probe,
            operators,
            monitors,
            groups,
            watchers,
            computed,
            costs,
            tolls,
            achievers,
            purposes,
        }))
    }

    pub(super) fn task(&self) -> &Task {
        &self.analysis.task
    }
}

fn watchers(task: &Task, monitors: &[Monitor]) -> [Jagged<u32>; 2] {
    [true, false].map(|is_coming| {
        let mut pairs = Vec::new();
        for (monitor, place) in
            monitors.iter().zip(0..).filter(|(monitor, _)| is_coming || monitor.kind != Kind::Never)
        {
            let needs = monitor.formulas.iter().flatten().flat_map(|&probe| &task.preconditions[probe]);
            pairs.extend(needs.map(|fact| (fact.index(), place)));
        }
        pairs.sort_unstable();
        pairs.dedup();
        Jagged::group(task.fact_count(), pairs.iter().copied())
    })
}

/// The achievers of each fact, the purpose of each operator, and for each variable whether an operator sets it.
fn uses(task: &Task, count: usize) -> (Jagged<OperatorId>, Vec<Option<FactId>>, Vec<bool>) {
    let effects = OperatorId::all(count)
        .flat_map(|operator| task.all_effects(operator).map(move |(fact, _)| (fact.index(), operator)));
    let achievers = Jagged::group(task.fact_count(), effects);
    let setters: Vec<usize> = task
        .variables()
        .map(|variable| task.facts(variable).map(|fact| achievers[fact].len()).sum())
        .collect();
    let purpose = |operator| {
        let rank = |&(fact, condition): &(FactId, &[FactId])| {
            let variable = task.variable_of[fact];
            (!condition.is_empty(), !task.is_atom(fact), setters[variable], task.range(variable).len())
        };
        task.all_effects(operator).min_by_key(rank).map(|effect| effect.0)
    };
    let purposes = OperatorId::all(count).map(purpose).collect();
    (achievers, purposes, setters.iter().map(|&count| count > 0).collect())
}
