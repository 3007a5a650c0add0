//! The lifted relaxed-plan heuristic: the number of atoms that h-add's best supporters must achieve.
//!
//! Most objects of a large task play no part. The exploration therefore sees only a focus: the objects in the goal
//! and in earlier relaxed plans. Only if the goal is out of reach there does it look at all objects, and only that
//! look can prove a dead end.
//!
//! Advice comes from the plan's atoms, not its actions: for each, a query finds a step that adds it. So the
//! successors, which may be billions, need not be listed.

use std::cmp::Reverse;

use fixedbitset::FixedBitSet;
use planward_base::{Budget, Stop};
use planward_ground::normal::Normal;
use planward_model::Term;
use planward_search::{Advice, Cost, Heuristic, Space, Step, Visit, Word};
use rustc_hash::{FxHashMap, FxHashSet};

use super::relaxation::{NONE, Relaxation};
use super::space::LiftedSpace;

/// The ticks that the first exploration may take. One that takes more is abandoned, and the next gets twice as many.
const FIRST_ALLOWANCE: u64 = 30_000_000;

pub struct RelaxedPlan<'a> {
    relaxation: Relaxation<'a>,
    predicates: usize,
    focus: FixedBitSet,
    everything: FixedBitSet,
    allowance: u64,
    /// The plan's atoms, each with the false atoms that its achiever needs.
    needs: FxHashMap<u32, Vec<u32>>,
}

impl<'a> RelaxedPlan<'a> {
    pub fn new(normal: &'a Normal<'a>, budget: &mut Budget) -> Result<Self, Stop> {
        let mut focus = FixedBitSet::with_capacity(normal.model.objects.len());
        let mut everything = focus.clone();
        everything.insert_range(..);
        let named = normal
            .schemas
            .iter()
            .chain([&normal.goal])
            .flat_map(|schema| &schema.condition.atoms)
            .flat_map(|atom| &atom.terms);
        focus.extend(
            named.filter_map(
                |term| {
                    if let Term::Object(object) = term { Some(object.index()) } else { None }
                },
            ),
        );
        let (relaxation, predicates) = (Relaxation::new(normal, budget)?, normal.model.predicates.len());
        Ok(Self {
            relaxation,
            predicates,
            focus,
            everything,
            allowance: FIRST_ALLOWANCE,
            needs: FxHashMap::default(),
        })
    }

    fn explore(&mut self, space: &LiftedSpace, budget: &mut Budget) -> Result<bool, Stop> {
        let state = &space.evaluator.database;
        for objects in [&self.focus, &self.everything] {
            self.relaxation.restrict(objects, state, budget)?;
            if self.relaxation.run(state, budget)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Fills `needs` and widens the focus. Returns the plan's atoms, each after those that it needs.
    fn extract(&mut self) -> Vec<u32> {
        let relaxation = &self.relaxation;
        let node = |index: u32| &relaxation.nodes[index as usize];
        self.needs.clear();
        let (mut order, mut open) =
            (Vec::new(), relaxation.goals.iter().rev().map(|&goal| (goal, false)).collect::<Vec<_>>());
        while let Some((atom, is_ready)) = open.pop() {
            if is_ready {
                order.push(atom);
            } else if node(atom).cost > 0 && !self.needs.contains_key(&atom) {
                let (mut needs, mut parts) = (Vec::new(), vec![atom]);
                while let Some(part) = parts.pop() {
                    self.focus.extend(
                        relaxation
                            .tuple(node(part))
                            .iter()
                            .chain(relaxation.witnesses(node(part)))
                            .map(|object| object.index()),
                    );
                    if part == atom || node(part).relation as usize >= self.predicates {
                        parts.extend(node(part).parts.into_iter().filter(|&part| part != NONE));
                    } else if node(part).cost > 0 {
                        needs.push(part);
                    }
                }
                // The most constrained and the dearest first: working for them tends to undo the others.
                needs.sort_by_key(|&need| Reverse((relaxation.tuple(node(need)).len(), node(need).cost)));
                open.push((atom, true));
                open.extend(needs.iter().rev().map(|&need| (need, false)));
                self.needs.insert(atom, needs);
            }
        }
        order
    }

    /// A step that makes the atom of a node true in `state`, if it is false there.
    fn step_for(
        &self,
        space: &mut LiftedSpace,
        state: &[Word],
        atom: u32,
        budget: &mut Budget,
    ) -> Result<Option<Step>, Stop> {
        let node = &self.relaxation.nodes[atom as usize];
        let (predicate, tuple) = (node.relation as usize, self.relaxation.tuple(node));
        space.load(state, budget)?;
        if space.evaluator.database[predicate].find(tuple.iter().copied()).is_some() {
            Ok(None)
        } else {
            space.achiever(state, predicate, tuple, budget)
        }
    }
}

impl Heuristic<LiftedSpace<'_>> for RelaxedPlan<'_> {
    fn evaluate(
        &mut self,
        space: &mut LiftedSpace,
        visit: &Visit,
        advice: &mut Advice,
        budget: &mut Budget,
    ) -> Result<Option<Cost>, Stop> {
        space.load(visit.state, budget)?;
        match budget.within(self.allowance, |budget| self.explore(space, budget))? {
            Some(true) => {}
            Some(false) => return Ok(None),
            None => {
                self.allowance = self.allowance.saturating_mul(2);
                return Ok(Some(Cost::MAX));
            }
        }
        let order = self.extract();
        for &atom in &order {
            budget.tick(100)?;
            if self.needs[&atom].is_empty() {
                advice.preferred.extend(self.step_for(space, visit.state, atom, budget)?);
            }
        }
        let (mut state, mut visited) = ([visit.state[0]], FxHashSet::from_iter([visit.state[0]]));
        for &atom in &order {
            let Some(step) = self.step_for(space, &state, atom, budget)? else { continue };
            let mut next = state;
            space.apply(&mut next, step, budget)?;
            let undoes = |&(goal, value): &(u32, bool)| {
                space.is_true(&state, goal) == value && space.is_true(&next, goal) != value
            };
            if !space.goals.iter().any(undoes) && visited.insert(next[0]) {
                advice.lookahead.push(step);
                state = next;
            }
        }
        Ok(Some(order.len() as Cost))
    }
}
