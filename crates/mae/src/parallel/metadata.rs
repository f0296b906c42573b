//! What the loop knows of an aligned cohort, whose matrices stay with the shards.

use itertools::izip;

use crate::{Aligned, Error, Place, Result, WorkerLayout};

pub struct CohortMetadata {
    /// Sorted. Elsewhere a sample is named by its place here.
    pub samples: Vec<String>,
    pub views: Vec<ViewMetadata>,
    /// Whether a sample needs every view to count as measured.
    pub needs_all: bool,
    pub layout: WorkerLayout,
}

pub struct ViewMetadata {
    pub name: String,
    /// For each sample of the cohort; 0 if it lacks the view.
    pub observed_cells: Vec<u32>,
    /// The mean of those cells, which for counts is the depth; NaN if it lacks the view.
    pub levels: Vec<f32>,
    /// Of those cells.
    pub checksums: Vec<u64>,
    /// The first shard's answer, with the features and the cells of all.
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
    /// From the answer of each of its shards, for a cohort of so many samples.
    pub(super) fn of_shards(name: String, mut shards: Vec<(Place, Aligned)>, samples: usize) -> Result<Self> {
        if let Some((place, _)) = shards.iter().find(|(_, answer)| answer.digest != shards[0].1.digest) {
            let who = match place.slice {
                0 => format!("replicas 0 and {}", place.replica),
                _ => format!("workers {} and {}", shards[0].0.rank(), place.rank()),
            };
            return Err(Error::Input(format!(
                "{who} of view {name} read different data. Give every worker the same files"
            )));
        }
        let first_replica = shards.iter_mut().filter(|(place, _)| place.replica == 0);
        let features = first_replica.flat_map(|(_, answer)| std::mem::take(&mut answer.features)).collect();
        let sparse_cells = shards.iter().map(|(_, answer)| answer.sparse_cells).sum();
        let mut view = Self {
            name,
            observed_cells: vec![0; samples],
            levels: vec![f32::NAN; samples],
            checksums: vec![0; samples],
            aligned: Aligned { features, sparse_cells, ..shards[0].1.clone() },
        };
        let answers = shards.iter().filter(|(place, _)| place.slice == 0).map(|(_, answer)| answer);
        let rows = answers.flat_map(|own| izip!(&own.samples, &own.observed_cells, &own.levels, &own.checksums));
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
