//! The Multi-view Factorization AutoEncoder and JIVE, for cohorts with several measurements (views) of the same patients.
//!
//! Each method takes a [`Dataset`], of files or of arrays, and [`Settings`]. It returns a typed result, which [`Save`]
//! writes as the folder that the command of the same name writes. Messages go to `tracing`,
//! and each result keeps its warnings. A [`Runner`] adds progress, interruption and checkpoints.
//!
//! ```
#![doc = include_str!("../examples/arrays.rs")]
//! ```
//!
//! A program that depends on this crate needs a build script of two lines, so that it finds libtorch:
//!
//! ```no_run
#![doc = include_str!("../../cli/build.rs")]
//! ```
//!
//! It should also call [`tune_process!`] beside its `main`. Without that, a run beside any busy process is many times slower.

mod check;
pub mod checkpoints;
pub mod cluster;
mod cohort;
mod cv;
mod decomposition;
mod explain;
mod factor;
pub mod files;
mod jive;
mod layout;
mod log;
mod methods;
mod model;
mod pack;
mod pages;
mod predict;
mod progress;
mod results;
mod runner;
mod settings;
mod study;
mod train;

pub use check::Check;
pub use cv::{CrossValidation, CrossValidationJob, Shard, comparison_table};
pub use decomposition::Factors;
pub use explain::{
    Attributions, Clusters, ColumnTest, ExplainOptions, Explanation, FeatureAttribution, FeatureImportance,
    FeatureNetwork, Imputation, ImputationTest, PatientEdge, PatientNetwork, SampleAttribution, TargetAttributions,
};
pub use factor::{FactorMethod, FactorOptions, Factorization};
pub use jive::{Decomposition, JiveOptions, LinkedPair, Links};
pub use methods::{check, cross_validate, explain, factor, jive, predict, project, train};
pub use model::{Loaded, Model, Projection, load};
pub use polyome_cohort::{
    Array, Column, ColumnKind, Dataset, Input, Note, SamplesIn, Scale, Split, Table, Transform, ViewSource, Zeros,
    simulate::Simulation,
};
pub use polyome_explain::{Association, Clustering, HiddenError, SupportedEdge};
pub use polyome_jive::{PartKind, RankTest};
pub use polyome_mae::{Error, Fusion, LossSettings, ModelSettings, Result, Schema, Streaming, TrainSettings};
pub use polyome_pipeline::{
    Baseline, Blend, Comparison, Control, CvSettings, Fold, FoldResult, Method, MethodRow, Recipe, Trial,
};
pub use polyome_stats::{HeldOut, Interval, Metrics, Predicted};
pub use polyome_torch::{ChosenDevice, DeviceRequest, Precision, tune_process};
pub use predict::{Prediction, Projected};
pub use progress::Progress;
pub use results::{Coverage, NamedMatrix, Overview, Performance, Predictions, RowNames, Save};
pub use runner::Runner;
pub use settings::{AdminSettings, CheckpointSettings, DataSettings, Layers, Settings};
pub use study::Study;
pub use train::Training;

/// For a program that looks after its own process and files.
pub mod process {
    pub use polyome_cohort::is_reading_guarded;
    pub use polyome_torch::{allocator::Reporting, write_atomically};
}
