//! A clinical column's cells as labels or as numbers.

use itertools::Itertools;
use unicode_normalization::UnicodeNormalization;

use crate::{
    Clinical, Note, Result, examples,
    text::{Notation, could_have_thousands, number, points_mark_thousands},
};

/// Each sample's label, with `1` and `1.0` the same, and an accent the same however it is encoded.
pub fn read_labels(clinical: &Clinical, column: &str, samples: &[String]) -> Result<Vec<Option<String>>> {
    let canonical = |text: &str| match as_number(text) {
        Some(value) if value.fract() == 0.0 && text.contains(['.', ',']) => value.to_string(),
        _ => text.nfc().collect(),
    };
    let labels = clinical.column(column, samples)?.into_iter().map(|value| value.map(canonical)).collect_vec();
    let spellings = labels.iter().flatten().unique().sorted_unstable();
    let spellings = spellings.into_group_map_by(|text| text.trim_end_matches('.').to_lowercase());
    // `Aa` and `aa` may be two genotypes, and `Male` and `male` one sex.
    if let Some(clash) = spellings.values().filter(|spellings| spellings.len() > 1).min() {
        let cure = "Spell one class one way, and give different classes different letters";
        let problem = format!("has labels that differ only in case or by a full stop: {}. {cure}", examples(clash));
        return Err(clinical.bad_column(column, problem));
    }
    Ok(labels)
}

/// Refuses text, and numbers under `least`.
pub fn read_numbers(
    clinical: &Clinical,
    column: &str,
    samples: &[String],
    least: f64,
    cure: &str,
) -> Result<Vec<Option<f64>>> {
    let (mut notation, has_thousands) = (Notation::default(), thousands_note(clinical, column)?.is_some());
    let parse = |text: &str| {
        let text = if has_thousands { &text.replace('.', "") } else { text };
        number(text.as_bytes(), &mut notation).filter(|value| value.is_nan() || *value >= least)
    };
    let values = clinical.decode(column, samples, parse, cure)?;
    if let Some(doubt) = notation.doubt() {
        return Err(clinical.bad_column(column, format!("is ambiguous: {doubt}")));
    }
    if let Some(huge) = values.iter().flatten().find(|value| value.abs() > f32::MAX.into()) {
        return Err(clinical
            .bad_column(column, format!("has {huge:e}, and the limit is 3e38. Correct it, or use another unit")));
    }
    Ok(values.into_iter().map(|value| value.filter(|value| !value.is_nan())).collect())
}

/// Says so if the column's points mark thousands, as they do in a table whose decimals are all marked by commas.
pub fn thousands_note(clinical: &Clinical, column: &str) -> Result<Option<Note>> {
    let (name, table) = (&clinical.header[clinical.find(column)?], clinical.table_of(column));
    let place = table.header.iter().position(|own| own == name).unwrap_or_default();
    let cells = || table.rows.iter().map(|row| row.cell(place));
    let mut pointed = cells().filter(|cell| cell.contains(&b'.') && cell.iter().any(u8::is_ascii_digit)).peekable();
    let example = pointed.peek().map(|cell| String::from_utf8_lossy(cell));
    let Some(example) = example.filter(|_| pointed.all(could_have_thousands)) else { return Ok(None) };
    let mut notation = Notation::default();
    let others = table.rows.iter().flat_map(|row| row.cells()).filter(|cell| !could_have_thousands(cell));
    others.for_each(|cell| _ = number(cell, &mut notation));
    if notation.has_decimal_commas() && notation.doubt().is_none() {
        let whole = example.replace('.', "");
        return Ok(Some(Note::new(format!("the table has decimal commas, so {example} in {name} is read as {whole}"))));
    }
    if points_mark_thousands(cells()) {
        return Err(clinical.bad_column(column, format!("is ambiguous: {}", Notation::UNCLEAR_POINT)));
    }
    Ok(None)
}

pub fn as_number(text: &str) -> Option<f64> {
    let has_digit = text.contains(|character: char| character.is_ascii_digit());
    number(text.as_bytes(), &mut Notation::default()).filter(|value| has_digit && value.is_finite())
}
