//! One pass over a table's lines.

use std::collections::BTreeMap;

use itertools::{Itertools, izip};
use rayon::prelude::*;

use super::{
    Opened, Positions,
    parser::{Row, RowParser},
};
use crate::{
    Axes, Error, Matrix, Result, Values,
    cells::{Cells, is_better_sparse},
    formats::{roles::Roles, skipped::SkippedRows, vendor::Columns},
    limits::check_shape,
    matrix::places_besides,
    text::{Content, Notation, Record, Records, Table},
};

const BLOCK_CELLS: usize = 1 << 19;
const BLOCK_BYTES: usize = 16 << 20;
/// If this many first cells are nearly all zero, the rest is read as a sparse matrix too.
const JUDGED_CELLS: usize = 1 << 22;

impl Opened {
    /// Without `values`, each block of rows is dropped once it has been checked.
    pub(super) fn read_rows(
        self,
        mut roles: Roles,
        contents: &[Content],
        values: Option<Values>,
    ) -> Result<(Matrix, Positions)> {
        let Self { table: Table { header, mut records }, vendor, gct, is_series: mut awaits_end } = self;
        let mut axes = std::mem::replace(&mut roles.axes, Axes::new(&header.path, vec![], vec![]));
        let filter = vendor.map(|vendor| vendor.row_filter(&Columns::new(&header.names))).unwrap_or_default();
        let parser = RowParser { header: &header, separator: records.separator, roles: &roles, contents, filter };
        let width = roles.values.len();
        let keeps_values = values.is_some();
        let mut cells = Cells::dense(values.unwrap_or_else(Values::in_memory), 0, width);
        let mut positions = Positions::new(&header.path, records.separator, roles.values.clone());
        let mut notation = Notation::default();
        let mut skipped = SkippedRows::default();
        let mut first_texts = BTreeMap::new();
        let mut without_numbers = roles.values.iter().positions(|&own| contents[own] == Content::Empty).collect_vec();
        let reading = |error: Error| error.reading(&header.path);

        let (mut block, mut next) = (Vec::new(), Vec::new());
        read_block(&mut records, &mut block, header.names.len())?;
        while !block.is_empty() {
            let values = &mut cells.values;
            let start = values.len();
            values.resize(start + block.len() * width).map_err(reading)?;
            let rows = values[start..].par_chunks_mut(width).zip(&mut block).with_max_len((1 << 13) / width + 1);
            let (read, parsed) = rayon::join(
                || read_block(&mut records, &mut next, header.names.len()),
                || rows.map(|(row, record)| parser.parse(record, row)).collect::<Vec<_>>(),
            );
            let mut end = start;
            for (from, row, record) in izip!((start..).step_by(width), parsed, &block) {
                match row? {
                    Row::Values { names, notation: written, texts } => {
                        // Closes the gap that a line without values left.
                        if from != end {
                            values.copy_within(from..from + width, end);
                        }
                        without_numbers.retain(|place| values[end + place].is_nan());
                        if !keeps_values {
                            positions.add_row(record.line, &values[end..end + width]);
                        }
                        end += width;
                        axes.rows.namings.iter_mut().zip(names).for_each(|(naming, name)| naming.names.push(name));
                        notation = notation.merge(written);
                        for place in texts {
                            first_texts.entry(place).or_insert_with(|| header.bad_number(record, roles.values[place]));
                        }
                    }
                    Row::Skipped(what, name) => skipped.add(what, &name),
                    Row::EndOfSeries => awaits_end = false,
                    Row::Nothing => {}
                }
            }
            check_shape(axes.rows.len(), width).map_err(|problem| Error::in_file(&header.path, problem))?;
            values.resize(if keeps_values { end } else { 0 }).map_err(reading)?;
            if keeps_values {
                add_rows(&mut cells, (end - start) / width).map_err(reading)?;
            }
            read?;
            std::mem::swap(&mut block, &mut next);
        }
        if awaits_end || gct.is_some_and(|gct| (gct.rows, gct.columns) != (axes.rows.len() + skipped.count(), width)) {
            let sign = format!("its {} rows and {width} columns are not all that it declares", axes.rows.len());
            return Err(Error::damaged(&header.path, sign));
        }
        notation.doubt().map_or(Ok(()), |doubt| Err(Error::in_file(&header.path, doubt)))?;
        axes.notes.extend(skipped.notes());

        let texts = text_columns(first_texts, &without_numbers)?;
        axes.annotations.extend(texts.iter().map(|&place| axes.columns.names()[place as usize].clone()));
        positions.retain_columns(&places_besides(&texts, width));
        let mut matrix = Matrix::of_cells(axes, cells);
        matrix.remove(&[], &texts).map(|()| (matrix, positions))
    }
}

/// Takes in so many dense rows from the end of the values.
fn add_rows(cells: &mut Cells, count: usize) -> Result<()> {
    let is_judged = |rows: usize| rows * cells.width >= JUDGED_CELLS;
    let is_due = !is_judged(cells.rows) && is_judged(cells.rows + count);
    cells.rows += count;
    // With a margin, since the rest may be fuller.
    let is_sparse = cells.starts.is_some() || is_due && is_better_sparse(2 * cells.non_zero(), cells.values.len());
    if is_sparse { cells.compress() } else { Ok(()) }
}

/// A column that began empty and went on with text is an annotation, unless it also has numbers.
fn text_columns(first_texts: BTreeMap<usize, Error>, without_numbers: &[usize]) -> Result<Vec<u32>> {
    let checked =
        |(place, error): (usize, _)| without_numbers.binary_search(&place).map(|_| place as u32).or(Err(error));
    first_texts.into_iter().map(checked).collect()
}

fn read_block(records: &mut Records, block: &mut Vec<Record>, width: usize) -> Result<()> {
    block.resize_with((BLOCK_CELLS / width).clamp(2, 1 << 14), Record::default);
    let (mut count, mut bytes) = (0, 0);
    while count < block.len() && bytes < BLOCK_BYTES && records.read_unsplit(&mut block[count])? {
        bytes += block[count].bytes().len();
        count += usize::from(!block[count].bytes().is_empty());
    }
    block.truncate(count);
    Ok(())
}
