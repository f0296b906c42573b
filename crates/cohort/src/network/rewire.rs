//! A random network in which every feature keeps its number of neighbours.

use std::collections::HashSet;

use rand::{RngExt, seq::SliceRandom};

use super::Network;
use crate::seed::Seed;

/// Enough that hardly any edge is left untouched.
const SWAPS_PER_EDGE: usize = 5;

impl Network {
    /// Has random pairs of edges exchange their ends, unless that would repeat an edge or make a loop.
    /// Through genes, the features exchange their genes instead, and their numbers of neighbours with them.
    pub fn rewired(mut self, seed: Seed) -> Self {
        if let Some(table) = &mut self.genes {
            let mut classes: Vec<_> = table.class_of.iter().copied().filter(|&class| class > 0).collect();
            classes.shuffle(&mut seed.generator());
            table.class_of.iter_mut().filter(|class| **class > 0).zip(classes).for_each(|(own, new)| *own = new);
            return self;
        }
        let mut edges = self.edges;
        let mut generator = seed.generator();
        let mut taken: HashSet<_> = edges.iter().map(|&(a, b, _)| (a, b)).collect();
        for _ in 0..SWAPS_PER_EDGE * edges.len() {
            let [first, second] = [(); 2].map(|()| generator.random_range(0..edges.len()));
            let (a, b, _) = edges[first];
            let (c, d, _) = edges[second];
            let pairs = if generator.random() { [(a, c), (b, d)] } else { [(a, d), (b, c)] };
            let pairs = pairs.map(|(x, y)| (x.min(y), x.max(y)));
            if pairs.iter().all(|pair| pair.0 != pair.1 && !taken.contains(pair)) {
                for (index, pair) in [first, second].into_iter().zip(pairs) {
                    taken.remove(&(edges[index].0, edges[index].1));
                    taken.insert(pair);
                    (edges[index].0, edges[index].1) = pair;
                }
            }
        }
        Self::new(self.nodes, edges)
    }
}

#[test]
fn degrees_stay_and_neighbours_change() {
    use itertools::Itertools;
    let network =
        Network::new(200, (0..200).flat_map(|a| (1..=a % 5).map(move |gap| (a, (a + gap) % 200, 1.0))).collect());
    let rewired = network.clone().rewired(Seed(1));
    assert_eq!(rewired.both_ways().counts_by(|edge| edge.0), network.both_ways().counts_by(|edge| edge.0));
    assert!(rewired.edges.iter().filter(|edge| network.edges.contains(edge)).count() < network.edges.len() / 10);
}
