//! A reader for each file format. A file's first bytes say which it is.

mod array;
mod delimited;
mod foreign;
mod frame;
mod gct;
mod geo;
mod hdf5;
mod long;
mod matrix_market;
pub(crate) mod memory;
mod modality;
mod parquet;
mod partial;
mod portal;
mod roles;
mod sample_files;
mod sequenced;
mod skipped;
mod store;
mod study;
mod tenx;
mod vendor;
mod workbook;

use std::{
    cell::Cell,
    fs::File,
    io::Read,
    panic::{AssertUnwindSafe, catch_unwind},
    path::{Path, PathBuf},
};

use crate::{Axes, Error, Matrix, Note, Result, Values, ViewSource, text::Lines};
use delimited::Opened;
pub(crate) use partial::TableSlice;
pub use study::StudyFiles;
use workbook::Purpose;

/// The readers' own refusals and their libraries' errors.
type Parsed<T> = std::result::Result<T, Box<dyn std::error::Error>>;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Text,
    /// From 10x, or with a file for each sample.
    Folder,
    Hdf5,
    Parquet,
    Workbook,
    Store,
    Array,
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
        Ok(Error::Input(problem)) if problem.starts_with(&path.display().to_string()) => Error::Input(problem),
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
        let signatures: [(&[u8], _); 5] = [
            (b"\x89HDF\r\n\x1a\n", Self::Hdf5),
            (b"PAR1\x15", Self::Parquet),
            (b"PK\x03\x04", Self::Workbook),
            (store::SIGNATURE, Self::Store),
            (array::SIGNATURE, Self::Array),
        ];
        Ok(match signatures.into_iter().find(|(signature, _)| start.starts_with(signature)) {
            Some((_, format)) => format,
            None if path.is_dir() => Self::Folder,
            // MuData puts its own name before the HDF5 signature.
            None if start.starts_with(b"MuData (") => Self::Hdf5,
            None => foreign::refuse_known(path).map(|()| Self::Text)?,
        })
    }
}

impl ViewSource {
    /// Every path that reading the view and its network may look at.
    pub fn paths(&self) -> Vec<PathBuf> {
        let own = match self.file.is_dir() {
            true if matrix_market::in_folder(&self.file).is_none() => sample_files::paths(&self.file),
            false if !self.file.to_string_lossy().to_lowercase().contains(".mtx") => {
                [self.file.clone()].into_iter().chain(sequenced::case_list(&self.file)).collect()
            }
            _ => matrix_market::paths(&self.file),
        };
        own.into_iter().chain([&self.network, &self.aliases, &self.genes].into_iter().flatten().cloned()).collect()
    }
}

impl Matrix {
    /// Reads the cells into `values`. A packed store is mapped instead.
    pub fn read(source: &ViewSource, values: Values) -> Result<Self> {
        let mut matrix = match &source.array {
            Some(array) => memory::matrix(array, &source.label(), values)?,
            None => Self::read_file(source, values)?,
        };
        settle(&mut matrix.axes, source).map(|()| matrix)
    }

    fn read_file(source: &ViewSource, values: Values) -> Result<Self> {
        let path = &source.file;
        match Format::of(path)? {
            Format::Store => store::open(path),
            Format::Array => array::read(source, values),
            Format::Hdf5 => guarded(path, || hdf5::matrix(source, values)),
            Format::Parquet if !guarded(path, || parquet::is_a_vendor_s(path))? => {
                guarded(path, || parquet::matrix(source, values))
            }
            Format::Folder => match matrix_market::in_folder(path) {
                Some(matrix) => matrix_market::read(Lines::open(&matrix)?, source, values),
                None => sample_files::read(path, source, values),
            },
            Format::Text | Format::Workbook | Format::Parquet => read_lines(source, values),
        }
    }
}

/// What holds for the axes of every format.
fn settle(axes: &mut Axes, source: &ViewSource) -> Result<()> {
    // Only a table's orientation can be overruled.
    if axes.is_table() {
        axes.samples_in = source.samples.or(axes.samples_in);
    }
    if axes.rows.len() * axes.columns.len() == 0 {
        let reasons: String = axes.notes.iter().map(|note| format!("; {}", note.text)).collect();
        return Err(Error::in_file(&source.label(), format!("the table has no values{reasons}")));
    }
    Ok(())
}

fn read_lines(source: &ViewSource, values: Values) -> Result<Matrix> {
    let (mut lines, sheet) = lines_for(&source.file, Purpose::View(source))?;
    if lines.peek()?.starts_with(matrix_market::SIGNATURE) {
        return matrix_market::read(lines, source, values);
    }
    let mut matrix =
        Opened::new(lines).and_then(|opened| opened.read(source, values)).map_err(|error| match (error, &sheet) {
            (Error::Input(problem), Some(sheet)) => {
                Error::Input(format!("{problem}. Polyome {}; views.NAME.modality names another", sheet.text))
            }
            (error, _) => error,
        })?;
    matrix.axes.notes.splice(..0, sheet);
    Ok(matrix)
}

/// A table of text in any format, as delimited lines.
pub(crate) fn table_lines(path: &Path) -> Result<Lines> {
    Ok(lines_for(path, Purpose::Other)?.0)
}

/// The same for a clinical table, with what there is to say about it.
pub(crate) fn clinical_lines(path: &Path) -> Result<(Lines, Vec<Note>)> {
    let (mut lines, sheet) = lines_for(path, Purpose::Clinical)?;
    if lines.peek()?.starts_with(geo::SIGNATURE) {
        lines = guarded(path, || geo::samples(lines))?.into_lines(path);
    }
    Ok((lines, sheet.into_iter().collect()))
}

/// Cells that came from the file at `path`, as delimited lines.
pub(crate) fn lines_of_rows(path: &Path, rows: Vec<Vec<&str>>) -> Result<Lines> {
    let mut frame = frame::Frame::default();
    guarded(path, || rows.into_iter().try_for_each(|row| frame.push_row(row)))?;
    Ok(frame.into_lines(path))
}

/// With a note that names the sheet of a workbook.
fn lines_for(path: &Path, purpose: Purpose) -> Result<(Lines, Option<Note>)> {
    let (frame, sheet) = match Format::of(path)? {
        Format::Workbook => guarded(path, || workbook::table(path, purpose))?,
        Format::Hdf5 => (guarded(path, || hdf5::observations(path))?, None),
        Format::Parquet => (guarded(path, || parquet::table(path))?, None),
        _ => return Ok((Lines::open(path)?, None)),
    };
    Ok((frame.into_lines(path), sheet))
}
