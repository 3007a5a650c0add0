//! Exact numbers: decimals mean what they say, so 0.1 + 0.2 equals 0.3.

use num_bigint::BigInt;
use num_traits::{One, Pow, Signed, ToPrimitive, Zero};

/// An exact rational number.
pub type Number = num_rational::BigRational;

/// The most characters, and the largest power of ten, in a written number.
pub const MAX_DIGITS: usize = 400;

/// The most bits in a computed number. Repeated squaring would soon fill any memory.
pub const MAX_BITS: u64 = 1 << 14;

/// The bits of its numerator and denominator.
pub fn bits(number: &Number) -> u64 {
    number.numer().bits() + number.denom().bits()
}

/// Reads `12`, `-0.5`, `.5`, `1e-3` or `2/5`.
pub fn parse(text: &str) -> Option<Number> {
    parse_within(text, MAX_DIGITS)
}

/// Reads what [`exact`] wrote, which may be longer than a user's number.
pub fn restore(text: &str) -> Option<Number> {
    parse_within(text, 2 * MAX_BITS as usize)
}

fn parse_within(text: &str, most_digits: usize) -> Option<Number> {
    if let Ok(integer) = text.parse::<i64>() {
        return Some(from_integer(integer));
    }
    if let Some((above, below)) = text.split_once('/').filter(|(_, below)| !below.contains('/')) {
        let below = parse_within(below, most_digits).filter(Signed::is_positive)?;
        return Some(parse_within(above, most_digits)? / below);
    }
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let exponent: i32 = exponent.parse().ok()?;
    let unsigned = mantissa.strip_prefix(['-', '+']).unwrap_or(mantissa);
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = [whole, fraction].concat();
    if text.len() > most_digits
        || exponent.unsigned_abs() as usize > MAX_DIGITS
        || !digits.bytes().all(|byte| byte.is_ascii_digit())
    {
        return None;
    }
    // Most decimals fit a word, where reducing them is several times quicker.
    let value = match digits.parse::<i64>().ok().zip(10i64.checked_pow(fraction.len() as u32)) {
        Some((above, below)) if exponent == 0 => {
            let (above, below) = num_rational::Ratio::new(above, below).into_raw();
            Number::new_raw(above.into(), below.into())
        }
        _ => {
            Number::from(digits.parse::<BigInt>().ok()?)
                * from_integer(10).pow(exponent - fraction.len() as i32)
        }
    };
    Some(if mantissa.starts_with('-') { -value } else { value })
}

/// An integer as a number.
pub fn from_integer(integer: impl Into<BigInt>) -> Number {
    Number::from(integer.into())
}

/// Their sum. Most of the time of `+` goes to reducing the fraction, which integers do not need.
pub fn sum(left: &Number, right: &Number) -> Number {
    if left.is_integer() && right.is_integer() {
        from_integer(left.numer() + right.numer())
    } else {
        left + right
    }
}

/// The nearest floating-point number.
pub fn to_f64(number: &Number) -> f64 {
    number.to_f64().unwrap_or(f64::NAN)
}

/// The number of decimal places, unless they never end.
pub fn places(number: &Number) -> Option<usize> {
    let (twos, mut fives) = (number.denom().trailing_zeros()?, 0);
    let mut rest = number.denom() >> twos;
    while (&rest % 5u8).is_zero() {
        (rest, fives) = (rest / 5u8, fives + 1);
    }
    rest.is_one().then_some(twos.max(fives) as usize)
}

/// The exact decimal if there is one, else the nearest floating-point number.
pub fn format(number: &Number) -> String {
    if number.is_integer() {
        return number.numer().to_string();
    }
    let Some(places) = places(number) else { return to_f64(number).to_string() };
    let scaled = number.numer().abs() * BigInt::from(10).pow(places) / number.denom();
    let mut digits = format!("{scaled:0>width$}", width = places + 1);
    if places > 0 {
        digits.insert(digits.len() - places, '.');
    }
    if number.is_negative() { format!("-{digits}") } else { digits }
}

/// The decimal or, if that never ends, the fraction. [`parse`] reads it back.
pub fn exact(number: &Number) -> String {
    if places(number).is_some() { format(number) } else { number.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_are_exact() {
        assert_eq!(parse("0.1").unwrap() + parse(".2").unwrap(), parse("3e-1").unwrap());
        for text in ["0", "-0.05", "12.5", "123456789012345678901234567890.25"] {
            assert_eq!(format(&parse(text).unwrap()), text);
        }
        assert_eq!(format(&(from_integer(1) / from_integer(3))), "0.3333333333333333");
    }

    #[test]
    fn other_words_are_not_numbers() {
        for text in [
            "",
            "-",
            ".",
            "e",
            "1e",
            "1.2.3",
            "1_000",
            "--1",
            "1e999999999",
            "nan",
            "1/0",
            "/",
            "1/2/3",
            "1,5",
        ] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
