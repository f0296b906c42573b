//! Cross-validation of the default model, its baselines and its controls, on the same folds.
//! Everything that is fitted, from the scaling to the tuning, sees only a fold's training rows.

mod comparison;
mod jive;
mod method;

use itertools::Itertools;
use polyome_cohort::{Groups, Task, seed::Seed};
use polyome_mae::{Context, Error, FitSettings, LossSettings, Model, Result, Tensors, Views};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use tch::Tensor;

use crate::{Learner, Predicted, explain::freeze, folds::split_off, linear::LinearModels};
pub use comparison::{Comparison, Interval, MethodRow};
pub use method::{Baseline, Control, Method};

pub struct CrossValidation<'a> {
    pub settings: &'a FitSettings,
    pub task: &'a Task,
    pub groups: &'a Groups,
    pub samples: &'a [u32],
    pub baselines: &'a [Baseline],
    pub controls: &'a [Control],
}

/// Repeats and folds count from 1.
pub struct Fold {
    pub repeat: usize,
    pub number: usize,
    pub training: Vec<u32>,
    pub test: Vec<u32>,
}

pub struct FoldResult {
    pub method: Method,
    /// For each target, of the fold's test samples.
    pub predicted: Vec<Predicted>,
    /// The mean squared error of the test samples' reconstructed z-scores, for the autoencoder and its controls.
    pub reconstruction: Option<f64>,
    /// Whether all of the fold's ridge models reached their optimum.
    pub converged: bool,
}

/// What the journal keeps of a fold, beside the scores.
#[derive(Serialize, Deserialize)]
struct Entries {
    /// Each with its reconstruction error.
    methods: Vec<(Method, Option<f64>)>,
    converged: bool,
}

impl Fold {
    fn name(&self) -> String {
        format!("fold-{}-{}", self.repeat, self.number)
    }
}

