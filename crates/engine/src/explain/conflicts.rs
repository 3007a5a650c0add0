//! The minimal sets of goals that cannot be met, and the maximal ones that can.
//!
//! As in MARCO (Liffiton and others, 2016), a largest set that nothing is known of is tried. If it has a plan it is
//! maximal; if not, QuickXplain (Junker, 2004) shrinks it to a conflict.

use fixedbitset::FixedBitSet;
use planward_base::{Budget, Stop};
use planward_model::{Condition, Diagnostic, Expression, GroundAtom, Model, Operator, Scope, Span, Term};

use super::{Answer, Inquiry, written};
use crate::Problem;
use crate::lint::Groups;
use crate::text::{count, list};

/// A `forall` with at most this many instances is that many goals.
const MAX_INSTANCES: usize = 200;
/// The most sets of each kind that are put into words.
const SHOWN: usize = 3;

pub type Set = FixedBitSet;

enum Demand {
    Condition(Condition),
    /// The hard constraint at this place.
    Constraint(usize),
}

/// The conjuncts of the goal and the hard constraints, each with its text and its place.
pub struct Goals(Vec<(Demand, String, Option<Span>)>);

impl Goals {
    pub fn new(problem: &Problem, model: &Model) -> Self {
        let (mut goals, mut open, variables) =
            (Vec::new(), vec![model.goal.condition.clone()], &model.goal.variables);
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(condition) = open.pop() {
            let typed = |bound: &[planward_model::VariableId]| {
                bound.iter().map(|&variable| variables[variable].clone()).collect::<Vec<_>>()
            };
            match condition {
                Condition::And(parts) => open.extend(parts.into_iter().rev()),
                Condition::Forall(bound, part)
                    if model.tuple_count(&typed(&bound)).saturating_add(open.len() + goals.len())
                        <= MAX_INSTANCES =>
                {
                    let instance = |tuple: planward_model::Arguments| {
                        let place = |variable| bound.iter().position(|&other| other == variable);
                        part.renamed(&|variable| {
                            place(variable)
                                .map_or(Term::Variable(variable), |place| Term::Object(tuple[place]))
                        })
                    };
                    open.push(Condition::And(model.tuples(&typed(&bound)).map(instance).collect()));
                }
                _ => {
                    let (text, span) = (
                        Scope { model, variables, binding: &[] }
                            .show_condition(&condition)
                            .to_ascii_lowercase(),
                        condition.span(),
                    );
                    goals.extend(
                        seen.insert(text.clone())
                            .then(|| (Demand::Condition(condition), text, span.and_then(written))),
                    );
                }
            }
        }
        for (place, constraint) in model.constraints.iter().enumerate() {
            let Span { file, start, end } = constraint.span;
            let text = match &constraint.parts[..] {
                [part] if constraint.arity == 0 && part.variables.is_empty() => {
                    Scope { model, variables: &constraint.variables, binding: &[] }.show_modal(part)
                }
                _ => {
                    let source = problem
                        .sources()
                        .nth(file.index())
                        .map_or("", |source| &source.text()[start as usize..end as usize]);
                    source
                        .lines()
                        .flat_map(|line| line.split(';').take(1))
                        .flat_map(str::split_whitespace)
                        .collect::<Vec<_>>()
                        .join(" ")
                }
            };
            goals.push((Demand::Constraint(place), text.to_ascii_lowercase(), Some(constraint.span)));
        }
        Self(goals)
    }

    pub fn text(&self, goal: usize) -> &str {
        &self.0[goal].1
    }

    pub fn texts(&self, set: &Set) -> Vec<String> {
        set.ones().map(|goal| self.text(goal).to_owned()).collect()
    }

    pub fn span(&self, goal: usize) -> Option<Span> {
        self.0[goal].2
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.0.iter().filter_map(|goal| {
            if let Demand::Condition(condition) = &goal.0 { Some(condition) } else { None }
        })
    }

    /// The goals that are atoms, with their numbers.
    pub fn atoms(&self) -> impl Iterator<Item = (usize, GroundAtom)> {
        let atom = |(goal, condition): (usize, &Condition)| {
            if let Condition::Atom(atom) = condition { Some((goal, atom.resolve(&[]))) } else { None }
        };
        self.conditions().enumerate().filter_map(atom)
    }

    fn set(&self, goals: impl IntoIterator<Item = usize>) -> Set {
        let mut set = Set::with_capacity(self.0.len());
        set.extend(goals);
        set
    }

    /// The model that asks only for these.
    pub fn restrict(&self, model: &Model, set: &Set) -> Model {
        let (mut result, mut conditions) = (Model { constraints: Vec::new(), ..model.clone() }, Vec::new());
        for goal in set.ones() {
            match &self.0[goal].0 {
                Demand::Condition(condition) => conditions.push(condition.clone()),
                Demand::Constraint(place) => result.constraints.push(model.constraints[*place].clone()),
            }
        }
        result.goal.condition = Condition::And(conditions);
        result
    }
}

