//! The layers of settings: defaults, the study file, `POLYOME_*` variables, flags, and `--set`.

use std::{
    collections::BTreeMap,
    env,
    path::{self, Path, PathBuf},
};

use config::{Config, File, FileFormat};
use itertools::Itertools;
use polyome_cohort::nearest;
use polyome_mae::Result;
use toml::{Table, Value};

use super::{
    Settings,
    file::read,
    keys::{self, Key, leaves, lists_names, parts, pattern},
    values::{as_text, choices, typed},
};

const VARIABLE_PREFIX: &str = "POLYOME_";
const CLINICAL: &str = "clinical";
const PATHS: [&str; 5] = [CLINICAL, "views.NAME.file", "views.NAME.network", "views.NAME.aliases", "views.NAME.genes"];

/// Where settings come from, from the weakest layer to the strongest. The names are those of the command's flags.
#[derive(Clone, Default)]
pub struct Layers {
    /// A study file, or a file or folder that holds a whole study.
    pub file: Option<PathBuf>,
    /// Whether `POLYOME_*` variables count.
    pub reads_variables: bool,
    /// Each with a view's name and a path.
    pub view: Vec<(String, String)>,
    pub network: Vec<(String, String)>,
    pub clinical: Vec<String>,
    pub target: Vec<String>,
    pub survival: Vec<String>,
    pub covariate: Vec<String>,
    pub group: Option<String>,
    pub split: Option<String>,
    /// Keys with their values, such as `train.steps` and `500`.
    pub set: Vec<(String, String)>,
}

struct Entry<'a> {
    origin: String,
    /// What a relative path is relative to.
    folder: &'a Path,
    key: Key,
    value: Value,
}

impl Layers {
    /// The settings from every sound entry, and what is wrong with the others.
    pub(crate) fn resolve(&self) -> Result<(Settings, Vec<String>)> {
        let known = keys::examples();
        let mut problems = Vec::new();
        for (flag, named) in [("view", &self.view), ("network", &self.network)] {
            problems.extend(
                named.iter().map(|(name, _)| name).duplicates().map(|name| format!("--{flag} {name} is given twice")),
            );
        }
        let mut config = Config::try_from(&Settings::default()).expect("the defaults are plain data");
        let mut unset_views = BTreeMap::new();
        for entry in given(self, &known)? {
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
        for path in settings.views.values_mut().flat_map(|view| [&mut view.network, &mut view.aliases, &mut view.genes])
        {
            path.take_if(|path| path.as_os_str().is_empty());
        }
        Ok((settings, problems))
    }
}

/// From the weakest layer to the strongest.
fn given<'a>(layers: &'a Layers, known: &BTreeMap<String, Value>) -> Result<Vec<Entry<'a>>> {
    let mut given = Vec::new();
    if let Some(path) = &layers.file {
        let origin = path.display().to_string();
        let folder = path.parent().unwrap_or(path);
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
    for (name, value) in env::vars_os().filter(|_| layers.reads_variables).sorted() {
        let name = name.to_string_lossy();
        let Some(written) = name.strip_prefix(VARIABLE_PREFIX).map(str::to_lowercase) else { continue };
        let key = known.keys().find(|key| key.replace('.', "_") == written).cloned();
        if key.is_none() && !is_meant_as_setting(&written, known) {
            continue;
        }
        let key = parts(&key.unwrap_or_else(|| written.replace("__", ".")));
        add(&name, key.clone(), from_text(&key, &value.to_string_lossy(), known));
    }
    for (flag, field, named) in [("--view", "file", &layers.view), ("--network", "network", &layers.network)] {
        named
            .iter()
            .for_each(|(name, file)| add(flag, vec!["views".into(), name.clone(), field.into()], file.as_str().into()));
    }
    for (key, value) in [("group", &layers.group), ("split", &layers.split)] {
        value.iter().for_each(|value| add(&format!("--{key}"), parts(key), value.as_str().into()));
    }
    for (key, names) in [
        (CLINICAL, &layers.clinical),
        ("target", &layers.target),
        ("survival", &layers.survival),
        ("covariate", &layers.covariate),
    ] {
        Some(names)
            .filter(|names| !names.is_empty())
            .inspect(|&names| add(&format!("--{key}"), parts(key), names.clone().into()));
    }
    layers.set.iter().for_each(|(key, text)| add("--set", parts(key), from_text(&parts(key), text, known)));
    Ok(given)
}

