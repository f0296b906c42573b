//! A table with a row for each sample and feature, or for each mutation, as a matrix.

use std::{collections::HashMap, path::Path};

use itertools::Itertools;

use super::{
    modality, sequenced,
    skipped::SkippedRows,
    vendor::{Columns, Pattern, Shape, Vendor},
};
use crate::{
    Axes, Error, Matrix, Note, Result, Values, ViewSource,
    limits::check_shape,
    text::{Header, Notation, Record, Table, number},
};

/// Numbers names in the order in which they come.
#[derive(Default)]
struct Numbering(HashMap<String, u32>);

impl Numbering {
    fn number(&mut self, name: &str) -> u32 {
        let next = self.0.len() as u32;
        self.0.get(name).copied().unwrap_or_else(|| *self.0.entry(name.into()).or_insert(next))
    }

    /// The names in their own order, and each number's place in it.
    fn sorted(self) -> (Vec<String>, Vec<usize>) {
        let mut places = vec![0; self.0.len()];
        let place = |(place, (name, number)): (usize, (String, u32))| {
            places[number as usize] = place;
            name
        };
        (self.0.into_iter().sorted_unstable().enumerate().map(place).collect(), places)
    }
}

/// One view's rows.
#[derive(Default)]
struct Entries {
    samples: Numbering,
    /// A feature's name, then after a line break what tells it from its namesakes.
    features: Numbering,
    /// Each a sample, a feature and a value.
    cells: Vec<(u32, u32, f32)>,
}

/// The rows that have been read, of one table or of several of one kind.
#[derive(Default)]
struct Rows<'a> {
    view_names: Numbering,
    views: Vec<Entries>,
    skipped: SkippedRows<'a>,
    /// Skipped too, but perhaps wrongly.
    doubtful: SkippedRows<'a>,
    /// The samples that are known to have been sequenced, if anything lists them.
    sequenced: Option<Vec<String>>,
}

/// `path` is the table's, or that of the folder of the tables.
pub fn read(
    path: &Path,
    tables: impl IntoIterator<Item = Result<Table>>,
    vendor: &Vendor,
    source: &ViewSource,
    values: Values,
) -> Result<Matrix> {
    let mut rows = Rows::default();
    let roles: Vec<_> = tables.into_iter().map(|table| rows.add(table?, vendor, source)).try_collect()?;
    let Rows { view_names, mut views, skipped, doubtful, sequenced } = rows;
    let (view_names, places) = view_names.sorted();
    let chosen = modality::required(&view_names, "views", source).map_err(|problem| Error::in_file(path, problem))?;
    let mut entries = views.swap_remove(places.iter().position(|&place| place == chosen).unwrap_or_default());

    let mut notes = vec![Note::new(format!("read as {}, with {}", vendor.name, roles[0]))];
    notes.extend((roles.len() > 1).then(|| Note::new(format!("read {} such files as one", roles.len()))));
    notes.extend((view_names.len() > 1).then(|| Note::new(format!("read the rows of view {:?}", view_names[chosen]))));
    notes.extend(skipped.notes().chain(doubtful.notes().map(|note| Note::warning(note.text))));
    let is_findings = vendor.shape == Shape::Findings;
    if is_findings {
        let before = entries.samples.0.len();
        sequenced.iter().flatten().for_each(|sample| _ = entries.samples.number(sample));
        notes.push(Note::new(match sequenced {
            Some(_) => {
                format!("samples that were sequenced and have no row are zeros ({})", entries.samples.0.len() - before)
            }
            None => "nothing lists the sequenced samples, so a sample without a row lacks this view".into(),
        }));
    }
    let mut matrix = entries.into_matrix(path, if is_findings { 0.0 } else { f32::NAN }, values)?;
    (matrix.axes.notes, matrix.lists_findings) = (notes, is_findings);
    Ok(matrix)
}

