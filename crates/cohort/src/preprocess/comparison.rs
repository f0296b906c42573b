//! New samples beside the training ones, as far as a view's preprocessing remembers those.

use itertools::izip;
use rayon::prelude::*;

use super::{Preprocessing, profile::Tally};
use crate::{Scale, View};

/// Fewer cells than this show nothing about their kind.
const LEAST_CELLS: f64 = 20.0;
/// Rows that are summed together.
const PART_ROWS: usize = 256;
/// A cohort is shifted if its features' means have moved by this many standard deviations, beyond chance.
const SHIFT: f64 = 0.25;
/// The mean of `n` samples has variance `1 / n`. Correlated features move together, so chance can give this many times that.
const CHANCE: f64 = 5.0;
/// It is also shifted if its standard deviation has changed by this factor, in enough samples.
const STRETCH: f64 = 1.5;
const LEAST_STRETCHED_ROWS: f64 = 20.0;

/// Why values cannot be of the kind that was trained on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mismatch {
    NotCounts,
    Negative,
    /// This share of the non-zero cells is far outside its feature's training values.
    OutOfRange(f64),
}

pub struct Comparison {
    /// For each row, the weight of the features that it has, over that of an average training row.
    pub coverage: Vec<f64>,
    pub mismatch: Option<Mismatch>,
    /// The root mean square move of the features' means, in standard deviations, if that is more than chance.
    pub shift: Option<f64>,
    /// The standard deviation over the training samples', if that is far from 1.
    pub stretch: Option<f64>,
}

#[derive(Default)]
struct Sums {
    coverage: Vec<f64>,
    /// For each input: its count, sum and sum of squares.
    powers: Vec<[f64; 3]>,
    tally: Tally,
    cells: f64,
    far: f64,
}

impl Preprocessing {
    /// `weights` say how much each input matters. Only the rows that `is_new` picks count in the shift and the stretch.
    pub fn compare(&self, view: &View, weights: &[f64], is_new: impl Fn(usize) -> bool + Sync) -> Comparison {
        let rows: Vec<_> = (0..view.samples.len()).collect();
        let parts: Vec<_> = rows.par_chunks(PART_ROWS).map(|rows| self.sums(view, rows, weights, &is_new)).collect();
        let sums = parts.into_iter().reduce(Sums::merged).unwrap_or_default();
        let usual: f64 =
            self.inputs().zip(weights).map(|(feature, weight)| weight * self.features[feature].observed).sum();
        let coverage = sums.coverage.iter().map(|own| if usual > 0.0 { own / usual } else { 1.0 }).collect();

        let (mut moved, mut by_chance, mut before, mut now) = (0.0, 0.0, 0.0, 0.0);
        for (input, &[count, sum, squares]) in self.inputs.iter().zip(&sums.powers).filter(|(_, sums)| sums[0] > 0.0) {
            let (mean, variance) = (sum / count, (self.features[input.feature].deviation * input.factor).powi(2));
            moved += count * mean * mean;
            by_chance += variance;
            before += count * variance;
            now += squares - count * mean * mean;
        }
        let stretch = (now / (before - by_chance)).sqrt();
        let is_stretched = before >= LEAST_STRETCHED_ROWS * by_chance && stretch.ln().abs() > STRETCH.ln();
        Comparison {
            coverage,
            mismatch: self.mismatch(&sums),
            shift: (moved > SHIFT * SHIFT * before + CHANCE * by_chance).then(|| (moved / before).sqrt()),
            stretch: is_stretched.then_some(stretch),
        }
    }

    fn sums(&self, view: &View, rows: &[usize], weights: &[f64], is_new: impl Fn(usize) -> bool) -> Sums {
        let mut sums = Sums { powers: vec![[0.0; 3]; self.inputs.len()], ..Sums::default() };
        let mut scores = vec![];
        for &index in rows {
            let row = view.row(index);
            let counts = f64::from(is_new(index));
            let mut coverage = 0.0;
            self.apply(&row, &mut scores);
            let cells = izip!(&scores, &self.inputs, weights, &mut sums.powers);
            for (&score, input, weight, powers) in cells.filter(|(score, ..)| !score.is_nan()) {
                let cell = row[input.feature];
                coverage += weight;
                sums.cells += 1.0;
                sums.tally = sums.tally.with(cell.into());
                sums.far += f64::from(cell != 0.0 && score.abs() > input.limit * input.factor / 2.0);
                powers.iter_mut().zip([1.0, score, score * score]).for_each(|(sum, term)| *sum += counts * term);
            }
            sums.coverage.push(coverage);
        }
        sums
    }

    fn mismatch(&self, &Sums { tally, cells, far, .. }: &Sums) -> Option<Mismatch> {
        // As z-scores, a sparse view's non-zero cells can all be far out even in training.
        let judged = if self.scale == Scale::Feature { tally.non_zero.max(cells / 2.0) } else { tally.non_zero };
        match () {
            () if tally.non_zero < LEAST_CELLS => None,
            () if self.kind.is_non_negative && tally.negative > 0.1 * tally.non_zero => Some(Mismatch::Negative),
            () if self.kind.is_counts && tally.small >= LEAST_CELLS && tally.whole < 0.1 * tally.small => {
                Some(Mismatch::NotCounts)
            }
            () if far > 0.5 * judged => Some(Mismatch::OutOfRange(far / tally.non_zero)),
            () => None,
        }
    }
}

impl Sums {
    fn merged(mut self, other: Self) -> Self {
        self.coverage.extend(other.coverage);
        self.powers.iter_mut().flatten().zip(other.powers.iter().flatten()).for_each(|(sum, term)| *sum += term);
        Self {
            tally: self.tally.merged(other.tally),
            cells: self.cells + other.cells,
            far: self.far + other.far,
            ..self
        }
    }
}
