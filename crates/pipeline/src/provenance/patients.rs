//! Recognises the patients that a model was trained or tuned on, although it holds none of their ids.
//!
//! The model has a salted hash of each one's sample id and patient id. Another hospital may number its patients in the
//! same way, so each hash comes with sketches of that sample's values, which only the id itself unmasks.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use polyome_cohort::{Groups, Scale, Split};
use polyome_mae::{Model, Result, ShardClient};
use polyome_stats::mean;
use polyome_torch::to_vec;
use sha2::{Digest, Sha256};
use tch::Tensor;

use super::sketch::{Sketch, WORD_BITS, WORDS};

/// A row for each id: its hash, its [`Role`], and each view's masked sketch.
const IDS: &str = "patients.ids";
/// For each view, [`Sketch::chance_agreement`].
const CHANCE: &str = "patients.chance";
/// The hashes of the training rows' checksums.
const ROWS: &str = "patients.rows";
const NO_SKETCH: f64 = -1.0;
/// Sketches that agree this far are of the same measurement. A view in which different patients do says nothing.
const COPY: f64 = 0.9;
/// Nor does one with fewer features than this.
const LEAST_INPUTS: usize = 10;
/// The ids mean the same people if at least this share of them come with values like theirs. Chance gives 2%.
const LEAST_ALIKE: f64 = 0.2;
/// Of one patient's samples. Each comparison is another chance to agree by accident.
const MOST_COMPARED: usize = 3;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Training,
    Validation,
    /// The id of a patient with a sample of either kind.
    Patient,
}

/// What [`recognise`] found, with the samples by their places in the cohort.
#[derive(Default)]
pub struct Recognition {
    /// For each sample of the cohort. Those that the model has never met are tests.
    pub splits: Vec<Split>,
    /// They have an id that the model knows, but unrelated values, and count as new.
    pub namesakes: Vec<u32>,
    /// They have a training sample's exact values, under another id.
    pub renamed: Vec<u32>,
    /// They are taken for known patients by their ids alone.
    pub unconfirmed: Vec<u32>,
}

struct Hasher(Sha256);

/// An id of the new cohort that the model knows.
struct Meeting {
    role: Role,
    /// The mean agreement of the sketches, and what chance gives, over the views that can tell.
    agreement: Option<(f64, f64)>,
}

impl Hasher {
    fn of(model: &Model) -> Self {
        let digests = model.schema.provenance.iter().flat_map(|provenance| provenance.digests.values());
        Self(digests.fold(Sha256::new(), Sha256::chain_update))
    }

    fn words(&self, purpose: &str, text: &str) -> [u64; WORDS] {
        let digest = self.0.clone().chain_update(format!("{purpose}\0{}", text.to_lowercase())).finalize();
        std::array::from_fn(|index| u64::from_le_bytes(digest.as_chunks().0[index]) >> (64 - WORD_BITS))
    }

    fn key(&self, id: &str) -> u64 {
        self.words("key", id)[0]
    }

    fn mask(&self, id: &str, view: usize) -> [u64; WORDS] {
        self.words(&format!("mask {view}"), id)
    }

    fn row(&self, view: usize, checksum: u64) -> u64 {
        self.words(&format!("row {view}"), &checksum.to_string())[0]
    }
}

/// Adds the samples to a model that has its provenance. Of the `validation` ones it keeps the ids alone.
pub fn remember(
    model: &mut Model,
    client: &mut ShardClient,
    groups: &Groups,
    training: &[u32],
    validation: &[u32],
) -> Result<()> {
    let hasher = Hasher::of(model);
    let sketches = Sketch::all(model, client, training)?;
    let mut entries = Vec::new();
    let roles = training.iter().zip(std::iter::repeat(Role::Training));
    for (row, (&sample, role)) in roles.chain(validation.iter().zip(std::iter::repeat(Role::Validation))).enumerate() {
        let ids = [(&client.cohort.samples[sample as usize], role), (&groups.names[sample as usize], Role::Patient)];
        for (id, role) in ids.into_iter().dedup_by(|a, b| a.0 == b.0) {
            let masked = sketches.iter().enumerate().flat_map(|(view, sketches)| {
                let sketch = sketches.get(row).copied().flatten();
                sketch.map_or([NO_SKETCH; WORDS], |own| own.masked(hasher.mask(id, view)).0.map(|word| word as f64))
            });
            entries.push([hasher.key(id) as f64, f64::from(role as u8)].into_iter().chain(masked).collect_vec());
        }
    }
    // In the order of the hashes, which says nothing of the ids.
    entries.sort_by(|a, b| a[0].total_cmp(&b[0]));

    let preprocessing = model.preprocessing()?;
    let mut chances = Vec::new();
    let mut rows = Vec::new();
    for (view, (summary, sketches)) in client.cohort.views.iter().zip(&sketches).enumerate() {
        let having =
            || training.iter().zip(sketches).filter_map(|(&sample, sketch)| Some((sample as usize, (*sketch)?)));
        let chance = Sketch::chance_agreement(&having().map(|(sample, own)| (groups.first[sample], own)).collect_vec());
        chances.push(if preprocessing[view].inputs().len() < LEAST_INPUTS { 1.0 } else { chance });
        let checksums = having().map(|(sample, _)| summary.checksums[sample]).collect_vec();
        // Where two patients can have the same values, as with a few mutations, so can a new one.
        let is_sparse = preprocessing[view].scale == Scale::View && !preprocessing[view].kind.is_counts;
        if !is_sparse && chances[view] < COPY && checksums.iter().all_unique() {
            rows.extend(checksums.into_iter().map(|checksum| hasher.row(view, checksum) as f64));
        }
    }
    rows.sort_by(f64::total_cmp);
    model.weights.keep(IDS, &Tensor::from_slice2(&entries));
    model.weights.keep(CHANCE, &Tensor::from_slice(&chances));
    model.weights.keep(ROWS, &Tensor::from_slice(&rows));
    Ok(())
}

