//! One simulated view and its network.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::Path,
};

use itertools::Itertools;
use rand::{RngExt, seq::SliceRandom};
use rand_distr::{Geometric, StandardNormal};

use super::{INDIVIDUAL_RANK, JOINT_RANK, Simulation, normal_rows, numbered, write_numbers};
use crate::seed::Seed;

const RANK: usize = JOINT_RANK + INDIVIDUAL_RANK;
const MODULE_SIZE: usize = 20;
const NEIGHBOURS: f64 = 10.0;
/// The share of a loading's variance that its module explains.
const MODULE_SHARE: f64 = 0.9;

pub struct SimulatedView {
    pub features: Vec<String>,
    seed: Seed,
    individual: Vec<Vec<f64>>,
    loadings: Vec<Vec<f64>>,
    /// Each module's features, which are scattered over the view as a pathway's genes are over the alphabet.
    modules: Vec<Vec<usize>>,
    /// That two features of one module are linked.
    link_chance: f64,
}

impl SimulatedView {
    pub fn new(name: &str, seed: Seed, samples: usize, features: usize, density: Option<f64>) -> Self {
        let others = features.max(2) as f64 - 1.0;
        let neighbours = density.map_or(NEIGHBOURS, |density| density * others);
        let modules = (features / MODULE_SIZE.max(neighbours.ceil() as usize + 1)).max(1);
        let link_chance = (neighbours / (features as f64 / modules as f64 - 1.0).max(1.0)).min(1.0);

        let mut generator = seed.generator();
        let centres = normal_rows(&mut generator, modules, RANK);
        let mut loadings = normal_rows(&mut generator, features, RANK);
        let mut shuffled = (0..features).collect_vec();
        shuffled.shuffle(&mut generator);
        let modules =
            (0..modules).map(|module| shuffled[module..].iter().step_by(modules).copied().collect_vec()).collect_vec();
        for (&feature, centre) in shuffled.iter().zip(centres.iter().cycle()) {
            for (own, shared) in loadings[feature].iter_mut().zip(centre) {
                *own = (MODULE_SHARE.sqrt() * shared + (1.0 - MODULE_SHARE).sqrt() * *own) / (RANK as f64).sqrt();
            }
        }
        let individual = normal_rows(&mut generator, samples, INDIVIDUAL_RANK);
        Self { features: numbered(&format!("{name}_f"), features), seed, individual, loadings, modules, link_chance }
    }

    pub fn row(&self, id: &str, sample: usize, joint: &[f64], simulation: &Simulation) -> String {
        let mut generator = self.seed.numbered(sample as u64).generator();
        let factors = [joint, &self.individual[sample]].concat();
        let mut line = String::from(id);
        for loading in &self.loadings {
            let signal: f64 = loading.iter().zip(&factors).map(|(loading, factor)| loading * factor).sum();
            let value = signal + simulation.noise * generator.sample::<f64, _>(StandardNormal);
            line.push('\t');
            if generator.random_bool(simulation.missing_cells) {
                line.push_str("NA");
            } else {
                line.push_str(zmij::Buffer::new().format((value * 1e3).round() / 1e3));
            }
        }
        line
    }

    pub fn write_truth(&self, folder: &Path, name: &str, ids: &[String]) -> io::Result<()> {
        let factors = [numbered("joint", JOINT_RANK), numbered("individual", INDIVIDUAL_RANK)].concat();
        let scores = format!("{name}_individual_scores.tsv");
        let loadings = format!("{name}_loadings.tsv");
        write_numbers(&folder.join(scores), "sample", &factors[JOINT_RANK..], ids, &self.individual)?;
        write_numbers(&folder.join(loadings), "feature", &factors, &self.features, &self.loadings)
    }

    /// Returns false, and writes nothing, if the network has no edge.
    pub fn write_network(&self, path: &Path) -> io::Result<bool> {
        let mut generator = self.seed.named("network").generator();
        let gaps = Geometric::new(self.link_chance).map_err(io::Error::other)?;
        let mut edges = Vec::new();
        for members in self.modules.iter().flat_map(|module| (0..module.len()).map(|first| &module[first..])) {
            let from = &self.features[members[0]];
            let mut later = members[1..].iter();
            while let Some(&to) = later.nth(generator.sample(gaps).min(self.features.len() as u64) as usize) {
                edges.push((from, &self.features[to], generator.random_range(0.4..1.0)));
            }
        }
        if edges.is_empty() {
            return Ok(false);
        }
        let mut file = BufWriter::new(File::create(path)?);
        writeln!(file, "a\tb\tweight")?;
        edges.iter().try_for_each(|(from, to, weight)| writeln!(file, "{from}\t{to}\t{weight:.3}"))?;
        file.flush().map(|()| true)
    }
}
