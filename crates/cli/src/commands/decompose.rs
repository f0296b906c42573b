//! `jive` and `factor`.

use itertools::Itertools;
use polyome::{Decomposition, Result, files};

use super::start;
use crate::{
    arguments::{Factor, Jive},
    console,
    output::{Claim, Command, Output},
    progress::Bars,
};

pub fn jive(arguments: Jive) -> Result<()> {
    let options = arguments.options();
    let study = arguments.study.resolve()?;
    let claim = Claim::new(Command::Jive, files::of_jive()).reading_study(&study).reading(arguments.links);
    let output = Output::open(&arguments.destination, claim)?;
    let decomposition = start(&study, 0, false)?.with_progress(&Bars::new()).jive(&options)?;
    output.save(&decomposition)?;
    show_variation(&decomposition);
    console::show(format!("\nScores, loadings and report.html are in {}", output.folder.display()));
    output.close()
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

pub fn factor(arguments: Factor) -> Result<()> {
    let options = arguments.options();
    let study = arguments.study.resolve()?;
    let output =
        Output::open(&arguments.destination, Claim::new(Command::Factor, files::of_factor()).reading_study(&study))?;
    let factorization = start(&study, 0, false)?.factor(&options)?;
    output.save(&factorization)?;
    let finding = &factorization.overview.findings()[0];
    console::show(format!("\n{finding}\nScores, loadings and report.html are in {}", output.folder.display()));
    output.close()
}
