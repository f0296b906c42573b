//! Null distributions of eigenvalues, by permutation. Each permutation has its own seed, so the result depends neither
//! on the threads nor on the slices.

use itertools::Itertools;
use polyome_cohort::{Result, seed::Seed};
use polyome_torch::threads;
use tch::{Kind, Tensor};

use crate::{
    Views,
    algebra::{in_parallel, indices, polar, runs, spectrum, total, without},
    remainders::Remainder,
    shuffle::{Shuffle, random_order},
};

const LEVEL: f64 = 0.05;
/// A pass over a view serves several permutations: up to this many, whose results have up to this many cells.
const MOST_IN_BATCH: usize = 32;
const BATCH_CELLS: usize = 1 << 23;

/// Each permutation's values.
type Draws = Vec<Vec<f64>>;

pub struct Permutations<'a> {
    pub count: usize,
    pub seed: Seed,
    /// Called after each one.
    pub tick: &'a (dyn Fn() + Sync),
}

/// The upper quantile of each value.
pub fn quantiles(draws: &Draws) -> Vec<f64> {
    let place = (1.0 - LEVEL) * (draws.len() - 1) as f64;
    let quantile = |index: usize| {
        let sorted = draws.iter().map(|draw| draw[index]).sorted_by(f64::total_cmp).collect_vec();
        sorted[place as usize] + place.fract() * (sorted[place.ceil() as usize] - sorted[place as usize])
    };
    (0..draws[0].len()).map(quantile).collect()
}

/// Whether `R R'` is the smaller of it and `R' R`, whose eigenvalues are the same.
fn is_wide(remainder: &Remainder) -> bool {
    remainder.rows.len() <= remainder.features()
}

/// Each remainder's eigenvalues.
pub fn spectra(views: &mut Views, remainders: &[&Remainder]) -> Result<Vec<Vec<f64>>> {
    let wide = remainders.iter().copied().filter(|own| is_wide(own)).collect_vec();
    let mut grams = views.row_grams(&wide, &[Shuffle::None])?.into_iter();
    let of_remainder = |own: &&Remainder| {
        let found = if is_wide(own) { grams.next().map(|[gram, _]| gram) } else { None };
        let gram = found.map_or_else(|| views.feature_grams(&[own], &[Shuffle::None], None), Ok)?;
        Ok(spectrum(&gram.get(0)))
    };
    remainders.iter().map(of_remainder).collect()
}

