//! A cBioPortal study folder, by its meta files.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use itertools::Itertools;

use super::StudyFiles;
use crate::{
    Error, Result,
    text::{Lines, Record},
    words::has_word,
};

/// A view's name, its kind of alteration, and its data types with the best first. Z-scores come last, since they
/// were made with every sample's values.
const VIEWS: [(&str, &str, &[&str]); 6] = [
    ("mrna", "MRNA_EXPRESSION", &["CONTINUOUS", "Z-SCORE", "DISCRETE"]),
    ("cna", "COPY_NUMBER_ALTERATION", &["DISCRETE", "LOG2-VALUE", "CONTINUOUS"]),
    ("mutations", "MUTATION_EXTENDED", &["MAF"]),
    ("methylation", "METHYLATION", &["CONTINUOUS", "LIMIT-VALUE"]),
    ("protein", "PROTEIN_LEVEL", &["LOG2-VALUE", "CONTINUOUS", "Z-SCORE"]),
    ("mirna", "MIRNA_EXPRESSION", &["CONTINUOUS", "Z-SCORE"]),
];
const CLINICAL_TYPES: [&str; 2] = ["SAMPLE_ATTRIBUTES", "PATIENT_ATTRIBUTES"];

/// The `key: value` lines of a meta file or a case list.
pub fn entries(path: &Path) -> Result<HashMap<String, String>> {
    let mut lines = Lines::open(path)?;
    let mut line = Record::default();
    let mut entries = HashMap::new();
    while lines.read(&mut line)? {
        let text = String::from_utf8_lossy(line.bytes());
        entries.extend(text.split_once(':').map(|(key, value)| (key.trim().to_lowercase(), value.trim().to_owned())));
    }
    Ok(entries)
}

/// A data file, with its kind of alteration and its data type.
fn profile(meta: &Path) -> Result<Option<(PathBuf, String, String)>> {
    let entries = entries(meta)?;
    let get = |key: &str| entries.get(key).map_or(String::new(), |value| value.to_uppercase());
    let kind = match get("genetic_alteration_type") {
        kind if kind == "GENERIC_ASSAY" => get("generic_assay_type"),
        kind if kind == "MRNA_EXPRESSION" && get("stable_id").starts_with("MIRNA") => "MIRNA_EXPRESSION".into(),
        kind => kind,
    };
    Ok(entries.get("data_filename").map(|name| (meta.with_file_name(name), kind, get("datatype"))))
}

/// Such as `data_mrna_normal_samples.txt`, but not the tumours' `data_mrna_zscores_ref_normal_samples.txt`.
fn is_of_normals(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    has_word(&name, &["normal", "normals"]) && !has_word(&name, &["ref"])
}

/// One view for each kind of measurement, or `None` if the folder has no meta file.
pub fn study(folder: &Path) -> Result<Option<StudyFiles>> {
    let listing = folder.read_dir().map_err(|error| Error::unreadable(folder, error))?.flatten();
    let is_meta = |name: &str| (name.starts_with("meta_") || name.contains("_meta.")) && !name.ends_with('~');
    let metas =
        listing.filter(|entry| is_meta(&entry.file_name().to_string_lossy())).map(|entry| entry.path()).sorted();
    let profiles: Vec<_> = metas.filter(|path| path.is_file()).map(|meta| profile(&meta)).flatten_ok().try_collect()?;
    if profiles.is_empty() {
        return Ok(None);
    }
    let files = |kind: &str, datatype: &str| {
        let fitting = profiles.iter().filter(|own| own.1 == kind && own.2 == datatype).map(|own| own.0.clone());
        fitting.filter(|file| !is_of_normals(file)).collect_vec()
    };
    // Of two platforms, the larger file has the most measurements.
    let largest =
        |files: Vec<PathBuf>| files.into_iter().max_by_key(|file| file.metadata().map_or(0, |found| found.len()));
    let view = |(name, kind, datatypes): (&str, &str, &[&str])| {
        Some((name.to_owned(), datatypes.iter().find_map(|datatype| largest(files(kind, datatype)))?))
    };
    let views = VIEWS.into_iter().filter_map(view).collect_vec();
    let clinical = CLINICAL_TYPES.into_iter().flat_map(|datatype| files("CLINICAL", datatype)).collect_vec();
    let is_used = |file: &&PathBuf| clinical.contains(file) || views.iter().any(|(_, own)| own == *file);
    let unused = profiles.iter().map(|own| &own.0).filter(|file| !is_used(file)).cloned().collect();
    Ok(Some(StudyFiles { views, clinical, unused }))
}
