//! Conditions and effects over variables and objects.

use smallvec::SmallVec;

use crate::{Choice, Comparison, ObjectId, PredicateId, Span, Update};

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
    /// Two numbers are in a relation.
    Compare(Box<Comparison>),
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
    /// Visits each condition that has no parts, saying whether it stands under an even number of negations (if
    /// `positive` is true).
    pub fn each_leaf<'a>(&'a self, positive: bool, visit: &mut impl FnMut(&'a Self, bool)) {
        match self {
            Self::Atom(_) | Self::Equal(..) | Self::Compare(_) => visit(self, positive),
            Self::Not(part) => part.each_leaf(!positive, visit),
            Self::And(parts) | Self::Or(parts) => {
                parts.iter().for_each(|part| part.each_leaf(positive, visit))
            }
            Self::Exists(_, part) | Self::Forall(_, part) => part.each_leaf(positive, visit),
        }
    }

    /// Visits each term.
    pub fn each_term(&self, visit: &mut impl FnMut(Term)) {
        self.each_leaf(true, &mut |leaf, _| match leaf {
            Self::Atom(atom) => atom.terms.iter().copied().for_each(&mut *visit),
            Self::Equal(left, right) => [*left, *right].into_iter().for_each(&mut *visit),
            Self::Compare(comparison) => comparison.sides.iter().for_each(|side| {
                side.each_function(&mut |_, terms| terms.iter().copied().for_each(&mut *visit))
            }),
            _ => {}
        });
    }

    /// Like [`Self::each_leaf`], for the atoms.
    pub fn each_atom<'a>(&'a self, positive: bool, visit: &mut impl FnMut(&'a Atom, bool)) {
        self.each_leaf(positive, &mut |leaf, positive| {
            if let Self::Atom(atom) = leaf {
                visit(atom, positive)
            }
        });
    }
}

/// What an action changes. All conditions read the state before the action, and an add beats a delete.
#[derive(Clone, Debug)]
pub enum Effect {
    /// The atom becomes true.
    Add(Atom),
    /// The atom becomes false.
    Delete(Atom),
    /// A fluent changes.
    Update(Box<Update>),
    /// All parts happen.
    And(Vec<Effect>),
    /// The part happens if the condition holds.
    When(Condition, Box<Effect>),
    /// The part happens for all objects of the variables' types.
    Forall(Vec<VariableId>, Box<Effect>),
    /// One of several outcomes happens.
    Choice(Box<Choice>),
}

impl Default for Effect {
    fn default() -> Self {
        Self::And(Vec::new())
    }
}

impl Effect {
    /// Visits this effect and all within it.
    pub fn each_part<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match self {
            Self::And(parts) => parts.iter().for_each(|part| part.each_part(visit)),
            Self::Choice(choice) => choice.outcomes.iter().for_each(|part| part.each_part(visit)),
            Self::When(_, part) | Self::Forall(_, part) => part.each_part(visit),
            _ => {}
        }
    }

    /// Visits each effect that has no parts.
    pub fn each_leaf<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        self.each_part(&mut |part| {
            if matches!(part, Self::Add(_) | Self::Delete(_) | Self::Update(_)) {
                visit(part)
            }
        });
    }

    /// Visits each change to a fluent.
    pub fn each_update<'a>(&'a self, visit: &mut impl FnMut(&'a Update)) {
        self.each_leaf(&mut |leaf| {
            if let Self::Update(update) = leaf {
                visit(update)
            }
        });
    }
}
