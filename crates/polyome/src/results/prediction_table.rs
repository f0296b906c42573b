//! A table of predictions.

use std::path::Path;

use polyome_cohort::{ColumnKind, Task};
use polyome_mae::Result;
use polyome_stats::{Predicted, likeliest};
use polyome_torch::Precision;

use super::{Coverage, TableWriter};

pub struct PredictionTable<'a> {
    table: TableWriter,
    task: &'a Task,
    coverage: Option<&'a Coverage>,
}

impl<'a> PredictionTable<'a> {
    /// Its columns are `leading`, of which the first is the sample; each target's name, and `TARGET:CLASS` for each of
    /// its classes; and with a `coverage`, the views that the sample lacks.
    pub fn create(
        path: &Path,
        leading: &[&str],
        task: &'a Task,
        coverage: Option<&'a Coverage>,
        precision: Precision,
    ) -> Result<Self> {
        let mut header: Vec<_> = leading.iter().map(|&name| name.to_owned()).collect();
        for target in &task.targets {
            header.push(target.name.clone());
            if let ColumnKind::Class { classes, .. } = &target.kind {
                header.extend(classes.iter().map(|class| format!("{}:{class}", target.name)));
            }
        }
        header.extend(coverage.map(|_| "missing_views".into()));
        Ok(Self { table: TableWriter::create(path, &header, precision)?, task, coverage })
    }

    /// Writes `leading` and the predictions in place `row`.
    pub fn row(&mut self, leading: &[&str], predicted: &[Predicted], row: usize) -> Result<()> {
        self.table.cells(leading, [])?;
        for (target, Predicted(rows)) in self.task.targets.iter().zip(predicted) {
            let class = if let ColumnKind::Class { classes, .. } = &target.kind {
                Some(&classes[likeliest(&rows[row])])
            } else {
                None
            };
            self.table.cells(class.as_slice(), rows[row].iter().copied())?;
        }
        self.table.row(self.coverage.map(|coverage| coverage.missing_views(leading[0])).as_slice(), [])
    }

    pub fn finish(self) -> Result<()> {
        self.table.finish()
    }
}
