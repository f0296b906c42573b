//! `cv`: the default model beside its baselines, in one process or as shards that share a folder.

mod page;
mod tables;

use std::{env, fs, path::Path};

use itertools::Itertools;
use polyome_cohort::{Clinical, Split, examples, read_labels, seed::Seed};
use polyome_evaluate::{Baseline, Comparison, Control, CrossValidation, Fold, assign_folds};
use polyome_mae::{Context, Error, Identity, LocalShards, Result};
use serde_json::{Value, json};

use crate::{
    account::{Account, view_summaries},
    arguments::Cv,
    console,
    output::{self, COVERAGE, Claim, Command, Coverage, Output, PREDICTIONS, SCORES, SETTINGS, SUMMARY, write_summary},
    progress::Progress,
    report::{self, Backdrop, REPORT},
    settings::{MOST_FOLDS, Settings},
    study::{Cohort, FOLDS, read_clinical},
};

const SHARD_VARIABLES: [&str; 2] = ["JOB_COMPLETION_INDEX", "SLURM_ARRAY_TASK_ID"];

pub fn run(mut arguments: Cv) -> Result<()> {
    arguments.study.overrides.set.splice(0..0, arguments.design.as_settings());
    let (settings, shard) = (Settings::resolve_study(&arguments.study)?, shard(&arguments)?);
    let (destination, mut identity) = (&arguments.destination, settings.identity_with_folds());
    // Shards share the folder with those of the same data, which they must read first.
    let sole = shard.is_none().then(|| Output::open(destination, claim(&settings)).map_err(as_mistake)).transpose()?;
    let (device, mut clinical) = (settings.start_process(0, true)?, read_clinical(&settings)?);
    let mut shards = LocalShards::new(settings.sources(), device.device, settings.data.streaming);
    let mut cohort =
        Cohort::assemble_for(&settings, clinical.as_mut(), &mut shards, &[Split::Train, Split::Validation])?;
    check_request(&settings, &cohort)?;
    let (samples, assignments) = assign(&settings, &cohort, clinical.as_ref())?;
    identity.extend(cohort.identity());
    identity.insert(FOLDS.into(), format!("fingerprint {:016x}", Seed(0).named(&format!("{assignments:?}")).0));
    let fingerprint = fingerprint(&identity);
    let take_turn = || shard.map(|_| output::turn(&destination.out)).transpose();
    let turn = take_turn()?;
    if shard.is_some() && is_merged(&destination.out, &fingerprint) {
        console::show(format!("The shards have been merged in {}", destination.out.display()));
        return Ok(());
    }
    let output =
        sole.map_or_else(|| Output::share(destination, claim(&settings), &fingerprint).map_err(as_mistake), Ok)?;
    // Every fold of format 1 has a ridge model that was tuned on statistics of its held-out rows.
    let checkpoints = output.checkpoints(identity, settings.checkpoint.every, || Ok(false))?;
    drop(turn);

    let mut account = Account::default();
    account.cohort(&cohort, clinical.as_ref());
    let (fit_settings, Cohort { views, task, groups, .. }) = (settings.fit(), &mut cohort);
    let (baselines, controls) = (&settings.cv.baselines, &settings.cv.controls);
    let validation = CrossValidation { settings: &fit_settings, task, groups, samples: &samples, baselines, controls };
    let (folds, (index, count)) = (validation.folds(&assignments, views)?, shard.unwrap_or((0, 1)));
    if count > folds.len() {
        return Err(Error::Input(format!(
            "--shards can be at most {}, the number of folds in all repeats",
            folds.len()
        )));
    }
    account.say(format!("cross-validating on {} samples in {} folds; device: {device}", samples.len(), folds.len()));
    account.log();

    let progress = Progress::new(false);
    let context = Context { device: device.device, checkpoints: Some(&checkpoints), monitor: &progress };
    views.each(&folds.iter().skip(index).step_by(count).collect_vec(), |views, fold| {
        validation
            .run(fold, views, context)
            .map(|_| tracing::info!("finished fold {} of repeat {}", fold.number, fold.repeat))
    })?;
    // Nothing from here on looks out for signals.
    polyome_cluster::shutdown::hold(false);
    let _turn = take_turn()?;
    let results: Vec<_> = folds.iter().map(|fold: &Fold| validation.recall(fold, context)).try_collect()?;
    let Some(results) = results.into_iter().collect::<Option<Vec<_>>>() else {
        console::show(format!("Shard {index} is done. The last of the {count} to finish merges them all"));
        return Ok(());
    };
    console::warn_unless_ridge_converged(results.iter().flatten().all(|result| result.converged));

    let comparisons = Comparison::all(&validation, &folds, &results);
    let mut summary = tables::summary(&comparisons);
    summary.extend([("views".into(), view_summaries(views)), ("device".into(), json!(device.name()))]);
    summary.extend([("folds".into(), json!(folds.len())), ("fingerprint".into(), json!(fingerprint))]);
    let coverage = Coverage::new(views);
    let page = page::Page { settings: &settings, task, ids: &views.samples, folds: &folds, results: &results };
    output.publish(|folder| {
        report::write(
            folder,
            page.report(&comparisons, &Backdrop::new(views, clinical.as_ref(), &settings)),
            &settings,
        )?;
        tables::write_scores(folder, &comparisons, &folds, settings.precision)?;
        tables::write_predictions(folder, &validation, &folds, &results, &views.samples, &coverage)?;
        coverage.write(folder)?;
        write_summary(folder, &settings, summary.into())
    })?;
    comparisons.iter().for_each(|comparison| console::show(tables::printed(comparison, folds.len())));
    console::show(format!("\nScores, out-of-fold predictions and report.html are in {}", output.folder.display()));
    output.close()
}

