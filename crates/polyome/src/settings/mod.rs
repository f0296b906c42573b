//! Every setting of a study. docs/settings.md describes each key.

mod columns;
mod file;
mod identity;
mod keys;
mod layers;
mod one_or_many;
mod values;

use std::{collections::BTreeMap, path::PathBuf};

use itertools::Itertools;
use polyome_cluster::ClusterSettings;
use polyome_cohort::ViewSource;
use polyome_mae::{Error, FitSettings, LossSettings, ModelSettings, Result, Streaming, TrainSettings, broken_rules};
use polyome_pipeline::CvSettings;
use polyome_torch::{DeviceRequest, Precision};
use serde::{Deserialize, Serialize};

pub use layers::Layers;

const MOST_THREADS: usize = 1024;
const MOST_VIEWS: usize = 64;

/// The keys of a study file. Those that name files can be left to a [`Dataset`](crate::Dataset).
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    #[serde(skip_serializing_if = "Vec::is_empty", with = "one_or_many")]
    pub clinical: Vec<PathBuf>,
    pub target: Vec<String>,
    /// Each is `TIME,EVENT`.
    pub survival: Vec<String>,
    pub covariate: Vec<String>,
    pub group: Option<String>,
    pub split: Option<String>,
    pub seed: u64,
    pub device: DeviceRequest,
    /// For each process, or 0 for its share of the cores.
    pub threads: usize,
    pub precision: Precision,
    pub views: BTreeMap<String, ViewSource>,
    pub data: DataSettings,
    pub model: ModelSettings,
    pub loss: LossSettings,
    pub train: TrainSettings,
    pub cv: CvSettings,
    pub checkpoint: CheckpointSettings,
    pub admin: AdminSettings,
    pub cluster: ClusterSettings,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct DataSettings {
    /// The keys of the tables that have such a column.
    pub id_column: Vec<String>,
    /// Entries such as `status=2`.
    pub event_values: Vec<String>,
    pub complete_samples: bool,
    pub streaming: Streaming,
    pub classes: Vec<String>,
    pub numbers: Vec<String>,
    pub survival_times: Vec<u64>,
    /// The least share of what a model relies on in a view that `predict` accepts.
    pub min_coverage: f64,
}

impl Default for DataSettings {
    fn default() -> Self {
        Self {
            id_column: vec![],
            event_values: vec![],
            complete_samples: false,
            streaming: Streaming::default(),
            classes: vec![],
            numbers: vec![],
            survival_times: vec![],
            min_coverage: 0.5,
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CheckpointSettings {
    pub every: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct AdminSettings {
    /// Empty for no admin port. The command opens it; another program calls
    /// [`serve_admin`](crate::cluster::serve_admin) itself.
    pub listen: String,
}

/// Reports every problem at once.
pub(crate) fn refuse_problems(problems: Vec<String>) -> Result<()> {
    if problems.is_empty() { Ok(()) } else { Err(problems_as_error(problems)) }
}

pub(crate) fn refuse_broken_rules(rules: impl IntoIterator<Item = (bool, impl Into<String>)>) -> Result<()> {
    refuse_problems(broken_rules(rules))
}

pub(crate) fn problems_as_error(problems: Vec<String>) -> Error {
    Error::Input(match problems.len() {
        1 => problems.concat(),
        count => format!("{count} problems:\n  {}", problems.join("\n  ")),
    })
}

impl Settings {
    /// The settings that these layers give, if they are sound.
    pub fn resolve(layers: &Layers) -> Result<Self> {
        let (settings, mut problems) = layers.resolve()?;
        problems.extend(settings.problems(!settings.clinical.is_empty()));
        refuse_problems(problems).map(|()| settings)
    }

    pub(crate) fn problems(&self, has_clinical: bool) -> Vec<String> {
        let mut problems = self.fit().problems();
        problems.extend(self.cluster.problems());
        problems.extend((self.threads > MOST_THREADS).then(|| format!("threads must be at most {MOST_THREADS}")));
        problems.extend((self.views.len() > MOST_VIEWS).then(|| format!("there can be at most {MOST_VIEWS} views")));
        for (name, view) in &self.views {
            let rules = [
                (view.has_values(), format!("view {name} has no file. Check its name, or add --view {name}=FILE")),
                (
                    view.max_missing.is_none_or(|share| (0.0..=1.0).contains(&share)),
                    format!("views.{name}.max_missing must be from 0 to 1"),
                ),
                (view.top_variance != Some(0), format!("views.{name}.top_variance must be 1 or more")),
                (view.min_score.is_none_or(f64::is_finite), format!("views.{name}.min_score must be finite")),
                (view.has_network() || view.genes.is_none(), format!("view {name} has genes, but no network")),
            ];
            problems.extend(broken_rules(rules));
        }
        problems.extend(self.cv.problems());
        problems.extend(
            (!(0.0..=1.0).contains(&self.data.min_coverage)).then(|| "data.min_coverage must be from 0 to 1".into()),
        );
        problems.extend(self.column_problems(has_clinical));
        problems
    }

    pub(crate) fn fit(&self) -> FitSettings {
        let Self { seed, precision, model, loss, train, .. } = self.clone();
        FitSettings { seed, precision, model, loss, train, is_rewired: false }
    }

    /// In order of name, which is the order of the ranks.
    pub(crate) fn sources(&self) -> Vec<ViewSource> {
        let source = |(name, view): (&String, &ViewSource)| ViewSource {
            name: name.clone(),
            study_keys: self.data.id_column.clone(),
            targets: self.task_columns().predicted().map(String::from).collect(),
            ..view.clone()
        };
        self.views.iter().map(source).collect()
    }

    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("settings came from TOML")
    }

    /// Only what differs from the defaults.
    pub(crate) fn changes_as_toml(&self) -> String {
        let defaults = keys::entries(&Self::default());
        let changes = keys::entries(self).into_iter().filter(|entry| !defaults.contains(entry));
        changes
            .map(|(key, value)| format!("{} = {value}\n", key.iter().map(|part| keys::toml_key(part)).join(".")))
            .collect()
    }
}
