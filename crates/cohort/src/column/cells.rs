//! A clinical column's cells as labels or as numbers.

use itertools::Itertools;

use crate::{
    Clinical, Error, Result, examples,
    text::{Notation, number},
};

/// Each sample's label, with `1` and `1.0` the same.
pub fn read_labels(clinical: &Clinical, column: &str, samples: &[String]) -> Result<Vec<Option<String>>> {
    let values = clinical.column(column, samples)?;
    let spellings = values.iter().flatten().unique().sorted_unstable().into_group_map_by(|text| text.to_lowercase());
    // `Aa` and `aa` may be two genotypes, and `Male` and `male` one sex.
    if let Some(clash) = spellings.values().filter(|spellings| spellings.len() > 1).min() {
        let cure = "Spell one class one way, and give different classes different letters";
        let problem = format!("column {column:?} has labels that differ only in case: {}. {cure}", examples(clash));
        return Err(Error::in_file(&clinical.path, problem));
    }
    let canonical = |text: &str| match as_number(text) {
        Some(value) if value.fract() == 0.0 && text.contains(['.', ',']) => value.to_string(),
        _ => text.into(),
    };
    Ok(values.into_iter().map(|value| value.map(canonical)).collect())
}

/// Refuses text, and numbers under `least`.
pub fn read_numbers(
    clinical: &Clinical,
    column: &str,
    samples: &[String],
    least: f64,
    cure: &str,
) -> Result<Vec<Option<f64>>> {
    let mut notation = Notation::default();
    let parse = |text: &str| number(text.as_bytes(), &mut notation).filter(|value| value.is_nan() || *value >= least);
    let values = clinical.decode(column, samples, parse, cure)?;
    if let Some(doubt) = notation.doubt() {
        return Err(Error::in_file(&clinical.path, format!("column {column:?}: {doubt}")));
    }
    if let Some(huge) = values.iter().flatten().find(|value| value.abs() > f32::MAX.into()) {
        let problem = format!("column {column:?} has {huge:e}, and the limit is 3e38. Correct it, or use another unit");
        return Err(Error::in_file(&clinical.path, problem));
    }
    Ok(values.into_iter().map(|value| value.filter(|value| !value.is_nan())).collect())
}

pub fn as_number(text: &str) -> Option<f64> {
    let has_digit = text.contains(|character: char| character.is_ascii_digit());
    number(text.as_bytes(), &mut Notation::default()).filter(|value| has_digit && value.is_finite())
}
