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
    let mut parser = NumberParser::new(clinical, column)?;
    let parse = |text: &str| parser.parse(text).filter(|value| value.is_nan() || *value >= least);
    let values = clinical.decode(column, samples, parse, cure)?;
    parser.finish()?;
    if let Some(huge) = values.iter().flatten().find(|value| value.abs() > f32::MAX.into()) {
        return Err(clinical
            .bad_column(column, format!("has {huge:e}, and the limit is 3e38. Correct it, or use another unit")));
    }
    Ok(values.into_iter().map(|value| value.filter(|value| !value.is_nan())).collect())
}

/// The greatest number in each sample's rows, such as the day of a patient's last visit. Text counts as missing.
pub fn read_greatest(clinical: &Clinical, column: &str, samples: &[String]) -> Result<Vec<Option<f64>>> {
    let mut parser = NumberParser::new(clinical, column)?;
    let mut greatest = vec![f64::NAN; samples.len()];
    clinical.visit(column, samples, |sample, cell| {
        greatest[sample] = greatest[sample].max(parser.parse(cell.text).unwrap_or(f64::NAN));
        Ok(())
    })?;
    parser.finish().map(|()| greatest.into_iter().map(|value| Some(value).filter(|value| !value.is_nan())).collect())
}

/// Reads one column's numbers as its table writes them.
struct NumberParser<'a> {
    clinical: &'a Clinical,
    column: &'a str,
    has_thousands: bool,
    notation: Notation,
}

impl<'a> NumberParser<'a> {
    fn new(clinical: &'a Clinical, column: &'a str) -> Result<Self> {
        let has_thousands = thousands_note(clinical, column)?.is_some();
        Ok(Self { clinical, column, has_thousands, notation: Notation::default() })
    }

    fn parse(&mut self, text: &str) -> Option<f64> {
        let text = if self.has_thousands { &text.replace('.', "") } else { text };
        number(text.as_bytes(), &mut self.notation)
    }

    fn finish(self) -> Result<()> {
        self.notation
            .doubt()
            .map_or(Ok(()), |doubt| Err(self.clinical.bad_column(self.column, format!("is ambiguous: {doubt}"))))
    }
}

/// Says so if the column's points mark thousands, as they do in a table whose decimals are all marked by commas.
pub fn thousands_note(clinical: &Clinical, column: &str) -> Result<Option<Note>> {
    let name = &clinical.header[clinical.find(column)?];
    let table = clinical.table_of(column);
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
