//! The clinical table: a row of text for each sample.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use itertools::Itertools;

use crate::{
    Error, Result, nearest,
    text::{Record, Table, is_missing},
};

pub struct Clinical {
    pub path: PathBuf,
    pub samples: Vec<String>,
    header: Vec<String>,
    rows: HashMap<String, Record>,
}

impl Clinical {
    pub fn read(path: &Path) -> Result<Self> {
        let Table { header, mut records } = Table::open(path)?;
        let (mut samples, mut rows, mut record) = (Vec::new(), HashMap::<_, Record>::new(), Record::default());
        while records.read(&mut record)? {
            let Some(id) = header.id(&record)? else { continue };
            if let Some(first) = rows.insert(id.clone(), record.clone()) {
                let problem = format!("sample {id:?} is also on line {}. Remove or rename one", first.line);
                return Err(Error::at_line(path, record.line, problem));
            }
            samples.push(id);
        }
        Ok(Self { path: path.into(), samples, header: header.names, rows })
    }

    pub fn has_sample(&self, id: &str) -> bool {
        self.rows.contains_key(id)
    }

    /// The column's value for each of `samples`; `None` if it is missing or the sample has no row.
    pub fn column(&self, name: &str, samples: &[String]) -> Result<Vec<Option<&str>>> {
        let index = self.find(name)?;
        let value = |sample| self.rows.get(sample).map(|row| row.text(index, &self.path)).transpose();
        samples.iter().map(|sample| Ok(value(sample)?.filter(|text| !is_missing(text)))).collect()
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
