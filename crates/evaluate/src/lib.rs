//! Everything above a single fit: tuning, linear baselines, cross-validation, scores, and what a model has learnt.
//!
//! A [`Learner`] makes the default model from training rows, and a [`CrossValidation`] runs it beside its baselines.
//!
//! ```
//! let probabilities = [vec![0.9, 0.1], vec![0.6, 0.4], vec![0.2, 0.8]];
//! let scores = polyome_evaluate::class_scores(&probabilities, &[0, 1, 1]);
//! assert_eq!((scores["accuracy"], scores["auc"]), (2.0 / 3.0, 1.0));
//! ```

mod cv;
pub mod explain;
mod folds;
mod hazard;
mod learn;
mod linear;
pub mod patients;
pub mod provenance;
mod scores;
mod typical;

pub use cv::{Baseline, Comparison, Control, CrossValidation, Fold, FoldResult, Interval, Method, MethodRow};
pub use folds::assign_folds;
use folds::split_off;
pub use hazard::Hazard;
pub use learn::{Blend, Learned, Learner, Recipe, Trial};
pub use scores::{Predicted, Ranking, Scores, class_scores, concordance, likeliest, main_score};
pub use typical::{note_typical, unusual_rows};
