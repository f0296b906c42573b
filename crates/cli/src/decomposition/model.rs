//! A saved JIVE or PCA, which gives new samples their scores.

use std::path::Path;

use itertools::Itertools;
use polyome_cohort::{Preprocessing, View};
use polyome_jive::{Projection, Scaling};
use polyome_mae::{Error, Format, Result, Tensors, ViewSchema, add_preprocessing, read_projection_preprocessing};
use polyome_torch::to_vec;
use serde::{Deserialize, Serialize};
use tch::{Device, Kind, Tensor};

use super::{DenseView, matrix};

pub const FORMAT: Format = Format { name: "polyome-projection", version: 2 };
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
        components: Vec<String>,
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
            add_preprocessing(&mut own, &view.preprocessing);
            [
                ("origin", &scaling.centre),
                ("scale", &Tensor::from(scaling.scale)),
                ("loadings", loadings),
                ("fillers", &projection.fillers[index]),
            ]
            .iter()
            .for_each(|(name, tensor)| own.keep(*name, tensor));
            weights.nest(&format!("view.{index}"), own);
        }
        let views =
            views.iter().map(|view| ViewSchema { name: view.name.clone(), features: view.features.clone() }).collect();
        Self { schema: ProjectorSchema { components, views }, weights }
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        FORMAT.save(folder, &self.schema, &self.weights)
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let (schema, weights) = FORMAT.load(folder).map_err(|error| Error::Input(error.to_string()))?;
        Ok(Self { schema, weights })
    }

    /// For each view: its preprocessing, and each input's sum of squared loadings.
    pub fn reliance(&self) -> Result<Vec<(Preprocessing, Vec<f64>)>> {
        let of_view = |(index, schema): (usize, &ViewSchema)| {
            let own = self.weights.part(&format!("view.{index}"));
            let squares = own.get("loadings", &[-1, -1])?.square().sum_dim_intlist(1, false, None);
            Ok((read_projection_preprocessing(&own, schema.features.len())?, to_vec(&squares)))
        };
        self.schema.views.iter().enumerate().map(of_view).collect()
    }

    /// `given` finds a view by its name, with the model's features.
    pub fn scores<'a>(&self, given: impl Fn(&str) -> Option<&'a View>, samples: &[u32]) -> Result<Tensor> {
        let rank = self.schema.components.len() as i64;
        let (mut loadings, mut fillers, mut readers) = (Vec::new(), Vec::new(), Vec::new());
        for (index, schema) in self.schema.views.iter().enumerate() {
            let own = self.weights.part(&format!("view.{index}"));
            let preprocessing = read_projection_preprocessing(&own, schema.features.len())?;
            let (width, view) = (preprocessing.inputs().len() as i64, given(&schema.name));
            loadings.push(own.get("loadings", &[width, rank])?.shallow_clone());
            fillers.push(own.get("fillers", &[width, rank])?.shallow_clone());
            let (origin, scale) =
                (own.get("origin", &[width])?.shallow_clone(), own.get("scale", &[])?.shallow_clone());
            readers.push(move |samples: &[u32]| match view {
                Some(view) => (matrix(view, &preprocessing, samples, Kind::Double, Device::Cpu) - &origin) / &scale,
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
