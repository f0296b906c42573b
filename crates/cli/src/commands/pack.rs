//! `pack`: a study's views as memory-mapped stores, with its networks and clinical table, in one folder.

use std::{fs, path::Path};

use itertools::Itertools;
use polyome_cohort::{ClinicalTable, Layout, Matrix, Network, Values, ViewSource};
use polyome_mae::{Error, Result, write_atomically};
use serde_json::{Map, json};

use crate::{
    account::Account,
    arguments::Pack,
    console,
    output::{Claim, Command, Output, SUMMARY, file_stem, summary_text},
    settings::Settings,
    study::{check_keys, read_clinical},
};

const STUDY: &str = "study.toml";

pub fn run(Pack { study, destination }: Pack) -> Result<()> {
    let settings = Settings::resolve_study(&study)?;
    let names = settings.views.keys().enumerate().flat_map(|(index, name)| file_names(index, name));
    let names = names.chain([STUDY, SUMMARY].map(String::from)).chain((0..settings.clinical.len()).map(clinical_name));
    let output = Output::open(&destination, Claim::new(Command::Pack, names).reading_study(&settings))?;
    settings.start_process(0, false)?;
    output.publish(|folder| pack(&settings, folder))?;
    console::show(format!(
        "Packed. Train on it with:\n  polyome train {} --out run",
        destination.out.join(STUDY).display()
    ));
    output.close()
}

/// The store's and the network's.
fn file_names(index: usize, view: &str) -> [String; 2] {
    let stem = file_stem(index, view);
    [format!("{stem}.polyome"), format!("{stem}_network.tsv")]
}

fn clinical_name(index: usize) -> String {
    if index == 0 { "clinical.tsv".into() } else { format!("clinical_{}.tsv", index + 1) }
}

fn pack(settings: &Settings, folder: &Path) -> Result<()> {
    let (mut clinical, mut packed) = (read_clinical(settings)?, settings.clone());
    let files = settings.views.keys().enumerate().map(|(index, name)| file_names(index, name)).collect_vec();
    let read = |(source, [store, _]): (&ViewSource, &[String; 2])| {
        let values = Values::in_new_file(&folder.join(store)).map_err(Error::storage(&folder.join(store)))?;
        Ok::<_, Error>(Matrix::read(source, values)?)
    };
    let matrices: Vec<_> = settings.sources().iter().zip(&files).map(read).try_collect()?;
    let axes = matrices.iter().map(|matrix| matrix.axes.clone()).collect_vec();
    check_keys(settings, &axes, clinical.as_ref())?;
    let Layout { selections, notes, .. } = Layout::settle(&axes, clinical.as_mut())?;

    let (mut sizes, mut account) = (Map::new(), Account::default());
    for ((name, source), [store, edges], matrix, selection, notes) in
        itertools::izip!(&mut packed.views, files, matrices, selections, &notes.views)
    {
        let matrix = matrix.tidy(&selection)?;
        let (samples, features) = (matrix.axes.rows.names().len(), matrix.axes.columns.names());
        account.say(format!("view {name}: {samples} samples, {} features", features.len()));
        account.notes(notes, &format!("view {name}"));
        sizes.insert(name.clone(), json!({"samples": samples, "features": features.len()}));
        let network = Network::read(source, features)?
            .map(|network| write_network(&folder.join(&edges), &network, features))
            .transpose()?;
        matrix.seal(&folder.join(&store)).map_err(Error::storage(&folder.join(&store)))?;
        // What says how to read the old files goes, and what says how to treat the values stays.
        *source = ViewSource {
            file: store.into(),
            network: network.map(|()| edges.into()),
            samples: None,
            id_column: None,
            columns: None,
            modality: None,
            layer: None,
            min_score: None,
            aliases: None,
            genes: None,
            ..source.clone()
        };
    }
    account.notes(&notes.clinical, "");
    account.log();
    let tables = clinical.as_ref().map_or(&[][..], |clinical| clinical.tables());
    packed.clinical = (0..tables.len()).map(|index| clinical_name(index).into()).collect();
    tables.iter().zip(&packed.clinical).try_for_each(|(table, name)| write_clinical(&folder.join(name), table))?;
    // A store has no header, whose names may have settled a tie between two keys.
    if !settings.data.id_column.is_empty() || tables.iter().any(ClinicalTable::could_have_another_key) {
        let keys = tables.iter().map(|table| table.header[table.key].clone());
        packed.data.id_column = keys.filter(|key| !key.is_empty()).unique().collect();
    }
    write_atomically(&folder.join(STUDY), packed.changes_as_toml().as_bytes())?;
    write_atomically(&folder.join(SUMMARY), summary_text(json!({"views": sizes})).as_bytes())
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
