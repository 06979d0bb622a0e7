//! Kubernetes resource quantities, exact to a billionth.

use std::cmp::Ordering;
use std::fmt;
use std::ops::{Add, Mul, Sub};
use std::str::FromStr;

use serde_json::Value;

const UNIT: i128 = 1_000_000_000;
const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Notation {
    #[default]
    Decimal,
    Binary,
    Exponent,
}

/// Compares by amount. Arithmetic saturates and keeps the left side's notation.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantity {
    pub nanos: i128,
    pub notation: Notation,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuantityError {
    #[error("quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'")]
    Form,
    #[error("unable to parse quantity's suffix")]
    Suffix,
}

impl Quantity {
    pub fn units(count: i64) -> Self {
        Self { nanos: i128::from(count) * UNIT, notation: Notation::Decimal }
    }

    /// Reads a JSON string or number.
    pub fn from_json(value: &Value) -> Option<Self> {
        match value {
            Value::String(text) => text.trim().parse().ok(),
            Value::Number(number) => number.to_string().parse().ok(),
            _ => None,
        }
    }

    pub fn is_zero(self) -> bool {
        self.nanos == 0
    }

    pub fn as_f64(self) -> f64 {
        self.nanos as f64 / UNIT as f64
    }

    /// The amount, if it is a whole number that fits.
    pub fn as_i64(self) -> Option<i64> {
        (self.nanos % UNIT == 0).then(|| i64::try_from(self.nanos / UNIT).ok())?
    }

    /// Thousandths, rounded away from zero.
    pub fn millis(self) -> i128 {
        divide_up(self.nanos, 1_000_000)
    }
}

fn divide_up(amount: i128, by: i128) -> i128 {
    amount / by + (amount % by).signum()
}

impl FromStr for Quantity {
    type Err = QuantityError;

    fn from_str(text: &str) -> Result<Self, QuantityError> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let (number, suffix) =
            unsigned.split_at(unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let after_letters = suffix.trim_start_matches(|c| "eEinumkKMGTP".contains(c));
        let exponent = after_letters.strip_prefix(['+', '-']).unwrap_or(after_letters);
        if text.is_empty() || fraction.contains('.') || !exponent.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(QuantityError::Form);
        }
        let position = |table: &[&str]| table.iter().position(|known| *known == suffix);
        let (notation, tens, twos) = match (position(&DECIMAL), position(&BINARY)) {
            (Some(index), _) => (Notation::Decimal, index as i64 * 3 - 9, 0),
            (_, Some(index)) => (Notation::Binary, 0, index * 10),
            _ => {
                let power = suffix.strip_prefix(['e', 'E']).and_then(|power| power.parse::<i32>().ok());
                (Notation::Exponent, power.ok_or(QuantityError::Suffix)?.into(), 0)
            }
        };
        // Later digits are far below a billionth of any usable amount, and would overflow.
        let fraction = fraction[..fraction.len().min(18)].trim_end_matches('0');
        let digits = whole.bytes().chain(fraction.bytes());
        let amount = digits.fold(0i128, |sum, digit| sum.saturating_mul(10).saturating_add((digit - b'0').into()));
        let amount = amount.saturating_mul(1 << twos);
        let shift = tens + 9 - fraction.len() as i64;
        let scale = 10i128.saturating_pow(shift.unsigned_abs().min(40) as u32);
        let mut nanos = if shift < 0 { divide_up(amount, scale) } else { amount.saturating_mul(scale) };
        if notation == Notation::Binary {
            nanos = nanos.min(i128::from(i64::MAX) * UNIT);
        }
        Ok(Self { nanos: if text.starts_with('-') { -nanos } else { nanos }, notation })
    }
}

/// The canonical form that the server stores and prints.
impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reduce = |mut amount: i128, base: i128, most: usize| {
            let mut steps = 0;
            while steps < most && amount % base == 0 {
                (amount, steps) = (amount / base, steps + 1);
            }
            (amount, steps)
        };
        if self.is_zero() {
            return f.write_str("0");
        }
        if self.notation == Notation::Binary && self.nanos % UNIT == 0 && (self.nanos / UNIT).abs() >= 1024 {
            let (amount, steps) = reduce(self.nanos / UNIT, 1024, BINARY.len() - 1);
            return write!(f, "{amount}{}", BINARY[steps]);
        }
        let (amount, steps) = reduce(self.nanos, 1000, DECIMAL.len() - 1);
        match steps as i32 * 3 - 9 {
            power if self.notation == Notation::Exponent && power != 0 => write!(f, "{amount}e{power}"),
            _ => write!(f, "{amount}{}", DECIMAL[steps]),
        }
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let notation = if self.is_zero() { other.notation } else { self.notation };
        Self { nanos: self.nanos.saturating_add(other.nanos), notation }
    }
}

impl Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.add(Self { nanos: other.nanos.saturating_neg(), ..other })
    }
}

impl Mul<i64> for Quantity {
    type Output = Self;

    fn mul(self, times: i64) -> Self {
        Self { nanos: self.nanos.saturating_mul(times.into()), ..self }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn prints_the_servers_canonical_form() {
        let cases = [
            ("0.5", "500m"),
            ("1.5Gi", "1536Mi"),
            ("1000m", "1"),
            ("1024Mi", "1Gi"),
            ("1000", "1k"),
            ("12e6", "12e6"),
            ("0.1n", "1n"),
            ("-.5Ki", "-512"),
            ("0Gi", "0"),
        ];
        for (typed, stored) in cases {
            assert_eq!(typed.parse::<Quantity>().unwrap().to_string(), stored);
        }
        for typed in ["", "1GB", "1K", "1.2.3", "1 Gi", "1e"] {
            assert!(typed.parse::<Quantity>().is_err(), "{typed}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 4000, ..ProptestConfig::default() })]

        #[test]
        fn what_parses_prints_and_parses_to_the_same(text in "[-+]?[0-9.]{0,45}[eEinumkKMGTPé]{0,2}[-+]?[0-9]{0,11}") {
            if let Ok(quantity) = text.parse::<Quantity>() {
                prop_assert_eq!(quantity.to_string().parse(), Ok(quantity));
            }
        }
    }
}
