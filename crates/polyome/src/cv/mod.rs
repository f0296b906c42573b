//! Cross-validation of the default model beside its baselines.

mod job;
mod page;
mod tables;

use std::path::Path;

use polyome_cohort::Task;
use polyome_mae::Result;
use polyome_pipeline::{Comparison, Fold, FoldResult};
use polyome_torch::Precision;

use crate::{Coverage, Overview, Runner, Save};
pub use job::{CrossValidationJob, Shard};
pub use tables::comparison_table;

/// The result of [`cross_validate`](crate::cross_validate).
pub struct CrossValidation {
    /// For each target: each method's metrics, with their intervals.
    pub comparisons: Vec<Comparison>,
    /// The cohort's. A fold names its samples by their places here.
    pub samples: Vec<String>,
    pub folds: Vec<Fold>,
    /// For each fold: each method's predictions for its test samples.
    pub results: Vec<Vec<FoldResult>>,
    pub coverage: Coverage,
    pub overview: Overview,
    task: Task,
    precision: Precision,
}

impl Runner<'_> {
    /// See [`cross_validate`](crate::cross_validate).
    pub fn cross_validate(self) -> Result<CrossValidation> {
        let mut job = CrossValidationJob::new(self)?;
        job.open_checkpoints()?;
        job.run(Shard::ALL)?;
        Ok(job.finish()?.expect("every fold was run"))
    }
}

impl Save for CrossValidation {
    fn overview(&self) -> &Overview {
        &self.overview
    }

    fn write_tables(&self, folder: &Path) -> Result<()> {
        tables::write_scores(folder, &self.comparisons, &self.folds, self.precision)?;
        tables::write_predictions(folder, self)?;
        self.coverage.write(folder)
    }
}
