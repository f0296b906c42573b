//! How much of each view each component explains.

use polyome_cohort::Result;
use polyome_torch::{Tensors, to_vec};

use crate::{
    Fit, Request, Views,
    operation::{ENERGY, Operation, TOTALS, operand},
};

/// Of a view's observed sum of squares. They add up to 1.
pub struct Shares {
    pub components: Vec<f64>,
    pub residual: f64,
}

impl Fit {
    /// For each view.
    pub fn shares(&self, views: &mut Views) -> Result<Vec<Shares>> {
        let request = |own| Request::new(Operation::Shares).with_scores(&self.scores).with_loadings(own);
        views.ask(self.loadings.iter().map(request).enumerate())?.iter().map(Shares::new).collect()
    }
}

impl Shares {
    fn new(answer: &Tensors) -> Result<Self> {
        // With missing cells or a penalty the components overlap a little, so they share what is explained.
        let energies = to_vec(&operand(answer, TOTALS)?);
        let total: f64 = energies.iter().sum();
        let residual = if total > 0.0 { operand(answer, ENERGY)?.double_value(&[]).min(1.0) } else { 1.0 };
        let share = |energy: &f64| (1.0 - residual) * energy / total.max(f64::MIN_POSITIVE);
        Ok(Self { components: energies.iter().map(share).collect(), residual })
    }
}
