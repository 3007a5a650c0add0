//! The ground, finite-domain task, in flat arrays.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use planward_base::{Jagged, id};
use planward_model::{ActionId, GroundAction, GroundAtom, ObjectId, PredicateId};
use planward_search::Cost;

use crate::successors::SuccessorGenerator;
use crate::{CostScale, Numbers};

id! {
    /// A state variable.
    VariableId
}
id! {
    /// A variable with one of its values. The facts of a variable are numbered together.
    FactId
}

/// A ground action. Its number is its step in the forward space.
pub use planward_search::Step as OperatorId;

/// An effect that needs more than the operator's precondition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ConditionalEffect {
    /// The fact that it makes true.
    pub fact: FactId,
    /// A row of [`Task::conditions`].
    pub condition: usize,
}

/// A ground rule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Axiom {
    /// The first fact of a derived variable, which the rule makes true.
    pub head: FactId,
    /// A row of [`Task::conditions`].
    pub body: usize,
}

/// The way back to the model: rows of a predicate or an action, followed by objects.
#[derive(Default)]
pub(crate) struct Labels {
    pub atoms: Jagged<u32>,
    pub actions: Jagged<u32>,
}

/// A planning task over finite-domain variables. Lists of facts are sorted and name no variable twice.
///
/// An operator's plain effects happen first, then its conditional effects in order, so a later one wins; all
/// conditions read the state before. Conditional effects touch only variables with two values. A derived
/// variable has the facts true and false, in that order, and is false unless an axiom makes it true.
#[derive(Default)]
pub struct Task {
    /// The first fact of each variable, and one past the last fact.
    pub(crate) first_facts: Vec<u32>,
    /// The variable of each fact.
    pub variable_of: Vec<VariableId>,
    /// For each fact, its row of atom labels. Without one it says that none of its variable's atoms is true, or
    /// belongs to an auxiliary variable.
    pub(crate) atom_of: Vec<Option<u32>>,
    /// For each derived variable, its layer. An axiom needs false only of lower layers.
    pub layers: Vec<Option<u32>>,
    /// The fact of each variable at the start, before the axioms run.
    pub initial: Vec<FactId>,
    /// The facts that must hold at the end.
    pub goal: Vec<FactId>,
    /// For each operator, what it needs.
    pub preconditions: Jagged<FactId>,
    /// For each operator, what it always makes true.
    pub effects: Jagged<FactId>,
    /// For each operator, what it sometimes makes true.
    pub conditional_effects: Jagged<ConditionalEffect>,
    /// For each operator, its cost.
    pub costs: Vec<Cost>,
    /// What the costs mean.
    pub scale: CostScale,
    /// The rules of the derived variables.
    pub axioms: Vec<Axiom>,
    /// The conditions of effects and the bodies of axioms.
    pub conditions: Jagged<FactId>,
    /// Sets of facts of which at most one holds in a reachable state, beyond those of one variable.
    pub mutex_groups: Jagged<FactId>,
    /// The numeric fluents. A variable that stands for a comparison follows from them.
    pub numbers: Arc<Numbers>,
    /// For each operator, its row of action labels.
    pub(crate) origins: Vec<u32>,
    pub(crate) labels: Arc<Labels>,
    pub(crate) successors: OnceLock<SuccessorGenerator>,
}

impl Task {
    /// The number of variables.
    #[inline]
    pub fn variable_count(&self) -> usize {
        self.initial.len()
    }

    /// The number of facts.
    #[inline]
    pub fn fact_count(&self) -> usize {
        self.variable_of.len()
    }

    /// The number of operators.
    #[inline]
    pub fn operator_count(&self) -> usize {
        self.costs.len()
    }

    /// All variables.
    pub fn variables(
        &self,
    ) -> impl DoubleEndedIterator<Item = VariableId> + ExactSizeIterator + Clone + use<> {
        VariableId::all(self.variable_count())
    }

    /// All operators.
    pub fn operators(
        &self,
    ) -> impl DoubleEndedIterator<Item = OperatorId> + ExactSizeIterator + Clone + use<> {
        OperatorId::all(self.operator_count())
    }

    /// The numbers of a variable's facts.
    #[inline]
    pub fn range(&self, variable: VariableId) -> Range<usize> {
        self.first_facts[variable] as usize..self.first_facts[variable.index() + 1] as usize
    }

    /// The facts of a variable.
    #[inline]
    pub fn facts(&self, variable: VariableId) -> impl ExactSizeIterator<Item = FactId> + Clone + use<> {
        self.range(variable).map(FactId::new)
    }

    /// The place of a fact among those of its variable.
    #[inline]
    pub fn value(&self, fact: FactId) -> usize {
        (fact.0 - self.first_facts[self.variable_of[fact]]) as usize
    }

    /// The other fact of a variable with two values.
    #[inline]
    pub fn opposite(&self, fact: FactId) -> FactId {
        FactId(self.first_facts[self.variable_of[fact]] + (self.value(fact) ^ 1) as u32)
    }

