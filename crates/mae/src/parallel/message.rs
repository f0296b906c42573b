//! The interface between the training loop and the views.

use std::{collections::HashMap, sync::Arc};

use polyome_cohort::{Axes, Choices, Selection, seed::Seed};
use polyome_torch::{Precision, Tensors};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::{LoadedView, MethodCall, Place, Result, Workers};

/// A worker has at most one shard of each view.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ShardId {
    pub rank: usize,
    pub view: usize,
}

impl ShardId {
    pub fn of(place: &Place) -> Self {
        Self { rank: place.rank(), view: place.view }
    }
}

/// Every worker's shards.
pub trait Shards {
    fn workers(&self) -> Workers;

    /// Returns the replies in the order of the requests. Those are of one kind, and a worker's come in order of view.
    fn call(&mut self, requests: Vec<(ShardId, Request)>) -> Result<Vec<Reply>>;

    /// A shard whose process has been told to stop, and waits for a checkpoint.
    fn leaving(&self) -> Option<String> {
        None
    }

    /// Shards on the same data for another fit at the same time, where fits can share a processor's cores.
    fn fork(&self) -> Option<Box<dyn Shards + Send>> {
        None
    }

    /// Each view's values, if they are all in this process.
    fn loaded(&self) -> Option<Vec<Arc<LoadedView>>> {
        None
    }
}

impl<S: Shards + ?Sized> Shards for &mut S {
    fn workers(&self) -> Workers {
        S::workers(self)
    }

    fn call(&mut self, requests: Vec<(ShardId, Request)>) -> Result<Vec<Reply>> {
        S::call(self, requests)
    }

    fn leaving(&self) -> Option<String> {
        S::leaving(self)
    }

    fn fork(&self) -> Option<Box<dyn Shards + Send>> {
        S::fork(self)
    }

    fn loaded(&self) -> Option<Vec<Arc<LoadedView>>> {
        S::loaded(self)
    }
}

/// Samples are named by their place in the cohort. A shard gets only samples that it holds.
#[derive(Debug)]
pub enum Request {
    /// Read the view's file, and keep its values if they will all be needed here. Answered by [`Reply::Axes`].
    Describe { keeps_values: bool },
    /// Answered by [`Reply::Aligned`].
    Align(Align),
    /// Fit the preprocessing and make a new model. Answered by [`Reply::Prepared`].
    Begin {
        fit: String,
        plan: ViewPlan,
        training: Vec<u32>,
        /// The samples that the preprocessing is fitted on.
        fitting: Vec<u32>,
        /// A row `r` for each of `training`. Features are weighted by the lengths of the rows of `M' r`.
        contrasts: Option<Tensor>,
    },
    /// Go on from this part of a saved state. Answered by [`Reply::Done`].
    Restore(Tensors),
    /// Starts a step. A view's first slice answers with the embedding, and the others with [`Reply::Done`].
    Embed(Embed),
    /// Completes it, and starts the `next`, so that a step costs one round trip. Answered by this shard's part of the
    /// reconstruction, network and mutual-information terms under `terms`, and on a first slice by the next `embedding`.
    Step { gradient: Tensor, learning_rate: f64, next: Option<Embed> },
    /// `factor` has a row for each training sample. Answered, in its type, by `M' factor` over all replicas' rows,
    /// or with `and_back` by this shard's rows of `M M' factor`.
    Multiply { factor: Tensor, and_back: bool },
    /// Embed without noise, in f64, with its part of exported weights. Answered as `Embed` is.
    Evaluate { samples: Vec<u32>, weights: Tensors },
    /// Answered by the weights that this shard updates, and their optimizer's state.
    Snapshot,
    /// Answered by the preprocessing and the weights.
    Export,
    /// For the worker's [`Method`](crate::Method). Answered by [`Reply::Tensors`].
    Method(MethodCall),
}

pub const TERMS: &str = "terms";
pub const EMBEDDING: &str = "embedding";

