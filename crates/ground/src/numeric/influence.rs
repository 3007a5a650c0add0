//! How changes bear on comparisons, for heuristics (Scala, Haslum and Thiébaux, 2016).
//!
//! A comparison can only turn true through a change that helps it, so a relaxation built on these lists proves dead
//! ends. Which changes help is decided exactly; only how much they help is rounded.

use num_traits::{Signed, Zero};
use planward_base::{Budget, Jagged, Stop};
use planward_model::{Number, number};

use super::value::scaled;
use super::{Arithmetic, ChangeId, Factor, Numbers, Sum, Test};
use crate::{FactId, OperatorId, Task};

/// What one application of a change adds to a quantity.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Gain {
    /// This many units.
    Constant(f64),
    /// The level of this other quantity.
    Varying(u32),
    /// It is not known, or a repetition adds nothing.
    #[default]
    Unknown,
}

/// A change may make a fact about a comparison true.
#[derive(Clone, Copy, Debug, Default)]
pub struct Help {
    /// The change.
    pub change: ChangeId,
    /// The fact.
    pub fact: FactId,
    /// It only helps while this holds, which says that the gain is positive.
    pub gate: Option<FactId>,
    /// The compared quantity.
    pub quantity: u32,
    /// The units that the quantity must reach.
    pub bound: f64,
    /// What the change adds to it.
    pub gain: Gain,
    /// Whether the gain is the same whatever else the operator does.
    pub is_exact: bool,
}

/// A quantity that operators use up, and that none lets fall below a floor.
#[derive(Clone, Debug)]
pub struct Stock {
    /// The quantity.
    pub quantity: u32,
    /// The floor, in units.
    pub floor: f64,
    /// The changes that raise it, each with about how many units they add.
    pub refills: Vec<(ChangeId, f64)>,
}

/// What heuristics need to know about the numbers of a task.
#[derive(Default)]
pub struct Influence {
    /// The number of changes.
    pub changes: usize,
    /// Sorted by change.
    pub helps: Vec<Help>,
    /// The comparisons whose quantity some change sets to a constant.
    pub assigned: Vec<FactId>,
    /// The stocks.
    pub stocks: Vec<Stock>,
    /// For each operator, the units that it adds to stocks.
    pub draws: Jagged<(u32, f64)>,
    /// The fluents of which more (with `true`) or less is never worse.
    pub resources: Vec<(u32, bool)>,
}

/// The effect of a change on a quantity, exactly.
pub(super) enum Effect {
    Adds(Number),
    Sets(Number),
    /// The gain depends on the state. It is positive exactly where the threshold, if any, is met.
    Varies(Sum, Option<usize>),
    Unknown,
}

/// For each change, the quantities that it may alter.
pub(super) type Effects = Vec<Vec<(usize, Effect)>>;

/// Works out the effects of the `used` changes on the `compared` quantities. Gates that they need become thresholds,
/// whose own quantities get effects too, but no further gates.
pub(super) fn effects(
    arithmetic: &mut Arithmetic,
    used: &[ChangeId],
    compared: &[usize],
    budget: &mut Budget,
) -> Result<(Effects, Vec<usize>), Stop> {
    let pairs = used.iter().flat_map(|&change| {
        arithmetic.assignments(change).iter().map(move |assignment| (assignment.fluent as usize, change))
    });
    let writers = Jagged::group(arithmetic.initial.len(), pairs);
    let mut effects: Effects = (0..arithmetic.change_count()).map(|_| Vec::new()).collect();
    let (mut quantities, mut gates) =
        (compared.iter().copied().collect::<indexmap::IndexSet<_>>(), Vec::new());
    let mut next = 0;
    while let Some(&quantity) = quantities.get_index(next) {
        next += 1;
        let sum = arithmetic.quantities[quantity].clone();
        let mut changes: Vec<_> =
            sum.fluents().into_iter().flat_map(|fluent| &writers[fluent]).copied().collect();
        changes.sort_unstable();
        changes.dedup();
        // Otherwise two changes of one operator, or a first value, could help although no gain is positive.
        let is_plain = sum.is_linear() && !arithmetic.is_partial(&sum);
        for change in changes {
            budget.tick(500)?;
            let gain = arithmetic.gain(&sum, change).filter(|_| arithmetic.is_unambiguous(change));
            let effect = match gain {
                Some(gain) if is_plain && gain.terms.is_empty() => Effect::Adds(gain.constant),
                Some(gain) if is_plain => match arithmetic.tidy(gain.clone().plus(sum.clone())) {
                    result if result.terms.is_empty() => Effect::Sets(result.constant),
                    _ if next > compared.len() || !gain.is_linear() => Effect::Varies(gain, None),
                    _ => {
                        let Test::Threshold(gate) = arithmetic.test(gain.clone(), true) else { continue };
                        gates.push(gate);
                        quantities.insert(arithmetic.thresholds[gate].quantity);
                        Effect::Varies(gain, Some(gate))
                    }
                },
                Some(gain) => Effect::Varies(gain, None),
                None => Effect::Unknown,
            };
            effects[change].push((quantity, effect));
        }
    }
    Ok((effects, gates))
}

