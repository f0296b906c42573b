//! Parquet: one column of ids, and a column of numbers for each feature or sample.

use std::{fs::File, path::Path};

use half::f16;
use itertools::Itertools;
use parquet::{
    basic::{ConvertedType, LogicalType, Type},
    column::reader::{ColumnReader, ColumnReaderImpl},
    data_type::DataType,
    file::reader::{FileReader, SerializedFileReader},
    record::Field,
    schema::types::ColumnDescriptor,
};

use super::{Parsed, frame::Frame, refuse, roles::Outline, vendor::Vendor};
use crate::{
    Matrix, Values, ViewSource,
    limits::check_shape,
    text::{Content, is_missing},
    words::names_samples,
};

/// What pandas calls an index without a name.
const INDEX: &str = "__index_level_0__";
/// Columns that are read together, so that rows are written a cache line at a time.
const TILE: usize = 32;

type Reader = SerializedFileReader<File>;

fn names(reader: &Reader) -> Vec<String> {
    let fields = reader.metadata().file_metadata().schema_descr().columns();
    fields.iter().map(|field| field.path().string().replace(INDEX, "index")).collect()
}

/// Whether it has another program's layout, such as Olink's, which is read as that program's text is.
pub fn is_a_vendor_s(path: &Path) -> Parsed<bool> {
    Ok(Vendor::recognise(&names(&Reader::new(File::open(path)?)?), None).is_some())
}

pub fn matrix(source: &ViewSource, mut values: Values) -> Parsed<Matrix> {
    let path = &source.file;
    let reader = Reader::new(File::open(&source.file)?)?;
    let metadata = reader.metadata();
    let names = names(&reader);
    let fields = metadata.file_metadata().schema_descr().columns();
    let contents = fields.iter().map(|field| content(field)).collect_vec();
    let Some(index) = source.id_column.as_ref().map(|_| 0).or_else(|| id_column(&reader)) else {
        return refuse("it has no column of ids. Save it with its index, or with a column called sample");
    };
    let mut roles =
        Outline { path, names: &names, contents: &contents, index: Some(index), vendor: None }.roles(source)?;
    let has_names =
        |column: &usize| matches!(fields[*column].physical_type(), Type::BYTE_ARRAY | Type::INT32 | Type::INT64);
    let mut is_kept = [true].into_iter().chain(roles.other_ids.iter().map(has_names));
    roles.axes.rows.namings.retain(|_| is_kept.next().unwrap_or_default());
    let mut axes = roles.axes;
    let width = roles.values.len();

    for (index, group) in metadata.row_groups().iter().enumerate() {
        let start = axes.rows.len();
        let rows = usize::try_from(group.num_rows())?;
        let group = reader.get_row_group(index)?;
        check_shape(start + rows, width).or_else(refuse)?;
        let own: Option<Vec<_>> = ids(group.get_column_reader(roles.ids[0])?, rows)?.into_iter().collect();
        let Some(own) = own else { return refuse("a row has no id. Name or remove it") };
        for (naming, &column) in
            axes.rows.namings[1..].iter_mut().zip(roles.other_ids.iter().filter(|column| has_names(column)))
        {
            let others = ids(group.get_column_reader(column)?, rows)?.into_iter().zip(&own);
            naming.names.extend(
                others.map(|(other, own)| other.filter(|name| !is_missing(name)).unwrap_or_else(|| own.clone())),
            );
        }
        axes.rows.namings[0].names.extend(own);
        values.resize(axes.rows.len() * width)?;
        for (tile, sources) in roles.values.chunks(TILE).enumerate() {
            let column = |&source: &usize| numbers(group.get_column_reader(source)?, &fields[source], rows);
            let read: Vec<_> = sources.iter().map(column).try_collect()?;
            for (row, cells) in values[start * width..].chunks_mut(width).enumerate() {
                cells[tile * TILE..].iter_mut().zip(&read).for_each(|(cell, column)| *cell = column[row]);
            }
        }
    }
    Ok(Matrix::new(axes, values).sketched(source.columns.is_some()))
}

/// By its type. Dates, times, decimals and lists are neither values nor names, as repeated text is not.
fn content(field: &ColumnDescriptor) -> Content {
    use ConvertedType::{DATE, DECIMAL, TIME_MICROS, TIME_MILLIS, TIMESTAMP_MICROS, TIMESTAMP_MILLIS};
    match (field.physical_type(), field.logical_type_ref(), field.converted_type()) {
        _ if field.max_rep_level() > 0 => Content::RepeatedText,
        (_, Some(LogicalType::Float16), _) => Content::Numbers,
        (_, Some(LogicalType::Timestamp { .. } | LogicalType::Time { .. }), _)
        | (_, _, DATE | DECIMAL | TIME_MICROS | TIME_MILLIS | TIMESTAMP_MICROS | TIMESTAMP_MILLIS)
        | (Type::FIXED_LEN_BYTE_ARRAY | Type::INT96, ..) => Content::RepeatedText,
        (Type::BYTE_ARRAY, ..) => Content::VariedText,
        _ if field.name() == INDEX => Content::RepeatedText,
        _ => Content::Numbers,
    }
}

