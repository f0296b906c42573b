//! What one line of a view's table holds.

use itertools::Itertools;

use crate::{
    Result,
    formats::{geo, roles::Roles, vendor::RowFilter},
    text::{Content, Header, Notation, Record, is_missing, is_wording, number},
};

/// Rows that a spreadsheet, HTSeq or STAR adds to a table, in lower case.
#[rustfmt::skip]
const TOTALS: [&str; 13] = [
    "total", "totals", "grand total", "sum",
    "__no_feature", "__ambiguous", "__too_low_aqual", "__not_aligned", "__alignment_not_unique",
    "n_unmapped", "n_multimapping", "n_nofeature", "n_ambiguous",
];

pub enum Row<'a> {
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

pub struct RowParser<'a> {
    pub header: &'a Header,
    pub separator: u8,
    pub roles: &'a Roles,
    pub contents: &'a [Content],
    pub filter: RowFilter<'a>,
}

impl<'a> RowParser<'a> {
    pub fn parse(&self, record: &mut Record, row: &mut [f32]) -> Result<Row<'a>> {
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
