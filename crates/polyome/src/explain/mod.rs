//! A trained model's patient networks, clusters, attributions and imputations.

mod attribution_page;
mod attributions;
mod cluster_page;
mod clusters;
mod features;
mod imputed;
mod networks;
mod options;
mod same_data;

use std::{path::Path, rc::Rc};

use polyome_cohort::{Clinical, Split, Survival, Task, seed::Seed};
use polyome_explain::{EmbeddedCohort, Patients};
use polyome_mae::{CohortMetadata, Error, Result};
use polyome_report::Report;
use polyome_torch::Precision;
use serde_json::{Value, json};

use crate::{
    Model, NamedMatrix, Overview, Runner, Save, Settings,
    cohort::{Cohort, Purpose, read_task, view_summaries},
    files::FEATURE_EMBEDDINGS,
    pages::{SampleAnnotations, methods},
};
pub use attributions::{Attributions, FeatureAttribution, FeatureImportance, SampleAttribution, TargetAttributions};
pub use clusters::{Clusters, ColumnTest};
pub use features::FeatureNetwork;
pub use imputed::{Imputation, ImputationTest};
pub use networks::{PatientEdge, PatientNetwork};
pub use options::ExplainOptions;

/// The result of [`explain`](crate::explain()).
pub struct Explanation {
    /// Those that have a view. The other fields name samples by their places here.
    pub samples: Vec<String>,
    /// If the model has a target.
    pub attributions: Option<Attributions>,
    /// Each view's, and last the fused one.
    pub networks: Vec<PatientNetwork>,
    pub clusters: Clusters,
    pub feature_embeddings: NamedMatrix,
    /// Of the views that have a network.
    pub feature_networks: Vec<FeatureNetwork>,
    /// For each view.
    pub imputations: Vec<Imputation>,
    pub overview: Overview,
    precision: Precision,
}

/// A run, opened again on its own cohort.
struct Run<'a> {
    runner: &'a Runner<'a>,
    options: &'a ExplainOptions,
    model: &'a polyome_mae::Model,
    /// The model's columns, with the cohort's values.
    task: Task,
    embedded: Rc<EmbeddedCohort>,
    training: Vec<u32>,
    /// It has a row for each embedded sample.
    annotations: SampleAnnotations,
    seed: Seed,
}

/// Where the parts say what they find.
struct Findings {
    report: Report,
    summary: Value,
}

impl Runner<'_> {
    /// See [`explain`](crate::explain()).
    pub fn explain(self, trained: &Model, options: &ExplainOptions) -> Result<Explanation> {
        options.check()?;
        let recipe = trained.recipe()?;
        let model = &trained.weights;
        same_data::check_views(model, self.settings)?;
        let mut clinical = self.study.read_clinical()?;
        let purpose = if model.schema.provenance.is_some() { Purpose::Training } else { Purpose::RunOfFormat1 };
        let mut cohort = Cohort::assemble(self.settings, clinical.as_mut(), self.shards(), purpose)?;
        let metadata = cohort.metadata.clone();
        same_data::check_features(model, &metadata)?;
        self.log.views(&metadata, &cohort.notes);

        let annotations = annotations(self.settings, options, clinical.as_ref(), &metadata)?;
        let labels = clinical.as_ref().filter(|_| !model.schema.task.targets.is_empty());
        let task = read_task(&model.schema.task, labels, &metadata, &self.log)?;
        let samples = metadata.measured_samples();
        let prediction = model.predict(&mut cohort.client, &task, &samples)?;
        let embedded = EmbeddedCohort { views: cohort.client.loaded()?, frozen: model.freeze(0)?, samples, prediction };
        let run = Run {
            runner: &self,
            options,
            model,
            task,
            embedded: Rc::new(embedded),
            training: cohort.samples_in(&[Split::Train]),
            annotations,
            seed: Seed(self.settings.seed).named("explain"),
        };
        same_data::check_values(&run, &metadata, trained.folder.as_deref())?;

        let summary = json!({"run": trained.folder, "views": view_summaries(&metadata)});
        let mut findings = Findings { report: Report::new("What the model has learnt"), summary };
        findings.report.methods = methods::trained(self.settings, model)?;
        let attributions =
            (!run.task.targets.is_empty()).then(|| Attributions::find(&run, &recipe, &mut cohort)).transpose()?;
        attributions.iter().for_each(|found| attribution_page::describe(found, options, &mut findings));
        let (networks, clusters) = run.group_patients(&metadata, &mut findings)?;
        let feature_networks = features::networks(&run, &mut findings);
        let imputations = imputed::find(&run, &mut findings);
        let Findings { mut report, summary } = findings;
        run.annotations.add_cohort(&mut report);
        Ok(Explanation {
            feature_embeddings: features::embeddings(&run),
            samples: run.annotations.ids,
            overview: self.overview(summary, Some(report)),
            precision: self.settings.precision,
            attributions,
            networks,
            clusters,
            feature_networks,
            imputations,
        })
    }
}

/// With the survival times that are asked for, which must be readable.
fn annotations(
    settings: &Settings,
    options: &ExplainOptions,
    clinical: Option<&Clinical>,
    cohort: &CohortMetadata,
) -> Result<SampleAnnotations> {
    let tested = Settings { survival: [&settings.survival[..], &options.survival].concat(), ..settings.clone() };
    for (time, event) in tested.task_columns().survivals {
        let no_table = || Error::Input("--survival names columns, so --clinical FILE is needed".into());
        Survival::read(clinical.ok_or_else(no_table)?, time, event, &cohort.samples)?;
    }
    Ok(SampleAnnotations::new(cohort, clinical, &tested))
}

impl Run<'_> {
    fn group_patients(
        &self,
        cohort: &CohortMetadata,
        findings: &mut Findings,
    ) -> Result<(Vec<PatientNetwork>, Clusters)> {
        let EmbeddedCohort { prediction, samples, .. } = &*self.embedded;
        let patients = Patients::new(&prediction.views, &cohort.presence(samples), self.model.schema.members[0].fusion);
        let (networks, neighbours) = networks::find(self, &patients);
        let clusters = Clusters::find(self, &patients, &neighbours)?;
        cluster_page::describe(&clusters, self, &patients, findings);
        Ok((networks, clusters))
    }

    fn view_name(&self, view: usize) -> &String {
        &self.model.schema.views[view].name
    }

    fn feature_name(&self, view: usize, feature: usize) -> &String {
        &self.model.schema.views[view].features[feature]
    }
}

impl Save for Explanation {
    fn overview(&self) -> &Overview {
        &self.overview
    }

    fn write_tables(&self, folder: &Path) -> Result<()> {
        let Self { samples, precision, .. } = self;
        self.attributions.iter().try_for_each(|found| found.write(folder, samples, *precision))?;
        networks::write(folder, &self.networks, samples)?;
        self.clusters.write(folder, samples)?;
        self.feature_embeddings.write(&folder.join(FEATURE_EMBEDDINGS), *precision)?;
        features::write(folder, &self.feature_networks, *precision)?;
        imputed::write(folder, &self.imputations, samples)
    }
}
