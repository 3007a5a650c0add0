//! Expressions over numeric fluents, and how conditions compare and effects update them.

use std::cmp::Ordering;

use num_traits::Zero;

use crate::{Arguments, FunctionId, Model, Number, ObjectId, Span, Term};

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

impl Operator {
    /// The result, unless it is a division by zero.
    pub fn apply(self, left: Number, right: Number) -> Option<Number> {
        match self {
            Self::Add => Some(crate::number::sum(&left, &right)),
            Self::Subtract => Some(crate::number::sum(&left, &-right)),
            Self::Multiply => Some(left * right),
            Self::Divide => (!right.is_zero()).then(|| left / right),
        }
    }
}

/// A function applied to objects.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fluent {
    /// The function.
    pub function: FunctionId,
    /// One object for each of its parameters.
    pub arguments: Arguments,
}

impl Fluent {
    /// The function at `terms` under `binding`.
    pub fn new(function: FunctionId, terms: &[Term], binding: &[ObjectId]) -> Self {
        Self { function, arguments: terms.iter().map(|term| term.resolve(binding)).collect() }
    }
}

/// Arithmetic over numbers and functions of objects.
#[derive(Clone, Debug)]
pub enum Expression {
    /// A constant.
    Number(Number),
    /// A function's value.
    Function(FunctionId, Vec<Term>),
    /// `?duration` in an effect, or `total-time` in the metric.
    Elapsed,
    /// An operator folded from the left over two or more operands.
    Operation(Operator, Vec<Expression>),
}

impl Expression {
    /// Its degree as a polynomial in the functions that `vary`, or more than one if it is none. [`Self::Elapsed`] has the degree `elapsed`.
    pub fn degree(&self, elapsed: usize, vary: &impl Fn(FunctionId) -> bool) -> usize {
        match self {
            Self::Number(_) => 0,
            Self::Elapsed => elapsed,
            Self::Function(function, _) => usize::from(vary(*function)),
            Self::Operation(operator, operands) => {
                let degrees = operands.iter().map(|operand| operand.degree(elapsed, vary));
                match operator {
                    Operator::Add | Operator::Subtract => degrees.max().unwrap_or(0),
                    Operator::Multiply => degrees.sum(),
                    Operator::Divide => degrees
                        .enumerate()
                        .map(|(place, degree)| if place == 0 { degree } else { 2 * degree.min(1) })
                        .sum(),
                }
            }
        }
    }

    /// The exact value. It is undefined after a division by zero or where `lookup` has no value.
    pub fn evaluate(
        &self,
        elapsed: Option<&Number>,
        lookup: &impl Fn(FunctionId, &[Term]) -> Option<Number>,
    ) -> Option<Number> {
        match self {
            Self::Number(number) => Some(number.clone()),
            Self::Function(function, terms) => lookup(*function, terms),
            Self::Elapsed => elapsed.cloned(),
            Self::Operation(operator, operands) => {
                operands[1..].iter().try_fold(operands[0].evaluate(elapsed, lookup)?, |left, right| {
                    operator.apply(left, right.evaluate(elapsed, lookup)?)
                })
            }
        }
    }

    /// Whether it reads a function that an action or a timed literal changes.
    pub fn varies(&self, model: &Model) -> bool {
        let mut varies = false;
        self.each_function(&mut |function, _| varies |= model.functions[function].changes);
        varies
    }

    /// Visits each function with its arguments.
    pub fn each_function<'a>(&'a self, visit: &mut impl FnMut(FunctionId, &'a [Term])) {
        match self {
            Self::Number(_) | Self::Elapsed => {}
            Self::Function(function, terms) => visit(*function, terms),
            Self::Operation(_, operands) => operands.iter().for_each(|operand| operand.each_function(visit)),
        }
    }
}

/// A relation between two numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparator {
    /// `<`
    Less,
    /// `<=`
    AtMost,
    /// `=`
    Equal,
    /// `>=`
    AtLeast,
    /// `>`
    Greater,
}

impl Comparator {
    /// All of them.
    pub const ALL: [Self; 5] = [Self::Less, Self::AtMost, Self::Equal, Self::AtLeast, Self::Greater];

    /// How it is written.
    pub fn sign(self) -> &'static str {
        ["<", "<=", "=", ">=", ">"][self as usize]
    }

    /// Whether it holds between a left and a right side that are in this order.
    pub fn admits(self, order: Ordering) -> bool {
        match self {
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Equal => order.is_eq(),
            Self::AtLeast => order.is_ge(),
            Self::Greater => order.is_gt(),
        }
    }
}

/// A condition on numbers. If a side is undefined, neither it nor its negation holds.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// The relation.
    pub comparator: Comparator,
    /// The left and the right side.
    pub sides: [Expression; 2],
    /// Where it is written.
    pub span: Span,
}

/// A change to a fluent. Additions to one fluent add up; any other two changes to it must be assignments that agree.
#[derive(Clone, Debug)]
pub struct Update {
    /// How the old value and the amount give the new value. Without one, the amount is assigned.
    pub operator: Option<Operator>,
    /// The function.
    pub function: FunctionId,
    /// Its arguments.
    pub terms: Vec<Term>,
    /// The amount, or the rate of a continuous effect.
    pub amount: Expression,
    /// Where it is written.
    pub span: Span,
}

impl Update {
    /// Whether it is an `increase` or a `decrease`.
    pub fn is_additive(&self) -> bool {
        matches!(self.operator, Some(Operator::Add | Operator::Subtract))
    }
}
