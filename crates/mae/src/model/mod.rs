//! A trained model: the schema of its data, its preprocessing and its weights.
//!
//! Its logits are the sum of a linear function of the covariates and of each member's. A member has an encoder for
//! each view, a fusion and a linear head. An autoencoder is a member, and so is a linear model of the views.

mod feature_rows;
mod frozen;
mod fusion;
mod head;
mod input;
mod layers;
mod own_terms;
mod parameters;
mod probes;
pub mod slices;
mod view;

use std::{collections::BTreeMap, path::Path};

use itertools::Itertools;
use polyome_cohort::{Column, Preprocessing, Task, ViewSchema};
use polyome_torch::{Compute, Format, Precision, Tensors, widened};
use serde::{Deserialize, Serialize};
use tch::{Device, Tensor};

use crate::{CohortMetadata, Error, Fusion, Result, ShardClient};
pub use frozen::{FrozenView, with_linear_encoder};
pub use fusion::Mixture;
pub use head::Head;
pub use parameters::Parameters;
pub use view::{BatchRequest, FirstLayer, Pass, ViewModel};

const FORMAT: Format = Format { name: "polyome-model", version: 2 };
const COVARIATES: &str = "covariates";
const HEAD: &str = "head";

#[derive(Clone)]
pub struct Model {
    pub schema: Schema,
    /// `covariates`, `member.M/head`, each view's under `member.M/view.V/`, and what `pipeline` adds: `hazard.T`,
    /// `typical.*` and `patients.*`.
    pub weights: Tensors,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Schema {
    pub precision: Precision,
    #[serde(flatten)]
    pub task: Task,
    pub views: Vec<ViewSchema>,
    pub members: Vec<Member>,
    /// Format 1 has none, and nor has a model that is only a step towards another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provenance: Option<Provenance>,
}

/// How a model was made, and from what.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Provenance {
    /// What tuning chose.
    pub recipe: serde_json::Value,
    /// Of the training samples' data, by a name for each part of it.
    pub digests: BTreeMap<String, String>,
    /// The clinical column that named the patients.
    pub group: Option<String>,
    /// What the user said marks an event, such as `status=2`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub event_values: Vec<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Member {
    pub latent: usize,
    pub fusion: Fusion,
}

/// In f64, with a row for each sample that was asked for.
pub struct Prediction {
    /// The first member's: fused, and views x samples x latent with zeros where a sample lacks a view.
    pub embeddings: Tensor,
    pub views: Tensor,
    /// Views x samples x 1: 1 where the sample has the view, else 0.
    pub presence: Tensor,
    /// At the places that [`Task::spans`] gives. A number's is its z-score, and a survival time's its log relative hazard.
    pub logits: Tensor,
}

/// Where a view's tensors are nested.
pub(crate) fn view_prefix(index: usize) -> String {
    format!("view.{index}")
}

fn member_prefix(index: usize) -> String {
    format!("member.{index}")
}

/// [`Task::design`] as a matrix.
pub fn design(task: &Task, samples: &[u32]) -> Tensor {
    Tensor::from_slice(&task.design(samples)).view([samples.len() as i64, task.design_width() as i64])
}

impl Model {
    /// A model of the covariates alone. `weights` has a row for each column of the design.
    pub fn of_covariates(task: &Task, weights: &Tensor, cohort: &CohortMetadata, precision: Precision) -> Self {
        let blank = |columns: &[Column]| {
            columns
                .iter()
                .map(|Column { name, kind, .. }| Column { name: name.clone(), kind: kind.clone(), values: vec![] })
                .collect()
        };
        let task = Task { targets: blank(&task.targets), covariates: blank(&task.covariates) };
        let views = cohort.views.iter();
        let views = views.map(|view| ViewSchema { name: view.name.clone(), features: view.aligned.features.clone() });
        let mut model = Self {
            schema: Schema { precision, task, views: views.collect(), members: vec![], provenance: None },
            weights: Tensors::default(),
        };
        model.weights.keep(COVARIATES, &widened(weights, Device::Cpu));
        model
    }

    pub(crate) fn with_member(mut self, member: Member, views: Vec<Tensors>, head: &Tensor) -> Self {
        let mut own = Tensors::default();
        own.keep(HEAD, &widened(head, Device::Cpu));
        views.into_iter().enumerate().for_each(|(index, view)| own.nest(&view_prefix(index), view));
        self.weights.nest(&member_prefix(self.schema.members.len()), own);
        self.schema.members.push(member);
        self
    }

