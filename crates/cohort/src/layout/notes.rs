//! How a study's files were read and matched, in words.

use std::collections::HashMap;

use itertools::Itertools;

use crate::{Axes, Axis, AxisSelection, Note, SamplesIn, Selection, error::quoted, examples, text::is_date};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Notes {
    pub views: Vec<Vec<Note>>,
    pub clinical: Vec<Note>,
}

pub fn describe(view: &Axes, selection: &Selection, respelt: &HashMap<String, u32>) -> Vec<Note> {
    let (rows, columns) = selection.rows_and_columns();
    let key = &view.rows.naming(rows).title;
    let named = if key.is_empty() { String::new() } else { format!(", named in column {}", quoted(key)) };
    let choice = match selection.samples_in {
        SamplesIn::Rows => format!("the samples are the rows{named}"),
        SamplesIn::Columns => format!("the samples are the columns, and the features the rows{named}"),
    };
    let choice = view.is_table().then(|| Note::new(choice));
    let skipped = |axis: &Axis, own: &AxisSelection| {
        own.skipped.iter().map(|&place| axis.naming(own).names[place as usize].clone()).collect_vec()
    };
    let annotations = view.annotations.iter().filter(|&name| name != key).cloned();
    let annotations = annotations.chain(skipped(&view.columns, columns)).collect_vec();
    let features = &view.oriented(selection.samples_in).1.naming(&selection.features).names;
    let own = [
        Note::listing("skipped columns that are not measurements", &annotations),
        Note::listing("skipped rows that are not measurements", &skipped(&view.rows, rows)),
        Note::listing("ids matched to other spellings", &respelt.keys().sorted().collect_vec()),
        dates(features),
    ];
    choice.into_iter().chain(view.notes.clone()).chain(own.into_iter().flatten()).collect()
}

fn dates(features: &[String]) -> Option<Note> {
    let dates = features.iter().filter(|name| is_date(name)).collect_vec();
    (!dates.is_empty() && 2 * dates.len() <= features.len()).then(|| {
        Note::warning(format!(
            "some features are named like dates ({}): {}. A spreadsheet does that to genes such as MARCH1 and SEPT2, \
             which then match no network or model. Restore their names",
            dates.len(),
            examples(&dates)
        ))
    })
}
