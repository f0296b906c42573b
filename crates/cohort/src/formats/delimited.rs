//! A view as delimited text, GCT and GEO series matrices included. Lines are parsed in parallel while the next ones
//! are read.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;

use super::{
    gct::GctSizes,
    geo, long,
    roles::{Outline, Roles},
    skipped::SkippedRows,
    vendor::{Columns, RowFilter, Shape, Vendor},
};
use crate::{
    Error, Matrix, Result, SamplesIn, Values, ViewSource,
    limits::check_shape,
    text::{
        Content, Header, Lines, Notation, Record, Records, Table, is_missing, is_wording, number, points_mark_thousands,
    },
};

const BLOCK_CELLS: usize = 1 << 19;
const BLOCK_BYTES: usize = 16 << 20;
/// Rows that a spreadsheet, HTSeq or STAR adds to a table, in lower case.
#[rustfmt::skip]
const TOTALS: [&str; 13] = [
    "total", "totals", "grand total", "sum",
    "__no_feature", "__ambiguous", "__too_low_aqual", "__not_aligned", "__alignment_not_unique",
    "n_unmapped", "n_multimapping", "n_nofeature", "n_ambiguous",
];
/// In fewer rows, a column's being empty says nothing about it.
const LEAST_JUDGED_ROWS: usize = 4;

enum Row<'a> {
    Values {
        /// One for each naming.
        names: Vec<String>,
        notation: Notation,
        /// The values, by place, that are text in a column whose first rows are empty.
        texts: Vec<usize>,
    },
    /// What it is, and its name.
    Skipped(&'a str, String),
    EndOfSeries,
    Nothing,
}

/// A table whose first lines have been read.
pub struct Opened {
    pub table: Table,
    pub vendor: Option<&'static Vendor>,
    gct: Option<GctSizes>,
    is_series: bool,
}

impl Opened {
    pub fn new(mut lines: Lines) -> Result<Self> {
        let gct = GctSizes::read(&mut lines)?;
        let records = Records::new(lines)?;
        let is_series = records.last_comment.as_ref().is_some_and(|comment| comment.cell(0) == geo::TABLE_BEGIN);
        let mut table = if gct.is_some() || is_series { Table::plain(records)? } else { Table::new(records)? };
        let Table { header, records } = &mut table;
        (0..gct.map_or(0, |gct| gct.annotation_rows))
            .try_for_each(|_| records.read(&mut Record::default()).map(drop))?;
        let first_id = header.absent_at.and(records.head.front()).map(|row| row.cell(0));
        // A measurement may be called `protein` too.
        let has_names = |vendor: &&Vendor| {
            let is_fraction =
                |cell| number(cell, &mut Notation::default()).is_some_and(|value| value.fract().abs() > 0.0);
            let id = Columns::new(&header.names).find(&vendor.id).first().copied();
            !id.is_some_and(|id| {
                2 * records.head.iter().filter(|row| is_fraction(row.cell(id))).count() > records.head.len()
            })
        };
        let vendor = Vendor::recognise(&header.names, first_id).filter(|_| gct.is_none()).filter(has_names);
        header.is_ragged |= vendor.is_some_and(|vendor| vendor.is_ragged);
        Ok(Self { table, vendor, gct, is_series })
    }

    /// Whether a folder may have many like it: a program's output for one sample, or a MAF.
    pub fn is_part_of_a_view(&self, source: &ViewSource) -> bool {
        self.vendor.is_some_and(|vendor| match vendor.shape {
            Shape::Matrix | Shape::Sample => {
                self.roles(&self.contents(), source).is_ok_and(|roles| roles.values.len() == 1)
            }
            Shape::Findings => true,
            Shape::Long => false,
        })
    }

    fn contents(&self) -> Vec<Content> {
        let Table { header, records } = &self.table;
        let rows = records.head.iter().filter(|row| !header.is_commented_out(row)).collect_vec();
        let gct = self.gct;
        let content = |column: usize| match gct {
            Some(gct) if column <= gct.annotation_columns => Content::VariedText,
            Some(_) => Content::Numbers,
            None => match Content::of(rows.iter().map(|row| row.cell(column))) {
                Content::Empty if rows.len() < LEAST_JUDGED_ROWS && column > 0 => Content::Numbers,
                content => content,
            },
        };
        (0..header.names.len()).into_par_iter().map(content).collect()
    }

    fn roles(&self, contents: &[Content], source: &ViewSource) -> Result<Roles> {
        let Header { path, names, .. } = &self.table.header;
        let index = (self.gct.is_some() || self.is_series).then_some(0);
        Outline { path, names, contents, index, vendor: self.vendor }.roles(source)
    }

    pub fn read(self, source: &ViewSource, values: Values) -> Result<Matrix> {
        let Table { header, records } = &self.table;
        match self.vendor {
            None => header.require_names()?,
            Some(Vendor { name, refusal: Some(cure), .. }) => {
                return Err(Error::in_file(&header.path, format!("it is {name}, which cannot be a view. {cure}")));
            }
            Some(vendor) if matches!(vendor.shape, Shape::Long | Shape::Findings) => {
                return long::read(&header.path.clone(), [Ok(self.table)], vendor, source, values);
            }
            Some(_) => {}
        }
        let contents = self.contents();
        let roles = self.roles(&contents, source)?;
        if points_mark_thousands(
            records.head.iter().flat_map(|row| roles.values.iter().map(|&column| row.cell(column))),
        ) {
            return Err(Error::in_file(&header.path, Notation::UNCLEAR_POINT));
        }
        let says_what_is_measured = self.gct.is_some() || self.is_series;
        let mut matrix = self.read_rows(roles, &contents, values)?;
        if says_what_is_measured {
            matrix.axes.samples_in = Some(SamplesIn::Columns);
        }
        Ok(if says_what_is_measured { matrix } else { matrix.sketched(source.columns.is_some()) })
    }

