//! The parts of `report.html` that several commands share.

mod backdrop;
pub mod methods;
pub mod performance;

use std::path::Path;

use polyome_mae::{Result, write_atomically};
use polyome_report::Report;

use crate::{console, settings::Settings};
pub use backdrop::{Backdrop, columns_as_axes, principal_axes};

pub const REPORT: &str = "report.html";

/// Completes the report with the settings and with every warning so far.
pub fn write(folder: &Path, mut report: Report, settings: &Settings) -> Result<()> {
    (report.warnings, report.settings) = (console::warnings(), settings.to_toml());
    write_atomically(&folder.join(REPORT), report.html().as_bytes())
}

/// A p-value, in the digits that matter.
pub fn p_value(p: f64) -> String {
    match p {
        0.001.. => format!("{p:.3}"),
        1e-300.. => format!("{p:.1e}"),
        _ => "<1e-300".into(),
    }
}
