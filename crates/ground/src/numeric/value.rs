//! Exact values in one word each.
//!
//! A value that is a whole number of small units is stored as that number, and linear arithmetic on such values is
//! integer arithmetic. Any other is interned as a fraction. Nothing is ever rounded.

use std::sync::{Mutex, PoisonError};

use indexmap::IndexSet;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::{One, ToPrimitive, Zero};
use planward_model::{Number, number};
use planward_search::Word;
use rustc_hash::FxBuildHasher;

use super::{Factor, Sum};

/// The units in one: six decimals, ninths and sevenths are whole.
pub const UNITS: i64 = 63_000_000;
/// Words from here on are not numbers of units.
const INTERNED: i64 = 1 << 61;
pub const UNDEFINED: Word = i64::MAX as Word;

/// The number of units, if the word is that.
#[inline]
pub fn units(word: Word) -> Option<i64> {
    Some(word as i64).filter(|&units| units < INTERNED)
}

/// The word for a number of units, if it fits.
#[inline]
pub fn from_units(units: i128) -> Option<Word> {
    (units.unsigned_abs() < INTERNED as u128).then_some(units as i64 as Word)
}

/// The number in units.
pub fn scaled(number: &Number) -> Number {
    number * BigInt::from(UNITS)
}

/// The values that are not whole numbers of units. Equal values get equal words, in every thread.
#[derive(Default)]
pub struct Fractions(Mutex<IndexSet<Number, FxBuildHasher>>);

impl Fractions {
    pub fn word(&self, number: Number) -> Word {
        let (units, rest) = (number.numer() * UNITS).div_rem(number.denom());
        units.to_i128().filter(|_| rest.is_zero()).and_then(from_units).unwrap_or_else(|| {
            INTERNED as Word
                + self.0.lock().unwrap_or_else(PoisonError::into_inner).insert_full(number).0 as Word
        })
    }

    pub fn number(&self, word: Word) -> Option<Number> {
        match units(word) {
            Some(units) if units % UNITS == 0 => Some(number::from_integer(units / UNITS)),
            Some(units) => Some(Number::new(units.into(), UNITS.into())),
            None => {
                let fractions = self.0.lock().unwrap_or_else(PoisonError::into_inner);
                fractions.get_index((word - INTERNED as Word) as usize).cloned()
            }
        }
    }
}

/// A [`Sum`] in integers: all of it is over `divisor`.
struct Integral {
    terms: Vec<(Operand, i64)>,
    constant: i128,
    divisor: i128,
}

enum Operand {
    Fluent(u32),
    Product(Box<[Integral; 2]>),
    Quotient(Box<[Integral; 2]>),
}

impl Integral {
    fn new(sum: &Sum) -> Option<Self> {
        let constant = scaled(&sum.constant);
        let divisor =
            sum.terms.iter().fold(constant.denom().clone(), |multiple, term| multiple.lcm(term.1.denom()));
        let whole = |number: &Number| {
            if divisor.is_one() { number.numer().clone() } else { (number * &divisor).to_integer() }
        };
        let pair = |[left, right]: &[Sum; 2]| Some(Box::new([Self::new(left)?, Self::new(right)?]));
        let term = |(factor, coefficient): &(Factor, Number)| {
            let operand = match factor {
                Factor::Fluent(fluent) => Operand::Fluent(*fluent),
                Factor::Product(operands) => Operand::Product(pair(operands)?),
                Factor::Quotient(operands) => Operand::Quotient(pair(operands)?),
                Factor::Elapsed | Factor::Ceiling(_) => return None,
            };
            Some((operand, whole(coefficient).to_i64()?))
        };
        let terms = sum.terms.iter().map(term).collect::<Option<_>>()?;
        Some(Self { terms, constant: whole(&constant).to_i128()?, divisor: divisor.to_i128()? })
    }

    /// The value in units, if every step on the way is a whole number of them.
    #[inline]
    fn units(&self, values: &[Word]) -> Option<i128> {
        let mut sum = self.constant;
        for (operand, coefficient) in &self.terms {
            let value = match operand {
                Operand::Fluent(fluent) => units(values[*fluent as usize])?,
                _ => operand.nonlinear(values)?,
            };
            sum = sum.checked_add(i128::from(value) * i128::from(*coefficient))?;
        }
        if self.divisor == 1 { Some(sum) } else { divide(sum, self.divisor) }
    }
}

fn divide(dividend: i128, divisor: i128) -> Option<i128> {
    (dividend.checked_rem(divisor)? == 0).then(|| dividend / divisor)
}

impl Operand {
    #[inline(never)]
    fn nonlinear(&self, values: &[Word]) -> Option<i64> {
        let (Self::Product(operands) | Self::Quotient(operands)) = self else { return None };
        let (left, right) = (operands[0].units(values)?, operands[1].units(values)?);
        let (factor, divisor) =
            if matches!(self, Self::Product(_)) { (right, UNITS.into()) } else { (UNITS.into(), right) };
        divide(left.checked_mul(factor)?, divisor)?.try_into().ok()
    }
}

/// A sum over the fluents of a state, ready to be evaluated.
pub struct Form {
    integral: Option<Integral>,
    pub sum: Sum,
}

impl Form {
    pub fn new(sum: Sum) -> Self {
        Self { integral: Integral::new(&sum), sum }
    }

    /// The value in units, if integer arithmetic can find it.
    #[inline]
    pub fn units(&self, values: &[Word]) -> Option<i128> {
        self.integral.as_ref()?.units(values)
    }

    #[inline(never)]
    pub fn exact(&self, values: &[Word], fractions: &Fractions) -> Option<Number> {
        self.sum.evaluate(&|fluent| fractions.number(values[fluent as usize]))
    }
}
