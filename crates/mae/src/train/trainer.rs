//! A training step across all views.

use std::{f64::consts::PI, time::Instant};

use itertools::Itertools;
use metrics::{counter, histogram};
use polyome_cohort::seed::Seed;
use polyome_torch::{Compute, Tensors};
use rand::RngExt;
use tch::{Device, Tensor};

use super::{batches::Batches, contrasts::contrasts};
use crate::{
    Batch, Error, Fit, FitSettings, Member, Model, Result, ShardClient, SharedTerms, TargetLoss, ViewPlan, design,
    model::{Head, view_prefix},
    parallel::{ActiveFit, Preparation, StepBatches},
};

pub struct Trainer<'a, 'shards> {
    pub active: ActiveFit<'a, 'shards>,
    fit: &'a Fit<'a>,
    seed: Seed,
    compute: Compute,
    shared: SharedTerms,
    batches: Batches<'a>,
    /// [`Fit::baseline`] as a matrix.
    baseline: Tensor,
    /// The coming step's, which arrived with the end of the last.
    embeddings: Option<Tensor>,
}

impl<'a, 'shards> Trainer<'a, 'shards> {
    /// `state` is from [`Self::state`].
    pub fn begin(
        fit: &'a Fit,
        client: &'a mut ShardClient<'shards>,
        device: Device,
        state: Option<&Tensors>,
    ) -> Result<Self> {
        let FitSettings { seed, precision, model, loss, train, is_rewired } = fit.settings;
        let seed = Seed(*seed);
        let compute = Compute::new(device, *precision);
        let outputs = fit.task.outputs();
        let baseline = Tensor::from_slice(fit.baseline).view([fit.task.design_width() as i64, outputs as i64]);
        let contrasts = (train.feature_weighting && outputs > 0)
            .then(|| contrasts(fit.task, &design(fit.task, fit.training).mm(&baseline), fit.training));
        let cohort = client.cohort.clone();
        let widths = model.hidden.iter().chain([&model.latent]).map(|&width| width as u32).collect_vec();
        let plan = |view: usize| ViewPlan {
            seed: seed.named("view").named(&cohort.views[view].name),
            precision: *precision,
            widths: widths.clone(),
            reconstruction: loss.reconstruction,
            network: loss.network,
            mutual_information: loss.mutual_information,
            is_rewired: *is_rewired,
            noise: train.noise,
            weight_decay: train.weight_decay,
        };
        let preparation = Preparation {
            name: fit.name,
            training: fit.training,
            fitting: fit.training,
            contrasts: contrasts.as_ref(),
        };
        let mut active = ActiveFit::begin(client, preparation, plan)?;
        state.iter().try_for_each(|state| active.restore(|view| state.part(&view_prefix(view)), &widths))?;

        let mut shared = SharedTerms::new(fit.settings, cohort.views.len(), outputs, seed, compute);
        if let (Some(head), Some(state)) = (&mut shared.head, state) {
            head.parameters.restore(&state.part("head"))?;
        }
        let batches = Batches::new(fit.training, train.batch_size, seed.named("batches"));
        Ok(Self { active, fit, seed, compute, shared, batches, baseline, embeddings: None })
    }

    /// Returns the values that `History::add` takes.
    pub fn step(&mut self, step: u64, is_last: bool) -> Result<Tensor> {
        let FitSettings { model, train, .. } = self.fit.settings;
        let learning_rate =
            train.learning_rate * 0.5 * (1.0 + (PI * (step - 1) as f64 / self.fit.step_at(1.0) as f64).cos());
        let samples = self.batches.at(step);
        let client = &self.active.client;
        let partition = client.partition(&samples);
        let [next, after] = [1, 2].map(|ahead| client.partition(&self.batches.at(step + ahead)));
        let present = client.cohort.presence(&samples);
        let losses =
            self.fit.task.targets.iter().map(|target| TargetLoss::new(target, &samples, &self.compute)).collect();
        let offsets = Some(self.compute.place(&design(self.fit.task, &samples).mm(&self.baseline)));
        let batch = Batch { shown: self.drop_views(step, &samples, &present), present, losses, offsets };

        let batches = StepBatches { step, batch: &partition, upcoming: &next };
        let embeddings = match self.embeddings.take() {
            Some(embeddings) => embeddings,
            None => timed("embed", || self.active.embed(batches, model.latent, &self.compute))?,
        };
        let (gradient, shared_terms) = timed("shared", || self.shared.backward(&embeddings, &batch));
        let next_batches = (!is_last).then_some(StepBatches { step: step + 1, batch: &next, upcoming: &after });
        let (view_terms, embeddings) =
            timed("views", || self.active.step(&partition, &gradient, learning_rate, next_batches, &self.compute))?;
        self.embeddings = embeddings;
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
        let seed = self.seed.named("view dropout").numbered(step);
        let mut shown = present.to_vec();
        for (row, &sample) in samples.iter().enumerate() {
            let mut generator = seed.named(&self.active.client.cohort.samples[sample as usize]).generator();
            let kept = present.iter().map(|has| !generator.random_bool(chance) && has[row]).collect_vec();
            if kept.contains(&true) {
                shown.iter_mut().zip(kept).for_each(|(shown, kept)| shown[row] = kept);
            }
        }
        Some(shown)
    }

    /// The weights and the optimizer's state.
    pub fn state(&mut self, step: u64) -> Result<Tensors> {
        let mut state = Tensors::default();
        for (index, view) in self.active.snapshot()?.into_iter().enumerate() {
            state.nest(&view_prefix(index), view);
        }
        self.shared.head.iter().for_each(|head| state.nest("head", head.parameters.state()));
        check_finite(&state, step).map(|()| state)
    }

    pub fn model(&mut self, step: u64) -> Result<Model> {
        let FitSettings { precision, model, .. } = self.fit.settings;
        let views = self.active.export()?;
        let member = Member { latent: model.latent, fusion: model.fusion };
        let no_head =
            || [model.fusion.width(views.len(), model.latent) as i64, 1].map(|rows| self.compute.zeros(&[rows, 0]));
        let copy = |head: &Head| [0, 1].map(|block| head.parameters.values[block].shallow_clone());
        let [weight, bias] = self.shared.head.as_ref().map_or_else(no_head, copy);
        let mut model = Model::of_covariates(self.fit.task, &self.baseline, &self.active.client.cohort, *precision)
            .with_member(member, views, &weight);
        model.shift(&bias.get(0).to_device(Device::Cpu))?;
        check_finite(&model.weights, step).map(|()| model)
    }
}

/// The last update can overflow after a finite loss, and such weights must not be saved.
fn check_finite(weights: &Tensors, step: u64) -> Result<()> {
    if weights.is_finite() { Ok(()) } else { Err(Error::NotFinite { step, what: "the weights are".into() }) }
}

pub fn timed<T>(phase: &'static str, work: impl FnOnce() -> T) -> T {
    let started = Instant::now();
    let result = work();
    histogram!("polyome_phase_seconds", "phase" => phase).record(started.elapsed());
    result
}
