//! A study and its settings, resolved and checked.

mod layers;

use std::{collections::BTreeMap, path::PathBuf};

use polyome_cluster::{ClusterSettings, serve_admin};
use polyome_cohort::SamplesIn;
use polyome_mae::{Error, FitSettings, Identity, LossSettings, ModelSettings, Result, TrainSettings, ViewSource};
use polyome_torch::{ChosenDevice, DeviceRequest, Precision};
use serde::{Deserialize, Serialize};

use crate::arguments::Study;

const MOST_THREADS: usize = 1024;
const MOST_VIEWS: usize = 64;
/// Keys, or their first parts, that change where and how fast a run goes, but not its result.
const PLACEMENT: [&str; 7] = ["clinical", "views", "device", "threads", "checkpoint", "admin", "cluster"];

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Settings {
    pub clinical: Option<PathBuf>,
    pub target: Option<String>,
    pub split: Option<String>,
    pub seed: u64,
    pub device: DeviceRequest,
    /// For each process, or 0 for its share of the cores.
    pub threads: usize,
    pub precision: Precision,
    #[serde(default)]
    pub views: BTreeMap<String, ViewSettings>,
    pub model: ModelSettings,
    pub loss: LossSettings,
    pub train: TrainSettings,
    pub checkpoint: CheckpointSettings,
    pub admin: AdminSettings,
    pub cluster: ClusterSettings,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ViewSettings {
    pub file: PathBuf,
    pub network: Option<PathBuf>,
    pub samples: Option<SamplesIn>,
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

impl Settings {
    /// Reports every problem at once.
    pub fn resolve(study: &Study) -> Result<Self> {
        let (settings, mut problems) = layers::resolve(study)?;
        problems.extend(settings.problems());
        match problems.len() {
            0 => Ok(settings),
            1 => Err(Error::Input(problems.concat())),
            count => Err(Error::Input(format!("{count} problems with the settings:\n  {}", problems.join("\n  ")))),
        }
    }

    /// Like [`Self::resolve`], for a command that reads a cohort.
    pub fn resolve_study(study: &Study) -> Result<Self> {
        let settings = Self::resolve(study)?;
        if settings.views.is_empty() {
            return Err(Error::Input("there is no view. Give a study file, or --view NAME=FILE".into()));
        }
        Ok(settings)
    }

    fn problems(&self) -> Vec<String> {
        let mut problems = self.fit().problems();
        problems.extend(self.cluster.problems());
        problems.extend((self.threads > MOST_THREADS).then(|| format!("threads must be at most {MOST_THREADS}")));
        problems.extend((self.views.len() > MOST_VIEWS).then(|| format!("there can be at most {MOST_VIEWS} views")));
        for (name, _) in self.views.iter().filter(|(_, view)| view.file.as_os_str().is_empty()) {
            problems.push(format!("view {name} has no file. Check its name, or add --view {name}=FILE"));
        }
        for (key, _) in [("target", &self.target), ("split", &self.split)].iter().filter(|(_, column)| column.is_some())
        {
            problems
                .extend(self.clinical.is_none().then(|| format!("{key} names a column, so --clinical FILE is needed")));
        }
        problems
    }

    pub fn fit(&self) -> FitSettings {
        let Self { seed, precision, model, loss, train, .. } = self.clone();
        FitSettings { seed, precision, model, loss, train }
    }

    /// In order of name, which is the order of the ranks.
    pub fn sources(&self) -> Vec<ViewSource> {
        self.views.values().map(|view| ViewSource { file: view.file.clone(), network: view.network.clone() }).collect()
    }

    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("settings came from TOML")
    }

    /// The settings that decide the result. Paths do not: files are known by their content.
    pub fn identity(&self) -> Identity {
        let entries = layers::entries(self).into_iter().filter(|(key, _)| !PLACEMENT.contains(&key[0].as_str()));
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
            tracing::info!("metrics at http://{address}/metrics");
        }
        Ok(device)
    }
}
