//! K-means of rows of length 1.

use polyome_cohort::seed::Seed;
use polyome_torch::{to_vec, unit_rows};
use rand::RngExt;
use rand_distr::weighted::WeightedIndex;
use tch::Tensor;

const STARTS: u64 = 4;
const MOST_ROUNDS: usize = 30;

/// Each row's cluster, from the best of several starts. A cluster may end up empty.
pub fn kmeans(rows: &Tensor, clusters: usize, seed: Seed) -> Tensor {
    let settle = |start: u64| {
        let (mut fit, mut labels) = rows.mm(&spread_out(rows, clusters, seed.numbered(start)).tr()).max_dim(1, false);
        for _ in 0..MOST_ROUNDS {
            let before = labels.shallow_clone();
            (fit, labels) = rows.mm(&unit_rows(&sums(rows, &labels, clusters)).tr()).max_dim(1, false);
            if labels.equal(&before) {
                break;
            }
        }
        (fit.sum(tch::Kind::Double).double_value(&[]), labels)
    };
    (0..STARTS).map(settle).max_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a start").1
}

/// Of each cluster's rows.
pub fn sums(rows: &Tensor, labels: &Tensor, clusters: usize) -> Tensor {
    labels.one_hot(clusters as i64).to_kind(rows.kind()).tr().mm(rows)
}

/// K-means++: each centre is a row, drawn by its squared distance from those so far.
fn spread_out(rows: &Tensor, clusters: usize, seed: Seed) -> Tensor {
    let mut generator = seed.generator();
    let mut distances = rows.select(1, 0).full_like(2.0);
    let mut centres = Vec::new();
    for _ in 0..clusters {
        let chances = WeightedIndex::new(to_vec(&distances.clamp_min(1e-9))).expect("they are positive");
        let centre = rows.get(generator.sample(chances) as i64);
        distances = distances.minimum(&(1.0 - rows.mv(&centre)));
        centres.push(centre);
    }
    Tensor::stack(&centres, 0)
}
