//! Parquet: one column of ids, and a column of numbers for each feature or sample.

use std::{fs::File, path::Path};

use itertools::Itertools;
use parquet::{
    basic::{ConvertedType, Type},
    column::reader::{ColumnReader, ColumnReaderImpl},
    data_type::DataType,
    file::reader::{FileReader, SerializedFileReader},
    record::Field,
    schema::types::ColumnDescriptor,
};

use super::{Parsed, delimited::is_annotation, frame::Frame, refuse};
use crate::{Axes, Matrix, Values, limits::check_shape, text::names_samples};

/// What pandas calls an index without a name.
const INDEX: &str = "__index_level_0__";
/// Columns that are read together, so that rows are written a cache line at a time.
const TILE: usize = 32;

pub fn matrix(path: &Path, mut values: Values) -> Parsed<Matrix> {
    let reader = SerializedFileReader::new(File::open(path)?)?;
    let (metadata, fields) = (reader.metadata(), reader.metadata().file_metadata().schema_descr().columns());
    let id_column = id_column(&reader)?;
    let is_number = |field: &ColumnDescriptor| match field.physical_type() {
        Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY | Type::INT96 => false,
        _ => field.max_rep_level() == 0 && field.converted_type() != ConvertedType::DECIMAL,
    };
    let is_value = |&index: &usize| {
        is_number(&fields[index]) && fields[index].name() != INDEX && !is_annotation(fields[index].name())
    };
    let (columns, others): (Vec<_>, Vec<_>) = (0..fields.len()).filter(|&index| index != id_column).partition(is_value);
    let names = |columns: &[usize]| columns.iter().map(|&index| fields[index].name().to_owned()).collect_vec();
    let mut axes = Axes::new(path, Vec::new(), names(&columns));
    axes.corner = fields[id_column].name().into();
    axes.note_skipped("columns that are not measurements", names(&others));

    for (index, group) in metadata.row_groups().iter().enumerate() {
        let (start, rows, group) = (axes.rows.len(), usize::try_from(group.num_rows())?, reader.get_row_group(index)?);
        check_shape(start + rows, columns.len()).or_else(refuse)?;
        axes.rows.extend(ids(group.get_column_reader(id_column)?, rows)?);
        values.resize(axes.rows.len() * columns.len())?;
        for (tile, sources) in columns.chunks(TILE).enumerate() {
            let read: Vec<_> =
                sources.iter().map(|&source| numbers(group.get_column_reader(source)?, rows)).try_collect()?;
            for (row, cells) in values[start * columns.len()..].chunks_mut(columns.len()).enumerate() {
                cells[tile * TILE..].iter_mut().zip(&read).for_each(|(cell, column)| *cell = column[row]);
            }
        }
    }
    Ok(Matrix::new(axes, values))
}

/// The one named like sample ids, else a pandas index of text, else the first of text.
fn id_column(reader: &SerializedFileReader<File>) -> Parsed<usize> {
    let fields = reader.metadata().file_metadata().schema_descr().columns();
    let named = (0..fields.len()).filter_map(|index| Some((names_samples(fields[index].name())?, index))).min();
    let texts = (0..fields.len()).filter(|&index| fields[index].physical_type() == Type::BYTE_ARRAY);
    let found = named
        .map(|(_, index)| index)
        .or_else(|| texts.min_by_key(|&index| (fields[index].name() != INDEX, is_annotation(fields[index].name()))));
    found.map_or_else(|| refuse("it has no column of ids. Save it with its index, or with a column called sample"), Ok)
}

/// A column of a row group, with `None` for nulls.
fn cells<T: DataType, Cell>(
    mut reader: ColumnReaderImpl<T>,
    rows: usize,
    convert: impl Fn(T::T) -> Cell,
) -> Parsed<Vec<Option<Cell>>> {
    let (mut levels, mut present) = (Vec::new(), Vec::new());
    if reader.read_records(rows, Some(&mut levels), None, &mut present)?.0 != rows {
        return Err("a column is short".into());
    }
    let (is_complete, mut present) = (present.len() == rows, present.into_iter().map(convert));
    Ok((0..rows).map(|row| if is_complete || levels[row] > 0 { present.next() } else { None }).collect())
}

fn numbers(reader: ColumnReader, rows: usize) -> Parsed<Vec<f32>> {
    let cells = match reader {
        ColumnReader::FloatColumnReader(reader) => cells(reader, rows, |value| value),
        ColumnReader::DoubleColumnReader(reader) => cells(reader, rows, |value| value as f32),
        ColumnReader::Int32ColumnReader(reader) => cells(reader, rows, |value| value as f32),
        ColumnReader::Int64ColumnReader(reader) => cells(reader, rows, |value| value as f32),
        ColumnReader::BoolColumnReader(reader) => cells(reader, rows, f32::from),
        _ => Err("a column changes its type".into()),
    };
    Ok(cells?.into_iter().map(|cell| cell.filter(|value| value.is_finite()).unwrap_or(f32::NAN)).collect())
}

fn ids(reader: ColumnReader, rows: usize) -> Parsed<Vec<String>> {
    let cells = match reader {
        ColumnReader::ByteArrayColumnReader(reader) => {
            cells(reader, rows, |text| String::from_utf8_lossy(text.data()).trim().to_owned())
        }
        ColumnReader::Int32ColumnReader(reader) => cells(reader, rows, |number| number.to_string()),
        ColumnReader::Int64ColumnReader(reader) => cells(reader, rows, |number| number.to_string()),
        _ => refuse("its ids are neither text nor whole numbers"),
    };
    cells?.into_iter().collect::<Option<_>>().map_or_else(|| refuse("a row has no id. Name or remove it"), Ok)
}

/// Every column as text, the ids first.
pub fn table(path: &Path) -> Parsed<Frame> {
    let (reader, mut frame) = (SerializedFileReader::new(File::open(path)?)?, Frame::default());
    let schema = reader.metadata().file_metadata().schema_descr();
    let id_column = schema.get_column_root_idx(id_column(&reader)?);
    let mut push = |mut cells: Vec<String>| {
        cells[..=id_column].rotate_right(1);
        frame.push_row(cells)
    };
    push(schema.root_schema().get_fields().iter().map(|field| field.name().into()).collect())?;
    for row in reader.get_row_iter(None)? {
        let text = |(_, field)| if let Field::Str(text) = field { text } else { field.to_string() };
        push(row?.into_columns().into_iter().map(text).collect())?;
    }
    Ok(frame)
}
