//! An array that another process hands over, as the Python package does. It is never a stored format.
//!
//! | Bytes | Contents |
//! |---|---|
//! | 4096 | The signature; then the version and the index's offset, as little-endian u64 |
//! | 4 a cell | Little-endian f32, row by row, NaN where missing. A sparse array has a row (u32), a column and a value for each entry |
//! | the rest | The [`Index`], as JSON |

use std::{fs::File, os::unix::fs::FileExt, path::Path};

use itertools::Itertools;
use serde::Deserialize;

use super::roles::Outline;
use crate::{
    Axes, Error, Matrix, Result, Values, ViewSource, cells::Entries, limits::check_shape, text::Content,
    values::HEADER_BYTES,
};

pub const SIGNATURE: &[u8] = b"\x89POLYARR";
const VERSION: u64 = 1;
const ENTRY_BYTES: usize = 12;
const BLOCK_ENTRIES: usize = 1 << 16;

#[derive(Deserialize)]
struct Index {
    rows: Vec<String>,
    columns: Vec<String>,
    /// What the rows' names are called.
    title: String,
    /// A data frame is read as a table is. In any other array the rows are samples and every column is a feature.
    is_frame: bool,
    /// The file is ours to rearrange in place, which saves a copy. It can then be read only once.
    is_scratch: bool,
    /// How many there are, if the array is sparse.
    entries: Option<usize>,
}

pub fn read(source: &ViewSource, mut values: Values) -> Result<Matrix> {
    let path = &source.file;
    let unreadable = |error| Error::unreadable(&source.file, error);
    let map = File::open(path).and_then(|file| Values::map(&file)).map_err(unreadable)?;
    let Index { rows, columns, title, is_frame, is_scratch, entries } = read_index(path, &map)?;
    let cells = rows.len() * columns.len();
    if let Some(count) = entries {
        let matrix = read_sparse(Axes::of_samples(path, rows, columns), count, values)?;
        // The file is in memory, and stays open in the other process.
        if is_scratch {
            File::options()
                .write(true)
                .open(path)
                .and_then(|file| file.set_len(SIGNATURE.len() as u64))
                .map_err(unreadable)?;
        }
        return Ok(matrix);
    }
    if is_scratch && matches!(values, Values::Memory(_)) {
        let file = File::options().read(true).write(true).open(path).map_err(unreadable)?;
        file.write_all_at(&0_u64.to_le_bytes(), SIGNATURE.len() as u64).map_err(unreadable)?;
        values = Values::in_file(path, file, cells).map_err(unreadable)?;
    } else {
        values.resize(cells).map_err(|error| error.reading(path))?;
        bytemuck::cast_slice_mut(&mut values).copy_from_slice(&map[HEADER_BYTES..][..cells * size_of::<f32>()]);
    }
    values.forget_infinities();
    let matrix = Matrix::new(Axes::of_samples(path, rows, columns), values);
    if is_frame { as_table(matrix, title, source) } else { Ok(matrix) }
}

fn read_sparse(axes: Axes, count: usize, values: Values) -> Result<Matrix> {
    let path = axes.path.clone();
    let (rows, columns) = (axes.rows.len(), axes.columns.len());
    let unreadable = |error| Error::unreadable(&path, error);
    let reading = |error: Error| error.reading(&path);
    let file = File::open(&path).map_err(unreadable)?;
    let mut entries = Entries::new(values, [rows, columns], count, rows * columns).map_err(reading)?;
    for start in (0..count).step_by(BLOCK_ENTRIES) {
        let mut block = vec![[0_u32; 3]; BLOCK_ENTRIES.min(count - start)];
        let offset = (HEADER_BYTES + start * ENTRY_BYTES) as u64;
        file.read_exact_at(bytemuck::cast_slice_mut(&mut block), offset).map_err(unreadable)?;
        for [row, column, value] in block {
            if row as usize >= rows || column as usize >= columns {
                return Err(Error::in_file(&path, "a cell of this sparse array lies outside it"));
            }
            entries.add(row as usize, column as usize, f32::from_bits(value)).map_err(reading)?;
        }
    }
    Ok(Matrix::of_cells(axes, entries.finish().map_err(reading)?))
}

fn read_index(path: &Path, bytes: &[u8]) -> Result<Index> {
    let number = |place: usize| bytes.as_chunks::<8>().0.get(place).map(|bytes| u64::from_le_bytes(*bytes));
    let offset = number(2).filter(|_| number(1) == Some(VERSION)).map(|offset| offset as usize);
    let index = offset.and_then(|offset| serde_json::from_slice::<Index>(bytes.get(offset..)?).ok());
    let is_whole = |index: &Index| {
        let dense = index.rows.len() * index.columns.len() * size_of::<f32>();
        let bytes = index.entries.map_or(dense, |count| count.saturating_mul(ENTRY_BYTES));
        offset == bytes.checked_add(HEADER_BYTES)
    };
    let refusal = || Error::in_file(path, "this array is damaged, already used, or from another version of Polyome");
    let index = index.filter(is_whole).ok_or_else(refusal)?;
    check_shape(index.rows.len(), index.columns.len()).map_err(|problem| Error::in_file(path, problem))?;
    Ok(index)
}

/// Leaves out the columns that a table file's reader would, and lets the cohort judge the rest.
fn as_table(mut matrix: Matrix, title: String, source: &ViewSource) -> Result<Matrix> {
    let names = [title].into_iter().chain(matrix.axes.columns.names().iter().cloned()).collect_vec();
    let mut contents = vec![Content::Numbers; names.len()];
    contents[0] = Content::VariedText;
    // The index is the key, whatever the study's tables call theirs.
    let source = ViewSource { id_column: None, study_keys: vec![], ..source.clone() };
    let outline = Outline { path: &source.file, names: &names, contents: &contents, index: Some(0), vendor: None };
    let roles = outline.roles(&source)?;

    let annotations = (1..names.len()).filter(|column| roles.values.binary_search(column).is_err());
    matrix.remove(&[], &annotations.map(|column| column as u32 - 1).collect_vec())?;
    let mut axes = Axes { is_frame: true, ..roles.axes };
    axes.rows.namings.truncate(1);
    axes.rows.namings[0].names = matrix.axes.rows.names().to_vec();
    matrix.axes = axes;
    Ok(matrix.sketched(source.columns.is_some()))
}
