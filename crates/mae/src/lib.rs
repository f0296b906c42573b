//! The Multi-view Factorization AutoEncoder.
//!
//! View `v` has data `M`, an embedding `X(v) = Encoder(M)` and a linear decoder `Y`. The loss is
//! `task + eta * reconstruction + alpha * network + beta * similarity - gamma * mutual information`; docs/method.md
//! defines each term. The first four have their gradients written out, so a default step builds no autograd graph.
//!
//! A [`Shard`] holds one view's model and its share of the rows. The training loop, [`Fit::run`], reaches the
//! shards through [`Shards`], whether they are in this process ([`LocalShards`]) or in others.
//!
//! ```
//! use polyome_cohort::{Layout, Task, ViewSource};
//! use polyome_mae::{Context, Fit, FitSettings, LocalShards, Streaming, Views};
//! use tch::Device;
//!
//! # let folder = tempfile::tempdir()?;
//! let path = folder.path().join("expression.csv");
//! std::fs::write(&path, "sample,EGFR,TP53\np1,0.5,1.0\np2,1.5,2.5\np3,0.2,0.1\n")?;
//! let mut shards = LocalShards::new([ViewSource::of(path)], Device::Cpu, Streaming::Auto);
//! let layout = Layout::settle(&Views::describe(&mut shards, 1)?, None)?;
//! let mut views = Views::align(&mut shards, vec![("expression".into(), None)], layout)?;
//!
//! let (settings, unsupervised, samples) = (FitSettings::default(), Task::default(), [0, 1, 2]);
//! let fit = Fit { name: "example", settings: &settings, task: &unsupervised, baseline: &[], training: &samples };
//! let fitted = fit.run(1.0, &mut views, Context { device: Device::Cpu, checkpoints: None, monitor: &() })?;
//! assert_eq!(fitted.model.predict(&mut views, &unsupervised, &samples)?.embeddings.size(), [3, 64]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod error;
mod fit;
mod memory;
mod message;
mod model;
mod outcome;
mod parameters;
mod probes;
mod settings;
mod shard;
mod shared;
mod stored;
mod tensors;
mod unit_rows;
mod view;
mod views;

pub use error::{Error, Result};
pub use fit::{Checkpoints, Context, Fit, Fitted, Identity, Monitor, Saved, StepRecord, differences};
pub use memory::MemoryEstimate;
pub use message::{Align, Aligned, Begun, Embed, Peers, Reply, Request, Shards, ViewPlan};
pub use model::{Member, Model, Prediction, Provenance, Schema, ViewSchema, design};
pub use outcome::Outcome;
pub use parameters::Parameters;
pub use settings::{FitSettings, Fusion, LossSettings, ModelSettings, TrainSettings};
pub use shard::{LoadedView, LocalShards, Place, Shard, Streaming};
pub use shared::{Batch, Mixture, Shared};
pub use stored::{FOLDER_FILES, Format, write_atomically};
pub use tensors::Tensors;
pub use view::{
    FrozenView, ViewData, ViewModel, add_preprocessing, dense_rows, read_preprocessing, read_projection_preprocessing,
};
pub use views::{Products, ViewSummary, Views};
