//! A table of numbers as its file has it, before it is known which axis holds the samples.

use std::path::Path;

use rayon::prelude::*;

use crate::{
    Axes, Error, Result,
    error::quoted,
    seed::Seed,
    text::{Notation, Record, Table, number},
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
        let mut table = Table::open(path)?;
        let is_value = value_columns(&table, path)?;
        let header = table.header.clone();
        let columns: Vec<_> =
            header.iter().zip(&is_value).filter(|(_, kept)| **kept).map(|(name, _)| name.clone()).collect();
        let parser = RowParser { path, header: &header, is_value: &is_value };

        let (mut rows, mut values, mut notation) = (Vec::new(), Vec::new(), Notation::default());
        let (mut block, mut next) = (Vec::new(), Vec::new());
        read_block(&mut table, &mut block, &mut rows)?;
        while !block.is_empty() {
            let start = values.len();
            values.resize(start + block.len() * columns.len(), 0.0);
            let cells = values[start..].par_chunks_mut(columns.len());
            let (read, parsed) = rayon::join(
                || read_block(&mut table, &mut next, &mut rows),
                || cells.zip(&block).map(|(row, record)| parser.parse(record, row)).collect::<Vec<_>>(),
            );
            for row in parsed {
                notation = notation.merge(row?);
            }
            read?;
            std::mem::swap(&mut block, &mut next);
        }
        if let Some(doubt) = notation.doubt() {
            return Err(Error::in_file(path, doubt));
        }
        let corner = header[table.id_column].clone();
        Ok(Self { axes: Axes { path: path.into(), corner, rows, columns }, values })
    }

    /// A fingerprint of the names and values.
    pub fn digest(&self) -> Seed {
        let names = self.axes.rows.iter().chain(&self.axes.columns);
        names.fold(Seed(0), |seed, name| seed.named(name)).mixed(bytemuck::cast_slice(&self.values))
    }
}

fn value_columns(table: &Table, path: &Path) -> Result<Vec<bool>> {
    let is_value = |(index, name): (usize, &String)| {
        // R and pandas put an unnamed column of row numbers before the others.
        let is_row_number = index == 0 && name.is_empty();
        index != table.id_column && !is_row_number && !ANNOTATIONS.contains(&name.to_lowercase().as_str())
    };
    let kept: Vec<_> = table.header.iter().enumerate().map(is_value).collect();
    if let Some(index) = (0..kept.len()).find(|&index| kept[index] && table.header[index].is_empty()) {
        return Err(Error::in_file(path, format!("column {} has no name. Name or remove it", index + 1)));
    }
    if !kept.contains(&true) {
        return Err(Error::in_file(path, "the table has no column of values"));
    }
    Ok(kept)
}

fn read_block(table: &mut Table, block: &mut Vec<Record>, ids: &mut Vec<String>) -> Result<()> {
    block.resize_with(BLOCK_CELLS.div_ceil(table.header.len()), Record::default);
    let mut count = 0;
    while count < block.len() && table.read(&mut block[count])? {
        ids.push(table.id(&block[count])?);
        count += 1;
    }
    block.truncate(count);
    Ok(())
}

struct RowParser<'a> {
    path: &'a Path,
    header: &'a [String],
    is_value: &'a [bool],
}

impl RowParser<'_> {
    fn parse(&self, record: &Record, row: &mut [f32]) -> Result<Notation> {
        let mut notation = Notation::default();
        let cells = record.cells().zip(self.is_value).enumerate().filter(|(_, (_, kept))| **kept);
        for (slot, (column, (cell, _))) in row.iter_mut().zip(cells) {
            *slot = match number(cell, &mut notation).map(|value| value as f32) {
                Some(value) if !value.is_infinite() => value,
                Some(_) => return Err(self.bad_cell(record, column, cell, "is too large; the limit is 3e38")),
                None => return Err(self.bad_cell(record, column, cell, "is not a number")),
            };
        }
        Ok(notation)
    }

    #[cold]
    fn bad_cell(&self, record: &Record, column: usize, cell: &[u8], problem: &str) -> Error {
        let place = format!("{}, line {}, column {}", self.path.display(), record.line(), column + 1);
        let (name, cell) = (quoted(&self.header[column]), quoted(&String::from_utf8_lossy(cell)));
        Error(format!("{place} ({name}): {cell} {problem}. Correct it, or write NA for a missing value"))
    }
}
