//! Joins a study's files: which axis of each view holds the samples, what names them, and the cohort's order.

mod annotations;
mod notes;
mod orientation;

use std::collections::{HashMap, HashSet};

use itertools::{Itertools, izip};

use crate::{
    Axes, AxisSelection, Clinical, Error, Result, SamplesIn, Selection,
    error::quoted,
    examples,
    ids::{ambiguous_ids, common_ids, patient_of, plain},
};
pub use notes::Notes;
pub(crate) use orientation::clearly_better;
use orientation::{Candidates, by_one_another, spread};

#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    /// Every sample that is in some view, sorted, so that no result depends on a file's order.
    pub samples: Vec<String>,
    pub selections: Vec<Selection>,
    /// For each view, its ids that were matched to another spelling, with that one's place in `samples`.
    pub respelt: Vec<HashMap<String, u32>>,
    pub notes: Notes,
}

impl Layout {
    /// Also settles the clinical tables' keys.
    pub fn settle(views: &[Axes], clinical: Option<&mut Clinical>) -> Result<Self> {
        Self::new(views, None, clinical)
    }

    /// For views in which a model has found its features. They need not share samples.
    pub fn with_features(views: &[Axes], found: &[Selection], clinical: Option<&mut Clinical>) -> Result<Self> {
        Self::new(views, Some(found), clinical)
    }

    fn new(views: &[Axes], found: Option<&[Selection]>, mut clinical: Option<&mut Clinical>) -> Result<Self> {
        let stated = |index: usize| found.map(|found| found[index].samples_in).or(views[index].samples_in);
        let candidates = (0..views.len()).map(|index| Candidates::new(&views[index], stated(index))).collect_vec();
        let orientations = match clinical.as_deref_mut() {
            Some(clinical) => {
                let key = clinical.choose_key(&candidates.iter().map(|view| view.keys().collect()).collect_vec())?;
                spread(&candidates, &key, clinical.samples(), found.is_some())?
            }
            None => by_one_another(&candidates, found.is_some())?,
        };
        let named =
            izip!(views, &orientations).map(|(view, &(side, naming))| &view.oriented(side).0.namings[naming].names);
        let named = named.collect_vec();
        if let Some(clinical) = clinical.as_deref_mut().filter(|clinical| !clinical.is_joined()) {
            clinical.join(&named.iter().copied().flatten().unique().cloned().collect_vec())?;
        }
        let clinical = clinical.as_deref();
        let shared = shared_patients(&named);

        let select = |index: usize| {
            let (samples_in, naming) = orientations[index];
            let ids = named[index];
            let (samples, features) = views[index].oriented(samples_in);
            let is_listed = clinical.map_or(vec![false; ids.len()], |clinical| clinical.has(ids));
            let is_shared =
                ids.iter().map(|id| !shared.is_empty() && shared.contains(&plain(&patient_of(id)))).collect_vec();
            let skipped = annotations::among_samples(samples, ids, &is_listed, &is_shared);
            // A model ignores whatever is not one of its features.
            let features = found.map_or_else(
                || AxisSelection {
                    naming: 0,
                    skipped: annotations::among_features(features, &samples.namings[naming].title),
                },
                |found| found[index].features.clone(),
            );
            Selection { samples_in, samples: AxisSelection { naming: naming as u32, skipped }, features }
        };
        Self::of_selections(views, (0..views.len()).map(select).collect(), clinical)
    }

    fn of_selections(views: &[Axes], selections: Vec<Selection>, clinical: Option<&Clinical>) -> Result<Self> {
        let ids = izip!(views, &selections).map(|(view, own)| view.oriented(own.samples_in).0.selected(&own.samples));
        let ids = ids.collect_vec();
        let common = common_ids(&ids.iter().map(Vec::as_slice).collect_vec());
        let common = common.map_err(|spellings| Error::Input(ambiguous_ids(&spellings)))?;
        for (view, selection, ids) in izip!(views, &selections, &common) {
            if ids.is_empty() {
                let names = examples(view.oriented(selection.samples_in).0.names());
                return Err(Error::in_file(
                    &view.path,
                    format!("it has only the results of tests ({names}), and no sample"),
                ));
            }
            if let Some(id) = ids.iter().duplicates().next() {
                return Err(repeated_sample(view, selection, id, ids));
            }
        }
        let samples = common.iter().flatten().sorted_unstable().dedup().cloned().collect_vec();
        let place = |id| samples.partition_point(|other| other < id) as u32;
        let respelt = ids.into_iter().zip(&common).map(|(own, common)| {
            own.into_iter()
                .zip(common)
                .filter(|(own, common)| own != *common)
                .map(|(own, id)| (own, place(id)))
                .collect()
        });
        let respelt = respelt.collect_vec();
        let notes = Notes {
            views: izip!(views, &selections, &respelt)
                .map(|(view, own, respelt)| notes::describe(view, own, respelt))
                .collect(),
            clinical: clinical.map(|clinical| clinical.describe(&samples)).transpose()?.unwrap_or_default(),
        };
        Ok(Self { samples, selections, respelt, notes })
    }
}

/// Those that several views have, by the [`plain`] form of their ids.
fn shared_patients(views: &[&Vec<String>]) -> HashSet<String> {
    let compared = views.iter().filter(|_| views.len() > 1);
    compared.flat_map(|ids| ids.iter().map(|id| plain(&patient_of(id))).unique()).duplicates().collect()
}

fn repeated_sample(view: &Axes, selection: &Selection, id: &str, ids: &[String]) -> Error {
    let title = &view.oriented(selection.samples_in).0.naming(&selection.samples).title;
    let place = if title.is_empty() { String::new() } else { format!(" in column {}", quoted(title)) };
    let cure = if 2 * ids.iter().unique().count() <= ids.len() && selection.samples_in == SamplesIn::Rows {
        "If the table has a line for each sample and feature, call its columns sample, feature and value"
    } else {
        "Remove or rename one"
    };
    Error::in_file(&view.path, format!("sample {id:?} appears twice{place}. {cure}"))
}
