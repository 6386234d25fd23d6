//! Resource quantities, which a real server stores in a canonical form: `0.5` as `500m`, and `1024Mi` as `1Gi`.

use std::fmt;

use serde_json::Value;

const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const ONE: i128 = 1_000_000_000;

pub struct Quantity {
    pub nanos: i128,
    notation: Notation,
}

#[derive(PartialEq)]
enum Notation {
    Decimal,
    Binary,
    Exponent,
}

impl Quantity {
    pub fn of(value: &Value) -> Option<Self> {
        let text = value.as_str().map_or_else(|| value.to_string(), |text| text.trim().into());
        let (number, suffix) = text.split_at(text.find(|it: char| it.is_ascii_alphabetic()).unwrap_or(text.len()));
        let position = |suffixes: &[&str]| (0..).zip(suffixes).find(|(_, it)| **it == suffix).map(|(at, _)| at);
        let (unit, notation) = match (position(&DECIMAL), position(&BINARY)) {
            (Some(power), _) => (1000_i128.pow(power), Notation::Decimal),
            (_, Some(power)) => (1024_i128.pow(power) * ONE, Notation::Binary),
            _ => {
                let exponent: i8 = suffix.strip_prefix(['e', 'E'])?.parse().ok()?;
                (10_i128.checked_pow(u32::try_from(i32::from(exponent) + 9).ok()?)?, Notation::Exponent)
            }
        };
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let scaled = format!("{whole}{fraction}").parse::<i128>().ok()?.checked_mul(unit)?;
        Some(Self { nanos: scaled / 10_i128.checked_pow(fraction.len().try_into().ok()?)?, notation })
    }
}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reduce = |mut amount: i128, base: i128, powers: usize| {
            let mut power = 0;
            while amount % base == 0 && power + 1 < powers {
                (amount, power) = (amount / base, power + 1);
            }
            (amount, power)
        };
        if self.nanos == 0 {
            return f.write_str("0");
        }
        if self.notation == Notation::Binary && self.nanos % ONE == 0 && self.nanos.abs() >= 1024 * ONE {
            let (amount, power) = reduce(self.nanos / ONE, 1024, BINARY.len());
            return write!(f, "{amount}{}", BINARY[power]);
        }
        match reduce(self.nanos, 1000, DECIMAL.len()) {
            (amount, power) if self.notation == Notation::Exponent && power != 3 => {
                write!(f, "{amount}e{}", power.cast_signed() * 3 - 9)
            }
            (amount, power) => write!(f, "{amount}{}", DECIMAL[power]),
        }
    }
}