    /// Whether axioms set this fact's variable.
    #[inline]
    pub fn is_derived(&self, fact: FactId) -> bool {
        self.layers[self.variable_of[fact]].is_some()
    }

    /// Whether the fact says that an atom of the model is true.
    #[inline]
    pub fn is_atom(&self, fact: FactId) -> bool {
        self.atom_of[fact].is_some()
    }

    /// Whether there are no conditional effects, derived variables or numbers.
    pub fn is_plain(&self) -> bool {
        self.conditional_effects.items().is_empty() && !self.has_derived_variables()
    }

    /// Whether some variable follows from the others, or from numbers.
    pub fn has_derived_variables(&self) -> bool {
        !self.numbers.is_empty() || self.layers.iter().any(Option::is_some)
    }

    /// The cost of the cheapest operator.
    pub fn cheapest_cost(&self) -> Cost {
        self.costs.iter().copied().min().unwrap_or(0)
    }

    /// Whether all operators have the same positive cost.
    pub fn has_equal_costs(&self) -> bool {
        self.costs.iter().all(|&cost| cost == self.costs[0] && cost > 0)
    }

    /// The fact that sorted `facts` give to `variable`.
    #[inline]
    pub fn fact_in(&self, facts: &[FactId], variable: VariableId) -> Option<FactId> {
        let range = self.range(variable);
        facts
            .get(facts.partition_point(|fact| fact.index() < range.start))
            .copied()
            .filter(|fact| fact.index() < range.end)
    }

    /// Everything that an operator can make true, each with its further condition.
    pub fn all_effects(&self, operator: OperatorId) -> impl Iterator<Item = (FactId, &[FactId])> + Clone {
        let conditional = self.conditional_effects[operator]
            .iter()
            .map(|effect| (effect.fact, &self.conditions[effect.condition]));
        self.effects[operator].iter().map(|&fact| (fact, &[][..])).chain(conditional)
    }

    /// The operator in the model's terms.
    pub fn action(&self, operator: OperatorId) -> GroundAction {
        let label = &self.labels.actions[self.origins[operator] as usize];
        GroundAction {
            action: ActionId(label[0]),
            arguments: label[1..].iter().copied().map(ObjectId).collect(),
        }
    }

    /// This task's number for an operator of a `restricted` copy of it.
    pub fn operator_from(&self, restricted: &Task, operator: OperatorId) -> OperatorId {
        OperatorId::new(self.origins.partition_point(|&origin| origin < restricted.origins[operator]))
    }

    /// The cost of a sequence of operators.
    pub fn cost_of(&self, plan: &[OperatorId]) -> Cost {
        plan.iter().fold(0, |sum, &operator| sum.saturating_add(self.costs[operator]))
    }

    /// The atom that the fact says is true, if any.
    pub fn atom(&self, fact: FactId) -> Option<GroundAtom> {
        let label = &self.labels.atoms[self.atom_of[fact]? as usize];
        Some(GroundAtom {
            predicate: PredicateId(label[0]),
            arguments: label[1..].iter().copied().map(ObjectId).collect(),
        })
    }

    /// The same variables, initial state and goal, with no operator or axiom.
    pub(crate) fn without_operators(&self) -> Self {
        Self {
            first_facts: self.first_facts.clone(),
            variable_of: self.variable_of.clone(),
            atom_of: self.atom_of.clone(),
            layers: self.layers.clone(),
            initial: self.initial.clone(),
            goal: self.goal.clone(),
            scale: self.scale.clone(),
            mutex_groups: self.mutex_groups.clone(),
            labels: self.labels.clone(),
            ..Self::default()
        }
    }

    /// Appends an operator without conditional effects.
    pub(crate) fn add_plain_operator(
        &mut self,
        needs: &[FactId],
        effects: &[FactId],
        cost: Cost,
        origin: u32,
    ) {
        self.preconditions.push(needs.iter().copied());
        self.effects.push(effects.iter().copied());
        self.conditional_effects.push([]);
        self.costs.push(cost);
        self.origins.push(origin);
    }

    /// Appends a variable with a fact for each of `atoms`, and returns its first fact.
    pub(crate) fn add_variable(
        &mut self,
        atoms: impl IntoIterator<Item = Option<u32>>,
        initial: usize,
        layer: Option<u32>,
    ) -> FactId {
        let (variable, first) = (VariableId::new(self.variable_count()), self.fact_count());
        self.atom_of.extend(atoms);
        self.variable_of.resize(self.atom_of.len(), variable);
        self.first_facts.resize(variable.index() + 1, 0);
        self.first_facts.push(self.atom_of.len() as u32);
        self.initial.push(FactId::new(first + initial));
        self.layers.push(layer);
        FactId::new(first)
    }

    /// Sorts `facts` and says whether they can hold together.
    #[inline]
    pub fn normalise(&self, facts: &mut Vec<FactId>) -> bool {
        facts.sort_unstable();
        facts.dedup();
        facts.windows(2).all(|pair| self.variable_of[pair[0]] != self.variable_of[pair[1]])
    }
}
