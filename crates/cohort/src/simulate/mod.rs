//! A seeded cohort with known truth.
//!
//! Each view is `Z A' + U B' + noise`, with joint factors `Z` that all views share and individual factors `U`.
//! Features fall into modules with similar loadings, and the view's network links features of one module.
//! The targets depend on `Z` alone.

mod clinical;
mod view;

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::Path,
};

use itertools::Itertools;
use rand::{Rng, RngExt};
use rand_distr::StandardNormal;
use rayon::prelude::*;

use crate::seed::Seed;
use view::SimulatedView;

const JOINT_RANK: usize = 3;
const INDIVIDUAL_RANK: usize = 2;

pub struct Simulation {
    pub seed: u64,
    pub samples: usize,
    /// For each view.
    pub features: Vec<usize>,
    /// For each view, the share of feature pairs that its network links. By default a feature has ten neighbours.
    pub network_density: Option<Vec<f64>>,
    /// The chance that a sample lacks a view. Every sample keeps one.
    pub missing_views: f64,
    pub missing_cells: f64,
    /// The standard deviation of the noise; the signal's is 1.
    pub noise: f64,
}

impl Default for Simulation {
    fn default() -> Self {
        Self {
            seed: 0,
            samples: 600,
            features: vec![1000, 500, 100],
            network_density: None,
            missing_views: 0.1,
            missing_cells: 0.0,
            noise: 2.0,
        }
    }
}

impl Simulation {
    /// Writes the views, their networks, `clinical.tsv`, `study.toml`, and the factors and loadings in `truth/`.
    pub fn write(&self, folder: &Path) -> io::Result<()> {
        let seed = Seed(self.seed);
        let ids = numbered("S", self.samples);
        let joint = normal_rows(&mut seed.named("joint").generator(), self.samples, JOINT_RANK);
        let names = numbered("view", self.features.len());
        fs::create_dir_all(folder.join("truth"))?;
        write_numbers(&folder.join("truth/joint_scores.tsv"), "sample", &numbered("joint", JOINT_RANK), &ids, &joint)?;
        clinical::write(&folder.join("clinical.tsv"), seed.named("clinical"), &ids, &joint)?;

        let mut study = String::from("clinical = \"clinical.tsv\"\ntarget = \"class\"\nsplit = \"split\"\n");
        for (index, name) in names.iter().enumerate() {
            let density = self.network_density.as_ref().map(|densities| densities[index]);
            let view = SimulatedView::new(name, seed.named(name), self.samples, self.features[index], density);
            let present = (0..self.samples).filter(|&sample| self.has_view(sample, index)).collect_vec();
            let row = |line: usize| view.row(&ids[present[line]], present[line], &joint[present[line]], self);
            write_table(&folder.join(format!("{name}.tsv")), "sample", &view.features, present.len(), row)?;
            view.write_truth(&folder.join("truth"), name, &ids)?;
            study += &format!("\n[views.{name}]\nfile = \"{name}.tsv\"\n");
            if view.write_network(&folder.join(format!("{name}_network.tsv")))? {
                study += &format!("network = \"{name}_network.tsv\"\n");
            }
        }
        fs::write(folder.join("study.toml"), study)
    }

    /// The files that [`Self::write`] may write outside `truth/`.
    pub fn entries(&self) -> Vec<String> {
        let views = numbered("view", self.features.len())
            .into_iter()
            .flat_map(|name| [format!("{name}.tsv"), format!("{name}_network.tsv")]);
        ["study.toml", "clinical.tsv"].map(String::from).into_iter().chain(views).collect()
    }

    fn has_view(&self, sample: usize, view: usize) -> bool {
        let mut generator = Seed(self.seed).named("presence").numbered(sample as u64).generator();
        let lacks = self.features.iter().map(|_| generator.random_bool(self.missing_views)).collect_vec();
        !lacks[view] || (!lacks.contains(&false) && view == sample % lacks.len())
    }
}

/// `prefix1`, `prefix2`, ..., padded with zeros so that they sort.
fn numbered(prefix: &str, count: usize) -> Vec<String> {
    let digits = count.to_string().len();
    (1..=count).map(|number| format!("{prefix}{number:0digits$}")).collect()
}

fn normal_rows(generator: &mut impl Rng, rows: usize, columns: usize) -> Vec<Vec<f64>> {
    (0..rows).map(|_| (0..columns).map(|_| generator.sample(StandardNormal)).collect()).collect()
}

fn write_numbers(path: &Path, corner: &str, columns: &[String], ids: &[String], rows: &[Vec<f64>]) -> io::Result<()> {
    let line = |row: usize| format!("{}\t{:.6}", ids[row], rows[row].iter().format("\t"));
    write_table(path, corner, columns, ids.len(), line)
}

fn write_table(
    path: &Path,
    corner: &str,
    columns: &[String],
    rows: usize,
    line: impl Fn(usize) -> String + Sync,
) -> io::Result<()> {
    let mut file = BufWriter::new(File::create(path)?);
    writeln!(file, "{corner}\t{}", columns.join("\t"))?;
    let block = (1_usize << 20).div_ceil(columns.len());
    for start in (0..rows).step_by(block) {
        let lines: Vec<_> = (start..rows.min(start + block)).into_par_iter().map(&line).collect();
        lines.iter().try_for_each(|line| writeln!(file, "{line}"))?;
    }
    file.flush()
}
