//! Which views each sample had, and how much of each.

use std::path::Path;

use itertools::Itertools;
use polyome_mae::{CohortMetadata, Result, ViewMetadata};
use polyome_torch::Precision;

use super::TableWriter;
use crate::files::COVERAGE;

/// For the samples that have a view.
pub struct Coverage {
    pub samples: Vec<String>,
    /// Each view's name, and the share of its features that each sample has a value for.
    pub views: Vec<(String, Vec<f64>)>,
}

impl Coverage {
    pub(crate) fn new(cohort: &CohortMetadata) -> Self {
        Self::of_model(cohort, cohort.views.iter().map(|view| &view.name))
    }

    /// `names` are a model's views, which need not all have been given.
    pub(crate) fn of_model<'a>(cohort: &CohortMetadata, names: impl Iterator<Item = &'a String>) -> Self {
        let measured = cohort.measured_samples();
        let shares = |name: &String| {
            let given = cohort.views.iter().find(|view| view.name == *name);
            let share = |view: &ViewMetadata, sample: u32| {
                f64::from(view.observed_cells[sample as usize]) / view.usable_features().max(1) as f64
            };
            (name.clone(), measured.iter().map(|&sample| given.map_or(0.0, |view| share(view, sample))).collect())
        };
        Self { samples: cohort.ids(&measured), views: names.map(shares).collect() }
    }

    /// The views that a sample lacks, with commas between them.
    pub(crate) fn missing_views(&self, id: &str) -> String {
        let row = self.samples.partition_point(|other| other.as_str() < id);
        let missing = self.views.iter().filter(|(_, shares)| shares[row] == 0.0).map(|(name, _)| name).join(",");
        if missing.is_empty() { "none".into() } else { missing }
    }

    pub(crate) fn write(&self, folder: &Path) -> Result<()> {
        let header = ["sample"].into_iter().chain(self.views.iter().map(|(name, _)| name.as_str())).collect_vec();
        let mut table = TableWriter::create(&folder.join(COVERAGE), &header, Precision::F32)?;
        for (row, id) in self.samples.iter().enumerate() {
            table.row(&[id], self.views.iter().map(|(_, shares)| shares[row]))?;
        }
        table.finish()
    }
}
