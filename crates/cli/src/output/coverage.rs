//! Which views each sample had, and how much of each.

use std::path::Path;

use itertools::Itertools;
use polyome_mae::{Result, ViewSummary, Views};
use polyome_torch::Precision;

use super::TableWriter;

pub const COVERAGE: &str = "coverage.tsv";

/// For the samples that have a view.
pub struct Coverage {
    ids: Vec<String>,
    /// Each view's name, and the share of its features that each sample has a value for.
    views: Vec<(String, Vec<f64>)>,
}

impl Coverage {
    pub fn new(views: &Views) -> Self {
        Self::of_model(views, views.summaries.iter().map(|view| &view.name))
    }

    /// `names` are a model's views, which need not all have been given.
    pub fn of_model<'a>(views: &Views, names: impl Iterator<Item = &'a String>) -> Self {
        let measured = views.measured_samples();
        let shares = |name: &String| {
            let given = views.summaries.iter().find(|view| view.name == *name);
            let share = |view: &ViewSummary, sample: u32| {
                let used = view.aligned.features.len() - view.aligned.excluded_features as usize;
                f64::from(view.observed_cells[sample as usize]) / used.max(1) as f64
            };
            (name.clone(), measured.iter().map(|&sample| given.map_or(0.0, |view| share(view, sample))).collect())
        };
        let ids = measured.iter().map(|&sample| views.samples[sample as usize].clone()).collect();
        Self { ids, views: names.map(shares).collect() }
    }

    /// The views that a sample lacks, with commas between them.
    pub fn missing_views(&self, id: &str) -> String {
        let row = self.ids.partition_point(|other| other.as_str() < id);
        let missing = self.views.iter().filter(|(_, shares)| shares[row] == 0.0).map(|(name, _)| name).join(",");
        if missing.is_empty() { "none".into() } else { missing }
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let header = ["sample"].into_iter().chain(self.views.iter().map(|(name, _)| name.as_str())).collect_vec();
        let mut table = TableWriter::create(&folder.join(COVERAGE), &header, Precision::F32)?;
        for (row, id) in self.ids.iter().enumerate() {
            table.row(&[id], self.views.iter().map(|(_, shares)| shares[row]))?;
        }
        table.finish()
    }
}
