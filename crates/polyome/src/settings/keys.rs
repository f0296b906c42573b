//! The settings as a flat list of keys.

use std::collections::BTreeMap;

use polyome_cohort::{SamplesIn, Scale, Transform, ViewSource, Zeros};
use polyome_pipeline::{Baseline, Control};
use toml::Value;

use super::Settings;

pub type Key = Vec<String>;

/// Each key as the docs list it, with a value of its type.
pub fn examples() -> BTreeMap<String, Value> {
    let text = || Some(String::new());
    let path = || Some("".into());
    let names = || vec![String::new()];
    let view = ViewSource {
        samples: Some(SamplesIn::Rows),
        id_column: text(),
        columns: text(),
        modality: text(),
        layer: text(),
        network: path(),
        min_score: Some(0.0),
        aliases: path(),
        genes: path(),
        transform: Some(Transform::None),
        scale: Some(Scale::View),
        zeros: Some(Zeros::Measured),
        max_missing: Some(0.0),
        top_variance: Some(0),
        exclude: names(),
        ..ViewSource::default()
    };
    let mut all = Settings {
        clinical: vec!["".into()],
        target: names(),
        survival: names(),
        covariate: names(),
        group: text(),
        split: text(),
        views: [("NAME".into(), view)].into(),
        ..Settings::default()
    };
    let data = &mut all.data;
    for list in [&mut data.id_column, &mut data.event_values, &mut data.classes, &mut data.numbers] {
        *list = names();
    }
    all.cv.fold_column = text();
    all.cv.baselines.push(Baseline::Views);
    all.cv.controls.push(Control::Shuffled);
    entries(&all).into_iter().map(|(key, value)| (key.join("."), value)).collect()
}

/// Whether a key with this example is a list of names. One name may stand for such a list.
pub fn lists_names(example: &Value) -> bool {
    example.get(0).is_some_and(Value::is_str)
}

/// Each value of `settings`, with its key.
pub fn entries(settings: &Settings) -> Vec<(Key, Value)> {
    leaves(Vec::new(), Value::try_from(settings).expect("settings came from TOML"))
}

pub fn leaves(key: Key, value: Value) -> Vec<(Key, Value)> {
    let Value::Table(table) = value else { return vec![(key, value)] };
    table.into_iter().flat_map(|(name, value)| leaves([&key[..], &[name]].concat(), value)).collect()
}

/// From a key as it is typed. A view's name may have dots.
pub fn parts(key: &str) -> Key {
    match key.strip_prefix("views.").and_then(|rest| rest.rsplit_once('.')) {
        Some((name, field)) => ["views", name, field].map(String::from).into(),
        None => key.split('.').map(String::from).collect(),
    }
}

/// The key as the docs list it.
pub fn pattern(key: &Key) -> String {
    match &key[..] {
        [views, _, field] if views == "views" => format!("views.NAME.{field}"),
        _ => key.join("."),
    }
}

pub fn toml_key(part: &str) -> String {
    let is_bare =
        !part.is_empty() && part.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
    if is_bare { part.into() } else { Value::from(part).to_string() }
}
