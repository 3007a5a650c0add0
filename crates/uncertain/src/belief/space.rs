//! Beliefs: a state for the variables that are always known, and a diagram over the others.

use std::sync::Arc;

use planward_base::{Budget, Jagged, Stop};
use planward_ground::{FactId, OperatorId, Packing, VariableId};
use planward_model::{Condition, Doubt};
use planward_search::Word;
use rustc_hash::FxHashMap;

use super::diagrams::{Diagram, Diagrams, FALSE, Memo, TRUE};
use super::order::order;
use crate::Branching;

/// The most uncertain variables. Operations on diagrams recurse once for each.
const MAX_UNCERTAIN: usize = 10_000;

/// A packed state, in which uncertain and derived variables mean nothing, and then a diagram.
pub type Belief = Vec<Word>;

/// The states from which a plan works.
#[derive(Clone)]
pub struct Precondition {
    pub facts: Vec<FactId>,
    pub diagram: Diagram,
}

pub struct Beliefs<'a> {
    pub branching: Arc<Branching<'a>>,
    pub packing: Packing,
    pub diagrams: Diagrams,
    /// The uncertain variables, which have two values. The one at place `n` has level `2n`, and `2n + 1` after a step.
    pub uncertain: Vec<VariableId>,
    /// How many of them, from the first, are open at the start or are dice.
    pub open: usize,
    pub level_of: Vec<Option<u32>>,
    axioms: Jagged<usize>,
    /// For each operator: the atoms that it observes, as far as they are uncertain, and that its dice show one face each.
    pub sensors: Jagged<FactId>,
    throws: Vec<Diagram>,
    is_die: Vec<bool>,
    /// The operators, each under one certain fact that it needs, if it has one.
    watchers: Jagged<OperatorId>,
    values: FxHashMap<Diagram, Arc<[u8]>>,
    pub initial: Belief,
    /// That each die shows one face.
    pub any_throw: Diagram,
}

pub fn diagram(belief: &[Word]) -> Diagram {
    belief[belief.len() - 1] as Diagram
}

impl<'a> Beliefs<'a> {
    /// The task must have dice for all its choices, and no recursive axioms.
    pub fn new(branching: Arc<Branching<'a>>, budget: &mut Budget) -> Result<Self, Stop> {
        let (model, task) = (branching.model, branching.task());
        let faces = branching.dice.faces.items().iter().map(|face| face.0);
        let mut uncertain: Vec<_> =
            faces.chain(order(&branching)).map(|fact| task.variable_of[fact]).collect();
        let (open, contexts) = (uncertain.len(), task.contexts(&uncertain, budget)?);
        let mut level_of = vec![None; task.variable_count()];
        uncertain.iter().for_each(|&variable| level_of[variable] = Some(0));
        uncertain.extend(task.variables().filter(|&variable| {
            level_of[variable].is_none() && task.layers[variable].is_none() && !contexts[variable].is_clear()
        }));
        if uncertain.len() > MAX_UNCERTAIN {
            return Err(Stop::Memory);
        }
        // A variable stands after the last open one that bears on it.
        let mut places: Vec<_> = (0..uncertain.len()).collect();
        places.sort_by_key(
            |&place| if place < open { Some(place) } else { contexts[uncertain[place]].maximum() },
        );
        places.iter().zip(0..).for_each(|(&place, rank)| level_of[uncertain[place]] = Some(2 * rank));
        let is_certain =
            |fact: &&FactId| level_of[task.variable_of[**fact]].is_none() && !task.is_derived(**fact);
        let watched = |operator: OperatorId| {
            task.preconditions[operator]
                .iter()
                .filter(is_certain)
                .max_by_key(|&&fact| task.range(task.variable_of[fact]).len())
        };
        let sensors = |operator: OperatorId| {
            let step =
                branching.choice_of[operator].and_then(|choice| branching.actions[choice as usize].as_ref());
            let atoms = step.into_iter().flat_map(|step| {
                model.actions[step.action].sensors.iter().map(|sensor| sensor.atom.resolve(&step.arguments))
            });
            atoms
                .filter_map(|atom| branching.facts.get(&atom))
                .filter(|fact| !is_certain(fact))
                .copied()
                .collect::<Vec<_>>()
        };
        let mut beliefs = Self {
            packing: Packing::new(task),
            diagrams: Diagrams::default(),
            axioms: Jagged::group(
                task.variable_count(),
                task.axioms.iter().map(|axiom| (task.variable_of[axiom.head].index(), axiom.body)),
            ),
            sensors: task.operators().map(sensors).collect(),
            throws: Vec::new(),
            is_die: vec![false; 2 * uncertain.len()],
            watchers: Jagged::group(
                task.fact_count() + 1,
                task.operators().map(|operator| {
                    (watched(operator).map_or(task.fact_count(), |fact| fact.index()), operator)
                }),
            ),
            values: FxHashMap::default(),
            initial: Vec::new(),
            any_throw: TRUE,
            uncertain,
            open,
            level_of,
            branching: branching.clone(),
        };
        beliefs.start(budget).map(|()| beliefs)
    }

