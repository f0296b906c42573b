//! How clinical tables say whether an event, such as death, was observed, and when.

use itertools::Itertools;

use crate::{
    Clinical, Note, Result,
    column::{as_number, read_greatest, read_numbers, thousands_note},
    examples,
    words::{has_word, letters, words},
};

const YES: [&str; 4] = ["1", "true", "yes", "y"];
const NO: [&str; 4] = ["0", "false", "no", "n"];
const OBSERVED: [&str; 8] = ["dead", "death", "deceased", "died", "event", "recurred", "progressed", "progression"];
const CENSORED: [&str; 5] = ["alive", "living", "censored", "diseasefree", "progressionfree"];
/// In a column that is named with one of these, yes means that there was no event.
const CENSORING_NAMES: [&str; 6] = ["censored", "censorship", "cnsr", "alive", "living", "survived"];
/// Published tables use these both ways.
const UNCLEAR_NAMES: [&str; 4] = ["censor", "cens", "censoring", "lost"];
const UNITS: [&[&str]; 3] = [&["days", "day"], &["months", "month"], &["years", "year"]];
const FOLLOW_UP_WORDS: [&str; 5] = ["followup", "lastfollow", "lastcontact", "lastknown", "lastfu"];
/// So many samples of one outcome without a time are no accident.
const LEAST_UNTIMED: usize = 5;

/// A sample's follow-up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Survival {
    pub time: f64,
    pub event: bool,
}

impl Survival {
    /// For each of `samples`; `None` unless it has both a time and an event.
    pub fn read(clinical: &Clinical, time: &str, event: &str, samples: &[String]) -> Result<Vec<Option<Self>>> {
        Ok(Self::read_with_notes(clinical, time, event, samples)?.0)
    }

    /// Also says what was assumed.
    pub(crate) fn read_with_notes(
        clinical: &Clinical,
        time: &str,
        event: &str,
        samples: &[String],
    ) -> Result<(Vec<Option<Self>>, Vec<Note>)> {
        let mut times = read_numbers(clinical, time, samples, 0.0, "A time is a number, zero or more")?;
        let (events, coding) = read_events(clinical, event, samples)?;
        let mut notes = coding.into_iter().chain(thousands_note(clinical, time)?).collect_vec();
        let with_outcome = |had_event| events.iter().positions(|&event| event == Some(had_event)).collect_vec();
        for (had_event, which) in [(false, "censored samples"), (true, "samples with an event")] {
            let own = with_outcome(had_event);
            let others = with_outcome(!had_event);
            let untimed = own.iter().copied().filter(|&sample| times[sample].is_none()).collect_vec();
            for column in other_times(clinical, time, event, had_event).filter(|_| !untimed.is_empty()) {
                let taken = take_later(&mut times, &untimed, &read_greatest(clinical, column, samples)?);
                notes.extend((taken > 0).then(|| Note::new(format!("{taken} {which} lack {time}, and take {column}"))));
            }
            let [lacking, others_lacking] =
                [&own, &others].map(|all| all.iter().filter(|&&sample| times[sample].is_none()).count());
            if lacking >= LEAST_UNTIMED && 2 * lacking > own.len() && 2 * others_lacking < others.len() {
                let cure = "Make one column with the time of the event, or else of the last follow-up";
                let problem = format!("is missing for {lacking} of the {} {which}", own.len());
                return Err(
                    clinical.bad_column(time, format!("{problem}, and a fit of the others would be wrong. {cure}"))
                );
            }
        }
        let known = times.into_iter().zip(events).map(|(time, event)| Some(Self { time: time?, event: event? }));
        Ok((known.collect(), notes))
    }
}

/// Gives `samples` their time in `others` where that is later, and counts those that have one there.
fn take_later(times: &mut [Option<f64>], samples: &[usize], others: &[Option<f64>]) -> usize {
    let found =
        samples.iter().filter_map(|&sample| Some((sample, others[sample].filter(|&time| time >= 0.0)?))).collect_vec();
    for &(sample, other) in &found {
        times[sample] = Some(times[sample].map_or(other, |own| own.max(other)));
    }
    found.len()
}

