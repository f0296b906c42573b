//! Each feature's mean and standard deviation, without its outliers.

use super::{outliers::Window, training::Training, transform::Transformer};
use crate::Result;

/// A spread below this share of the mean is the rounding of a constant in f32.
const CONSTANT: f64 = 1e-6;
/// A rare feature is scaled so that its non-zero cells get about this score, not the tens that z-scores would give.
const RARE_SCORE: f64 = 3.0;
const SUMS: usize = 6;

#[derive(Clone, Copy, Default)]
pub struct Moments {
    pub observed: f64,
    /// Whether any cell was beyond the window.
    pub has_outliers: bool,
    pub mean: f64,
    /// No cell within the window is further than this from the mean.
    pub bound: f64,
    /// Exactly 0 for a constant.
    pub deviation: f64,
    /// The same, unless the feature's variance lies in a few cells.
    pub spread: f64,
}

pub fn moments(training: &mut Training, transformer: &Transformer, windows: &[Window]) -> Result<Vec<Moments>> {
    // The commonest case gets a loop without branches.
    let sums = if transformer.is_identity() {
        training.sums(windows, |_| |_, cell| cell.into(), terms)?
    } else {
        training.sums(windows, |depth| transformer.reader(depth), terms)?
    };
    let of_feature = |(&[observed, inside, first, second, fourth, sixteenth], window): (&[f64; SUMS], &Window)| {
        let count = if window.keeps_outliers { observed } else { inside }.max(1.0);
        let shift = first / count;
        let (mean, deviation) = (window.middle + shift, (second / count - shift * shift).max(0.0).sqrt());
        // This is the size of the cells that hold the variance: 1.7 deviations if normal, and 1 for any 0/1 feature.
        let extent = (fourth / second).sqrt();
        let varies = deviation > CONSTANT * mean.abs().max(shift.abs());
        let (deviation, spread) = if varies { (deviation, deviation.max(extent / RARE_SCORE)) } else { (0.0, 0.0) };
        Moments {
            observed,
            has_outliers: inside < observed,
            mean,
            bound: sixteenth.powf(1.0 / 16.0) + shift.abs(),
            deviation,
            spread,
        }
    };
    Ok(sums.iter().zip(windows).map(of_feature).collect())
}

#[inline]
fn terms(value: f64, window: &Window) -> [f64; SUMS] {
    let distance = value - window.middle;
    let is_observed = !value.is_nan();
    let is_inside = distance.abs() <= window.reach;
    let outside = if is_observed && window.keeps_outliers { window.reach.copysign(distance) } else { 0.0 };
    let distance = if is_inside { distance } else { outside };
    let square = distance * distance;
    [is_observed.into(), is_inside.into(), distance, square, square * square, square.powi(8)]
}
