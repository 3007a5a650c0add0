//! Tasks that are made from a task without numbers, for planning under uncertainty. Operators keep their actions.

use fixedbitset::FixedBitSet;
use planward_base::{Budget, Interner, Jagged, Stop};

use crate::{Axiom, ConditionalEffect, FactId, OperatorId, Task, VariableId};

impl Task {
    /// Drops the last operator.
    pub fn pop_operator(&mut self) {
        self.preconditions.pop();
        self.effects.pop();
        self.conditional_effects.pop();
        self.costs.pop();
        self.origins.pop();
    }

    /// The task in which no operator applies where all the facts of one of its `forbidden` lists are false. Variables and operators
    /// keep their numbers, and derived variables are added.
    pub fn forbidding<'a, I: Iterator<Item = &'a [FactId]>>(
        &self,
        forbidden: impl Fn(OperatorId) -> I,
        budget: &mut Budget,
    ) -> Result<Task, Stop> {
        let (effects, conditional_effects) = (self.effects.clone(), self.conditional_effects.clone());
        let (costs, origins, axioms, conditions) =
            (self.costs.clone(), self.origins.clone(), self.axioms.clone(), self.conditions.clone());
        let mut task = Task {
            effects,
            conditional_effects,
            costs,
            origins,
            axioms,
            conditions,
            ..self.without_operators()
        };
        let (mut denied, mut denials) = (Interner::default(), Vec::new());
        for operator in self.operators() {
            let mut needs = self.preconditions[operator].to_vec();
            for absent in forbidden(operator) {
                budget.tick(20 + 5 * absent.len())?;
                let (place, is_new) = denied.intern(absent);
                if is_new {
                    let head = task.add_variable([None, None], 1, Some(0));
                    for &other in absent {
                        let body = task.conditions.push([other]);
                        task.axioms.push(Axiom { head, body });
                    }
                    denials.push(head);
                }
                needs.push(denials[place]);
            }
            budget.tick(20)?;
            task.normalise(&mut needs);
            task.preconditions.push(needs);
        }
        Ok(task)
    }

    /// For each variable, the `open` ones whose initial values can bear on it (Palacios and Geffner, 2009).
    pub fn contexts(&self, open: &[VariableId], budget: &mut Budget) -> Result<Vec<FixedBitSet>, Stop> {
        let effects = self.conditional_effects.items().iter().map(|effect| (effect.fact, effect.condition));
        let rules = effects.chain(self.axioms.iter().map(|axiom| (axiom.head, axiom.body)));
        let edges = rules.flat_map(|(fact, condition)| {
            self.conditions[condition]
                .iter()
                .map(move |&need| (self.variable_of[need].index(), self.variable_of[fact]))
        });
        let (readers, mut contexts) = (
            Jagged::group(self.variable_count(), edges),
            vec![FixedBitSet::with_capacity(open.len()); self.variable_count()],
        );
        open.iter().enumerate().for_each(|(place, &variable)| contexts[variable].insert(place));
        let mut changed: std::collections::VecDeque<_> = open.iter().copied().collect();
        while let Some(variable) = changed.pop_front() {
            budget.tick((4 + open.len() / 64) * (1 + readers[variable].len()))?;
            let own = contexts[variable].clone();
            for &reader in &readers[variable] {
                if !own.is_subset(&contexts[reader]) {
                    contexts[reader].union_with(&own);
                    changed.push_back(reader);
                }
            }
        }
        Ok(contexts)
    }

