//! `explain`: a trained run's patient networks, clusters, attributions and imputations.

mod attributions;
mod clusters;
mod features;
mod imputed;
mod networks;

use std::{fs, path::Path, sync::Arc};

use itertools::Itertools;
use polyome_cohort::{Split, Survival, Task, seed::Seed};
use polyome_evaluate::{Recipe, explain::freeze, patients::Patients};
use polyome_mae::{Error, FrozenView, LoadedView, LocalShards, Model, Prediction, Result};
use polyome_report::Report;
use serde_json::{Value, json};

use crate::{
    account::{Account, view_summaries},
    arguments::{Explain, Overrides, Study},
    console,
    output::{MODEL, Output, SETTINGS, SUMMARY, refuse_a_run, write_summary},
    report::{self, Backdrop, REPORT, methods},
    settings::Settings,
    study::{Cohort, read_clinical, read_task},
};

/// A run, opened again on its own cohort.
struct Run<'a> {
    arguments: &'a Explain,
    settings: &'a Settings,
    model: Model,
    /// The model's columns, with the cohort's values.
    task: Task,
    views: Vec<Arc<LoadedView>>,
    /// The first member's.
    frozen: Vec<FrozenView>,
    /// Those that have a view. `prediction` and `backdrop` have a row for each.
    samples: Vec<u32>,
    training: Vec<u32>,
    prediction: Prediction,
    backdrop: Backdrop,
    seed: Seed,
}

/// Where the parts put what they find.
struct Findings<'a> {
    folder: &'a Path,
    report: Report,
    summary: Value,
}

pub fn run(arguments: &Explain) -> Result<()> {
    let (model, recipe, settings) = open(arguments)?;
    let names = [
        &[SUMMARY, SETTINGS, REPORT, networks::NETWORKS][..],
        &clusters::NAMES,
        &attributions::NAMES,
        &features::NAMES,
        &imputed::NAMES,
    ];
    let output = Output::open(&arguments.destination, &names.concat(), None)?;
    let (device, clinical) = (settings.start_process(0, false)?, read_clinical(&settings)?);
    let mut shards = LocalShards::new(settings.sources(), device.device, settings.data.streaming);
    let mut cohort = Cohort::assemble(&settings, clinical.as_ref(), &mut shards)?;
    check_same_features(&model, &cohort)?;
    let mut account = Account::default();
    account.views(&cohort.views, &cohort.notes);
    account.log();

    let tested = Settings { survival: [&settings.survival[..], &arguments.survival].concat(), ..settings.clone() };
    for (time, event) in tested.task_columns().survivals {
        let clinical = clinical
            .as_ref()
            .ok_or_else(|| Error::Input("--survival names columns, so --clinical FILE is needed".into()))?;
        Survival::read(clinical, time, event, &cohort.views.samples)?;
    }
    let task = read_task(
        &model.schema.task,
        clinical.as_ref().filter(|_| !model.schema.task.targets.is_empty()),
        &cohort.views,
    )?;
    let (samples, views) = (cohort.views.measured_samples(), cohort.views.loaded()?);
    let run = Run {
        arguments,
        settings: &settings,
        prediction: model.predict(&mut cohort.views, &task, &samples)?,
        frozen: freeze(&model, 0, &views)?,
        training: cohort.samples_in(&[Split::Train]),
        backdrop: Backdrop::new(&cohort.views, clinical.as_ref(), &tested),
        seed: Seed(settings.seed).named("explain"),
        model,
        task,
        views,
        samples,
    };
    let findings = output.publish(|folder| {
        let summary = json!({"run": arguments.run, "views": view_summaries(&cohort.views), "device": device.name()});
        let mut findings = Findings { folder, report: Report::new("What the model has learnt"), summary };
        if !run.task.targets.is_empty() {
            attributions::add(&run, &recipe, &mut cohort, device.device, &mut findings)?;
        }
        let patients = Patients::new(
            &run.prediction.views,
            &cohort.views.presence(&run.samples),
            run.model.schema.members[0].fusion,
        );
        let neighbours = networks::write(&run, &patients, folder)?;
        clusters::add(&run, &patients, &neighbours, &mut findings)?;
        drop((patients, neighbours));
        features::add(&run, &mut findings)?;
        imputed::add(&run, &mut findings)?;

        let Findings { mut report, summary, .. } = findings;
        let sentences = report.findings.clone();
        run.backdrop.add_cohort(&mut report);
        report.methods = methods::model(&settings, &run.task) + &report.methods;
        report::write(folder, report, &settings)?;
        write_summary(folder, &settings, summary).map(|()| sentences)
    })?;
    console::show(format!(
        "\n{}\n\nThe tables and report.html are in {}",
        findings.join("\n"),
        output.folder.display()
    ));
    output.close()
}

fn open(Explain { run, view, clinical, overrides, destination, .. }: &Explain) -> Result<(Model, Recipe, Settings)> {
    let summary = fs::read(run.join(SUMMARY)).ok().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
    let recipe = summary.and_then(|mut summary| serde_json::from_value(summary.get_mut("recipe")?.take()).ok());
    let recipe = recipe
        .ok_or_else(|| Error::Input(format!("{} is not the --out folder of a finished `train`", run.display())))?;
    refuse_a_run(&destination.out)?;
    // Where the run was placed says nothing about this machine.
    let placement =
        [("admin.listen", ""), ("device", "auto"), ("threads", "0")].map(|(key, value)| (key.into(), value.into()));
    let overrides = Overrides { set: [&placement[..], &overrides.set].concat() };
    let study = Study {
        file: Some(run.join(SETTINGS)),
        view: view.clone(),
        clinical: clinical.clone(),
        overrides,
        ..Study::default()
    };
    Ok((Model::load(&run.join(MODEL))?, recipe, Settings::resolve_study(&study)?))
}

fn check_same_features(model: &Model, cohort: &Cohort) -> Result<()> {
    let (known, given) = (&model.schema.views, &cohort.views.summaries);
    let is_known = |view: &&polyome_mae::ViewSummary| {
        known.iter().any(|own| own.name == view.name && own.features == view.aligned.features)
    };
    let changed = given.iter().filter(|view| !is_known(view)).map(|view| &view.name).join(", ");
    if changed.is_empty() && known.len() == given.len() {
        return Ok(());
    }
    Err(Error::Input(format!(
        "the views differ from those that the run trained on ({changed}). Give the run's own files, or use `predict`"
    )))
}

impl Run<'_> {
    fn view_name(&self, view: usize) -> &str {
        &self.model.schema.views[view].name
    }

    fn feature_name(&self, view: usize, feature: usize) -> &str {
        &self.model.schema.views[view].features[feature]
    }

    fn id(&self, sample: u32) -> &str {
        &self.backdrop.ids[self.samples.partition_point(|&other| other < sample)]
    }
}
