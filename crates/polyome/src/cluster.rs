//! Training over several processes: a coordinator, and workers that each read their own part of the views.

use std::net::{SocketAddr, TcpListener};

pub use polyome_cluster::{ClusterSettings, Credentials, Retries, serve_admin, set_ready, shutdown};
use polyome_cluster::{Roster, Worker};
use polyome_mae::{Error, Result};
pub use polyome_mae::{MOST_WORKERS, Workers};

use crate::{Runner, Study, Training, checkpoints, settings::refuse_problems, train::TrainingRun};

pub struct Coordinator(polyome_cluster::Coordinator);

impl Coordinator {
    /// Admits workers that have the study's settings and these credentials. `workers` is a [`Workers`], or a number of
    /// them for each view.
    pub fn start(
        study: &Study,
        workers: impl Into<Workers>,
        listener: TcpListener,
        credentials: Credentials,
    ) -> Result<Self> {
        let workers = workers.into();
        refuse_problems(workers.problem().into_iter().collect())?;
        let settings = study.settings();
        let roster = Roster { views: settings.views.keys().cloned().collect(), workers, settings: settings.identity() };
        polyome_cluster::Coordinator::start(listener, roster, settings.cluster, credentials).map(Self)
    }

    /// Waits for every worker, and trains. When one is lost, it goes on from the runner's last checkpoint.
    pub fn train(&mut self, runner: Runner) -> Result<Training> {
        let mut retries = Retries::new(runner.settings.cluster.restarts);
        let folder = runner.checkpoints.as_ref().map(|checkpoints| checkpoints.folder.clone());
        let mut run = TrainingRun::new(runner)?;
        self.0
            .run(|workers| run.attempt(Box::new(workers)), || retries.allow(folder.as_deref().map(checkpoints::marker)))
    }

    /// Tells the workers that the run is over, or why it cannot go on. Without this they wait for a new coordinator.
    pub fn dismiss(self, failure: Option<&Error>) {
        self.0.dismiss(failure);
    }
}

impl Runner<'_> {
    /// Serves the `coordinator` at `HOST:PORT` until it dismisses its workers. The coordinator tells each rank
    /// what to hold. The other workers connect at `listen`, by default a free port. A step that hangs ends the process.
    pub fn work(
        self,
        rank: usize,
        coordinator: String,
        listen: Option<SocketAddr>,
        credentials: Credentials,
    ) -> Result<()> {
        let settings = self.settings;
        let worker = Worker {
            coordinator,
            listen,
            rank,
            views: settings.sources(),
            settings: settings.identity(),
            device: self.device.device,
            streaming: settings.data.streaming,
        };
        worker.run(settings.cluster, credentials)
    }
}
