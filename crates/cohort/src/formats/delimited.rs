//! A matrix as delimited text, GCT and GEO series matrices included. Lines are parsed in parallel while the next
//! ones are read.

use std::collections::VecDeque;

use rayon::prelude::*;

use crate::{
    Axes, Error, Matrix, Result, SamplesIn, Values,
    error::quoted,
    limits::check_shape,
    text::{Header, Lines, Notation, Record, Records, Table, is_missing, number},
};

const BLOCK_CELLS: usize = 1 << 19;
const BLOCK_BYTES: usize = 16 << 20;
/// Columns that describe a feature, in lower case. Any column of text is one too.
const ANNOTATIONS: [&str; 6] = ["entrez_gene_id", "description", "cytoband", "locus id", "gene id", "gene_name"];
const FEATURE_COUNTS_ANNOTATIONS: [&str; 5] = ["Chr", "Start", "End", "Strand", "Length"];
/// Rows that a spreadsheet, HTSeq or STAR adds to a table, in lower case.
const TOTALS: [&str; 13] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "__no_feature",
    "__ambiguous",
    "__too_low_aqual",
    "__not_aligned",
    "__alignment_not_unique",
    "n_unmapped",
    "n_multimapping",
    "n_nofeature",
    "n_ambiguous",
];
const GEO_BEGIN: &[u8] = b"!series_matrix_table_begin";
const GEO_END: &[u8] = b"!series_matrix_table_end";

pub fn is_annotation(name: &str) -> bool {
    ANNOTATIONS.contains(&name.to_lowercase().as_str())
}

enum Row {
    Values(String, Notation),
    Total(String),
    EndOfSeries,
    Nothing,
}

pub fn read(mut lines: Lines, mut values: Values) -> Result<Matrix> {
    let gct = GctSizes::read(&mut lines)?;
    let records = Records::new(lines)?;
    let mut awaits_end = records.last_comment.as_ref().is_some_and(|comment| comment.cell(0) == GEO_BEGIN);
    let Table { header, mut records } = if gct.is_some() { Table::plain(records)? } else { Table::new(records)? };
    (0..gct.map_or(0, |gct| gct.annotation_rows)).try_for_each(|_| records.read(&mut Record::default()).map(drop))?;
    let parser = RowParser::new(&header, &records.head, records.separator, gct)?;
    let (mut axes, width) = (parser.axes(), parser.columns.len());
    axes.samples_in = (awaits_end || gct.is_some()).then_some(SamplesIn::Columns);

    let (mut block, mut next, mut notation, mut totals) = (Vec::new(), Vec::new(), Notation::default(), Vec::new());
    read_block(&mut records, &mut block, header.names.len())?;
    while !block.is_empty() {
        let start = values.len();
        values.resize(start + block.len() * width).map_err(|error| error.reading(&header.path))?;
        let cells = values[start..].par_chunks_mut(width);
        let (read, parsed) = rayon::join(
            || read_block(&mut records, &mut next, header.names.len()),
            || {
                cells
                    .zip(&mut block)
                    .with_max_len((1 << 13) / width + 1)
                    .map(|(row, record)| parser.parse(record, row))
                    .collect::<Vec<_>>()
            },
        );
        for (from, row) in (start..).step_by(width).zip(parsed) {
            match row? {
                Row::Values(id, written) => {
                    // Closes the gap that a line without values left.
                    if from != axes.rows.len() * width {
                        values.copy_within(from..from + width, axes.rows.len() * width);
                    }
                    axes.rows.push(id);
                    notation = notation.merge(written);
                }
                Row::Total(id) => totals.extend(Some(id).filter(|id| !totals.contains(id))),
                Row::EndOfSeries => awaits_end = false,
                Row::Nothing => {}
            }
        }
        check_shape(axes.rows.len(), width).map_err(|problem| Error::in_file(&header.path, problem))?;
        values.resize(axes.rows.len() * width).map_err(|error| error.reading(&header.path))?;
        read?;
        std::mem::swap(&mut block, &mut next);
    }
    if awaits_end || gct.is_some_and(|gct| (gct.rows, gct.columns) != (axes.rows.len() + totals.len(), width)) {
        return Err(Error::damaged(
            &header.path,
            format!("its {} rows and {width} columns are not all that it declares", axes.rows.len()),
        ));
    }
    axes.note_skipped("rows of totals", totals);
    notation.doubt().map_or(Ok(Matrix::new(axes, values)), |doubt| Err(Error::in_file(&header.path, doubt)))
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

/// The second line of a GCT file.
#[derive(Clone, Copy)]
struct GctSizes {
    rows: usize,
    columns: usize,
    annotation_columns: usize,
    annotation_rows: usize,
}

impl GctSizes {
    fn read(lines: &mut Lines) -> Result<Option<Self>> {
        let separates = |byte: &u8| b"\t ,;".contains(byte);
        if !matches!(lines.peek()?.split(separates).next(), Some(b"#1.2" | b"#1.3")) {
            return Ok(None);
        }
        let mut line = Record::default();
        lines.read(&mut line).and_then(|_| lines.read(&mut line))?;
        let sizes = line
            .bytes()
            .split(separates)
            .filter(|word| !word.is_empty())
            .map(|word| str::from_utf8(word).ok()?.parse().ok());
        let (rows, columns, annotation_columns, annotation_rows) =
            match sizes.collect::<Option<Vec<usize>>>().as_deref() {
                Some(&[rows, columns]) => (rows, columns, 1, 0),
                Some(&[rows, columns, more_columns, more_rows]) => (rows, columns, more_columns, more_rows),
                _ => return Err(Error::at_line(&lines.path, 2, "a GCT file has its numbers of rows and columns here")),
            };
        let checked = check_shape(rows, columns).and(check_shape(annotation_rows, annotation_columns));
        checked.map_err(|problem| Error::in_file(&lines.path, problem))?;
        Ok(Some(Self { rows, columns, annotation_columns, annotation_rows }))
    }
}

struct RowParser<'a> {
    header: &'a Header,
    separator: u8,
    columns: Vec<usize>,
    annotations: Vec<usize>,
}

