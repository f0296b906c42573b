//! How clinical tables say whether an event, such as death, was observed.

use itertools::Itertools;

use crate::{
    Clinical, Error, Result, examples,
    text::{Notation, number},
};

const OBSERVED: [&str; 11] =
    ["1", "true", "yes", "y", "dead", "deceased", "died", "event", "recurred", "progressed", "progression"];
const CENSORED: [&str; 9] = ["0", "false", "no", "n", "alive", "living", "censored", "diseasefree", "disease free"];

/// A sample's follow-up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Survival {
    pub time: f64,
    pub event: bool,
}

impl Survival {
    /// For each of `samples`; `None` unless it has both a time and an event.
    pub fn read(clinical: &Clinical, time: &str, event: &str, samples: &[String]) -> Result<Vec<Option<Self>>> {
        let mut notation = Notation::default();
        let parse_time =
            |text: &str| number(text.as_bytes(), &mut notation).filter(|time| time.is_nan() || *time >= 0.0);
        let times = decode(clinical, time, samples, parse_time, "A time is a number, zero or more")?;
        if let Some(doubt) = notation.doubt() {
            return Err(Error::in_file(&clinical.path, doubt));
        }
        let events = decode(clinical, event, samples, parse_event, "Write 1 for an event and 0 for a censored sample")?;
        Ok(times
            .into_iter()
            .zip(events)
            .map(|(time, event)| Some(Self { time: time.filter(|time| !time.is_nan())?, event: event? }))
            .collect())
    }
}

fn decode<T>(
    clinical: &Clinical,
    column: &str,
    samples: &[String],
    mut parse: impl FnMut(&str) -> Option<T>,
    cure: &str,
) -> Result<Vec<Option<T>>> {
    let texts = clinical.column(column, samples)?;
    let unknown = texts.iter().flatten().unique().filter(|text| parse(text).is_none()).collect_vec();
    if !unknown.is_empty() {
        return Err(Error::in_file(&clinical.path, format!("column {column:?} has {}. {cure}", examples(unknown))));
    }
    Ok(texts.into_iter().map(|text| parse(text?)).collect())
}

/// cBioPortal writes a code before the words: `1:DECEASED`.
fn parse_event(text: &str) -> Option<bool> {
    let code = text.split([':', '/']).next()?.trim().trim_end_matches(".0").to_lowercase();
    OBSERVED.contains(&code.as_str()).then_some(true).or(CENSORED.contains(&code.as_str()).then_some(false))
}
