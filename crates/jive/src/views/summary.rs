//! What is known of a whole view without asking its slices.

use polyome_cohort::Result;
use polyome_torch::Tensors;
use tch::{Kind, Tensor};

use crate::{
    algebra::inner,
    operation::{BY_FEATURE, ENERGY, NEGATIVES, TOTALS, operand},
};

/// The share of a view's residual by which its filling is shrunk.
const RIDGE: f64 = 0.5;

pub struct Summary {
    pub features: usize,
    /// Known only for a view that is not centred.
    pub has_negatives: bool,
    rows: usize,
    pub(crate) observed_cells: f64,
    /// Rows x 1: 1 for a row with any observed cell, else 0.
    pub(crate) present: Tensor,
    /// The sum of squares, filled cells included, when the view was last projected.
    pub(crate) energy: f64,
}

/// `(x - centre) / scale` is what was fitted.
pub struct Scaling {
    pub centre: Tensor,
    pub scale: f64,
}

impl Summary {
    /// From the view's answer to being centred.
    pub(super) fn new(answer: &Tensors) -> Result<(Self, Scaling)> {
        let (centre, cells) = (operand(answer, BY_FEATURE)?, operand(answer, TOTALS)?);
        let norm = operand(answer, ENERGY)?.double_value(&[]).sqrt();
        let summary = Self {
            features: centre.numel(),
            has_negatives: operand(answer, NEGATIVES)?.double_value(&[]) > 0.0,
            rows: cells.numel(),
            observed_cells: cells.sum(None).double_value(&[]),
            present: cells.gt(0.0).to_kind(Kind::Double).view([-1, 1]),
            energy: f64::from(norm > 0.0),
        };
        Ok((summary, Scaling { centre, scale: if norm > 0.0 { norm } else { 1.0 } }))
    }

    pub(crate) fn has_gaps(&self) -> bool {
        self.observed_cells < (self.rows * self.features) as f64
    }

    /// The loadings to fill with. Filled cells count as data in the next step, so unshrunk they can grow without end.
    /// Each direction loses the share of it that noise would explain, and all lose a part of the residual share,
    /// which also bounds a component that rests on samples that lack the view.
    pub(crate) fn shrunk(&self, loadings: &Tensor) -> Tensor {
        let residual = (self.energy - inner(loadings, loadings)).clamp(0.0, 1.0);
        let noise = residual / self.rows.min(self.features) as f64;
        let (strengths, axes) = loadings.tr().mm(loadings).linalg_eigh("L");
        let kept =
            (1.0_f64 - strengths.clamp_min(1e-300).reciprocal() * noise).clamp_min(0.0) * (1.0 - RIDGE * residual);
        loadings.mm(&(&axes * kept).mm(&axes.tr()))
    }
}
