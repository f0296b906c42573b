//! What kind of thing a column of a table holds.

use itertools::Itertools;

use super::{Notation, is_date, number};
use crate::words::{has_digit, is_unnamed, names_ids};

/// Of a long column, these many cells that are not missing decide.
const JUDGED_CELLS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Content {
    /// Numbers, of which some are not whole.
    Fractions,
    Numbers,
    /// Ids such as `12-3A`, or numbers in a spelling that we do not know, such as `12%`, which must not be skipped.
    Codes,
    /// Whole numbers, all different.
    Serial,
    /// 0, 1, 2 and so on, or from 1.
    RowNumbers,
    /// Text that mostly differs from row to row, as ids do.
    VariedText,
    RepeatedText,
    /// Too little to tell.
    Empty,
}

/// Text that cannot be a number with a slip or a unit.
pub fn is_wording(cell: &[u8]) -> bool {
    let text = String::from_utf8_lossy(cell);
    let switches = text.chars().map(|letter| letter.is_ascii_digit()).dedup().count();
    // Such as a UUID, or the band 11q13.3.
    let is_mixed = switches > 3
        && text.contains(|letter: char| letter.is_alphabetic() && letter != 'e' && letter != 'E')
        && text.ends_with(|letter: char| letter.is_ascii_hexdigit())
        && !text.contains(' ');
    text.starts_with(char::is_alphabetic) || !has_digit(&text) || is_date(&text) || is_mixed
}

impl Content {
    pub fn of<'a>(cells: impl Iterator<Item = &'a [u8]>) -> Self {
        let (mut numbers, mut texts) = (Vec::new(), Vec::new());
        for cell in cells {
            match number(cell, &mut Notation::default()) {
                // Most columns of a view end here.
                Some(value) if value.fract().abs() > 0.0 && texts.is_empty() && !numbers.is_empty() => {
                    return Self::Fractions;
                }
                Some(value) => numbers.extend(value.is_finite().then_some(value)),
                None => texts.push(cell),
            }
            if numbers.len() + texts.len() == JUDGED_CELLS {
                break;
            }
        }
        let kinds = texts.iter().unique().count();
        // A gene's name may be all digits, and a column of measurements may often say `ND`.
        let is_text = texts.len() > 1 && (numbers.is_empty() || (texts.len() > numbers.len() && kinds > 2));
        let counts_from = |first: f64| numbers.iter().zip(0..).all(|(&number, row)| number == first + f64::from(row));
        match () {
            () if is_text && 2 * kinds >= texts.len() && (kinds > 2 || kinds == texts.len()) => {
                if texts.iter().any(|text| is_wording(text)) { Self::VariedText } else { Self::Codes }
            }
            () if is_text && texts.iter().any(|text| is_wording(text)) => Self::RepeatedText,
            () if numbers.is_empty() && texts.len() <= 1 => Self::Empty,
            () if numbers.iter().any(|number| number.fract() != 0.0) => Self::Fractions,
            () if !texts.is_empty() => Self::Numbers,
            () if counts_from(0.0) || counts_from(1.0) => Self::RowNumbers,
            () if numbers.iter().map(|number| number.to_bits()).all_unique() => Self::Serial,
            () => Self::Numbers,
        }
    }

    pub fn is_serial(self) -> bool {
        matches!(self, Self::Serial | Self::RowNumbers)
    }

    pub fn is_text(self) -> bool {
        matches!(self, Self::VariedText | Self::RepeatedText)
    }

    /// The column in which R or pandas numbered the rows, if another is named as their ids. It matches any other
    /// table's row numbers, so it must never be a key.
    pub fn row_counter(names: &[String], contents: &[Self]) -> Option<usize> {
        let has_ids =
            || names.iter().zip(contents).any(|(name, &content)| content != Self::RepeatedText && names_ids(name));
        (contents[0] == Self::RowNumbers && is_unnamed(&names[0]) && has_ids()).then_some(0)
    }
}
