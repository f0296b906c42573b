//! MatrixMarket as 10x Genomics writes it: features x barcodes, with each axis's names in a file beside it.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::{
    Axes, Error, Matrix, Result, SamplesIn, Values,
    limits::{LONGEST_AXIS, check_shape},
    text::{Lines, Record},
};

/// A row, a column and a value. The first holds the numbers of rows, columns and entries.
type Entry = (usize, usize, f64);

const MATRICES: [&str; 2] = ["matrix.mtx", "matrix.mtx.gz"];
const FEATURES: [&str; 2] = ["features", "genes"];
const BARCODES: [&str; 1] = ["barcodes"];

/// Every path that reading a MatrixMarket file, or its folder, looks at. A new file at any would change the view.
pub fn paths(given: &Path) -> Vec<PathBuf> {
    let matrices = if given.is_dir() { MATRICES.map(|name| given.join(name)).to_vec() } else { vec![given.into()] };
    let names = beside(&matrices[0], &[&FEATURES[..], &BARCODES].concat());
    [matrices, names].concat()
}

pub fn in_folder(folder: &Path) -> Result<PathBuf> {
    let found = MATRICES.map(|name| folder.join(name)).into_iter().find(|path| path.exists());
    found.ok_or_else(|| Error::in_file(folder, "it is a folder, and has no matrix.mtx. Name a file"))
}

pub fn read(mut lines: Lines, mut values: Values) -> Result<Matrix> {
    let (path, mut line) = (lines.path.clone(), Record::default());
    lines.read(&mut line)?;
    let banner = String::from_utf8_lossy(line.bytes()).to_lowercase();
    let is_pattern = match banner.split_whitespace().collect_vec()[..] {
        [_, "matrix", "coordinate", field @ ("real" | "integer" | "pattern"), "general"] => field == "pattern",
        _ => {
            return Err(Error::at_line(
                &path,
                1,
                "only a general coordinate matrix of real or whole numbers can be read",
            ));
        }
    };
    let mut next = || -> Result<Option<(u64, Option<Entry>)>> {
        while lines.read(&mut line)? {
            if !line.bytes().starts_with(b"%") && !line.bytes().trim_ascii().is_empty() {
                return Ok(Some((line.line, triple(line.bytes(), is_pattern))));
            }
        }
        Ok(None)
    };
    let (rows, columns, count) =
        next()?.and_then(|(_, sizes)| sizes).ok_or_else(|| Error::damaged(&path, "its sizes are missing"))?;
    check_shape(rows, columns).map_err(|problem| Error::in_file(&path, problem))?;
    let axes = axes(&path, rows, columns)?;
    values.resize(rows * columns).map_err(|error| error.reading(&path))?;

    let (cells, mut found) = (&mut values[..], 0.0);
    while let Some((line, entry)) = next()? {
        let entry = entry.filter(|(row, column, _)| (1..=rows).contains(row) && (1..=columns).contains(column));
        let (row, column, value) = entry
            .ok_or_else(|| Error::at_line(&path, line, "this is not a row, a column and a value within the matrix"))?;
        let cell = &mut cells[(row - 1) * columns + column - 1];
        *cell = Some(*cell + value as f32).filter(|sum| sum.is_finite()).unwrap_or(f32::NAN);
        found += 1.0;
    }
    if found != count {
        return Err(Error::damaged(&path, format!("it has {found} entries and declares {count}")));
    }
    Ok(Matrix::new(axes, values))
}

fn triple(line: &[u8], is_pattern: bool) -> Option<Entry> {
    let mut words = str::from_utf8(line).ok()?.split_ascii_whitespace();
    let (row, column) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
    Some((row, column, words.next().map_or(is_pattern.then_some(1.0), |word| fast_float2::parse(word).ok())?))
}

fn axes(path: &Path, rows: usize, columns: usize) -> Result<Axes> {
    // The second column has gene symbols, which networks use.
    let (features, samples) = (names(path, &FEATURES, 1)?, names(path, &BARCODES, 0)?);
    let (axes, samples_in) = match (features.len(), samples.len()) {
        sizes if sizes == (rows, columns) => (Axes::new(path, features, samples), SamplesIn::Columns),
        sizes if sizes == (columns, rows) => (Axes::new(path, samples, features), SamplesIn::Rows),
        (features, samples) => {
            return Err(Error::in_file(
                path,
                format!(
                    "it is {rows} x {columns}, and the files beside it name {features} features and {samples} barcodes"
                ),
            ));
        }
    };
    Ok(Axes { samples_in: Some(samples_in), ..axes })
}

/// The paths that have one of `stems` in place of `matrix.mtx`.
fn beside(matrix: &Path, stems: &[&str]) -> Vec<PathBuf> {
    let name = matrix.file_name().unwrap_or_default().to_string_lossy();
    let prefix = name.rsplit_once("matrix").map_or("", |(prefix, _)| prefix);
    let names = stems.iter().cartesian_product(["tsv", "tsv.gz"]);
    names.map(|(stem, ending)| matrix.with_file_name(format!("{prefix}{stem}.{ending}"))).collect()
}

fn names(matrix: &Path, stems: &[&str], column: usize) -> Result<Vec<String>> {
    let candidates = beside(matrix, stems);
    let absent = || {
        let usual = candidates[0].file_name().unwrap_or_default();
        Error::in_file(matrix, format!("{} must be beside it", usual.display()))
    };
    let path = candidates.iter().find(|path| path.exists()).ok_or_else(absent)?;
    let (mut lines, mut record, mut names) = (Lines::open(path)?, Record::default(), Vec::new());
    while names.len() <= LONGEST_AXIS && lines.read(&mut record)? {
        record.split(b'\t');
        if record.used_len() > 0 {
            names.push(record.text(column.min(record.used_len() - 1), path)?.to_owned());
        }
    }
    Ok(names)
}
