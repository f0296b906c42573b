//! A table of numbers as its file has it, before it is known which axis holds the samples.

use std::path::Path;

use rayon::prelude::*;

use crate::{
    Axes, Error, Result,
    error::quoted,
    seed::Seed,
    text::{Header, Notation, Record, Records, Table, number},
};

/// Cells that are parsed in parallel while the next ones are read.
const BLOCK_CELLS: usize = 1 << 19;
/// Columns that describe a feature, in lower case.
const ANNOTATIONS: [&str; 5] = ["entrez_gene_id", "description", "cytoband", "locus id", "gene_name"];

pub struct Matrix {
    pub axes: Axes,
    /// Row by row, with NaN for missing cells.
    pub(crate) values: Vec<f32>,
}

impl Matrix {
    pub fn read(path: &Path) -> Result<Self> {
        let Table { header, mut records } = Table::open(path)?;
        let parser = RowParser { columns: value_columns(&header)?, header: &header, separator: records.separator };
        let width = parser.columns.len();

        let (mut rows, mut values, mut notation) = (Vec::new(), Vec::new(), Notation::default());
        let (mut block, mut next) = (Vec::new(), Vec::new());
        read_block(&mut records, &mut block, header.names.len())?;
        while !block.is_empty() {
            let start = values.len();
            values.resize(start + block.len() * width, 0.0);
            let cells = values[start..].par_chunks_mut(width);
            let (read, parsed) = rayon::join(
                || read_block(&mut records, &mut next, header.names.len()),
                || cells.zip(&mut block).map(|(row, record)| parser.parse(record, row)).collect::<Vec<_>>(),
            );
            for (from, row) in (start..).step_by(width).zip(parsed) {
                let Some((id, written)) = row? else { continue };
                // Closes the gap that a blank line or a comment left.
                if from != rows.len() * width {
                    values.copy_within(from..from + width, rows.len() * width);
                }
                rows.push(id);
                notation = notation.merge(written);
            }
            values.truncate(rows.len() * width);
            read?;
            std::mem::swap(&mut block, &mut next);
        }
        if let Some(doubt) = notation.doubt() {
            return Err(Error::in_file(path, doubt));
        }
        let columns = parser.columns.iter().map(|&column| header.names[column].clone()).collect();
        Ok(Self {
            axes: Axes { path: path.into(), corner: header.names[header.id_column].clone(), rows, columns },
            values,
        })
    }

    /// A fingerprint of the names and values.
    pub fn digest(&self) -> Seed {
        let names = self.axes.rows.iter().chain(&self.axes.columns);
        names.fold(Seed(0), |seed, name| seed.named(name)).mixed(bytemuck::cast_slice(&self.values))
    }
}

fn value_columns(Header { path, names, id_column }: &Header) -> Result<Vec<usize>> {
    let is_value = |&index: &usize| {
        // R and pandas put an unnamed column of row numbers before the others.
        let is_row_number = index == 0 && names[index].is_empty();
        index != *id_column && !is_row_number && !ANNOTATIONS.contains(&names[index].to_lowercase().as_str())
    };
    let columns: Vec<_> = (0..names.len()).filter(is_value).collect();
    if let Some(index) = columns.iter().find(|&&index| names[index].is_empty()) {
        return Err(Error::in_file(path, format!("column {} has no name. Name or remove it", index + 1)));
    }
    if columns.is_empty() {
        return Err(Error::in_file(path, "the table has no column of values"));
    }
    Ok(columns)
}

fn read_block(records: &mut Records, block: &mut Vec<Record>, width: usize) -> Result<()> {
    block.resize_with(BLOCK_CELLS.div_ceil(width).max(rayon::current_num_threads()), Record::default);
    let mut count = 0;
    while count < block.len() && records.read_unsplit(&mut block[count])? {
        count += 1;
    }
    block.truncate(count);
    Ok(())
}

struct RowParser<'a> {
    header: &'a Header,
    separator: u8,
    columns: Vec<usize>,
}

impl RowParser<'_> {
    /// Fills `row`, and returns its id and how its numbers were written, unless the line is no row.
    fn parse(&self, record: &mut Record, row: &mut [f32]) -> Result<Option<(String, Notation)>> {
        record.split(self.separator);
        let Some(id) = self.header.id(record)? else { return Ok(None) };
        let mut notation = Notation::default();
        for (slot, &column) in row.iter_mut().zip(&self.columns) {
            *slot = match number(record.cell(column), &mut notation).map(|value| value as f32) {
                Some(value) if !value.is_infinite() => value,
                Some(_) => return Err(self.bad_cell(record, column, "is too large; the limit is 3e38")),
                None => return Err(self.bad_cell(record, column, "is not a number")),
            };
        }
        Ok(Some((id, notation)))
    }

    #[cold]
    fn bad_cell(&self, record: &Record, column: usize, problem: &str) -> Error {
        let place = format!("{}, line {}, column {}", self.header.path.display(), record.line, column + 1);
        let (name, cell) = (quoted(&self.header.names[column]), quoted(&String::from_utf8_lossy(record.cell(column))));
        Error(format!("{place} ({name}): {cell} {problem}. Correct it, or write NA for a missing value"))
    }
}
