//! Missing cells and views, by ridge regression on the embeddings of the views that a sample has.
//!
//! A feature must not be predicted from an embedding that has seen it, since a missing one never was. So a view's
//! features are dealt into groups, and each group is regressed on embeddings made without it. Each pattern of views has
//! its own regression, with the penalty chosen by generalised cross-validation.

use std::{collections::HashMap, sync::Arc};

use itertools::Itertools;
use polyome_cohort::FeatureStatus;
use polyome_mae::{FrozenView, LoadedView, Prediction};
use polyome_torch::{Compute, to_vec};
use tch::Tensor;

use super::regression::Regression;

const GROUPS: i64 = 5;
/// Regressions that are remembered at a time.
const MOST_REMEMBERED: usize = 160;

/// For one view.
pub struct Imputer<'a> {
    index: usize,
    loaded: &'a LoadedView,
    frozen: &'a FrozenView,
    /// The samples that `prediction` has rows for.
    samples: &'a [u32],
    prediction: &'a Prediction,
    /// Views x 1 x latent, and views x 1 x 1.
    centres: Tensor,
    spreads: Tensor,
    groups: Vec<Regression>,
    rows: f64,
    /// The least and greatest z-score of each feature.
    bounds: [Tensor; 2],
    remembered: HashMap<(usize, Vec<bool>), Tensor>,
}

/// Root mean squared errors on cells that were hidden, beside those of filling in the training means.
#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct HiddenError {
    pub cells: u64,
    pub rmse_z: f64,
    pub mean_rmse_z: f64,
    pub rmse: f64,
    pub mean_rmse: f64,
}

impl<'a> Imputer<'a> {
    /// Fitted on those of `training` that have view number `index`.
    pub fn fit(
        index: usize,
        views: &'a [Arc<LoadedView>],
        frozen: &'a FrozenView,
        (samples, prediction): (&'a [u32], &'a Prediction),
        training: &[u32],
    ) -> Self {
        let (width, latent) = (frozen.preprocessing.inputs().len() as i64, prediction.views.size()[2]);
        let (size, zeros) = (views.len() as i64 * latent, |shape: &[i64]| Compute::EXACT.zeros(shape));
        let [known, present] =
            [&prediction.views, &prediction.presence].map(|all| all.index_select(1, &places(samples, training)));
        let counts = present.sum_dim_intlist(1, true, None).clamp_min(1.0);
        let centres = known.sum_dim_intlist(1, true, None) / &counts;
        let spreads =
            ((known - &centres) * present).square().sum_dim_intlist([1, 2].as_slice(), true, None) / counts / latent;
        let group =
            |first| Regression::new(Tensor::arange_start_step(first, width, GROUPS, tch::kind::INT64_CPU), size);
        let (groups, bounds) = ((0..GROUPS.min(width)).map(group).collect(), [zeros(&[width]), zeros(&[width])]);
        let (loaded, spreads, remembered) = (&*views[index], spreads.sqrt().clamp_min(1e-12), HashMap::new());
        let mut imputer = Self {
            index,
            loaded,
            frozen,
            samples,
            prediction,
            centres,
            spreads,
            groups,
            rows: 0.0,
            bounds,
            remembered,
        };
        frozen.blocks_of(&imputer.having(training)).for_each(|block| imputer.learn(block));
        imputer
    }

    fn having(&self, samples: &[u32]) -> Vec<u32> {
        samples.iter().copied().filter(|sample| self.loaded.view.samples.binary_search(sample).is_ok()).collect()
    }

    fn learn(&mut self, block: &[u32]) {
        let inputs = self.frozen.inputs(&self.loaded.view, block);
        let filled = inputs.nan_to_num(0.0, None, None);
        self.bounds = [self.bounds[0].minimum(&filled.amin(0, false)), self.bounds[1].maximum(&filled.amax(0, false))];
        self.rows += block.len() as f64;
        for index in 0..self.groups.len() {
            let (embeddings, _) = self.embeddings(index, block, &filled, true);
            self.groups[index].add(&embeddings, &inputs);
        }
    }

    /// Samples x (views * latent), and views x samples: which views those have.
    fn embeddings(&self, group: usize, block: &[u32], filled: &Tensor, uses_own: bool) -> (Tensor, Tensor) {
        let rows = places(self.samples, block);
        let [views, present] =
            [&self.prediction.views, &self.prediction.presence].map(|all| all.index_select(1, &rows));
        if uses_own {
            views.get(self.index as i64).copy_(&self.frozen.embed(&filled.index_fill(
                1,
                &self.groups[group].features,
                0.0,
            )));
        } else {
            let _ = present.get(self.index as i64).zero_();
        }
        (((views - &self.centres) / &self.spreads * &present).transpose(0, 1).flatten(1, 2), present.squeeze_dim(2))
    }

