//! A study and its settings, resolved and checked.

mod columns;
mod file;
mod layers;
mod one_or_many;
mod values;

use std::{collections::BTreeMap, path::PathBuf};

use itertools::Itertools;
use polyome_cluster::{ClusterSettings, serve_admin};
use polyome_cohort::ViewSource;
use polyome_evaluate::{Baseline, Control};
use polyome_mae::{Error, FitSettings, Identity, LossSettings, ModelSettings, Result, Streaming, TrainSettings};
use polyome_torch::{ChosenDevice, DeviceRequest, Precision};
use serde::{Deserialize, Serialize};

use crate::{arguments::Study, console};

const MOST_THREADS: usize = 1024;
const MOST_VIEWS: usize = 64;
pub const MOST_FOLDS: usize = 1000;
const MOST_REPEATS: usize = 100;
/// Keys, or their first parts, that change where and how fast a run goes, but not its result, or whose effect the data's
/// fingerprints show.
const PLACEMENT: [&str; 11] = [
    "clinical",
    "data.id_column",
    "data.event_values",
    "data.streaming",
    "data.survival_times",
    "data.min_coverage",
    "device",
    "threads",
    "checkpoint",
    "admin",
    "cluster",
];
/// A view's keys that change the result in a way that its data's fingerprint does not show.
const PREPROCESSING: [&str; 6] = ["transform", "scale", "zeros", "max_missing", "top_variance", "exclude"];

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The study file that these came from.
    #[serde(skip)]
    pub study_file: Option<PathBuf>,
    /// For a run of format 1, which looked for no patient column.
    #[serde(skip)]
    pub ignores_patient_column: bool,
    #[serde(skip_serializing_if = "Vec::is_empty", with = "one_or_many")]
    pub clinical: Vec<PathBuf>,
    pub target: Vec<String>,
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

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct CvSettings {
    pub folds: usize,
    pub repeats: usize,
    pub fold_column: Option<String>,
    pub baselines: Vec<Baseline>,
    pub controls: Vec<Control>,
}

