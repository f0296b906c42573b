//! The packed store: one view, tidy, in a file that is mapped rather than read.
//!
//! | Bytes | Contents |
//! |---|---|
//! | 4096 | The signature; then the format version, the index's offset and its checksum, as little-endian u64 |
//! | 4 a cell | Little-endian f32, a row for each sample, NaN where missing |
//! | the rest | The index, as JSON: the sample ids, the features, and each row's checksum |

use std::{fs::File, io, os::unix::fs::FileExt, path::Path};

use serde::{Deserialize, Serialize};

use crate::{Axes, Error, Matrix, Result, Values, seed::Seed, values::HEADER_BYTES};

pub const SIGNATURE: &[u8] = b"\x89POLYOME";
const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
struct Index {
    samples: Vec<String>,
    features: Vec<String>,
    checksums: Vec<u64>,
}

impl Matrix {
    /// Makes a store at `path` of a [tidy](Self::tidy) matrix that was read into [`Values::in_new_file`] there.
    /// One that was already packed is copied.
    pub fn seal(self, path: &Path) -> io::Result<()> {
        let checksums = self.checksums();
        let Values::Writing { file, map, cells, .. } = self.values else {
            return std::fs::copy(&self.axes.path, path).map(drop);
        };
        map.flush()?;
        let index = serde_json::to_vec(&Index {
            samples: self.axes.rows.names().into(),
            features: self.axes.columns.names().into(),
            checksums,
        })?;
        let offset = (HEADER_BYTES + size_of::<f32>() * cells) as u64;
        file.set_len(offset)?;
        file.write_all_at(&index, offset)?;
        let numbers = [VERSION, offset, Seed(0).mixed(&index).0].map(u64::to_le_bytes);
        file.write_all_at(&[SIGNATURE, numbers.as_flattened()].concat(), 0)?;
        file.sync_all()
    }
}

/// Checks the index. Each row is checked by whoever takes it.
pub(super) fn open(path: &Path) -> Result<Matrix> {
    let map = File::open(path).and_then(|file| Values::map(&file)).map_err(|error| Error::unreadable(path, error))?;
    let damaged = || Error::in_file(path, "this packed view is cut short or damaged. Copy or pack it again");
    let number =
        |index: usize| map.as_chunks::<8>().0.get(index).map(|bytes| u64::from_le_bytes(*bytes)).ok_or_else(damaged);
    if number(1)? != VERSION {
        return Err(Error::in_file(
            path,
            format!("it is a store of format {}, and this program reads {VERSION}. Upgrade Polyome", number(1)?),
        ));
    }
    let offset = number(2)? as usize;
    let checksum = number(3)?;
    let index = map.get(offset..).filter(|index| Seed(0).mixed(index).0 == checksum).ok_or_else(damaged)?;
    let Index { samples, features, checksums } = serde_json::from_slice(index).map_err(|_| damaged())?;
    let cells = samples.len() * features.len();
    if checksums.len() != samples.len() || offset != HEADER_BYTES + size_of::<f32>() * cells {
        return Err(damaged());
    }
    let axes = Axes::of_samples(path, samples, features);
    Ok(Matrix { axes, values: Values::Packed { map, cells }, stored_checksums: Some(checksums), lists_findings: false })
}