    fn one_of(&mut self, parts: &[Diagram], budget: &mut Budget) -> Result<Diagram, Stop> {
        let (mut none, mut one) = (TRUE, FALSE);
        for &part in parts.iter().rev() {
            (one, none) = (
                self.diagrams.choose(part, none, one, budget)?,
                self.diagrams.choose(part, FALSE, none, budget)?,
            );
        }
        Ok(one)
    }

    /// What a condition on the initial state says of the open atoms.
    fn doubt(&mut self, condition: &Condition, budget: &mut Budget) -> Result<Diagram, Stop> {
        match condition {
            Condition::Atom(atom) => {
                let (task, atom) = (self.branching.task(), atom.resolve(&[]));
                let level = self
                    .branching
                    .facts
                    .get(&atom)
                    .map(|&fact| task.variable_of[fact])
                    .filter(|variable| self.uncertain[..self.open].contains(variable));
                Ok(level
                    .and_then(|variable| self.level_of[variable])
                    .map_or(TRUE, |level| self.diagrams.literal(level, true)))
            }
            Condition::Not(part) => self.doubt(part, budget).and_then(|part| self.diagrams.not(part, budget)),
            Condition::And(parts) => parts.iter().try_fold(TRUE, |all, part| {
                self.doubt(part, budget).and_then(|part| self.diagrams.and(all, part, budget))
            }),
            Condition::Or(parts) => parts.iter().try_fold(FALSE, |any, part| {
                self.doubt(part, budget).and_then(|part| self.diagrams.or(any, part, budget))
            }),
            _ => unreachable!("the reader allows nothing else"),
        }
    }

    fn start(&mut self, budget: &mut Budget) -> Result<(), Stop> {
        let (branching, mut parts, mut dice) = (self.branching.clone(), Vec::new(), FxHashMap::default());
        let task = branching.task();
        for doubt in &branching.model.doubts {
            let own =
                doubt.parts().iter().map(|part| self.doubt(part, budget)).collect::<Result<Vec<_>, _>>()?;
            parts.push(if let Doubt::OneOf(_) = doubt { self.one_of(&own, budget)? } else { own[0] });
        }
        for place in self.open..self.uncertain.len() {
            parts.extend(self.literal(task.initial[self.uncertain[place]]));
        }
        parts.sort_by_key(|&part| std::cmp::Reverse(self.diagrams.parts(part)[0]));
        let whole = parts.into_iter().try_fold(TRUE, |all, part| self.diagrams.and(all, part, budget))?;
        self.initial = vec![0; self.packing.width()];
        task.initial.iter().for_each(|&fact| self.packing.set(&mut self.initial, fact));
        self.initial.push(whole.into());
        for faces in branching.dice.faces.iter().rev() {
            let shown: Vec<_> = faces.iter().filter_map(|face| self.literal(face.0)).collect();
            shown.iter().for_each(|&face| self.is_die[self.diagrams.parts(face)[0] as usize] = true);
            let throw = self.one_of(&shown, budget)?;
            dice.extend(faces.iter().map(|face| (face.0, throw)));
            self.any_throw = self.diagrams.and(self.any_throw, throw, budget)?;
        }
        for operator in task.operators() {
            let mut own =
                task.all_effects(operator).flat_map(|effect| effect.1).filter_map(|need| dice.get(need));
            let throw = own.try_fold(TRUE, |all, &throw| self.diagrams.and(all, throw, budget))?;
            self.throws.push(throw);
        }
        Ok(())
    }

