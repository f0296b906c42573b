//! Random edges, each drawn in proportion to its squared weight.

use itertools::Itertools;
use rand::{RngExt, distr::weighted::WeightedIndex, seq::IndexedRandom};

use super::{Network, projected::Projected};
use crate::seed::Seed;

/// A network with more edges than this is sampled.
const DRAWN_EDGES: usize = 256;

pub struct EdgeSampler {
    /// Of an edge, or of a class.
    chooser: WeightedIndex<f64>,
    source: Source,
}

enum Source {
    /// Each edge with its part of the squared norm.
    Listed(Vec<([u32; 2], f64)>),
    Genes(Projected),
}

impl Network {
    /// The network has an edge.
    pub fn edge_sampler(&self) -> EdgeSampler {
        if let Some(genes) = self.projected().filter(|genes| genes.size().edges > DRAWN_EDGES as u64) {
            let squares = genes.edge_sums(|weight| weight * weight);
            let chances = squares.iter().zip(&genes.members).map(|(own, members)| own * members.len() as f64);
            return EdgeSampler {
                chooser: WeightedIndex::new(chances).expect("there is an edge"),
                source: Source::Genes(genes),
            };
        }
        let listed = Self::new(self.features(), self.some_edges(u64::MAX));
        let scale = listed.scale();
        let edges = listed.edges.iter().map(|&(a, b, weight)| ([a, b], 2.0 * scale(weight).powi(2))).collect_vec();
        let chooser = WeightedIndex::new(edges.iter().map(|(_, share)| share)).expect("the shares sum to 1");
        EdgeSampler { chooser, source: Source::Listed(edges) }
    }
}

impl EdgeSampler {
    /// Edges with shares that sum to 1: all of a small network's, or else a sample in which each counts alike.
    pub fn draw(&self, seed: Seed) -> Vec<([u32; 2], f64)> {
        let mut generator = seed.generator();
        let drawn = (&mut generator).sample_iter(&self.chooser).take(DRAWN_EDGES).collect_vec().into_iter();
        let share = (DRAWN_EDGES as f64).recip();
        match &self.source {
            Source::Listed(edges) if edges.len() <= DRAWN_EDGES => edges.clone(),
            Source::Listed(edges) => drawn.map(|edge| (edges[edge].0, share)).collect(),
            Source::Genes(genes) => {
                let mut room = genes.room();
                let edge = |class: usize| {
                    let row = genes.row(class, &mut room);
                    let chosen =
                        row.choose_weighted(&mut generator, |&(_, weight, count)| count as f64 * weight * weight);
                    let &(other, _, count) = chosen.expect("a class without edges is never drawn");
                    let first = generator.random_range(0..genes.members[class].len());
                    let second = generator.random_range(0..count);
                    let second = second + usize::from(other == class && second >= first);
                    ([genes.members[class][first], genes.members[other][second]], share)
                };
                drawn.map(edge).collect()
            }
        }
    }
}
