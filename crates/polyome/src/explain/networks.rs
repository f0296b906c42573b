//! The patient networks, as edge lists.

use std::{fs, path::Path};

use itertools::izip;
use polyome_explain::{Neighbours, Patients, neighbour_pairs};
use polyome_mae::{Error, Result};
use polyome_torch::Precision;

use super::Run;
use crate::{files, results::TableWriter};

const NETWORKS: &str = "networks";

/// Each sample is linked to its nearest others.
pub struct PatientNetwork {
    /// `None` for the fused network.
    pub view: Option<String>,
    pub edges: Vec<PatientEdge>,
    /// Of its file.
    stem: String,
}

pub struct PatientEdge {
    pub samples: [u32; 2],
    /// As training measures it.
    pub similarity: f64,
    /// Signed, between the centred embeddings.
    pub cosine: f32,
}

/// Also returns the fused neighbours.
pub(super) fn find(run: &Run, patients: &Patients) -> (Vec<PatientNetwork>, Neighbours) {
    let link = |view: Option<usize>| {
        let stem = view.map_or("fused".into(), |view| format!("view_{}", files::stem(view, run.view_name(view))));
        run.runner.progress.begin_stage(&format!("neighbours: {stem}"), 1);
        let neighbours = patients.neighbours(view, run.options.neighbours);
        let (pairs, cosines): (Vec<_>, Vec<_>) = neighbour_pairs(&neighbours).into_iter().unzip();
        let edges = izip!(&pairs, patients.similarity(view, &pairs), cosines)
            .map(|(&(a, b), similarity, cosine)| PatientEdge { samples: [a, b], similarity, cosine });
        run.runner.progress.advance_stage();
        (
            PatientNetwork { view: view.map(|view| run.view_name(view).clone()), edges: edges.collect(), stem },
            neighbours,
        )
    };
    let mut networks: Vec<_> = (0..run.embedded.views.len()).map(|view| link(Some(view)).0).collect();
    let (fused, neighbours) = link(None);
    networks.push(fused);
    (networks, neighbours)
}

pub(super) fn write(folder: &Path, networks: &[PatientNetwork], ids: &[String]) -> Result<()> {
    let folder = folder.join(NETWORKS);
    fs::create_dir(&folder).map_err(Error::storage(&folder))?;
    for PatientNetwork { edges, stem, .. } in networks {
        let header = ["source", "target", "similarity", "cosine"];
        let mut table = TableWriter::create(&folder.join(format!("{stem}.tsv")), &header, Precision::F32)?;
        for edge in edges {
            table.row(&edge.samples.map(|row| &ids[row as usize]), [edge.similarity, edge.cosine.into()])?;
        }
        table.finish()?;
    }
    Ok(())
}
