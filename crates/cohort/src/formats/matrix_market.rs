//! MatrixMarket as 10x Genomics writes it: features x barcodes, with each axis's names in a file beside it.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::tenx::Features;
use crate::{
    Axes, Error, Matrix, Result, Values, ViewSource,
    cells::Entries,
    limits::{LONGEST_AXIS, check_shape},
    text::{Lines, Record},
};

/// A row, a column and a value. The first holds the numbers of rows, columns and entries.
type Entry = (usize, usize, f64);

pub const SIGNATURE: &[u8] = b"%%MatrixMarket";
const MATRICES: [&str; 2] = ["matrix.mtx", "matrix.mtx.gz"];
const FEATURES: [&str; 2] = ["features", "genes"];
const BARCODES: [&str; 1] = ["barcodes"];

/// Every path that reading a MatrixMarket file, or its folder, looks at. A new file at any would change the view.
pub fn paths(given: &Path) -> Vec<PathBuf> {
    let matrices = if given.is_dir() { MATRICES.map(|name| given.join(name)).to_vec() } else { vec![given.into()] };
    let names = beside(&matrices[0], &[&FEATURES[..], &BARCODES].concat());
    [matrices, names].concat()
}

pub fn in_folder(folder: &Path) -> Option<PathBuf> {
    MATRICES.map(|name| folder.join(name)).into_iter().find(|path| path.exists())
}

pub fn read(mut lines: Lines, source: &ViewSource, values: Values) -> Result<Matrix> {
    let path = lines.path.clone();
    let mut line = Record::default();
    lines.read(&mut line)?;
    let banner = String::from_utf8_lossy(line.bytes()).to_lowercase();
    let is_pattern = match banner.split_whitespace().collect_vec()[..] {
        [
            _,
            "matrix",
            "coordinate",
            field @ ("real" | "double" | "integer" | "unsigned-integer" | "pattern"),
            "general",
        ] => field == "pattern",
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
    let barcodes = names(&path, &BARCODES, [0])?;
    let (names, types) = features(&path)?;
    let [barcodes] = barcodes;
    let has_features_in_rows = rows == names.len();
    if (rows, columns)
        != if has_features_in_rows { (names.len(), barcodes.len()) } else { (barcodes.len(), names.len()) }
    {
        let named = format!("the files beside it name {} features and {} barcodes", names.len(), barcodes.len());
        return Err(Error::in_file(&path, format!("it is {rows} x {columns}, and {named}")));
    }
    let Features { names, places, note } =
        Features::of_one_type(names, &types, source).map_err(|problem| Error::in_file(&path, problem))?;
    let reading = |error: Error| error.reading(&path);
    let mut entries =
        Entries::new(values, [barcodes.len(), names.len()], count as usize, rows * columns).map_err(reading)?;
    let axes = Axes { notes: note.into_iter().collect(), ..Axes::of_samples(&path, barcodes, names) };

    let mut found = 0.0;
    while let Some((line, entry)) = next()? {
        let entry = entry.filter(|(row, column, _)| (1..=rows).contains(row) && (1..=columns).contains(column));
        let (row, column, value) = entry
            .ok_or_else(|| Error::at_line(&path, line, "this is not a row, a column and a value within the matrix"))?;
        let (feature, sample) = if has_features_in_rows { (row, column) } else { (column, row) };
        if let Some(place) = places[feature - 1] {
            entries.add(sample - 1, place, value as f32).map_err(reading)?;
        }
        found += 1.0;
    }
    if found != count {
        return Err(Error::damaged(&path, format!("it has {found} entries and declares {count}")));
    }
    Ok(Matrix::of_cells(axes, entries.finish().map_err(reading)?))
}

fn triple(line: &[u8], is_pattern: bool) -> Option<Entry> {
    let mut words = str::from_utf8(line).ok()?.split_ascii_whitespace();
    let (row, column) = (words.next()?.parse().ok()?, words.next()?.parse().ok()?);
    Some((row, column, words.next().map_or(is_pattern.then_some(1.0), |word| fast_float2::parse(word).ok())?))
}

/// Their names and their types. The names are the gene symbols of the second column, which networks use.
pub fn features(matrix: &Path) -> Result<(Vec<String>, Vec<String>)> {
    let [ids, symbols, types] = names(matrix, &FEATURES, [0, 1, 2])?;
    Ok((ids.into_iter().zip(symbols).map(|(id, symbol)| if symbol.is_empty() { id } else { symbol }).collect(), types))
}

/// The paths that have one of `stems` in place of `matrix.mtx`.
fn beside(matrix: &Path, stems: &[&str]) -> Vec<PathBuf> {
    let name = matrix.file_name().unwrap_or_default().to_string_lossy();
    let prefix = name.rsplit_once("matrix").map_or("", |(prefix, _)| prefix);
    let names = stems.iter().cartesian_product(["tsv", "tsv.gz"]);
    names.map(|(stem, ending)| matrix.with_file_name(format!("{prefix}{stem}.{ending}"))).collect()
}

/// Some columns of a file beside the matrix.
fn names<const N: usize>(matrix: &Path, stems: &[&str], columns: [usize; N]) -> Result<[Vec<String>; N]> {
    let candidates = beside(matrix, stems);
    let absent = || {
        let usual = candidates[0].file_name().unwrap_or_default();
        Error::in_file(matrix, format!("{} must be beside it", usual.display()))
    };
    let path = candidates.iter().find(|path| path.exists()).ok_or_else(absent)?;
    let mut lines = Lines::open(path)?;
    let mut record = Record::default();
    let mut names = columns.map(|_| Vec::new());
    while names[0].len() <= LONGEST_AXIS && lines.read(&mut record)? {
        record.split(b'\t');
        if record.used_len() > 0 {
            for (names, column) in names.iter_mut().zip(columns) {
                names.push(record.text(column, path)?.to_owned());
            }
        }
    }
    Ok(names)
}