fn units(number: &Number) -> f64 {
    number::to_f64(&scaled(number))
}

/// The new names of things in the finished task.
pub(super) struct Renaming<'a> {
    pub quantity: &'a [Option<u32>],
    pub gate: &'a dyn Fn(usize) -> Option<FactId>,
    /// Registers a sum as a quantity without bounds.
    pub measure: &'a mut dyn FnMut(&Sum) -> u32,
}

/// The helps of all changes to the facts that are needed, and [`Influence::assigned`].
pub(super) fn helps(
    effects: &Effects,
    numbers: &Numbers,
    renaming: Renaming,
    is_needed: &[bool],
    budget: &mut Budget,
) -> Result<(Vec<Help>, Vec<FactId>), Stop> {
    let (mut helps, mut assigned) = (Vec::new(), Vec::new());
    for (change, effects) in ChangeId::all(effects.len()).zip(effects) {
        for (quantity, effect) in effects {
            let Some(quantity) = renaming.quantity[*quantity] else { continue };
            let (gain, gate) = match effect {
                Effect::Adds(gain) => (Gain::Constant(units(gain)), None),
                Effect::Varies(gain, gate) => match gain.as_constant() {
                    Some(gain) => (Gain::Constant(units(gain)), None),
                    None => (Gain::Varying((renaming.measure)(gain)), gate.and_then(renaming.gate)),
                },
                Effect::Sets(_) | Effect::Unknown => (Gain::Unknown, None),
            };
            for bound in &numbers.quantities[quantity as usize].bounds {
                budget.tick(5)?;
                assigned.extend(matches!(effect, Effect::Sets(_)).then_some(bound.fact));
                let [raises, lowers] = match effect {
                    Effect::Adds(gain) => [gain.is_positive(), gain.is_negative()],
                    Effect::Sets(level) => [bound.exact.admits(level), !bound.exact.admits(level)],
                    _ => [true; 2],
                };
                let help = Help {
                    change,
                    fact: bound.fact,
                    gate,
                    quantity,
                    bound: bound.units as f64,
                    gain,
                    is_exact: matches!(effect, Effect::Adds(_)),
                };
                helps.extend((raises && is_needed[bound.fact]).then_some(help));
                let fact = FactId(bound.fact.0 + 1);
                helps.extend((lowers && is_needed[fact]).then_some(Help {
                    fact,
                    gate: None,
                    gain: Gain::Unknown,
                    ..help
                }));
            }
        }
    }
    Ok((helps, assigned))
}

