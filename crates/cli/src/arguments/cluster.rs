//! The flags of `coordinator` and `worker`.

use std::{net::SocketAddr, path::PathBuf};

use clap::Args;

use super::{
    Destination, Study,
    values::{host_and_port, replicas},
};

#[derive(Args)]
pub struct Coordinator {
    #[command(flatten)]
    pub study: Study,
    #[command(flatten)]
    pub destination: Destination,
    /// Workers for each view
    #[arg(long, value_name = "R", default_value_t = 1, value_parser = replicas)]
    pub replicas: usize,
    /// Where the workers connect
    #[arg(long, value_name = "IP:PORT", default_value = "127.0.0.1:7070")]
    pub listen: SocketAddr,
    /// The folder that `polyome credentials` wrote
    #[arg(long, value_name = "DIR")]
    pub credentials: PathBuf,
}

#[derive(Args)]
pub struct Worker {
    #[command(flatten)]
    pub study: Study,
    /// Where the coordinator listens
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:7070", value_parser = host_and_port)]
    pub coordinator: (String, u16),
    /// With V views in order of name, rank r is replica r / V of view r % V
    /// [default: JOB_COMPLETION_INDEX or SLURM_PROCID]
    #[arg(long)]
    pub rank: Option<usize>,
    /// Where the view's other replicas connect [default: a free port, on loopback if the coordinator is]
    #[arg(long, value_name = "IP:PORT")]
    pub listen: Option<SocketAddr>,
    /// The folder that `polyome credentials` wrote
    #[arg(long, value_name = "DIR")]
    pub credentials: PathBuf,
    /// Makes rank 0 host the coordinator, which writes the results here, so that every rank runs one command
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// For the hosted coordinator: workers for each view
    #[arg(long, value_name = "R", default_value_t = 1, value_parser = replicas, requires = "out")]
    pub replicas: usize,
    /// For the hosted coordinator: replace earlier results
    #[arg(long, requires = "out")]
    pub force: bool,
}
