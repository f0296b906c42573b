//! The features' embeddings, and the network edges that they support.

use itertools::Itertools;
use polyome_evaluate::explain::supported_edges;
use polyome_mae::Result;
use serde_json::json;
use tch::Tensor;

use super::{Findings, Run};
use crate::output::{Labels, TableWriter};

pub const NAMES: [&str; 2] = ["feature_embeddings.tsv", "feature_edges.tsv"];
/// An edge is supported if its ends are more alike than this share of random pairs.
const SUPPORTED: f64 = 0.95;
const SHOWN_EDGES: usize = 10;

pub fn add(run: &Run, Findings { folder, report, summary }: &mut Findings) -> Result<()> {
    let labels = run.frozen.iter().enumerate().flat_map(|(view, frozen)| {
        frozen
            .preprocessing
            .inputs()
            .map(move |feature| vec![run.feature_name(view, feature).into(), run.view_name(view).into()])
    });
    let decoders = Tensor::cat(&run.frozen.iter().flat_map(|frozen| &frozen.decoder).collect_vec(), 0);
    let factors = (1..=decoders.size()[1]).map(|factor| format!("factor{factor}")).collect_vec();
    Labels { header: vec!["feature", "view"], rows: labels.collect() }.write(
        &folder.join(NAMES[0]),
        &factors,
        &decoders,
        run.settings.precision,
    )?;

    let networks =
        run.views.iter().enumerate().filter_map(|(view, loaded)| Some((view, loaded.network.as_ref()?))).collect_vec();
    if networks.is_empty() {
        return Ok(());
    }
    let header = ["feature", "partner", "view", "weight", "cosine", "support"];
    let mut table = TableWriter::create(&folder.join(NAMES[1]), &header, run.settings.precision)?;
    for (view, network) in networks {
        let (name, edges) = (run.view_name(view), supported_edges(&run.frozen[view], network, run.seed));
        let mut shown = vec![["feature", "partner", "cosine"].map(String::from).to_vec()];
        for edge in &edges {
            let [a, b] = edge.ends.map(|end| run.feature_name(view, end));
            table.row(&[a, b, name], [edge.weight, edge.cosine, edge.support])?;
            shown.extend((shown.len() <= SHOWN_EDGES).then(|| vec![a.into(), b.into(), format!("{:.3}", edge.cosine)]));
        }
        let supported = edges.iter().filter(|edge| edge.support >= SUPPORTED).count();
        summary["edges"][name] = json!({"edges": edges.len(), "supported": supported});
        report.findings.push(format!(
            "In {name}, {supported} of {} network edges join features that are more alike than 95% of random pairs.",
            edges.len()
        ));
        let caveat = "The network term itself draws linked features together; cv with --control network tests whether the network helps.";
        report.table(
            "Network edges",
            format!("The edges of {name} whose features' embeddings are most alike. {caveat}"),
            shown,
        );
    }
    table.finish()
}
