//! A reader for each file format. A file's first bytes say which it is.

mod delimited;
mod frame;
mod hdf5;
mod matrix_market;
mod parquet;
mod store;
mod workbook;

use std::{
    cell::Cell,
    fs::File,
    io::Read,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
};

use crate::{Error, Matrix, Result, Values, ViewSource, text::Lines};
pub use hdf5::modalities;

/// The readers' own refusals and their libraries' errors.
type Parsed<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Text,
    /// A 10x folder.
    Folder,
    Hdf5,
    Parquet,
    Workbook,
    Store,
}

thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });

/// Whether a panic on this thread will become an error about a damaged file, so that a panic hook can be silent.
pub fn is_reading_guarded() -> bool {
    IS_GUARDED.get()
}

/// Runs another crate's parser, which may panic on a damaged file.
fn guarded<T>(path: &Path, read: impl FnOnce() -> Parsed<T>) -> Result<T> {
    IS_GUARDED.set(true);
    let result = catch_unwind(AssertUnwindSafe(read)).unwrap_or_else(|_| Err("its structure is inconsistent".into()));
    IS_GUARDED.set(false);
    result.map_err(|error| match error.downcast::<Error>().map(|ours| *ours) {
        Ok(ours) => ours.reading(path),
        Err(error) => Error::damaged(path, error),
    })
}

/// A sound file that cannot be used, within [`guarded`].
fn refuse<T>(problem: impl ToString) -> Parsed<T> {
    Err(Error::Input(problem.to_string()).into())
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        let mut start = Vec::new();
        // A pipe can be read only once, and is text.
        if path.is_file() {
            File::open(path)
                .and_then(|file| file.take(8).read_to_end(&mut start))
                .map_err(|error| Error::unreadable(path, error))?;
        }
        let signatures: [(&[u8], _); 4] = [
            (b"\x89HDF\r\n\x1a\n", Self::Hdf5),
            (b"PAR1\x15", Self::Parquet),
            (b"PK\x03\x04", Self::Workbook),
            (store::SIGNATURE, Self::Store),
        ];
        Ok(match signatures.into_iter().find(|(signature, _)| start.starts_with(signature)) {
            Some((_, format)) => format,
            None if path.is_dir() => Self::Folder,
            // MuData puts its own name before the HDF5 signature.
            None if start.starts_with(b"MuData (") => Self::Hdf5,
            None => Self::Text,
        })
    }
}

impl ViewSource {
    /// Every path that reading the view and its network may look at.
    pub fn paths(&self) -> Vec<PathBuf> {
        let is_matrix_market = self.file.is_dir() || self.file.to_string_lossy().to_lowercase().contains(".mtx");
        let own = if is_matrix_market { matrix_market::paths(&self.file) } else { vec![self.file.clone()] };
        own.into_iter().chain([&self.network, &self.aliases, &self.genes].into_iter().flatten().cloned()).collect()
    }
}

impl Matrix {
    /// Reads the cells into `values`. A packed store is mapped instead.
    pub fn read(source: &ViewSource, values: Values) -> Result<Self> {
        let path = &source.file;
        let mut matrix = match Format::of(path)? {
            Format::Store => store::open(path),
            Format::Hdf5 => guarded(path, || hdf5::matrix(source, values)),
            Format::Parquet => guarded(path, || parquet::matrix(path, values)),
            Format::Folder => matrix_market::read(Lines::open(&matrix_market::in_folder(path)?)?, values),
            Format::Text | Format::Workbook => {
                let mut lines = table_lines(path)?;
                if lines.peek()?.starts_with(b"%%MatrixMarket") {
                    matrix_market::read(lines, values)
                } else {
                    delimited::read(lines, values)
                }
            }
        }?;
        // A binary format's own orientation cannot be overruled.
        if matches!(Format::of(path)?, Format::Text | Format::Workbook | Format::Parquet) {
            matrix.axes.samples_in = source.samples.or(matrix.axes.samples_in);
        }
        if matrix.values.is_empty() { Err(Error::in_file(path, "the table has no values")) } else { Ok(matrix) }
    }
}

/// A table of text in any format, as delimited lines.
pub(crate) fn table_lines(path: &Path) -> Result<Lines> {
    let convert = match Format::of(path)? {
        Format::Workbook => workbook::first_sheet,
        Format::Hdf5 => hdf5::observations,
        Format::Parquet => parquet::table,
        _ => return Lines::open(path),
    };
    Ok(guarded(path, || convert(path))?.into_lines(path))
}
