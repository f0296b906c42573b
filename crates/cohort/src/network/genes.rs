//! Which genes each of a view's features, such as probes or miRNAs, belongs to.

use std::{collections::HashMap, path::Path, sync::Arc};

use itertools::Itertools;

use super::names::{Names, read_pairs};
use crate::{Error, Result, examples, text::is_missing};

/// Features that have the same genes are one class, and there are far fewer classes than probes.
#[derive(Clone)]
pub struct GeneTable {
    /// Sorted.
    pub genes: Arc<Vec<String>>,
    /// Each class's genes, ascending. The first class has none.
    pub classes: Arc<Vec<Vec<u32>>>,
    /// For each feature.
    pub class_of: Vec<u32>,
}

impl GeneTable {
    /// Each line has a feature and its genes, which Illumina's manifests separate with semicolons.
    pub fn read(path: &Path, features: &[String], names: &Names) -> Result<Self> {
        let mut features_of: HashMap<String, Vec<u32>> = HashMap::new();
        read_pairs(path, |feature, genes| {
            let found = names.find(feature);
            let genes = genes.split([';', ',']).map(str::trim).filter(|gene| !is_missing(gene) && *gene != ".");
            for gene in genes.filter(|_| !found.is_empty()) {
                features_of.entry(gene.into()).or_default().extend(found);
            }
        })?;
        if features_of.is_empty() {
            return Err(Error::in_file(
                path,
                format!("its first column has none of the view's features, such as {}", examples(features)),
            ));
        }
        let (genes, features_of): (Vec<_>, Vec<_>) = features_of.into_iter().sorted_unstable().unzip();
        let pairs = (0..).zip(features_of).flat_map(|(gene, own)| own.into_iter().map(move |feature| (feature, gene)));
        let pairs = pairs.sorted_unstable().dedup().collect_vec();

        let mut classes = vec![Vec::new()];
        let mut known = HashMap::new();
        let mut class_of = vec![0; features.len()];
        for pairs in pairs.chunk_by(|a, b| a.0 == b.0) {
            let own = pairs.iter().map(|&(_, gene)| gene).collect_vec();
            class_of[pairs[0].0 as usize] = *known.entry(own).or_insert_with_key(|own| {
                classes.push(own.clone());
                classes.len() as u32 - 1
            });
        }
        Ok(Self { genes: genes.into(), classes: classes.into(), class_of })
    }

    pub fn genes_of(&self, feature: usize) -> &[u32] {
        &self.classes[self.class_of[feature] as usize]
    }
}
