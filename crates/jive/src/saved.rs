//! A saved JIVE or PCA, which gives new samples their scores.

use std::path::Path;

use itertools::Itertools;
use polyome_cohort::{Preprocessing, StoredWith, View, ViewSchema};
use polyome_torch::{Format, StoreError, Tensors, to_vec};
use serde::{Deserialize, Serialize};
use tch::{Device, Kind, Tensor};

use crate::{DenseView, Projection, Scaling, dense::dense_matrix};

type Result<T> = std::result::Result<T, StoreError>;

const FORMAT: Format = Format { name: "polyome-projection", version: 2 };
/// Samples that are projected at a time, in cells.
const BLOCK_CELLS: usize = 1 << 24;

pub struct Projector {
    pub schema: ProjectorSchema,
    weights: Tensors,
}

#[derive(Serialize, Deserialize)]
pub struct ProjectorSchema {
    pub components: Vec<String>,
    pub views: Vec<ViewSchema>,
}

impl Projector {
    /// The scores are multiplied by `lengths`, one for each component.
    pub fn new(
        components: &[String],
        views: &[DenseView],
        scalings: &[Scaling],
        projection: &Projection,
        lengths: &Tensor,
    ) -> Self {
        let mut weights = Tensors::default();
        weights.keep("coupling", &projection.coupling);
        weights.keep("lengths", lengths);
        for (index, (view, scaling, loadings)) in itertools::izip!(views, scalings, &projection.loadings).enumerate() {
            let mut own = Tensors::default();
            own.keep_arrays(view.preprocessing.to_arrays());
            own.keep("origin", &scaling.centre);
            own.keep("scale", &Tensor::from(scaling.scale));
            own.keep("loadings", loadings);
            own.keep("fillers", &projection.fillers[index]);
            weights.nest(&format!("view.{index}"), own);
        }
        let views =
            views.iter().map(|view| ViewSchema { name: view.name.clone(), features: view.features.clone() }).collect();
        Self { schema: ProjectorSchema { components: components.to_vec(), views }, weights }
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        FORMAT.save(folder, &self.schema, &self.weights)
    }

    pub fn is_in(folder: &Path) -> bool {
        FORMAT.is_in(folder)
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let (schema, weights) = FORMAT.load(folder)?;
        Ok(Self { schema, weights })
    }

    /// For each view: its preprocessing, and each input's sum of squared loadings.
    pub fn reliance(&self) -> Result<Vec<(Preprocessing, Vec<f64>)>> {
        let of_view = |(index, schema): (usize, &ViewSchema)| {
            let own = self.weights.part(&format!("view.{index}"));
            let squares = own.get("loadings", &[-1, -1])?.square().sum_dim_intlist(1, false, None);
            Ok((read_preprocessing(&own, schema.features.len())?, to_vec(&squares)))
        };
        self.schema.views.iter().enumerate().map(of_view).collect()
    }

    /// `given` finds a view by its name, with the model's features.
    pub fn scores<'a>(&self, given: impl Fn(&str) -> Option<&'a View>, samples: &[u32]) -> Result<Tensor> {
        let rank = self.schema.components.len() as i64;
        let (mut loadings, mut fillers, mut readers) = (Vec::new(), Vec::new(), Vec::new());
        for (index, schema) in self.schema.views.iter().enumerate() {
            let own = self.weights.part(&format!("view.{index}"));
            let preprocessing = read_preprocessing(&own, schema.features.len())?;
            let width = preprocessing.inputs().len() as i64;
            let view = given(&schema.name);
            loadings.push(own.get("loadings", &[width, rank])?.shallow_clone());
            fillers.push(own.get("fillers", &[width, rank])?.shallow_clone());
            let origin = own.get("origin", &[width])?.shallow_clone();
            let scale = own.get("scale", &[])?.shallow_clone();
            readers.push(move |samples: &[u32]| match view {
                Some(view) => {
                    (dense_matrix(view, &preprocessing, samples, (Kind::Double, Device::Cpu)) - &origin) / &scale
                }
                None => Tensor::full([samples.len() as i64, width], f64::NAN, (Kind::Double, Device::Cpu)),
            });
        }
        let projection =
            Projection { loadings, fillers, coupling: self.weights.get("coupling", &[rank, rank])?.shallow_clone() };
        let block = BLOCK_CELLS.div_ceil(self.schema.views.iter().map(|view| view.features.len()).sum());
        let scores = samples
            .chunks(block)
            .map(|samples| projection.scores(&readers.iter().map(|read| read(samples)).collect_vec()));
        Ok(Tensor::cat(&scores.collect_vec(), 0) * self.weights.get("lengths", &[rank])?)
    }
}

fn read_preprocessing(weights: &Tensors, features: usize) -> Result<Preprocessing> {
    Preprocessing::from_arrays(features, StoredWith::Projection, |name| weights.values(name))
        .map_err(|error| StoreError::Unusable(error.to_string()))
}
