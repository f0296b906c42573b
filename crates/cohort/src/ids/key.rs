//! Which of a table's columns is its key: the one that matches the other files. Names only break ties.

use itertools::Itertools;

use super::{patient_of, plain};
use crate::{
    seed::Seed,
    words::{is_unnamed, letters, names_ids, names_samples},
};

/// Whole numbers also match by chance, so their matches count for this much,
const NUMBER_WEIGHT: f64 = 0.25;
/// and two columns of them are tied if one has this share of the other's.
const NUMBER_TIE: f64 = 0.5;
/// The same for two columns of text that pair the rows differently, such as a sample and its matched control.
const TEXT_TIE: f64 = 0.8;

/// The patients that some ids stand for, as sorted hashes.
#[derive(Clone, Default)]
pub struct IdSet {
    exact: Vec<u64>,
    plain: Vec<u64>,
}

/// Of the id's patient, as it is spelt and in its plain form.
fn hashes(id: &str) -> Option<(u64, u64)> {
    let patient = (!id.is_empty()).then(|| patient_of(id))?;
    Some((Seed(0).named(&patient).0, Seed(0).named(&plain(&patient)).0))
}

impl IdSet {
    pub fn new(ids: &[impl AsRef<str>]) -> Self {
        Self::of_hashes(ids.iter().filter_map(|id| hashes(id.as_ref())))
    }

    fn of_hashes(hashes: impl Iterator<Item = (u64, u64)>) -> Self {
        let (exact, plain) = hashes.unzip();
        Self { exact, plain }.sorted()
    }

    fn sorted(mut self) -> Self {
        for hashes in [&mut self.exact, &mut self.plain] {
            hashes.sort_unstable();
            hashes.dedup();
        }
        self
    }

    pub fn len(&self) -> usize {
        self.exact.len()
    }

    pub fn union(&self, other: &Self) -> Self {
        Self { exact: [&self.exact[..], &other.exact].concat(), plain: [&self.plain[..], &other.plain].concat() }
            .sorted()
    }

    /// How many are in both. One that is respelt counts half, so that features called `X1` lose to samples called `1`.
    pub fn overlap(&self, other: &Self) -> f64 {
        let shared = |one: &[u64], other: &[u64]| {
            let (few, many) = if one.len() < other.len() { (one, other) } else { (other, one) };
            few.iter().filter(|hash| many.binary_search(hash).is_ok()).count() as f64
        };
        (shared(&self.exact, &other.exact) + shared(&self.plain, &other.plain)) / 2.0
    }

    /// The share of these that `other` has.
    pub fn share_in(&self, other: &Self) -> f64 {
        self.overlap(other) / self.exact.len().max(1) as f64
    }

    /// The Jaccard index, from 0 to 1.
    pub fn likeness(&self, other: &Self) -> f64 {
        let shared = self.overlap(other);
        shared / ((self.exact.len() + other.exact.len()) as f64 - shared).max(1.0)
    }
}

/// A list of ids that may name the samples.
#[derive(Clone)]
pub struct Key {
    /// Its column's name.
    pub title: String,
    pub ids: IdSet,
    /// Each row's id, in its plain form.
    rows: Vec<Option<u64>>,
    are_numbers: bool,
    has_repeats: bool,
}

impl Key {
    /// Empty ids are left out.
    pub fn new(title: &str, ids: &[impl AsRef<str>]) -> Self {
        let hashes = ids.iter().map(|id| hashes(id.as_ref())).collect_vec();
        let set = IdSet::of_hashes(hashes.iter().flatten().copied());
        let given = || ids.iter().map(AsRef::as_ref).filter(|id| !id.is_empty());
        Self {
            title: title.into(),
            are_numbers: given().all(|id| id.trim_end_matches(".0").bytes().all(|byte| byte.is_ascii_digit())),
            has_repeats: set.exact.len() < given().count() && !given().all_unique(),
            ids: set,
            rows: hashes.into_iter().map(|both| Some(both?.1)).collect(),
        }
    }

    /// Whether this column of a table has an id that `other` has on another row.
    fn pairs_differently(&self, other: &Self) -> bool {
        let is_in_other = |id| other.ids.plain.binary_search(&id).is_ok();
        self.rows.iter().zip(&other.rows).any(|(own, theirs)| own != theirs && own.is_some_and(is_in_other))
    }

    /// Whether a key of the same name has some of its ids.
    pub fn has_namesake(&self, others: &[&Key]) -> bool {
        let is_namesake =
            |other: &&Key| letters(&other.title) == letters(&self.title) && other.ids.overlap(&self.ids) > 0.0;
        !is_unnamed(&self.title) && others.iter().any(is_namesake)
    }
}

pub struct Choice {
    pub best: usize,
    pub score: f64,
    pub are_numbers: bool,
    pub has_namesake: bool,
    /// Another column that matches about as well and pairs the rows differently, unless the names settle it.
    pub rival: Option<usize>,
}

/// `fits` says how well each key matches the other files, whose own keys are `partners`. `None` if none does.
pub fn best_key(keys: &[Key], fits: impl Iterator<Item = f64>, partners: &[&Key]) -> Option<Choice> {
    let scores = keys.iter().zip(fits).map(|(key, fit)| if key.are_numbers { NUMBER_WEIGHT * fit } else { fit });
    let scores = scores.collect_vec();
    let top = scores.iter().position_max_by(|a, b| a.total_cmp(b)).filter(|&top| scores[top] > 0.0)?;
    let is_tied = |&index: &usize| match scores[index] / scores[top] {
        share if keys[top].are_numbers => share >= NUMBER_TIE,
        share => share >= 1.0 - 1e-9 || (share >= TEXT_TIE && keys[index].pairs_differently(&keys[top])),
    };
    let preference = |&index: &usize| {
        let key @ Key { title, .. } = &keys[index];
        let as_samples = names_samples(title).unwrap_or(usize::MAX);
        (key.has_repeats, !key.has_namesake(partners), as_samples, !names_ids(title), is_unnamed(title))
    };
    let mut tied = (0..keys.len()).filter(is_tied).sorted_by_key(preference);
    let best = tied.next()?;
    let has_namesake = keys[best].has_namesake(partners);
    let is_settled = has_namesake || letters(&keys[best].title).starts_with("sample");
    let is_rival = |&index: &usize| {
        let is_in_doubt = !is_settled || scores[index] > scores[best];
        is_in_doubt && !keys[index].has_repeats && keys[index].pairs_differently(&keys[best])
    };
    Some(Choice {
        best,
        score: scores[best],
        are_numbers: keys[best].are_numbers,
        has_namesake,
        rival: tied.find(is_rival),
    })
}
