//! The packed store: one view, tidy, in a file that is mapped rather than read.
//!
//! | Bytes | Contents |
//! |---|---|
//! | 4096 | The signature; then the format version, the index's offset and its checksum, as little-endian u64 |
//! | 4 a cell | Little-endian f32, a row for each sample, NaN where missing |
//! | the rest | The index, as JSON: the sample ids, the features, and each row's checksum |
//!
//! That is format 1. Format 2 is for sparse views. It has only the cells that are not zero, each as its column (u32)
//! and its value, and its index also says where each row starts. The checksums are still those of the dense rows.

use std::{fs::File, io, os::unix::fs::FileExt, path::Path};

use serde::{Deserialize, Serialize};

use crate::{Axes, Error, Matrix, Result, Values, cells::Cells, seed::Seed, values::HEADER_BYTES};

pub const SIGNATURE: &[u8] = b"\x89POLYOME";
const DENSE_FORMAT: u64 = 1;
const SPARSE_FORMAT: u64 = 2;

#[derive(Serialize, Deserialize)]
struct Index {
    samples: Vec<String>,
    features: Vec<String>,
    checksums: Vec<u64>,
    /// Counted in cells, with the end of the last row.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    starts: Option<Vec<usize>>,
}

impl Matrix {
    /// Makes a store at `path` of a [tidy](Self::tidy) matrix that was read into [`Values::in_new_file`] there.
    /// One that was already packed is copied.
    pub fn seal(self, path: &Path) -> io::Result<()> {
        let checksums = self.checksums();
        let Values::Writing { file, map, cells, .. } = self.cells.values else {
            return std::fs::copy(&self.axes.path, path).map(drop);
        };
        map.flush()?;
        let format = format_of(&self.cells.starts);
        let index = serde_json::to_vec(&Index {
            samples: self.axes.rows.names().into(),
            features: self.axes.columns.names().into(),
            checksums,
            starts: self.cells.starts,
        })?;
        let offset = (HEADER_BYTES + size_of::<f32>() * cells) as u64;
        file.set_len(offset)?;
        file.write_all_at(&index, offset)?;
        let numbers = [format, offset, Seed(0).mixed(&index).0].map(u64::to_le_bytes);
        file.write_all_at(&[SIGNATURE, numbers.as_flattened()].concat(), 0)?;
        file.sync_all()
    }
}

fn format_of(starts: &Option<Vec<usize>>) -> u64 {
    if starts.is_some() { SPARSE_FORMAT } else { DENSE_FORMAT }
}

/// Checks the index. Each row is checked by whoever takes it.
pub(super) fn open(path: &Path) -> Result<Matrix> {
    let map = File::open(path).and_then(|file| Values::map(&file)).map_err(|error| Error::unreadable(path, error))?;
    let damaged = || Error::in_file(path, "this packed view is cut short or damaged. Copy or pack it again");
    let number =
        |index: usize| map.as_chunks::<8>().0.get(index).map(|bytes| u64::from_le_bytes(*bytes)).ok_or_else(damaged);
    let format = number(1)?;
    if ![DENSE_FORMAT, SPARSE_FORMAT].contains(&format) {
        let known = format!("this program reads {DENSE_FORMAT} and {SPARSE_FORMAT}");
        return Err(Error::in_file(path, format!("it is a store of format {format}, and {known}. Upgrade Polyome")));
    }
    let offset = number(2)? as usize;
    let checksum = number(3)?;
    let index = map.get(offset..).filter(|index| Seed(0).mixed(index).0 == checksum).ok_or_else(damaged)?;
    let Index { samples, features, checksums, starts } = serde_json::from_slice(index).map_err(|_| damaged())?;
    let (rows, width) = (samples.len(), features.len());
    let numbers = match &starts {
        Some(starts) if starts.len() == rows + 1 && starts.is_sorted() && starts[rows] <= offset => 2 * starts[rows],
        Some(_) => return Err(damaged()),
        None => rows * width,
    };
    if format != format_of(&starts) || checksums.len() != rows || offset != HEADER_BYTES + size_of::<f32>() * numbers {
        return Err(damaged());
    }
    let cells = Cells { values: Values::Packed { map, cells: numbers }, rows, width, starts };
    let axes = Axes::of_samples(path, samples, features);
    Ok(Matrix { stored_checksums: Some(checksums), ..Matrix::of_cells(axes, cells) })
}
