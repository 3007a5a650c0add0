//! A checked domain and problem. Names keep the spelling of their declaration.

use std::collections::HashMap;

use fixedbitset::FixedBitSet;
use planward_base::id;

use crate::{
    Arguments, CompoundTask, Condition, Constraint, Doubt, Durative, Effect, Expression, Feature, Features,
    GroundAtom, Method, Number, Preference, Sensor, Span, Term, TimedEvent,
};

id! {
    /// A position in [`Model::types`].
    TypeId
}
id! {
    /// A position in [`Model::objects`].
    ObjectId
}
id! {
    /// A position in [`Model::predicates`].
    PredicateId
}
id! {
    /// A position in [`Model::functions`].
    FunctionId
}
id! {
    /// A position in [`Model::actions`].
    ActionId
}

impl TypeId {
    /// The type of all objects.
    pub const OBJECT: Self = Self(0);
}

/// A declared type, or the union that an `either` stands for.
#[derive(Clone, Debug, Default)]
pub struct Type {
    /// The name, or the `either` as it would be written.
    pub name: String,
    /// The types that directly contain this one.
    pub parents: Vec<TypeId>,
    /// Its objects, with those of its subtypes, in order of declaration.
    pub objects: Vec<ObjectId>,
    /// The same objects as a set.
    pub members: FixedBitSet,
}

impl Type {
    /// Whether `object` has this type.
    #[inline]
    pub fn contains(&self, object: ObjectId) -> bool {
        self.members.contains(object.index())
    }
}

/// A constant of the domain or an object of the problem.
#[derive(Clone, Debug)]
pub struct Object {
    /// The name.
    pub name: String,
    /// The type that it was first declared with.
    pub kind: TypeId,
    /// The declaration.
    pub span: Span,
}

/// A parameter or a quantified variable.
#[derive(Clone, Debug)]
pub struct Variable {
    /// The name, with its question mark.
    pub name: String,
    /// The type that it ranges over.
    pub kind: TypeId,
}

/// A relation between objects.
#[derive(Clone, Debug)]
pub struct Predicate {
    /// The name.
    pub name: String,
    /// The parameters.
    pub parameters: Vec<Variable>,
    /// For a derived predicate, its stratum: it depends negatively only on lower ones.
    pub stratum: Option<u32>,
    /// Whether some action or timed event adds or deletes it.
    pub changes: bool,
    /// The declaration.
    pub span: Span,
}

impl Predicate {
    /// Whether the initial state settles it for good.
    pub fn is_static(&self) -> bool {
        !self.changes && self.stratum.is_none()
    }
}

/// A function from objects to numbers.
#[derive(Clone, Debug)]
pub struct Function {
    /// The name.
    pub name: String,
    /// The parameters.
    pub parameters: Vec<Variable>,
    /// The initial values. Elsewhere the function is undefined.
    pub values: HashMap<Arguments, Number>,
    /// Whether some action or timed event changes it.
    pub changes: bool,
    /// The declaration.
    pub span: Span,
}

impl Function {
    /// The initial value at `terms` under `binding`.
    pub fn value(&self, terms: &[Term], binding: &[ObjectId]) -> Option<&Number> {
        self.values.get(&terms.iter().map(|term| term.resolve(binding)).collect::<Arguments>())
    }
}

/// An action schema.
#[derive(Clone, Debug, Default)]
pub struct Action {
    /// The name.
    pub name: String,
    /// The parameters, then every quantified variable.
    pub variables: Vec<Variable>,
    /// The number of parameters.
    pub arity: usize,
    /// When it can be applied.
    pub precondition: Condition,
    /// What it changes.
    pub effect: Effect,
    /// What is seen after it.
    pub sensors: Vec<Sensor>,
    /// The rest of a durative action.
    pub durative: Option<Box<Durative>>,
    /// The name in the declaration.
    pub span: Span,
}

