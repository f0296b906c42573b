//! All that a decomposition asks of a view. Each answer is a sum or a concatenation over slices of its features.

use std::ops::Range;

use polyome_cohort::{Error, Result};
use polyome_torch::Tensors;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::shuffle::Shuffle;

/// In a request: `Q`, which every slice gets whole.
pub const SCORES: &str = "scores";
/// In a request `L`, and in an answer whatever else has a row for each feature. The rest of an answer is summed.
pub const BY_FEATURE: &str = "by_feature";
pub const PRODUCT: &str = "product";
/// A sum of squares.
pub const ENERGY: &str = "energy";
pub const TOTALS: &str = "totals";
pub const NEGATIVES: &str = "negatives";

/// What each feature is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Origin {
    Mean,
    Zero,
    Lowest,
}

/// Features are named by their place in the whole view. The remainder is `X - Q L'` in f32, with zeros for missing cells.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Operation {
    /// Comes first. Gives each feature's origin, the energy about it, and each row's total of observed cells. Unless
    /// the origin is the mean, it also counts the features that have negatives.
    Centre(Origin),
    /// Comes second, and divides by this.
    Scale(f64),
    /// Sets the missing cells to those of `Q L'`.
    Fill,
    /// `X' Q`, and the energy, filled cells included.
    Project,
    /// `X L`.
    Times,
    /// `X X' Q`, for a complete view. A solver's steps are near one another, which makes them cheaper.
    GramTimes { is_step: bool },
    /// On the observed cells: the energy of `X - Q L'`, and each component's total.
    Shares,
    /// Some cells in f64, with NaN for the missing ones. The features ascend.
    Cells { rows: Vec<usize>, features: Vec<usize> },
    /// Each feature's energy in the remainder.
    Profile,
    /// Some of the remainder.
    Remainder { rows: Vec<usize>, features: Range<usize> },
    /// For each shuffle `S` of these rows of the remainder: `S S'`, and each row's total. Each shuffle's are under the last's.
    Grams { rows: Vec<usize>, shuffles: Vec<Shuffle> },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Request {
    operation: Operation,
    /// The place of the slice's first feature.
    first: usize,
    /// They travel beside the rest.
    #[serde(skip)]
    pub tensors: Tensors,
}

impl Request {
    pub(crate) fn new(operation: Operation) -> Self {
        Self { operation, first: 0, tensors: Tensors::default() }
    }

    pub(crate) fn with_scores(self, scores: &Tensor) -> Self {
        self.with(SCORES, scores)
    }

    pub(crate) fn with_loadings(self, loadings: &Tensor) -> Self {
        self.with(BY_FEATURE, loadings)
    }

    fn with(mut self, name: &str, tensor: &Tensor) -> Self {
        self.tensors.0.insert(name.into(), tensor.shallow_clone());
        self
    }

    /// A view's request, for the slice with these features.
    pub(crate) fn narrowed(&self, features: &Range<usize>) -> Self {
        let mut own = Self { first: features.start, ..self.clone() };
        own.tensors.0.get_mut(BY_FEATURE).into_iter().for_each(|all| *all = crate::algebra::part(all, 0, features));
        own
    }

    pub(crate) fn into_parts(self) -> (Operation, usize, Tensors) {
        (self.operation, self.first, self.tensors)
    }
}

pub fn named<const N: usize>(tensors: [(&str, Tensor); N]) -> Tensors {
    Tensors(tensors.into_iter().map(|(name, tensor)| (name.into(), tensor)).collect())
}

pub fn operand(tensors: &Tensors, name: &str) -> Result<Tensor> {
    let found = tensors.0.get(name).map(Tensor::shallow_clone);
    found.ok_or_else(|| Error::Lost(format!("a peer broke the protocol: a message without its {name}")))
}
