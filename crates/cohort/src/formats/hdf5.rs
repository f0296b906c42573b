//! AnnData (`.h5ad`), and MuData (`.h5mu`), which holds an AnnData for each modality under `mod`. Other HDF5 files are
//! told from them here.

use std::path::Path;

use hdf5_pure::{AttrValue, DType, Dataset, File, Group};
use itertools::Itertools;

use super::{Parsed, foreign, frame::Frame, modality, refuse, tenx};
use crate::{Axes, Matrix, SamplesIn, Values, ViewSource, cells::Entries, limits::check_shape};

const BLOCK_CELLS: u64 = 1 << 22;

/// The views that a file holds.
pub enum Parts {
    Modalities(Vec<String>),
    /// For each feature of a 10x file.
    FeatureTypes(Vec<String>),
    One,
}

pub fn parts(path: &Path) -> Parsed<Parts> {
    let file = File::open_streaming(path)?;
    if let Ok(modalities) = file.group("mod") {
        return Ok(Parts::Modalities(modalities.groups()?));
    }
    tenx::counts(&file)?.map_or(Ok(Parts::One), |counts| tenx::feature_types(&counts).map(Parts::FeatureTypes))
}

pub fn matrix(source: &ViewSource, mut values: Values) -> Parsed<Matrix> {
    let file = File::open_streaming(&source.file)?;
    if let Some(counts) = tenx::counts(&file)? {
        return tenx::matrix(&source.file, &counts, source, values);
    }
    let data = anndata(&file, source)?;
    let name = source.layer.as_ref().map_or("X".into(), |layer| format!("layers/{layer}"));
    let (Ok(samples), Ok(features)) = (data.group("obs"), data.group("var")) else {
        let (name, cure) = match () {
            () if file.group("row_attrs").is_ok() => {
                ("a loom file", r#"In Python: anndata.io.read_loom(FILE).write("table.h5ad")"#)
            }
            () if file.group("assays").is_ok() => {
                ("a Seurat file (.h5seurat)", r#"In R: SeuratDisk::Convert(FILE, dest = "h5ad")"#)
            }
            () => (
                "HDF5 other than 10x's or AnnData 0.7 and later",
                r#"In Python: scanpy.read(FILE).write("table.h5ad")"#,
            ),
        };
        return refuse(foreign::unread(name, cure, &source.file));
    };
    let axes = Axes::of_samples(&source.file, index(&samples)?, index(&features)?);
    check_shape(axes.rows.len(), axes.columns.len()).or_else(refuse)?;
    match (data.dataset(&name), data.group(&name)) {
        (Ok(dense), _) => {
            values.resize(axes.rows.len() * axes.columns.len())?;
            read_dense(&dense, &axes, &mut values)?;
            values.forget_infinities();
            Ok(Matrix::new(axes, values))
        }
        (_, Ok(sparse)) => {
            // Compressed columns are the compressed rows of the transpose.
            let is_csc = sparse.attrs()?.get("encoding-type").and_then(AttrValue::as_str) == Some("csc_matrix");
            let places = (0..axes.columns.len()).map(Some).collect_vec();
            read_sparse(&sparse, if is_csc { SamplesIn::Columns } else { SamplesIn::Rows }, axes, &places, values)
        }
        _ => refuse(format!("it has no {name}")),
    }
}

fn anndata(file: &File, source: &ViewSource) -> Parsed<Group> {
    let Ok(all) = file.group("mod") else { return Ok(file.root()) };
    let names = all.groups()?;
    Ok(all.group(&names[modality::required(&names, "modalities", source).or_else(refuse)?])?)
}

fn read_dense(dataset: &Dataset, axes: &Axes, values: &mut [f32]) -> Parsed<()> {
    let (rows, columns) = (axes.rows.len() as u64, axes.columns.len() as u64);
    if dataset.shape()? != [rows, columns] {
        return Err("the matrix and its names differ in size".into());
    }
    // Whole chunks, or each would be decompressed several times.
    let chunk = dataset.chunk_shape()?.and_then(|shape| shape.first().copied()).unwrap_or(1).clamp(1, rows.max(1));
    let block = BLOCK_CELLS.div_ceil(columns.max(1)).next_multiple_of(chunk);
    for (start, cells) in (0..).step_by(block as usize).zip(values.chunks_mut((block * columns).max(1) as usize)) {
        cells.copy_from_slice(&dataset.read_f32_rows(start, block)?);
    }
    Ok(())
}

/// Compressed rows, with the samples in those or in the columns. `places` has the column in `axes` of each of the
/// file's features that is wanted.
pub fn read_sparse(
    group: &Group,
    samples_in: SamplesIn,
    axes: Axes,
    places: &[Option<usize>],
    values: Values,
) -> Parsed<Matrix> {
    let data = group.dataset("data")?;
    let indices = group.dataset("indices")?;
    let starts = checked(group.dataset("indptr")?)?.read_u64()?;
    let samples = axes.rows.len();
    let rows = if samples_in == SamplesIn::Rows { samples } else { places.len() };
    let count = starts.last().copied().unwrap_or(0);
    if starts.len() != rows + 1 || !starts.is_sorted() || data.shape()? != [count] || indices.shape()? != [count] {
        return Err("the sparse matrix's parts differ in size".into());
    }
    let mut entries = Entries::new(values, [samples, axes.columns.len()], count as usize, samples * places.len())?;
    let mut row = 0;
    for start in (0..count).step_by(BLOCK_CELLS as usize) {
        let cells = indices.read_i64_rows(start, BLOCK_CELLS)?.into_iter().zip(data.read_f32_rows(start, BLOCK_CELLS)?);
        for (cell, (column, value)) in (start..).zip(cells) {
            while starts[row + 1] <= cell {
                row += 1;
            }
            let (sample, feature) =
                if samples_in == SamplesIn::Rows { (row, column as usize) } else { (column as usize, row) };
            if let Some(place) =
                places.get(feature).filter(|_| sample < samples).ok_or("a cell lies outside the matrix")?
            {
                entries.add(sample, *place, value)?;
            }
        }
    }
    Ok(Matrix::of_cells(axes, entries.finish()?))
}

/// A one-dimensional dataset within the limits.
fn checked(dataset: Dataset) -> Parsed<Dataset> {
    let [length] = dataset.shape()?[..] else { return Err("a column is not a list".into()) };
    check_shape(length.saturating_sub(1) as usize, 1).or_else(refuse).map(|()| dataset)
}

fn index(frame: &Group) -> Parsed<Vec<String>> {
    column(frame, frame.attrs()?.get("_index").and_then(AttrValue::as_str).unwrap_or("_index"))
}

/// A data frame's column as text, empty where it is missing.
fn column(frame: &Group, name: &str) -> Parsed<Vec<String>> {
    let decode = |codes: Dataset, categories: Vec<String>| -> Parsed<_> {
        let label =
            |code| usize::try_from(code).ok().and_then(|code| categories.get(code).cloned()).unwrap_or_default();
        Ok(checked(codes)?.read_i64()?.into_iter().map(label).collect())
    };
    let Ok(group) = frame.group(name) else {
        // AnnData 0.7 keeps a column's categories apart from it.
        return match frame.dataset(&format!("__categories/{name}")) {
            Ok(categories) => decode(frame.dataset(name)?, texts(categories)?),
            Err(_) => texts(frame.dataset(name)?),
        };
    };
    if let Ok(codes) = group.dataset("codes") {
        return decode(codes, column(&group, "categories")?);
    }
    let cells = texts(group.dataset("values")?)?.into_iter().zip(checked(group.dataset("mask")?)?.read_raw()?);
    Ok(cells.map(|(text, is_missing)| if is_missing == 0 { text } else { String::new() }).collect())
}

pub fn texts(dataset: Dataset) -> Parsed<Vec<String>> {
    let dataset = checked(dataset)?;
    Ok(match dataset.dtype()? {
        DType::String | DType::VariableLengthString => dataset.read_string()?,
        DType::Enum(_) => {
            dataset.read_raw()?.iter().map(|&flag| if flag == 0 { "False" } else { "True" }.into()).collect()
        }
        DType::F32 => dataset.read_f32()?.iter().map(f32::to_string).collect(),
        DType::F64 => dataset.read_f64()?.iter().map(f64::to_string).collect(),
        _ => dataset.read_i64()?.iter().map(i64::to_string).collect(),
    })
}

/// `obs` as a clinical table. A modality's own columns are called `MODALITY:COLUMN`, as in muon.
pub fn observations(path: &Path) -> Parsed<Frame> {
    let file = File::open_streaming(path)?;
    let samples = index(&file.group("obs")?)?;
    let mut names = vec!["sample".to_owned()];
    let mut columns = Vec::new();
    let modalities = file.group("mod").and_then(|all| all.groups()).unwrap_or_default();
    let frames = modalities.iter().map(|name| (format!("{name}:"), format!("mod/{name}/obs")));
    for (prefix, place) in [(String::new(), "obs".to_owned())].into_iter().chain(frames) {
        let frame = file.group(&place)?;
        let attributes = file.group(&place)?.attrs()?;
        let rows: std::collections::HashMap<_, _> = index(&frame)?.into_iter().zip(0_usize..).collect();
        for name in attributes.get("column-order").and_then(AttrValue::as_strings).unwrap_or_default() {
            // The index is the id, also where a column is called `sample`.
            let full_name =
                if prefix.is_empty() && name == "sample" { "obs:sample".into() } else { format!("{prefix}{name}") };
            if !names.contains(&full_name) {
                let cells = column(&frame, name)?;
                columns.push(
                    samples
                        .iter()
                        .map(|id| rows.get(id).and_then(|&row| cells.get(row).cloned()).unwrap_or_default())
                        .collect_vec(),
                );
                names.push(full_name);
            }
        }
    }
    // A table needs two columns.
    if columns.is_empty() {
        (names, columns) = (vec!["sample".into(), "index".into()], vec![samples.clone()]);
    }
    let mut frame = Frame::default();
    frame.push_row(names)?;
    (0..samples.len())
        .try_for_each(|row| frame.push_row([&samples].into_iter().chain(&columns).map(|column| &column[row])))?;
    Ok(frame)
}
