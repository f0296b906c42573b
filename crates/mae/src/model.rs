//! A trained model: the schema of its data, its preprocessing and its weights.

use std::path::Path;

use itertools::Itertools;
use polyome_cohort::Preprocessing;
use polyome_torch::{Compute, Precision, to_vec};
use serde::{Deserialize, Serialize};
use tch::Device;

use crate::{
    Error, Fusion, Result, Tensors, Views,
    shared::{Mixture, probabilities},
    stored::Format,
    view::read_preprocessing,
};

const FORMAT: Format = Format { name: "polyome-model", version: 1 };

pub struct Model {
    pub schema: Schema,
    /// Under `view.N/` for each view, and `head/`.
    pub weights: Tensors,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schema {
    pub precision: Precision,
    pub latent: usize,
    pub fusion: Fusion,
    pub target: Option<TargetSchema>,
    pub views: Vec<ViewSchema>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ViewSchema {
    pub name: String,
    pub features: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TargetSchema {
    pub name: String,
    pub classes: Vec<String>,
}

/// A row for each sample that was asked for.
pub struct Prediction {
    pub embeddings: Vec<Vec<f64>>,
    /// Empty if the model has no target.
    pub probabilities: Vec<Vec<f64>>,
}

/// Where a view's tensors are nested.
pub(crate) fn view_prefix(index: usize) -> String {
    format!("view.{index}")
}

impl Model {
    pub fn save(&self, folder: &Path) -> Result<()> {
        FORMAT.save(folder, &self.schema, &self.weights)
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let (schema, weights) = FORMAT.load(folder).map_err(|error| Error::Input(error.to_string()))?;
        Ok(Self { schema, weights })
    }

    /// For each of the schema's views.
    pub fn preprocessing(&self) -> Result<Vec<Preprocessing>> {
        let views = self.schema.views.iter().enumerate();
        views
            .map(|(index, view)| read_preprocessing(&self.weights.part(&view_prefix(index)), view.features.len()))
            .collect()
    }

    /// `views` are some or all of the model's, aligned to its features. Each of `samples` has one of them.
    pub fn predict(&self, views: &mut Views, samples: &[u32]) -> Result<Prediction> {
        let Schema { latent, fusion, target, views: known, .. } = &self.schema;
        let place = |name: &str| known.iter().position(|view| view.name == name);
        let places: Option<Vec<_>> = views.summaries.iter().map(|view| place(&view.name)).collect();
        let places = places.ok_or_else(|| Error::Input("a view is not one of the model's".into()))?;
        let weights = places.iter().map(|&place| self.weights.part(&view_prefix(place))).collect_vec();

        let compute = Compute::new(Device::Cpu, Precision::F64);
        let given = views.evaluate(samples, &weights, *latent, &compute)?;
        let embeddings = compute.zeros(&[known.len() as i64, samples.len() as i64, *latent as i64]);
        let mut present = vec![vec![false; samples.len()]; known.len()];
        for ((place, embedding), has) in places.into_iter().zip(given.unbind(0)).zip(views.presence(samples)) {
            embeddings.get(place as i64).copy_(&embedding);
            present[place] = has;
        }
        let fused = Mixture::new(*fusion, &present, &compute).fuse(&embeddings);
        let head = self.weights.part("head");
        let classes = target.as_ref().map(|target| probabilities(&head, &fused, target.classes.len())).transpose()?;
        let rows =
            |matrix: &tch::Tensor| to_vec(matrix).chunks(matrix.size()[1] as usize).map(<[f64]>::to_vec).collect();
        Ok(Prediction { embeddings: rows(&fused), probabilities: classes.as_ref().map(rows).unwrap_or_default() })
    }
}
