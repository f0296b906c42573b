//! Reads delimited text without holding all its values. A first pass finds the names, and a second the wanted cells.

use std::ops::Range;

use itertools::Itertools;

use super::{Format, delimited::Opened, matrix_market, settle};
use crate::{
    Axes, Error, Matrix, Result, SamplesIn, Selection, Values, ViewSource, cells::Cells, matrix::places_besides,
    seed::Seed, sketch::sketched_places, text::Lines,
};

/// Some features of a table, for all its samples.
pub struct TableSlice {
    /// Of the whole table, as [`Matrix::tidy`] leaves them.
    pub axes: Axes,
    pub cells: Cells,
    /// Of the whole table's values.
    pub fingerprint: Seed,
}

/// `None` unless it is a table with a line for each sample or each feature, in a file that can be read twice.
fn open(source: &ViewSource) -> Result<Option<Opened>> {
    if source.array.is_some() || !source.file.is_file() || Format::of(&source.file)? != Format::Text {
        return Ok(None);
    }
    let mut lines = Lines::open(&source.file)?;
    if lines.peek()?.starts_with(matrix_market::SIGNATURE) {
        return Ok(None);
    }
    Ok(Some(Opened::new(lines)?).filter(|opened| !opened.is_long()))
}

impl Matrix {
    /// The axes that [`Self::read`] gives. The values of delimited text and of a packed store are never held.
    pub fn outline(source: &ViewSource) -> Result<Axes> {
        let Some(opened) = open(source)? else { return Ok(Self::read(source, Values::in_memory())?.axes) };
        let says_what_is_measured = opened.says_what_is_measured();
        let (mut axes, positions) = opened.scan(source)?;
        settle(&mut axes, source)?;
        if !says_what_is_measured {
            let [rows, columns] = [&axes.rows, &axes.columns].map(|axis| sketched_places(axis.len()));
            let mut cells = vec![vec![0.0; columns.len()]; rows.len()];
            positions.read(&rows, &columns, |row, column, value| cells[row][column] = value)?;
            let among = |places: &[usize], place| places.partition_point(|&other| other < place);
            axes.sketch(source.columns.is_some(), |row, column| cells[among(&rows, row)][among(&columns, column)]);
        }
        Ok(axes)
    }
}

impl TableSlice {
    /// `features` are places in the tidy matrix. Returns `None` for a format that must be read whole.
    pub fn read(source: &ViewSource, selection: &Selection, features: Range<usize>) -> Result<Option<Self>> {
        let Some(opened) = open(source)? else { return Ok(None) };
        let (mut axes, positions) = opened.scan(source)?;
        settle(&mut axes, source)?;
        axes.require(selection)?;
        let (samples, all_features) = axes.oriented(selection.samples_in);
        let samples = places_besides(&selection.samples.skipped, samples.len());
        let all_features = places_besides(&selection.features.skipped, all_features.len());
        let (rows, columns) = selection.rows_and_columns();
        axes.rows.remove(&rows.skipped);
        axes.columns.remove(&columns.skipped);
        let order = axes.tidy(selection);
        let own = order.get(features).ok_or_else(|| Error::different_files(&axes.path))?;
        let own = own.iter().map(|&feature| all_features[feature]).collect_vec();

        let mut cells = Cells::dense(Values::in_memory(), samples.len(), own.len());
        cells.values.resize(samples.len() * own.len()).map_err(|error| error.reading(&axes.path))?;
        let values = &mut cells.values[..];
        let mut set = |sample: usize, feature: usize, value| values[sample * own.len() + feature] = value;
        match selection.samples_in {
            SamplesIn::Rows => positions.read(&samples, &own, set)?,
            SamplesIn::Columns => {
                positions.read(&own, &samples, |feature, sample, value| set(sample, feature, value))?
            }
        }
        cells.choose_form()?;
        Ok(Some(Self { axes, cells, fingerprint: positions.fingerprint }))
    }
}
