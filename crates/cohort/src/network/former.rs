//! Checkpoints of earlier versions identify a network through genes by its edges between features. This lists them
//! with the same rounding, so that such a checkpoint can be recognised.

use itertools::Itertools;

use super::Network;
use crate::{limits::MOST_EDGES, seed::Seed};

impl Network {
    /// What [`Self::digest`] was, if it was something else and the network was within the limit of the time.
    pub fn former_digest(&self, start: Seed) -> Option<Seed> {
        let table = self.genes.as_ref().filter(|_| self.edge_count() <= MOST_EDGES)?;
        let mut neighbours = (0..self.nodes).map(|gene| vec![(gene, 1.0)]).collect_vec();
        let strongest = self.strongest();
        self.both_ways().for_each(|(a, b, weight)| neighbours[a as usize].push((b as usize, weight / strongest)));
        let share = |feature: usize| (table.genes_of(feature).len() as f64).recip();
        let mut features_of = vec![Vec::new(); self.nodes];
        for feature in 0..self.features() {
            table.genes_of(feature).iter().for_each(|&gene| features_of[gene as usize].push(feature));
        }

        let mut edges = Vec::new();
        let mut weights = vec![0.0; self.features()];
        let mut reached = Vec::new();
        for feature in 0..self.features() {
            for &(gene, weight) in table.genes_of(feature).iter().flat_map(|&gene| &neighbours[gene as usize]) {
                for &other in features_of[gene].iter().take_while(|&&other| other < feature) {
                    reached.extend((weights[other] == 0.0).then_some(other));
                    weights[other] += weight * share(feature) * share(other);
                }
            }
            edges.extend(
                reached.drain(..).map(|other| (other as u32, feature as u32, std::mem::take(&mut weights[other]))),
            );
        }
        Some(Self::new(self.features(), edges).digest(start))
    }
}
