//! Cross-validation of the default model, its baselines and its controls, on the same folds.
//! Everything that is fitted, from the scaling to the tuning, sees only a fold's training rows.

mod comparison;
mod design;
mod fold_models;
mod jive;
mod method;

use polyome_cohort::{Groups, Task, seed::Seed};
use polyome_mae::{Checkpoints, Context, FitSettings, Result, ShardClient};
use polyome_stats::Predicted;
use polyome_torch::Tensors;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::predictions;
pub use comparison::{Comparison, MethodRow};
pub use design::{CvSettings, Fold, FoldDesign};
pub use method::{Baseline, Control, Method};

pub struct CrossValidator<'a> {
    pub settings: &'a FitSettings,
    pub cv: &'a CvSettings,
    pub task: &'a Task,
    pub groups: &'a Groups,
    pub samples: &'a [u32],
}

pub struct FoldResult {
    pub method: Method,
    /// For each target, of the fold's test samples.
    pub predicted: Vec<Predicted>,
    /// The mean squared error of the test samples' reconstructed z-scores, for the autoencoder and its controls.
    pub reconstruction: Option<f64>,
    /// Whether all of the fold's ridge models reached their optimum.
    pub converged: bool,
}

/// What the journal keeps of a fold, beside the logits.
#[derive(Serialize, Deserialize)]
struct Entries {
    /// Each with its reconstruction error.
    methods: Vec<(Method, Option<f64>)>,
    converged: bool,
}

impl CrossValidator<'_> {
    /// Runs the fold, unless the journal has it.
    pub fn run(&self, fold: &Fold, client: &mut ShardClient, context: Context) -> Result<Vec<FoldResult>> {
        let journal = context.once(&fold.name(), || fold_models::predict_with_each(self, fold, client, context))?;
        self.results(fold, journal)
    }

    /// The fold's results, if any shard has finished it.
    pub fn recall(&self, fold: &Fold, checkpoints: &Checkpoints) -> Result<Option<Vec<FoldResult>>> {
        checkpoints.finished(&fold.name())?.map(|journal| self.results(fold, journal)).transpose()
    }

    /// The labels that a method learns and is scored on.
    pub fn task_of(&self, method: &Method) -> Task {
        let mut task = self.task.clone();
        let mut donors = self.samples.to_vec();
        if *method == Method::Shuffled {
            donors.shuffle(&mut Seed(self.settings.seed).named("shuffled").generator());
        }
        for (target, real) in task.targets.iter_mut().zip(&self.task.targets) {
            self.samples
                .iter()
                .zip(&donors)
                .for_each(|(&sample, &donor)| target.values[sample as usize] = real.values[donor as usize]);
        }
        task
    }

    fn results(&self, fold: &Fold, (entries, logits): (Entries, Tensors)) -> Result<Vec<FoldResult>> {
        let result = |(index, (method, reconstruction)): (usize, (Method, _))| {
            let logits = logits.get(&index.to_string(), &[fold.test.len() as i64, self.task.outputs() as i64])?;
            let predicted = predictions(&self.task_of(&method).fitted_on(&fold.training), logits);
            Ok(FoldResult { method, predicted, reconstruction, converged: entries.converged })
        };
        entries.methods.into_iter().enumerate().map(result).collect()
    }
}
