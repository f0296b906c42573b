//! `jive` and `factor`.

use itertools::Itertools;
use polyome::{
    Decomposition, Error, Factorization, Result, Study,
    cluster::{Credentials, Workers},
};

use super::{Job, cluster::listen, coordinate, start};
use crate::{
    arguments::{Destination, Factor, Jive, Slicing},
    console, launch,
    output::Output,
    progress::Bars,
};

pub fn jive(arguments: Jive) -> Result<()> {
    let options = arguments.options();
    let (study, job) = (arguments.study.resolve()?, Job::Jive(options.clone()));
    if arguments.slicing.workers.is_some() {
        options.check_for_workers()?;
        return on_workers(&study, job, &arguments.destination, arguments.slicing);
    }
    let output = job.open_output(&arguments.destination, &study)?;
    let decomposition = start(&study, 0, false)?.with_progress(&Bars::new()).jive(&options)?;
    finish_jive(&decomposition, &output)?;
    output.close()
}

pub fn factor(arguments: Factor) -> Result<()> {
    let options = arguments.options();
    let (study, job) = (arguments.study.resolve()?, Job::Factor(options.clone()));
    if arguments.slicing.workers.is_some() {
        return on_workers(&study, job, &arguments.destination, arguments.slicing);
    }
    let output = job.open_output(&arguments.destination, &study)?;
    finish_factor(&start(&study, 0, false)?.factor(&options)?, &output)?;
    output.close()
}

fn on_workers(study: &Study, job: Job, destination: &Destination, slicing: Slicing) -> Result<()> {
    let workers = Workers { count: slicing.workers, replicas: 1 };
    let Some((address, folder)) = slicing.listen.zip(slicing.credentials) else {
        // A folder in use is found before any process starts.
        job.open_output(destination, study).map_err(|error| Error::Input(error.to_string()))?;
        return launch::supervise(study, job, destination, workers);
    };
    let credentials = Credentials::read(&folder)?;
    coordinate(study, start(study, 0, true)?, &job, destination, workers, listen(address)?, credentials)
}

pub fn finish_jive(decomposition: &Decomposition, output: &Output) -> Result<()> {
    output.save(decomposition)?;
    show_variation(decomposition);
    console::show(format!("\nScores, loadings and report.html are in {}", output.folder.display()));
    Ok(())
}

pub fn finish_factor(factorization: &Factorization, output: &Output) -> Result<()> {
    output.save(factorization)?;
    let finding = &factorization.overview.findings()[0];
    console::show(format!("\n{finding}\nScores, loadings and report.html are in {}", output.folder.display()));
    Ok(())
}

fn show_variation(Decomposition { ranks, variation, .. }: &Decomposition) {
    console::show(format!("\nranks: {}", ranks.iter().map(|(part, rank)| format!("{part} {rank}")).join(", ")));
    let blocks = variation.rows.names.concat();
    let width = blocks.iter().map(|name| name.chars().count()).fold(8, usize::max);
    console::show(format!("\n{:width$}{:>12}", "variance", variation.columns.iter().format("")));
    for (name, shares) in blocks.iter().zip(variation.to_vec().chunks(variation.columns.len())) {
        let percentages = shares.iter().map(|share| format!("{:.1}%", 100.0 * share));
        console::show(format!("{name:width$}{:>12}", percentages.format("")));
    }
}
