//! `train`.

use polyome::{Error, Performance, Predictions, Result, Study, files};

use super::{Job, start};
use crate::{
    arguments::{Destination, Train},
    console, launch,
    output::{Claim, Command, Output},
    progress::Bars,
};

pub fn run(Train { study, destination, spread }: Train) -> Result<()> {
    let workers = spread.given()?;
    let study = study.resolve()?;
    // Here a folder in use is the user's mistake. For a scheduler's coordinator it is worth another try.
    let output = open_output(&destination, &study).map_err(|error| Error::Input(error.to_string()))?;
    if let Some(workers) = workers {
        drop(output);
        return launch::supervise(&study, Job::Train, &destination, workers);
    }
    let runner = start(&study, 0, true)?.with_checkpoints(&destination.out, destination.force);
    let training = runner.with_progress(&Bars::new()).train()?;
    output.save(&training)?;
    show(&training.predictions, &output);
    output.close()
}

pub fn open_output(destination: &Destination, study: &Study) -> Result<Output> {
    Output::open(destination, Claim::new(Command::Train, files::of_train(study.settings())).reading_study(study))
}

pub fn show(predictions: &Predictions, output: &Output) {
    for Performance { target, split, held_out, metrics } in &predictions.performance {
        console::show(format!("\n{target} on {} {} samples", held_out.samples.len(), split.name()));
        metrics.iter().for_each(|(metric, value)| console::show(format!("  {metric:<18} {value:.3}")));
    }
    let tables = if predictions.targets().next().is_none() { "Embeddings" } else { "Predictions and embeddings" };
    let samples = predictions.samples.len();
    console::show(format!("\n{tables} of {samples} samples, and report.html, are in {}", output.folder.display()));
}