impl CrossValidation<'_> {
    /// `assignments` has each sample's fold in each repeat. Folds that could not be trained are refused.
    pub fn folds(&self, assignments: &[Vec<usize>], views: &Views) -> Result<Vec<Fold>> {
        let mut folds = Vec::new();
        for (repeat, assigned) in (1..).zip(assignments) {
            for &fold in assigned.iter().unique().sorted() {
                let (training, test) = split_off(self.samples, assigned, fold);
                let target = self
                    .task
                    .targets
                    .iter()
                    .find_map(|target| Some(format!("{} of {}", target.lack(&training)?, target.name)));
                let view = views.summaries.iter().find(|view| !training.iter().any(|&sample| view.has(sample)));
                if let Some(lack) = target.or(view.map(|view| format!("no sample of view {}", view.name))) {
                    return Err(Error::Input(format!(
                        "without fold {}, the training samples have {lack}. Use other folds",
                        fold + 1
                    )));
                }
                folds.push(Fold { repeat, number: fold + 1, training, test });
            }
        }
        Ok(folds)
    }

    /// Runs the fold, unless the journal has it.
    pub fn run(&self, fold: &Fold, views: &mut Views, context: Context) -> Result<Vec<FoldResult>> {
        let journal = context.once(&fold.name(), || self.compute(fold, views, context))?;
        self.results(fold, journal)
    }

    /// The fold's results, if any shard has finished it.
    pub fn recall(&self, fold: &Fold, context: Context) -> Result<Option<Vec<FoldResult>>> {
        let journal = context.checkpoints.map(|checkpoints| checkpoints.finished(&fold.name())).transpose()?.flatten();
        journal.map(|journal| self.results(fold, journal)).transpose()
    }

    /// The labels that a method learns and is scored on.
    pub fn task_of(&self, method: &Method) -> Task {
        let (mut task, mut donors) = (self.task.clone(), self.samples.to_vec());
        if *method == Method::Shuffled {
            donors.shuffle(&mut Seed(self.settings.seed).named("shuffled").generator());
        }
        for (target, real) in task.targets.iter_mut().zip(&self.task.targets) {
            self.samples
                .iter()
                .zip(&donors)
                .for_each(|(&sample, &donor)| target.values[sample as usize] = real.values[donor as usize]);
        }
        task
    }

    fn results(&self, fold: &Fold, (entries, scores): (Entries, Tensors)) -> Result<Vec<FoldResult>> {
        let result = |(index, (method, reconstruction)): (usize, (Method, _))| {
            let scores = scores.get(&index.to_string(), &[fold.test.len() as i64, self.task.outputs() as i64])?;
            let predicted = Predicted::all(&self.task_of(&method).fitted_on(&fold.training), scores);
            Ok(FoldResult { method, predicted, reconstruction, converged: entries.converged })
        };
        entries.methods.into_iter().enumerate().map(result).collect()
    }

    fn compute(&self, fold: &Fold, views: &mut Views, context: Context) -> Result<(Entries, Tensors)> {
        let (name, task, (training, test)) =
            (fold.name(), self.task.fitted_on(&fold.training), (&fold.training[..], &fold.test[..]));
        let settings = FitSettings { seed: Seed(self.settings.seed).named(&name).0, ..self.settings.clone() };
        let learner = Learner {
            name: &name,
            settings: &settings,
            task: &task,
            groups: self.groups,
            training,
            validation: &[],
            context,
        };
        let (learned, baselines) = (learner.learn(views)?, LinearModels::new(&learner, learner.parts(views), views)?);
        let mut converged = learned.converged && baselines.covariates.converged;
        let mut ridge = |only, views: &mut Views| {
            baselines.of_views(only, views).inspect(|ridge| converged &= ridge.converged).map(|ridge| ridge.model)
        };
        let linear = learned.linear.map_or_else(|| ridge(None, views), Ok)?;
        let preprocessing = linear.preprocessing()?;

        let mut models = vec![
            (Method::Default, learned.model),
            (Method::Autoencoder, learned.autoencoder),
            (Method::Linear, linear),
        ];
        models.extend((!task.covariates.is_empty()).then(|| (Method::Covariates, baselines.covariates.model.clone())));
        for view in (0..views.summaries.len()).filter(|_| self.baselines.contains(&Baseline::Views)) {
            models.push((Method::View(views.summaries[view].name.clone()), ridge(Some(view), views)?));
        }
        // The controls keep the tuning and the seeds, so that they differ from the autoencoder in one thing only.
        for (method, settings) in self.variants(&settings, views) {
            let name = learner.name_of(&method.to_string());
            let variant = Learner { name: &name, settings: &settings, ..learner };
            models.push((method, variant.fit_autoencoder(&learned.recipe.members, &learned.covariates, views)?.0));
        }
        let mut found = Vec::new();
        for (method, model) in models {
            let is_autoencoder = method == Method::Autoencoder || method.reference() == Some(Method::Autoencoder);
            let is_asked = self.controls.iter().any(|control| *control != Control::Shuffled);
            let reconstruction =
                (is_autoencoder && is_asked).then(|| reconstruction_error(&model, views, test)).transpose()?;
            found.push(((method, reconstruction), model.predict(views, &task, test)?.scores));
        }
        if self.baselines.contains(&Baseline::Jive) {
            let [known, new] = jive::scores(&views.loaded()?, &preprocessing, [training, test], settings.seed);
            found.push(((Method::Jive, None), baselines.of_features(&known, &new, test)?));
        }
        if self.controls.contains(&Control::Shuffled) {
            let (name, task) = (learner.name_of("shuffled"), self.task_of(&Method::Shuffled).fitted_on(training));
            let model = Learner { name: &name, task: &task, ..learner }.learn(views)?.model;
            found.push(((Method::Shuffled, None), model.predict(views, &task, test)?.scores));
        }
        let (methods, scores): (_, Vec<_>) = found.into_iter().unzip();
        let mut tensors = Tensors::default();
        scores.iter().enumerate().for_each(|(index, scores)| tensors.keep(index.to_string(), scores));
        Ok((Entries { methods, converged }, tensors))
    }

    fn variants(&self, settings: &FitSettings, views: &Views) -> Vec<(Method, FitSettings)> {
        let has_network = views.summaries.iter().any(|view| view.aligned.network_edges > 0);
        type Term = (&'static str, bool, fn(&mut LossSettings) -> &mut f64);
        let terms: [Term; 4] = [
            ("reconstruction", true, |loss| &mut loss.reconstruction),
            ("network", has_network, |loss| &mut loss.network),
            ("similarity", true, |loss| &mut loss.similarity),
            ("mutual_information", has_network, |loss| &mut loss.mutual_information),
        ];
        let without = |(name, applies, weight): Term| {
            let mut settings = settings.clone();
            (std::mem::take(weight(&mut settings.loss)) > 0.0 && applies)
                .then(|| (Method::Without(name.into()), settings))
        };
        let rewired = self
            .controls
            .contains(&Control::Network)
            .then(|| (Method::Rewired, FitSettings { is_rewired: true, ..settings.clone() }));
        terms
            .into_iter()
            .filter(|_| self.controls.contains(&Control::Terms))
            .filter_map(without)
            .chain(rewired)
            .collect()
    }
}

fn reconstruction_error(model: &Model, views: &Views, samples: &[u32]) -> Result<f64> {
    let (mut sum, mut cells) = (0.0, 0.0);
    let views = views.loaded()?;
    for (frozen, loaded) in freeze(model, 0, &views)?.iter().zip(&views) {
        for (block, decoder) in frozen.blocks_of(samples).cartesian_product(&frozen.decoder) {
            let inputs = frozen.inputs(&loaded.view, block);
            let errors: Tensor = frozen.embed(&inputs).mm(&decoder.tr()) - inputs;
            sum += errors.square().nansum(None::<i64>, false, None).double_value(&[]);
            cells += errors.isfinite().sum(None).double_value(&[]);
        }
    }
    Ok(sum / cells)
}
