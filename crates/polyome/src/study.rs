//! A dataset and its settings, checked together.

use std::{
    path::{self, Path, PathBuf},
    sync::LazyLock,
};

use polyome_cohort::{Clinical, Dataset, Input, Table, ViewSource};
use polyome_mae::{Error, LocalShards, Result, Streaming};
use tch::Device;

use crate::{Layers, Settings, settings::refuse_problems};

/// It has a view, and every setting is in range. No file has been read yet.
#[derive(Clone)]
pub struct Study {
    pub(crate) settings: Settings,
    clinical: Vec<Input<Table>>,
    /// The study file that it came from.
    file: Option<PathBuf>,
}

impl Study {
    /// What the dataset has takes the place of the files that the settings name.
    pub fn new(dataset: &Dataset, settings: &Settings) -> Result<Self> {
        let mut settings = settings.clone();
        for (name, input) in &dataset.views {
            let view = settings.views.entry(name.clone()).or_default();
            (view.file, view.array) = match input {
                Input::File(path) => (absolute(path), None),
                Input::Memory(array) => (PathBuf::new(), Some(array.clone())),
            };
        }
        for (name, input) in &dataset.networks {
            let view = settings.views.entry(name.clone()).or_default();
            (view.network, view.edges) = match input {
                Input::File(path) => (Some(absolute(path)), None),
                Input::Memory(table) => (None, Some(table.clone())),
            };
        }
        let clinical = if dataset.clinical.is_empty() { files(&settings.clinical) } else { dataset.clinical.clone() };
        let path_of = |table: &Input<Table>| if let Input::File(path) = table { Some(absolute(path)) } else { None };
        settings.clinical = clinical.iter().filter_map(path_of).collect();
        refuse_problems(settings.problems(!clinical.is_empty()))?;
        Self { settings, clinical, file: None }.with_a_view()
    }

    /// As the command line makes one.
    pub fn resolve(layers: &Layers) -> Result<Self> {
        let settings = Settings::resolve(layers)?;
        Self { clinical: files(&settings.clinical), settings, file: layers.file.clone() }.with_a_view()
    }

    fn with_a_view(self) -> Result<Self> {
        if self.settings.views.is_empty() {
            return Err(Error::Input("there is no view. Give a study file, or --view NAME=FILE".into()));
        }
        Ok(self)
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Every file that its data are read from.
    pub fn data_files(&self) -> Vec<PathBuf> {
        self.settings.views.values().flat_map(ViewSource::paths).chain(self.settings.clinical.clone()).collect()
    }

    /// Those, and the study file.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.data_files().into_iter().chain(self.file.clone()).collect()
    }

    /// The threads of each of `processes` that share this machine.
    pub fn threads_each(&self, processes: usize) -> usize {
        // libtorch counts physical cores, until it is told a number; the standard library knows a container's limit.
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from).min(polyome_torch::threads()));
        let share = (*CORES / processes).max(1);
        if self.settings.threads > 0 { self.settings.threads } else { share }
    }

    pub(crate) fn read_clinical(&self) -> Result<Option<Clinical>> {
        if self.clinical.is_empty() {
            return Ok(None);
        }
        let mut clinical = Clinical::read_all(&self.clinical, &self.settings.data.id_column)?;
        clinical.event_values.clone_from(&self.settings.data.event_values);
        Ok(Some(clinical))
    }
}

impl Settings {
    /// Every view in this process.
    pub(crate) fn local_shards(&self, device: Device, streaming: Streaming) -> Box<LocalShards> {
        Box::new(LocalShards::new(self.sources(), device, streaming))
    }

    /// For anything but a prediction.
    pub(crate) fn refuse_idle_aliases(&self) -> Result<()> {
        match self.views.iter().find(|(_, view)| !view.has_network() && view.aliases.is_some()) {
            Some((name, _)) => Err(Error::Input(format!(
                "view {name} has aliases, but no network. Only `predict` matches features through them"
            ))),
            None => Ok(()),
        }
    }
}

fn files(paths: &[PathBuf]) -> Vec<Input<Table>> {
    paths.iter().cloned().map(Input::File).collect()
}

/// A saved run's settings must find the file from another folder.
fn absolute(path: &Path) -> PathBuf {
    path::absolute(path).unwrap_or_else(|_| path.into())
}