fn claim(settings: &Settings) -> Claim {
    let names =
        [SUMMARY, SETTINGS, SCORES, PREDICTIONS, COVERAGE, REPORT, tables::COMPARISON, tables::OTHER_PREDICTIONS];
    Claim::new(Command::Cv, names).reading_study(settings)
}

/// A folder in use is the user's mistake here.
fn as_mistake(error: Error) -> Error {
    if let Error::Lost(problem) = error { Error::Input(problem) } else { error }
}

/// This shard's number, and how many there are.
fn shard(arguments: &Cv) -> Result<Option<(usize, usize)>> {
    let Some(count) = arguments.shards else { return Ok(None) };
    let index = arguments.shard.or_else(|| SHARD_VARIABLES.iter().find_map(|name| env::var(name).ok()?.parse().ok()));
    let cure = || {
        format!(
            "--shards {count} needs a number under {count}, from 0. Give --shard, or set {}",
            SHARD_VARIABLES.join(" or ")
        )
    };
    index.filter(|&index| index < count).map(|index| Some((index, count))).ok_or_else(|| Error::Input(cure()))
}

fn fingerprint(identity: &Identity) -> String {
    format!("{:016x}", Seed(0).named(&format!("{identity:?}")).0)
}

/// Whether the folder has this very run's results.
fn is_merged(folder: &Path, fingerprint: &str) -> bool {
    let summary = fs::read(folder.join(SUMMARY)).ok().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
    summary.is_some_and(|summary| summary["fingerprint"] == fingerprint)
}

fn check_request(settings: &Settings, Cohort { task, views, .. }: &Cohort) -> Result<()> {
    let has_network = views.summaries.iter().any(|view| view.aligned.network_edges > 0);
    let uses_network = has_network && settings.loss.network + settings.loss.mutual_information > 0.0;
    let problem = match () {
        () if task.targets.is_empty() => "there is nothing to predict. Give --target COLUMN or --survival TIME,EVENT",
        () if settings.cv.controls.contains(&Control::Network) && !uses_network => {
            "--control network needs --network NAME=FILE, and loss.network or loss.mutual_information above 0"
        }
        () if settings.cv.baselines.contains(&Baseline::Jive) && views.summaries.len() < 2 => {
            "--baseline jive needs two views"
        }
        () => return Ok(()),
    };
    Err(Error::Input(problem.into()))
}

/// The samples that take part, and each one's fold in each repeat.
fn assign(settings: &Settings, cohort: &Cohort, clinical: Option<&Clinical>) -> Result<(Vec<u32>, Vec<Vec<usize>>)> {
    let (samples, cv) = (cohort.samples_in(&[Split::Train, Split::Validation]), &settings.cv);
    let Some((clinical, column)) = clinical.zip(cv.fold_column.as_ref()) else {
        let labelled = samples.iter().filter(|&&sample| cohort.task.is_labelled(sample));
        let groups = labelled.map(|&sample| cohort.groups.first[sample as usize]).unique().count();
        if groups < cv.folds {
            let named = cohort.groups.column.as_ref().map_or(String::new(), |column| format!(" in column {column:?}"));
            return Err(Error::Input(format!(
                "there are {groups} labelled patients or groups{named}, too few for {} folds",
                cv.folds
            )));
        }
        let seeds = (0..cv.repeats as u64).map(|repeat| Seed(settings.seed).named("folds").numbered(repeat));
        let assignments =
            seeds.map(|seed| assign_folds(&cohort.task, &cohort.groups, &samples, cv.folds, seed)).collect();
        return Ok((samples, assignments));
    };
    let labels = read_labels(clinical, column, &cohort.views.samples)?;
    let given = samples.iter().filter_map(|&sample| Some((sample, labels[sample as usize].as_ref()?))).collect_vec();
    cohort.groups.check_together(given.iter().copied(), column)?;
    // By length first, so that 10 follows 9.
    let names = given.iter().map(|(_, name)| *name).unique().sorted_by_key(|name| (name.len(), *name)).collect_vec();
    if !(2..=MOST_FOLDS).contains(&names.len()) {
        return Err(Error::Input(format!(
            "column {column:?} must name 2 to {MOST_FOLDS} folds, and has {}: {}",
            names.len(),
            examples(&names)
        )));
    }
    if given.len() < samples.len() {
        tracing::warn!("left out the samples without a fold in {column:?} ({})", samples.len() - given.len());
    }
    let (samples, assigned) =
        given.iter().map(|(sample, name)| (*sample, names.iter().position(|known| known == name).unwrap_or(0))).unzip();
    Ok((samples, vec![assigned]))
}
