//! The flags of `coordinator` and `worker`.

use std::{net::SocketAddr, path::PathBuf};

use clap::Args;
use polyome::cluster::Workers;

use super::{
    Destination, Study,
    values::{host_and_port, replicas, workers},
};

/// How many worker processes there are.
#[derive(Args, Clone, Copy, Default)]
pub struct Spread {
    /// Use this many worker processes in all: wide views are split among them, and narrow ones share one
    #[arg(long, value_name = "N", value_parser = workers)]
    pub workers: Option<usize>,
    /// Split the samples among this many copies of the model; without --workers, each has a worker for each view
    #[arg(long, value_name = "R", value_parser = replicas)]
    pub replicas: Option<usize>,
}

impl Spread {
    /// `None` without either flag.
    pub fn given(self) -> polyome::Result<Option<Workers>> {
        self.workers.or(self.replicas).map(|_| self.or_one_for_each_view()).transpose()
    }

    pub fn or_one_for_each_view(self) -> polyome::Result<Workers> {
        let workers = Workers { count: self.workers, replicas: self.replicas.unwrap_or(1) };
        workers.problem().map_or(Ok(workers), |problem| Err(polyome::Error::Input(problem)))
    }
}

#[derive(Args)]
pub struct Coordinator {
    #[command(flatten)]
    pub study: Study,
    #[command(flatten)]
    pub destination: Destination,
    #[command(flatten)]
    pub spread: Spread,
    /// Where the workers connect
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:7070")]
    pub listen: SocketAddr,
    /// The folder that `polyome credentials` wrote
    #[arg(long, value_name = "DIR")]
    pub credentials: PathBuf,
}

#[derive(Args)]
#[command(mut_arg("workers", |flag| flag.requires("out")), mut_arg("replicas", |flag| flag.requires("out")))]
pub struct Worker {
    #[command(flatten)]
    pub study: Study,
    /// Where the coordinator listens
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7070", value_parser = host_and_port)]
    pub coordinator: (String, u16),
    /// From 0; the coordinator tells each rank what to hold [default: JOB_COMPLETION_INDEX or SLURM_PROCID]
    #[arg(long)]
    pub rank: Option<usize>,
    /// Where the other workers connect [default: a free port, on loopback if the coordinator is]
    #[arg(long, value_name = "IP:PORT")]
    pub listen: Option<SocketAddr>,
    /// The folder that `polyome credentials` wrote
    #[arg(long, value_name = "DIR")]
    pub credentials: PathBuf,
    /// Makes rank 0 host the coordinator, which writes the results here, so that every rank runs one command
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub spread: Spread,
    /// For the hosted coordinator: replace earlier results
    #[arg(long, requires = "out")]
    pub force: bool,
}
