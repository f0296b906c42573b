//! What one cell means.

const MISSING: [&str; 7] = ["", "na", "n/a", "nan", "null", "#n/a", "<na>"];
/// These are missing among numbers, but could be labels.
const MISSING_NUMBER: [&str; 7] = ["none", ".", "-", "?", "#num!", "#div/0!", "#value!"];

/// How a file's numbers are written, which tells whether the comma in `1,234` is decimal.
#[derive(Clone, Copy, Default)]
pub struct Notation {
    point: bool,
    decimal_comma: bool,
    /// A comma followed by three digits.
    unclear_comma: bool,
}

impl Notation {
    pub fn merge(self, other: Self) -> Self {
        Self {
            point: self.point || other.point,
            decimal_comma: self.decimal_comma || other.decimal_comma,
            unclear_comma: self.unclear_comma || other.unclear_comma,
        }
    }

    /// Why reading every comma as decimal may have been wrong.
    pub fn doubt(self) -> Option<&'static str> {
        (self.unclear_comma && (self.point || !self.decimal_comma)).then_some(
            "in numbers such as 1,234 the comma could mark decimals or thousands. \
             Save the file with decimal points and no thousands separators",
        )
    }
}

/// True for `NA` and its kin, and for bracketed placeholders such as `[Not Available]`.
pub fn is_missing(text: &str) -> bool {
    MISSING.iter().any(|word| text.eq_ignore_ascii_case(word))
        || (text.starts_with('[') && text.ends_with(']') && !text.contains(|c: char| c.is_ascii_digit()))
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
    let value = fast_float2::parse::<f64, _>(text.replacen(',', ".", 1)).ok().filter(|value| value.is_finite())?;
    if let Some((whole, fraction)) = text.trim_start_matches(['-', '+']).split_once(',') {
        let could_be_thousands = (1..=3).contains(&whole.len()) && !whole.starts_with('0') && fraction.len() == 3;
        *(if could_be_thousands { &mut notation.unclear_comma } else { &mut notation.decimal_comma }) = true;
    }
    Some(value)
}
