//! A fit across shards: who holds which rows, the requests that the loop sends, and a worker's answers.

mod active_fit;
mod client;
mod concurrent;
mod message;
mod metadata;
mod partition;
mod products;
mod worker;

pub use active_fit::{ActiveFit, Preparation, StepBatches};
pub use client::{ShardClient, WantedView, describe_views};
pub use concurrent::{concurrent_fits, run_concurrently};
pub use message::{Align, Aligned, Embed, Peers, Prepared, Reply, Request, Shards, ViewPlan};
pub use metadata::{CohortMetadata, ViewMetadata};
pub use products::Products;
pub use worker::{LoadedView, LocalShards, Place, Shard, Streaming};
