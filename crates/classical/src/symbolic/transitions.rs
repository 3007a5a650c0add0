//! Transition relations. Operators of equal cost are merged while their diagram stays small, and each rules out the
//! states that h² excludes before or after it (Torralba et al., 2017).

use std::cmp::Reverse;

use planward_base::{Budget, Stop, bits};
use planward_ground::{FactId, OperatorId, VariableId};
use planward_heuristics::Pairs;
use planward_search::Cost;

use super::apply::{Changed, and, image, minus, or};
use super::encoding::{Bdd, Encoding, size};

/// An operation that takes more than this for each node that its result may have is abandoned.
const TICKS_PER_NODE: u64 = 400;
const MAX_RELATION_NODES: usize = 60_000;
const MAX_GOAL_NODES: usize = 30_000;

/// The pairs of states that some operators connect. Only `changed` variables have next-state bits in it.
struct Draft {
    pairs: Bdd,
    changed: Vec<VariableId>,
}

pub struct Relation {
    pairs: Bdd,
    changed: Changed,
}

impl Relation {
    /// The `id` must be one that no relation with other changed variables has.
    fn new(encoding: &Encoding, Draft { pairs, changed }: Draft, id: usize) -> Self {
        let mut bits = Vec::new();
        for bit in changed.iter().flat_map(|&variable| &encoding.bits[variable]).map(|bit| *bit as usize / 2)
        {
            bits.resize(bits.len().max(bit + 1), false);
            bits[bit] = true;
        }
        Self { pairs, changed: Changed { id: id as u32, bits } }
    }

    /// The relation of one operator.
    pub fn of(encoding: &Encoding, operator: OperatorId, budget: &mut Budget) -> Result<Self, Stop> {
        Ok(Self::new(encoding, draft(encoding, operator, None, budget)?, operator.index()))
    }

    /// The successors of `states`, or their predecessors.
    pub fn image(&self, states: &Bdd, forward: bool, budget: &mut Budget) -> Result<Bdd, Stop> {
        image(states, &self.pairs, &self.changed, forward, budget)
    }
}

/// Builds the relations of all operators, one operator at a time.
pub struct Relations {
    /// Those that are finished, each with its cost, cheapest first.
    pub built: Vec<(Cost, Relation)>,
    /// The next is the last.
    waiting: Vec<OperatorId>,
    /// Drafts of one cost, each with the number of its operators. Two of equal number merge, as in a binary counter.
    drafts: Vec<(usize, Draft)>,
}

impl Relations {
    pub fn new(encoding: &Encoding) -> Self {
        let (task, mut waiting) = (encoding.task, encoding.task.operators().collect::<Vec<_>>());
        // Neighbours that change the same variables merge without growing.
        waiting.sort_by_cached_key(|&operator| {
            let mut places: Vec<_> = task
                .all_effects(operator)
                .map(|(fact, _)| encoding.bits[task.variable_of[fact]][0])
                .collect();
            places.sort_unstable();
            Reverse((task.costs[operator], places))
        });
        Self { built: Vec::new(), waiting, drafts: Vec::new() }
    }

    /// Takes in the next operator, and says whether there was one.
    pub fn advance(
        &mut self,
        encoding: &Encoding,
        pairs: Option<&Pairs>,
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        let Some(operator) = self.waiting.pop() else { return Ok(false) };
        let (task, cost) = (encoding.task, encoding.task.costs[operator]);
        let is_last = self.waiting.last().is_none_or(|&next| task.costs[next] != cost);
        let mut finish = |draft| {
            self.built.push((cost, Relation::new(encoding, draft, task.operator_count() + self.built.len())))
        };
        let (mut count, mut current) = (1, draft(encoding, operator, pairs, budget)?);
        while let Some((more, earlier)) = self.drafts.pop_if(|(more, _)| *more <= count || is_last) {
            match budget.within(TICKS_PER_NODE * MAX_RELATION_NODES as u64, |budget| {
                merge(encoding, &earlier, &current, budget)
            })? {
                Some(merged) if size(&merged.pairs, budget)? <= MAX_RELATION_NODES => {
                    (count, current) = (count + more, merged)
                }
                _ => finish(earlier),
            }
        }
        if is_last {
            finish(current)
        } else {
            self.drafts.push((count, current))
        }
        Ok(true)
    }
}

