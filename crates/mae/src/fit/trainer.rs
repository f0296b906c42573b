//! A training step across all views.

use std::{f64::consts::PI, time::Instant};

use itertools::Itertools;
use metrics::{counter, histogram};
use polyome_cohort::{ClassTarget, seed::Seed};
use polyome_torch::Compute;
use rand::RngExt;
use tch::{Device, Tensor};

use super::batches::Batches;
use crate::{
    Batch, Begun, Error, Fit, FitSettings, Model, Request, Result, Schema, Shared, TargetSchema, Tensors, ViewPlan,
    ViewSchema, Views, model::view_prefix,
};

pub struct Trainer<'a, 'shards> {
    pub views: &'a mut Views<'shards>,
    /// How each view was prepared.
    pub begun: Vec<Begun>,
    fit: &'a Fit<'a>,
    seed: Seed,
    compute: Compute,
    shared: Shared,
    batches: Batches<'a>,
    /// For each sample of the cohort. Only training rows have one.
    classes: Vec<Option<usize>>,
}

impl<'a, 'shards> Trainer<'a, 'shards> {
    /// `state` is from [`Self::state`].
    pub fn begin(fit: &'a Fit, views: &'a mut Views<'shards>, device: Device, state: Option<&Tensors>) -> Result<Self> {
        let FitSettings { seed, precision, model, loss, train } = fit.settings;
        if let Some(view) = views.summaries.iter().find(|view| !fit.training.iter().any(|&sample| view.has(sample))) {
            return Err(Error::Input(format!(
                "no training sample has view {}. Remove the view or change the split",
                view.name
            )));
        }
        let (seed, compute) = (Seed(*seed).named(fit.name), Compute::new(device, *precision));
        let mut classes = vec![None; views.samples.len()];
        for &sample in fit.training {
            classes[sample as usize] = fit.target.and_then(|target| target.class_of(sample));
        }
        let contrasts = fit.target.filter(|_| train.feature_weighting).map(|target| contrasts(target, fit.training));
        let plan = |name: &str| ViewPlan {
            seed: seed.named("view").named(name),
            precision: *precision,
            widths: model.hidden.iter().chain([&model.latent]).map(|&width| width as u32).collect(),
            reconstruction: loss.reconstruction,
            network: loss.network,
            noise: train.noise,
            weight_decay: train.weight_decay,
        };
        let begun = views.begin(fit.name, fit.training, contrasts.as_ref(), |view, name| {
            (plan(name), state.map(|state| state.part(&view_prefix(view))))
        })?;

        let class_count = fit.target.map(|target| target.classes.len());
        let mut shared = Shared::new(fit.settings, views.summaries.len(), class_count, seed, compute);
        if let (Some(head), Some(state)) = (&mut shared.head, state) {
            head.parameters.restore(&state.part("head"))?;
        }
        let batches = Batches::new(fit.training, train.batch_size, seed.named("batches"));
        Ok(Self { views, begun, fit, seed, compute, shared, batches, classes })
    }

    /// Returns the values that `History::add` takes.
    pub fn step(&mut self, step: u64) -> Result<Tensor> {
        let FitSettings { model, train, .. } = self.fit.settings;
        let learning_rate =
            train.learning_rate * 0.5 * (1.0 + (PI * (step - 1) as f64 / self.fit.steps() as f64).cos());
        let samples = self.batches.at(step);
        let (deal, present) = (self.views.deal(&samples), self.views.presence(&samples));
        let upcoming = self.views.deal(&self.batches.at(step + 1));
        let classes = samples.iter().map(|&sample| self.classes[sample as usize]).collect();
        let batch = Batch { shown: self.drop_views(step, &samples, &present), present, classes };

        let embeddings = timed("embed", || self.views.embed(step, &deal, &upcoming, model.latent, &self.compute))?;
        let (gradient, shared_terms) = timed("shared", || self.shared.backward(&embeddings, &batch));
        let view_terms = timed("update", || self.views.step(&deal, &gradient, learning_rate, &self.compute))?;
        if let Some(head) = &mut self.shared.head {
            head.parameters.update(step, learning_rate, train.weight_decay);
        }
        counter!("polyome_steps_total").increment(1);
        counter!("polyome_samples_total").increment(samples.len() as u64);
        Ok(Tensor::cat(&[shared_terms, view_terms], 0))
    }

    /// Hides views from the head at random, so that it can predict from any of them. No sample loses all.
    fn drop_views(&self, step: u64, samples: &[u32], present: &[Vec<bool>]) -> Option<Vec<Vec<bool>>> {
        let chance = Some(self.fit.settings.train.view_dropout).filter(|&chance| chance > 0.0 && present.len() > 1)?;
        let (seed, mut shown) = (self.seed.named("view dropout").numbered(step), present.to_vec());
        for (row, &sample) in samples.iter().enumerate() {
            let mut generator = seed.named(&self.views.samples[sample as usize]).generator();
            let kept = present.iter().map(|has| !generator.random_bool(chance) && has[row]).collect_vec();
            if kept.contains(&true) {
                shown.iter_mut().zip(kept).for_each(|(shown, kept)| shown[row] = kept);
            }
        }
        Some(shown)
    }

    /// The weights and the optimizer's state.
    pub fn state(&mut self, step: u64) -> Result<Tensors> {
        let head = self.shared.head.as_ref().map(|head| head.parameters.state());
        joined(step, self.views.collect(|| Request::Snapshot)?, head)
    }

    pub fn model(&mut self, step: u64) -> Result<Model> {
        let weights =
            joined(step, self.views.collect(|| Request::Export)?, self.shared.head.as_ref().map(|head| head.export()))?;
        let FitSettings { precision, model, .. } = self.fit.settings;
        let views = self.views.summaries.iter();
        let views =
            views.map(|view| ViewSchema { name: view.name.clone(), features: view.aligned.features.clone() }).collect();
        let target =
            self.fit.target.map(|target| TargetSchema { name: target.name.clone(), classes: target.classes.clone() });
        let schema = Schema { precision: *precision, latent: model.latent, fusion: model.fusion, target, views };
        Ok(Model { schema, weights })
    }
}

/// The last update can overflow after a finite loss, and such weights must not be saved.
fn joined(step: u64, views: Vec<Tensors>, head: Option<Tensors>) -> Result<Tensors> {
    let mut all = Tensors::default();
    views.into_iter().enumerate().for_each(|(index, view)| all.nest(&view_prefix(index), view));
    all.nest("head", head.unwrap_or_default());
    if all.is_finite() { Ok(all) } else { Err(Error::NotFinite { step, what: "the weights are".into() }) }
}

pub fn timed<T>(phase: &'static str, work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = work();
    histogram!("polyome_phase_seconds", "phase" => phase).record(started.elapsed());
    result
}

/// Centred class indicators, scaled so that `|M' r|^2` is each feature's sum of squares between the classes.
fn contrasts(target: &ClassTarget, training: &[u32]) -> Tensor {
    let classes = training.iter().map(|&sample| target.class_of(sample)).collect_vec();
    let (counts, labelled) = (classes.iter().flatten().counts(), classes.iter().flatten().count() as f64);
    let cell = |(own, class): (&Option<usize>, usize)| match (own, counts.get(&class)) {
        (Some(own), Some(&count)) => (f64::from(*own == class) - count as f64 / labelled) / (count as f64).sqrt(),
        _ => 0.0,
    };
    let cells = classes.iter().cartesian_product(0..target.classes.len()).map(cell).collect_vec();
    Tensor::from_slice(&cells).view([training.len() as i64, -1])
}
