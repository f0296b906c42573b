//! Training or a decomposition over several processes: a coordinator, and workers that each read their own part of the views.

use std::net::{SocketAddr, TcpListener};

pub use polyome_cluster::{ClusterSettings, Credentials, Retries, serve_admin, set_ready, shutdown};
use polyome_cluster::{Roster, Worker};
use polyome_mae::{Error, Result};
pub use polyome_mae::{MOST_WORKERS, Workers};

use crate::{
    Decomposition, FactorOptions, Factorization, JiveOptions, Runner, Study, Training, checkpoints,
    decomposition::{Remote, worker_method},
    settings::refuse_problems,
    train::TrainingRun,
};

pub struct Coordinator {
    inner: polyome_cluster::Coordinator,
    /// Whether the workers can only be on this machine.
    is_local: bool,
}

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
        let is_local = listener.local_addr().is_ok_and(|address| address.ip().is_loopback());
        let inner = polyome_cluster::Coordinator::start(listener, roster, settings.cluster, credentials)?;
        Ok(Self { inner, is_local })
    }

    /// Waits for every worker, and trains. When one is lost, it goes on from the runner's last checkpoint.
    pub fn train(&mut self, runner: Runner) -> Result<Training> {
        let mut retries = Retries::new(runner.settings.cluster.restarts);
        let folder = runner.checkpoints.as_ref().map(|checkpoints| checkpoints.folder.clone());
        let mut run = TrainingRun::new(runner)?;
        self.inner.run(
            |workers| run.attempt(Box::new(workers)),
            || retries.allow(folder.as_deref().map(checkpoints::marker)),
            "the run will go on from its last checkpoint",
        )
    }

    /// [`jive`](crate::jive()) on the workers, which must be one replica. When one is lost, it starts again.
    pub fn jive(&mut self, runner: Runner, options: &JiveOptions) -> Result<Decomposition> {
        options.check_for_workers()?;
        self.decompose(&runner, |remote| runner.jive_on(Some(remote), options))
    }

    /// The same for [`factor`](crate::factor()).
    pub fn factor(&mut self, runner: Runner, options: &FactorOptions) -> Result<Factorization> {
        options.check()?;
        self.decompose(&runner, |remote| runner.factor_on(Some(remote), options))
    }

    fn decompose<T>(&mut self, runner: &Runner, work: impl Fn(Remote) -> Result<T>) -> Result<T> {
        let mut retries = Retries::new(runner.settings.cluster.restarts);
        self.inner.run(
            |workers| work(Remote { shards: Box::new(workers), is_local: self.is_local }),
            || retries.allow(()),
            "the decomposition will start again",
        )
    }

    /// Tells the workers that the run is over, or why it cannot go on. Without this they wait for a new coordinator.
    pub fn dismiss(self, failure: Option<&Error>) {
        self.inner.dismiss(failure);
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
            method: Some(worker_method),
        };
        worker.run(settings.cluster, credentials)
    }
}
