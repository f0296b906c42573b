//! What a trained model has learnt: attributions to features, patient networks and clusters, supported network edges,
//! imputations, and factors that follow depth or a batch. These run in one process, on the views' own values.

mod artefacts;
mod association;
mod attribution;
mod edges;
mod imputation;
mod patients;
mod principal;
mod stability;

pub use artefacts::{batch_tracked, level_tracked};
pub use association::{Association, associate};
pub use attribution::{Attributed, Attributor, Explained, Importance};
pub use edges::{SupportedEdge, supported_edges};
pub use imputation::{EmbeddedCohort, HiddenError, Imputer};
pub use patients::{Clustering, Neighbours, Patients, edges as neighbour_pairs};
pub use principal::principal_components;
pub use stability::{Stability, top_feature_stability};

#[cfg(test)]
polyome_torch::tune_process!();