/// The client's views are aligned to the model's features.
pub fn recognise(model: &Model, client: &mut ShardClient, groups: &Groups) -> Result<Recognition> {
    let hasher = Hasher::of(model);
    let places = model.places(&client.cohort)?;
    let measured = client.cohort.measured_samples();
    let meetings = meet(model, client, groups, &measured)?;
    let is_alike = |meeting: &Meeting| meeting.agreement.is_some_and(|(found, chance)| found > chance);
    let judged = meetings.values().filter(|own| own.iter().any(|meeting| meeting.agreement.is_some())).collect_vec();
    let alike = judged.iter().filter(|own| own.iter().any(is_alike)).count();
    let are_same_people = alike as f64 >= LEAST_ALIKE * judged.len() as f64;

    let rows: HashSet<_> = to_vec(model.weights.get(ROWS, &[-1])?).into_iter().map(|hash| hash as u64).collect();
    let mut found = Recognition { splits: vec![Split::Test; client.cohort.samples.len()], ..Recognition::default() };
    for sample in measured {
        let index = sample as usize;
        let own = meetings.get(&sample).map_or(&[][..], Vec::as_slice);
        let has_role = |role| own.iter().any(|meeting| meeting.role == role);
        let is_copy = own.iter().any(|meeting| meeting.agreement.is_some_and(|(found, _)| found >= COPY));
        let mut checksums = client.cohort.views.iter().zip(&places).filter(|(view, _)| view.has(sample));
        let has_same_row = checksums.any(|(view, &place)| rows.contains(&hasher.row(place, view.checksums[index])));
        // A barcode is never given to two people.
        let is_barcode = polyome_cohort::is_barcode(&client.cohort.samples[index]);
        found.splits[index] = match () {
            () if own.is_empty() && has_same_row => {
                found.renamed.push(sample);
                Split::Train
            }
            () if own.is_empty() => Split::Test,
            () if !(are_same_people || is_copy || has_same_row || is_barcode) => {
                found.namesakes.push(sample);
                Split::Test
            }
            () if has_role(Role::Validation) => Split::Validation,
            () => {
                let is_confirmed = has_same_row || is_barcode || own.iter().any(is_alike);
                found.unconfirmed.extend((!is_confirmed).then_some(sample));
                if has_role(Role::Training) { Split::Train } else { Split::Related }
            }
        };
    }
    Ok(found)
}

/// For each of `samples` whose id or patient the model knows, what it has under them.
fn meet(
    model: &Model,
    client: &mut ShardClient,
    groups: &Groups,
    samples: &[u32],
) -> Result<HashMap<u32, Vec<Meeting>>> {
    let hasher = Hasher::of(model);
    let places = model.places(&client.cohort)?;
    let count = model.schema.views.len();
    let width = 2 + WORDS * count;
    let chances = to_vec(model.weights.get(CHANCE, &[count as i64])?);
    let stored = to_vec(model.weights.get(IDS, &[-1, width as i64])?);
    let entries = stored.chunks(width).into_group_map_by(|entry| entry[0] as u64);
    let known = |sample: u32| {
        let ids =
            [&client.cohort.samples[sample as usize], &groups.names[sample as usize]].into_iter().dedup().enumerate();
        let known = ids.filter_map(|(place, id)| Some((place == 0, id.clone(), entries.get(&hasher.key(id))?)));
        Some((sample, known.collect_vec())).filter(|(_, known)| !known.is_empty())
    };
    let (samples, known): (Vec<_>, Vec<_>) = samples.iter().copied().filter_map(known).unzip();
    let sketches = Sketch::all(model, client, &samples)?;

    let meeting = |row: usize, is_own_id: bool, id: &str, entry: &[f64]| {
        let compare = |(&view, sketches): (&usize, &Vec<Option<Sketch>>)| {
            let words =
                Some(&entry[2 + WORDS * view..]).filter(|words| words[0] != NO_SKETCH && chances[view] < COPY)?;
            let theirs = Sketch(std::array::from_fn(|index| words[index] as u64)).masked(hasher.mask(id, view));
            Some((sketches[row]?.agreement(theirs), chances[view]))
        };
        let (found, chance): (Vec<_>, Vec<_>) = places.iter().zip(&sketches).filter_map(compare).unzip();
        let role = [Role::Training, Role::Validation].into_iter().find(|&role| f64::from(role as u8) == entry[1]);
        Meeting {
            role: role.filter(|_| is_own_id).unwrap_or(Role::Patient),
            agreement: (!found.is_empty()).then(|| (mean(found), mean(chance))),
        }
    };
    let meetings = known.iter().enumerate().map(|(row, known)| {
        let of_id = known.iter().flat_map(|(is_own_id, id, entries)| {
            entries.iter().take(MOST_COMPARED).map(move |entry| (*is_own_id, id, entry))
        });
        of_id.map(|(is_own_id, id, entry)| meeting(row, is_own_id, id, entry)).collect()
    });
    Ok(samples.iter().copied().zip(meetings).collect())
}
