//! The features' embeddings, and the network edges that they support.

use std::path::Path;

use itertools::Itertools;
use polyome_explain::{SupportedEdge, supported_edges};
use polyome_mae::Result;
use polyome_torch::Precision;
use serde_json::json;
use tch::Tensor;

use super::{Findings, Run};
use crate::{NamedMatrix, RowNames, files::FEATURE_EDGES, results::TableWriter};

/// An edge is supported if its ends are more alike than this share of random pairs.
const SUPPORTED: f64 = 0.95;
const SHOWN_EDGES: usize = 10;

/// A view's network, as the model sees it.
pub struct FeatureNetwork {
    pub view: String,
    /// The edges name them by their places here.
    pub features: Vec<String>,
    /// Between kept features, best supported first.
    pub edges: Vec<SupportedEdge>,
}

pub(super) fn embeddings(run: &Run) -> NamedMatrix {
    let frozen = &run.embedded.frozen;
    let features = frozen.iter().enumerate().flat_map(|(view, frozen)| {
        frozen.preprocessing.inputs().map(move |feature| (run.feature_name(view, feature), run.view_name(view)))
    });
    let decoders = Tensor::cat(&frozen.iter().flat_map(|frozen| &frozen.decoder).collect_vec(), 0);
    NamedMatrix::of_embeddings(RowNames::of_features(features), decoders)
}

pub(super) fn networks(run: &Run, findings: &mut Findings) -> Vec<FeatureNetwork> {
    let views = itertools::izip!(&run.model.schema.views, &run.embedded.views, &run.embedded.frozen);
    let networks = views.filter_map(|(schema, loaded, frozen)| {
        let edges = supported_edges(frozen, loaded.network.as_ref()?, run.seed);
        Some(FeatureNetwork { view: schema.name.clone(), features: schema.features.clone(), edges })
    });
    networks.inspect(|network| describe(network, findings)).collect()
}

fn describe(FeatureNetwork { view, features, edges }: &FeatureNetwork, Findings { report, summary }: &mut Findings) {
    let supported = edges.iter().filter(|edge| edge.support >= SUPPORTED).count();
    summary["edges"][view] = json!({"edges": edges.len(), "supported": supported});
    report.findings.push(format!(
        "In {view}, {supported} of {} network edges join features that are more alike than 95% of random pairs.",
        edges.len()
    ));
    let row = |edge: &SupportedEdge| {
        let [a, b] = edge.ends.map(|end| features[end].clone());
        vec![a, b, format!("{:.3}", edge.cosine)]
    };
    let header = ["feature", "partner", "cosine"].map(String::from).to_vec();
    let caption = format!(
        "The edges of {view} whose features' embeddings are most alike. The network term itself draws linked features \
         together; cv with --control network tests whether the network helps."
    );
    report.table(
        "Network edges",
        caption,
        [header].into_iter().chain(edges.iter().take(SHOWN_EDGES).map(row)).collect(),
    );
}

pub(super) fn write(folder: &Path, networks: &[FeatureNetwork], precision: Precision) -> Result<()> {
    if networks.is_empty() {
        return Ok(());
    }
    let header = ["feature", "partner", "view", "weight", "cosine", "support"];
    let mut table = TableWriter::create(&folder.join(FEATURE_EDGES), &header, precision)?;
    for FeatureNetwork { view, features, edges } in networks {
        for SupportedEdge { ends: [a, b], weight, cosine, support } in edges {
            table.row(&[&features[*a], &features[*b], view], [*weight, *cosine, *support])?;
        }
    }
    table.finish()
}
