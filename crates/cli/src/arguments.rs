//! The command line.

use std::{net::SocketAddr, path::PathBuf};

use clap::{Args, Parser, Subcommand, value_parser};

/// Trains the multi-view factorization autoencoder on multi-omics cohorts.
#[derive(Parser)]
#[command(name = "polyome", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Simulate a cohort, train on it over a coordinator and workers, and show the results
    Demo(Demo),
    /// Write a simulated cohort with known truth, and its study.toml
    Simulate(Simulate),
    /// Show what would be read, matched, transformed and dropped, and the memory that a run needs
    Check(Check),
    /// Write a memory-mapped copy of a study, for cohorts that are large or trained often
    Pack(Pack),
    /// Train a model, and embed and predict every sample
    Train(Train),
    /// Apply a trained model to new samples
    Predict(Predict),
    /// Run the training loop of a cluster, for workers that are started separately
    Coordinator(Coordinator),
    /// Hold one view's model and rows for a coordinator
    Worker(Worker),
    /// Make the certificates that admit a cluster's processes to one run
    Credentials {
        /// The folder to write them to
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
}

/// A TOML file, flags, or both.
#[derive(Args, Default)]
pub struct Study {
    /// A TOML file of views and settings, with paths relative to it; or an .h5mu file
    #[arg(value_name = "STUDY")]
    pub file: Option<PathBuf>,
    /// Measurements: delimited text, GCT, Parquet, MatrixMarket, .h5ad or .h5mu (repeatable)
    #[arg(long, value_name = "NAME=FILE", value_parser = assignment)]
    pub view: Vec<(String, String)>,
    /// An edge list, STRING links or SIF over a view's features (repeatable)
    #[arg(long, value_name = "NAME=FILE", value_parser = assignment)]
    pub network: Vec<(String, String)>,
    /// A table with a row for each sample
    #[arg(long, value_name = "FILE")]
    pub clinical: Option<String>,
    /// The clinical column to predict; without it the model is unsupervised
    #[arg(long, value_name = "COLUMN")]
    pub target: Option<String>,
    /// The clinical column that says train, validation or test
    #[arg(long, value_name = "COLUMN")]
    pub split: Option<String>,
    #[command(flatten)]
    pub overrides: Overrides,
}

#[derive(Args, Default)]
pub struct Overrides {
    /// A setting, such as train.steps=500 (repeatable)
    #[arg(long, value_name = "KEY=VALUE", value_parser = assignment)]
    pub set: Vec<(String, String)>,
}

#[derive(Args, Clone, serde::Serialize, serde::Deserialize)]
pub struct Destination {
    /// The folder for the results
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Replace earlier results there, once the new ones are complete
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
pub struct Demo {
    /// The folder for the cohort and the results [default: a new temporary folder]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Replace an earlier demo there
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub overrides: Overrides,
}

#[derive(Args)]
pub struct Simulate {
    #[arg(long, value_name = "N", default_value_t = 600, value_parser = value_parser!(u32).range(2..=10_000_000))]
    pub samples: u32,
    /// The number of features of each view
    #[arg(long, value_name = "P,P,...", value_delimiter = ',', default_value = "1000,500,100", value_parser = value_parser!(u32).range(1..=10_000_000))]
    pub features: Vec<u32>,
    /// The share of feature pairs that each view's network links [default: ten neighbours a feature]
    #[arg(long, value_name = "D,D,...", value_delimiter = ',', value_parser = share)]
    pub network_density: Option<Vec<f64>>,
    /// The chance that a sample lacks a view
    #[arg(long, value_name = "SHARE", default_value_t = 0.1, value_parser = share)]
    pub missing_views: f64,
    /// The chance that a cell is missing
    #[arg(long, value_name = "SHARE", default_value_t = 0.0, value_parser = share)]
    pub missing_cells: f64,
    /// The noise's standard deviation; the signal's is 1
    #[arg(long, value_name = "SD", default_value_t = 2.0)]
    pub noise: f64,
    /// The same seed gives the same files [default: the `seed` setting]
    #[arg(long)]
    pub seed: Option<u64>,
    #[command(flatten)]
    pub overrides: Overrides,
    #[command(flatten)]
    pub destination: Destination,
}

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    pub study: Study,
    /// Also check these clinical columns as a survival time and its event
    #[arg(long, value_name = "TIME,EVENT", value_parser = time_and_event)]
    pub survival: Option<(String, String)>,
    /// A folder to save the account in
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Replace an earlier account there
    #[arg(long, requires = "out")]
    pub force: bool,
}

#[derive(Args)]
pub struct Pack {
    #[command(flatten)]
    pub study: Study,
    #[command(flatten)]
    pub destination: Destination,
}

#[derive(Args)]
pub struct Train {
    #[command(flatten)]
    pub study: Study,
    #[command(flatten)]
    pub destination: Destination,
    /// Start a coordinator and this many worker processes for each view, on this machine
    #[arg(long, value_name = "R", value_parser = replicas)]
    pub replicas: Option<usize>,
}

#[derive(Args)]
pub struct Predict {
    /// The output folder of `train`
    pub run: PathBuf,
    /// The new samples' table for one of the model's views (repeatable; any may be left out)
    #[arg(long, value_name = "NAME=FILE", value_parser = assignment, required = true)]
    pub view: Vec<(String, String)>,
    /// A table with the true classes, to score the predictions
    #[arg(long, value_name = "FILE")]
    pub clinical: Option<String>,
    #[command(flatten)]
    pub overrides: Overrides,
    #[command(flatten)]
    pub destination: Destination,
}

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

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let parts = text.split_once('=').map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()));
    parts.filter(|(name, _)| !name.is_empty()).ok_or("expected a name, =, and a value")
}

fn time_and_event(text: &str) -> Result<(String, String), &'static str> {
    text.split_once(',').map(|(time, event)| (time.trim().into(), event.trim().into())).ok_or("expected TIME,EVENT")
}

fn share(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|share| (0.0..=1.0).contains(share)).ok_or("expected a number from 0 to 1")
}

fn replicas(text: &str) -> Result<usize, &'static str> {
    text.parse().ok().filter(|count| (1..=64).contains(count)).ok_or("expected a whole number from 1 to 64")
}

fn host_and_port(text: &str) -> Result<(String, u16), &'static str> {
    let parts = text.rsplit_once(':').and_then(|(host, port)| Some((host.to_owned(), port.parse().ok()?)));
    parts.filter(|(host, _)| !host.is_empty()).ok_or("expected HOST:PORT")
}