    /// The diagram of a fact of an uncertain variable.
    pub fn literal(&mut self, fact: FactId) -> Option<Diagram> {
        let task = self.branching.task();
        Some(self.diagrams.literal(self.level_of[task.variable_of[fact]]?, task.value(fact) == 0))
    }

    /// What [`Diagrams::possible_values`] gives.
    pub fn values(&mut self, diagram: Diagram, budget: &mut Budget) -> Result<Arc<[u8]>, Stop> {
        if !self.values.contains_key(&diagram) {
            self.values.insert(
                diagram,
                self.diagrams.possible_values(diagram, 2 * self.uncertain.len(), budget)?.into(),
            );
        }
        Ok(self.values[&diagram].clone())
    }

    /// Where all `facts` hold, given the certain facts of `belief`. Those that it looks at are added to `read`.
    pub fn condition(
        &mut self,
        belief: &[Word],
        facts: &[FactId],
        read: &mut Vec<FactId>,
        budget: &mut Budget,
    ) -> Result<Diagram, Stop> {
        let (branching, mut all) = (self.branching.clone(), TRUE);
        let task = branching.task();
        budget.tick(5 + 2 * facts.len())?;
        let certain = facts
            .iter()
            .filter(|&&fact| self.level_of[task.variable_of[fact]].is_none() && !task.is_derived(fact));
        if let Some(&missing) = certain.clone().find(|&&fact| !self.packing.holds(belief, fact)) {
            read.push(self.packing.fact(belief, task.variable_of[missing]));
            return Ok(FALSE);
        }
        read.extend(certain);
        for &fact in facts.iter().rev() {
            let mut part = self.literal(fact).unwrap_or(TRUE);
            if task.is_derived(fact) {
                part = FALSE;
                for place in self.axioms.range(task.variable_of[fact]) {
                    let body =
                        self.condition(belief, &task.conditions[self.axioms.items()[place]], read, budget)?;
                    part = self.diagrams.or(part, body, budget)?;
                }
                part = if task.value(fact) == 0 { part } else { self.diagrams.not(part, budget)? };
            }
            all = self.diagrams.and(all, part, budget)?;
        }
        Ok(all)
    }

    /// Whether the facts are known to hold. `values` are those of the belief's diagram.
    pub fn knows(
        &mut self,
        belief: &[Word],
        values: &[u8],
        facts: &[FactId],
        budget: &mut Budget,
    ) -> Result<bool, Stop> {
        let task = self.branching.task();
        let is_known = |&fact: &FactId| {
            self.level_of[task.variable_of[fact]].map_or_else(
                || self.packing.holds(belief, fact),
                |level| values[level as usize] == 2 >> task.value(fact),
            )
        };
        budget.tick(4 + facts.len())?;
        let is_plain = facts.iter().filter(|&&fact| !task.is_derived(fact)).all(is_known);
        if !is_plain || !facts.iter().any(|&fact| task.is_derived(fact)) {
            return Ok(is_plain);
        }
        let needed = self.condition(belief, facts, &mut Vec::new(), budget)?;
        self.diagrams.implies(diagram(belief), needed, budget)
    }

    pub fn is_goal(&mut self, belief: &[Word], budget: &mut Budget) -> Result<bool, Stop> {
        let (branching, values) = (self.branching.clone(), self.values(diagram(belief), budget)?);
        Ok(branching.has_goal && self.knows(belief, &values, &branching.task().goal, budget)?)
    }

