//! A table with a row for each sample and feature, or for each mutation, as a matrix.

use std::collections::HashMap;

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

pub fn read(
    Table { header, mut records }: Table,
    vendor: &Vendor,
    source: &ViewSource,
    values: Values,
) -> Result<Matrix> {
    let (path, columns) = (&header.path, Columns::new(&header.names));
    let stated = source.id_column.as_ref().map(|name| header.find(name)).transpose()?;
    let ids = stated.map_or_else(|| columns.find(&vendor.id), |id| vec![id]);
    let sample_column = columns.find(source.study_keys.iter().chain(&vendor.sample))[0];
    let [variant, view] = [&vendor.variant, &vendor.modality].map(|name| columns.find(name).pop());
    let (value, filter) = (value_column(&header, vendor, source)?, vendor.row_filter(&columns));
    let is_findings = vendor.shape == Shape::Findings;

    let (mut view_names, mut views) = (Numbering::default(), Vec::<Entries>::new());
    let (mut record, mut key) = (Record::default(), String::new());
    let (mut notation, mut skipped) = (Notation::default(), SkippedRows::default());
    while records.read(&mut record)? {
        if !header.is_row(&record)? || header.is_commented_out(&record) {
            continue;
        }
        let optional = |column: Option<usize>| column.map_or(Ok(""), |column| record.text(column, path));
        let number_of_view = view_names.number(optional(view)?) as usize;
        views.resize_with(views.len().max(number_of_view + 1), Entries::default);
        let (entries, sample) = (&mut views[number_of_view], header.id(&record, &[sample_column])?);
        if let Some((what, cell)) = filter.drops(&record) {
            skipped.add(what, &String::from_utf8_lossy(cell));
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
        let cell = (entries.samples.number(sample), entries.features.number(&key), value);
        // A report may repeat a protein's quantity for each of its peptides.
        if entries.cells.last() != Some(&cell) {
            entries.cells.push(cell);
        }
        check_shape(entries.samples.0.len(), entries.features.0.len())
            .map_err(|problem| Error::in_file(path, problem))?;
    }
    notation.doubt().map_or(Ok(()), |doubt| Err(Error::in_file(path, doubt)))?;

    let (view_names, places) = view_names.sorted();
    let chosen = modality::required(&view_names, "views", source).map_err(|problem| Error::in_file(path, problem))?;
    let mut entries = views.swap_remove(places.iter().position(|&place| place == chosen).unwrap_or_default());
    let described = |column: usize| format!("{:?}", header.names[column]);
    let parts = [Some(("samples", sample_column)), Some(("features", ids[0])), value.map(|value| ("values", value))];
    let parts = parts.into_iter().flatten().map(|(what, column)| format!("{what} in {}", described(column))).join(", ");
    let mut notes = vec![Note::new(format!("read as {}, with {parts}", vendor.name))];
    notes.extend((view_names.len() > 1).then(|| Note::new(format!("read the rows of view {:?}", view_names[chosen]))));
    notes.extend(skipped.notes());
    if is_findings {
        let (listed, before) = (sequenced::samples(path, &records.preamble)?, entries.samples.0.len());
        listed.iter().flatten().for_each(|sample| _ = entries.samples.number(sample));
        notes.push(Note::new(match listed {
            Some(_) => {
                format!("samples that were sequenced and have no row are zeros ({})", entries.samples.0.len() - before)
            }
            None => "nothing lists the sequenced samples, so a sample without a row lacks this view".into(),
        }));
    }
    let mut matrix = entries.into_matrix(&header, if is_findings { 0.0 } else { f32::NAN }, values)?;
    (matrix.axes.notes, matrix.lists_findings) = (notes, is_findings);
    Ok(matrix)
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
    /// `absent` is the value of a cell that has no row.
    fn into_matrix(self, header: &Header, absent: f32, mut values: Values) -> Result<Matrix> {
        let ((samples, rows), (mut features, columns)) = (self.samples.sorted(), self.features.sorted());
        features.iter_mut().for_each(|key| key.truncate(key.rfind('\n').unwrap_or(key.len())));
        check_shape(samples.len(), features.len()).map_err(|problem| Error::in_file(&header.path, problem))?;
        values.resize(samples.len() * features.len()).map_err(|error| error.reading(&header.path))?;
        values.fill(absent);
        for (sample, feature, value) in self.cells.into_iter().filter(|(_, _, value)| !value.is_nan()) {
            let (row, column) = (rows[sample as usize], columns[feature as usize]);
            let before = std::mem::replace(&mut values[row * features.len() + column], value);
            if !before.is_nan() && before != absent && before != value {
                let (sample, feature) = (&samples[row], &features[column]);
                let cure = "Keep one row for each sample and feature, or give replicates their own ids";
                let problem = format!("sample {sample:?} has both {before} and {value} for {feature:?}. {cure}");
                return Err(Error::in_file(&header.path, problem));
            }
        }
        Ok(Matrix::new(Axes::of_samples(&header.path, samples, features), values))
    }
}
