//! Where a study runs, who watches it, and where it keeps checkpoints.

use std::path::PathBuf;

use polyome_mae::{Error, LocalShards, Result};
use polyome_report::Report;
use polyome_torch::ChosenDevice;
use serde_json::Value;

use crate::{Overview, Progress, Settings, Study, checkpoints::CheckpointFolder, log::Log};

/// Runs one method on a study. The crate's functions, such as [`train`](crate::train()), use one with its defaults.
///
/// ```
/// use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
///
/// use polyome::{Array, Dataset, Progress, Runner, Settings, Study};
///
/// #[derive(Default)]
/// struct Steps(AtomicU64);
///
/// impl Progress for Steps {
///     fn finish_step(&self, _fit: &str, step: u64, _loss: f64) {
///         self.0.store(step, Relaxed);
///     }
/// }
///
/// let values = (0..60).map(|cell| (cell as f32).sin()).collect();
/// let dataset = Dataset::new().view("mrna", Array::new(0..20, ["EGFR", "KRAS", "TP53"], values)?);
/// let mut settings = Settings::default();
/// settings.train.steps = 25;
///
/// let study = Study::new(&dataset, &settings)?;
/// let steps = Steps::default();
/// # let folder = tempfile::tempdir()?;
/// Runner::new(&study)?.with_progress(&steps).with_checkpoints(folder.path(), false).train()?;
/// assert_eq!(steps.0.into_inner(), 25);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Runner<'a> {
    pub(crate) study: &'a Study,
    pub(crate) settings: &'a Settings,
    pub(crate) device: ChosenDevice,
    pub(crate) progress: &'a dyn Progress,
    pub(crate) checkpoints: Option<CheckpointFolder>,
    pub(crate) log: Log,
}

impl<'a> Runner<'a> {
    /// Chooses the device, and sets this thread's number of threads. Files are read on Rayon's global pool, which gets
    /// the same number unless it has already started.
    pub fn new(study: &'a Study) -> Result<Self> {
        Self::for_rank(study, 0)
    }

    /// The same for one of several processes, which spread over a machine's GPUs by their rank.
    pub fn for_rank(study: &'a Study, rank: usize) -> Result<Self> {
        let threads = study.threads_each(1);
        polyome_torch::use_threads(threads);
        let _ = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
        let device = study.settings.device.choose(rank).map_err(|error| Error::Input(error.to_string()))?;
        Ok(Self { study, settings: &study.settings, device, progress: &(), checkpoints: None, log: Log::default() })
    }

    pub fn with_progress(self, progress: &'a dyn Progress) -> Self {
        Self { progress, ..self }
    }

    /// Training and cross-validation then keep checkpoints under `folder`, and continue from those that are there.
    /// Those of another run are an error, or with `replace` are discarded. [`clear`](crate::checkpoints::clear) them
    /// once the results are safe.
    pub fn with_checkpoints(self, folder: impl Into<PathBuf>, replace: bool) -> Self {
        Self { checkpoints: Some(CheckpointFolder { folder: folder.into(), replace }), ..self }
    }

    pub fn device(&self) -> &ChosenDevice {
        &self.device
    }

    pub(crate) fn shards(&self) -> Box<LocalShards> {
        self.settings.local_shards(self.device.device, self.settings.data.streaming)
    }

    /// At the end of a run, when every warning has been given.
    pub(crate) fn overview(&self, mut summary: Value, report: Option<Report>) -> Overview {
        summary["device"] = self.device.name().into();
        Overview { summary, report, settings: self.settings.to_toml(), warnings: self.log.warnings() }
    }
}
