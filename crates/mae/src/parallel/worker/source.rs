//! A shard's files, read once and kept, so that a run that starts over does not wait for them again.

use std::sync::Arc;

use polyome_cohort::{Axes, Matrix, Network, Values, View, ViewSource, repeated_features, seed::Seed};
use polyome_torch::release_free_memory;

use crate::{Align, Aligned, Error, Links, Place, Result, Team};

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
        let axes = if keeps_values {
            self.take_matrix().map(|own| self.matrix.insert(own).axes.clone())?
        } else {
            Matrix::outline(&self.settings)?
        };
        Ok(self.axes.insert(axes).clone())
    }

    pub fn align(&mut self, request: Align, links: &mut dyn Links) -> Result<Aligned> {
        self.loaded = self.loaded.take().filter(|loaded| loaded.request == request);
        let loaded = match self.loaded.clone() {
            Some(kept) if is_read_in_slices(&request) => kept.view.rejoin(&mut kept.team(links)).map(|()| kept)?,
            Some(kept) => kept,
            None => Arc::new(self.load(request, links)?),
        };
        release_free_memory();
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

    /// This shard's part of the view, and the names of all features.
    fn read(&mut self, request: &Align, links: &mut dyn Links) -> Result<(View, Vec<String>)> {
        let place = &request.place;
        let is_held = |sample: &u32| Place::replica_of(*sample, place.replicas) == place.replica;
        let places = |ids: &[String]| request.places_of(ids).map(|sample| sample.filter(is_held)).collect::<Vec<_>>();
        let (view, names) = if is_read_in_slices(request) {
            View::read_slice(&self.settings, &request.selection, places, place.features(), &mut Team { place, links })?
        } else {
            let matrix = self.take_matrix()?.tidy(&request.selection)?;
            let places = places(matrix.axes.rows.names());
            View::new(matrix, &places, request.features.as_deref(), &self.settings)?
                .sliced(place.features(), &self.settings)?
        };
        if place.slices.last().is_none_or(|last| last.features.end != names.len()) {
            return Err(self.settings.read_differently().into());
        }
        Ok((view, names))
    }

    fn load(&mut self, request: Align, links: &mut dyn Links) -> Result<LoadedView> {
        let (view, names) = self.read(&request, links)?;
        self.settings.check_exclusions(&names)?;
        let network = Network::read(&self.settings, &names)?;
        let size = network.as_ref().map(Network::size).unwrap_or_default();
        let answer = Aligned {
            features: view.features.clone(),
            found_features: view.found_features() as u32,
            excluded_features: view.excluded_features as u32,
            repeated_features: repeated_features(&names) as u32,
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
            sparse_cells: view.sparse_cells().map(|cells| cells as u64),
        };
        Ok(LoadedView { view: Arc::new(view), network, request, answer })
    }
}

/// A trained model's features are matched among all of the file's, so for those each slice reads the whole.
fn is_read_in_slices(request: &Align) -> bool {
    request.place.slices.len() > 1 && request.features.is_none()
}
