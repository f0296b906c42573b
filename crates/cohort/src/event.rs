//! How clinical tables say whether an event, such as death, was observed.

use crate::{Clinical, Result, column::read_numbers};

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
        let times = read_numbers(clinical, time, samples, 0.0, "A time is a number, zero or more")?;
        let events =
            clinical.decode(event, samples, parse_event, "Write 1 for an event and 0 for a censored sample")?;
        Ok(times.into_iter().zip(events).map(|(time, event)| Some(Self { time: time?, event: event? })).collect())
    }
}

/// cBioPortal writes a code before the words: `1:DECEASED`.
fn parse_event(text: &str) -> Option<bool> {
    let code = text.split([':', '/']).next()?.trim().trim_end_matches(".0").to_lowercase();
    OBSERVED.contains(&code.as_str()).then_some(true).or(CENSORED.contains(&code.as_str()).then_some(false))
}