/// Users and Kubernetes have variables of their own, such as `POLYOME_HOME` and `POLYOME_PORT`. A slip of the keyboard
/// must still be an error.
fn is_meant_as_setting(variable: &str, known: &BTreeMap<String, Value>) -> bool {
    let is_near = |key: &String| strsim::damerau_levenshtein(variable, &key.replace('.', "_")) <= 1 + key.len() / 8;
    variable.contains("__") || variable.starts_with("views_") || known.keys().any(is_near)
}

/// A variable's or `--set`'s value. A list is given as in TOML, or with just commas.
fn from_text(key: &Key, text: &str, known: &BTreeMap<String, Value>) -> Value {
    let split = || text.trim_matches(['[', ']']).split(',').map(str::trim).collect_vec().into();
    if known.get(&pattern(key)).is_some_and(lists_names) {
        text.parse().ok().filter(Value::is_array).unwrap_or_else(split)
    } else if pattern(key) == CLINICAL {
        // A path may have a comma.
        text.parse().ok().filter(Value::is_array).unwrap_or_else(|| text.into())
    } else {
        text.into()
    }
}

impl Entry<'_> {
    fn laid_over(&self, config: &Config, known: &BTreeMap<String, Value>) -> std::result::Result<Config, String> {
        let name = self.key.join(".");
        let pattern = pattern(&self.key);
        let example = known.get(&pattern);
        let value = example.map_or(Ok(self.value.clone()), |example| self.typed_like(example))?;
        let nested =
            self.key.iter().rev().fold(value, |value, part| Value::Table(Table::from_iter([(part.clone(), value)])));
        let layer = File::from_str(&toml::to_string(&nested).map_err(|error| error.to_string())?, FileFormat::Toml);
        let mut is_unknown = false;
        let layered = Config::builder().add_source(config.clone()).add_source(layer).build().and_then(|layered| {
            serde_ignored::deserialize(layered.clone(), |_| is_unknown = true).map(|_: Settings| layered)
        });
        match layered {
            Ok(layered) if !is_unknown => Ok(layered),
            Err(error) if example.is_some() => {
                Err(format!("{name} cannot be {}: {}", self.value, choices(&pattern, &error)))
            }
            _ => {
                let nearest = nearest(&pattern, known.keys().map(String::as_str)).unwrap_or_default();
                Err(format!("there is no setting {name}. The nearest is {nearest}"))
            }
        }
    }

    fn typed_like(&self, example: &Value) -> std::result::Result<Value, String> {
        let pattern = pattern(&self.key);
        let absolute = |text: &str| {
            let path = path::absolute(self.folder.join(text)).map_err(|error| error.to_string())?;
            Ok::<_, String>(Value::from(path.to_string_lossy().as_ref()))
        };
        let items = self.value.as_array().map_or(std::slice::from_ref(&self.value), Vec::as_slice).iter().map(as_text);
        let items = items.filter(|item| !item.is_empty());
        match &self.value {
            _ if pattern == CLINICAL => items.map(|item| absolute(&item)).try_collect().map(Value::Array),
            Value::String(text) if PATHS.contains(&pattern.as_str()) && !text.is_empty() => absolute(text),
            _ if lists_names(example) => Ok(items.collect_vec().into()),
            value => typed(value, example)
                .map_err(|expected| format!("{} is {value}, and must be {expected}", self.key.join("."))),
        }
    }
}
