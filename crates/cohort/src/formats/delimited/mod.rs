//! A view as delimited text, GCT and GEO series matrices included. Lines are parsed in parallel while the next ones
//! are read.

mod parser;
mod positions;
mod rows;

use itertools::Itertools;
use rayon::prelude::*;

use super::{
    gct::GctSizes,
    geo, long,
    roles::{Outline, Roles},
    vendor::{Columns, Shape, Vendor},
};
use crate::{
    Axes, Error, Matrix, Result, SamplesIn, Values, ViewSource,
    text::{Content, Header, Lines, Notation, Record, Records, Table, number, points_mark_thousands},
};
pub use positions::Positions;

/// In fewer rows, a column's being empty says nothing about it.
const LEAST_JUDGED_ROWS: usize = 4;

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
        let index = self.says_what_is_measured().then_some(0);
        Outline { path, names, contents, index, vendor: self.vendor }.roles(source)
    }

    /// A long table has a line for each cell, and so no line that is a row of the matrix.
    pub fn is_long(&self) -> bool {
        self.vendor.is_some_and(|vendor| matches!(vendor.shape, Shape::Long | Shape::Findings))
    }

    pub fn read(self, source: &ViewSource, values: Values) -> Result<Matrix> {
        self.check_kind()?;
        if let Some(vendor) = self.vendor.filter(|_| self.is_long()) {
            return long::read(&self.table.header.path.clone(), [Ok(self.table)], vendor, source, values);
        }
        let says_what_is_measured = self.says_what_is_measured();
        let (matrix, _) = self.read_wide(source, Some(values))?;
        Ok(if says_what_is_measured { matrix } else { matrix.sketched(source.columns.is_some()) })
    }

    /// Reads and checks all of a table that is not long, but keeps only its names and where its values are.
    pub fn scan(self, source: &ViewSource) -> Result<(Axes, Positions)> {
        self.check_kind()?;
        self.read_wide(source, None).map(|(matrix, positions)| (matrix.axes, positions))
    }

    /// If not, the cohort judges that by sketches.
    pub fn says_what_is_measured(&self) -> bool {
        self.gct.is_some() || self.is_series
    }

    fn check_kind(&self) -> Result<()> {
        let header = &self.table.header;
        match self.vendor {
            None => header.require_names(),
            Some(Vendor { name, refusal: Some(cure), .. }) => {
                Err(Error::in_file(&header.path, format!("it is {name}, which cannot be a view. {cure}")))
            }
            Some(_) => Ok(()),
        }
    }

    fn read_wide(self, source: &ViewSource, values: Option<Values>) -> Result<(Matrix, Positions)> {
        let Table { header, records } = &self.table;
        let contents = self.contents();
        let mut roles = self.roles(&contents, source)?;
        if points_mark_thousands(
            records.head.iter().flat_map(|row| roles.values.iter().map(|&column| row.cell(column))),
        ) {
            return Err(Error::in_file(&header.path, Notation::UNCLEAR_POINT));
        }
        if self.says_what_is_measured() {
            roles.axes.samples_in = Some(SamplesIn::Columns);
        }
        self.read_rows(roles, &contents, values)
    }
}