    /// The model whose logits are the sum of these models', each times its factor for that output.
    pub fn blend(parts: &[(&Self, Tensor)]) -> Result<Self> {
        let mut blend =
            Self { schema: Schema { members: vec![], ..parts[0].0.schema.clone() }, weights: Tensors::default() };
        let mut covariates = parts[0].0.covariate_weights()?.zeros_like();
        for (model, factors) in parts {
            covariates += model.covariate_weights()? * factors;
            for (index, &member) in model.schema.members.iter().enumerate() {
                let views = (0..model.schema.views.len()).map(|view| model.view_weights(index, view)).collect();
                blend = blend.with_member(member, views, &(model.head(index)? * factors));
            }
        }
        blend.weights.keep(COVARIATES, &covariates);
        Ok(blend)
    }

    /// Adds a constant to each output.
    pub fn shift(&mut self, constants: &Tensor) -> Result<()> {
        let weights = self.covariate_weights()?.copy();
        let _ = weights.get(0).g_add_(constants);
        self.weights.keep(COVARIATES, &weights);
        Ok(())
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        if !self.weights.is_finite() {
            return Err(Error::Input("the model's weights are not finite. Check the data for extreme values".into()));
        }
        Ok(FORMAT.save(folder, &self.schema, &self.weights)?)
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let (schema, weights) = FORMAT.load(folder).map_err(|error| Error::Input(error.to_string()))?;
        Ok(Self { schema, weights })
    }

    pub fn covariate_weights(&self) -> Result<&Tensor> {
        let task = &self.schema.task;
        Ok(self.weights.get(COVARIATES, &[task.design_width() as i64, task.outputs() as i64])?)
    }

    /// Fused embedding x outputs.
    pub fn head(&self, member: usize) -> Result<&Tensor> {
        let Member { latent, fusion } = self.schema.members[member];
        let shape = [fusion.width(self.schema.views.len(), latent) as i64, self.schema.task.outputs() as i64];
        Ok(self.weights.get(&format!("{}/{HEAD}", member_prefix(member)), &shape)?)
    }

    pub fn view_weights(&self, member: usize, view: usize) -> Tensors {
        self.weights.part(&format!("{}/{}", member_prefix(member), view_prefix(view)))
    }

    /// For each of the schema's views. All members have the same.
    pub fn preprocessing(&self) -> Result<Vec<Preprocessing>> {
        let views = self.schema.views.iter().enumerate();
        views
            .map(|(index, view)| frozen::read_preprocessing(&self.view_weights(0, index), view.features.len()))
            .collect()
    }

    /// Where each of the cohort's views is among the model's.
    pub fn places(&self, cohort: &CohortMetadata) -> Result<Vec<usize>> {
        let place = |name: &str| self.schema.views.iter().position(|view| view.name == name);
        let places: Option<_> = cohort.views.iter().map(|view| place(&view.name)).collect();
        places.ok_or_else(|| Error::Input("a view is not one of the model's".into()))
    }

    /// The client has some or all of the model's views, aligned to its features. Each of `samples` has one of them.
    /// `task` has the model's covariates, with their values in this cohort.
    pub fn predict(&self, client: &mut ShardClient, task: &Task, samples: &[u32]) -> Result<Prediction> {
        let compute = Compute::EXACT;
        let (views, rows) = (self.schema.views.len() as i64, samples.len() as i64);
        let places = self.places(&client.cohort)?;
        let place_indices = Tensor::from_slice(&places.iter().map(|&place| place as i64).collect_vec());
        let mut present = vec![vec![false; samples.len()]; views as usize];
        places.iter().zip(client.cohort.presence(samples)).for_each(|(&place, has)| present[place] = has);

        let mut prediction = Prediction {
            embeddings: compute.zeros(&[rows, 0]),
            views: compute.zeros(&[views, rows, 0]),
            presence: Mixture::new(Fusion::Concat, &present, &compute).presence,
            logits: design(task, samples).mm(self.covariate_weights()?),
        };
        for (index, &Member { latent, fusion }) in self.schema.members.iter().enumerate() {
            let weights = places.iter().map(|&place| self.view_weights(index, place)).collect_vec();
            let mut by_view = compute.zeros(&[views, rows, latent as i64]);
            let _ = by_view.index_copy_(0, &place_indices, &client.evaluate(samples, &weights, latent)?);
            let fused = Mixture::new(fusion, &present, &compute).fuse(&by_view);
            let _ = prediction.logits.addmm_(&fused, self.head(index)?);
            if index == 0 {
                prediction.embeddings = fused;
                prediction.views = by_view;
            }
        }
        Ok(prediction)
    }

    /// One member's model of each view, on the CPU.
    pub fn freeze(&self, member: usize) -> Result<Vec<FrozenView>> {
        let freeze = |(index, view): (usize, &ViewSchema)| {
            FrozenView::new(&self.view_weights(member, index), view.features.len(), Device::Cpu)
        };
        self.schema.views.iter().enumerate().map(freeze).collect()
    }
}
