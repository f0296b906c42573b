//! Turns a network of genes into one of a view's features, such as probes or miRNAs.
//!
//! With `A` giving each feature's genes, in shares that sum to 1, the result is `A (G + I) A'`, where the strongest
//! edge of `G` has weight 1. Features are linked if their genes are, or are the same.

use std::path::Path;

use itertools::Itertools;

use super::{
    Network,
    names::{Names, read_pairs},
    too_many_edges,
};
use crate::{Error, Result, examples, limits::MOST_EDGES, text::is_missing};

pub struct GeneTable {
    pub genes: Vec<String>,
    /// For each feature.
    genes_of: Vec<Vec<u32>>,
}

impl GeneTable {
    /// Each line has a feature and its genes, which Illumina's manifests separate with semicolons.
    pub fn read(path: &Path, features: &[String], names: &Names) -> Result<Self> {
        let mut pairs = Vec::new();
        read_pairs(path, |feature, genes| {
            let genes = genes.split([';', ',']).map(str::trim).filter(|gene| !is_missing(gene) && *gene != ".");
            pairs.extend(
                genes.cartesian_product(names.find(feature)).map(|(gene, &feature)| (gene.to_owned(), feature)),
            );
        })?;
        if pairs.is_empty() {
            return Err(Error::in_file(
                path,
                format!("its first column has none of the view's features, such as {}", examples(features)),
            ));
        }
        pairs.sort_unstable();
        pairs.dedup();
        let mut table = Self { genes: Vec::new(), genes_of: vec![Vec::new(); features.len()] };
        for (gene, pairs) in (0..).zip(pairs.chunk_by(|a, b| a.0 == b.0)) {
            table.genes.push(pairs[0].0.clone());
            pairs.iter().for_each(|(_, feature)| table.genes_of[*feature as usize].push(gene));
        }
        Ok(table)
    }

    pub fn project(&self, network: &Network, path: &Path) -> Result<Network> {
        let mut neighbours = (0..self.genes.len()).map(|gene| vec![(gene, 1.0)]).collect_vec();
        let strongest = network.strongest();
        network.both_ways().for_each(|(a, b, weight)| neighbours[a as usize].push((b as usize, weight / strongest)));
        let share = |feature: usize| (self.genes_of[feature].len() as f64).recip();
        let mut features_of = vec![Vec::new(); self.genes.len()];
        for (feature, genes) in self.genes_of.iter().enumerate() {
            genes.iter().for_each(|&gene| features_of[gene as usize].push(feature));
        }

        let mut edges = Vec::new();
        let mut weights = vec![0.0; self.genes_of.len()];
        let mut reached = Vec::new();
        for (feature, genes) in self.genes_of.iter().enumerate() {
            for &(gene, weight) in genes.iter().flat_map(|&gene| &neighbours[gene as usize]) {
                for &other in features_of[gene].iter().take_while(|&&other| other < feature) {
                    reached.extend((weights[other] == 0.0).then_some(other));
                    weights[other] += weight * share(feature) * share(other);
                }
            }
            edges.extend(
                reached.drain(..).map(|other| (other as u32, feature as u32, std::mem::take(&mut weights[other]))),
            );
            if edges.len() > MOST_EDGES {
                return Err(too_many_edges(path));
            }
        }
        Ok(Network::new(self.genes_of.len(), edges))
    }
}
