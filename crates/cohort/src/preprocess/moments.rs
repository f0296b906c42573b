//! Each feature's count, mean and standard deviation over the training rows of all replicas.

use itertools::{Itertools, izip};
use rayon::prelude::*;

use super::transform::{Profile, Transformer};
use crate::View;

/// The rows are summed in this many parts whatever the threads, so that the rounding is always the same.
const PARTS: usize = 8;
/// A spread below this share of the mean is the rounding of a constant in f32.
const CONSTANT: f64 = 1e-6;

pub struct Training<'a, Total> {
    pub view: &'a View,
    pub rows: &'a [usize],
    pub total: Total,
}

pub struct Moments {
    pub count: Vec<f64>,
    pub mean: Vec<f64>,
    /// Exactly 0 for a constant.
    pub spread: Vec<f64>,
}

impl<E, Total: FnMut(Vec<f64>) -> Result<Vec<f64>, E>> Training<'_, Total> {
    /// With `within`, only of the cells that lie within so many spreads of earlier means, and without a profile.
    pub fn moments(
        &mut self,
        transformer: &Transformer,
        within: Option<(&Moments, f64)>,
    ) -> Result<(Moments, Profile), E> {
        let (view, features) = (self.view, self.view.features.len());
        let (origin, reach) = within.map_or_else(
            || (vec![0.0; features], vec![f64::INFINITY; features]),
            |(earlier, spreads)| (earlier.mean.clone(), earlier.spread.iter().map(|spread| spread * spreads).collect()),
        );
        let sum_part = |rows: &[usize]| {
            let (mut sums, mut values) = (vec![0.0; 3 * features + Profile::SUMS], Vec::new());
            let [counts, firsts, seconds, profile] = sums
                .get_disjoint_mut([
                    0..features,
                    features..2 * features,
                    2 * features..3 * features,
                    3 * features..3 * features + Profile::SUMS,
                ])
                .expect("they do not overlap");
            for row in rows.iter().map(|&row| view.row(row)) {
                transformer.apply(&row, &mut values);
                for (value, origin, reach, count, first, second) in
                    izip!(&values, &origin, &reach, &mut *counts, &mut *firsts, &mut *seconds)
                {
                    // False for a missing cell too.
                    let counts = (value - origin).abs() <= *reach;
                    let deviation = if counts { value - origin } else { 0.0 };
                    (*count, *first, *second) =
                        (*count + f64::from(counts), *first + deviation, *second + deviation * deviation);
                }
                if within.is_none() {
                    profile.iter_mut().zip(Profile::of_row(&row)).for_each(|(sum, part)| *sum += part);
                }
            }
            sums
        };
        let parts: Vec<_> = self.rows.par_chunks(self.rows.len().div_ceil(PARTS).max(1)).map(sum_part).collect();
        let ours = (0..3 * features + Profile::SUMS).map(|index| parts.iter().map(|part| part[index]).sum()).collect();
        let sums = (self.total)(ours)?;

        let moments = (0..features).map(|feature| {
            let [count, first, second] = [0, 1, 2].map(|power| sums[power * features + feature]);
            let shift = first / count.max(1.0);
            let (mean, spread) = (origin[feature] + shift, (second / count.max(1.0) - shift * shift).max(0.0).sqrt());
            (count, mean, if spread > CONSTANT * mean.abs().max(shift.abs()) { spread } else { 0.0 })
        });
        let (count, mean, spread) = moments.multiunzip();
        Ok((
            Moments { count, mean, spread },
            Profile::from_sums(std::array::from_fn(|index| sums[3 * features + index])),
        ))
    }
}

impl Moments {
    /// Takes the trimmed moments, except where the outliers are all that varies, as in a rare mutation.
    /// Returns whether any cell was trimmed.
    pub fn adopt(&mut self, trimmed: &Self) -> bool {
        let mut any = false;
        for feature in (0..self.count.len()).filter(|&feature| trimmed.spread[feature] > 0.0) {
            any |= trimmed.count[feature] < self.count[feature];
            (self.count[feature], self.mean[feature], self.spread[feature]) =
                (trimmed.count[feature], trimmed.mean[feature], trimmed.spread[feature]);
        }
        any
    }
}
