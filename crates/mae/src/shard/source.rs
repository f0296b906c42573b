//! A shard's files, read once and kept, so that a run that starts over does not wait for them again.

use std::path::PathBuf;

use polyome_cohort::{Axes, Laplacian, Matrix, Network, View, seed::Seed};

use crate::{Align, Aligned, Error, Result};

#[derive(Clone, Debug)]
pub struct ViewSource {
    pub file: PathBuf,
    pub network: Option<PathBuf>,
}

/// Which of a view's replicas a shard is.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    pub replica: usize,
    pub replicas: usize,
}

impl Place {
    pub fn replica_of(sample: u32, replicas: usize) -> usize {
        sample as usize % replicas
    }
}

pub struct Source {
    files: ViewSource,
    place: Place,
    matrix: Option<Matrix>,
    loaded: Option<Loaded>,
}

pub struct Loaded {
    pub view: View,
    /// On the first replica only.
    pub laplacian: Option<Laplacian>,
    axes: Axes,
    request: Align,
    answer: Aligned,
}

impl Source {
    pub fn new(files: ViewSource, place: Place) -> Self {
        Self { files, place, matrix: None, loaded: None }
    }

    pub fn describe(&mut self) -> Result<Axes> {
        if let Some(loaded) = &self.loaded {
            return Ok(loaded.axes.clone());
        }
        let matrix = self.take_matrix()?;
        Ok(self.matrix.insert(matrix).axes.clone())
    }

    pub fn align(&mut self, request: Align) -> Result<Aligned> {
        let kept = self.loaded.take().filter(|loaded| loaded.request == request);
        let loaded = kept.map_or_else(|| self.load(request), Ok)?;
        Ok(self.loaded.insert(loaded).answer.clone())
    }

    pub fn loaded(&self) -> Result<&Loaded> {
        self.loaded.as_ref().ok_or_else(|| Error::unexpected("a request before the samples were aligned"))
    }

    /// A number for each sample that depends on its id alone.
    pub fn keys(&self, samples: &[u32]) -> Result<Vec<u64>> {
        let ids = &self.loaded()?.request.samples;
        let keys = samples.iter().map(|&sample| Some(Seed(0).named(ids.get(sample as usize)?).0));
        keys.collect::<Option<_>>().ok_or_else(|| Error::unexpected("a sample outside the cohort"))
    }

    fn take_matrix(&mut self) -> Result<Matrix> {
        Ok(self.matrix.take().map_or_else(|| Matrix::read(&self.files.file), Ok)?)
    }

    fn load(&mut self, request: Align) -> Result<Loaded> {
        let matrix = self.take_matrix()?;
        let (axes, digest, Place { replica, replicas }) = (matrix.axes.clone(), matrix.digest(), self.place);
        let keep = |sample| Place::replica_of(sample, replicas) == replica;
        let view = matrix.arrange(request.samples_in, &request.samples, keep, request.features.as_deref())?;
        let network = self.files.network.as_ref().map(|path| Network::read(path, &view.features)).transpose()?;
        let answer = Aligned {
            features: view.features.clone(),
            found_features: view.found_features as u32,
            repeated_features: view.repeated_features as u32,
            samples: view.samples.clone(),
            observed_cells: (0..view.samples.len()).map(|row| view.observed_cells(row) as u32).collect(),
            network_edges: network.as_ref().map_or(0, Network::edge_count) as u64,
            linked_features: network.as_ref().map_or(0, Network::linked_features) as u32,
            digest: network.as_ref().map_or(digest, |network| network.digest(digest)).0,
        };
        let laplacian = network.filter(|_| replica == 0).map(|network| network.laplacian());
        Ok(Loaded { view, laplacian, axes, request, answer })
    }
}
