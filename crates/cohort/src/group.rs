//! Samples that must stay on one side of every split, because they come from one patient.

use std::collections::HashMap;

use itertools::Itertools;

use crate::{Clinical, Error, Result, barcode::patient_of, examples};

pub struct Groups {
    /// For each sample, the first sample of its group.
    pub first: Vec<u32>,
    names: Vec<String>,
}

impl Groups {
    /// By the clinical column if one is given. A sample without a value there goes by the patient in its barcode.
    pub fn read(column: Option<(&Clinical, &str)>, samples: &[String]) -> Result<Self> {
        let given = column.map(|(clinical, column)| clinical.column(column, samples)).transpose()?;
        let key = |sample: usize| match given.as_ref().and_then(|given| given[sample]) {
            Some(name) => (true, name.to_lowercase()),
            None => (false, patient_of(&samples[sample])),
        };
        let (keys, mut firsts) = ((0..samples.len()).map(key).collect_vec(), HashMap::new());
        let first = keys.iter().zip(0..).map(|(key, sample)| *firsts.entry(key).or_insert(sample)).collect();
        Ok(Self { first, names: keys.into_iter().map(|(_, name)| name).collect() })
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
        Err(Error(format!(
            "column {column:?} separates the samples of one patient or group ({} such: {}), which would flatter the \
             scores. Give all of a group's samples one value there",
            divided.len(),
            examples(&divided)
        )))
    }
}
