//! Finds the part of a task that can happen and that can matter to the goal.
//!
//! Both analyses work on facts, so an operator that only deletes what nobody needs false is irrelevant.

use fixedbitset::FixedBitSet;
use planward_base::{Budget, Jagged, Stop};

use crate::{FactId, OperatorId, Task};

/// What the facts do not show: the doings of numbers and of time.
#[derive(Default)]
pub struct Roots {
    /// Facts that may come to hold although nothing achieves them.
    pub possible: Vec<FactId>,
    pub needed: Vec<FactId>,
    /// Operators that matter whatever facts they achieve.
    pub operators: FixedBitSet,
}

impl Roots {
    /// Adds every operator and every atom.
    pub fn add_everything(&mut self, task: &Task) {
        self.needed.extend(
            FactId::all(task.fact_count()).filter(|&fact| task.is_atom(fact) && !task.is_derived(fact)),
        );
        self.operators.grow(task.operator_count());
        self.operators.insert_range(..);
    }
}

/// The part of a task to keep.
pub struct Selection {
    pub operators: FixedBitSet,
    /// Facts that may hold in a reachable state.
    pub possible: FixedBitSet,
    /// Facts that the goal or a kept operator or axiom needs.
    pub needed: FixedBitSet,
    pub roots: Roots,
}

impl Selection {
    pub fn kept_operators(&self) -> impl Iterator<Item = OperatorId> {
        self.operators.ones().map(OperatorId::new)
    }

    fn all_possible(&self, facts: &[FactId]) -> bool {
        facts.iter().all(|fact| self.possible.contains(fact.index()))
    }
}

/// What to keep, unless the goal is out of reach.
pub fn select(task: &Task, budget: &mut Budget) -> Result<Option<Selection>, Stop> {
    select_among(task, None, Roots::default(), budget)
}

/// What to keep if only the `allowed` operators are used, or all of them.
pub fn select_among(
    task: &Task,
    allowed: Option<&FixedBitSet>,
    roots: Roots,
    budget: &mut Budget,
) -> Result<Option<Selection>, Stop> {
    let mut all = FixedBitSet::with_capacity(task.operator_count());
    all.insert_range(..);
    let allowed = allowed.unwrap_or(&all);
    let mut selection = Selection {
        operators: FixedBitSet::with_capacity(task.operator_count()),
        possible: reachable(task, allowed, &roots.possible, budget)?,
        needed: FixedBitSet::with_capacity(task.fact_count()),
        roots,
    };
    settle_derived(task, &mut selection, budget)?;
    if !selection.all_possible(&task.goal) {
        return Ok(None);
    }
    mark_relevant(task, allowed, &mut selection, budget)?;
    Ok(Some(selection))
}

/// Relaxed reachability. Whatever waits for facts watches one that is missing, and moves on when that arrives.
fn reachable(
    task: &Task,
    allowed: &FixedBitSet,
    given: &[FactId],
    budget: &mut Budget,
) -> Result<FixedBitSet, Stop> {
    #[derive(Clone, Copy)]
    enum Waiter {
        Operator(OperatorId),
        Fact(FactId, u32),
    }
    const END: u32 = u32::MAX;
    let mut possible = FixedBitSet::with_capacity(task.fact_count());
    possible.extend(task.initial.iter().chain(given).map(|fact| fact.index()));
    // Linked lists through `waiting`. With each waiter goes the number of its facts that have arrived.
    let mut first = vec![END; task.fact_count()];
    let mut waiting: Vec<(Waiter, u32, u32)> = Vec::new();
    let mut awake = Vec::new();
    let axioms = task.axioms.iter().map(|axiom| Waiter::Fact(axiom.head, axiom.body as u32));
    for waiter in allowed.ones().map(|operator| Waiter::Operator(OperatorId::new(operator))).chain(axioms) {
        awake.push((waiter, 0));
        while let Some((waiter, arrived)) = awake.pop() {
            let (needs, gives) = match &waiter {
                Waiter::Operator(operator) => (&task.preconditions[*operator], &task.effects[*operator]),
                Waiter::Fact(fact, condition) => {
                    (&task.conditions[*condition as usize], std::slice::from_ref(fact))
                }
            };
            budget.tick(8)?;
            if let Some(missing) =
                (arrived as usize..needs.len()).find(|&at| !possible.contains(needs[at].index()))
            {
                waiting.push((
                    waiter,
                    missing as u32,
                    std::mem::replace(&mut first[needs[missing]], waiting.len() as u32),
                ));
                continue;
            }
            if let Waiter::Operator(operator) = waiter {
                awake.extend(
                    task.conditional_effects[operator]
                        .iter()
                        .map(|effect| (Waiter::Fact(effect.fact, effect.condition as u32), 0)),
                );
            }
            for &fact in gives.iter().filter(|fact| !possible.put(fact.index())) {
                let mut link = first[fact];
                while let Some(&(waiter, arrived, next)) = waiting.get(link as usize) {
                    awake.push((waiter, arrived));
                    link = next;
                }
            }
        }
    }
    Ok(possible)
}