/// The stocks of a task, and what each operator draws from them.
pub(super) fn stocks(
    task: &Task,
    numbers: &Numbers,
    effects: &Effects,
    quantity_of: &[Option<u32>],
) -> (Vec<Stock>, Jagged<(u32, f64)>) {
    let is_single = |quantity: u32| numbers.quantities[quantity as usize].form.sum.terms.len() == 1;
    let of_change = |effects: &Vec<(usize, Effect)>| -> Vec<_> {
        let gain = |(quantity, effect): &(usize, Effect)| {
            let quantity = quantity_of[*quantity].filter(|&quantity| is_single(quantity))?;
            Some(match effect {
                Effect::Adds(gain) => (quantity, Ok(units(gain))),
                Effect::Sets(level) => (quantity, Err(units(level))),
                Effect::Varies(gain, _) => (quantity, Err(units(&gain.constant))),
                Effect::Unknown => return None,
            })
        };
        effects.iter().filter_map(gain).collect()
    };
    let gains: Vec<_> = effects.iter().map(of_change).collect();
    let constant = |operator: OperatorId| {
        let changes = numbers.changes_of(operator).filter(|(guard, _)| guard.is_empty());
        changes
            .flat_map(|(_, change)| &gains[change])
            .filter_map(|&(quantity, gain)| Some((quantity, gain.ok()?)))
    };
    let mut bound_of = vec![None; task.fact_count()];
    for (quantity, bounds) in numbers.quantities.iter().map(|quantity| &quantity.bounds).enumerate() {
        bounds.iter().for_each(|bound| bound_of[bound.fact] = Some((quantity as u32, bound.units as f64)));
    }
    let mut floors = vec![f64::INFINITY; numbers.quantities.len()];
    for operator in task.operators() {
        for (quantity, gain) in constant(operator).filter(|draw| draw.1 < 0.0) {
            let bounds = task.preconditions[operator].iter().filter_map(|&fact| bound_of[fact]);
            let least = bounds
                .filter(|bound| bound.0 == quantity)
                .fold(f64::NEG_INFINITY, |least, bound| least.max(bound.1));
            floors[quantity as usize] = floors[quantity as usize].min(least + gain);
        }
    }
    let (mut stocks, mut stock_of) = (Vec::new(), vec![None; floors.len()]);
    for (quantity, &floor) in floors.iter().enumerate().filter(|(_, floor)| floor.is_finite()) {
        stock_of[quantity] = Some(stocks.len() as u32);
        stocks.push(Stock { quantity: quantity as u32, floor, refills: Vec::new() });
    }
    for (change, gains) in ChangeId::all(gains.len()).zip(&gains) {
        for &(quantity, gain) in gains {
            let Some(stock) = stock_of[quantity as usize].map(|stock| &mut stocks[stock as usize]) else {
                continue;
            };
            let gain = gain.unwrap_or_else(|level| level - stock.floor);
            stock.refills.extend((gain > 0.0).then_some((change, gain)));
        }
    }
    let draws = |operator| {
        constant(operator).filter_map(|(quantity, gain)| Some((stock_of[quantity as usize]?, gain)))
    };
    (stocks, task.operators().map(draws).collect())
}

/// The fluents that only preconditions and goals look at, and always from the same side.
pub(super) fn resources(task: &Task, numbers: &Numbers, gates: &[FactId]) -> Vec<(u32, bool)> {
    // Whether less, and whether more, can be worse.
    let mut harms = vec![[false; 2]; numbers.len()];
    let mut is_read = vec![false; task.fact_count()];
    task.preconditions.items().iter().chain(&task.goal).for_each(|&fact| is_read[fact] = true);
    let mut is_guard = vec![false; task.variable_count()];
    task.conditions
        .items()
        .iter()
        .chain(numbers.guard_facts())
        .for_each(|&fact| is_guard[task.variable_of[fact]] = true);
    let mut spoil =
        |sum: &Sum| sum.fluents().into_iter().for_each(|fluent| harms[fluent as usize] = [true; 2]);
    numbers.probes.iter().for_each(|probe| spoil(&probe.sum));
    for update in numbers.updates.iter().flatten() {
        spoil(&update.amount.sum);
    }
    for quantity in &numbers.quantities {
        let (sum, facts) = (&quantity.form.sum, quantity.bounds.iter().map(|bound| bound.fact));
        let is_two_sided = !sum.is_linear()
            || facts.clone().any(|fact| is_guard[task.variable_of[fact]] || is_read[task.opposite(fact)]);
        if facts.clone().all(|fact| !is_read[fact] && gates.contains(&fact)) && !is_two_sided {
            continue;
        }
        for fluent in sum.fluents() {
            let coefficient = sum
                .coefficient(&Factor::Fluent(fluent))
                .filter(|coefficient| !is_two_sided && !coefficient.is_zero());
            match coefficient {
                Some(coefficient) => harms[fluent as usize][usize::from(coefficient.is_negative())] = true,
                None => harms[fluent as usize] = [true; 2],
            }
        }
    }
    let one_sided = (0..).zip(harms).filter(|(_, harms)| harms[0] != harms[1]);
    one_sided.map(|(fluent, harms)| (fluent, harms[0])).collect()
}
