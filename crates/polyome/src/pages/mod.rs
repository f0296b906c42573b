//! The parts of `report.html` that several methods share.

mod annotations;
pub mod methods;
pub mod performance;
mod predictions;

pub use annotations::{SampleAnnotations, columns_as_axes, principal_axes};

/// A p-value, in the digits that matter.
pub fn p_value(p: f64) -> String {
    match p {
        0.001.. => format!("{p:.3}"),
        1e-300.. => format!("{p:.1e}"),
        _ => "<1e-300".into(),
    }
}
