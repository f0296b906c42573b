//! TCGA barcodes, which name one tumour in several ways: `TCGA.A1.A0SH.01A.11R.A084.07`, `TCGA-A1-A0SH-01A`, and,
//! for its patient, `TCGA-A1-A0SH`.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use itertools::Itertools;

/// Sample types from this one on are normal tissue or controls.
const FIRST_NORMAL: u8 = 10;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Barcode {
    pub patient: String,
    /// 1 for a primary tumour, 11 for normal tissue, and so on.
    pub sample_type: Option<u8>,
}

impl Barcode {
    pub fn parse(id: &str) -> Option<Self> {
        let mut parts = id.split(['-', '.', '_']);
        let (project, site, patient) = (parts.next()?, parts.next()?, parts.next()?);
        if !project.eq_ignore_ascii_case("TCGA") || site.len() != 2 || patient.len() != 4 {
            return None;
        }
        let sample_type = parts.next().map_or(Some(None), |sample| sample.get(..2)?.parse().ok().map(Some))?;
        Some(Self { patient: format!("TCGA-{site}-{patient}").to_uppercase(), sample_type })
    }

    pub fn is_tumour(&self) -> bool {
        self.sample_type.is_some_and(|code| code < FIRST_NORMAL)
    }

    fn name(&self) -> String {
        self.sample_type.map_or(self.patient.clone(), |code| format!("{}-{code:02}", self.patient))
    }
}

pub fn is_barcode(id: &str) -> bool {
    Barcode::parse(id).is_some()
}

pub fn is_tumour(id: &str) -> bool {
    Barcode::parse(id).is_some_and(|barcode| barcode.is_tumour())
}

/// What is the same in all ids of one patient.
pub fn patient_of(id: &str) -> String {
    Barcode::parse(id).map_or_else(|| id.into(), |barcode| barcode.patient)
}

/// For each patient, the sample that a bare patient id stands for: the first tumour, or where no sample at all is a
/// tumour, the first sample.
pub fn main_samples(barcodes: impl Iterator<Item = Barcode>) -> HashMap<String, Barcode> {
    let samples: BTreeSet<_> = barcodes.filter(|barcode| barcode.sample_type.is_some()).collect();
    let has_tumours = samples.iter().any(Barcode::is_tumour);
    let eligible = samples.into_iter().rev().filter(|barcode| barcode.is_tumour() || !has_tumours);
    eligible.map(|barcode| (barcode.patient.clone(), barcode)).collect()
}

/// Each view's ids, with one name for a sample whose barcode they spell differently.
/// Of several aliquots of a sample in one view, the first in sort order is matched and the others stay apart.
pub fn common_ids(views: &[&[String]]) -> Vec<Vec<String>> {
    let main = main_samples(views.iter().copied().flatten().filter_map(|id| Barcode::parse(id)));
    let sample_of = |id: &str| {
        let barcode = Barcode::parse(id)?;
        Some(main.get(&barcode.patient).filter(|_| barcode.sample_type.is_none()).cloned().unwrap_or(barcode))
    };
    let mut spellings: BTreeMap<Barcode, BTreeMap<usize, (&String, usize)>> = BTreeMap::new();
    for (view, ids) in views.iter().enumerate() {
        for (position, id, sample) in
            ids.iter().enumerate().filter_map(|(position, id)| Some((position, id, sample_of(id)?)))
        {
            let first = spellings.entry(sample).or_default().entry(view).or_insert((id, position));
            *first = (id, position).min(*first);
        }
    }
    let mut common = views.iter().map(|ids| ids.to_vec()).collect_vec();
    for (sample, firsts) in spellings.iter().filter(|(_, firsts)| !firsts.values().map(|(id, _)| id).all_equal()) {
        firsts.iter().for_each(|(&view, &(_, position))| common[view][position] = sample.name());
    }
    common
}
