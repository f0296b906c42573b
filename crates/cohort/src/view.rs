//! One view with its samples as rows, in the cohort's order.

use std::collections::HashMap;

use itertools::Itertools;
use rayon::prelude::*;

use crate::{Error, Matrix, Result, SamplesIn};

/// Rows that are filled together, so that transposing reads whole cache lines.
const TILE_ROWS: usize = 32;

pub struct View {
    /// Sorted by name. A repeated name is numbered: `TP53`, `TP53#2`.
    pub features: Vec<String>,
    /// How many of them the file has.
    pub found_features: usize,
    /// How many features repeat an earlier name.
    pub repeated_features: usize,
    /// Each row's place in the cohort, ascending. A sample with no observed cell has no row.
    pub samples: Vec<u32>,
    values: Vec<f32>,
}

impl View {
    /// NaN marks a missing cell.
    pub fn row(&self, index: usize) -> &[f32] {
        &self.values[index * self.features.len()..][..self.features.len()]
    }

    pub fn observed_cells(&self, index: usize) -> usize {
        self.row(index).iter().filter(|value| !value.is_nan()).count()
    }

    fn drop_empty_rows(&mut self) {
        let (width, mut kept) = (self.features.len(), 0);
        for index in 0..self.samples.len() {
            if self.row(index).iter().any(|value| !value.is_nan()) {
                self.values.copy_within(index * width..(index + 1) * width, kept * width);
                self.samples[kept] = self.samples[index];
                kept += 1;
            }
        }
        self.samples.truncate(kept);
        self.values.truncate(kept * width);
    }
}

impl Matrix {
    /// The rows of the `cohort` samples whose place `keep` accepts. If `features` are given, the view has exactly
    /// those, and the ones that the file lacks are missing.
    pub fn arrange(
        self,
        samples_in: SamplesIn,
        cohort: &[String],
        keep: impl Fn(u32) -> bool,
        features: Option<&[String]>,
    ) -> Result<View> {
        if self.values.iter().all(|value| value.is_nan()) {
            return Err(Error::in_file(&self.axes.path, "every value is missing"));
        }
        let (ids, names) = self.axes.oriented(samples_in);
        let place = |(source, id)| Some((cohort.binary_search(id).ok()? as u32, source));
        let (samples, sources): (Vec<_>, Vec<usize>) =
            ids.iter().enumerate().filter_map(place).filter(|(sample, _)| keep(*sample)).sorted_unstable().unzip();
        let index: HashMap<_, _> = self.unique_features(samples_in).into_iter().zip(0_usize..).collect();
        let features = features.map_or_else(|| index.keys().cloned().sorted_unstable().collect(), <[String]>::to_vec);
        let found = features.iter().enumerate().filter_map(|(to, name)| Some((to, *index.get(name)?))).collect_vec();

        let (width, stride) = (features.len(), self.axes.columns.len());
        let mut values = vec![f32::NAN; samples.len() * width];
        values.par_chunks_mut(TILE_ROWS * width).zip(sources.par_chunks(TILE_ROWS)).for_each(|(tile, sources)| {
            let rows = sources.iter().enumerate();
            match samples_in {
                SamplesIn::Rows => rows.for_each(|(row, source)| {
                    found.iter().for_each(|(to, from)| tile[row * width + to] = self.values[source * stride + from]);
                }),
                SamplesIn::Columns => found.iter().for_each(|(to, from)| {
                    rows.clone().for_each(|(row, source)| tile[row * width + to] = self.values[from * stride + source]);
                }),
            }
        });
        let repeated_features = names.len() - names.iter().unique().count();
        let mut view = View { features, found_features: found.len(), repeated_features, samples, values };
        view.drop_empty_rows();
        Ok(view)
    }

    fn unique_features(&self, samples_in: SamplesIn) -> Vec<String> {
        let names = self.axes.oriented(samples_in).1;
        let mut uses: HashMap<String, usize> = names.iter().map(|name| (name.clone(), 0)).collect();
        let number = |name: &String| {
            loop {
                let count = uses.entry(name.clone()).and_modify(|count| *count += 1).or_default();
                if *count == 1 {
                    return name.clone();
                }
                let numbered = format!("{name}#{count}");
                if !uses.contains_key(&numbered) {
                    return numbered;
                }
            }
        };
        names.iter().map(number).collect()
    }
}

/// A feature's name as the file gives it, without the number that tells repeats apart.
pub(crate) fn base_name(feature: &str) -> &str {
    feature.rsplit_once('#').filter(|(_, number)| number.parse::<u32>().is_ok()).map_or(feature, |(name, _)| name)
}
