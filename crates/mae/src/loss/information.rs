//! The mutual-information term, `|G * K|^2`, where `K` is the normalised mutual information, `2 I / (H + H)`, between
//! reconstructed features. `G` has norm 1, so this is the mean of `K^2` over edges drawn in proportion to `G^2`.
//!
//! Each feature is standardised within the batch and cut at the normal sextiles. The bins' walls are sigmoids, which
//! makes the estimate differentiable. This is the one term whose gradient comes from autograd.

use std::ops::Range;

use itertools::Itertools;
use polyome_cohort::{EdgeSampler, seed::Seed};
use polyome_torch::Compute;
use tch::Tensor;

use crate::{Among, Result, Team};

const WALLS: [f64; 5] = [-0.9674, -0.4307, 0.0, 0.4307, 0.9674];
/// The width of a wall, in standard deviations.
const SOFTNESS: f64 = 0.05;

pub struct InformationTerm {
    edges: EdgeSampler,
    /// The features whose rows of the decoder this shard updates.
    own_features: Range<usize>,
    seed: Seed,
    compute: Compute,
}

impl InformationTerm {
    pub fn new(edges: EdgeSampler, own_features: Range<usize>, seed: Seed, compute: Compute) -> Self {
        Self { edges, own_features, seed, compute }
    }

    /// Adds `weight` times the gradients to this shard's rows of the embedding and of the decoder. Returns its part of
    /// the term. That needs the whole batch and a few features of any slice, so every shard gathers those and repeats it.
    pub fn add(
        &self,
        embedding: &Tensor,
        decoder: &Tensor,
        step: u64,
        weight: f64,
        [to_embedding, to_decoder]: [&mut Tensor; 2],
        team: &mut Team,
    ) -> Result<Tensor> {
        let parts = team.all_gather(Among::Replicas, embedding)?;
        let batch = Tensor::cat(&parts, 0);
        if batch.size()[0] < 2 {
            return Ok(self.compute.zeros(&[]));
        }
        let (edges, shares): (Vec<_>, Vec<_>) = self.edges.draw(self.seed.numbered(step)).into_iter().unzip();
        let features = edges.iter().flatten().map(|&end| end as usize).sorted_unstable().dedup().collect_vec();
        let place = |feature: usize| features.partition_point(|&other| other < feature);
        let own = place(self.own_features.start)..place(self.own_features.end);
        let own_rows = features[own.clone()].iter().map(|feature| (feature - self.own_features.start) as i64);
        let own_rows = self.compute.indices(&own_rows.collect_vec());
        let rows = Tensor::cat(&team.all_gather(Among::All, &decoder.index_select(0, &own_rows))?, 0);

        let leaves = [batch, rows].map(|leaf| leaf.set_requires_grad(true));
        let bins = soft_bins(&leaves[1].mm(&leaves[0].tr()));
        let [first, second] = [0, 1].map(|side| {
            let places = edges.iter().map(|edge| place(edge[side] as usize) as i64);
            bins.index_select(0, &self.compute.indices(&places.collect_vec()))
        });
        let value = normalised_information(&first, &second).square().dot(&self.compute.upload(&shares));
        let gradients = Tensor::run_backward(&[&value * weight], &leaves, false, false);

        let before = parts[..team.place.replica].iter().map(|part| part.size()[0]).sum();
        *to_embedding += gradients[0].narrow(0, before, embedding.size()[0]);
        let _ = to_decoder.index_add_(0, &own_rows, &gradients[1].narrow(0, own.start as i64, own.len() as i64));
        Ok(value.detach() / team.place.among(Among::All).1 as f64)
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
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::{NoLinks, Place};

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
            let sampler = Network::new(features as usize, edges).edge_sampler();
            let term = InformationTerm::new(sampler, 0..features as usize, Seed(0), Compute::EXACT);
            let embedding = normal(1, 50, 3);
            let decoder = normal(2, features.into(), 3);
            let nudges = (normal(3, 50, 3) * 1e-6, normal(4, features.into(), 3) * 1e-6);
            let at = |sign: f64| {
                let mut gradients = [embedding.zeros_like(), decoder.zeros_like()];
                let team = &mut Team { place: &Place::alone(features as usize), links: &mut NoLinks };
                let (embedding, decoder) = (&embedding + &nudges.0 * sign, &decoder + &nudges.1 * sign);
                (term.add(&embedding, &decoder, 1, 1.0, gradients.each_mut(), team).unwrap(), gradients)
            };
            let (_, [to_embedding, to_decoder]) = at(0.0);
            let slope = (to_embedding * &nudges.0).sum(None) + (to_decoder * &nudges.1).sum(None);
            let ratio = (slope * 2.0 / (at(1.0).0 - at(-1.0).0)).double_value(&[]);
            assert!((ratio - 1.0).abs() < 1e-5, "{ratio}");
        }
    }
}
