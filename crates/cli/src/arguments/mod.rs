//! The command line.

mod cluster;
mod cv;
mod decomposition;
mod explain;
mod values;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, value_parser};
use polyome::Layers;

pub use cluster::{Coordinator, Spread, Worker};
pub use cv::Cv;
pub use decomposition::{Factor, Jive, Slicing};
pub use explain::Explain;
use values::{assignment, share, time_and_event};

/// The multi-view factorization autoencoder and JIVE, for multi-omics cohorts.
#[derive(Parser)]
#[command(name = "polyome", version)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub display: Display,
}

#[derive(Args, Clone, Copy, Default, serde::Serialize, serde::Deserialize)]
pub struct Display {
    /// Print only warnings and errors
    #[arg(long, short, global = true)]
    pub quiet: bool,
    /// Print messages and progress as lines of JSON, for the Python package
    #[arg(long, global = true, hide = true)]
    pub events: bool,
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
    /// Cross-validate the model beside linear baselines, with paired intervals
    Cv(Cv),
    /// Find a trained run's patient networks, clusters, top features and imputations
    Explain(Explain),
    /// Split the views into joint, individual and residual variation
    Jive(Jive),
    /// Factorize the views by PCA or NMF
    Factor(Factor),
    /// Run the training loop of a cluster, for workers that are started separately
    Coordinator(Coordinator),
    /// Hold a part of the views and of the model for a coordinator
    Worker(Worker),
    /// Make the certificates that admit a cluster's processes to one run
    Credentials {
        /// The folder to write them to
        #[arg(long, value_name = "DIR")]
        out: PathBuf,
    },
    /// Copy a finished folder of results, for the Python package
    #[command(hide = true)]
    Save {
        source: PathBuf,
        #[command(flatten)]
        destination: Destination,
    },
    /// Print a script that completes commands and flags in your shell
    Completions { shell: clap_complete::Shell },
}

/// A TOML file, flags, or both.
#[derive(Args, Default)]
pub struct Study {
    /// A TOML file of views and settings, with paths relative to it; or an .h5mu file, a cBioPortal folder, or 10x's folder or .h5
    #[arg(value_name = "STUDY")]
    pub file: Option<PathBuf>,
    /// Measurements: a table, a MAF, a 10x, AnnData or MuData file, or a folder of samples' files (repeatable)
    #[arg(long, value_name = "NAME=FILE", value_parser = assignment)]
    pub view: Vec<(String, String)>,
    /// An edge list, STRING links or SIF over a view's features (repeatable)
    #[arg(long, value_name = "NAME=FILE", value_parser = assignment)]
    pub network: Vec<(String, String)>,
    /// A table with a row for each sample or patient (repeatable; the tables are joined)
    #[arg(long, value_name = "FILE")]
    pub clinical: Vec<String>,
    /// A clinical class or number to predict (repeatable); with no target the model is unsupervised
    #[arg(long, value_name = "COLUMN")]
    pub target: Vec<String>,
    /// A censored survival time to predict, and its event (repeatable)
    #[arg(long, value_name = "TIME,EVENT", value_parser = time_and_event)]
    pub survival: Vec<String>,
    /// A clinical number or category that the omics add to (repeatable)
    #[arg(long, value_name = "COLUMN")]
    pub covariate: Vec<String>,
    /// The clinical column that names each sample's patient, whose samples are never split
    #[arg(long, value_name = "COLUMN")]
    pub group: Option<String>,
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

impl Study {
    pub fn layers(self) -> Layers {
        let Self { file, view, network, clinical, target, survival, covariate, group, split, overrides } = self;
        Layers { file, view, network, clinical, target, survival, covariate, group, split, ..overrides.layers() }
    }

    pub fn resolve(self) -> polyome::Result<polyome::Study> {
        polyome::Study::resolve(&self.layers())
    }
}

impl Overrides {
    pub fn layers(self) -> Layers {
        Layers { set: self.set, reads_variables: true, ..Layers::default() }
    }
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
    #[command(flatten)]
    pub spread: Spread,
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
    #[command(flatten)]
    pub spread: Spread,
}

#[derive(Args)]
pub struct Predict {
    /// The output folder of `train`, `jive` or `factor --method pca`
    pub run: PathBuf,
    /// The new samples' table for one of the model's views (repeatable; any may be left out)
    #[arg(long, value_name = "NAME=FILE", value_parser = assignment, required = true)]
    pub view: Vec<(String, String)>,
    /// A table with the model's covariates, and with its targets to score the predictions (repeatable)
    #[arg(long, value_name = "FILE")]
    pub clinical: Vec<String>,
    #[command(flatten)]
    pub overrides: Overrides,
    #[command(flatten)]
    pub destination: Destination,
}