/// One way in which a derived predicate becomes true.
#[derive(Clone, Debug)]
pub struct Rule {
    /// The predicate, which is applied to the first variables.
    pub predicate: PredicateId,
    /// The predicate's arguments, then every quantified variable.
    pub variables: Vec<Variable>,
    /// When the predicate is true.
    pub body: Condition,
    /// The head in the declaration.
    pub span: Span,
}

/// What must hold at the end.
#[derive(Clone, Debug, Default)]
pub struct Goal {
    /// Every quantified variable.
    pub variables: Vec<Variable>,
    /// The condition.
    pub condition: Condition,
    /// Where it is written.
    pub span: Span,
}

/// What makes one plan better than another, judged in its last state.
#[derive(Clone, Debug)]
pub struct Metric {
    /// The measure.
    pub expression: Expression,
    /// Whether more is better.
    pub maximize: bool,
    /// Where it is written.
    pub span: Span,
}

/// A planning task, lifted and typed.
#[derive(Clone, Debug, Default)]
pub struct Model {
    /// The domain's name.
    pub domain_name: String,
    /// The problem's name.
    pub problem_name: String,
    /// The types. The first is `object`.
    pub types: Vec<Type>,
    /// The constants, then the problem's objects.
    pub objects: Vec<Object>,
    /// The predicates.
    pub predicates: Vec<Predicate>,
    /// The functions.
    pub functions: Vec<Function>,
    /// The actions.
    pub actions: Vec<Action>,
    /// The rules of the derived predicates.
    pub rules: Vec<Rule>,
    /// The compound tasks.
    pub tasks: Vec<CompoundTask>,
    /// The ways to do them.
    pub methods: Vec<Method>,
    /// The tasks that the problem asks for, if it is hierarchical.
    pub network: Option<Method>,
    /// The atoms that are true at the start, perhaps with repeats.
    pub init: Vec<GroundAtom>,
    /// What is known of the atoms that the initial state leaves open.
    pub doubts: Vec<Doubt>,
    /// The choices by which chance completes the initial state.
    pub chances: Vec<Effect>,
    /// The changes that happen whatever the plan, in order of time.
    pub events: Vec<TimedEvent>,
    /// The goal.
    pub goal: Goal,
    /// The constraints on the trajectory, and the soft goals.
    pub constraints: Vec<Constraint>,
    /// The names of the preferences, in the order of their counters.
    pub preferences: Vec<Preference>,
    /// What reaching the goal adds to the reward.
    pub goal_reward: Number,
    /// The measure of a plan. Without one, fewer steps are better.
    pub metric: Option<Metric>,
    /// What the model uses beyond plain STRIPS.
    pub features: Features,
}

impl Model {
    /// The first use of a feature beyond classical planning with action costs.
    pub fn beyond_classical(&self) -> Option<(Feature, Span)> {
        self.features.iter().find(|(feature, _)| !feature.is_classical())
    }

    /// The first use of a feature that makes its plans schedules.
    pub fn temporal(&self) -> Option<(Feature, Span)> {
        self.features
            .iter()
            .find(|(feature, _)| matches!(feature, Feature::DurativeActions | Feature::TimedInitialLiterals))
    }

    /// The first use of a feature that makes its solutions something other than sequences.
    pub fn beyond_sequences(&self) -> Option<(Feature, Span)> {
        self.features.iter().find(|(feature, _)| *feature >= Feature::DurativeActions)
    }

    /// Adds a predicate without a name, for a compilation.
    pub fn add_predicate(&mut self, parameters: &[Variable], changes: bool) -> PredicateId {
        self.predicates.push(Predicate {
            name: String::new(),
            parameters: parameters.to_vec(),
            stratum: None,
            changes,
            span: Span::default(),
        });
        PredicateId::new(self.predicates.len() - 1)
    }

    /// The value of an expression in the initial state.
    pub fn initial_value(&self, expression: &Expression, binding: &[ObjectId]) -> Option<Number> {
        expression.evaluate(Some(&Number::default()), &|function, terms| {
            self.functions[function].value(terms, binding).cloned()
        })
    }
}