/// Whether an expression without variables has a value in every state.
fn is_total(model: &Model, expression: &Expression) -> bool {
    match expression {
        Expression::Operation(operator, operands) => {
            *operator != Operator::Divide && operands.iter().all(|operand| is_total(model, operand))
        }
        _ => model.initial_value(expression, &[]).is_some(),
    }
}

/// What is known of the sets of goals.
#[derive(Default)]
struct Map {
    possible: Vec<Set>,
    /// Minimal conflicts, and conflicts that could not be shown minimal.
    conflicts: Vec<Set>,
    rough: Vec<Set>,
    maximal: Vec<Set>,
    /// The set that was last shown to fail.
    latest: Option<Set>,
    /// Sets that a search could not decide.
    open: Vec<Set>,
    is_complete: bool,
}

impl Map {
    fn conflict_in(&self, set: &Set) -> Option<&Set> {
        self.conflicts
            .iter()
            .chain(&self.rough)
            .filter(|conflict| conflict.is_subset(set))
            .min_by_key(|conflict| conflict.count_ones(..))
    }

    /// A subset of `set` that keeps `kept`, holds no known conflict, and lies in no maximal or undecided set.
    fn unexplored(&self, set: &Set, mut kept: Set, budget: &mut Budget) -> Result<Option<Set>, Stop> {
        budget.tick(50 + 8 * (self.conflicts.len() + self.maximal.len()))?;
        if self.maximal.iter().chain(&self.open).any(|known| set.is_subset(known)) {
            return Ok(None);
        }
        let Some(conflict) = self.conflict_in(set) else { return Ok(Some(set.clone())) };
        for goal in conflict.difference(&kept).collect::<Vec<_>>() {
            let mut smaller = set.clone();
            smaller.remove(goal);
            if let Some(found) = self.unexplored(&smaller, kept.clone(), budget)? {
                return Ok(Some(found));
            }
            kept.insert(goal);
        }
        Ok(None)
    }
}

