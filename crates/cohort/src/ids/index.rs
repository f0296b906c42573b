//! Finds a cohort's samples among a table's ids.

use std::{
    collections::{HashMap, HashSet},
    sync::OnceLock,
};

use itertools::Itertools;

use super::{
    barcode::{Barcode, main_samples},
    is_barcode, is_tumour, plain,
    spelling::could_be_one,
};

#[derive(Default)]
pub struct IdIndex {
    /// All different.
    pub ids: Vec<String>,
    exact: HashMap<String, usize>,
    by_barcode: HashMap<Barcode, usize>,
    /// The sample that a bare patient id stands for.
    main: HashMap<String, Barcode>,
    /// Most cohorts never need it.
    by_plain_form: OnceLock<HashMap<String, Vec<usize>>>,
}

/// Places are among the index's ids.
pub enum Found {
    At(usize),
    Respelt(usize),
    /// These spellings cannot be paired.
    Ambiguous(Vec<String>),
    Absent,
}

impl Found {
    pub fn place(&self) -> Option<usize> {
        if let Self::At(place) | Self::Respelt(place) = self { Some(*place) } else { None }
    }
}

impl IdIndex {
    pub fn new(ids: Vec<String>) -> Self {
        let barcodes = ids.iter().zip(0..).filter_map(|(id, place)| Some((id, Barcode::parse(id)?, place)));
        let by_barcode: HashMap<_, _> = barcodes.sorted().rev().map(|(_, barcode, place)| (barcode, place)).collect();
        Self {
            exact: ids.iter().cloned().zip(0..).collect(),
            main: main_samples(by_barcode.keys().cloned()),
            by_plain_form: OnceLock::new(),
            by_barcode,
            ids,
        }
    }

    /// Each sample by its id, or else by the barcode of its sample or patient, or else by another spelling.
    /// A patient's row describes the tumour, so normal tissue does not get it in a cohort that has tumours.
    pub fn find(&self, samples: &[impl AsRef<str>]) -> Vec<Found> {
        let places = &self.by_barcode;
        let main = &self.main;
        let samples = || samples.iter().map(AsRef::as_ref);
        let has_tumours = !places.is_empty() && samples().any(is_tumour);
        let by_barcode = |barcode: Barcode| {
            places.get(&barcode).or_else(|| match barcode.sample_type {
                None => places.get(main.get(&barcode.patient)?),
                Some(_) if has_tumours && !barcode.is_tumour() => None,
                Some(_) => places.get(&Barcode { sample_type: None, ..barcode }),
            })
        };
        let direct = samples().map(|id| self.exact.get(id).or_else(|| by_barcode(Barcode::parse(id)?)).copied());
        let direct = direct.collect_vec();
        let open = samples().zip(&direct).filter(|(id, place)| place.is_none() && !id.is_empty() && !is_barcode(id));
        let open = open.map(|(id, _)| id).unique().into_group_map_by(|id| plain(id));
        let taken: HashSet<_> = direct.iter().flatten().filter(|_| !open.is_empty()).collect();
        let respelt = |id: &str| {
            let form = plain(id);
            let all =
                || self.by_plain_form.get_or_init(|| self.ids.iter().map(|id| plain(id)).zip(0..).into_group_map());
            let rivals = open.get(&form)?;
            let places = all().get(&form)?;
            let is_free = |place: &&usize| !taken.contains(place) && could_be_one([id, &self.ids[**place]]);
            match places.iter().filter(is_free).collect_vec()[..] {
                [] => None,
                [&place] if rivals.len() == 1 => Some(Found::Respelt(place)),
                ref free => {
                    let own = free.iter().map(|&&place| self.ids[place].as_str());
                    Some(Found::Ambiguous(rivals.iter().copied().chain(own).map(String::from).collect()))
                }
            }
        };
        let found = |(id, place): (&str, &Option<usize>)| place.map(Found::At).or_else(|| respelt(id));
        samples().zip(&direct).map(|sample| found(sample).unwrap_or(Found::Absent)).collect()
    }
}
