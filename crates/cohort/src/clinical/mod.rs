//! The clinical tables: text for each sample, from its own row and from its patient's.

mod join;
mod table;

use std::{fmt::Display, path::Path};

use itertools::Itertools;

use crate::{
    Error, Input, Result, Table, Topic, column::as_number, error::quoted, examples, text::is_missing,
    words::find_column,
};
pub use table::ClinicalTable;

pub struct Clinical {
    /// Of all the tables. Columns of one name in several tables are one.
    pub header: Vec<String>,
    /// Entries such as `status=2`: a column, and its value that marks an event.
    pub event_values: Vec<String>,
    tables: Vec<ClinicalTable>,
    /// For each table that has been joined, what its key is looked up by.
    links: Vec<Link>,
}

#[derive(Clone, Copy)]
enum Link {
    Samples,
    /// Of an earlier table, such as the patient of each sample.
    Column {
        table: usize,
        column: usize,
    },
}

/// A cell, and where it is.
#[derive(Clone, Copy)]
pub(crate) struct Cell<'a> {
    pub text: &'a str,
    path: &'a Path,
    line: u64,
}

fn joint_header(tables: &[ClinicalTable]) -> Vec<String> {
    let mut header = tables[0].header.clone();
    for table in &tables[1..] {
        let known: std::collections::HashSet<_> = header.iter().collect();
        header.extend(table.header.iter().filter(|name| !known.contains(name)).cloned().collect_vec());
    }
    header
}

impl Clinical {
    /// One table, keyed by the column whose name fits best until [`crate::Layout`] has seen the views.
    pub fn read(path: &Path) -> Result<Self> {
        Self::read_all(&[path.into()], &[])
    }

    /// There must be a table. A table that has any of `id_columns` is keyed by one of those.
    pub fn read_all(inputs: &[Input<Table>], id_columns: &[String]) -> Result<Self> {
        let tables: Vec<_> = inputs
            .iter()
            .zip(1..)
            .map(|(input, number)| ClinicalTable::read(input, number, id_columns))
            .try_collect()?;
        Ok(Self { header: joint_header(&tables), event_values: Vec::new(), tables, links: vec![Link::Samples] })
    }

    /// The ids of the table that matches the views best.
    pub fn samples(&self) -> &[String] {
        &self.tables[0].index.ids
    }

    pub fn tables(&self) -> &[ClinicalTable] {
        &self.tables
    }

    pub fn is_joined(&self) -> bool {
        self.links.len() == self.tables.len()
    }

    /// Whether some table has a row for each of `samples`.
    pub fn has(&self, samples: &[String]) -> Vec<bool> {
        let rows = (0..self.links.len()).map(|table| self.rows(table, samples)).collect_vec();
        (0..samples.len()).map(|sample| rows.iter().any(|rows| !rows[sample].is_empty())).collect()
    }

    /// What each of `samples` is looked up by; empty if there is nothing.
    fn linking_ids<'a>(&'a self, link: Link, samples: &'a [String]) -> Vec<&'a str> {
        let Link::Column { table, column } = link else { return samples.iter().map(String::as_str).collect() };
        let own = &self.tables[table];
        let id = |rows: &[u32]| {
            let texts = rows.iter().filter_map(|&row| own.rows[row as usize].text(column, &own.path).ok());
            texts.filter(|text| !is_missing(text)).all_equal_value().unwrap_or_default()
        };
        self.rows(table, samples).into_iter().map(id).collect()
    }

    /// Each sample's rows in a table that has been joined.
    fn rows(&self, table: usize, samples: &[String]) -> Vec<&[u32]> {
        let own = &self.tables[table];
        let found = own.index.find(&self.linking_ids(self.links[table], samples));
        found.iter().map(|found| found.place().map_or(&[][..], |place| &own.rows_by_id[place])).collect()
    }

    /// The column's value for each of `samples`; `None` if it is missing or the sample has no row.
    pub fn column(&self, name: &str, samples: &[String]) -> Result<Vec<Option<&str>>> {
        Ok(self.texts(name, samples)?.into_iter().map(|text| text.filter(|text| !is_missing(text))).collect())
    }

