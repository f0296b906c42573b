//! The clusters, and how they differ in the clinical columns.

use std::path::Path;

use itertools::Itertools;
use polyome_cohort::{Column, Value};
use polyome_explain::{Association, Clustering, Neighbours, Patients, associate};
use polyome_mae::{Error, Result};
use polyome_stats::benjamini_hochberg;
use polyome_torch::Precision;

use super::Run;
use crate::{
    files::{ASSOCIATIONS, CLUSTERS},
    results::TableWriter,
};

pub(super) const TEST_HEADER: [&str; 7] = ["column", "test", "trained_on", "samples", "statistic", "p", "q"];

pub struct Clusters {
    pub clustering: Clustering,
    /// The clearest difference first.
    pub tests: Vec<ColumnTest>,
}

/// Whether the clusters differ in one clinical column.
pub struct ColumnTest {
    /// With a value for each sample.
    pub column: Column,
    /// If so, they differ by construction.
    pub is_trained_on: bool,
    pub association: Association,
    /// The p-value, allowing for the other tests.
    pub q: f64,
}

impl Clusters {
    pub(super) fn find(run: &Run, patients: &Patients, neighbours: &Neighbours) -> Result<Self> {
        let samples = run.annotations.ids.len();
        if run.options.clusters.is_some_and(|count| count > samples) {
            return Err(Error::Input(format!("--clusters can be at most {samples}, the number of samples")));
        }
        let clustering = Clustering::find(patients, neighbours, run.options.clusters, run.seed);
        let tested =
            run.annotations.columns.iter().filter_map(|column| Some((column, associate(&known(&clustering, column))?)));
        let tested = tested.sorted_by(|a, b| a.1.p.total_cmp(&b.1.p)).collect_vec();
        let q_values = benjamini_hochberg(&tested.iter().map(|(_, found)| found.p).collect_vec());
        let tests = tested.into_iter().zip(q_values).map(|((column, association), q)| {
            let is_trained_on = run.task.targets.iter().any(|target| target.name.eq_ignore_ascii_case(&column.name));
            ColumnTest { column: column.clone(), is_trained_on, association, q }
        });
        Ok(Self { tests: tests.collect(), clustering })
    }

    pub(super) fn write(&self, folder: &Path, ids: &[String]) -> Result<()> {
        let mut table = TableWriter::create(&folder.join(CLUSTERS), &["sample", "cluster"], Precision::F32)?;
        ids.iter()
            .zip(&self.clustering.labels)
            .try_for_each(|(id, label)| table.row(&[id, &(label + 1).to_string()], []))?;
        table.finish()?;
        let mut table = TableWriter::create(&folder.join(ASSOCIATIONS), &TEST_HEADER, Precision::F64)?;
        for test @ ColumnTest { association, q, .. } in &self.tests {
            table.row(&test.texts(), [association.statistic, association.p, *q])?;
        }
        table.finish()
    }
}

/// The cluster and the value of each sample that has one.
pub(super) fn known(clustering: &Clustering, column: &Column) -> Vec<(usize, Value)> {
    clustering.labels.iter().zip(&column.values).filter_map(|(&label, value)| Some((label, (*value)?))).collect()
}

impl ColumnTest {
    /// The first cells of its row.
    pub(super) fn texts(&self) -> [String; 4] {
        let Association { test, samples, .. } = self.association;
        [self.column.name.as_str(), test, if self.is_trained_on { "yes" } else { "no" }, &samples.to_string()]
            .map(String::from)
    }
}
