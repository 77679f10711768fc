//! The value of a quantity such as `500m` or `1.5Gi`, so that a request can be held against a limit.

/// In thousandths, to which the server rounds up every list of resources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Quantity(pub i128);

impl Quantity {
    pub const ZERO: Self = Self(0);
    pub const ONE: Self = Self(1000);

    /// `None` if `text` is not a quantity, or is so large that the server would cap it.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let suffix = unsigned.trim_start_matches(|it: char| it.is_ascii_digit() || it == '.');
        let number = unsigned.strip_suffix(suffix)?;
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits: u128 = [whole, fraction].concat().parse().ok()?;

        let (power_of_two, power_of_ten) = scale(suffix)?;
        let exponent = i64::from(power_of_ten) + 3 - i64::try_from(fraction.len()).ok()?;
        let factor = 10_u128.checked_pow(exponent.unsigned_abs().try_into().ok()?)?;
        let scaled = digits.checked_mul(1 << power_of_two)?;
        let thousandths = match exponent {
            0.. => scaled.checked_mul(factor)?,
            _ => scaled.div_ceil(factor),
        };
        i64::try_from(thousandths / 1000).ok()?;
        let sign = if text.starts_with('-') { -1 } else { 1 };
        Some(Self(sign * i128::try_from(thousandths).ok()?))
    }

    pub fn is_multiple_of(self, unit: Self) -> bool {
        self.0.checked_rem(unit.0) == Some(0)
    }
}

/// The powers of two and of ten that a suffix stands for.
pub fn scale(suffix: &str) -> Option<(u32, i32)> {
    const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
    let binary = BINARY.into_iter().zip((1..).map(|it| (10 * it, 0)));
    let decimal = DECIMAL.into_iter().zip((-3..).map(|it| (0, 3 * it)));
    match binary.chain(decimal).find(|(name, _)| *name == suffix) {
        Some((_, powers)) => Some(powers),
        None => Some((0, suffix.strip_prefix(['e', 'E'])?.parse().ok()?)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_notation_and_rounds_up() {
        for (text, thousandths) in [
            ("1", 1000),
            ("500m", 500),
            (".5", 500),
            ("1.5Ki", 1_536_000),
            ("1G", 1_000_000_000_000),
            ("12e2", 1_200_000),
            ("1E", 1_000_000_000_000_000_000_000),
            ("100u", 1),
            ("-0.25", -250),
        ] {
            assert_eq!(Quantity::parse(text), Some(Quantity(thousandths)), "{text}");
        }
        for text in ["", "1MB", "1.2.3", "Gi", "${CPU}", "1e999", "9Ei"] {
            assert_eq!(Quantity::parse(text), None, "{text}");
        }
    }
}
