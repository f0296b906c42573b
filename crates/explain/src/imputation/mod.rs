//! Missing cells and views, by ridge regression on the embeddings of the views that a sample has.
//!
//! A feature must not be predicted from an embedding that has seen it, since a missing one never was. So a view's
//! features are dealt into groups, and each group is regressed on embeddings made without it. Each pattern of views has
//! its own regression, with the penalty chosen by generalised cross-validation.

mod regression;

use std::{collections::HashMap, rc::Rc, sync::Arc};

use itertools::Itertools;
use polyome_cohort::{FeatureStatus, View};
use polyome_mae::{FrozenView, LoadedView, Prediction};
use polyome_torch::{Compute, positions_in, to_vec};
use tch::Tensor;

use regression::Regression;

const GROUPS: i64 = 5;
/// Regressions that are remembered at a time.
const MOST_REMEMBERED: usize = 160;

/// A cohort, with a model's first member and what that makes of it.
pub struct EmbeddedCohort {
    pub views: Vec<Arc<LoadedView>>,
    pub frozen: Vec<FrozenView>,
    /// Those that `prediction` has rows for.
    pub samples: Vec<u32>,
    pub prediction: Prediction,
}

/// Regressions that have been solved, by their group and their pattern of views.
type Remembered = HashMap<(usize, Vec<bool>), Tensor>;

/// For one view.
pub struct Imputer {
    cohort: Rc<EmbeddedCohort>,
    index: usize,
    /// Views x 1 x latent, and views x 1 x 1.
    centres: Tensor,
    spreads: Tensor,
    groups: Vec<Regression>,
    rows: f64,
    /// The least and greatest z-score of each feature.
    bounds: [Tensor; 2],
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

impl EmbeddedCohort {
    /// Those of `samples` that have the view.
    pub fn having(&self, view: usize, samples: &[u32]) -> Vec<u32> {
        samples.iter().copied().filter(|&sample| self.views[view].view.has_sample(sample)).collect()
    }

    /// The views' embeddings of these samples, and their presence.
    fn rows(&self, samples: &[u32]) -> [Tensor; 2] {
        let rows = positions_in(&self.samples, samples);
        [&self.prediction.views, &self.prediction.presence].map(|all| all.index_select(1, &rows))
    }
}

impl Imputer {
    /// Fitted on those of `training` that have view number `index`.
    pub fn fit(cohort: &Rc<EmbeddedCohort>, index: usize, training: &[u32]) -> Self {
        let width = cohort.frozen[index].preprocessing.inputs().len() as i64;
        let [known, present] = cohort.rows(training);
        let (views, latent) = (known.size()[0], known.size()[2]);
        let counts = present.sum_dim_intlist(1, true, None).clamp_min(1.0);
        let centres = known.sum_dim_intlist(1, true, None) / &counts;
        let variances =
            ((known - &centres) * present).square().sum_dim_intlist([1, 2].as_slice(), true, None) / counts / latent;
        let features = |first| Tensor::arange_start_step(first, width, GROUPS, tch::kind::INT64_CPU);
        let mut imputer = Self {
            cohort: cohort.clone(),
            index,
            centres,
            spreads: variances.sqrt().clamp_min(1e-12),
            groups: (0..GROUPS.min(width)).map(|first| Regression::new(features(first), views * latent)).collect(),
            rows: 0.0,
            bounds: [(); 2].map(|()| Compute::EXACT.zeros(&[width])),
        };
        cohort.frozen[index].blocks_of(&cohort.having(index, training)).for_each(|block| imputer.learn(block));
        imputer
    }

    fn view(&self) -> &View {
        &self.cohort.views[self.index].view
    }

    fn frozen(&self) -> &FrozenView {
        &self.cohort.frozen[self.index]
    }

    fn learn(&mut self, block: &[u32]) {
        let inputs = self.frozen().inputs(self.view(), block);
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
        let [views, present] = self.cohort.rows(block);
        if uses_own {
            views.get(self.index as i64).copy_(&self.frozen().embed(&filled.index_fill(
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
    fn predict(&self, block: &[u32], inputs: &Tensor, uses_own: bool, remembered: &mut Remembered) -> Tensor {
        let filled = inputs.nan_to_num(0.0, None, None);
        let mut predicted = inputs.zeros_like();
        for group in 0..self.groups.len() {
            let (embeddings, present) = self.embeddings(group, block, &filled, uses_own);
            let flags = to_vec(&present.tr()).into_iter().map(|flag| flag > 0.0).collect_vec();
            let mut values = Compute::EXACT.zeros(&[block.len() as i64, self.groups[group].features.size()[0]]);
            for (pattern, rows) in flags.chunks(present.size()[0] as usize).zip(0_i64..).into_group_map() {
                if remembered.len() >= MOST_REMEMBERED {
                    remembered.clear();
                }
                let weights = remembered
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
    pub fn hidden_error(&self, samples: &[u32], hides_view: bool) -> Option<HiddenError> {
        let others = self.cohort.prediction.presence.sum_dim_intlist(0, false, None).view(-1);
        let mut samples = self.cohort.having(self.index, samples);
        samples.retain(|sample| {
            !hides_view
                || others.double_value(&[self.cohort.samples.partition_point(|other| other < sample) as i64]) > 1.0
        });
        let view = self.view();
        let done = &self.frozen().preprocessing;
        let mut sums = [0.0; 4];
        let mut cells = 0;
        let mut remembered = Remembered::new();
        for block in self.frozen().blocks_of(&samples) {
            let inputs = self.frozen().inputs(view, block);
            let [known, predicted] = [&inputs, &self.predict(block, &inputs, !hides_view, &mut remembered)].map(to_vec);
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

    /// A row of all the view's features for each of the cohort's samples, in the file's units, with its observed cells
    /// as they were. A feature that is excluded or mostly missing stays NaN. The rows are made as they are taken.
    pub fn completed_rows(&self) -> impl Iterator<Item = Vec<f64>> {
        let mut remembered = Remembered::new();
        self.frozen().blocks_of(&self.cohort.samples).flat_map(move |block| self.complete(block, &mut remembered))
    }

    fn complete(&self, block: &[u32], remembered: &mut Remembered) -> Vec<Vec<f64>> {
        let view = self.view();
        let done = &self.frozen().preprocessing;
        let predicted = to_vec(&self.predict(block, &self.frozen().inputs(view, block), true, remembered));
        let complete = |(sample, predicted): (&u32, &[f64])| {
            let row = view.row_of(*sample).unwrap_or_else(|| vec![f32::NAN; view.features.len()].into());
            let has_mean =
                |status: &FeatureStatus| matches!(status, FeatureStatus::Constant | FeatureStatus::LowVariance);
            let mut z_scores =
                done.status.iter().map(|status| if has_mean(status) { 0.0 } else { f64::NAN }).collect_vec();
            done.inputs().zip(predicted).for_each(|(feature, &z_score)| z_scores[feature] = z_score);
            let restore = done.restorer(&row);
            let cell = |(feature, (&value, z_score)): (usize, (&f32, f64))| {
                let is_missing = done.transformer.zeros.read(value).is_nan();
                if is_missing && !z_score.is_nan() { restore(feature, z_score) } else { value.into() }
            };
            row.iter().zip(z_scores).enumerate().map(cell).collect()
        };
        block.iter().zip(predicted.chunks(done.inputs().len())).map(complete).collect()
    }
}