    fn read_rows(self, roles: Roles, contents: &[Content], mut values: Values) -> Result<Matrix> {
        let Self { table: Table { header, mut records }, vendor, gct, is_series: mut awaits_end } = self;
        let filter = vendor.map(|vendor| vendor.row_filter(&Columns::new(&header.names))).unwrap_or_default();
        let parser = RowParser { header: &header, separator: records.separator, roles: &roles, contents, filter };
        let mut axes = roles.axes.clone();
        let width = roles.values.len();
        let mut notation = Notation::default();
        let mut skipped = SkippedRows::default();
        let mut first_texts = BTreeMap::new();

        let (mut block, mut next) = (Vec::new(), Vec::new());
        read_block(&mut records, &mut block, header.names.len())?;
        while !block.is_empty() {
            let start = values.len();
            values.resize(start + block.len() * width).map_err(|error| error.reading(&header.path))?;
            let cells = values[start..].par_chunks_mut(width).zip(&mut block).with_max_len((1 << 13) / width + 1);
            let (read, parsed) = rayon::join(
                || read_block(&mut records, &mut next, header.names.len()),
                || cells.map(|(row, record)| parser.parse(record, row)).collect::<Vec<_>>(),
            );
            for (from, row, record) in itertools::izip!((start..).step_by(width), parsed, &block) {
                match row? {
                    Row::Values { names, notation: written, texts } => {
                        // Closes the gap that a line without values left.
                        if from != axes.rows.len() * width {
                            values.copy_within(from..from + width, axes.rows.len() * width);
                        }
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
            values.resize(axes.rows.len() * width).map_err(|error| error.reading(&header.path))?;
            read?;
            std::mem::swap(&mut block, &mut next);
        }
        if awaits_end || gct.is_some_and(|gct| (gct.rows, gct.columns) != (axes.rows.len() + skipped.count(), width)) {
            let sign = format!("its {} rows and {width} columns are not all that it declares", axes.rows.len());
            return Err(Error::damaged(&header.path, sign));
        }
        notation.doubt().map_or(Ok(()), |doubt| Err(Error::in_file(&header.path, doubt)))?;
        axes.notes.extend(skipped.notes());
        without_text_columns(Matrix::new(axes, values), first_texts)
    }
}

/// A column that began empty and went on with text is an annotation, unless it also has numbers.
fn without_text_columns(mut matrix: Matrix, first_texts: BTreeMap<usize, Error>) -> Result<Matrix> {
    let width = matrix.axes.columns.len();
    let mut places = Vec::new();
    for (place, error) in first_texts {
        if matrix.values[place..].iter().step_by(width).any(|value| !value.is_nan()) {
            return Err(error);
        }
        places.push(place as u32);
        matrix.axes.annotations.push(matrix.axes.columns.names()[place].clone());
    }
    matrix.remove(&[], &places).map(|()| matrix)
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

struct RowParser<'a> {
    header: &'a Header,
    separator: u8,
    roles: &'a Roles,
    contents: &'a [Content],
    filter: RowFilter<'a>,
}

impl<'a> RowParser<'a> {
    fn parse(&self, record: &mut Record, row: &mut [f32]) -> Result<Row<'a>> {
        record.split(self.separator);
        let Self { header, roles, .. } = *self;
        if !header.is_row(record)? {
            return Ok(if record.cell(0) == geo::TABLE_END { Row::EndOfSeries } else { Row::Nothing });
        }
        let name = header.id(record, &roles.ids);
        let is_total = |name: &&str| TOTALS.iter().any(|total| name.eq_ignore_ascii_case(total));
        let skipped = |what| Ok(Row::Skipped(what, String::from_utf8_lossy(record.cell(roles.ids[0])).into()));
        if let Some(what) = (header.is_commented_out(record).then_some("rows that are commented out"))
            .or(name.as_ref().is_ok_and(is_total).then_some("rows of totals"))
            .or_else(|| Some(self.filter.drops(record)?.0.what.as_str()))
        {
            return skipped(what);
        }
        let mut notation = Notation::default();
        let mut texts = Vec::new();
        for (place, (slot, &column)) in row.iter_mut().zip(&roles.values).enumerate() {
            *slot = match number(record.cell(column), &mut notation).map(|value| value as f32) {
                Some(value) if !value.is_infinite() => value,
                None if self.contents[column] == Content::Empty && is_wording(record.cell(column)) => {
                    texts.push(place);
                    f32::NAN
                }
                _ if self.is_row_of_text(record) => return skipped("rows of text"),
                _ => return Err(header.bad_number(record, column)),
            };
        }
        let name = name?;
        let other =
            |&column: &usize| record.text(column, &header.path).ok().filter(|text| !is_missing(text)).unwrap_or(name);
        let mut names = [name].into_iter().chain(roles.other_ids.iter().map(other)).map(String::from).collect_vec();
        if !roles.id_suffix.is_empty() {
            let suffix = roles.id_suffix.iter().map(|&column| String::from_utf8_lossy(record.cell(column))).join("");
            names[0] = format!("{name}_{}", suffix.trim_end_matches(".0"));
        }
        Ok(Row::Values { names, notation, texts })
    }

    /// Such as a second header that gives each sample's group.
    #[cold]
    fn is_row_of_text(&self, record: &Record) -> bool {
        let cells = self.roles.values.iter().map(|&column| record.cell(column));
        let given = cells.filter(|cell| !number(cell, &mut Notation::default()).is_some_and(f64::is_nan)).collect_vec();
        given.len() > 1 && given.iter().all(|cell| is_wording(cell) && number(cell, &mut Notation::default()).is_none())
    }
}
