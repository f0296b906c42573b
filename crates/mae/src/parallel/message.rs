//! The interface between the training loop and the views.

use std::{collections::HashMap, sync::Arc};

use polyome_cohort::{Axes, Choices, Selection, seed::Seed};
use polyome_torch::{Precision, Tensors};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::{LoadedView, Result};

/// Every view's shards. With `V` views, rank `r` is replica `r / V` of view `r % V`.
pub trait Shards {
    fn replicas(&self) -> usize;

    /// Gives request `r` to the shard of rank `r`, and returns the replies in the same order.
    fn call(&mut self, requests: Vec<Request>) -> Result<Vec<Reply>>;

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
    fn replicas(&self) -> usize {
        S::replicas(self)
    }

    fn call(&mut self, requests: Vec<Request>) -> Result<Vec<Reply>> {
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

/// A view's other replicas.
pub trait Peers {
    /// Replaces the contiguous `tensor` with its sum over all replicas, the same to the bit on each.
    fn all_reduce(&mut self, tensor: &mut Tensor) -> Result<()>;
}

/// Samples are named by their place in the cohort. A shard gets only samples that it holds.
#[derive(Debug)]
pub enum Request {
    /// Read the view's file. Answered by [`Reply::Axes`].
    Describe,
    /// Answered by [`Reply::Aligned`].
    Align(Align),
    /// Fit the preprocessing and make a model, new or from a saved state. Answered by [`Reply::Prepared`].
    Begin {
        fit: String,
        plan: ViewPlan,
        training: Vec<u32>,
        /// The samples that the preprocessing is fitted on.
        fitting: Vec<u32>,
        /// A row `r` for each of `training`. Features are weighted by the lengths of the rows of `M' r`.
        contrasts: Option<Tensor>,
        state: Option<Tensors>,
    },
    /// Starts a step. Answered by the embedding.
    Embed(Embed),
    /// Completes it, and starts the `next`, so that a step costs one round trip. Answered by this shard's part of the
    /// reconstruction, network and mutual-information terms under `terms`, and by the next `embedding`.
    Step { gradient: Tensor, learning_rate: f64, next: Option<Embed> },
    /// `factor` has a row for each training sample. Answered, in its type, by `M' factor` over all replicas' rows,
    /// or with `and_back` by this shard's rows of `M M' factor`.
    Multiply { factor: Tensor, and_back: bool },
    /// Embed without noise, in f64, with exported weights.
    Evaluate { samples: Vec<u32>, weights: Tensors },
    /// Answered by what `Begin` needs to go on from here.
    Snapshot,
    /// Answered by the preprocessing and the weights.
    Export,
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

    pub(super) fn into_tensors(self) -> Option<Tensors> {
        if let Self::Tensors(tensors) = self { Some(tensors) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Align {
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

#[derive(Clone, Debug, Default)]
pub struct Aligned {
    pub features: Vec<String>,
    /// How many of them the file has.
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
    pub linked_features: u32,
    /// Of the whole view and its network, so the same on every replica.
    pub digest: u64,
    pub is_packed: bool,
}

/// How a shard prepared its training rows.
#[derive(Clone, Debug)]
pub struct Prepared {
    /// For each of them, among the features that were kept.
    pub observed_cells: Vec<u32>,
    pub choices: Choices,
    /// Whether a checkpoint of format 1 had the same preprocessing.
    pub is_as_in_format_1: bool,
    pub is_streamed: bool,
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
