//! The patient networks, as edge lists.

use std::{fs, path::Path};

use itertools::Itertools;
use polyome_evaluate::patients::{Neighbours, Patients, edges};
use polyome_mae::{Error, Result};
use polyome_torch::Precision;

use super::Run;
use crate::{
    console::Activity,
    output::{TableWriter, file_stem},
};

pub const NETWORKS: &str = "networks";

/// Returns the fused neighbours.
pub fn write(run: &Run, patients: &Patients, folder: &Path) -> Result<Neighbours> {
    let (folder, activity) = (folder.join(NETWORKS), Activity::new(1));
    fs::create_dir(&folder).map_err(Error::storage(&folder))?;
    let write = |view: Option<usize>| {
        let name = view.map_or("fused".into(), |view| format!("view_{}", file_stem(view, run.view_name(view))));
        activity.begin(format!("neighbours: {name}"));
        let neighbours = patients.neighbours(view, run.arguments.neighbours as usize);
        let (pairs, cosines): (Vec<_>, Vec<_>) = edges(&neighbours).into_iter().unzip();
        let mut table = TableWriter::create(
            &folder.join(format!("{name}.tsv")),
            &["source", "target", "similarity", "cosine"],
            Precision::F32,
        )?;
        for (&(a, b), similarity, cosine) in itertools::izip!(&pairs, patients.similarity(view, &pairs), cosines) {
            table.row(&[a, b].map(|row| &run.backdrop.ids[row as usize]), [similarity, cosine.into()])?;
        }
        table.finish().map(|()| neighbours)
    };
    (0..run.views.len()).map(|view| write(Some(view)).map(drop)).try_collect::<_, (), _>()?;
    write(None)
}
