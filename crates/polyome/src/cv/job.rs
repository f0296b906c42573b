//! A cross-validation step by step, so that several processes can share its folds.

use std::collections::HashMap;

use itertools::Itertools;
use polyome_cohort::{Clinical, read_labels, seed::Seed};
use polyome_mae::{Checkpoints, Context, Error, FitSettings, Result, run_concurrently};
use polyome_pipeline::{Baseline, Comparison, Control, CrossValidator, Fold, FoldDesign, FoldResult};
use serde_json::json;

use super::{CrossValidation, page::Page, tables};
use crate::{
    Coverage, Runner, Settings,
    cohort::{Cohort, Purpose, RunIdentity, view_summaries},
    pages::SampleAnnotations,
    progress::FitWatcher,
};

/// Processes that share the folds find one another's results in one folder of checkpoints.
pub struct CrossValidationJob<'a> {
    runner: Runner<'a>,
    clinical: Option<Clinical>,
    cohort: Cohort<'static>,
    settings: FitSettings,
    samples: Vec<u32>,
    folds: Vec<Fold>,
    identity: RunIdentity,
    checkpoints: Option<Checkpoints>,
    /// Of the folds that this process ran, by their places.
    results: HashMap<usize, Vec<FoldResult>>,
}

/// Every `count`th fold, from number `index` on.
#[derive(Clone, Copy)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    pub const ALL: Self = Self { index: 0, count: 1 };
}

impl<'a> CrossValidationJob<'a> {
    /// Reads the cohort and draws the folds.
    pub fn new(runner: Runner<'a>) -> Result<Self> {
        let settings = runner.settings;
        let mut clinical = runner.study.read_clinical()?;
        let cohort = Cohort::assemble(settings, clinical.as_mut(), runner.shards(), Purpose::CrossValidation)?;
        check_request(settings, &cohort)?;
        let design = design(&runner, &cohort, clinical.as_ref())?;
        Ok(Self {
            folds: design.folds(&cohort.task, &cohort.metadata)?,
            identity: RunIdentity::new(settings.identity_with_folds(), &cohort).with_folds(&design.assignments),
            samples: design.samples,
            settings: settings.fit(),
            checkpoints: None,
            results: HashMap::new(),
            runner,
            clinical,
            cohort,
        })
    }

    /// The same only for jobs of the same data, settings and folds. The summary has it too.
    pub fn fingerprint(&self) -> String {
        self.identity.fingerprint()
    }

    /// Takes up the runner's checkpoints. It may discard some, so processes must not do this at the same time.
    pub fn open_checkpoints(&mut self) -> Result<()> {
        // Every fold of format 1 has a ridge model that was tuned on statistics of its held-out rows.
        self.checkpoints = self.runner.open_checkpoints(self.identity.clone(), || Ok(false))?;
        Ok(())
    }

    pub fn run(&mut self, Shard { index, count }: Shard) -> Result<()> {
        let Runner { log, device, progress, settings, .. } = &self.runner;
        let folds = &self.folds;
        if index >= count {
            return Err(Error::Input(format!("shard {index} is not one of {count}, which are numbered from 0")));
        }
        if count > folds.len() {
            let most = folds.len();
            return Err(Error::Input(format!("--shards can be at most {most}, the number of folds in all repeats")));
        }
        log.cohort(&self.cohort, self.clinical.as_ref());
        log.say(format!(
            "cross-validating on {} samples in {} folds; device: {device}",
            self.samples.len(),
            folds.len()
        ));

        let Cohort { client, task, groups, .. } = &mut self.cohort;
        let validator =
            CrossValidator { settings: &self.settings, cv: &settings.cv, task, groups, samples: &self.samples };
        let watcher = FitWatcher::new(*progress, log, false);
        let context = Context { device: device.device, checkpoints: self.checkpoints.as_ref(), monitor: &watcher };
        let own = folds.iter().enumerate().skip(index).step_by(count).collect_vec();
        self.results.extend(run_concurrently(client, &own, |client, &(place, fold)| {
            let results = validator.run(fold, client, context)?;
            log.say(format!("finished fold {} of repeat {}", fold.number, fold.repeat));
            Ok((place, results))
        })?);
        Ok(())
    }

    /// `None` while another process has folds to finish.
    pub fn finish(mut self) -> Result<Option<CrossValidation>> {
        let Runner { settings, log, .. } = &self.runner;
        let Cohort { metadata, task, groups, .. } = &self.cohort;
        let validator =
            CrossValidator { settings: &self.settings, cv: &settings.cv, task, groups, samples: &self.samples };
        let find = |(place, fold)| match (self.results.remove(&place), &self.checkpoints) {
            (None, Some(checkpoints)) => validator.recall(fold, checkpoints),
            (own, _) => Ok(own),
        };
        let results: Option<Vec<_>> = self.folds.iter().enumerate().map(find).try_collect()?;
        let Some(results) = results else { return Ok(None) };
        log.ridge_convergence(results.iter().flatten().all(|result| result.converged));

        let comparisons = Comparison::all(&validator, &self.folds, &results);
        let page = Page { settings, task, ids: &metadata.samples, folds: &self.folds, results: &results };
        let report = page.report(&comparisons, &SampleAnnotations::new(metadata, self.clinical.as_ref(), settings));
        let mut summary = tables::summary(&comparisons);
        summary["views"] = view_summaries(metadata);
        summary["folds"] = json!(self.folds.len());
        summary["fingerprint"] = json!(self.identity.fingerprint());
        Ok(Some(CrossValidation {
            overview: self.runner.overview(summary, Some(report)),
            samples: metadata.samples.clone(),
            coverage: Coverage::new(metadata),
            task: task.clone(),
            precision: settings.precision,
            folds: self.folds,
            comparisons,
            results,
        }))
    }
}

fn check_request(settings: &Settings, Cohort { task, metadata, .. }: &Cohort) -> Result<()> {
    let uses_network = metadata.has_network() && settings.loss.network + settings.loss.mutual_information > 0.0;
    let problem = match () {
        () if task.targets.is_empty() => "there is nothing to predict. Give --target COLUMN or --survival TIME,EVENT",
        () if settings.cv.controls.contains(&Control::Network) && !uses_network => {
            "--control network needs --network NAME=FILE, and loss.network or loss.mutual_information above 0"
        }
        () if settings.cv.baselines.contains(&Baseline::Jive) && metadata.views.len() < 2 => {
            "--baseline jive needs two views"
        }
        () => return Ok(()),
    };
    Err(Error::Input(problem.into()))
}

fn design(Runner { settings, log, .. }: &Runner, cohort: &Cohort, clinical: Option<&Clinical>) -> Result<FoldDesign> {
    let samples = cohort.samples_in(Purpose::CrossValidation.learning());
    let Some((clinical, column)) = clinical.zip(settings.cv.fold_column.as_ref()) else {
        return FoldDesign::draw(&settings.cv, &cohort.task, &cohort.groups, samples, Seed(settings.seed));
    };
    let labels = read_labels(clinical, column, &cohort.metadata.samples)?;
    let design = FoldDesign::given(column, &labels, &cohort.groups, &samples)?;
    if design.samples.len() < samples.len() {
        log.warn(format!(
            "left out the samples without a fold in {column:?} ({})",
            samples.len() - design.samples.len()
        ));
    }
    Ok(design)
}