#[derive(Debug)]
pub struct Embed {
    pub step: u64,
    pub samples: Vec<u32>,
    /// The samples of the step after.
    pub upcoming: Vec<u32>,
    /// Of the whole batch.
    pub observed_cells: u64,
}

#[derive(Debug)]
pub enum Reply {
    Done,
    Axes(Axes),
    Aligned(Aligned),
    Prepared(Prepared),
    Tensor(Tensor),
    Tensors(Tensors),
}

impl Reply {
    pub(super) fn into_tensor(self) -> Option<Tensor> {
        if let Self::Tensor(tensor) = self { Some(tensor) } else { None }
    }

    pub(super) fn into_optional_tensor(self) -> Option<Option<Tensor>> {
        if let Self::Done = self { Some(None) } else { self.into_tensor().map(Some) }
    }

    pub(super) fn into_tensors(self) -> Option<Tensors> {
        if let Self::Tensors(tensors) = self { Some(tensors) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Align {
    pub place: Place,
    pub samples: Vec<String>,
    pub selection: Selection,
    /// The view's ids that are spelt differently in `samples`, with their places there.
    pub respelt: HashMap<String, u32>,
    /// A trained model's features, to use instead of the file's.
    pub features: Option<Vec<String>>,
}

impl Align {
    /// The place in the cohort of each of a view's sample ids.
    pub fn places_of(&self, ids: &[String]) -> impl Iterator<Item = Option<u32>> {
        ids.iter().map(|id| self.respelt.get(id).copied().or_else(|| Some(self.samples.binary_search(id).ok()? as u32)))
    }
}

/// Apart from the `features` and the `sparse_cells`, every slice says the same.
#[derive(Clone, Debug, Default)]
pub struct Aligned {
    pub features: Vec<String>,
    /// How many of the view's the file has.
    pub found_features: u32,
    /// Of those.
    pub excluded_features: u32,
    pub repeated_features: u32,
    /// The samples that this shard holds, and the number of observed cells of each.
    pub samples: Vec<u32>,
    pub observed_cells: Vec<u32>,
    /// The mean of those cells.
    pub levels: Vec<f32>,
    /// Of those cells.
    pub checksums: Vec<u64>,
    pub network_edges: u64,
    /// What it holds in memory for them.
    pub network_links: u64,
    pub linked_features: u32,
    /// Of the whole view, and of that with its network, so the same on every shard.
    pub values_digest: u64,
    pub digest: u64,
    pub is_packed: bool,
    /// How many cells this shard stores, if it keeps no zeros.
    pub sparse_cells: Option<u64>,
}

/// How a shard prepared its training rows.
#[derive(Clone, Debug)]
pub struct Prepared {
    /// For each of them, among the features that were kept.
    pub observed_cells: Vec<u32>,
    /// How many of its features the model reads.
    pub inputs: u32,
    pub choices: Choices,
    /// Whether a checkpoint of format 1 had the same preprocessing.
    pub is_as_in_format_1: bool,
    pub is_streamed: bool,
}

impl Prepared {
    /// Makes this the account of one more slice of the view too.
    pub(super) fn add_slice(&mut self, other: &Self) {
        self.observed_cells.iter_mut().zip(&other.observed_cells).for_each(|(own, other)| *own += other);
        self.choices.status_counts.iter_mut().zip(other.choices.status_counts).for_each(|(own, other)| *own += other);
        self.inputs += other.inputs;
        self.is_as_in_format_1 &= other.is_as_in_format_1;
        self.is_streamed |= other.is_streamed;
    }
}

/// What a view needs to know of a fit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ViewPlan {
    pub seed: Seed,
    pub precision: Precision,
    /// The hidden layers' widths, then the embedding's.
    pub widths: Vec<u32>,
    pub reconstruction: f64,
    pub network: f64,
    pub mutual_information: f64,
    /// Whether to replace the network with a random one of the same degrees.
    pub is_rewired: bool,
    pub noise: f64,
    pub weight_decay: f64,
}
