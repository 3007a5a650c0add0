//! Conditions, effects and arithmetic over variables and objects.

use num_traits::Zero;
use smallvec::SmallVec;

use crate::{FunctionId, Number, ObjectId, PredicateId, Span};

planward_base::id! {
    /// A position in the variable list of the enclosing action, rule or goal.
    VariableId
}

/// The objects that a predicate, function or action is applied to.
pub type Arguments = SmallVec<[ObjectId; 4]>;

/// An argument in a formula.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Term {
    /// A parameter or a quantified variable.
    Variable(VariableId),
    /// A named object.
    Object(ObjectId),
}

impl Term {
    /// The object that this term stands for, given an object for each variable.
    #[inline]
    pub fn resolve(self, binding: &[ObjectId]) -> ObjectId {
        match self {
            Self::Variable(variable) => binding[variable],
            Self::Object(object) => object,
        }
    }

    /// The variable, if this is one.
    pub fn variable(self) -> Option<VariableId> {
        match self {
            Self::Variable(variable) => Some(variable),
            Self::Object(_) => None,
        }
    }
}

/// A predicate applied to terms.
#[derive(Clone, Debug)]
pub struct Atom {
    /// The predicate.
    pub predicate: PredicateId,
    /// One term for each of its parameters.
    pub terms: Vec<Term>,
    /// Where it is written.
    pub span: Span,
}

impl Atom {
    /// The atom with its variables replaced.
    pub fn resolve(&self, binding: &[ObjectId]) -> GroundAtom {
        GroundAtom {
            predicate: self.predicate,
            arguments: self.terms.iter().map(|term| term.resolve(binding)).collect(),
        }
    }
}

/// A predicate applied to objects.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GroundAtom {
    /// The predicate.
    pub predicate: PredicateId,
    /// One object for each of its parameters.
    pub arguments: Arguments,
}

/// A first-order formula about one state. An implication is read as a disjunction.
#[derive(Clone, Debug)]
pub enum Condition {
    /// The atom is true.
    Atom(Atom),
    /// Both terms are the same object.
    Equal(Term, Term),
    /// The part does not hold.
    Not(Box<Condition>),
    /// All parts hold.
    And(Vec<Condition>),
    /// Some part holds.
    Or(Vec<Condition>),
    /// The part holds for some objects of the variables' types.
    Exists(Vec<VariableId>, Box<Condition>),
    /// The part holds for all objects of the variables' types.
    Forall(Vec<VariableId>, Box<Condition>),
}

impl Default for Condition {
    fn default() -> Self {
        Self::And(Vec::new())
    }
}

impl Condition {
    /// Visits each atom, saying whether it stands under an even number of negations (if `positive` is true).
    pub fn each_atom<'a>(&'a self, positive: bool, visit: &mut impl FnMut(&'a Atom, bool)) {
        match self {
            Self::Atom(atom) => visit(atom, positive),
            Self::Equal(..) => {}
            Self::Not(part) => part.each_atom(!positive, visit),
            Self::And(parts) | Self::Or(parts) => {
                parts.iter().for_each(|part| part.each_atom(positive, visit))
            }
            Self::Exists(_, part) | Self::Forall(_, part) => part.each_atom(positive, visit),
        }
    }
}

/// What an action changes. All conditions read the state before the action, and an add beats a delete.
#[derive(Clone, Debug)]
pub enum Effect {
    /// The atom becomes true.
    Add(Atom),
    /// The atom becomes false.
    Delete(Atom),
    /// `total-cost` grows by this much.
    Cost(Expression),
    /// All parts happen.
    And(Vec<Effect>),
    /// The part happens if the condition holds.
    When(Condition, Box<Effect>),
    /// The part happens for all objects of the variables' types.
    Forall(Vec<VariableId>, Box<Effect>),
}

impl Default for Effect {
    fn default() -> Self {
        Self::And(Vec::new())
    }
}

/// An arithmetic operator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operator {
    /// `+`
    Add,
    /// `-`
    Subtract,
    /// `*`
    Multiply,
    /// `/`
    Divide,
}

/// Arithmetic over numbers and functions of objects.
#[derive(Clone, Debug)]
pub enum Expression {
    /// A constant.
    Number(Number),
    /// A function's value.
    Function(FunctionId, Vec<Term>),
    /// An operator folded from the left over two or more operands.
    Operation(Operator, Vec<Expression>),
}

impl Expression {
    /// The exact value. It is undefined after a division by zero or where `lookup` has no value.
    pub fn evaluate(&self, lookup: &impl Fn(FunctionId, &[Term]) -> Option<Number>) -> Option<Number> {
        match self {
            Self::Number(number) => Some(number.clone()),
            Self::Function(function, terms) => lookup(*function, terms),
            Self::Operation(operator, operands) => {
                operands[1..].iter().try_fold(operands[0].evaluate(lookup)?, |left, right| {
                    let right = right.evaluate(lookup)?;
                    match operator {
                        Operator::Add => Some(left + right),
                        Operator::Subtract => Some(left - right),
                        Operator::Multiply => Some(left * right),
                        Operator::Divide => (!right.is_zero()).then(|| left / right),
                    }
                })
            }
        }
    }
}
