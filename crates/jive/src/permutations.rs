//! Null distributions of eigenvalues, by permutation. Each permutation has its own seed and runs on one thread, so
//! the result does not depend on the number of threads.

use std::convert::Infallible;

use itertools::Itertools;
use polyome_cohort::seed::Seed;
use polyome_torch::{side_by_side, threads};
use rand::{Rng, seq::SliceRandom};
use tch::{Kind, Tensor};

use crate::algebra::{indices, polar, spectrum, without};

const LEVEL: f64 = 0.05;
/// Features that are shuffled and multiplied at a time, in cells.
const BLOCK_CELLS: usize = 1 << 18;

pub struct Permutations<'a> {
    pub count: usize,
    pub seed: Seed,
    /// Called after each one.
    pub tick: &'a (dyn Fn() + Sync),
}

pub fn shuffled(rows: i64, like: &Tensor, generator: &mut impl Rng) -> Tensor {
    let mut order = (0..rows as usize).collect_vec();
    order.shuffle(generator);
    indices(order, like.device())
}

/// `M M'` or `M' M`, whichever is smaller. Their eigenvalues are the same.
pub fn small_gram(matrix: &Tensor) -> Tensor {
    if matrix.size()[0] <= matrix.size()[1] { matrix.mm(&matrix.tr()) } else { matrix.tr().mm(matrix) }
}

impl Permutations<'_> {
    /// The upper quantile of each of the values that `draw` gives from `inputs`.
    pub fn quantiles(&self, inputs: &[Tensor], draw: impl Fn(&[Tensor], Seed) -> Vec<f64> + Sync) -> Vec<f64> {
        let copies = (0..threads()).map(|_| inputs.iter().map(Tensor::shallow_clone).collect_vec());
        let Ok(draws) = side_by_side(copies.collect(), self.count, |inputs, number| {
            let values = draw(inputs, self.seed.numbered(number as u64));
            (self.tick)();
            Ok::<_, Infallible>(values)
        });
        let place = (1.0 - LEVEL) * (draws.len() - 1) as f64;
        let quantile = |index: usize| {
            let sorted = draws.iter().map(|draw| draw[index]).sorted_by(f64::total_cmp).collect_vec();
            sorted[place as usize] + place.fract() * (sorted[place.ceil() as usize] - sorted[place as usize])
        };
        (0..draws[0].len()).map(quantile).collect()
    }

    /// The eigenvalues of views side by side: observed, and with each view's rows shuffled apart from the others'.
    pub fn joint(&self, views: &[Tensor]) -> (Vec<f64>, Vec<f64>) {
        let rows = views[0].size()[0];
        // Shuffling the rows only reindexes a view's rows x rows matrix.
        let is_wide = rows <= views.iter().map(|view| view.size()[1]).sum();
        let inputs =
            views.iter().map(|view| if is_wide { view.mm(&view.tr()) } else { view.shallow_clone() }).collect_vec();
        let combine = |parts: &[Tensor]| match is_wide {
            true => spectrum(&parts[1..].iter().fold(parts[0].copy(), |mut sum, part| sum.g_add_(part))),
            false => spectrum(&small_gram(&Tensor::cat(parts, 1))),
        };
        let null = self.quantiles(&inputs, |inputs, seed| {
            let mut generator = seed.generator();
            let shuffle = |input: &Tensor| {
                let order = shuffled(rows, input, &mut generator);
                // A symmetric matrix's columns are reordered faster as the rows of its transpose.
                if is_wide {
                    input.index_select(0, &order).tr().contiguous().index_select(0, &order)
                } else {
                    input.index_select(0, &order)
                }
            };
            combine(&[inputs[0].shallow_clone()].into_iter().chain(inputs[1..].iter().map(shuffle)).collect_vec())
        });
        (combine(&inputs), null)
    }

    /// The shares of a view's eigenvalues with each feature shuffled by itself. The view has been projected off the
    /// scores `taken`, and its rows may be centred. Each shuffle is treated alike, or noise would seem to
    /// have structure.
    pub fn individual(&self, view: &Tensor, taken: &Tensor, centres_rows: bool) -> Vec<f64> {
        let rows = view.size()[0];
        let features = view.size()[1] as usize;
        let device = view.device();
        let mut by_feature = vec![0.0_f32; view.numel()];
        view.tr().copy_data(&mut by_feature, view.numel());
        let is_wide = rows as usize <= features;
        let block = if is_wide { BLOCK_CELLS.div_ceil(rows as usize) } else { features } * rows as usize;
        self.quantiles(&[polar(taken).to_kind(Kind::Float)], |inputs, seed| {
            let taken = &inputs[0];
            let mut generator = seed.generator();
            let mut cells = Vec::new();
            let sums = by_feature.chunks(block).map(|source| {
                source.clone_into(&mut cells);
                cells.chunks_mut(rows as usize).for_each(|feature| feature.shuffle(&mut generator));
                let shuffled = Tensor::from_slice(&cells).view([-1, rows]).to_device(device).tr();
                (
                    if is_wide { shuffled.mm(&shuffled.tr()) } else { shuffled.shallow_clone() },
                    shuffled.sum_dim_intlist(1, true, None),
                )
            });
            let (whole, totals) = sums.reduce(|a, b| (a.0 + b.0, a.1 + b.1)).expect("a view has a feature");
            let means = &totals * (f64::from(centres_rows) / features as f64);
            let values = spectrum(&match is_wide {
                true => without(taken, &without(taken, &(whole - totals.mm(&means.tr()))).tr()),
                false => small_gram(&without(taken, &(whole - means))),
            });
            let total = values.iter().sum::<f64>().max(f64::MIN_POSITIVE);
            values.into_iter().map(|value| value / total).collect()
        })
    }
}
