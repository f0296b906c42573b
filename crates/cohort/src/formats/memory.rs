//! Arrays and tables that are already in memory. Messages call them by a `label` in place of a path.

use std::path::Path;

use itertools::Itertools;

use super::lines_of_rows;
use crate::{Array, Axes, Error, Matrix, Result, Table, Values, text::Lines};

pub fn matrix(array: &Array, label: &Path, mut values: Values) -> Result<Matrix> {
    values.resize(array.values.len()).map_err(|error| error.reading(label))?;
    values.copy_from_slice(&array.values);
    values.forget_infinities();
    Ok(Matrix::new(Axes::of_samples(label, array.samples.clone(), array.features.clone()), values))
}

pub fn lines(Table { columns }: &Table, label: &Path) -> Result<Lines> {
    let Ok(length) = columns.iter().map(Vec::len).all_equal_value() else {
        let lengths = columns.iter().map(|column| format!("{:?} has {}", column[0], column.len() - 1)).join(", ");
        return Err(Error::in_file(label, format!("it needs columns of one length: {lengths}")));
    };
    let row = |index: usize| columns.iter().map(|column| column[index].as_str()).collect();
    lines_of_rows(label, (0..length).map(row).collect())
}
