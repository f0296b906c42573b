//! `explain`: a trained run's patient networks, clusters, attributions and imputations.

mod attributions;
mod clusters;
mod features;
mod imputed;
mod networks;
mod same_data;

use std::{fs, path::Path, sync::Arc};

use polyome_cohort::{Split, Survival, Task, seed::Seed};
use polyome_evaluate::{Recipe, explain::freeze, patients::Patients};
use polyome_mae::{Error, FrozenView, LoadedView, LocalShards, Model, Prediction, Result};
use polyome_report::Report;
use serde_json::{Value, json};

use crate::{
    account::{Account, view_summaries},
    arguments::{Explain, Overrides, Study},
    console,
    output::{Claim, Command, MODEL, Output, SETTINGS, SUMMARY, write_summary},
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
    let names =
        [&[SUMMARY, SETTINGS, REPORT, imputed::ERRORS][..], &clusters::NAMES, &attributions::NAMES, &features::NAMES];
    let claim = Claim::new(Command::Explain, names.concat()).reading_study(&settings);
    let output = Output::open(&arguments.destination, claim)?;
    let (device, mut clinical) = (settings.start_process(0, false)?, read_clinical(&settings)?);
    let mut shards = LocalShards::new(settings.sources(), device.device, settings.data.streaming);
    let mut cohort = Cohort::assemble(&settings, clinical.as_mut(), &mut shards)?;
    same_data::check_features(&model, &cohort.views)?;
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
    same_data::check_values(&run, &cohort.views)?;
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
        report.methods = methods::trained(&settings, &run.model)? + &report.methods;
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

fn open(Explain { run, view, clinical, overrides, .. }: &Explain) -> Result<(Model, Recipe, Settings)> {
    let unfinished = || Error::Input(format!("{} is not the --out folder of a finished `train`", run.display()));
    let is_trained = run.join(MODEL).is_dir() && !crate::decomposition::model::FORMAT.is_in(&run.join(MODEL));
    let model = if is_trained { Model::load(&run.join(MODEL))? } else { return Err(unfinished()) };
    // Format 1 has the recipe only in the summary.
    let from_summary =
        || Some(serde_json::from_slice::<Value>(&fs::read(run.join(SUMMARY)).ok()?).ok()?.get("recipe")?.clone());
    let recipe = model.schema.provenance.as_ref().map(|provenance| provenance.recipe.clone()).or_else(from_summary);
    let recipe = recipe.and_then(|recipe| serde_json::from_value(recipe).ok()).ok_or_else(unfinished)?;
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
    let settings =
        Settings { ignores_patient_column: model.schema.provenance.is_none(), ..Settings::resolve_study(&study)? };
    Ok((model, recipe, settings))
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
