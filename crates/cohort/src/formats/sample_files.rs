//! A folder with one file for each sample, as GDC, salmon and HTSeq give.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use rayon::prelude::*;
use walkdir::WalkDir;

use super::{delimited::Opened, long, roles::sample_name, vendor::Shape};
use crate::{
    Axes, Clinical, Error, Matrix, Naming, Note, Result, Values, ViewSource, examples, ids::is_tumour,
    limits::check_shape, matrix::unique_names, text::Lines,
};

/// A sample's file may be in a folder of its own, and no deeper.
const DEPTH: usize = 2;
const MOST_FILES: usize = 200_000;
/// Files that are read at once.
const BATCH: usize = 16;
const SHEET_NAME: &str = "gdc_sample_sheet";
/// What comes with a download, by the start of its name in lower case.
const COMPANIONS: [&str; 5] = [SHEET_NAME, "gdc_manifest", "manifest", "annotations", "readme"];

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

fn files(folder: &Path, depth: usize) -> impl Iterator<Item = walkdir::Result<PathBuf>> + use<> {
    let all = WalkDir::new(folder).min_depth(1).max_depth(depth).follow_links(true).sort_by_file_name().into_iter();
    let visible = all.filter_entry(|entry| !entry.file_name().to_string_lossy().starts_with('.'));
    visible.filter_ok(|entry| entry.file_type().is_file()).map_ok(walkdir::DirEntry::into_path)
}

/// GDC's sample sheets, in the folder or beside it.
fn sheets(folder: &Path) -> Vec<PathBuf> {
    let near = files(folder, 1).chain(files(&folder.join(".."), 1)).flatten();
    near.filter(|path| file_name(path).starts_with(SHEET_NAME)).collect()
}

/// Every path that reading the folder looks at.
pub fn paths(folder: &Path) -> Vec<PathBuf> {
    files(folder, DEPTH).take(MOST_FILES).flatten().chain(sheets(folder)).collect()
}

/// What follows the sample's name, such as `.genes.results`, or all of a name such as `quant.sf`.
fn ending(path: &Path) -> String {
    let name = file_name(path);
    name.strip_prefix(&sample_name(path)).unwrap_or(&name).trim_end_matches(".gz").into()
}

/// The samples' files, and the others.
fn choose(folder: &Path, source: &ViewSource) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let all: Vec<_> =
        files(folder, DEPTH).take(MOST_FILES + 1).try_collect().map_err(|error| Error::in_file(folder, error))?;
    if all.len() > MOST_FILES {
        return Err(Error::in_file(folder, format!("a folder can have at most {MOST_FILES} files")));
    }
    let kind = |path: &PathBuf| {
        let opened = Lines::open(path).and_then(Opened::new).ok().filter(|opened| opened.is_part_of_a_view(source))?;
        Some(opened.vendor?.name.as_str())
    };
    let is_companion =
        |path: &PathBuf| COMPANIONS.iter().any(|start| file_name(path).to_lowercase().starts_with(start));
    let all = all.into_iter().filter(|path| !is_companion(path)).collect_vec();
    let kinds: Vec<_> = all.par_iter().map(kind).collect();
    let mut found = all.iter().zip(&kinds).filter_map(|(path, kind)| Some((path, (*kind)?))).collect_vec();
    // salmon and RSEM write a file of genes beside each file of transcripts.
    let is_of_genes = |path: &Path| ending(path).contains(".genes.");
    if found.iter().any(|(path, _)| is_of_genes(path)) {
        found.retain(|(path, _)| is_of_genes(path));
    }
    let different = found.iter().unique_by(|(_, kind)| kind).collect_vec();
    let problem = match different[..] {
        [_] => {
            let taken = found.into_iter().map(|(path, _)| path.clone()).collect_vec();
            let others = all.iter().zip(&kinds).filter(|(_, kind)| kind.is_none()).map(|(path, _)| path.clone());
            return Ok((taken, others.collect()));
        }
        [] if source.columns.is_some() => "no file in it has one column that fits views.NAME.columns".into(),
        [] => "it is a folder with no matrix.mtx, and no files of one sample each, as GDC, salmon and HTSeq write. Name a \
               file, or give a cBioPortal folder as the STUDY"
            .into(),
        _ => {
            let listed = different.iter().map(|(path, kind)| format!("{} is {kind}", file_name(path))).join(", and ");
            format!("its files are of several kinds: {listed}. Put each kind in a folder of its own")
        }
    };
    Err(Error::in_file(folder, problem))
}

