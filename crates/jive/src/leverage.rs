//! Components that rest on one sample. Such a sample is unusual in all its features, so no cell of it is an outlier.

use itertools::izip;
use polyome_torch::to_vec;
use tch::Tensor;

/// The share of a component's variance that no sample of so many has by chance.
const LONE_SHARE: f64 = 0.5;
const LEAST_JUDGED_SAMPLES: i64 = 30;

pub struct LoneSample {
    pub component: usize,
    pub row: usize,
    /// Of the component's variance.
    pub share: f64,
}

/// `scores` is samples x components, and may have NaN.
pub fn lone_samples(scores: &Tensor) -> Vec<LoneSample> {
    if scores.size()[0] < LEAST_JUDGED_SAMPLES {
        return vec![];
    }
    let squares = scores.nan_to_num(0.0, None, None).square();
    let (shares, rows) = (&squares / squares.sum_dim_intlist(0, true, None)).max_dim(0, false);
    let greatest = izip!(0.., to_vec(&rows), to_vec(&shares));
    let greatest = greatest.map(|(component, row, share)| LoneSample { component, row: row as usize, share });
    greatest.filter(|sample| sample.share > LONE_SHARE).collect()
}
