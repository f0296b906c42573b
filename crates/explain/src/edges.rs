//! How alike the model finds the two ends of each network edge, beside random pairs of features.

use itertools::Itertools;
use polyome_cohort::{Network, seed::Seed};
use polyome_mae::FrozenView;
use polyome_torch::{to_vec, unit_rows};
use rand::RngExt;
use rayon::prelude::*;

const RANDOM_PAIRS: usize = 10_000;
/// Genes can imply billions of edges between features.
const MOST_IMPLIED_EDGES: u64 = 2_000_000;

pub struct SupportedEdge {
    /// Places among the view's features.
    pub ends: [usize; 2],
    pub weight: f64,
    /// Between the two features' embeddings.
    pub cosine: f64,
    /// The share of random pairs whose cosine is lower.
    pub support: f64,
}

/// The edges between kept features, best supported first. Of very many through genes, it takes a sample.
pub fn supported_edges(frozen: &FrozenView, network: &Network, seed: Seed) -> Vec<SupportedEdge> {
    let (Some(decoder), features) = (&frozen.decoder, frozen.preprocessing.inputs().collect_vec()) else {
        return vec![];
    };
    let units = to_vec(&unit_rows(decoder));
    let units = units.chunks(decoder.size()[1] as usize).collect_vec();
    let cosine = |a: usize, b: usize| units[a].iter().zip(units[b]).map(|(x, y)| x * y).sum::<f64>();
    let mut generator = seed.generator();
    let pairs = (0..RANDOM_PAIRS).map(|_| [(); 2].map(|()| generator.random_range(0..features.len())));
    let random = pairs.filter(|[a, b]| a != b).map(|[a, b]| cosine(a, b)).sorted_by(f64::total_cmp).collect_vec();
    let judge = |&(a, b, weight): &(u32, u32, f64)| {
        let cosine = cosine(a as usize, b as usize);
        let support = random.partition_point(|&other| other < cosine) as f64 / random.len() as f64;
        SupportedEdge { ends: [a, b].map(|end| features[end as usize]), weight, cosine, support }
    };
    let mut edges: Vec<_> =
        network.among(features.iter().copied()).some_edges(MOST_IMPLIED_EDGES).par_iter().map(judge).collect();
    edges.sort_by(|a, b| b.cosine.total_cmp(&a.cosine));
    edges
}
