//! One clinical file, and the column that is its key.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use itertools::Itertools;

use crate::{
    Error, Input, Note, Result, Table,
    formats::{clinical_lines, lines_of_rows, memory},
    ids::{IdIndex, IdSet, Key},
    limits::{TABLE_BYTES, check_shape},
    text::{self, Comments, Content, Lines, Record, Records, is_missing},
    words::{names_ids, names_samples},
};

pub struct ClinicalTable {
    pub path: PathBuf,
    pub header: Vec<String>,
    pub(crate) rows: Vec<Record>,
    pub key: usize,
    /// The columns that could be the key.
    pub(crate) candidates: Vec<usize>,
    /// Those of them that hold numbers, and that nothing shows to be ids.
    pub(crate) doubtful: Vec<usize>,
    pub(crate) index: IdIndex,
    /// For each of the index's ids.
    pub(crate) rows_by_id: Vec<Vec<u32>>,
    pub(crate) notes: Vec<Note>,
    /// About the choice of the key.
    pub(super) doubt: Option<Note>,
    comments: Comments,
}

impl ClinicalTable {
    /// If it has any of `id_columns`, only they can be its key.
    pub(super) fn read(input: &Input<Table>, number: usize, id_columns: &[String]) -> Result<Self> {
        let (lines, notes) = match input {
            Input::File(path) => clinical_lines(path)?,
            Input::Memory(table) => (memory::lines(table, Path::new(&format!("clinical table {number}")))?, vec![]),
        };
        Self::from_lines(&lines.path.clone(), lines, notes, id_columns)
    }

    pub(super) fn transposed(&self) -> Result<Self> {
        let row = |column: usize| {
            let cells = self.rows.iter().map(|row| row.text(column, &self.path));
            [Ok(self.header[column].as_str())].into_iter().chain(cells).try_collect()
        };
        let rows: Vec<Vec<&str>> = (0..self.header.len()).map(row).try_collect()?;
        let note = Note::new("its samples are its columns, so it is read with rows and columns exchanged");
        Self::from_lines(&self.path, lines_of_rows(&self.path, rows)?, [&self.notes[..], &[note]].concat(), &[])
    }

    fn from_lines(path: &Path, lines: Lines, notes: Vec<Note>, id_columns: &[String]) -> Result<Self> {
        let text::Table { header, mut records } = text::Table::new(Records::new(lines)?)?;
        header.require_names()?;
        let mut record = Record::default();
        let mut rows = Vec::new();
        let mut bytes = 0;
        while records.read(&mut record)? {
            if header.is_row(&record)? {
                rows.push(record.clone());
                check_shape(rows.len(), 1).map_err(|problem| Error::in_file(path, problem))?;
                bytes += record.bytes().len();
            }
            if bytes > TABLE_BYTES {
                return Err(Error::in_file(
                    path,
                    format!("a clinical table can have at most {} GiB", TABLE_BYTES >> 30),
                ));
            }
        }
        let names = header.names;
        let contents =
            (0..names.len()).map(|column| Content::of(rows.iter().map(|row| row.cell(column)))).collect_vec();
        let is_stated = |name: &String| id_columns.iter().any(|stated| stated.to_lowercase() == name.to_lowercase());
        let mut candidates = names.iter().positions(is_stated).collect_vec();
        let mut doubtful = Vec::new();
        if candidates.is_empty() {
            let counter = Content::row_counter(&names, &contents);
            for (column, name) in names.iter().enumerate().filter(|(column, _)| Some(*column) != counter) {
                let is_likely = column == 0
                    || names_ids(name)
                    || contents[column] == Content::VariedText
                    || contents[column] == Content::Codes;
                doubtful.extend((!is_likely && contents[column].is_serial()).then_some(column));
                candidates.extend((is_likely || contents[column].is_serial()).then_some(column));
            }
        }
        let key =
            *candidates.iter().min_by_key(|&&column| names_samples(&names[column]).unwrap_or(usize::MAX)).unwrap_or(&0);
        let mut table = Self {
            path: path.into(),
            header: names,
            rows,
            key,
            candidates,
            doubtful,
            index: IdIndex::default(),
            rows_by_id: vec![],
            notes,
            doubt: None,
            comments: header.comments,
        };
        table.set_key(key).map(|()| table)
    }

    pub(super) fn set_key(&mut self, key: usize) -> Result<()> {
        let mut places = HashMap::new();
        let mut distinct = Vec::new();
        let mut rows_by_id = Vec::new();
        for row in 0..self.rows.len() {
            let id = self.id(row, key)?;
            if !id.is_empty() {
                let place = *places.entry(id).or_insert(distinct.len());
                if place == distinct.len() {
                    distinct.push(id.to_owned());
                    rows_by_id.push(Vec::new());
                }
                rows_by_id[place].push(row as u32);
            }
        }
        self.index = IdIndex::new(distinct);
        (self.rows_by_id, self.key) = (rows_by_id, key);
        Ok(())
    }

    /// Empty if the row is commented out. In the first column, the `#` itself keeps the id from matching.
    fn id(&self, row: usize, key: usize) -> Result<&str> {
        let record = &self.rows[row];
        if key > 0 && self.comments.include(record) { Ok("") } else { record.text(key, &self.path) }
    }

    pub(super) fn candidate_keys(&self) -> Vec<Key> {
        let key = |&column: &usize| {
            let id = |row| self.id(row, column).ok().filter(|id| !is_missing(id)).unwrap_or_default();
            Key::new(&self.header[column], &(0..self.rows.len()).map(id).collect_vec())
        };
        self.candidates.iter().map(key).collect()
    }

    /// Whether another column has most of the key's ids, so that matching alone does not settle it.
    pub fn could_have_another_key(&self) -> bool {
        let own = IdSet::new(&self.index.ids);
        self.candidate_keys().iter().filter(|key| own.share_in(&key.ids) >= 0.5).count() > 1
    }

    /// Each row's cells, as the file has them.
    pub fn cells(&self) -> impl Iterator<Item = Vec<&[u8]>> {
        self.rows.iter().map(|row| (0..self.header.len()).map(|column| row.cell(column)).collect())
    }

    /// For a message.
    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().display().to_string()
    }
}
