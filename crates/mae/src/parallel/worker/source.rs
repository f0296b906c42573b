//! A shard's files, read once and kept, so that a run that starts over does not wait for them again.

use std::sync::Arc;

use polyome_cohort::{Axes, Matrix, Network, Values, View, ViewSource, seed::Seed};

use crate::{Align, Aligned, Error, Result};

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
    pub settings: ViewSource,
    pub place: Place,
    matrix: Option<Matrix>,
    loaded: Option<Arc<LoadedView>>,
}

/// A shard's rows of a view.
pub struct LoadedView {
    pub view: Arc<View>,
    /// On the first replica only.
    pub network: Option<Network>,
    axes: Axes,
    request: Align,
    pub(super) answer: Aligned,
}

impl Source {
    pub fn new(settings: ViewSource, place: Place) -> Self {
        Self { settings, place, matrix: None, loaded: None }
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
        let loaded = kept.map_or_else(|| self.load(request).map(Arc::new), Ok)?;
        Ok(self.loaded.insert(loaded).answer.clone())
    }

    pub fn loaded(&self) -> Result<&Arc<LoadedView>> {
        self.loaded.as_ref().ok_or_else(|| Error::unexpected("a request before the samples were aligned"))
    }

    /// Shares what has been loaded.
    pub fn fork(&self) -> Self {
        Self { loaded: self.loaded.clone(), ..Self::new(self.settings.clone(), self.place) }
    }

    /// A number for each sample that depends on its id alone.
    pub fn keys(&self, samples: &[u32]) -> Result<Vec<u64>> {
        let ids = &self.loaded()?.request.samples;
        let keys = samples.iter().map(|&sample| Some(Seed(0).named(ids.get(sample as usize)?).0));
        keys.collect::<Option<_>>().ok_or_else(|| Error::unexpected("a sample outside the cohort"))
    }

    fn take_matrix(&mut self) -> Result<Matrix> {
        Ok(self.matrix.take().map_or_else(|| Matrix::read(&self.settings, Values::in_memory()), Ok)?)
    }

    fn load(&mut self, request: Align) -> Result<LoadedView> {
        let matrix = self.take_matrix()?;
        let Place { replica, replicas } = self.place;
        let axes = matrix.axes.clone();
        if !axes.allows(&request.selection) {
            return Err(Error::Input(format!(
                "{}: its replicas read different data. Give every worker the same files",
                axes.path.display()
            )));
        }
        let matrix = matrix.tidy(&request.selection)?;
        let places = request.places_of(matrix.axes.rows.names());
        let own: Vec<_> =
            places.map(|place| place.filter(|&sample| Place::replica_of(sample, replicas) == replica)).collect();
        let view = View::new(matrix, &own, request.features.as_deref(), &self.settings)?;
        self.settings.check_exclusions(&view.features)?;
        let network = Network::read(&self.settings, &view.features)?;
        let answer = Aligned {
            features: view.features.clone(),
            found_features: view.found_features() as u32,
            excluded_features: view.excluded_features as u32,
            repeated_features: view.repeated_features() as u32,
            samples: view.samples.clone(),
            observed_cells: view.observed_cells.clone(),
            levels: view.levels.clone(),
            checksums: view.checksums.clone(),
            network_edges: network.as_ref().map_or(0, Network::edge_count) as u64,
            linked_features: network.as_ref().map_or(0, Network::linked_features) as u32,
            digest: network.as_ref().map_or(view.digest, |network| network.digest(view.digest)).0,
            is_packed: view.is_packed(),
        };
        Ok(LoadedView { view: Arc::new(view), network: network.filter(|_| replica == 0), axes, request, answer })
    }
}
