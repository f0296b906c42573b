//! Reads text as a file would be read.
#![allow(dead_code, reason = "each test file uses a part")]

use std::path::Path;

use polyome_cohort::{Clinical, Layout, Matrix, Result, Values, View, ViewSource};

pub fn with_file<T>(bytes: impl AsRef<[u8]>, read: impl FnOnce(&Path) -> T) -> T {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read(file.path())
}

pub fn matrix(bytes: impl AsRef<[u8]>) -> Result<Matrix> {
    with_file(bytes, |path| Matrix::read(&ViewSource::of(path), Values::in_memory()))
}

/// The sample ids, and the view.
pub fn view(bytes: impl AsRef<[u8]>, clinical: Option<&Clinical>) -> Result<(Vec<String>, View)> {
    let matrix = matrix(bytes)?;
    let layout = Layout::settle(std::slice::from_ref(&matrix.axes), clinical)?;
    let matrix = matrix.tidy(layout.samples_in[0])?;
    let places: Vec<_> =
        matrix.axes.rows.iter().map(|id| layout.samples.binary_search(id).ok().map(|place| place as u32)).collect();
    Ok((layout.samples, View::new(matrix, &places, None, &ViewSource::default())?))
}

pub fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(ToString::to_string).collect()
}