/// GDC keeps the days to death apart from the days to the last follow-up. These are the columns, in the same unit,
/// that have the time which `time` lacks for samples with or without the event.
fn other_times<'a>(
    clinical: &'a Clinical,
    time: &str,
    event: &str,
    had_event: bool,
) -> impl Iterator<Item = &'a String> {
    let is_follow_up = |name: &str| has_word(name, &FOLLOW_UP_WORDS);
    let is_death = |name: &str| has_word(name, &["death"]) && has_word(name, &["to"]);
    let is_apart = match had_event {
        true => is_follow_up(time) && has_word(event, &["vital", "dead", "death", "died", "os", "survival"]),
        false => !is_follow_up(time) && has_word(time, &["to", "death"]),
    };
    let unit = UNITS.into_iter().find(|unit| is_apart && has_word(time, unit));
    clinical.header.iter().filter(move |name| {
        unit.is_some_and(|unit| has_word(name, unit)) && if had_event { is_death(name) } else { is_follow_up(name) }
    })
}

fn read_events(clinical: &Clinical, column: &str, samples: &[String]) -> Result<(Vec<Option<bool>>, Option<Note>)> {
    let entries = clinical.event_values.iter().filter_map(|entry| entry.rsplit_once('='));
    let stated =
        entries.filter(|(name, _)| name.trim().to_lowercase() == column.to_lowercase()).map(|(_, value)| code(value));
    let stated = stated.collect_vec();
    let texts = clinical.column(column, samples)?;
    let codes = texts.iter().flatten().map(|text| code(text)).unique().sorted().collect_vec();
    if !stated.is_empty() {
        let note = Note::new(format!(
            "in {column}, {} marks an event and any other value a censored sample",
            examples(&stated)
        ));
        return Ok((texts.iter().map(|text| text.map(|text| stated.contains(&code(text)))).collect(), Some(note)));
    }
    let cure = |value: &str| format!("--set 'data.event_values={column}={value}'");
    if codes.contains(&"2".into()) && codes.iter().all(|code| code == "1" || code == "2") {
        let problem = "is coded 1 and 2. In R's survival package 2 is the event, but some registries mean the opposite";
        return Err(clinical.bad_column(column, format!("{problem}. If 2 is the event, add {}", cure("2"))));
    }
    let has_flags = texts.iter().flatten().any(|text| flag(&code(text)).is_some());
    let is_reversed = has_flags && has_word(column, &CENSORING_NAMES);
    if (has_flags && is_unclear(column)) || (is_reversed && has_word(column, &OBSERVED)) {
        let problem = format!("has {}, and its name leaves open which marks an event", examples(&codes));
        return Err(clinical.bad_column(column, format!("{problem}. Say so with {}", cure("VALUE"))));
    }
    let parse = |text: &str| flag(&code(text)).map(|is_yes| is_yes != is_reversed).or_else(|| worded(text));
    let advice = format!("Write 1 for an event and 0 for a censored sample, or name the event with {}", cure("VALUE"));
    let note = is_reversed.then(|| {
        Note::warning(format!(
            "by its name, {column} is 1 for a censored sample and 0 for an event. If not, add {}",
            cure("1")
        ))
    });
    Ok((clinical.decode(column, samples, parse, &advice)?, note))
}

/// In `relapse_free` 1 may be a relapse or its absence, but not in `relapse_free_survival_status`.
fn is_unclear(column: &str) -> bool {
    let words = words(column);
    let is_among = |word: Option<&String>, known: &[&str]| word.is_some_and(|word| known.contains(&word.as_str()));
    has_word(column, &UNCLEAR_NAMES)
        || is_among(words.first(), &["no", "not", "without"])
        || (has_word(column, &["free"]) && !is_among(words.last(), &["event", "status", "survival"]))
}

/// A value in the form in which it is compared: `2.0` is `2`.
fn code(text: &str) -> String {
    as_number(text).map_or_else(|| text.trim().to_lowercase(), |number| number.to_string())
}

fn flag(code: &str) -> Option<bool> {
    YES.contains(&code).then_some(true).or(NO.contains(&code).then_some(false))
}

/// Such as `Dead` or `Recurred/Progressed`. cBioPortal writes a flag before the words: `1:DECEASED`.
fn worded(text: &str) -> Option<bool> {
    let meaning = |word: &str| {
        let word = letters(word);
        OBSERVED.contains(&word.as_str()).then_some(true).or(CENSORED.contains(&word.as_str()).then_some(false))
    };
    match text.split_once(':') {
        Some((number, _)) => flag(&code(number)),
        None => text.split('/').map(meaning).all_equal_value().ok()?,
    }
}
