//! Samples that must stay on one side of every split, because they come from one patient.

use std::collections::HashMap;

use itertools::Itertools;

use crate::{Clinical, Column, Error, Result, examples, patient_of, survey::MOST_COLUMNS, words::letters};

/// A patient column's name is one of these, then perhaps one of the endings, without case or punctuation.
const PATIENT_WORDS: [&str; 13] = [
    "patient",
    "bcrpatient",
    "subject",
    "subj",
    "usubj",
    "donor",
    "participant",
    "individual",
    "case",
    "casescase",
    "person",
    "animal",
    "mouse",
];
const ID_ENDINGS: [&str; 10] =
    ["id", "ids", "", "barcode", "submitterid", "identifier", "name", "number", "no", "code"];
/// A column with fewer values says yes or no, whatever its name.
const LEAST_PATIENTS: usize = 3;
/// Unnamed groups are suspected only if there are this many with several samples, of at most this mean size.
const LEAST_SUSPECTS: usize = 8;
const MOST_SUSPECT_SIZE: usize = 10;
/// And only if this share of their samples agree on the target.
const AGREEMENT: f64 = 0.95;

pub struct Groups {
    /// For each sample, the first sample of its group.
    pub first: Vec<u32>,
    /// For each sample, what its group is called.
    pub names: Vec<String>,
    /// The clinical column that says so, if any.
    pub column: Option<String>,
}

/// A sign of patients that nothing names as such.
#[derive(Debug, PartialEq)]
pub enum Suspect {
    Column(String),
    /// Ids that differ only in their last part, such as these.
    Ids(Vec<String>),
}

impl Groups {
    /// By the clinical column if one is given. A sample without a value there goes by the patient in its barcode.
    pub fn read(column: Option<(&Clinical, &str)>, samples: &[String]) -> Result<Self> {
        let values = column.map(|(clinical, column)| clinical.column(column, samples)).transpose()?;
        let key = |sample: usize| match values.as_ref().and_then(|values| values[sample]) {
            Some(name) => name.to_owned(),
            None => patient_of(&samples[sample]),
        };
        let names = (0..samples.len()).map(key).collect_vec();
        let mut firsts = HashMap::new();
        let first = names.iter().zip(0..).map(|(name, sample)| *firsts.entry(name.to_lowercase()).or_insert(sample));
        Ok(Self { first: first.collect(), names, column: column.map(|(_, name)| name.into()) })
    }

    /// `sides` pairs samples with their split or fold, as `column` gave it.
    pub fn check_together<Side: PartialEq>(
        &self,
        sides: impl Iterator<Item = (u32, Side)>,
        column: &str,
    ) -> Result<()> {
        let by_group = sides.map(|(sample, side)| (self.first[sample as usize], side)).into_group_map();
        let divided = by_group.iter().filter(|(_, sides)| !sides.iter().all_equal()).map(|(&first, _)| first).sorted();
        let divided = divided.map(|first| &self.names[first as usize]).collect_vec();
        if divided.is_empty() {
            return Ok(());
        }
        let other_cure = self.column.as_ref().map_or(String::new(), |own| {
            format!(". If column {own:?} does not name patients, give --group the column of sample ids")
        });
        Err(Error::Input(format!(
            "column {column:?} separates the samples of one patient or group ({} such: {}), which would flatter the \
             scores. Give all of a group's samples one value there{other_cure}",
            divided.len(),
            examples(&divided)
        )))
    }

    /// Small sets of samples that are not grouped here, although each has one value of `target`.
    pub fn suspect(&self, clinical: &Clinical, samples: &[String], target: &Column) -> Option<Suspect> {
        let is_text = |values: &Vec<Option<&str>>| values.iter().flatten().any(|text| text.parse::<f64>().is_err());
        let mut others =
            clinical.header.iter().take(MOST_COLUMNS).filter(|name| !name.eq_ignore_ascii_case(&target.name));
        let column = others.find(|name| {
            let values = clinical.column(name, samples).ok().filter(is_text);
            values.is_some_and(|values| self.agreeing_set(&values, target).is_some())
        });
        column.map(|name| Suspect::Column(name.clone())).or_else(|| {
            let stems = samples.iter().map(|id| Some(id.rsplit_once(['-', '_', '.', ' '])?.0)).collect_vec();
            let example = self.agreeing_set(&stems, target)?;
            Some(Suspect::Ids(example.into_iter().map(|sample| samples[sample].clone()).collect()))
        })
    }

    /// The first set of samples with one key, if such sets agree on the target and the whole cohort does not.
    fn agreeing_set(&self, keys: &[Option<&str>], target: &Column) -> Option<Vec<usize>> {
        let labelled =
            (0..keys.len()).filter_map(|sample| Some((keys[sample]?, target.values[sample].map(|_| sample)?)));
        let is_divided = |set: &Vec<usize>| !set.iter().map(|&sample| self.first[sample]).all_equal();
        let sets = labelled.into_group_map().into_values().filter(is_divided).sorted().collect_vec();
        let members = sets.concat();
        let agreement = |pairs: Vec<(usize, usize)>| {
            pairs.iter().filter(|&&(a, b)| target.values[a] == target.values[b]).count() as f64 / pairs.len() as f64
        };
        let within = agreement(sets.iter().flat_map(|set| set.iter().copied().tuple_windows()).collect());
        let between = agreement(sets.iter().map(|set| set[0]).take(200).tuple_combinations().collect());
        let are_small = sets.len() >= LEAST_SUSPECTS && members.len() <= MOST_SUSPECT_SIZE * sets.len();
        let by_chance = between.powi((members.len() - sets.len()) as i32);
        sets.into_iter().next().filter(|_| are_small && within >= AGREEMENT && by_chance < 1e-3)
    }
}

impl Clinical {
    /// The column whose name says that it holds patients, unless it is among the `predicted`. Of several, the one with
    /// the fewest patients, which keeps the most samples together.
    pub fn patient_column(&self, predicted: &[String]) -> Option<&str> {
        let names_patients = |name: &&String| {
            let letters = letters(name);
            let fits = |word| letters.strip_prefix(word).is_some_and(|rest| ID_ENDINGS.contains(&rest));
            // By itself, that word stands beside "control".
            letters != "case" && PATIENT_WORDS.into_iter().any(fits)
        };
        let is_free = |name: &&String| !predicted.iter().any(|other| other.eq_ignore_ascii_case(name));
        let counted = self.header.iter().filter(names_patients).filter(is_free).filter_map(|name| {
            let values = self.column(name, self.samples()).ok()?;
            // The table's own key is no news, and would hide a barcode's patient.
            let is_key = values.iter().zip(self.samples()).all(|(value, id)| *value == Some(id));
            let patients = values.iter().flatten().unique().count();
            (!is_key && patients >= LEAST_PATIENTS).then_some((patients, name.as_str()))
        });
        counted.min().map(|(_, name)| name)
    }
}
