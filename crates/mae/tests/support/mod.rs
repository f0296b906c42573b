//! A view's model that is whole in this process, taken through the stages of a step.

use polyome_cohort::Network;
use polyome_mae::{BatchRequest, NoLinks, Pass, Place, Team, TrainingRows, ViewModel, ViewPlan};
use tch::Tensor;

pub struct WholeView {
    pub model: ViewModel,
    place: Place,
}

impl WholeView {
    pub fn new(plan: ViewPlan, data: TrainingRows, feature_weights: Option<Tensor>, network: &Network) -> Self {
        let place = Place::alone(data.features() as usize);
        let team = &mut Team { place: &place, links: &mut NoLinks };
        Self { model: ViewModel::new(plan, data, feature_weights, Some(network), team).unwrap(), place }
    }

    /// Of the first so many rows.
    pub fn embed(&mut self, rows: usize, observed_cells: u64) -> Pass {
        let team = &mut Team { place: &self.place, links: &mut NoLinks };
        let (rows, keys) = (0..rows).map(|row| (row, row as u64)).unzip();
        let batch = BatchRequest { step: 1, rows, upcoming: vec![], keys, observed_cells };
        let first = self.model.start_embed(batch, team).unwrap();
        self.model.finish_embed(first, team).unwrap()
    }

    /// Sets the gradients, and returns the view's terms.
    pub fn backward(&mut self, mut pass: Pass, gradient: &Tensor) -> Tensor {
        let team = &mut Team { place: &self.place, links: &mut NoLinks };
        let own = self.model.start_own_terms(&pass, team);
        self.model.finish_own_terms(own, &mut pass, team).unwrap();
        let backward = self.model.start_backward(pass, gradient, team).unwrap();
        self.model.finish_backward(backward, team).unwrap()
    }

    /// Each block's values and gradient.
    pub fn blocks(&self) -> impl Iterator<Item = (&Tensor, &Tensor)> {
        let ViewModel { features, layers, .. } = &self.model;
        [(&features.values, &features.gradient)].into_iter().chain(layers.values.iter().zip(&layers.gradients))
    }
}
