//! The layers of settings: defaults, the study file, `POLYOME_*` variables, flags, and `--set`.

use std::{
    collections::BTreeMap,
    env,
    path::{self, Path},
};

use config::{Config, File, FileFormat};
use itertools::Itertools;
use polyome_cohort::nearest;
use polyome_mae::Result;
use toml::{Table, Value};

use super::{
    Settings,
    file::read,
    values::{as_text, choices, typed},
};
use crate::arguments::Study;

const VARIABLE_PREFIX: &str = "POLYOME_";
/// Keys without a default, by the type of their value.
const CLINICAL: &str = "clinical";
const PATHS: [&str; 5] = [CLINICAL, "views.NAME.file", "views.NAME.network", "views.NAME.aliases", "views.NAME.genes"];
const TEXTS: [&str; 11] = [
    "split",
    "group",
    "cv.fold_column",
    "views.NAME.samples",
    "views.NAME.id_column",
    "views.NAME.columns",
    "views.NAME.modality",
    "views.NAME.layer",
    "views.NAME.transform",
    "views.NAME.scale",
    "views.NAME.zeros",
];
/// Lists of names. One name may stand for a list.
const LISTS: [&str; 10] = [
    "target",
    "survival",
    "covariate",
    "data.id_column",
    "data.event_values",
    "data.classes",
    "data.numbers",
    "cv.baselines",
    "cv.controls",
    "views.NAME.exclude",
];
const NUMBERS: [&str; 2] = ["views.NAME.min_score", "views.NAME.max_missing"];
const COUNTS: [&str; 1] = ["views.NAME.top_variance"];

type Key = Vec<String>;

struct Entry<'a> {
    origin: String,
    /// What a relative path is relative to.
    folder: &'a Path,
    key: Key,
    value: Value,
}

/// The settings from every sound entry, and what is wrong with the others.
pub fn resolve(study: &Study) -> Result<(Settings, Vec<String>)> {
    let defaults = entries(&Settings::default()).into_iter().map(|(key, value)| (key.join("."), value));
    let optional = [
        (&PATHS[..], Value::from("")),
        (&LISTS, "".into()),
        (&TEXTS, "".into()),
        (&NUMBERS, 0.0.into()),
        (&COUNTS, 0.into()),
    ];
    let optional = optional.iter().flat_map(|(keys, like)| keys.iter().map(|&key| (key.into(), like.clone())));
    let known: BTreeMap<_, _> = defaults.chain(optional).collect();
    let mut problems = Vec::new();
    for (flag, named) in [("view", &study.view), ("network", &study.network)] {
        problems.extend(
            named.iter().map(|(name, _)| name).duplicates().map(|name| format!("--{flag} {name} is given twice")),
        );
    }
    let mut config = Config::try_from(&Settings::default()).expect("the defaults are plain data");
    let mut unset_views = BTreeMap::new();
    for entry in given(study, &known)? {
        if pattern(&entry.key) == "views.NAME.file" {
            unset_views.insert(entry.key[1].clone(), entry.value.as_str() == Some(""));
        }
        match entry.laid_over(&config, &known) {
            Ok(layered) => config = layered,
            Err(problem) => problems.push(format!("{}: {problem}", entry.origin)),
        }
    }
    let mut settings: Settings = config.try_deserialize().expect("each layer was tried");
    // An empty text unsets what a weaker layer gave.
    for column in [&mut settings.group, &mut settings.split, &mut settings.cv.fold_column] {
        column.take_if(|column| column.is_empty());
    }
    settings.views.retain(|name, _| unset_views.get(name) != Some(&true));
    for path in settings.views.values_mut().flat_map(|view| [&mut view.network, &mut view.aliases, &mut view.genes]) {
        path.take_if(|path| path.as_os_str().is_empty());
    }
    Ok((settings, problems))
}

/// Each value of `settings`, with its key.
pub fn entries(settings: &Settings) -> Vec<(Key, Value)> {
    leaves(Vec::new(), Value::try_from(settings).expect("settings came from TOML"))
}

fn leaves(key: Key, value: Value) -> Vec<(Key, Value)> {
    let Value::Table(table) = value else { return vec![(key, value)] };
    table.into_iter().flat_map(|(name, value)| leaves([&key[..], &[name]].concat(), value)).collect()
}

