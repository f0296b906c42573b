//! Permutations of a matrix that is held feature by feature. None depends on where the matrix was cut.

use itertools::Itertools;
use polyome_cohort::seed::Seed;
use rand::{Rng, seq::SliceRandom};
use serde::{Deserialize, Serialize};
use tch::{Device, Tensor};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Shuffle {
    None,
    /// Each feature by itself, seeded by its place.
    WithinFeatures(Seed),
    /// For views side by side: where each one's features end, and the order of its rows.
    WithinViews(Vec<(usize, Vec<usize>)>),
}

/// A run of features in main memory, which threads can share.
#[derive(Clone, Copy)]
pub struct Stripe<'a> {
    /// Feature after feature.
    pub cells: &'a [f32],
    pub rows: usize,
    /// The place of the first.
    pub first: usize,
}

pub fn random_order(rows: usize, generator: &mut impl Rng) -> Vec<usize> {
    let mut order = (0..rows).collect_vec();
    order.shuffle(generator);
    order
}

/// The cells of an f32 matrix, row after row.
pub fn cells_of(matrix: Tensor) -> Vec<f32> {
    let mut cells = vec![0.0; matrix.numel()];
    matrix.copy_data(&mut cells, matrix.numel());
    cells
}

impl Shuffle {
    /// Features x rows.
    pub fn apply(&self, Stripe { cells, rows, first }: Stripe, device: Device) -> Tensor {
        let mut shuffled = cells.to_vec();
        for (place, feature, source) in itertools::izip!(first.., shuffled.chunks_mut(rows), cells.chunks(rows)) {
            match self {
                Self::None => break,
                Self::WithinFeatures(seed) => feature.shuffle(&mut seed.numbered(place as u64).generator()),
                Self::WithinViews(views) => {
                    let (_, order) = &views[views.partition_point(|(end, _)| *end <= place)];
                    feature.iter_mut().zip(order).for_each(|(cell, &row)| *cell = source[row]);
                }
            }
        }
        Tensor::from_slice(&shuffled).view([-1, rows as i64]).to_device(device)
    }
}
