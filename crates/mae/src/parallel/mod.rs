//! A fit across workers: who holds which features and rows, the requests that the loop sends, and a worker's answers.

mod active_fit;
mod client;
mod concurrent;
mod layout;
mod message;
mod metadata;
mod method;
mod partition;
mod products;
mod team;
mod worker;

pub use active_fit::{ActiveFit, Preparation, StepBatches};
pub use client::{ShardClient, WantedView, describe_views};
pub use concurrent::{concurrent_fits, run_concurrently};
pub use layout::{MOST_WORKERS, Slice, ViewSize, WorkerLayout, Workers};
pub use message::{Align, Aligned, Embed, Prepared, Reply, Request, ShardId, Shards, ViewPlan};
pub use metadata::{CohortMetadata, ViewMetadata};
pub use method::{Method, MethodCall, NewMethod};
pub use products::Products;
pub use team::{Among, Links, NoLinks, PendingSum, Place, Subject, Team};
pub use worker::{LoadedView, LocalShards, ShardSet, Streaming};