/// From the weakest layer to the strongest.
fn given<'a>(study: &'a Study, known: &BTreeMap<String, Value>) -> Result<Vec<Entry<'a>>> {
    let mut given = Vec::new();
    if let Some(path) = &study.file {
        let (origin, folder) = (path.display().to_string(), path.parent().unwrap_or(path));
        given.extend(leaves(Vec::new(), read(path)?).into_iter().map(|(key, value)| Entry {
            origin: origin.clone(),
            folder,
            key,
            value,
        }));
    }
    let mut add = |origin: &str, key: Key, value: Value| {
        given.push(Entry { origin: origin.into(), folder: Path::new(""), key, value })
    };
    let parts = |key: &str| key.split('.').map(String::from).collect();
    for (name, value) in env::vars_os().sorted() {
        let name = name.to_string_lossy();
        let Some(written) = name.strip_prefix(VARIABLE_PREFIX).map(str::to_lowercase) else { continue };
        let key = known.keys().find(|key| key.replace('.', "_") == written).cloned();
        if key.is_none() && !is_meant_as_setting(&written, known) {
            continue;
        }
        let key: Key = parts(&key.unwrap_or_else(|| written.replace("__", ".")));
        add(&name, key.clone(), from_text(&key, &value.to_string_lossy()));
    }
    for (flag, field, named) in [("--view", "file", &study.view), ("--network", "network", &study.network)] {
        named
            .iter()
            .for_each(|(name, file)| add(flag, vec!["views".into(), name.clone(), field.into()], file.as_str().into()));
    }
    for (key, value) in [("group", &study.group), ("split", &study.split)] {
        value.iter().for_each(|value| add(&format!("--{key}"), parts(key), value.as_str().into()));
    }
    for (key, names) in [
        (CLINICAL, &study.clinical),
        ("target", &study.target),
        ("survival", &study.survival),
        ("covariate", &study.covariate),
    ] {
        Some(names)
            .filter(|names| !names.is_empty())
            .inspect(|&names| add(&format!("--{key}"), parts(key), names.clone().into()));
    }
    study.overrides.set.iter().for_each(|(key, text)| add("--set", parts(key), from_text(&parts(key), text)));
    Ok(given)
}

/// Users and Kubernetes have variables of their own, such as `POLYOME_HOME` and `POLYOME_PORT`. A slip of the keyboard
/// must still be an error.
fn is_meant_as_setting(variable: &str, known: &BTreeMap<String, Value>) -> bool {
    let is_near = |key: &String| strsim::damerau_levenshtein(variable, &key.replace('.', "_")) <= 1 + key.len() / 8;
    variable.contains("__") || variable.starts_with("views_") || known.keys().any(is_near)
}

/// A variable's or `--set`'s value. A list is given as in TOML, or with just commas.
fn from_text(key: &Key, text: &str) -> Value {
    let split = || text.trim_matches(['[', ']']).split(',').map(str::trim).collect_vec().into();
    if LISTS.contains(&pattern(key).as_str()) {
        text.parse().ok().filter(Value::is_array).unwrap_or_else(split)
    } else if pattern(key) == CLINICAL {
        // A path may have a comma.
        text.parse().ok().filter(Value::is_array).unwrap_or_else(|| text.into())
    } else {
        text.into()
    }
}

/// The key as the docs list it.
fn pattern(key: &Key) -> String {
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

impl Entry<'_> {
    fn laid_over(&self, config: &Config, known: &BTreeMap<String, Value>) -> std::result::Result<Config, String> {
        let (name, pattern) = (self.key.join("."), pattern(&self.key));
        let Some(default) = known.get(&pattern) else {
            let nearest = nearest(&pattern, known.keys().map(String::as_str)).unwrap_or_default();
            return Err(format!("there is no setting {name}. The nearest is {nearest}"));
        };
        let absolute = |text: &str| {
            let path = path::absolute(self.folder.join(text)).map_err(|error| error.to_string())?;
            Ok::<_, String>(Value::from(path.to_string_lossy().as_ref()))
        };
        let items = self.value.as_array().map_or(std::slice::from_ref(&self.value), Vec::as_slice).iter().map(as_text);
        let items = items.filter(|item| !item.is_empty());
        let value = match (&self.value, default) {
            _ if pattern == CLINICAL => Value::Array(items.map(|item| absolute(&item)).try_collect()?),
            (Value::String(text), _) if PATHS.contains(&pattern.as_str()) && !text.is_empty() => absolute(text)?,
            _ if LISTS.contains(&pattern.as_str()) => items.collect_vec().into(),
            (value, _) => {
                typed(value, default).map_err(|expected| format!("{name} is {value}, and must be {expected}"))?
            }
        };
        let nested =
            self.key.iter().rev().fold(value, |value, part| Value::Table(Table::from_iter([(part.clone(), value)])));
        let layer = File::from_str(&toml::to_string(&nested).map_err(|error| error.to_string())?, FileFormat::Toml);
        let layered = Config::builder().add_source(config.clone()).add_source(layer).build();
        let tried = layered.and_then(|layered| layered.clone().try_deserialize::<Settings>().map(|_| layered));
        tried.map_err(|error| format!("{name} cannot be {}: {}", self.value, choices(&pattern, &error)))
    }
}