/// Each file's sample, and whether a sample sheet said so.
fn samples(folder: &Path, files: &[PathBuf]) -> Result<(Vec<String>, Option<Note>)> {
    let names = files.iter().map(|path| file_name(path)).collect_vec();
    let mut listed = HashMap::new();
    for sheet in sheets(folder) {
        let sheet = Clinical::read_all(&[sheet.into()], &["File Name".into()])?;
        for (file, ids) in sheet.column("Sample ID", &names)?.into_iter().enumerate() {
            // A file of copy numbers names the tumour and its normal.
            let ids = ids.into_iter().flat_map(|ids| ids.split(',')).map(str::trim);
            listed.extend(ids.min_by_key(|id| !is_tumour(id)).map(|id| (file, id.to_owned())));
        }
    }
    let note = (!listed.is_empty())
        .then(|| Note::new(format!("GDC's sample sheet names {} of the files' samples", listed.len())));
    let ids =
        (0..files.len()).map(|file| listed.remove(&file).unwrap_or_else(|| sample_name(&files[file]))).collect_vec();
    // GDC has several aliquots of some samples.
    Ok((if note.is_some() { unique_names(&ids) } else { ids }, note))
}

pub fn read(folder: &Path, source: &ViewSource, values: Values) -> Result<Matrix> {
    let (files, others) = choose(folder, source)?;
    let open = |path: &PathBuf| Opened::new(Lines::open(path)?);
    let mut matrix = match open(&files[0])?.vendor {
        Some(vendor) if vendor.shape == Shape::Findings => {
            long::read(folder, files.iter().map(|path| Ok(open(path)?.table)), vendor, source, values)
        }
        _ => stack(folder, &files, |path| open(path)?.read(source, Values::in_memory()), values),
    }?;
    matrix.axes.notes.extend(skipped_files(folder, &files, &others));
    Ok(matrix)
}

/// A row for each of `files`.
fn stack(
    folder: &Path,
    files: &[PathBuf],
    read: impl Fn(&PathBuf) -> Result<Matrix> + Sync,
    mut values: Values,
) -> Result<Matrix> {
    let Axes { rows: mut features, notes, .. } = read(&files[0])?.axes;
    let (ids, naming) = samples(folder, files)?;
    features.sketches.clear();
    let width = features.len();
    check_shape(files.len(), width).map_err(|problem| Error::in_file(folder, problem))?;
    values.resize(files.len() * width).map_err(|error| error.reading(folder))?;
    let places: HashMap<_, _> = unique_names(features.names()).into_iter().zip(0..).collect();
    let fill = |(row, path): (&mut [f32], &PathBuf)| {
        let own = read(path)?;
        let value = |feature: usize| own.cells.cell(feature, 0);
        if own.axes.rows.names() == features.names() {
            row.iter_mut().enumerate().for_each(|(feature, cell)| *cell = value(feature));
            return Ok(());
        }
        let found: Option<Vec<usize>> =
            unique_names(own.axes.rows.names()).iter().map(|name| places.get(name).copied()).collect();
        let found = found.filter(|found| found.len() == width).ok_or_else(|| {
            let sizes = format!("its {} features are not the {width} of {}", own.axes.rows.len(), files[0].display());
            Error::in_file(path, format!("{sizes}. One is cut short, or they were made with different references"))
        })?;
        found.into_iter().enumerate().for_each(|(feature, place)| row[place] = value(feature));
        Ok(())
    };
    for (rows, paths) in values.chunks_mut(BATCH * width.max(1)).zip(files.chunks(BATCH)) {
        rows.par_chunks_mut(width)
            .zip(paths)
            .map(fill)
            .collect::<Vec<Result<()>>>()
            .into_iter()
            .try_collect::<_, (), _>()?;
    }

    let notes =
        [Note::new(format!("each of {} files is a sample", files.len()))].into_iter().chain(naming).chain(notes);
    // GEO names a sample's file like `GSM1000_liver.txt`.
    let prefixes = ids.iter().map(|id| id.split(['_', '.']).next().unwrap_or_default().to_owned()).collect_vec();
    let mut axes = Axes { columns: features, notes: notes.collect(), ..Axes::of_samples(folder, ids, vec![]) };
    axes.rows.namings.extend(prefixes.iter().all_unique().then(|| Naming { title: String::new(), names: prefixes }));
    Ok(Matrix::new(axes, values))
}

fn skipped_files(folder: &Path, files: &[PathBuf], others: &[PathBuf]) -> impl Iterator<Item = Note> + use<> {
    let endings = files.iter().map(|path| ending(path)).unique().collect_vec();
    let (alike, unlike): (Vec<_>, Vec<_>) = others.iter().partition(|path| endings.contains(&ending(path)));
    let shown = |paths: Vec<&PathBuf>| {
        paths.iter().map(|path| path.strip_prefix(folder).unwrap_or(path).display().to_string()).collect_vec()
    };
    let doubt = (!alike.is_empty()).then(|| {
        Note::warning(format!(
            "skipped files that are named like the samples' but laid out otherwise ({}): {}",
            alike.len(),
            examples(shown(alike))
        ))
    });
    Note::listing("skipped other files", &shown(unlike)).into_iter().chain(doubt)
}
