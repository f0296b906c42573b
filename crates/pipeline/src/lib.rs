//! From training rows to the default model, and its cross-validation.
//!
//! A [`Problem`] says what is to be learnt from which rows. [`learn`] tunes the autoencoder and a ridge model on inner
//! folds, and blends them. [`train`] also adds what a stored model must know of its training data. A
//! [`CrossValidator`] repeats all of that within each fold, beside baselines and controls.

mod cv;
mod inner_folds;
mod learn;
mod linear;
mod memory;
mod predictions;
mod problem;
pub mod provenance;

pub use cv::{
    Baseline, Comparison, Control, CrossValidator, CvSettings, Fold, FoldDesign, FoldResult, Method, MethodRow,
};
pub use learn::{Blend, Learned, Recipe, Trial, learn, refit, train};
pub use memory::MemoryEstimate;
pub use predictions::{baseline_hazard, predictions};
pub use problem::{Lack, Problem, lack};

#[cfg(test)]
polyome_torch::tune_process!();
