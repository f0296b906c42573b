//! Settles which axis of each view holds the samples, and the cohort's order of samples.

use std::{
    collections::{HashMap, HashSet},
    path::{Path, PathBuf},
};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::{
    Clinical, Error, Result,
    barcode::{Barcode, common_ids, patient_of},
    examples,
    text::names_samples,
};

/// Starts of a first header cell that says the rows are features.
const FEATURE_WORDS: [&str; 8] = ["gene", "feature", "probe", "hugo", "symbol", "id_ref", "mirna", "protein"];

/// Starts of ids from Ensembl, miRBase and Illumina's arrays.
const FEATURE_PREFIXES: [&str; 9] = ["ENSG0", "ENST0", "ENSP0", "ENSMUS", "hsa-", "MIMAT", "cg0", "cg1", "cg2"];

/// The names along both axes of a view's file.
#[derive(Clone, Debug)]
pub struct Axes {
    pub path: PathBuf,
    /// The header of the column that names the rows.
    pub corner: String,
    pub rows: Vec<String>,
    pub columns: Vec<String>,
    /// If the format says.
    pub samples_in: Option<SamplesIn>,
    /// What was skipped, for the user.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SamplesIn {
    Rows,
    Columns,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    /// Every sample that is in some view, sorted, so that no result depends on a file's order.
    pub samples: Vec<String>,
    pub samples_in: Vec<SamplesIn>,
    /// For each view, its barcodes that were matched to another spelling, with that one's place in `samples`.
    pub respelt: Vec<HashMap<String, u32>>,
}

impl Axes {
    pub(crate) fn new(path: &Path, rows: Vec<String>, columns: Vec<String>) -> Self {
        Self { path: path.into(), corner: String::new(), rows, columns, samples_in: None, notes: Vec::new() }
    }

    pub(crate) fn note_skipped(&mut self, what: &str, names: Vec<String>) {
        self.notes
            .extend((!names.is_empty()).then(|| format!("skipped {what} ({}): {}", names.len(), examples(&names))));
    }

    /// The sample ids and the feature names.
    pub fn oriented(&self, samples_in: SamplesIn) -> (&[String], &[String]) {
        match samples_in {
            SamplesIn::Rows => (&self.rows, &self.columns),
            SamplesIn::Columns => (&self.columns, &self.rows),
        }
    }

    /// For each orientation, how alike its samples' patients and `known` are, from 0 to 1.
    fn sample_likeness(&self, known: &HashSet<String>) -> [f64; 2] {
        [SamplesIn::Rows, SamplesIn::Columns].map(|samples_in| {
            let patients: HashSet<_> = self.oriented(samples_in).0.iter().map(|id| patient_of(id)).collect();
            let shared = patients.intersection(known).count();
            shared as f64 / (patients.len() + known.len() - shared).max(1) as f64
        })
    }

    /// What the file says by itself. Xena writes `sample` above gene names, so well-known ids count for more.
    fn hint(&self) -> Option<SamplesIn> {
        let is_feature = |name: &str| FEATURE_PREFIXES.iter().any(|prefix| name.starts_with(prefix));
        let fits = |&side: &SamplesIn| {
            let (samples, features) = self.oriented(side);
            samples.iter().all(|id| Barcode::parse(id).is_some()) || features.iter().all(|name| is_feature(name))
        };
        let corner = self.corner.to_lowercase();
        let by_corner = FEATURE_WORDS.iter().any(|word| corner.starts_with(word)).then_some(SamplesIn::Columns);
        [SamplesIn::Rows, SamplesIn::Columns]
            .into_iter()
            .find(fits)
            .or(by_corner)
            .or(names_samples(&corner).map(|_| SamplesIn::Rows))
    }

    fn ambiguous(&self) -> Error {
        let cure = "Add --set views.NAME.samples=rows, or =columns, with the view's name";
        Error::in_file(&self.path, format!("it is unclear whether its samples are the rows or the columns. {cure}"))
    }