fn merge(encoding: &Encoding, left: &Draft, right: &Draft, budget: &mut Budget) -> Result<Draft, Stop> {
    let extra = |own: &Draft, other: &Draft| {
        other.changed.iter().copied().filter(|variable| !own.changed.contains(variable)).collect::<Vec<_>>()
    };
    let mut widen = |own: &Draft, other: &Draft| {
        let frame = extra(own, other).into_iter().try_fold(encoding.all.clone(), |frame, variable| {
            and(&frame, &encoding.frame(variable)?, budget)
        })?;
        and(&own.pairs, &frame, budget)
    };
    Ok(Draft {
        pairs: or(&widen(left, right)?, &widen(right, left)?, budget)?,
        changed: [left.changed.clone(), extra(left, right)].concat(),
    })
}

fn draft(
    encoding: &Encoding,
    operator: OperatorId,
    excluded: Option<&Pairs>,
    budget: &mut Budget,
) -> Result<Draft, Stop> {
    let task = encoding.task;
    let (needs, effects) = (&task.preconditions[operator], &task.effects[operator]);
    let mut changed: Vec<_> = task.all_effects(operator).map(|(fact, _)| task.variable_of[fact]).collect();
    changed.sort_unstable();
    changed.dedup();
    let mut pairs = encoding.all.clone();
    for &variable in encoding.order.iter().rev() {
        let is_changed = changed.contains(&variable);
        if task.fact_in(needs, variable).is_none() {
            // A pair with a fact that stays as it is was ruled out when that fact came about.
            let lost = needs.iter().filter(|&&need| is_changed || changed.contains(&task.variable_of[need]));
            let partners = lost.chain(effects.iter().filter(|_| !is_changed && task.is_plain()));
            let is_allowed = |fact: &FactId| {
                excluded.is_none_or(|excluded| {
                    partners.clone().all(|&partner| bits::contains(excluded.partners(partner), fact.index()))
                })
            };
            let allowed: Vec<_> = task.facts(variable).filter(is_allowed).collect();
            budget.tick(20 + task.range(variable).len() * 6)?;
            if is_changed || allowed.len() < task.range(variable).len() {
                budget.tick(100 * allowed.len())?;
                pairs = and(&pairs, &encoding.disjunction(allowed.into_iter())?, budget)?;
            }
        }
        if is_changed {
            let mut after = task
                .fact_in(effects, variable)
                .map_or_else(|| encoding.frame(variable), |fact| Ok(encoding.next(fact).clone()))?;
            for effect in task.conditional_effects[operator]
                .iter()
                .filter(|effect| task.variable_of[effect.fact] == variable)
            {
                let fires = encoding.conjunction(&task.conditions[effect.condition], budget)?;
                after = or(
                    &and(&fires, encoding.next(effect.fact), budget)?,
                    &minus(&after, &fires, budget)?,
                    budget,
                )?;
            }
            pairs = and(&pairs, &after, budget)?;
        }
    }
    Ok(Draft { pairs: and(&pairs, &encoding.conjunction(needs, budget)?, budget)?, changed })
}

/// The goal states. Those with two facts that h² excludes are left out as far as that keeps the diagram small.
pub fn goal(encoding: &Encoding, pairs: Option<&Pairs>, budget: &mut Budget) -> Result<Bdd, Stop> {
    let task = encoding.task;
    let mut goal = encoding.conjunction(&task.goal, budget)?;
    for &variable in encoding.order.iter().rev() {
        let fits_goal = |fact: &FactId| {
            pairs.is_none_or(|pairs| {
                task.goal.iter().all(|&goal| bits::contains(pairs.partners(goal), fact.index()))
            })
        };
        goal = and(&goal, &encoding.disjunction(task.facts(variable).filter(fits_goal))?, budget)?;
    }
    let Some(pairs) = pairs else { return Ok(goal) };
    let mut failures = 0;
    for (place, &variable) in encoding.order.iter().enumerate().rev() {
        let narrowed = budget.within(TICKS_PER_NODE * MAX_GOAL_NODES as u64, |budget| {
            let mut allowed = encoding.none.clone();
            for fact in task.facts(variable) {
                let mut with_fact = encoding.all.clone();
                for &later in encoding.order[place + 1..].iter().rev() {
                    budget.tick(10 + 2 * task.range(later).len())?;
                    let excluded = task
                        .facts(later)
                        .filter(|other| !bits::contains(pairs.partners(fact), other.index()));
                    with_fact = minus(&with_fact, &encoding.disjunction(excluded)?, budget)?;
                }
                allowed = or(&allowed, &and(&with_fact, encoding.now(fact), budget)?, budget)?;
            }
            and(&goal, &allowed, budget)
        })?;
        match narrowed {
            Some(narrowed) if size(&narrowed, budget)? <= MAX_GOAL_NODES => goal = narrowed,
            _ if failures == 3 => break,
            _ => failures += 1,
        }
    }
    Ok(goal)
}
