//! A file or folder that holds a whole study.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::{Format, guarded, hdf5, matrix_market, modality::SYNONYMS, portal};
use crate::{Error, Result, words::letters};

pub struct StudyFiles {
    /// Each with a name by which the view finds its part of the file.
    pub views: Vec<(String, PathBuf)>,
    pub clinical: Vec<PathBuf>,
    /// Data files of the study that none of those is.
    pub unused: Vec<PathBuf>,
}

impl StudyFiles {
    /// Of a cBioPortal folder, a MuData file, or 10x's folder or `.h5`. `None` for text, which may be a study file.
    pub fn find(path: &Path) -> Result<Option<Self>> {
        let views = |names: Vec<String>, clinical| Self {
            views: names.into_iter().map(|name| (name, path.into())).collect(),
            clinical,
            unused: vec![],
        };
        let of_types = |types: Vec<String>| {
            let name =
                |kind: String| SYNONYMS.iter().find(|names| names[0] == kind).map_or(kind, |names| names[1].into());
            let names =
                types.iter().unique().map(|kind| name(letters(kind))).filter(|name| !name.is_empty()).collect_vec();
            views(if names.is_empty() { vec![SYNONYMS[0][1].into()] } else { names }, vec![])
        };
        let found = match Format::of(path)? {
            Format::Text => return Ok(None),
            Format::Hdf5 => match guarded(path, || hdf5::parts(path))? {
                hdf5::Parts::Modalities(names) => Some(views(names, vec![path.into()])),
                hdf5::Parts::FeatureTypes(types) => Some(of_types(types)),
                hdf5::Parts::One => None,
            },
            Format::Folder => match matrix_market::in_folder(path) {
                Some(matrix) => Some(of_types(matrix_market::features(&matrix)?.1)),
                None => portal::study(path)?,
            },
            Format::Parquet | Format::Workbook | Format::Store | Format::Array => None,
        };
        let kinds = "a TOML file, an .h5mu file, a cBioPortal folder with its meta files, or 10x's folder or .h5";
        let problem = format!("a STUDY is {kinds}. To read this as one view, write --view NAME=PATH");
        found.map(Some).ok_or_else(|| Error::in_file(path, problem))
    }
}
