//! A trained model: the schema of its data, its preprocessing and its weights.
//!
//! Its scores are the sum of a linear function of the covariates and of each member's. A member has an encoder for
//! each view, a fusion and a linear head. An autoencoder is a member, and so is a linear model of the views.

use std::{collections::BTreeMap, path::Path};

use itertools::Itertools;
use polyome_cohort::{Column, Preprocessing, Task};
use polyome_torch::{Compute, Precision};
use serde::{Deserialize, Serialize};
use tch::{Device, Tensor};

use crate::{
    Error, Fusion, Result, Tensors, Views, shared::Mixture, stored::Format, tensors::widened, view::read_preprocessing,
};

const FORMAT: Format = Format { name: "polyome-model", version: 2 };
const COVARIATES: &str = "covariates";
const HEAD: &str = "head";

#[derive(Clone)]
pub struct Model {
    pub schema: Schema,
    /// `covariates`, `member.M/head`, each view's under `member.M/view.V/`, and what `evaluate` adds: `hazard.T`,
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

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ViewSchema {
    pub name: String,
    pub features: Vec<String>,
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
    /// Logits, z-scores and logarithms of relative hazards, at the places that [`Task::spans`] gives.
    pub scores: Tensor,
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
    pub fn of_covariates(task: &Task, weights: &Tensor, views: &Views, precision: Precision) -> Self {
        let blank = |columns: &[Column]| {
            columns
                .iter()
                .map(|Column { name, form, .. }| Column { name: name.clone(), form: form.clone(), values: vec![] })
                .collect()
        };
        let task = Task { targets: blank(&task.targets), covariates: blank(&task.covariates) };
        let views = views.summaries.iter();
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

    /// The model whose scores are the sum of these models', each times its factor for that output.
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
        FORMAT.save(folder, &self.schema, &self.weights)
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let (schema, weights) = FORMAT.load(folder).map_err(|error| Error::Input(error.to_string()))?;
        Ok(Self { schema, weights })
    }

    pub fn covariate_weights(&self) -> Result<&Tensor> {
        self.weights.get(COVARIATES, &[self.schema.task.design_width() as i64, self.schema.task.outputs() as i64])
    }

    /// Fused embedding x outputs.
    pub fn head(&self, member: usize) -> Result<&Tensor> {
        let Member { latent, fusion } = self.schema.members[member];
        let shape = [fusion.width(self.schema.views.len(), latent) as i64, self.schema.task.outputs() as i64];
        self.weights.get(&format!("{}/{HEAD}", member_prefix(member)), &shape)
    }

    pub fn view_weights(&self, member: usize, view: usize) -> Tensors {
        self.weights.part(&format!("{}/{}", member_prefix(member), view_prefix(view)))
    }

    /// For each of the schema's views. All members have the same.
    pub fn preprocessing(&self) -> Result<Vec<Preprocessing>> {
        let views = self.schema.views.iter().enumerate();
        views.map(|(index, view)| read_preprocessing(&self.view_weights(0, index), view.features.len())).collect()
    }

    /// Where each of `views` is among the model's.
    pub fn places(&self, views: &Views) -> Result<Vec<usize>> {
        let place = |name: &str| self.schema.views.iter().position(|view| view.name == name);
        let places: Option<_> = views.summaries.iter().map(|view| place(&view.name)).collect();
        places.ok_or_else(|| Error::Input("a view is not one of the model's".into()))
    }

    /// `views` are some or all of the model's, aligned to its features. Each of `samples` has one of them.
    /// `task` has the model's covariates, with their values in this cohort.
    pub fn predict(&self, views: &mut Views, task: &Task, samples: &[u32]) -> Result<Prediction> {
        let (known, places, compute) = (&self.schema.views, self.places(views)?, Compute::EXACT);
        let mut present = vec![vec![false; samples.len()]; known.len()];
        places.iter().zip(views.presence(samples)).for_each(|(&place, has)| present[place] = has);

        let (mut scores, mut embeddings) = (design(task, samples).mm(self.covariate_weights()?), None);
        for (index, &Member { latent, fusion }) in self.schema.members.iter().enumerate() {
            let weights = places.iter().map(|&place| self.view_weights(index, place)).collect_vec();
            let mut all = compute.zeros(&[known.len() as i64, samples.len() as i64, latent as i64]);
            let given = views.evaluate(samples, &weights, latent, &compute)?;
            let _ = all.index_copy_(
                0,
                &Tensor::from_slice(&places.iter().map(|&place| place as i64).collect_vec()),
                &given,
            );
            let fused = Mixture::new(fusion, &present, &compute).fuse(&all);
            let _ = scores.addmm_(&fused, self.head(index)?);
            embeddings.get_or_insert((fused, all));
        }
        let none = || {
            (compute.zeros(&[samples.len() as i64, 0]), compute.zeros(&[known.len() as i64, samples.len() as i64, 0]))
        };
        let ((embeddings, views), presence) =
            (embeddings.unwrap_or_else(none), Mixture::new(Fusion::Concat, &present, &compute).presence);
        Ok(Prediction { embeddings, views, presence, scores })
    }
}