/// A derived variable is never false if it has an axiom whose body always holds.
fn settle_derived(task: &Task, selection: &mut Selection, budget: &mut Budget) -> Result<(), Stop> {
    if task.axioms.is_empty() {
        return Ok(());
    }
    let bodies: Jagged<_> =
        task.axioms.iter().map(|axiom| task.conditions[axiom.body].iter().copied()).collect();
    let users = bodies.transpose(task.fact_count(), |axiom| axiom);
    let mut open: Vec<_> = (0..task.axioms.len()).collect();
    while let Some(axiom) = open.pop() {
        budget.tick(5 + bodies[axiom].len())?;
        let is_certain = |&fact: &FactId| {
            task.facts(task.variable_of[fact])
                .all(|other| selection.possible.contains(other.index()) == (other == fact))
        };
        let head = task.axioms[axiom].head;
        if selection.possible.contains(task.opposite(head).index()) && bodies[axiom].iter().all(is_certain) {
            selection.possible.remove(task.opposite(head).index());
            open.extend(&users[head]);
        }
    }
    Ok(())
}

fn mark_relevant(
    task: &Task,
    allowed: &FixedBitSet,
    selection: &mut Selection,
    budget: &mut Budget,
) -> Result<(), Stop> {
    let achievers = task.effects.transpose(task.fact_count(), OperatorId::new);
    budget.tick(2 * achievers.items().len())?;
    // For each variable, the conditional effects and axioms that set it.
    let conditional = task.operators().flat_map(|operator| {
        task.conditional_effects[operator]
            .iter()
            .map(move |effect| (effect.fact, effect.condition, Some(operator)))
    });
    let setters = conditional.chain(task.axioms.iter().map(|axiom| (axiom.head, axiom.body, None)));
    let setters = Jagged::group(
        task.variable_count(),
        setters.map(|setter| (task.variable_of[setter.0].index(), setter)),
    );
    let mut open = [&task.goal[..], &selection.roots.needed].concat();
    for operator in selection.roots.operators.ones() {
        if selection.all_possible(&task.preconditions[operator]) {
            selection.operators.insert(operator);
            open.extend(&task.preconditions[operator]);
        }
    }
    while let Some(fact) = open.pop() {
        budget.tick(3)?;
        if selection.needed.put(fact.index()) {
            continue;
        }
        let variable = task.variable_of[fact];
        if task.facts(variable).all(|other| other == fact || !selection.possible.contains(other.index())) {
            continue;
        }
        budget.tick(4 * achievers[fact].len() + 8 * setters[variable].len())?;
        let mut keep = |operator: OperatorId, open: &mut Vec<FactId>| {
            let needs = &task.preconditions[operator];
            if !selection.operators.contains(operator.index())
                && allowed.contains(operator.index())
                && !needs.contains(&fact)
                && selection.all_possible(needs)
            {
                selection.operators.insert(operator.index());
                open.extend(needs.iter().filter(|need| !selection.needed.contains(need.index())));
            }
        };
        achievers[fact].iter().for_each(|&operator| keep(operator, &mut open));
        for &(sets, condition, operator) in &setters[variable] {
            let condition = &task.conditions[condition];
            if sets == fact {
                operator.into_iter().for_each(|operator| keep(operator, &mut open));
                open.extend(condition);
            } else {
                // It harms the fact, so whatever falsifies its condition helps.
                open.extend(condition.iter().flat_map(|&need| {
                    task.facts(task.variable_of[need]).filter(move |&other| other != need)
                }));
            }
        }
    }
    Ok(())
}
