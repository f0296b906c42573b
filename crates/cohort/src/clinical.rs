//! The clinical table: a row of text for each sample or patient.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use itertools::Itertools;

use crate::{
    Error, Result,
    barcode::{Barcode, main_samples},
    examples,
    formats::table_lines,
    limits::{TABLE_BYTES, check_shape},
    nearest,
    text::{Record, Records, Table, is_missing},
};

pub struct Clinical {
    pub path: PathBuf,
    pub header: Vec<String>,
    /// Each row's id.
    pub samples: Vec<String>,
    rows: Vec<Record>,
    index: HashMap<String, usize>,
    by_barcode: HashMap<Barcode, usize>,
    /// The sample that a bare patient id stands for.
    main: HashMap<String, Barcode>,
}

impl Clinical {
    pub fn read(path: &Path) -> Result<Self> {
        let Table { header, mut records } = Table::new(Records::new(table_lines(path)?)?)?;
        let mut table = Self {
            path: path.into(),
            header: header.names.clone(),
            samples: vec![],
            rows: vec![],
            index: HashMap::new(),
            by_barcode: HashMap::new(),
            main: HashMap::new(),
        };
        let (mut record, mut bytes) = (Record::default(), 0);
        while records.read(&mut record)? {
            if !header.is_row(&record)? {
                continue;
            }
            let id = header.id(&record, header.id_column)?;
            if let Some(first) = table.index.insert(id.clone(), table.rows.len()) {
                let problem = format!("sample {id:?} is also on line {}. Remove or rename one", table.rows[first].line);
                return Err(Error::at_line(path, record.line, problem));
            }
            table.samples.push(id);
            table.rows.push(record.clone());
            check_shape(table.rows.len(), 1).map_err(|problem| Error::in_file(path, problem))?;
            bytes += record.bytes().len();
            if bytes > TABLE_BYTES {
                return Err(Error::in_file(
                    path,
                    format!("a clinical table can have at most {} GiB", TABLE_BYTES >> 30),
                ));
            }
        }
        let barcodes =
            table.samples.iter().zip(0..).sorted().rev().filter_map(|(id, row)| Some((Barcode::parse(id)?, row)));
        table.by_barcode = barcodes.collect();
        table.main = main_samples(table.by_barcode.keys().cloned());
        Ok(table)
    }

    /// The row of each of a cohort's samples: the one with its id, or else with the barcode of its sample or patient.
    /// A patient's row describes the tumour, so normal tissue does not get it in a cohort that has tumours.
    pub fn rows_of(&self, samples: &[String]) -> Vec<Option<usize>> {
        let (rows, main) = (&self.by_barcode, &self.main);
        let has_tumours =
            !rows.is_empty() && samples.iter().filter_map(|id| Barcode::parse(id)).any(|barcode| barcode.is_tumour());
        let by_barcode = |barcode: Barcode| {
            rows.get(&barcode).or_else(|| match barcode.sample_type {
                None => rows.get(main.get(&barcode.patient)?),
                Some(_) if has_tumours && !barcode.is_tumour() => None,
                Some(_) => rows.get(&Barcode { sample_type: None, ..barcode }),
            })
        };
        samples.iter().map(|id| self.index.get(id).or_else(|| by_barcode(Barcode::parse(id)?)).copied()).collect()
    }

    /// The column's value for each of `samples`; `None` if it is missing or the sample has no row.
    pub fn column(&self, name: &str, samples: &[String]) -> Result<Vec<Option<&str>>> {
        let column = self.find(name)?;
        let value = |row: Option<usize>| row.map(|row| self.rows[row].text(column, &self.path)).transpose();
        self.rows_of(samples).into_iter().map(|row| Ok(value(row)?.filter(|text| !is_missing(text)))).collect()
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
            return Err(Error::in_file(&self.path, format!("column {name:?} has {}. {cure}", examples(unknown))));
        }
        Ok(texts.into_iter().map(|text| parse(text?)).collect())
    }

    /// Each row's cells, as the file has them.
    pub fn cells(&self) -> impl Iterator<Item = Vec<&[u8]>> {
        self.rows.iter().map(|row| row.cells().take(self.header.len()).collect())
    }

    /// The column with exactly this name, or else with this name in another letter case.
    pub fn find(&self, name: &str) -> Result<usize> {
        let mut found = self.header.iter().positions(|column| column == name).collect_vec();
        if found.is_empty() {
            found.extend(self.header.iter().positions(|column| column.to_lowercase() == name.to_lowercase()));
        }
        let problem = match found[..] {
            [index] => return Ok(index),
            [] => {
                let nearest = nearest(name, self.header.iter().map(String::as_str)).unwrap_or_default();
                format!("it has no column {name:?}. The nearest is {nearest:?}")
            }
            _ => format!("{} columns are called {name:?}. Rename all but one", found.len()),
        };
        Err(Error::in_file(&self.path, problem))
    }
}