    /// The operators that are known to apply.
    pub fn applicable(&mut self, belief: &[Word], budget: &mut Budget) -> Result<Vec<OperatorId>, Stop> {
        let (branching, values, mut found) =
            (self.branching.clone(), self.values(diagram(belief), budget)?, Vec::new());
        let task = branching.task();
        budget.tick(task.variable_count())?;
        let facts = task
            .variables()
            .map(|variable| self.packing.fact(belief, variable).index())
            .chain([task.fact_count()]);
        for operator in facts.flat_map(|fact| &self.watchers[fact]).copied().collect::<Vec<_>>() {
            found.extend(
                (branching.choice_of[operator].is_some()
                    && self.knows(belief, &values, &task.preconditions[operator], budget)?)
                .then_some(operator),
            );
        }
        found.sort_unstable();
        Ok(found)
    }

    /// The certain facts that an operator sets, and for each level that it may change, where that becomes true.
    fn effects(
        &mut self,
        belief: &[Word],
        operator: OperatorId,
        read: &mut Vec<FactId>,
        budget: &mut Budget,
    ) -> Result<(Vec<FactId>, FxHashMap<u32, Diagram>), Stop> {
        let (branching, mut set, mut changed) = (self.branching.clone(), Vec::new(), FxHashMap::default());
        let task = branching.task();
        for (fact, condition) in task.all_effects(operator) {
            match (self.condition(belief, condition, read, budget)?, self.level_of[task.variable_of[fact]]) {
                (FALSE, _) => {}
                (_, None) => set.push(fact),
                (when, Some(level)) => {
                    let old =
                        changed.get(&level).copied().unwrap_or_else(|| self.diagrams.literal(level, true));
                    changed.insert(
                        level,
                        self.diagrams.choose(when, Diagram::from(task.value(fact) == 0), old, budget)?,
                    );
                }
            }
        }
        Ok((set, changed))
    }

    /// Applies an operator, before anything is observed.
    pub fn progress(
        &mut self,
        belief: &mut [Word],
        operator: OperatorId,
        budget: &mut Budget,
    ) -> Result<(), Stop> {
        let (set, changed) = self.effects(belief, operator, &mut Vec::new(), budget)?;
        set.into_iter().for_each(|fact| self.packing.set(belief, fact));
        let Some(&last) = changed.keys().max() else { return Ok(()) };
        let mut changes: Vec<_> = changed.iter().map(|(&level, &new)| (level, new)).collect();
        changes.sort_unstable();
        let mut joint = self.diagrams.and(diagram(belief), self.throws[operator], budget)?;
        for (level, new) in changes.into_iter().rev() {
            let [no, yes] = [false, true].map(|value| self.diagrams.literal(level + 1, value));
            let agrees = self.diagrams.choose(new, yes, no, budget)?;
            joint = self.diagrams.and(joint, agrees, budget)?;
        }
        let (is_die, last) = (&self.is_die, if self.throws[operator] == TRUE { last + 1 } else { u32::MAX });
        let after = self.diagrams.exists(
            joint,
            last,
            |level| is_die[level as usize] || changed.contains_key(&level),
            budget,
        )?;
        belief[belief.len() - 1] = self
            .diagrams
            .fold(after, last, &mut Memo::default(), budget, &|own, [level, low, high], _| {
                Ok(own.node(level & !1, low, high))
            })?
            .into();
        Ok(())
    }

    /// The belief after `fact` is seen to hold. Its diagram is false if it cannot.
    pub fn observe(&mut self, belief: &[Word], fact: FactId, budget: &mut Budget) -> Result<Belief, Stop> {
        let (seen, mut narrowed) = (self.literal(fact).unwrap_or(TRUE), belief.to_vec());
        narrowed[belief.len() - 1] = self.diagrams.and(diagram(belief), seen, budget)?.into();
        Ok(narrowed)
    }

