//! The Multi-view Factorization AutoEncoder.
//!
//! View `v` has data `M`, an embedding `X(v) = Encoder(M)` and a linear decoder `Y`. The loss is
//! `task + eta * reconstruction + alpha * network + beta * similarity`; docs/method.md defines each term.
//! Every gradient is written out, so a step builds no autograd graph.
//!
//! A [`Shard`] holds one view's model and its share of the rows. The training loop, [`Fit::run`], reaches the
//! shards through [`Shards`], whether they are in this process ([`LocalShards`]) or in others.

mod error;
mod fit;
mod memory;
mod message;
mod model;
mod parameters;
mod settings;
mod shard;
mod shared;
mod stored;
mod tensors;
mod unit_rows;
mod view;
mod views;

pub use error::{Error, Result};
pub use fit::{Checkpoints, Fit, Fitted, Identity, Monitor, StepRecord, differences};
pub use memory::MemoryEstimate;
pub use message::{Align, Aligned, Begun, Peers, Reply, Request, Shards, ViewPlan};
pub use model::{Model, Prediction, Schema, TargetSchema, ViewSchema};
pub use parameters::Parameters;
pub use settings::{FitSettings, Fusion, LossSettings, ModelSettings, TrainSettings};
pub use shard::{LocalShards, Place, Shard, Streaming};
pub use shared::{Batch, Shared};
pub use stored::{Format, write_atomically};
pub use tensors::Tensors;
pub use view::{ViewData, ViewModel, add_preprocessing, read_preprocessing};
pub use views::{ViewSummary, Views};
