//! Every clinical column that can colour a plot or be tested against groups of samples.

use itertools::Itertools;

use crate::{Clinical, Column, Reading};

/// A column with more classes than this holds ids or free text.
const MOST_CLASSES: usize = 20;
pub const MOST_COLUMNS: usize = 200;
const TIME_WORDS: [&str; 4] = ["time", "days", "months", "years"];
const EVENT_WORDS: [&str; 2] = ["status", "event"];

/// `survivals` come first, then others that the names show, such as `OS_MONTHS` with `OS_STATUS`, or `os_days` with
/// `os`. A column that cannot be read, or does not vary, is left out.
pub fn survey(clinical: &Clinical, samples: &[String], survivals: &[(&str, &str)]) -> Vec<Column> {
    let names = &clinical.header[..clinical.header.len().min(MOST_COLUMNS)];
    let all = (0..samples.len() as u32).collect_vec();
    let stem = |name: &str, endings: &[&str]| {
        let name = name.to_lowercase();
        endings
            .iter()
            .find_map(|ending| name.strip_suffix(ending))
            .map(|stem| stem.trim_end_matches(['_', '.', ' ', '-']).to_owned())
    };
    let is_pair = |(time, event): &(&String, &String)| {
        stem(time, &TIME_WORDS)
            .is_some_and(|own| own == stem(event, &EVENT_WORDS).unwrap_or_else(|| event.to_lowercase()))
    };
    let named =
        names.iter().cartesian_product(names).filter(is_pair).map(|(time, event)| (time.as_str(), event.as_str()));
    let pairs = survivals.iter().copied().chain(named).unique_by(|(_, event)| event.to_lowercase());
    let (mut columns, pairs): (Vec<_>, Vec<_>) = pairs
        .filter_map(|(time, event)| Some((Column::read_survival(clinical, time, event, samples).ok()?, [time, event])))
        .unzip();
    let others = names.iter().filter(|name| !pairs.iter().flatten().any(|used| used.eq_ignore_ascii_case(name)));
    columns.extend(others.filter_map(|name| Column::read(clinical, name, Reading::Either, samples, &all).ok()));
    columns.retain(|column| column.kind.outputs() <= MOST_CLASSES && column.lack(&all).is_none());
    columns
}
