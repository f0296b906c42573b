//! 10x Genomics' `.h5` files, and the feature types that those and its MatrixMarket folders mix.

use std::path::Path;

use hdf5_pure::{File, Group};
use itertools::Itertools;

use super::{
    Parsed,
    hdf5::{read_sparse, texts},
    modality, refuse,
};
use crate::{Axes, Matrix, Note, SamplesIn, Values, ViewSource, examples, limits::check_shape};

/// Read unless the view says otherwise.
const USUAL_TYPE: &str = "Gene Expression";
/// As `modality`, it keeps every type.
const ALL_TYPES: &str = "all";

/// The features of a file that a view takes.
pub struct Features {
    pub names: Vec<String>,
    /// For each of the file's features, its place among those.
    pub places: Vec<Option<usize>>,
    pub note: Option<Note>,
}

impl Features {
    /// Counts of antibodies would swamp those of genes, so one type is taken.
    pub fn of_one_type(names: Vec<String>, types: &[String], source: &ViewSource) -> Result<Self, String> {
        let kinds = types.iter().unique().cloned().collect_vec();
        if kinds.len() < 2 || source.modality.as_deref() == Some(ALL_TYPES) {
            return Ok(Self { places: (0..names.len()).map(Some).collect(), names, note: None });
        }
        let named = modality::chosen(&kinds, "feature types", source)?;
        let taken = named.or(kinds.iter().position(|kind| kind == USUAL_TYPE));
        let taken = &kinds[taken.map_or_else(|| modality::required(&kinds, "feature types", source), Ok)?];
        let counts = types.iter().counts();
        let others =
            examples(kinds.iter().filter(|&kind| kind != taken).map(|kind| format!("{kind}: {}", counts[kind])));
        let text = format!("read the features of type {taken:?}, and left out the others ({others})");
        let cure = "To use those too, give the file as the STUDY, or again as a view that is named after their type";
        let note = Some(if named.is_some() { Note::new(text) } else { Note::warning(format!("{text}. {cure}")) });
        let mut next = 0..;
        let places = types.iter().map(|kind| (kind == taken).then(|| next.next()).flatten()).collect_vec();
        let names = names.into_iter().zip(&places).filter(|(_, place)| place.is_some()).map(|(name, _)| name).collect();
        Ok(Self { names, places, note })
    }
}

/// The group that has the counts: `matrix`, or up to Cell Ranger 2 one that is named after the genome.
pub fn counts(file: &File) -> Parsed<Option<Group>> {
    let has_counts = |name: &String| {
        file.dataset(&format!("{name}/barcodes")).is_ok() && file.dataset(&format!("{name}/indptr")).is_ok()
    };
    match &file.root().groups()?.into_iter().filter(has_counts).collect_vec()[..] {
        [] => Ok(None),
        [name] => Ok(Some(file.group(name)?)),
        genomes => refuse(format!(
            "it has several genomes: {}. Read one with scanpy, and write it as .h5ad",
            examples(genomes)
        )),
    }
}

/// For each feature. Files of Cell Ranger 2 have none.
pub fn feature_types(counts: &Group) -> Parsed<Vec<String>> {
    counts.dataset("features/feature_type").map_or(Ok(Vec::new()), texts)
}

pub fn matrix(path: &Path, counts: &Group, source: &ViewSource, values: Values) -> Parsed<Matrix> {
    let names = texts(counts.dataset("features/name").or_else(|_| counts.dataset("gene_names"))?)?;
    let types = feature_types(counts)?;
    if !types.is_empty() && types.len() != names.len() {
        return Err("the features' names and types differ in number".into());
    }
    let Features { names, places, note } = Features::of_one_type(names, &types, source).or_else(refuse)?;
    let mut axes = Axes::of_samples(path, texts(counts.dataset("barcodes")?)?, names);
    axes.notes.extend(note);
    check_shape(axes.rows.len(), axes.columns.len()).or_else(refuse)?;
    // Compressed columns of features by barcodes are compressed rows of barcodes by features.
    read_sparse(counts, SamplesIn::Rows, axes, &places, values)
}
