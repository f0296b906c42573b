//! A study's views as memory-mapped stores, with its networks and clinical tables, in one folder.

use std::{fs, path::Path};

use itertools::Itertools;
use polyome_cohort::{ClinicalTable, Layout, Matrix, Network, Values, ViewSource};
use polyome_mae::{Error, Result};
use polyome_torch::write_atomically;
use serde_json::{Map, json};

use crate::{
    Runner,
    cohort::check_keys,
    files::{STUDY, packed_table, packed_view},
    results::{create_empty, write_summary},
};

impl Runner<'_> {
    /// Writes a copy of the study that need not fit in memory, and whose `study.toml` reads it. The folder must be new
    /// or empty.
    pub fn pack(self, folder: &Path) -> Result<()> {
        let Self { study, settings, log, .. } = self;
        settings.refuse_idle_aliases()?;
        create_empty(folder)?;
        let mut clinical = study.read_clinical()?;
        let mut packed = settings.clone();
        let files = settings.views.keys().enumerate().map(|(index, name)| packed_view(index, name)).collect_vec();
        let read = |(source, [store, ..]): (&ViewSource, &[String; 3])| {
            let values = Values::in_new_file(&folder.join(store)).map_err(Error::storage(&folder.join(store)))?;
            Ok::<_, Error>(Matrix::read(source, values)?)
        };
        let sources = settings.sources();
        let matrices: Vec<_> = sources.iter().zip(&files).map(read).try_collect()?;
        let axes = matrices.iter().map(|matrix| matrix.axes.clone()).collect_vec();
        check_keys(settings, &axes, clinical.as_ref())?;
        let Layout { selections, notes, .. } = Layout::settle(&axes, clinical.as_mut())?;

        let mut sizes = Map::new();
        for ((name, source), original, [store, edges, genes], matrix, selection, notes) in
            itertools::izip!(&mut packed.views, &sources, files, matrices, selections, &notes.views)
        {
            let matrix = matrix.tidy(&selection)?;
            let (samples, features) = (matrix.axes.rows.names().len(), matrix.axes.columns.names());
            log.say(format!("view {name}: {samples} samples, {} features", features.len()));
            log.notes(notes, &format!("view {name}"));
            sizes.insert(name.clone(), json!({"samples": samples, "features": features.len()}));
            let network = Network::read(original, features)?;
            network.iter().try_for_each(|network| write_network(&folder.join(&edges), network, features))?;
            let pairs = network.as_ref().and_then(|network| network.named_genes(features));
            let written =
                pairs.map(|pairs| write_exactly(&folder.join(&genes), [["feature", "gene"]].into_iter().chain(pairs)));
            let genes = written.transpose()?.map(|()| genes.into());
            matrix.seal(&folder.join(&store)).map_err(Error::storage(&folder.join(&store)))?;
            // What says how to read the old files goes, and what says how to treat the values stays.
            *source = ViewSource {
                file: store.into(),
                network: network.map(|_| edges.into()),
                samples: None,
                id_column: None,
                columns: None,
                modality: None,
                layer: None,
                min_score: None,
                aliases: None,
                genes,
                ..source.clone()
            };
        }
        log.notes(&notes.clinical, "");
        let tables = clinical.as_ref().map_or(&[][..], |clinical| clinical.tables());
        packed.clinical = (0..tables.len()).map(|index| packed_table(index).into()).collect();
        tables.iter().zip(&packed.clinical).try_for_each(|(table, name)| write_clinical(&folder.join(name), table))?;
        // A store has no header, whose names may have settled a tie between two keys.
        if !settings.data.id_column.is_empty() || tables.iter().any(ClinicalTable::could_have_another_key) {
            let keys = tables.iter().map(|table| table.header[table.key].clone());
            packed.data.id_column = keys.filter(|key| !key.is_empty()).unique().collect();
        }
        write_atomically(&folder.join(STUDY), packed.changes_as_toml().as_bytes())?;
        write_summary(folder, json!({"views": sizes}), &log.warnings())
    }
}

/// Unlike results, these tables are read back, so their text is kept exactly.
fn write_exactly<Row: IntoIterator<Item = impl AsRef<[u8]>>>(
    path: &Path,
    mut rows: impl Iterator<Item = Row>,
) -> Result<()> {
    let mut writer = csv::WriterBuilder::new().delimiter(b'\t').from_path(path).map_err(Error::storage(path))?;
    rows.try_for_each(|row| writer.write_record(row)).map_err(Error::storage(path))?;
    writer.flush().and_then(|()| fs::File::sync_all(writer.get_ref())).map_err(Error::storage(path))
}

fn write_network(path: &Path, network: &Network, features: &[String]) -> Result<()> {
    let edges = network.named_edges(features).map(|([a, b], weight)| [a.to_owned(), b.to_owned(), weight.to_string()]);
    write_exactly(path, [["a", "b", "weight"].map(String::from)].into_iter().chain(edges))
}

fn write_clinical(path: &Path, clinical: &ClinicalTable) -> Result<()> {
    write_exactly(
        path,
        [clinical.header.iter().map(String::as_bytes).collect_vec()].into_iter().chain(clinical.cells()),
    )
}
