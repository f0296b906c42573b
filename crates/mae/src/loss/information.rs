//! The mutual-information term, `|G * K|^2`, where `K` is the normalised mutual information, `2 I / (H + H)`, between
//! reconstructed features. `G` has norm 1, so this is the mean of `K^2` over edges drawn in proportion to `G^2`.
//!
//! Each feature is standardised within the batch and cut at the normal sextiles. The bins' walls are sigmoids, which
//! makes the estimate differentiable. This is the one term whose gradient comes from autograd.

use itertools::Itertools;
use polyome_cohort::{Laplacian, seed::Seed};
use polyome_torch::Compute;
use rand::RngExt;
use rand_distr::weighted::WeightedIndex;
use tch::Tensor;

const WALLS: [f64; 5] = [-0.9674, -0.4307, 0.0, 0.4307, 0.9674];
/// The width of a wall, in standard deviations.
const SOFTNESS: f64 = 0.05;
/// A network with more edges than this is sampled at each step.
const EDGES_PER_STEP: usize = 256;

pub struct InformationTerm {
    edges: Vec<[i64; 2]>,
    /// Each edge's part of `|G|^2`.
    shares: Vec<f64>,
    chooser: WeightedIndex<f64>,
    seed: Seed,
    compute: Compute,
}

/// The gradients are those of the term itself.
pub struct Information {
    pub value: Tensor,
    pub to_embedding: Tensor,
    /// The features that `to_features` has a row for.
    pub features: Tensor,
    pub to_features: Tensor,
}

impl InformationTerm {
    /// The network has an edge.
    pub fn new(laplacian: &Laplacian, seed: Seed, compute: Compute) -> Self {
        let upper = laplacian.cells().filter(|&(row, column, _)| column as usize > row);
        let (edges, shares): (_, Vec<_>) =
            upper.map(|(row, column, value)| ([row as i64, column.into()], 2.0 * value.powi(2))).unzip();
        Self { edges, chooser: WeightedIndex::new(&shares).expect("the shares sum to 1"), shares, seed, compute }
    }

    pub fn evaluate(&self, embedding: &Tensor, decoder: &Tensor, step: u64) -> Information {
        let (chosen, shares) = if self.edges.len() <= EDGES_PER_STEP {
            (self.edges.clone(), self.shares.clone())
        } else {
            let drawn = self.seed.numbered(step).generator().sample_iter(&self.chooser).take(EDGES_PER_STEP);
            (drawn.map(|edge| self.edges[edge]).collect(), vec![(EDGES_PER_STEP as f64).recip(); EDGES_PER_STEP])
        };
        let features = chosen.iter().flatten().copied().sorted_unstable().dedup().collect_vec();
        let end = |side: usize| {
            let places = chosen.iter().map(|edge| features.partition_point(|&feature| feature < edge[side]) as i64);
            self.compute.indices(&places.collect_vec())
        };
        let [first, second] = [end(0), end(1)];
        let features = self.compute.indices(&features);
        let leaves = [embedding.detach(), decoder.index_select(0, &features)].map(|leaf| leaf.set_requires_grad(true));
        let bins = soft_bins(&leaves[1].mm(&leaves[0].tr()));
        let similarity = normalised_information(&bins.index_select(0, &first), &bins.index_select(0, &second));
        let value = similarity.square().dot(&self.compute.upload(&shares));
        let gradients = Tensor::run_backward(&[&value], &leaves, false, false);
        Information {
            value: value.detach(),
            to_embedding: gradients[0].shallow_clone(),
            features,
            to_features: gradients[1].shallow_clone(),
        }
    }
}

