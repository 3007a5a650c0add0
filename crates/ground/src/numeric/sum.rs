//! Ground expressions in a normal form: a constant plus multiples of factors, with exact coefficients.

use num_traits::{One, Zero};
use planward_model::time::TICKS_PER_UNIT;
use planward_model::{Number, Operator};

/// What is not a sum.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Factor {
    Fluent(u32),
    /// `?duration` or `total-time`, until something is put in its place.
    Elapsed,
    Product(Box<[Sum; 2]>),
    Quotient(Box<[Sum; 2]>),
    /// Rounded up to a whole number of ticks.
    Ceiling(Box<Sum>),
}

/// The terms are sorted. One with a zero coefficient still makes the sum undefined if its factor is.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Sum {
    pub terms: Vec<(Factor, Number)>,
    pub constant: Number,
}

impl From<Number> for Sum {
    fn from(constant: Number) -> Self {
        Self { terms: Vec::new(), constant }
    }
}

impl From<Factor> for Sum {
    fn from(factor: Factor) -> Self {
        Self { terms: vec![(factor, Number::one())], constant: Number::zero() }
    }
}

fn ceiling(value: Number) -> Number {
    let ticks = Number::from_integer(TICKS_PER_UNIT.into());
    (value * &ticks).ceil() / ticks
}

impl Sum {
    pub fn as_constant(&self) -> Option<&Number> {
        self.terms.is_empty().then_some(&self.constant)
    }

    pub fn times(mut self, factor: &Number) -> Self {
        if !factor.is_one() {
            self.terms.iter_mut().for_each(|term| term.1 *= factor);
            self.constant *= factor;
        }
        self
    }

    pub fn negated(self) -> Self {
        let terms = self.terms.into_iter().map(|(factor, coefficient)| (factor, -coefficient)).collect();
        Self { terms, constant: -self.constant }
    }

    pub fn plus(mut self, other: Self) -> Self {
        if !other.constant.is_zero() {
            self.constant += other.constant;
        }
        for (factor, coefficient) in other.terms {
            match self.terms.binary_search_by(|term| term.0.cmp(&factor)) {
                Ok(place) => self.terms[place].1 += coefficient,
                Err(place) => self.terms.insert(place, (factor, coefficient)),
            }
        }
        self
    }

    pub fn minus(self, other: Self) -> Self {
        self.plus(other.negated())
    }

    pub fn product(self, other: Self) -> Self {
        match (self.as_constant(), other.as_constant()) {
            (Some(factor), _) => other.times(factor),
            (_, Some(factor)) => self.times(factor),
            _ => Factor::Product(Box::new([self, other])).into(),
        }
    }

    /// The result, unless it is sure to be a division by zero.
    pub fn combine(self, operator: Operator, other: Self) -> Option<Self> {
        Some(match (operator, other.as_constant()) {
            (Operator::Add, _) => self.plus(other),
            (Operator::Subtract, _) => self.minus(other),
            (Operator::Multiply, _) => self.product(other),
            (Operator::Divide, Some(divisor)) if divisor.is_zero() => return None,
            (Operator::Divide, Some(divisor)) => self.times(&divisor.recip()),
            (Operator::Divide, None) => Factor::Quotient(Box::new([self, other])).into(),
        })
    }

    /// Rounded up to a whole number of ticks.
    pub fn ceiling(self) -> Self {
        match &self.terms[..] {
            [] => ceiling(self.constant).into(),
            [(Factor::Ceiling(_), coefficient)] if coefficient.is_integer() && self.constant.is_zero() => {
                self
            }
            _ => Factor::Ceiling(Box::new(self)).into(),
        }
    }

    /// The sum with the fluents and `Elapsed` replaced wherever `image` names a replacement.
    pub fn substitute(&self, image: &impl Fn(&Factor) -> Option<Sum>) -> Option<Self> {
        let binary = |operator, [left, right]: &[Sum; 2]| {
            left.substitute(image)?.combine(operator, right.substitute(image)?)
        };
        self.terms.iter().try_fold(Self::from(self.constant.clone()), |sum, (factor, coefficient)| {
            let replaced = match factor {
                Factor::Product(operands) => binary(Operator::Multiply, operands)?,
                Factor::Quotient(operands) => binary(Operator::Divide, operands)?,
                Factor::Ceiling(operand) => operand.substitute(image)?.ceiling(),
                _ => image(factor).unwrap_or_else(|| factor.clone().into()),
            };
            Some(sum.plus(replaced.times(coefficient)))
        })
    }

    pub fn evaluate(&self, value: &impl Fn(u32) -> Option<Number>) -> Option<Number> {
        self.terms.iter().try_fold(self.constant.clone(), |sum, (factor, coefficient)| {
            let value = match factor {
                Factor::Fluent(fluent) => value(*fluent)?,
                Factor::Elapsed => Number::zero(),
                Factor::Product(operands) => operands[0].evaluate(value)? * operands[1].evaluate(value)?,
                Factor::Quotient(operands) => {
                    Operator::Divide.apply(operands[0].evaluate(value)?, operands[1].evaluate(value)?)?
                }
                Factor::Ceiling(operand) => ceiling(operand.evaluate(value)?),
            };
            Some(sum + value * coefficient)
        })
    }

    /// Whether `test` passes for some factor, at any depth.
    pub fn any(&self, test: &mut impl FnMut(&Factor) -> bool) -> bool {
        self.terms.iter().any(|(factor, _)| {
            test(factor)
                || match factor {
                    Factor::Product(operands) | Factor::Quotient(operands) => {
                        operands.iter().any(|operand| operand.any(test))
                    }
                    Factor::Ceiling(operand) => operand.any(test),
                    _ => false,
                }
        })
    }

    /// The fluents that it reads, perhaps with repeats.
    pub fn fluents(&self) -> Vec<u32> {
        let mut fluents = Vec::new();
        self.any(&mut |factor| {
            fluents.extend(if let Factor::Fluent(fluent) = factor { Some(*fluent) } else { None });
            false
        });
        fluents
    }

    pub fn is_linear(&self) -> bool {
        self.terms.iter().all(|term| matches!(term.0, Factor::Fluent(_) | Factor::Elapsed))
    }

    pub fn coefficient(&self, factor: &Factor) -> Option<&Number> {
        self.terms.binary_search_by(|term| term.0.cmp(factor)).ok().map(|place| &self.terms[place].1)
    }
}
