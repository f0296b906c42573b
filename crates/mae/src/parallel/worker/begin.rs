//! The start of a fit on one shard: the preprocessing, the training rows, and a new model.

use std::sync::Arc;

use polyome_cohort::Preprocessing;
use polyome_torch::{Compute, has_shape, to_vec};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::{Shard, ViewFit, positions};
use crate::{Error, Peers, Prepared, Result, TrainingRows, ViewModel, ViewPlan};

/// On a CPU, a packed view that would take more than this is streamed.
const RESIDENT_BYTES: usize = 256 << 20;

/// Whether training rows are prepared batch by batch rather than kept on the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Streaming {
    #[default]
    Auto,
    Always,
    Never,
}

impl Streaming {
    pub fn applies(self, cells: usize, is_packed: bool, compute: &Compute) -> bool {
        match self {
            // libtorch does not say how much of a GPU is free, so we try for the rows and as much again.
            Self::Auto if compute.device.is_cuda() => {
                Tensor::f_empty([2 * cells as i64], (compute.data_kind, compute.device)).is_err()
            }
            Self::Auto => is_packed && cells * compute.data_kind.elt_size_in_bytes() > RESIDENT_BYTES,
            fixed => fixed == Self::Always,
        }
    }
}

impl Shard {
    pub(super) fn begin(
        &self,
        plan: ViewPlan,
        training: Vec<u32>,
        fitting: &[u32],
        contrasts: Option<Tensor>,
        peers: &mut dyn Peers,
    ) -> Result<(ViewFit, Prepared)> {
        let loaded = self.source.loaded()?;
        let view = loaded.view.clone();
        let rows = positions(&training, &loaded.view.samples)?;
        if plan.widths.is_empty() || contrasts.as_ref().is_some_and(|r| !has_shape(r, &[rows.len() as i64, -1])) {
            return Err(Error::unexpected("a fit without layers, or with contrasts for other rows"));
        }
        let fitting = positions(fitting, &view.samples)?;
        let fitted = Preprocessing::fit(&view, &fitting, &self.source.settings, &mut Replicas(peers))?;
        let preprocessing = Arc::new(fitted.preprocessing);
        let is_as_in_format_1 = fitted.is_as_in_format_1;

        let compute = Compute::new(self.device, plan.precision);
        let shape = [rows.len(), preprocessing.inputs().len()];
        let is_streamed = self.streaming.applies(shape[0] * shape[1], view.is_packed(), &compute);
        let shared = preprocessing.clone();
        let read_row = Arc::new(move |row: usize, scaled: &mut Vec<f64>| shared.apply(&view.row(rows[row]), scaled));
        let mut data = TrainingRows::new(shape, read_row, contrasts.as_ref(), is_streamed, compute);
        let feature_weights =
            data.contrast_products.take().map(|products| feature_weights(products, peers)).transpose()?;

        let observed_cells = std::mem::take(&mut data.observed_cells);
        let choices = preprocessing.choices();
        let prepared = Prepared { observed_cells, choices, is_as_in_format_1, is_streamed };
        let network = loaded.network.as_ref().map(|network| network.among(preprocessing.inputs()));
        let network =
            network.map(|network| if plan.is_rewired { network.rewired(plan.seed.named("rewiring")) } else { network });
        let laplacian = network.filter(|network| network.edge_count() > 0).map(|network| network.laplacian());
        let model = ViewModel::new(plan, data, feature_weights, laplacian.as_ref());
        Ok((ViewFit { preprocessing, training, model, open_step: None }, prepared))
    }
}

struct Replicas<'a>(&'a mut dyn Peers);

impl polyome_cohort::Peers for Replicas<'_> {
    fn sum_over_replicas(&mut self, own: Vec<f64>) -> polyome_cohort::Result<Vec<f64>> {
        let mut sums = Tensor::from_slice(&own);
        self.0.all_reduce(&mut sums).map_err(|error| polyome_cohort::Error::Lost(error.to_string()))?;
        Ok(to_vec(&sums))
    }

    fn gather_slices(&mut self, own: Vec<f64>) -> polyome_cohort::Result<Vec<Vec<f64>>> {
        Ok(vec![own])
    }

    fn slice(&self) -> usize {
        0
    }
}

/// Each feature's association with the target, scaled to a mean square of 1.
fn feature_weights(mut products: Tensor, peers: &mut dyn Peers) -> Result<Tensor> {
    peers.all_reduce(&mut products)?;
    // The small addend makes the weights equal where no feature has any association.
    let squares = products.square().sum_dim_intlist(1, true, None) + 1e-12;
    Ok((&squares / squares.mean(None)).sqrt())
}
