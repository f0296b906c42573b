//! A shard's files, read once and kept, so that a run that starts over does not wait for them again.

use std::sync::Arc;

use polyome_cohort::{Axes, Matrix, Network, Values, View, ViewSource, seed::Seed};

use crate::{Align, Aligned, Error, Place, Result};

pub struct Source {
    pub settings: ViewSource,
    /// If this worker has described the file.
    axes: Option<Axes>,
    matrix: Option<Matrix>,
    loaded: Option<Arc<LoadedView>>,
}

/// A shard's features and rows of a view.
pub struct LoadedView {
    pub view: Arc<View>,
    /// Of the whole view.
    pub network: Option<Network>,
    request: Align,
    answer: Aligned,
}

impl LoadedView {
    pub fn place(&self) -> &Place {
        &self.request.place
    }

    /// A number for each sample that depends on its id alone.
    pub(super) fn keys(&self, samples: &[u32]) -> Result<Vec<u64>> {
        let keys = samples.iter().map(|&sample| Some(Seed(0).named(self.request.samples.get(sample as usize)?).0));
        keys.collect::<Option<_>>().ok_or_else(|| Error::unexpected("a sample outside the cohort"))
    }
}

impl Source {
    pub fn new(settings: ViewSource) -> Self {
        Self { settings, axes: None, matrix: None, loaded: None }
    }

    pub fn describe(&mut self, keeps_values: bool) -> Result<Axes> {
        if let Some(axes) = &self.axes {
            return Ok(axes.clone());
        }
        let matrix = self.take_matrix()?;
        let axes = self.axes.insert(matrix.axes.clone()).clone();
        self.matrix = keeps_values.then_some(matrix);
        Ok(axes)
    }

    pub fn align(&mut self, request: Align) -> Result<Aligned> {
        let kept = self.loaded.take().filter(|loaded| loaded.request == request);
        let loaded = kept.map_or_else(|| self.load(request).map(Arc::new), Ok)?;
        Ok(self.loaded.insert(loaded).answer.clone())
    }

    /// For a view that the layout has given to others.
    pub fn unload(&mut self) {
        (self.matrix, self.loaded) = (None, None);
    }

    pub fn loaded(&self) -> Result<&Arc<LoadedView>> {
        self.loaded.as_ref().ok_or_else(|| Error::unexpected("a request before the samples were aligned"))
    }

    /// Shares what has been loaded.
    pub fn fork(&self) -> Self {
        Self { loaded: self.loaded.clone(), ..Self::new(self.settings.clone()) }
    }

    fn take_matrix(&mut self) -> Result<Matrix> {
        Ok(self.matrix.take().map_or_else(|| Matrix::read(&self.settings, Values::in_memory()), Ok)?)
    }

    fn load(&mut self, request: Align) -> Result<LoadedView> {
        let matrix = self.take_matrix()?;
        let Place { replica, replicas, ref slices, .. } = request.place;
        let path = matrix.axes.path.clone();
        let other_data = || {
            Error::Input(format!(
                "{}: its workers read different data. Give every worker the same files",
                path.display()
            ))
        };
        if !matrix.axes.allows(&request.selection) {
            return Err(other_data());
        }
        let matrix = matrix.tidy(&request.selection)?;
        let places = request.places_of(matrix.axes.rows.names());
        let own: Vec<_> =
            places.map(|place| place.filter(|&sample| Place::replica_of(sample, replicas) == replica)).collect();
        let view = View::new(matrix, &own, request.features.as_deref(), &self.settings)?;
        if slices.last().is_none_or(|last| last.features.end != view.features.len()) {
            return Err(other_data());
        }
        self.settings.check_exclusions(&view.features)?;
        let network = Network::read(&self.settings, &view.features)?;
        let size = network.as_ref().map(Network::size).unwrap_or_default();
        let answer = Aligned {
            features: view.features[request.place.features()].to_vec(),
            found_features: view.found_features() as u32,
            excluded_features: view.excluded_features as u32,
            repeated_features: view.repeated_features() as u32,
            samples: view.samples.clone(),
            observed_cells: view.observed_cells.clone(),
            levels: view.levels.clone(),
            checksums: view.checksums.clone(),
            network_edges: size.edges,
            network_links: size.stored_links,
            linked_features: size.linked_features as u32,
            values_digest: view.digest.0,
            digest: network.as_ref().map_or(view.digest, |network| network.digest(view.digest)).0,
            is_packed: view.is_packed(),
        };
        Ok(LoadedView { view: Arc::new(view.sliced(request.place.features())), network, request, answer })
    }
}