impl<'a> RowParser<'a> {
    fn new(header: &'a Header, head: &VecDeque<Record>, separator: u8, gct: Option<GctSizes>) -> Result<Self> {
        let Header { path, names, id_column } = header;
        let is_text = |column: usize| {
            let cells = head
                .iter()
                .filter(|row| !row.is_comment())
                .map(|row| number(row.cell(column), &mut Notation::default()));
            let (texts, numbers) = cells.fold((0, 0), |(texts, numbers), cell| {
                (texts + usize::from(cell.is_none()), numbers + usize::from(cell.is_some_and(f64::is_finite)))
            });
            // Digits mean numbers in a spelling that we do not know, such as 12%, which must not be skipped.
            texts > 1
                && numbers == 0
                && head.iter().any(|row| row.cell(column).first().is_some_and(u8::is_ascii_alphabetic))
        };
        let describes = |&column: &usize| match gct {
            Some(gct) => column <= gct.annotation_columns,
            // R and pandas put an unnamed column of row numbers before the others.
            None if column == 0 && names[0].is_empty() => true,
            None if names[0] == "Geneid" && FEATURE_COUNTS_ANNOTATIONS.contains(&names[column].as_str()) => true,
            None => is_annotation(&names[column]) || is_text(column),
        };
        let (annotations, columns): (Vec<_>, Vec<_>) =
            (0..names.len()).filter(|column| column != id_column).partition(describes);
        if let Some(column) = columns.iter().find(|&&column| names[column].is_empty()) {
            return Err(Error::in_file(path, format!("column {} has no name. Name or remove it", column + 1)));
        }
        if columns.is_empty() {
            return Err(Error::in_file(path, "the table has no column of numbers"));
        }
        Ok(Self { header, separator, columns, annotations })
    }

    fn axes(&self) -> Axes {
        let names = |columns: &[usize]| columns.iter().map(|&column| self.header.names[column].clone()).collect();
        let mut axes = Axes::new(&self.header.path, Vec::new(), names(&self.columns));
        axes.corner = self.header.names[self.header.id_column].clone();
        axes.note_skipped("columns that are not measurements", names(&self.annotations));
        axes
    }

    fn parse(&self, record: &mut Record, row: &mut [f32]) -> Result<Row> {
        record.split(self.separator);
        if !self.header.is_row(record)? {
            return Ok(if record.cell(0) == GEO_END { Row::EndOfSeries } else { Row::Nothing });
        }
        // cBioPortal has genes with an Entrez id and no symbol.
        let id = match self
            .annotations
            .first()
            .filter(|&&column| self.header.names[column].eq_ignore_ascii_case(ANNOTATIONS[0]))
        {
            Some(&entrez) if is_missing(record.text(self.header.id_column, &self.header.path)?) => {
                self.header.id(record, entrez)?
            }
            _ => self.header.id(record, self.header.id_column)?,
        };
        if TOTALS.iter().any(|total| id.eq_ignore_ascii_case(total)) {
            return Ok(Row::Total(id));
        }
        let mut notation = Notation::default();
        for (slot, &column) in row.iter_mut().zip(&self.columns) {
            *slot = match number(record.cell(column), &mut notation).map(|value| value as f32) {
                Some(value) if !value.is_infinite() => value,
                Some(_) => return Err(self.bad_cell(record, column, "is too large; the limit is 3e38")),
                None => return Err(self.bad_cell(record, column, "is not a number")),
            };
        }
        Ok(Row::Values(id, notation))
    }

    #[cold]
    fn bad_cell(&self, record: &Record, column: usize, problem: &str) -> Error {
        let place = format!("{}, line {}, column {}", self.header.path.display(), record.line, column + 1);
        let (name, cell) = (quoted(&self.header.names[column]), quoted(&String::from_utf8_lossy(record.cell(column))));
        Error::Input(format!("{place} ({name}): {cell} {problem}. Correct it, or write NA for a missing value"))
    }
}