impl Permutations<'_> {
    /// The permutations' seeds, in batches that give every thread as many. Each one's result has so many `cells`.
    pub fn batches(&self, cells: usize) -> impl Iterator<Item = Vec<Seed>> {
        let size = (BATCH_CELLS / cells.max(1)).clamp(1, MOST_IN_BATCH).next_multiple_of(threads());
        runs(0..self.count, size).map(|batch| batch.map(|number| self.seed.numbered(number as u64)).collect())
    }

    /// What `draw` gives from `inputs`, for each number up to `count`.
    pub fn draws(&self, inputs: &[Tensor], count: usize, draw: impl Fn(&[Tensor], i64) -> Vec<f64> + Sync) -> Draws {
        in_parallel(inputs, count, |inputs, number| {
            let values = draw(inputs, number as i64);
            (self.tick)();
            values
        })
    }

    /// The eigenvalues of views side by side: observed, and with each view's rows shuffled apart from the others'.
    pub fn joint(&self, views: &mut Views, remainders: &[&Remainder]) -> Result<(Vec<f64>, Vec<f64>)> {
        let (rows, features, count) = (views.rows(), views.features(), views.count());
        // For each view but the first.
        let orders = |seed: Seed| {
            let mut generator = seed.generator();
            (1..count).map(move |_| random_order(rows, &mut generator))
        };
        if rows <= features {
            let grams = views.row_grams(remainders, &[Shuffle::None])?.iter().map(|[own, _]| own.get(0)).collect_vec();
            // Shuffling the rows only reindexes a view's rows x rows matrix.
            let draws = self.draws(&grams, self.count, |grams, number| {
                let shuffled = grams[1..].iter().zip(orders(self.seed.numbered(number as u64))).map(|(gram, order)| {
                    let order = indices(order, gram.device());
                    // A symmetric matrix's columns are reordered faster as the rows of its transpose.
                    gram.index_select(0, &order).tr().contiguous().index_select(0, &order)
                });
                spectrum(&shuffled.fold(grams[0].copy(), |mut sum, gram| sum.g_add_(&gram)))
            });
            return Ok((spectrum(&total(grams)), quantiles(&draws)));
        }
        let shuffle = |seed: Seed| {
            let ends = (1..=count).map(|views| remainders[..views].iter().map(|own| own.features()).sum());
            Shuffle::WithinViews(ends.zip([(0..rows).collect()].into_iter().chain(orders(seed))).collect())
        };
        let mut draws = Vec::new();
        for seeds in self.batches(features * features) {
            let grams = views.feature_grams(remainders, &seeds.iter().copied().map(shuffle).collect_vec(), None)?;
            draws.extend(self.draws(&[grams], seeds.len(), |grams, number| spectrum(&grams[0].get(number))));
        }
        Ok((spectrum(&views.feature_grams(remainders, &[Shuffle::None], None)?.get(0)), quantiles(&draws)))
    }

    /// For each remainder, the shares of its eigenvalues with each feature shuffled by itself. It has been projected
    /// off the scores `taken`, and its rows may be centred. Each shuffle is treated alike, or noise would seem to
    /// have structure.
    pub fn individual(&self, views: &mut Views, remainders: &[&Remainder], taken: &Tensor) -> Result<Vec<Vec<f64>>> {
        let basis = |own: &Remainder| {
            polar(&taken.index_select(0, &indices(own.rows.iter().copied(), taken.device()))).to_kind(Kind::Float)
        };
        let wide = remainders.iter().copied().filter(|own| is_wide(own)).collect_vec();
        let cells = remainders.iter().map(|own| own.rows.len().min(own.features()).pow(2)).sum();
        let centres_rows = views.is_transposed;
        let mut draws = vec![Draws::new(); remainders.len()];
        for seeds in self.batches(cells) {
            let shuffles = seeds.into_iter().map(Shuffle::WithinFeatures).collect_vec();
            let mut row_grams = views.row_grams(&wide, &shuffles)?.into_iter();
            for (own, draws) in remainders.iter().zip(&mut draws) {
                let (features, basis) = (own.features() as f64, basis(own));
                draws.extend(
                    if is_wide(own)
                        && let Some([grams, totals]) = row_grams.next()
                    {
                        self.draws(&[grams, totals, basis], shuffles.len(), |inputs, number| {
                            let [gram, totals] = [0, 1].map(|input| inputs[input].get(number));
                            let gram = if centres_rows { gram - totals.mm(&totals.tr()) / features } else { gram };
                            shares(&without(&inputs[2], &without(&inputs[2], &gram).tr()))
                        })
                    } else {
                        let grams = views.feature_grams(&[own], &shuffles, Some(&basis))?;
                        self.draws(&[grams], shuffles.len(), |grams, number| {
                            let centred = |gram: Tensor, axis: i64| &gram - gram.mean_dim(axis, true, None);
                            let gram = grams[0].get(number);
                            shares(&if centres_rows { centred(centred(gram, 0), 1) } else { gram })
                        })
                    },
                );
            }
        }
        Ok(draws.iter().map(quantiles).collect())
    }
}

/// A symmetric matrix's eigenvalues, as shares of their sum.
fn shares(gram: &Tensor) -> Vec<f64> {
    let values = spectrum(gram);
    let sum = values.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    values.into_iter().map(|value| value / sum).collect()
}