impl Default for CvSettings {
    fn default() -> Self {
        Self { folds: 5, repeats: 1, fold_column: None, baselines: vec![], controls: vec![] }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct CheckpointSettings {
    pub every: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct AdminSettings {
    /// Empty for no admin port.
    pub listen: String,
}

pub fn problems_as_error(problems: Vec<String>) -> Error {
    Error::Input(if problems.len() == 1 {
        problems.concat()
    } else {
        format!("{} problems:\n  {}", problems.len(), problems.join("\n  "))
    })
}

impl Settings {
    /// Reports every problem at once.
    pub fn resolve(study: &Study) -> Result<Self> {
        let (settings, mut problems) = layers::resolve(study)?;
        problems.extend(settings.problems());
        let settings = Self { study_file: study.file.clone(), ..settings };
        if problems.is_empty() { Ok(settings) } else { Err(problems_as_error(problems)) }
    }

    /// Like [`Self::resolve`], for a command that reads a cohort.
    pub fn resolve_study(study: &Study) -> Result<Self> {
        let settings = Self::resolve(study)?;
        if settings.views.is_empty() {
            return Err(Error::Input("there is no view. Give a study file, or --view NAME=FILE".into()));
        }
        match settings.views.iter().find(|(_, view)| view.network.is_none() && view.aliases.is_some()) {
            Some((name, _)) => Err(Error::Input(format!(
                "view {name} has aliases, but no network. Only `predict` matches features through them"
            ))),
            None => Ok(settings),
        }
    }

    /// Every file that the study is read from.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let views = self.views.values().flat_map(ViewSource::paths);
        views.chain(self.clinical.clone()).chain(self.study_file.clone()).collect()
    }

    fn problems(&self) -> Vec<String> {
        let mut problems = self.fit().problems();
        problems.extend(self.cluster.problems());
        problems.extend((self.threads > MOST_THREADS).then(|| format!("threads must be at most {MOST_THREADS}")));
        problems.extend((self.views.len() > MOST_VIEWS).then(|| format!("there can be at most {MOST_VIEWS} views")));
        for (name, view) in &self.views {
            let rules = [
                (
                    !view.file.as_os_str().is_empty(),
                    format!("view {name} has no file. Check its name, or add --view {name}=FILE"),
                ),
                (
                    view.max_missing.is_none_or(|share| (0.0..=1.0).contains(&share)),
                    format!("views.{name}.max_missing must be from 0 to 1"),
                ),
                (view.top_variance != Some(0), format!("views.{name}.top_variance must be 1 or more")),
                (view.min_score.is_none_or(f64::is_finite), format!("views.{name}.min_score must be finite")),
                (view.network.is_some() || view.genes.is_none(), format!("view {name} has genes, but no network")),
            ];
            problems.extend(rules.into_iter().filter(|(holds, _)| !holds).map(|(_, problem)| problem));
        }
        problems.extend(
            (!(2..=MOST_FOLDS).contains(&self.cv.folds)).then(|| format!("cv.folds must be from 2 to {MOST_FOLDS}")),
        );
        problems.extend(
            (!(1..=MOST_REPEATS).contains(&self.cv.repeats))
                .then(|| format!("cv.repeats must be from 1 to {MOST_REPEATS}")),
        );
        problems.extend(
            (!(0.0..=1.0).contains(&self.data.min_coverage)).then(|| "data.min_coverage must be from 0 to 1".into()),
        );
        problems.extend(self.column_problems());
        problems
    }

    pub fn fit(&self) -> FitSettings {
        let Self { seed, precision, model, loss, train, .. } = self.clone();
        FitSettings { seed, precision, model, loss, train, is_rewired: false }
    }

    /// In order of name, which is the order of the ranks.
    pub fn sources(&self) -> Vec<ViewSource> {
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
    pub fn changes_as_toml(&self) -> String {
        let defaults = layers::entries(&Self::default());
        let changes = layers::entries(self).into_iter().filter(|entry| !defaults.contains(entry));
        changes
            .map(|(key, value)| format!("{} = {value}\n", key.iter().map(|part| layers::toml_key(part)).join(".")))
            .collect()
    }

    /// The settings that decide the result. Paths do not: files are known by their content.
    pub fn identity(&self) -> Identity {
        self.identity_with_folds().into_iter().filter(|(key, _)| !key.starts_with("cv.")).collect()
    }

    pub fn identity_with_folds(&self) -> Identity {
        let entries = layers::entries(self).into_iter().filter(|(key, _)| match &key[..] {
            [views, _, field] if views == "views" => PREPROCESSING.contains(&field.as_str()),
            _ => !PLACEMENT.iter().any(|start| key.join(".").starts_with(start)),
        });
        let mut identity: Identity = entries.map(|(key, value)| (key.join("."), value.to_string())).collect();
        for (name, view) in &self.views {
            identity.insert(
                format!("view {name}"),
                if view.network.is_some() { "given with a network" } else { "given" }.into(),
            );
        }
        identity
    }

    /// The threads of each of `processes` that share this machine.
    pub fn threads_each(&self, processes: usize) -> usize {
        // libtorch counts physical cores; the standard library knows a container's CPU limit.
        let cores = std::thread::available_parallelism().map_or(1, usize::from).min(tch::get_num_threads() as usize);
        if self.threads > 0 { self.threads } else { (cores / processes).max(1) }
    }

    /// Sets this process up: its threads, its device and its admin port.
    pub fn start_process(&self, rank: usize, runs_the_loop: bool) -> Result<ChosenDevice> {
        polyome_torch::use_threads(self.threads_each(1));
        let _ = rayon::ThreadPoolBuilder::new().num_threads(self.threads_each(1)).build_global();
        let device = self.device.choose(rank).map_err(|error| Error::Input(error.to_string()))?;
        if !self.admin.listen.is_empty() {
            let address = serve_admin(&self.admin.listen, &device.name(), runs_the_loop)?;
            let whose = if runs_the_loop { "the run".into() } else { format!("worker {rank}") };
            tracing::info!(target: console::ALWAYS, "metrics of {whose} are at http://{address}/metrics");
        }
        Ok(device)
    }
}