impl Inquiry<'_> {
    /// Whether the goals can be met together, if a short search can tell.
    fn can_meet(&self, set: &Set, map: &mut Map, budget: &mut Budget) -> Result<Option<bool>, Stop> {
        if map.possible.iter().any(|known| set.is_subset(known)) {
            return Ok(Some(true));
        }
        Ok(match self.ask(self.goals.restrict(self.model, set), budget)? {
            Answer::Plan(_) => Some(true).inspect(|_| map.possible.push(set.clone())),
            Answer::Impossible => Some(false).inspect(|_| map.latest = Some(set.clone())),
            Answer::Open => None,
        })
    }

    /// Those of `goals` that are needed for a conflict with `base`, given that all of them make one.
    fn shrink(
        &self,
        base: &Set,
        goals: &[usize],
        map: &mut Map,
        budget: &mut Budget,
    ) -> Result<Vec<usize>, Stop> {
        if goals.len() <= 1 {
            return Ok(goals.to_vec());
        }
        let (first, second) = goals.split_at(goals.len() / 2);
        let mut needed = |given: &[usize], others: &[usize]| {
            let base = self.goals.set(base.ones().chain(given.iter().copied()));
            if !given.is_empty() && self.can_meet(&base, map, budget)? == Some(false) {
                Ok(Vec::new())
            } else {
                self.shrink(&base, others, map, budget)
            }
        };
        let second = needed(first, second)?;
        Ok([needed(&second, first)?, second].concat())
    }

    /// Shrinks a set that cannot be met, and files the result.
    fn add_conflict(&self, set: Set, map: &mut Map, budget: &mut Budget) -> Result<(), Stop> {
        let goals: Vec<_> = map.latest.insert(set).ones().collect();
        let conflict = self.goals.set(self.shrink(&self.goals.set([]), &goals, map, budget)?);
        let mut is_minimal = true;
        for goal in conflict.ones() {
            let others = self.goals.set(conflict.ones().filter(|&other| other != goal));
            is_minimal = is_minimal && self.can_meet(&others, map, budget)? == Some(true);
        }
        if is_minimal { &mut map.conflicts } else { &mut map.rough }.push(conflict);
        Ok(())
    }

    /// Tries the pairs of goals that look as if they put one thing in two places. That saves shrinking large sets.
    fn try_rivals(&self, map: &mut Map, budget: &mut Budget) -> Result<(), Stop> {
        let (goals, atoms): (Vec<_>, Vec<_>) = self.goals.atoms().unzip();
        for pair in Groups::new(self.normal, budget)?.rivals(&atoms) {
            let pair = self.goals.set(pair.map(|place| goals[place]));
            if map.conflict_in(&pair).is_none() && self.can_meet(&pair, map, budget)? == Some(false) {
                self.add_conflict(pair, map, budget)?;
            }
        }
        Ok(())
    }

    fn explore(&self, map: &mut Map, is_brief: bool, budget: &mut Budget) -> Result<(), Stop> {
        let (none, all) = (self.goals.set([]), self.goals.set(0..self.goals.0.len()));
        // Without timed literals, the empty plan meets no goals.
        if !self.model.events.is_empty() && self.can_meet(&none, map, budget)? == Some(false) {
            map.conflicts = vec![none.clone()];
        } else if self.model.events.is_empty() {
            map.possible.push(none.clone());
        }
        self.try_rivals(map, budget)?;
        while !is_brief || map.conflicts.is_empty() && map.rough.is_empty() {
            // Goals that conflict alone are in no set, and would only make the recursion deep.
            let mut rest = all.clone();
            map.conflicts
                .iter()
                .filter(|conflict| conflict.count_ones(..) == 1)
                .for_each(|conflict| rest.difference_with(conflict));
            let Some(mut seed) = map.unexplored(&rest, none.clone(), budget)? else {
                map.is_complete = map.open.is_empty() && map.rough.is_empty();
                break;
            };
            for goal in rest.difference(&seed).collect::<Vec<_>>() {
                seed.insert(goal);
                seed.set(goal, map.conflict_in(&seed).is_none());
            }
            // The whole is known to fail, unless the metric is to blame.
            let is_known = seed == all
                && self
                    .problem
                    .model
                    .metric
                    .as_ref()
                    .is_none_or(|metric| is_total(self.model, &metric.expression));
            match if is_known { Some(false) } else { self.can_meet(&seed, map, budget)? } {
                Some(true) => map.maximal.push(seed),
                None => map.open.push(seed),
                Some(false) => self.add_conflict(seed, map, budget)?,
            }
        }
        Ok(())
    }

    /// Finds and tells the conflicts. Returns those that are not just an unreachable goal.
    pub(super) fn find_conflicts(&mut self, is_brief: bool, budget: &mut Budget) -> Result<Vec<Set>, Stop> {
        let (goals, mut map) = (self.goals, Map::default());
        let unreachable = goals
            .atoms()
            .filter(|(_, atom)| self.reachable.is_some_and(|reachable| reachable.rank(atom).is_none()));
        map.conflicts = unreachable.map(|(goal, _)| goals.set([goal])).collect();
        let known = map.conflicts.clone();
        let result = self.part(budget, |own, budget| own.explore(&mut map, is_brief, budget));
        // If the ticks ran out while a set was being shrunk, it is still a conflict.
        let unfinished = map.latest.take().filter(|set| map.conflict_in(set).is_none());
        map.rough.extend(unfinished);
        map.maximal.sort_by_key(|set| std::cmp::Reverse(set.count_ones(..)));
        self.explanation.conflicts = map.conflicts.iter().map(|set| goals.texts(set)).collect();
        self.explanation.achievable = map.maximal.iter().map(|set| goals.texts(set)).collect();
        self.explanation.is_complete = map.is_complete;

        map.conflicts.retain(|conflict| !known.contains(conflict));
        map.conflicts.sort_by_key(|conflict| conflict.count_ones(..));
        let found: Vec<_> = map
            .conflicts
            .iter()
            .map(|set| (set, true))
            .chain(map.rough.iter().map(|set| (set, false)))
            .collect();
        for (place, &(conflict, is_minimal)) in found.iter().take(SHOWN).enumerate() {
            let names = list(goals.texts(conflict));
            let message = match conflict.count_ones(..) {
                0 => "the timed literals cannot all happen, whatever the goal".to_owned(),
                1 => format!("the goal {names} cannot be met, even alone"),
                _ if !is_minimal => format!("the goals {names} cannot all be met"),
                2 => format!("the goals {names} exclude each other: either can be met, but not both"),
                _ => {
                    format!("the goals {names} cannot all be met, but the others can if any one is left out")
                }
            };
            let mut spans = conflict.ones().filter_map(|goal| goals.span(goal)).take(2 * SHOWN);
            let more = (place + 1 == SHOWN && found.len() > SHOWN).then(|| {
                format!("`--json` lists {} in all", count(self.explanation.conflicts.len(), "conflict"))
            });
            let note = Diagnostic::note("goal-conflict", spans.next(), message).help(more);
            self.say(spans.fold(note, |note, span| note.related(span, "with this")));
        }
        for set in map.maximal.iter().filter(|set| !set.is_clear()).take(SHOWN) {
            let others: Vec<_> = set.zeroes().map(|goal| goals.text(goal)).collect();
            let note = match &others[..] {
                [] => Diagnostic::note(
                    "no-metric-value",
                    self.problem.model.metric.as_ref().map(|metric| metric.span),
                    "the goals can be met, but the metric has no value at the end of any plan",
                ),
                _ if others.len() < set.count_ones(..) => Diagnostic::note(
                    "achievable",
                    None,
                    format!(
                        "all goals but {} can be met together, and no further one with them",
                        list(others)
                    ),
                ),
                _ => Diagnostic::note(
                    "achievable",
                    None,
                    format!(
                        "{} can be met, but no other goal with {}",
                        list(goals.texts(set)),
                        if set.count_ones(..) == 1 { "it" } else { "them" }
                    ),
                ),
            };
            self.say(note);
        }
        if !is_brief && !map.is_complete {
            let message = "there may be more conflicts, and more sets of goals that can be met";
            self.say(
                Diagnostic::note("incomplete", None, message)
                    .help("raise the effort to look further".to_owned()),
            );
        }
        result.map(|()| found.into_iter().map(|(set, _)| set.clone()).collect())
    }
}