impl<'a> Rows<'a> {
    /// Returns what it took each column for, in words.
    fn add(&mut self, Table { header, mut records }: Table, vendor: &'a Vendor, source: &ViewSource) -> Result<String> {
        let path = &header.path;
        let columns = Columns::new(&header.names);
        let stated = source.id_column.as_ref().map(|name| header.find(name)).transpose()?;
        let ids = stated.map_or_else(|| columns.find(&vendor.id), |id| vec![id]);
        let sample_column = columns.find(source.study_keys.iter().chain(&vendor.sample))[0];
        let [variant, view] = [&vendor.variant, &vendor.modality].map(|name| columns.find(name).pop());
        let value = value_column(&header, vendor, source)?;
        let filter = vendor.row_filter(&columns);
        let is_findings = vendor.shape == Shape::Findings;

        let mut record = Record::default();
        let mut key = String::new();
        let mut notation = Notation::default();
        while records.read(&mut record)? {
            if !header.is_row(&record)? || header.is_commented_out(&record) {
                continue;
            }
            let optional = |column: Option<usize>| column.map_or(Ok(""), |column| record.text(column, path));
            let number_of_view = self.view_names.number(optional(view)?) as usize;
            self.views.resize_with(self.views.len().max(number_of_view + 1), Entries::default);
            let entries = &mut self.views[number_of_view];
            let sample = header.id(&record, &[sample_column])?;
            if let Some((rule, cell)) = filter.drops(&record) {
                let skipped = if rule.warns { &mut self.doubtful } else { &mut self.skipped };
                skipped.add(&rule.what, &String::from_utf8_lossy(cell));
                // A silent change still shows that the sample was sequenced.
                is_findings.then(|| entries.samples.number(sample));
                continue;
            }
            key.clear();
            key.extend([header.id(&record, &ids)?, "\n", optional(variant)?]);
            let value = value.map_or(Ok(1.0), |column| {
                let parsed = number(record.cell(column), &mut notation).map(|value| value as f32);
                parsed.filter(|value| !value.is_infinite()).ok_or_else(|| header.bad_number(&record, column))
            })?;
            entries.add(sample, &key, value).map_err(|problem| Error::in_file(path, problem))?;
        }
        notation.doubt().map_or(Ok(()), |doubt| Err(Error::in_file(path, doubt)))?;
        if is_findings && let Some(listed) = sequenced::samples(path, &records.preamble)? {
            self.sequenced.get_or_insert_default().extend(listed);
        }
        let roles = [("samples", Some(sample_column)), ("features", Some(ids[0])), ("values", value)];
        Ok(roles
            .iter()
            .filter_map(|(what, column)| Some(format!("{what} in {:?}", header.names[(*column)?])))
            .join(", "))
    }
}

fn value_column(header: &Header, vendor: &Vendor, source: &ViewSource) -> Result<Option<usize>> {
    let find = |pattern: &Pattern| header.names.iter().position(|name| pattern.fits(name));
    match &source.columns {
        Some(own) if vendor.shape == Shape::Long => {
            find(&own.clone().into()).map_or_else(|| header.find(own), Ok).map(Some)
        }
        _ => Ok(vendor.values.iter().find_map(find)),
    }
}

impl Entries {
    fn add(&mut self, sample: &str, feature: &str, value: f32) -> std::result::Result<(), String> {
        let cell = (self.samples.number(sample), self.features.number(feature), value);
        // A report may repeat a protein's quantity for each of its peptides.
        if self.cells.last() != Some(&cell) {
            self.cells.push(cell);
        }
        check_shape(self.samples.0.len(), self.features.0.len())
    }

    /// `absent` is the value of a cell that has no row.
    fn into_matrix(self, path: &Path, absent: f32, mut values: Values) -> Result<Matrix> {
        let (samples, rows) = self.samples.sorted();
        let (mut features, columns) = self.features.sorted();
        features.iter_mut().for_each(|key| key.truncate(key.rfind('\n').unwrap_or(key.len())));
        check_shape(samples.len(), features.len()).map_err(|problem| Error::in_file(path, problem))?;
        values.resize(samples.len() * features.len()).map_err(|error| error.reading(path))?;
        values.fill(absent);
        for (sample, feature, value) in self.cells.into_iter().filter(|(_, _, value)| !value.is_nan()) {
            let (row, column) = (rows[sample as usize], columns[feature as usize]);
            let before = std::mem::replace(&mut values[row * features.len() + column], value);
            if !before.is_nan() && before != absent && before != value {
                let (sample, feature) = (&samples[row], &features[column]);
                let cure = "Keep one row for each sample and feature, or give replicates their own ids";
                let problem = format!("sample {sample:?} has both {before} and {value} for {feature:?}. {cure}");
                return Err(Error::in_file(path, problem));
            }
        }
        Ok(Matrix::new(Axes::of_samples(path, samples, features), values))
    }
}
