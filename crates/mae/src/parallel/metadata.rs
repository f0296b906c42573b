//! What the loop knows of an aligned cohort, whose matrices stay with the shards.

use itertools::izip;

use crate::{Aligned, Error, Result};

pub struct CohortMetadata {
    /// Sorted. Elsewhere a sample is named by its place here.
    pub samples: Vec<String>,
    pub views: Vec<ViewMetadata>,
    /// Whether a sample needs every view to count as measured.
    pub needs_all: bool,
}

pub struct ViewMetadata {
    pub name: String,
    /// For each sample of the cohort; 0 if it lacks the view.
    pub observed_cells: Vec<u32>,
    /// The mean of those cells, which for counts is the depth; NaN if it lacks the view.
    pub levels: Vec<f32>,
    /// Of those cells.
    pub checksums: Vec<u64>,
    /// The first replica's answer.
    pub aligned: Aligned,
}

impl CohortMetadata {
    /// The samples that have a view, or all if that is asked. No others are embedded.
    pub fn measured_samples(&self) -> Vec<u32> {
        let least = if self.needs_all { self.views.len() } else { 1 };
        let views = |sample| self.views.iter().filter(|view| view.has(sample)).count();
        (0..self.samples.len() as u32).filter(|&sample| views(sample) >= least).collect()
    }

    pub fn ids(&self, samples: &[u32]) -> Vec<String> {
        samples.iter().map(|&sample| self.samples[sample as usize].clone()).collect()
    }

    /// In all views together.
    pub fn features(&self) -> usize {
        self.views.iter().map(|view| view.aligned.features.len()).sum()
    }

    pub fn has_network(&self) -> bool {
        self.views.iter().any(|view| view.aligned.network_edges > 0)
    }

    /// For each view, which of `samples` have it.
    pub fn presence(&self, samples: &[u32]) -> Vec<Vec<bool>> {
        self.views.iter().map(|view| samples.iter().map(|&sample| view.has(sample)).collect()).collect()
    }

    /// The first view that none of `samples` has.
    pub fn absent_view(&self, samples: &[u32]) -> Option<&ViewMetadata> {
        self.views.iter().find(|view| !samples.iter().any(|&sample| view.has(sample)))
    }
}

impl ViewMetadata {
    /// From the answer of each replica, for a cohort of so many samples.
    pub(super) fn of_replicas(name: String, answers: &[&Aligned], samples: usize) -> Result<Self> {
        if let Some(replica) = answers.iter().position(|answer| answer.digest != answers[0].digest) {
            let cure = "Give every worker the same files";
            return Err(Error::Input(format!("replicas 0 and {replica} of view {name} read different data. {cure}")));
        }
        let mut view = Self {
            name,
            observed_cells: vec![0; samples],
            levels: vec![f32::NAN; samples],
            checksums: vec![0; samples],
            aligned: answers[0].clone(),
        };
        let rows = answers.iter().flat_map(|own| izip!(&own.samples, &own.observed_cells, &own.levels, &own.checksums));
        for (&sample, &cells, &level, &checksum) in rows {
            let sample = sample as usize;
            *view.observed_cells.get_mut(sample).ok_or_else(|| Error::unexpected("an unknown sample"))? = cells;
            view.levels[sample] = level;
            view.checksums[sample] = checksum;
        }
        Ok(view)
    }

    pub fn has(&self, sample: u32) -> bool {
        self.observed_cells[sample as usize] > 0
    }

    pub fn sample_count(&self) -> usize {
        self.observed_cells.iter().filter(|&&cells| cells > 0).count()
    }

    /// How many of its features are not excluded.
    pub fn usable_features(&self) -> usize {
        self.aligned.features.len() - self.aligned.excluded_features as usize
    }
}
