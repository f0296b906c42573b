//! The flags of `explain`.

use std::path::PathBuf;

use clap::Args;
use polyome::ExplainOptions;

use super::{
    Destination, Overrides,
    values::{assignment, time_and_event},
};

#[derive(Args)]
pub struct Explain {
    /// The output folder of `train`
    pub run: PathBuf,
    #[command(flatten)]
    pub destination: Destination,
    /// The nearest samples that each one is linked to
    #[arg(long, value_name = "K", default_value_t = ExplainOptions::default().neighbours)]
    pub neighbours: usize,
    /// The number of clusters [default: the best of 2 to 10]
    #[arg(long, value_name = "K")]
    pub clusters: Option<usize>,
    /// How many features count as the top ones, of a target and of each sample
    #[arg(long, value_name = "N", default_value_t = ExplainOptions::default().top)]
    pub top: usize,
    /// Refits, each without a fifth of the training samples, that show how stable the top features are
    #[arg(long, value_name = "R", default_value_t = ExplainOptions::default().refits)]
    pub refits: usize,
    /// Write the imputed views even if they have over 50 million cells
    #[arg(long)]
    pub impute: bool,
    /// Also test the clusters against this survival time and its event (repeatable)
    #[arg(long, value_name = "TIME,EVENT", value_parser = time_and_event)]
    pub survival: Vec<String>,
    /// Where a view's file is, if it has moved since the run (repeatable)
    #[arg(long, value_name = "NAME=FILE", value_parser = assignment)]
    pub view: Vec<(String, String)>,
    /// The clinical table, if it has moved or the run had none (repeatable)
    #[arg(long, value_name = "FILE")]
    pub clinical: Vec<String>,
    #[command(flatten)]
    pub overrides: Overrides,
}

impl Explain {
    pub fn options(&self) -> ExplainOptions {
        let Self { neighbours, clusters, top, refits, impute, .. } = *self;
        ExplainOptions { neighbours, clusters, top, refits, impute, survival: self.survival.clone() }
    }
}