    fn unmatched(&self, known: &HashSet<String>) -> Error {
        let (rows, columns, others) = (examples(&self.rows), examples(&self.columns), examples(known.iter().sorted()));
        let found = format!("Its rows are {rows} and its columns {columns}; the other files have {others}");
        Error::in_file(&self.path, format!("it has no sample id in common with the other files. {found}"))
    }
}

pub(crate) fn clearly_better([rows, columns]: [f64; 2]) -> Option<SamplesIn> {
    let rows_win = (rows > 1.5 * columns).then_some(SamplesIn::Rows);
    rows_win.or((columns > 1.5 * rows).then_some(SamplesIn::Columns))
}

impl Layout {
    pub fn settle(views: &[Axes], clinical: Option<&Clinical>) -> Result<Self> {
        let stated = &views.iter().map(|view| view.samples_in).collect_vec();
        let from_view = |index: usize, samples_in| spread(views, stated, views[index].oriented(samples_in).0);
        let samples_in = match (clinical, stated.iter().enumerate().find_map(|(index, side)| Some((index, (*side)?)))) {
            (Some(clinical), _) => spread(views, stated, &clinical.samples)?,
            (None, Some((index, samples_in))) => from_view(index, samples_in)?,
            (None, None) => match (from_view(0, SamplesIn::Rows), from_view(0, SamplesIn::Columns)) {
                // One file alone, or files that share their features too.
                (Ok(one), Ok(other)) => {
                    let fits = |sides: &Vec<_>| views.iter().zip(sides).any(|(view, side)| view.hint() == Some(*side));
                    [one, other].into_iter().filter(fits).exactly_one().map_err(|_| views[0].ambiguous())?
                }
                (Err(_), Err(error)) if views[0].hint() == Some(SamplesIn::Columns) => return Err(error),
                (rows, columns) => columns.or(rows)?,
            },
        };
        Self::oriented(views, samples_in)
    }

    /// The layout of views whose orientations are all known. They need not share samples.
    pub fn oriented(views: &[Axes], samples_in: Vec<SamplesIn>) -> Result<Self> {
        let ids = views.iter().zip(&samples_in).map(|(view, &side)| view.oriented(side).0).collect_vec();
        let common = common_ids(&ids);
        for (view, ids) in views.iter().zip(&common) {
            if let Some(id) = ids.iter().duplicates().next() {
                return Err(Error::in_file(&view.path, format!("sample {id:?} appears twice. Remove or rename one")));
            }
        }
        let samples = common.iter().flatten().sorted_unstable().dedup().cloned().collect_vec();
        let place = |id| samples.partition_point(|other| other < id) as u32;
        let respelt = ids.into_iter().zip(&common).map(|(own, common)| {
            own.iter()
                .zip(common)
                .filter(|(own, common)| own != common)
                .map(|(own, common)| (own.clone(), place(common)))
                .collect()
        });
        Ok(Self { respelt: respelt.collect(), samples, samples_in })
    }
}

/// Orients each view that shares ids with those known, whose ids are then known too.
fn spread(views: &[Axes], stated: &[Option<SamplesIn>], start: &[String]) -> Result<Vec<SamplesIn>> {
    let mut known: HashSet<String> = start.iter().map(|id| patient_of(id)).collect();
    let mut settled = vec![None; views.len()];
    while let Some(first_open) = settled.iter().position(Option::is_none) {
        let mut open = (0..views.len()).filter(|&index| settled[index].is_none());
        let linked = open.find_map(|index| {
            let [rows, columns] = views[index].sample_likeness(&known);
            let likeness = match stated[index] {
                Some(SamplesIn::Rows) => [rows, 0.0],
                Some(SamplesIn::Columns) => [0.0, columns],
                None => [rows, columns],
            };
            (likeness != [0.0; 2]).then_some((index, likeness))
        });
        let (index, likeness) = linked.ok_or_else(|| views[first_open].unmatched(&known))?;
        let view = &views[index];
        let side = clearly_better(likeness).or_else(|| view.hint()).ok_or_else(|| view.ambiguous())?;
        known.extend(view.oriented(side).0.iter().map(|id| patient_of(id)));
        settled[index] = Some(side);
    }
    Ok(settled.into_iter().flatten().collect())
}
