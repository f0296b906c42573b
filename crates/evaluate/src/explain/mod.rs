//! What a trained model has learnt. These run in one process, on the views' own values.

mod attribution;
mod edges;
mod imputation;
mod regression;
mod stability;

use std::sync::Arc;

use polyome_mae::{FrozenView, LoadedView, Model, Result};
use tch::Device;

pub use attribution::{Attributed, Attributor, Explained, Importance};
pub use edges::{SupportedEdge, supported_edges};
pub use imputation::{HiddenError, Imputer};
pub use stability::{Stability, top_feature_stability};

/// One member's model of each view.
pub fn freeze(model: &Model, member: usize, views: &[Arc<LoadedView>]) -> Result<Vec<FrozenView>> {
    let freeze = |(index, loaded): (usize, &Arc<LoadedView>)| {
        FrozenView::new(&model.view_weights(member, index), loaded.view.features.len(), Device::Cpu)
    };
    views.iter().enumerate().map(freeze).collect()
}