    /// The task of finding one plan for several initial states, unless it has none. A world is the set of the `open`
    /// variables that are true in it. Each condition must hold in the `worlds` of its variable, and a variable has one
    /// copy for each way in which worlds differ within its context.
    pub fn for_worlds<'a>(
        &self,
        open: &[VariableId],
        contexts: &[FixedBitSet],
        worlds: impl Fn(VariableId) -> &'a [FixedBitSet],
        budget: &mut Budget,
    ) -> Result<Option<Task>, Stop> {
        let mut copies = Copies {
            old: self,
            contexts,
            open,
            new: Task { scale: self.scale.clone(), labels: self.labels.clone(), ..Task::default() },
            keys: Interner::default(),
            all: Vec::new(),
        };
        let mut asked: Vec<Option<Vec<FactId>>> = vec![None; self.variable_count()];
        let mut everywhere = |facts: &[FactId], copies: &mut Copies| {
            let mut all = Vec::new();
            for &fact in facts {
                let variable = self.variable_of[fact];
                let firsts = asked[variable].get_or_insert_with(|| {
                    worlds(variable)
                        .iter()
                        .map(|world| copies.fact(self.facts(variable).next().unwrap_or(fact), world))
                        .collect()
                });
                all.extend(firsts.iter().map(|first| FactId(first.0 + self.value(fact) as u32)));
            }
            copies.new.normalise(&mut all);
            all
        };
        copies.new.goal = everywhere(&self.goal, &mut copies);
        for operator in self.operators() {
            let needs = everywhere(&self.preconditions[operator], &mut copies);
            budget.tick(20 + 10 * needs.len())?;
            copies.new.preconditions.push(needs);
        }
        let setters = self.operators().flat_map(|operator| {
            self.all_effects(operator).map(move |(fact, condition)| (fact, condition, Some(operator)))
        });
        let setters: Vec<_> = setters
            .chain(self.axioms.iter().map(|axiom| (axiom.head, &self.conditions[axiom.body], None)))
            .collect();
        let by_variable = Jagged::group(
            self.variable_count(),
            setters.iter().enumerate().map(|(place, setter)| (self.variable_of[setter.0].index(), place)),
        );
        let (mut effects, mut conditions, mut next) = (Vec::new(), Interner::default(), 0);
        while let Some((variable, first, world)) = copies.all.get(next).cloned() {
            next += 1;
            for &place in &by_variable[variable] {
                let (fact, condition, operator) = setters[place];
                budget.tick(40 + (20 + open.len() / 16) * condition.len())?;
                let mut condition: Vec<_> = condition.iter().map(|&need| copies.fact(need, &world)).collect();
                condition.sort_unstable();
                let effect = ConditionalEffect {
                    fact: FactId(first.0 + self.value(fact) as u32),
                    condition: conditions.intern(&condition).0,
                };
                match operator {
                    Some(operator) => effects.push((
                        operator.index(),
                        (!condition.is_empty() || !self.effects[operator].contains(&fact), place, effect),
                    )),
                    None => copies.new.axioms.push(Axiom { head: effect.fact, body: effect.condition }),
                }
            }
        }
        let (mut task, mut effects) =
            (copies.new, Jagged::group(self.operator_count(), effects.iter().copied()));
        for operator in self.operators() {
            // Conditional effects keep their order, in which a later one wins.
            let row = effects.row_mut(operator);
            row.sort_unstable_by_key(|entry| (entry.0, entry.1, entry.2.fact));
            let plain = row.partition_point(|entry| !entry.0);
            let mut always: Vec<_> = row[..plain].iter().map(|entry| entry.2.fact).collect();
            always.sort_unstable();
            task.effects.push(always);
            task.conditional_effects.push(row[plain..].iter().map(|entry| entry.2));
        }
        (task.costs, task.origins, task.conditions) =
            (self.costs.clone(), self.origins.clone(), conditions.into_rows());
        task.restrict(&(0..self.operator_count()).collect(), budget)
    }
}

struct Copies<'a> {
    old: &'a Task,
    contexts: &'a [FixedBitSet],
    open: &'a [VariableId],
    new: Task,
    /// A variable with the open variables of its context that are true.
    keys: Interner<u32>,
    /// For each of those: the variable, the first fact of its copy, and the world.
    all: Vec<(VariableId, FactId, FixedBitSet)>,
}

impl Copies<'_> {
    fn fact(&mut self, fact: FactId, world: &FixedBitSet) -> FactId {
        let (old, variable) = (self.old, self.old.variable_of[fact]);
        let key: Vec<_> = [variable.0]
            .into_iter()
            .chain(world.intersection(&self.contexts[variable]).map(|place| place as u32))
            .collect();
        let (place, is_new) = self.keys.intern(&key);
        if is_new {
            let own = self.contexts[variable].ones().find(|&place| self.open[place] == variable);
            let initial =
                own.map_or(old.value(old.initial[variable]), |place| usize::from(!world.contains(place)));
            let first = self.new.add_variable(
                old.facts(variable).map(|fact| old.atom_of[fact]),
                initial,
                old.layers[variable],
            );
            self.all.push((variable, first, world.clone()));
        }
        FactId(self.all[place].1.0 + old.value(fact) as u32)
    }
}