/// The index that pandas saved, unless that only numbers the rows. Else one named like sample ids, or the first of text.
fn id_column(reader: &Reader) -> Option<usize> {
    let metadata = reader.metadata().file_metadata();
    let fields = metadata.schema_descr().columns();
    let entries = metadata.key_value_metadata();
    let pandas =
        entries.into_iter().flatten().find(|entry| entry.key == "pandas").and_then(|entry| entry.value.as_ref());
    let pandas: serde_json::Value = pandas.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
    let index = fields.iter().position(|field| pandas["index_columns"][0] == field.name());
    let named = (0..fields.len()).filter_map(|index| Some((names_samples(fields[index].name())?, index))).min();
    let is_text = |&column: &usize| content(&fields[column]) == Content::VariedText;
    let own = index.filter(|&index| fields[index].name() != INDEX);
    own.or(named.map(|(_, index)| index)).or(index.filter(is_text)).or((0..fields.len()).find(is_text)).or(index)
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
    let is_complete = present.len() == rows;
    let mut present = present.into_iter().map(convert);
    Ok((0..rows).map(|row| if is_complete || levels[row] > 0 { present.next() } else { None }).collect())
}

fn numbers(reader: ColumnReader, field: &ColumnDescriptor, rows: usize) -> Parsed<Vec<f32>> {
    let cells = match reader {
        ColumnReader::FixedLenByteArrayColumnReader(reader) => cells(reader, rows, |bytes| {
            bytes.data().try_into().map_or(f32::NAN, |bytes| f16::from_le_bytes(bytes).into())
        }),
        ColumnReader::Int32ColumnReader(reader) if field.converted_type() == ConvertedType::UINT_32 => {
            cells(reader, rows, |value| value.cast_unsigned() as f32)
        }
        ColumnReader::FloatColumnReader(reader) => cells(reader, rows, |value| value),
        ColumnReader::DoubleColumnReader(reader) => cells(reader, rows, |value| value as f32),
        ColumnReader::Int32ColumnReader(reader) => cells(reader, rows, |value| value as f32),
        ColumnReader::Int64ColumnReader(reader) => cells(reader, rows, |value| value as f32),
        ColumnReader::BoolColumnReader(reader) => cells(reader, rows, f32::from),
        _ => Err("a column changes its type".into()),
    };
    Ok(cells?.into_iter().map(|cell| cell.filter(|value| value.is_finite()).unwrap_or(f32::NAN)).collect())
}

fn ids(reader: ColumnReader, rows: usize) -> Parsed<Vec<Option<String>>> {
    match reader {
        ColumnReader::ByteArrayColumnReader(reader) => {
            cells(reader, rows, |text| String::from_utf8_lossy(text.data()).trim().to_owned())
        }
        ColumnReader::Int32ColumnReader(reader) => cells(reader, rows, |number| number.to_string()),
        ColumnReader::Int64ColumnReader(reader) => cells(reader, rows, |number| number.to_string()),
        ColumnReader::DoubleColumnReader(reader) => cells(reader, rows, |number| number.to_string()),
        _ => refuse("its ids are neither text nor whole numbers"),
    }
}

/// Every column as text, the likeliest ids first.
pub fn table(path: &Path) -> Parsed<Frame> {
    let reader = Reader::new(File::open(path)?)?;
    let mut frame = Frame::default();
    let schema = reader.metadata().file_metadata().schema_descr();
    let id_column = id_column(&reader).map_or(0, |column| schema.get_column_root_idx(column));
    let mut push = |mut cells: Vec<String>| {
        cells[..=id_column].rotate_right(1);
        frame.push_row(cells)
    };
    push(schema.root_schema().get_fields().iter().map(|field| field.name().replace(INDEX, "index")).collect())?;
    for row in reader.get_row_iter(None)? {
        push(row?.into_columns().into_iter().map(|(_, field)| text(field)).collect())?;
    }
    Ok(frame)
}

/// The library's own spelling of 0.0 is `0E0`.
fn text(field: Field) -> String {
    match field {
        Field::Str(text) => text,
        Field::Float16(number) => number.to_string(),
        Field::Float(number) => number.to_string(),
        Field::Double(number) => number.to_string(),
        Field::Null => String::new(),
        other => other.to_string(),
    }
}
