//! `predict`: a saved model on new files.

use std::path::Path;

use itertools::Itertools;
use polyome_cohort::{Axes, Clinical, Layout, SamplesIn, Split, examples};
use polyome_mae::{Error, LocalShards, Model, Result, ViewSchema, Views};
use serde_json::{Value, json};

use crate::{
    account::{Account, view_summaries},
    arguments::{Predict, Study},
    console,
    decomposition::model::{self, Projector},
    output::{
        EMBEDDINGS, Labels, MODEL, Output, PREDICTIONS, Results, SCORES, SETTINGS, SUMMARY, SURVIVAL, inert,
        refuse_a_run, write_summary,
    },
    report::{self, Backdrop, REPORT, methods::PROGRAM},
    settings::Settings,
    study::{align, read_clinical, read_task},
};

/// With less than this share of a view's features, a prediction is mostly made of training means.
const SOUND_COVERAGE: f64 = 0.8;

pub fn run(Predict { run, view, clinical, overrides, destination }: Predict) -> Result<()> {
    let settings = Settings::resolve_study(&Study { view, clinical, overrides, ..Study::default() })?;
    if !run.join(MODEL).is_dir() {
        return Err(Error::Input(format!(
            "{} has no model. Give the --out folder of a finished `train`, `jive` or `factor --method pca`",
            run.display()
        )));
    }
    refuse_a_run(&destination.out)?;
    let output =
        Output::open(&destination, &[SUMMARY, PREDICTIONS, EMBEDDINGS, SCORES, SETTINGS, SURVIVAL, REPORT], None)?;
    let device = settings.start_process(0, false)?;
    let shards = LocalShards::new(settings.sources(), device.device, settings.data.streaming);
    let summary = json!({"device": device.name(), "run": run});
    let apply = if model::FORMAT.is_in(&run.join(MODEL)) { project } else { apply_model };
    apply(&run, &settings, shards, &output, summary)?;
    output.close()
}

/// The given views, with the features of the model's `known` ones.
fn align_to<'a>(known: &[ViewSchema], settings: &Settings, shards: &'a mut LocalShards) -> Result<Views<'a>> {
    let features: Vec<_> = settings.views.keys().map(|name| model_features(known, name)).try_collect()?;
    let axes = Views::describe(shards, features.len())?;
    let sides = axes.iter().zip(&features).map(|(axes, features)| orient(axes, features));
    let layout = Layout::oriented(&axes, sides.try_collect()?)?;
    let (views, notes) =
        align(settings, shards, axes, layout, features.iter().map(|features| Some(features.to_vec())).collect())?;
    coverage(&views, &notes, known)?.log();
    Ok(views)
}

/// With the model of `jive` or of PCA.
fn project(
    run: &Path,
    settings: &Settings,
    mut shards: LocalShards,
    output: &Output,
    mut summary: Value,
) -> Result<()> {
    let projector = Projector::load(&run.join(MODEL))?;
    let views = align_to(&projector.schema.views, settings, &mut shards)?;
    let measured = views.measured_samples();
    let samples = Labels::samples(measured.iter().map(|&sample| &views.samples[sample as usize]));
    summary["views"] = view_summaries(&views);
    let given = views.loaded()?;
    let scores = projector
        .scores(|name| Some(&given[settings.views.keys().position(|given| given == name)?].view), &measured)?;
    output.publish(|folder| {
        samples.write(&folder.join(SCORES), &projector.schema.components, &scores, settings.precision)?;
        write_summary(folder, settings, summary)
    })?;
    console::show(format!("\nScores of {} samples are in {}", measured.len(), output.folder.display()));
    Ok(())
}

/// With the model of `train`.
fn apply_model(
    run: &Path,
    settings: &Settings,
    mut shards: LocalShards,
    output: &Output,
    summary: Value,
) -> Result<()> {
    let (model, clinical) = (Model::load(&run.join(MODEL))?, read_clinical(settings)?);
    let mut views = align_to(&model.schema.views, settings, &mut shards)?;
    let task = read_task(&model.schema.task, clinical.as_ref(), &views)?;
    let is_labelled = (0..views.samples.len() as u32).any(|sample| task.is_labelled(sample));
    let splits = splits(run, &views.samples, is_labelled)?;
    let measured = views.measured_samples();
    let results = Results::new(&model, model.predict(&mut views, &task, &measured)?, &views, &task, &splits)?;
    let mut report = results.report("Predictions for new samples", &Backdrop::new(&views, clinical.as_ref(), settings));
    report.methods = format!(
        "The model in {} was applied in {PROGRAM}, with the preprocessing of its training samples.",
        run.display()
    );
    output.publish(|folder| {
        report::write(folder, report, settings).and_then(|()| results.write(folder, settings, summary))
    })?;
    results.show(&output.folder);
    Ok(())
}

fn model_features<'a>(views: &'a [ViewSchema], name: &str) -> Result<&'a [String]> {
    let unknown =
        || format!("the model has no view {name}. Its views are {}", views.iter().map(|view| &view.name).join(", "));
    views.iter().find(|view| view.name == name).map(|view| &view.features[..]).ok_or_else(|| Error::Input(unknown()))
}

fn orient(axes: &Axes, features: &[String]) -> Result<SamplesIn> {
    axes.samples_in.or_else(|| axes.orient_by_features(features)).ok_or_else(|| {
        let found = format!("its rows are {} and its columns {}", examples(&axes.rows), examples(&axes.columns));
        Error::Input(format!(
            "{}: the model's features ({}) are on neither axis, or on both: {found}",
            axes.path.display(),
            examples(features)
        ))
    })
}

fn coverage(views: &Views, notes: &[Vec<String>], known: &[ViewSchema]) -> Result<Account> {
    let mut account = Account::default();
    account.views(views, notes);
    for view in &views.summaries {
        match f64::from(view.aligned.found_features) / view.aligned.features.len() as f64 {
            0.0 => {
                return Err(Error::Input(format!(
                    "view {} has none of the model's features, such as {}",
                    view.name,
                    examples(&view.aligned.features)
                )));
            }
            share @ ..SOUND_COVERAGE => account.warn(format!(
                "view {} has only {:.0}% of the model's features; the rest count as average",
                view.name,
                share * 100.0
            )),
            _ => {}
        }
    }
    for view in known.iter().filter(|known| views.summaries.iter().all(|view| view.name != known.name)) {
        account.say(format!("view {} is not given, so every sample lacks it", view.name));
    }
    Ok(account)
}

/// A sample keeps the split that it had in the run, so that training rows are not scored. New ones are tests.
fn splits(run: &Path, samples: &[String], is_needed: bool) -> Result<Vec<Split>> {
    if !is_needed && !run.join(PREDICTIONS).exists() {
        return Ok(vec![Split::Unassigned; samples.len()]);
    }
    let written = samples.iter().map(|id| inert(id).into_owned()).collect_vec();
    let earlier = Clinical::read(&run.join(PREDICTIONS))?;
    let splits = Split::read(&earlier, "split", &written)?.into_iter().zip(earlier.rows_of(&written));
    Ok(splits.map(|(split, row)| row.map_or(Split::Test, |_| split)).collect())
}
