//! What one cell means.

use itertools::Itertools;

use super::thousands::without_thousands;

const MISSING: [&str; 11] = ["", "na", "n/a", "n.a.", "n/d", "nan", "null", "#n/a", "<na>", "--", "'--"];
/// What GDC and registries write for a value that they lack, and Olink for one that it did not measure.
#[rustfmt::skip]
const PLACEHOLDERS: [&str; 9] = [
    "unknown", "missing", "not reported", "not available", "not applicable", "not evaluated", "not performed",
    "not allowed to collect", "no data",
];
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
/// These are missing among numbers, but could be labels.
const MISSING_NUMBER: [&str; 8] = ["none", "filtered", ".", "-", "?", "#num!", "#div/0!", "#value!"];

/// How a file's numbers are written, which tells whether the comma in `1,234` is decimal.
#[derive(Clone, Copy, Default)]
pub struct Notation {
    point: bool,
    decimal_comma: bool,
    /// A comma followed by three digits.
    unclear_comma: bool,
    /// Points that can only mark thousands, as in `1.286.672`.
    thousands_point: bool,
}

impl Notation {
    pub const UNCLEAR_POINT: &str = "in numbers such as 1.234 the point could mark decimals or thousands. \
                                     Save the file with decimal points and no thousands separators";

    pub fn merge(self, other: Self) -> Self {
        Self {
            point: self.point || other.point,
            decimal_comma: self.decimal_comma || other.decimal_comma,
            unclear_comma: self.unclear_comma || other.unclear_comma,
            thousands_point: self.thousands_point || other.thousands_point,
        }
    }

    /// Why reading every comma and point as decimal may have been wrong.
    pub fn doubt(self) -> Option<&'static str> {
        let comma = (self.unclear_comma && (self.point || !self.decimal_comma)).then_some(
            "in numbers such as 1,234 the comma could mark decimals or thousands. \
             Save the file with decimal points and no thousands separators",
        );
        comma.or((self.point && (self.decimal_comma || self.thousands_point)).then_some(Self::UNCLEAR_POINT))
    }

    pub fn has_decimal_commas(self) -> bool {
        self.decimal_comma
    }
}

/// True for `NA` and its kin, and for placeholders.
pub fn is_missing(text: &str) -> bool {
    MISSING.iter().any(|word| text.eq_ignore_ascii_case(word)) || is_placeholder(text)
}

/// Words such as `Not Reported` or `[Not Available]`, which could be taken for a class.
pub fn is_placeholder(text: &str) -> bool {
    PLACEHOLDERS.iter().any(|words| text.eq_ignore_ascii_case(words))
        || (text.starts_with('[') && text.ends_with(']') && !text.contains(|c: char| c.is_ascii_digit()))
}

/// Such as `2020-03-01 12:00`, `1/3/20`, `01.03.2020` or `1-Mar`.
pub fn is_date(text: &str) -> bool {
    if !text.starts_with(|first: char| first.is_ascii_digit()) {
        return false;
    }
    let day = text.split([' ', 'T']).next().unwrap_or_default();
    let is_number = |part: &str, lengths: &[usize]| lengths.contains(&part.len()) && part.parse::<u16>().is_ok();
    let is_month = |part: &str| MONTHS.iter().any(|month| part.eq_ignore_ascii_case(month));
    match day.split(['-', '/', '.', ':']).collect_vec()[..] {
        [day, month] => is_number(day, &[1, 2]) && is_month(month),
        [first, month, last] => {
            is_number(first, &[1, 2, 4])
                && (is_number(month, &[1, 2]) || is_month(month))
                && is_number(last, &[1, 2, 4])
        }
        _ => false,
    }
}

/// The cell's value, NaN if it is missing or infinite, or `None` if it is not a number.
#[inline]
pub fn number(cell: &[u8], notation: &mut Notation) -> Option<f64> {
    match fast_float2::parse::<f64, _>(cell) {
        Ok(value) if value.is_finite() => {
            notation.point = notation.point || cell.contains(&b'.');
            Some(value)
        }
        Ok(_) => Some(f64::NAN),
        Err(_) => unusual_number(str::from_utf8(cell).ok()?.trim(), notation),
    }
}

#[cold]
fn unusual_number(text: &str, notation: &mut Notation) -> Option<f64> {
    let is = |word: &str| text.eq_ignore_ascii_case(word);
    if is_missing(text) || MISSING_NUMBER.into_iter().any(is) {
        return Some(f64::NAN);
    }
    if is("true") || is("false") {
        return Some(f64::from(is("true")));
    }
    let text = text.replace('\u{2212}', "-");
    if let Some((mark, plain)) = without_thousands(&text) {
        notation.thousands_point |= mark == '.';
        // Commas mark thousands only where points mark decimals.
        notation.point |= mark == ',';
        return number(plain.as_bytes(), notation);
    }
    let value = fast_float2::parse::<f64, _>(text.replacen(',', ".", 1)).ok().filter(|value| value.is_finite())?;
    if let Some((whole, fraction)) = text.trim_start_matches(['-', '+']).split_once(',') {
        let could_be_thousands = (1..=3).contains(&whole.len()) && !whole.starts_with('0') && fraction.len() == 3;
        *(if could_be_thousands { &mut notation.unclear_comma } else { &mut notation.decimal_comma }) = true;
    }
    Some(value)
}