    /// With the words that stand for a missing value. It fails if a sample's rows disagree.
    pub(crate) fn texts(&self, name: &str, samples: &[String]) -> Result<Vec<Option<&str>>> {
        let mut cells = vec![None::<Cell>; samples.len()];
        self.visit(name, samples, |sample, cell| match cells[sample] {
            Some(first) if !is_missing(first.text) => first.agrees_with(cell, name, &samples[sample]),
            _ => {
                cells[sample] = Some(cell);
                Ok(())
            }
        })?;
        Ok(cells.into_iter().map(|cell| cell.map(|cell| cell.text)).collect())
    }

    /// Gives `take` the column's cell in each row of each sample, with the sample's place.
    pub(crate) fn visit<'a>(
        &'a self,
        name: &str,
        samples: &[String],
        mut take: impl FnMut(usize, Cell<'a>) -> Result<()>,
    ) -> Result<()> {
        let name = &self.header[self.find(name)?];
        for (index, table) in self.tables[..self.links.len()].iter().enumerate() {
            let Some(column) = table.header.iter().position(|own| own == name) else { continue };
            for (sample, rows) in self.rows(index, samples).into_iter().enumerate() {
                for row in rows.iter().map(|&row| &table.rows[row as usize]) {
                    take(sample, Cell { text: row.text(column, &table.path)?, path: &table.path, line: row.line })?;
                }
            }
        }
        Ok(())
    }

    /// The column as `parse` reads it. A value that it cannot read is an error, which ends with `cure`.
    pub(crate) fn decode<T>(
        &self,
        name: &str,
        samples: &[String],
        mut parse: impl FnMut(&str) -> Option<T>,
        cure: &str,
    ) -> Result<Vec<Option<T>>> {
        let texts = self.column(name, samples)?;
        let unknown = texts.iter().flatten().unique().filter(|text| parse(text).is_none()).collect_vec();
        if !unknown.is_empty() {
            return Err(self.bad_column(name, format!("has {}. {cure}", examples(unknown))));
        }
        Ok(texts.into_iter().map(|text| parse(text?)).collect())
    }

    /// The first table that has the column.
    pub(crate) fn table_of(&self, column: &str) -> &ClinicalTable {
        let name = self.find(column).map(|index| &self.header[index]);
        let has = |table: &&ClinicalTable| name.as_ref().is_ok_and(|name| table.header.contains(name));
        self.tables.iter().find(has).unwrap_or(&self.tables[0])
    }

    /// An error that names the file and the column, and goes on with `problem`.
    pub(crate) fn bad_column(&self, name: &str, problem: impl Display) -> Error {
        Error::in_file(&self.table_of(name).path, format!("column {name:?} {problem}"))
            .about(Topic::Column(name.into()))
    }

    /// Fails if the name is misspelt. Until the views have shown a table's orientation, it may name a row.
    pub fn check_name(&self, name: &str) -> Result<()> {
        let mut rows = self.tables.iter().flat_map(|table| &table.rows);
        let names_a_row = rows.any(|row| row.cell(0).eq_ignore_ascii_case(name.as_bytes()));
        if names_a_row { Ok(()) } else { self.find(name).map(drop) }
    }

    /// The column with exactly this name, or else with this name in another letter case.
    pub fn find(&self, name: &str) -> Result<usize> {
        let paths = || self.tables.iter().map(|table| table.path.display()).join(", ");
        find_column(&self.header, name).map_err(|problem| Error::Input(format!("{}: {problem}", paths())))
    }
}

impl Cell<'_> {
    fn agrees_with(self, other: Cell, column: &str, sample: &str) -> Result<()> {
        let is_same_number = || as_number(self.text).is_some_and(|number| as_number(other.text) == Some(number));
        if is_missing(other.text) || self.text == other.text || is_same_number() {
            return Ok(());
        }
        let file = if self.path == other.path { String::new() } else { format!(" of {}", self.path.display()) };
        let (here, there) = (quoted(other.text), quoted(self.text));
        let problem = format!(
            "sample {sample:?} is also on line {}{file}, and its {column:?} is {here} here and {there} there. Remove or \
             rename one",
            self.line
        );
        Err(Error::at_line(other.path, other.line, problem))
    }
}
