//! A model or a projection on new samples.

mod known_views;
mod splits;
mod vetting;

use std::path::Path;

use polyome_cohort::Split;
use polyome_mae::Result;
use polyome_torch::Precision;
use serde_json::json;

use crate::{
    Coverage, Model, NamedMatrix, Overview, Predictions, Projection, RowNames, Runner, Save,
    cohort::{read_task, view_summaries},
    files::SCORES,
    log::Log,
    pages::{SampleAnnotations, methods::PROGRAM},
};

/// The result of [`predict`](crate::predict()).
pub struct Prediction {
    pub predictions: Predictions,
    pub overview: Overview,
}

/// The result of [`project`](crate::project).
pub struct Projected {
    /// Samples x components.
    pub scores: NamedMatrix,
    pub coverage: Coverage,
    pub overview: Overview,
    precision: Precision,
}

impl Runner<'_> {
    /// See [`predict`](crate::predict()).
    pub fn predict(self, model: &Model) -> Result<Prediction> {
        let Self { settings, log, .. } = &self;
        let weights = &model.weights;
        let known =
            known_views::all(&weights.schema.views, weights.preprocessing()?.into_iter().zip(weights.reliance()?));
        let mut clinical = self.study.read_clinical()?;
        if let Some((clinical, trained)) = clinical.as_mut().zip(weights.schema.provenance.as_ref())
            && clinical.event_values.is_empty()
        {
            clinical.event_values.clone_from(&trained.event_values);
        }
        let mut client = known_views::read(&self, &known, clinical.as_mut())?;
        let cohort = client.cohort.clone();
        let task = read_task(&weights.schema.task, clinical.as_ref(), &cohort, log)?;
        // Who the samples are matters only if their values can be used at all.
        let recognition = Log::silent();
        let splits = splits::find(model, &mut client, clinical.as_ref(), settings, &recognition)?;
        vetting::vet(&known, &client, settings, |sample| splits[sample as usize] != Split::Train, log)?;
        log.notes(&recognition.lines(), "");

        let prediction = weights.predict(&mut client, &task, &cohort.measured_samples())?;
        let predictions = Predictions::new(weights, prediction, &cohort, &task, &splits, &self)?;
        let annotations = SampleAnnotations::new(&cohort, clinical.as_ref(), settings);
        let mut report = predictions.report("Predictions for new samples", &cohort.samples, &annotations, log);
        let place = model.folder.as_ref().map_or(String::new(), |folder| format!(" in {}", folder.display()));
        report.methods =
            format!("The model{place} was applied in {PROGRAM}, with the preprocessing of its training samples.");
        let overview = self.overview(predictions.summary(json!({"run": model.folder}), &cohort), Some(report));
        Ok(Prediction { predictions, overview })
    }

    /// See [`project`](crate::project).
    pub fn project(self, Projection { projector, folder }: &Projection) -> Result<Projected> {
        let known = known_views::all(&projector.schema.views, projector.reliance()?);
        let client = known_views::read(&self, &known, None)?;
        vetting::vet(&known, &client, self.settings, |_| true, &self.log)?;

        let cohort = &client.cohort;
        let measured = cohort.measured_samples();
        let given = client.loaded()?;
        let find = |name: &str| Some(&*given[cohort.views.iter().position(|view| view.name == name)?].view);
        let samples = RowNames::of("sample", &cohort.ids(&measured));
        Ok(Projected {
            scores: NamedMatrix::new(samples, projector.schema.components.clone(), projector.scores(find, &measured)?),
            coverage: Coverage::of_model(cohort, known.iter().map(|view| &view.schema.name)),
            overview: self.overview(json!({"run": folder, "views": view_summaries(cohort)}), None),
            precision: self.settings.precision,
        })
    }
}

impl Save for Prediction {
    fn overview(&self) -> &Overview {
        &self.overview
    }

    fn write_tables(&self, folder: &Path) -> Result<()> {
        self.predictions.write(folder)
    }
}

impl Save for Projected {
    fn overview(&self) -> &Overview {
        &self.overview
    }

    fn write_tables(&self, folder: &Path) -> Result<()> {
        self.scores.write(&folder.join(SCORES), self.precision)?;
        self.coverage.write(folder)
    }
}
