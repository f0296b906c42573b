//! `cv`, in one process or as shards that share a folder.

use std::{env, fs, path::Path};

use polyome::{CrossValidationJob, Error, Result, Shard, cluster::shutdown, comparison_table, files};
use serde_json::Value;

use super::start;
use crate::{
    arguments::Cv,
    console,
    output::{self, Claim, Command, Output},
    progress::Bars,
};

const SHARD_VARIABLES: [&str; 2] = ["JOB_COMPLETION_INDEX", "SLURM_ARRAY_TASK_ID"];

pub fn run(Cv { mut study, destination, design, shards, shard }: Cv) -> Result<()> {
    study.overrides.set.splice(..0, design.as_settings());
    let study = study.resolve()?;
    let shard = shards.map(|count| find_shard(shard, count)).transpose()?;
    let claim = || Claim::new(Command::Cv, files::of_cross_validate()).reading_study(&study);
    // Shards share the folder with those of the same data, which they must read first.
    let sole = shard.is_none().then(|| Output::open(&destination, claim()).map_err(as_mistake)).transpose()?;
    let bars = Bars::new();
    let runner = start(&study, 0, true)?.with_progress(&bars).with_checkpoints(&destination.out, destination.force);
    let mut job = CrossValidationJob::new(runner)?;

    let take_turn = || shard.map(|_| output::turn(&destination.out)).transpose();
    let turn = take_turn()?;
    if shard.is_some() && is_merged(&destination.out, &job.fingerprint()) {
        console::show(format!("The shards have been merged in {}", destination.out.display()));
        return Ok(());
    }
    let output =
        sole.map_or_else(|| Output::share(&destination, claim(), &job.fingerprint()).map_err(as_mistake), Ok)?;
    job.open_checkpoints()?;
    drop(turn);

    let shard @ Shard { index, count } = shard.unwrap_or(Shard::ALL);
    job.run(shard)?;
    // Nothing from here on looks out for signals.
    shutdown::hold(false);
    let _turn = take_turn()?;
    let Some(validation) = job.finish()? else {
        console::show(format!("Shard {index} is done. The last of the {count} to finish merges them all"));
        return Ok(());
    };
    output.save(&validation)?;
    for comparison in &validation.comparisons {
        console::show(format!("\n{}, mean of {} folds", comparison.target, validation.folds.len()));
        console::show(format!(
            "{}\n\n{}",
            console::aligned(&comparison_table(comparison)),
            comparison.verdicts().join("\n")
        ));
    }
    console::show(format!("\nScores, out-of-fold predictions and report.html are in {}", output.folder.display()));
    output.close()
}

/// A folder in use is the user's mistake here.
fn as_mistake(error: Error) -> Error {
    if let Error::Lost(problem) = error { Error::Input(problem) } else { error }
}

fn find_shard(given: Option<usize>, count: usize) -> Result<Shard> {
    let index = given.or_else(|| SHARD_VARIABLES.iter().find_map(|name| env::var(name).ok()?.parse().ok()));
    index.filter(|&index| index < count).map(|index| Shard { index, count }).ok_or_else(|| {
        let variables = SHARD_VARIABLES.join(" or ");
        Error::Input(format!("--shards {count} needs a number under {count}, from 0. Give --shard, or set {variables}"))
    })
}

/// Whether the folder has this very run's results.
fn is_merged(folder: &Path, fingerprint: &str) -> bool {
    let summary =
        fs::read(folder.join(files::SUMMARY)).ok().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
    summary.is_some_and(|summary| summary["fingerprint"] == fingerprint)
}