    /// The beliefs that may follow an operator, each with what is seen. A sensor that can tell nothing is left out.
    pub fn outcomes(
        &mut self,
        belief: &[Word],
        operator: OperatorId,
        budget: &mut Budget,
    ) -> Result<Vec<(Vec<FactId>, Belief)>, Stop> {
        let mut outcomes = vec![(Vec::new(), belief.to_vec())];
        self.progress(&mut outcomes[0].1, operator, budget)?;
        for place in self.sensors.range(operator) {
            let fact = self.sensors.items()[place];
            for (seen, belief) in std::mem::take(&mut outcomes) {
                if !self.is_unknown(&belief, fact, budget)? {
                    outcomes.push((seen, belief));
                    continue;
                }
                for fact in [fact, self.branching.task().opposite(fact)] {
                    outcomes.push(([&seen[..], &[fact]].concat(), self.observe(&belief, fact, budget)?));
                }
            }
        }
        Ok(outcomes)
    }

    /// What may be seen after an operator: [`Self::outcomes`] without the beliefs, which one sensor does not need. With
    /// `first`, it may leave out what is not seen in the first state.
    pub fn sightings(
        &mut self,
        belief: &[Word],
        operator: OperatorId,
        first: bool,
        budget: &mut Budget,
    ) -> Result<Vec<Vec<FactId>>, Stop> {
        let fact = match self.sensors[operator] {
            [] => return Ok(vec![Vec::new()]),
            [fact] => fact,
            _ => {
                return Ok(self
                    .outcomes(belief, operator, budget)?
                    .into_iter()
                    .map(|outcome| outcome.0)
                    .collect());
            }
        };
        let mut after = belief.to_vec();
        self.progress(&mut after, operator, budget)?;
        if !self.is_unknown(&after, fact, budget)? {
            return Ok(vec![Vec::new()]);
        }
        let task = self.branching.task();
        let level = self.level_of[task.variable_of[fact]].filter(|_| first);
        let value = level.and_then(|level| {
            self.diagrams
                .first_path(diagram(&after))
                .take_while(|test| test.0 <= level)
                .find(|test| test.0 == level)
        });
        let is_seen = |&fact: &FactId| value.is_none_or(|value| value.1 == (task.value(fact) == 0));
        Ok([fact, task.opposite(fact)].into_iter().filter(is_seen).map(|fact| vec![fact]).collect())
    }

    fn is_unknown(&mut self, belief: &[Word], fact: FactId, budget: &mut Budget) -> Result<bool, Stop> {
        let level = self.level_of[self.branching.task().variable_of[fact]].unwrap_or(0);
        Ok(self.values(diagram(belief), budget)?[level as usize] == 3)
    }

    /// States like `belief` in which an operator applies and surely leads to `after`.
    pub fn regress(
        &mut self,
        belief: &[Word],
        operator: OperatorId,
        after: &Precondition,
        budget: &mut Budget,
    ) -> Result<Precondition, Stop> {
        let (branching, mut facts) = (self.branching.clone(), Vec::new());
        let task = branching.task();
        let (needs, (set, changed)) = (
            self.condition(belief, &task.preconditions[operator], &mut facts, budget)?,
            self.effects(belief, operator, &mut facts, budget)?,
        );
        facts.extend(
            after
                .facts
                .iter()
                .filter(|&&fact| set.iter().all(|&other| task.variable_of[other] != task.variable_of[fact])),
        );
        task.normalise(&mut facts);
        let mut before = match changed.keys().max() {
            None => after.diagram,
            Some(&last) => self.diagrams.fold(
                after.diagram,
                last,
                &mut Memo::default(),
                budget,
                &|own, [level, low, high], budget| {
                    let test = changed.get(&level).copied().unwrap_or_else(|| own.literal(level, true));
                    own.choose(test, high, low, budget)
                },
            )?,
        };
        if self.throws[operator] != TRUE {
            let fails = self.diagrams.choose(before, FALSE, self.throws[operator], budget)?;
            let may_fail =
                self.diagrams.exists(fails, u32::MAX, |level| self.is_die[level as usize], budget)?;
            before = self.diagrams.not(may_fail, budget)?;
        }
        Ok(Precondition { facts, diagram: self.diagrams.and(needs, before, budget)? })
    }
}