    /// Samples x inputs: each cell's z-score as if it were missing, or as if its whole view were.
    fn predict(&mut self, block: &[u32], inputs: &Tensor, uses_own: bool) -> Tensor {
        let (filled, mut predicted) = (inputs.nan_to_num(0.0, None, None), inputs.zeros_like());
        for group in 0..self.groups.len() {
            let (embeddings, present) = self.embeddings(group, block, &filled, uses_own);
            let flags = to_vec(&present.tr()).into_iter().map(|flag| flag > 0.0).collect_vec();
            let mut values = Compute::EXACT.zeros(&[block.len() as i64, self.groups[group].features.size()[0]]);
            for (pattern, rows) in flags.chunks(present.size()[0] as usize).zip(0_i64..).into_group_map() {
                if self.remembered.len() >= MOST_REMEMBERED {
                    self.remembered.clear();
                }
                let weights = self
                    .remembered
                    .entry((group, pattern.to_vec()))
                    .or_insert_with(|| self.groups[group].solve(pattern, self.rows));
                let rows = Tensor::from_slice(&rows);
                let _ = values.index_copy_(0, &rows, &embeddings.index_select(0, &rows).mm(weights));
            }
            let _ = predicted.index_copy_(1, &self.groups[group].features, &values);
        }
        predicted.clamp_tensor(Some(&self.bounds[0]), Some(&self.bounds[1]))
    }

    /// On samples that it was not fitted on: with a fifth of the cells hidden at a time, or with the whole view.
    pub fn hidden_error(&mut self, samples: &[u32], hides_view: bool) -> Option<HiddenError> {
        let others = self.prediction.presence.sum_dim_intlist(0, false, None).view(-1);
        let mut samples = self.having(samples);
        samples.retain(|sample| {
            !hides_view || others.double_value(&[self.samples.partition_point(|other| other < sample) as i64]) > 1.0
        });
        let (view, done, mut sums, mut cells) = (&self.loaded.view, &self.frozen.preprocessing, [0.0; 4], 0);
        for block in self.frozen.blocks_of(&samples) {
            let inputs = self.frozen.inputs(view, block);
            let [known, predicted] = [&inputs, &self.predict(block, &inputs, !hides_view)].map(to_vec);
            for (sample, (known, predicted)) in
                block.iter().zip(known.chunks(done.inputs().len()).zip(predicted.chunks(done.inputs().len())))
            {
                let row = view.row(view.samples.partition_point(|other| other < sample));
                let restore = done.restorer(&row);
                for (feature, &known, &guess) in
                    itertools::izip!(done.inputs(), known, predicted).filter(|cell| !cell.1.is_nan())
                {
                    let errors = [
                        guess - known,
                        known,
                        restore(feature, guess) - f64::from(row[feature]),
                        restore(feature, 0.0) - f64::from(row[feature]),
                    ];
                    sums.iter_mut().zip(errors).for_each(|(sum, error)| *sum += error * error);
                    cells += 1;
                }
            }
        }
        let [rmse_z, mean_rmse_z, rmse, mean_rmse] = sums.map(|sum| (sum / cells as f64).sqrt());
        (cells > 0).then_some(HiddenError { cells, rmse_z, mean_rmse_z, rmse, mean_rmse })
    }

    /// A row of all the view's features for each sample, in the file's units, with its observed cells as they were.
    /// A feature that is excluded or mostly missing stays NaN.
    pub fn complete(&mut self, block: &[u32]) -> Vec<Vec<f64>> {
        let (view, done) = (&self.loaded.view, &self.frozen.preprocessing);
        let predicted = to_vec(&self.predict(block, &self.frozen.inputs(view, block), true));
        let complete = |(sample, predicted): (&u32, &[f64])| {
            let row = view
                .samples
                .binary_search(sample)
                .map_or_else(|_| vec![f32::NAN; view.features.len()].into(), |row| view.row(row));
            let has_mean =
                |status: &FeatureStatus| matches!(status, FeatureStatus::Constant | FeatureStatus::LowVariance);
            let mut scores =
                done.status.iter().map(|status| if has_mean(status) { 0.0 } else { f64::NAN }).collect_vec();
            done.inputs().zip(predicted).for_each(|(feature, &score)| scores[feature] = score);
            let restore = done.restorer(&row);
            let cell = |(feature, (&value, score)): (usize, (&f32, f64))| {
                let is_missing = done.transformer.zeros.read(value).is_nan();
                if is_missing && !score.is_nan() { restore(feature, score) } else { value.into() }
            };
            row.iter().zip(scores).enumerate().map(cell).collect()
        };
        block.iter().zip(predicted.chunks(done.inputs().len())).map(complete).collect()
    }
}

/// Where each of `some` is in `all`.
fn places(all: &[u32], some: &[u32]) -> Tensor {
    Tensor::from_slice(&some.iter().map(|sample| all.partition_point(|other| other < sample) as i64).collect_vec())
}
