//! The start of a fit on one shard: the preprocessing, the training rows, and a new model.

use std::sync::Arc;

use itertools::Itertools;
use polyome_cohort::{Network, Peers, Preprocessing};
use polyome_torch::{Compute, has_shape, release_free_memory};
use serde::{Deserialize, Serialize};
use tch::Tensor;

use super::{Shard, ViewFit, positions};
use crate::{Among, Error, Links, Prepared, Result, Team, TrainingRows, ViewModel, ViewPlan, rows::SparseSource};

/// On a CPU, a packed or sparse view that would take more than this is streamed.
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
    /// A view `is_compact` if it is packed or sparse, so that its dense rows would be most of the memory.
    pub fn applies(self, cells: usize, is_compact: bool, compute: &Compute) -> bool {
        match self {
            // libtorch does not say how much of a GPU is free, so we try for the rows and as much again.
            Self::Auto if compute.device.is_cuda() => {
                Tensor::f_empty([2 * cells as i64], (compute.data_kind, compute.device)).is_err()
            }
            Self::Auto => is_compact && cells * compute.data_kind.elt_size_in_bytes() > RESIDENT_BYTES,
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
        links: &mut dyn Links,
    ) -> Result<(ViewFit, Prepared)> {
        let loaded = self.source.loaded()?;
        let team = &mut loaded.team(links);
        let view = loaded.view.clone();
        let rows = positions(&training, &loaded.view.samples)?;
        if plan.widths.is_empty() || contrasts.as_ref().is_some_and(|r| !has_shape(r, &[rows.len() as i64, -1])) {
            return Err(Error::unexpected("a fit without layers, or with contrasts for other rows"));
        }
        let fitted = Preprocessing::fit(&view, &positions(fitting, &view.samples)?, &self.source.settings, team)?;
        let preprocessing = Arc::new(fitted.preprocessing);
        let is_as_in_format_1 = fitted.is_as_in_format_1;

        let compute = Compute::new(self.device, plan.precision);
        let shape = [rows.len(), preprocessing.inputs().len()];
        let depths = preprocessing.transformer.depths(&view, &rows, team)?;
        let is_streamed = self.streaming.applies(shape[0] * shape[1], view.is_packed() || view.is_sparse(), &compute);
        // Dense rows that are kept are multiplied as fast as sparse ones are prepared and multiplied.
        let sparse =
            is_streamed.then(|| SparseSource::new(view.clone(), preprocessing.clone(), &rows, &depths, &compute));
        let shared = preprocessing.clone();
        let read_row =
            move |row: usize, scaled: &mut Vec<f64>| shared.apply_at_depth(&view.row(rows[row]), depths[row], scaled);
        let mut data = match sparse.flatten() {
            Some(source) => TrainingRows::sparse(shape[0], source, contrasts.as_ref(), compute),
            None => TrainingRows::new(shape, Arc::new(read_row), contrasts.as_ref(), is_streamed, compute),
        };
        let feature_weights =
            data.contrast_products.take().map(|products| feature_weights(products, team)).transpose()?;

        let observed_cells = std::mem::take(&mut data.observed_cells);
        let choices = preprocessing.choices();
        let prepared = Prepared { observed_cells, inputs: shape[1] as u32, choices, is_as_in_format_1, is_streamed };
        let network = loaded.network.as_ref().filter(|_| plan.network + plan.mutual_information > 0.0);
        let network = network.map(|network| among_inputs(network, &preprocessing, team)).transpose()?;
        let network =
            network.map(|network| if plan.is_rewired { network.rewired(plan.seed.named("rewiring")) } else { network });
        let model = ViewModel::new(plan, data, feature_weights, network.as_ref(), team)?;
        drop(network);
        release_free_memory();
        Ok((ViewFit { loaded: loaded.clone(), preprocessing, training, model, open_step: None }, prepared))
    }
}

/// Those of all slices.
fn among_inputs(network: &Network, preprocessing: &Preprocessing, team: &mut Team) -> Result<Network> {
    let own = preprocessing.inputs().map(|feature| (team.place.features().start + feature) as f64).collect_vec();
    Ok(network.among(team.gather_slices(own)?.concat().into_iter().map(|feature| feature as usize)))
}

/// Each feature's association with the target, scaled to a mean square of 1 over the whole view.
fn feature_weights(products: Tensor, team: &mut Team) -> Result<Tensor> {
    // The small addend makes the weights equal where no feature has any association.
    let squares = team.all_reduce(Among::Replicas, products)?.square().sum_dim_intlist(1, true, None) + 1e-12;
    let mean = Tensor::cat(&team.all_gather(Among::Slices, &squares)?, 0).mean(None);
    Ok((squares / mean).sqrt())
}
