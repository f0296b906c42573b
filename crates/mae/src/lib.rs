//! The Multi-view Factorization AutoEncoder.
//!
//! View `v` has data `M`, an embedding `X(v) = Encoder(M)` and a linear decoder `Y`. The loss is
//! `task + eta * reconstruction + alpha * network + beta * similarity - gamma * mutual information`; docs/method.md
//! defines each term. The first four have their gradients written out, so a default step builds no autograd graph.
//!
//! | Module | Its job |
//! |---|---|
//! | `model` | The encoders, decoders, fusion and head, while they train and once they are stored |
//! | `loss` | Each term with its gradient |
//! | `rows` | A worker's preprocessed training rows |
//! | `train` | The loop, its history and its checkpoints |
//! | `parallel` | Who holds which features and rows, the requests that the loop sends, and a worker's answers |
//!
//! A shard holds some features and some rows of one view, with their part of its model, and a worker has a [`ShardSet`].
//! The training loop, [`Fit::run`], has a [`ShardClient`], which reaches the shards through [`Shards`], whether they
//! are in this process ([`LocalShards`]) or in others.
//!
//! ```
//! use polyome_cohort::{Array, Layout, Task, ViewSource};
//! use polyome_mae::{Context, Fit, FitSettings, LocalShards, ShardClient, Streaming, WantedView, describe_views};
//! use tch::Device;
//!
//! let array = Array::new(["p1", "p2", "p3"], ["EGFR", "TP53"], vec![0.5, 1.0, 1.5, 2.5, 0.2, 0.1])?;
//! let source = ViewSource { array: Some(array.into()), ..ViewSource::default() };
//! let mut shards = LocalShards::new([source], Device::Cpu, Streaming::Auto);
//! let axes = describe_views(&mut shards, 1)?;
//! let layout = Layout::settle(&axes, None)?;
//! let wanted = vec![WantedView { name: "expression".into(), ..WantedView::default() }];
//! let mut client = ShardClient::align(Box::new(shards), wanted, axes, layout, false)?;
//!
//! let task = Task::default();
//! let samples = [0, 1, 2];
//! let fit = Fit { name: "example", settings: &FitSettings::default(), task: &task, baseline: &[], training: &samples };
//! let fitted = fit.run(1.0, &mut client, Context { device: Device::Cpu, checkpoints: None, monitor: &() })?;
//! assert_eq!(fitted.model.predict(&mut client, &task, &samples)?.embeddings.size(), [3, 64]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod loss;
mod model;
mod parallel;
mod rows;
mod settings;
mod train;

pub use error::{Error, Result};
pub use loss::{Batch, SIMILARITY_BLOCK, SharedTerms, TargetLoss};
pub use model::{
    BatchRequest, FrozenView, Member, Mixture, Model, Parameters, Pass, Prediction, Provenance, Schema, ViewModel,
    design, slices::join_weights,
};
pub use parallel::{
    Align, Aligned, Among, CohortMetadata, Embed, Links, LoadedView, LocalShards, MOST_WORKERS, Method, MethodCall,
    NewMethod, NoLinks, PendingSum, Place, Prepared, Products, Reply, Request, ShardClient, ShardId, ShardSet, Shards,
    Slice, Streaming, Subject, Team, ViewMetadata, ViewPlan, ViewSize, WantedView, WorkerLayout, Workers,
    concurrent_fits, describe_views, run_concurrently,
};
pub use rows::{TrainingRows, sparse_products_pay};
pub use settings::{FitSettings, Fusion, LossSettings, ModelSettings, TrainSettings, broken_rules};
pub use train::{
    Checkpoints, Context, Fit, FitKind, FitStart, Fitted, Identity, Monitor, Saved, StepRecord, differences, modernised,
};

#[cfg(test)]
polyome_torch::tune_process!();
