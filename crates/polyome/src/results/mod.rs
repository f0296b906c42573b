//! What the results of every method share, and how they are saved.

mod coverage;
mod matrix;
mod prediction_table;
mod predictions;
mod table;

use std::{fs, path::Path};

use polyome_mae::{Error, Result};
use polyome_report::Report;
use polyome_torch::write_atomically;
use serde_json::Value;

use crate::files::{REPORT, SETTINGS, SUMMARY};
pub use coverage::Coverage;
pub use matrix::{NamedMatrix, RowNames};
pub use prediction_table::PredictionTable;
pub use predictions::{Performance, Predictions};
pub use table::{TableWriter, inert};

/// What every result has, beside its numbers.
pub struct Overview {
    /// The entries of `summary.json`, but for the version and the warnings.
    pub summary: Value,
    /// Every resolved setting, as TOML.
    pub settings: String,
    pub warnings: Vec<String>,
    pub(crate) report: Option<Report>,
}

impl Overview {
    /// What the report says, in sentences.
    pub fn findings(&self) -> &[String] {
        self.report.as_ref().map_or(&[], |report| &report.findings)
    }

    /// The report as one page that needs no network, if the method has one.
    pub fn html(&self) -> Option<String> {
        self.report.as_ref().map(|report| report.html(&self.warnings, &self.settings))
    }
}

/// A result that can be written as the folder that its command writes.
pub trait Save {
    fn overview(&self) -> &Overview;

    /// Only the tables and the model, into a folder that exists.
    fn write_tables(&self, folder: &Path) -> Result<()>;

    /// The folder must be new or empty. `summary.json` comes last, so a folder that has it is complete.
    fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        self.save_with_warnings(folder.as_ref(), &self.overview().warnings)
    }

    /// The same, for a program that has warnings of its own to list too.
    fn save_with_warnings(&self, folder: &Path, warnings: &[String]) -> Result<()> {
        create_empty(folder)?;
        self.write_tables(folder)?;
        let Overview { summary, settings, report, .. } = self.overview();
        if let Some(report) = report {
            write_atomically(&folder.join(REPORT), report.html(warnings, settings).as_bytes())?;
        }
        write_atomically(&folder.join(SETTINGS), settings.as_bytes())?;
        write_summary(folder, summary.clone(), warnings)
    }
}

pub fn create_empty(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).map_err(Error::storage(folder))?;
    if fs::read_dir(folder).map_err(Error::storage(folder))?.next().is_some() {
        return Err(Error::Input(format!("{} is not empty. Choose another folder", folder.display())));
    }
    Ok(())
}

pub fn write_summary(folder: &Path, mut summary: Value, warnings: &[String]) -> Result<()> {
    summary["version"] = env!("CARGO_PKG_VERSION").into();
    summary["warnings"] = warnings.into();
    Ok(write_atomically(&folder.join(SUMMARY), format!("{summary:#}\n").as_bytes())?)
}