/// From features x samples to features x bins x samples.
fn soft_bins(values: &Tensor) -> Tensor {
    let centred = values - values.mean_dim(1, true, None);
    let z_scores = &centred * ((centred.square().mean_dim(1, true, None) + 1e-12).rsqrt() / SOFTNESS);
    let walls = Tensor::from_slice(&WALLS).to_kind(values.kind()).to_device(values.device()).view([-1, 1]) / SOFTNESS;
    // Clamped, because far tails would be denormal numbers, which are very slow.
    let above = (z_scores.unsqueeze(1) - walls).clamp(-15.0, 15.0).sigmoid();
    let ends = z_scores.detach().unsqueeze(1);
    Tensor::cat(&[ends.ones_like(), above.shallow_clone()], 1) - Tensor::cat(&[above, ends.zeros_like()], 1)
}

fn normalised_information(first: &Tensor, second: &Tensor) -> Tensor {
    let joint = first.bmm(&second.transpose(1, 2)) / first.size()[2].max(1);
    let entropy = |chances: Tensor| -(&chances * (&chances + 1e-12).log()).sum_dim_intlist(1, false, None);
    let apart = entropy(joint.sum_dim_intlist(1, false, None)) + entropy(joint.sum_dim_intlist(2, false, None));
    (&apart - entropy(joint.flatten(1, 2))) * 2.0 / (apart + 1e-12)
}

#[cfg(test)]
mod tests {
    use polyome_cohort::Network;
    use polyome_torch::to_vec;
    use rand_distr::StandardNormal;

    use super::*;

    fn normal(seed: u64, rows: i64, columns: i64) -> Tensor {
        let values = Seed(seed).generator().sample_iter::<f64, _>(StandardNormal).take((rows * columns) as usize);
        Tensor::from_slice(&values.collect_vec()).view([rows, columns])
    }

    fn by_histogram(pair: &Tensor) -> f64 {
        let z_scores = (pair - pair.mean_dim(1, true, None)) / pair.std_dim(1, false, true);
        let bins = [0, 1]
            .map(|row| to_vec(&z_scores.get(row)).iter().map(|z| WALLS.partition_point(|wall| wall < z)).collect_vec());
        let entropy = |cells: Vec<usize>| {
            cells
                .iter()
                .counts()
                .values()
                .map(|&count| count as f64 / cells.len() as f64)
                .map(|p| -p * p.ln())
                .sum::<f64>()
        };
        let apart = entropy(bins[0].clone()) + entropy(bins[1].clone());
        2.0 * (apart - entropy(bins[0].iter().zip(&bins[1]).map(|(a, b)| a * 10 + b).collect())) / apart
    }

    #[test]
    fn the_estimate_agrees_with_a_histogram() {
        let x = normal(1, 1, 5000);
        let noise = normal(2, 1, 5000);
        for y in [noise.copy(), &x + &noise, &x * -2.0 + &noise, x.square() + &noise * 0.5] {
            let pair = Tensor::cat(&[&x, &y], 0);
            let bins = soft_bins(&pair).split(1, 0);
            let (soft, hard) = (normalised_information(&bins[0], &bins[1]).double_value(&[0]), by_histogram(&pair));
            assert!((soft - hard).abs() < 0.002 + 0.07 * hard, "{soft} and {hard}");
        }
    }

    #[test]
    fn the_gradient_matches_finite_differences_with_all_edges_or_a_sample() {
        for features in [6, 40] {
            let edges = (0..features).tuple_combinations().map(|(a, b)| (a, b, f64::from(a + b))).collect();
            let term =
                InformationTerm::new(&Network::new(features as usize, edges).laplacian(), Seed(0), Compute::EXACT);
            let embedding = normal(1, 50, 3);
            let decoder = normal(2, features.into(), 3);
            let nudges = (normal(3, 50, 3) * 1e-6, normal(4, features.into(), 3) * 1e-6);
            let at = |sign: f64| term.evaluate(&(&embedding + &nudges.0 * sign), &(&decoder + &nudges.1 * sign), 1);
            let found = at(0.0);
            let slope = (found.to_embedding * &nudges.0).sum(None)
                + (found.to_features * nudges.1.index_select(0, &found.features)).sum(None);
            let ratio = (slope * 2.0 / (at(1.0).value - at(-1.0).value)).double_value(&[]);
            assert!((ratio - 1.0).abs() < 1e-5, "{ratio}");
        }
    }
}
