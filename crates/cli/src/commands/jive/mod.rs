//! `jive`.

mod blocks;
mod links;
mod page;
mod ranks;

use std::{fs, path::Path};

use itertools::Itertools;
use polyome_jive::{Fit, Jive, Part, Projection, RankTest, Shares};
use polyome_mae::{Error, Result};
use polyome_torch::Precision;
use serde_json::{Value, json};
use tch::Tensor;

use crate::{
    arguments, console,
    decomposition::{
        self, Dense,
        model::Projector,
        tables::{VARIANCE, write_variance},
    },
    output::{Command, Labels, MODEL, Output, TableWriter, file_stem, write_summary},
    report,
    settings::Settings,
};
use blocks::Blocks;

const RANK_TESTS: &str = "rank_tests.tsv";
const MATRICES: &str = "matrices";
/// A test's table goes this far past the rank that it found.
const SHOWN_BEYOND: usize = 10;
/// What a part is, by the number of its views.
const KINDS: [&str; 3] = ["joint", "partial", "individual"];

pub fn run(arguments: &arguments::Jive) -> Result<()> {
    let settings = Settings::resolve_study(&arguments.study)?;
    let claim = decomposition::claim(Command::Jive, &[RANK_TESTS, links::LINKS], &settings);
    let output = Output::open(&arguments.destination, claim.reading(arguments.links.clone()))?;
    let device = settings.start_process(0, false)?;
    let mut dense = Dense::read(&settings, device.device)?;
    let mut blocks = match &arguments.horizontal {
        Some(column) => Blocks::of_groups(&mut dense, column)?,
        None => Blocks::of_views(&mut dense)?,
    };
    let links = arguments.links.as_ref().map(|path| links::Links::read(path, &dense)).transpose()?;
    let jive = Jive { is_original: arguments.original, is_sparse: arguments.sparse, ..Jive::default() };
    let (parts, tests) = ranks::choose(arguments, &jive, &mut blocks, settings.seed)?;
    let fit = jive.fit(&mut blocks.data, &parts);
    let shares = blocks.data.iter().enumerate().map(|(index, data)| fit.shares(data, index)).collect_vec();
    let components = parts
        .iter()
        .flat_map(|part| (1..=part.rank).map(|number| format!("{}_{number}", blocks.part_name(&part.views))))
        .collect_vec();

    let mut summary = summarise(&blocks, &fit, &shares);
    (summary["views"], summary["device"]) = (dense.sizes.clone(), device.name().into());
    summary["options"] = json!({"original": arguments.original, "sparse": arguments.sparse, "horizontal": arguments.horizontal, "permutations": arguments.permutations});
    console::warn_unless_converged(fit.converged);
    decomposition::warn_of_lone_samples(
        &components,
        &blocks.scores_by_sample(&fit, dense.samples.len()),
        &dense.samples,
    );
    let mut report = page::Page { blocks: &blocks, dense: &dense, fit: &fit, components: &components }
        .report(arguments, &summary, &tests);
    report.methods.insert_str(0, &decomposition::preprocessing_methods(&dense.views));
    output.publish(|folder| {
        dense.coverage.write(folder)?;
        links.iter().try_for_each(|links| links.write(folder, &fit, &components, &mut report))?;
        report::write(folder, report, &settings)?;
        blocks.write_factors(folder, &dense, &fit, &components, settings.precision)?;
        write_variance(&folder.join(VARIANCE), &blocks.names, &components, &shares, settings.precision)?;
        if !tests.is_empty() {
            write_tests(&folder.join(RANK_TESTS), &tests, &blocks)?;
        }
        if arguments.matrices {
            write_matrices(&folder.join(MATRICES), &blocks, &dense, &fit, settings.precision)?;
        }
        if arguments.horizontal.is_none() && !components.is_empty() {
            let projection = Projection::of(&fit, &blocks.data);
            Projector::new(components.clone(), &dense.views, &blocks.scalings, &projection, &fit.mask(|_| true))
                .save(&folder.join(MODEL))?;
        }
        write_summary(folder, &settings, summary.clone())
    })?;
    show(&blocks, &fit, &summary, &output.folder);
    output.close()
}

fn kind(part: &Part, blocks: &Blocks) -> &'static str {
    KINDS[if part.views.len() == blocks.names.len() { 0 } else { 1 + usize::from(part.views.len() == 1) }]
}

/// The kinds of part that the fit has.
fn kinds(blocks: &Blocks, fit: &Fit) -> Vec<&'static str> {
    KINDS.into_iter().filter(|&name| fit.parts.iter().any(|part| kind(part, blocks) == name)).collect()
}

fn summarise(blocks: &Blocks, fit: &Fit, shares: &[Shares]) -> Value {
    let mut summary = json!({"converged": fit.converged, "ranks": {"joint": fit.parts[0].rank}});
    for part in &fit.parts[1..] {
        summary["ranks"][kind(part, blocks)][blocks.part_name(&part.views)] = part.rank.into();
    }
    let component_kinds = fit.parts.iter().flat_map(|part| vec![kind(part, blocks); part.rank]).collect_vec();
    for (index, (name, shares)) in blocks.names.iter().zip(shares).enumerate() {
        for wanted in kinds(blocks, fit) {
            let own = shares.components.iter().zip(&component_kinds).filter(|(_, kind)| **kind == wanted);
            summary["variance"][name][wanted] = own.fold(0.0, |sum, (share, _)| sum + share).into();
        }
        summary["variance"][name]["residual"] = shares.residual.into();
        summary["scales"][name] = blocks.scalings[index].scale.into();
        fit.l1.get(index).into_iter().for_each(|&l1| summary["l1"][name] = l1.into());
    }
    summary
}

fn write_tests(path: &Path, tests: &[RankTest], blocks: &Blocks) -> Result<()> {
    let mut table =
        TableWriter::create(path, &["round", "part", "rank", "component", "observed", "null"], Precision::F32)?;
    for test in tests {
        for (index, (observed, null)) in test.observed.iter().zip(&test.null).enumerate().take(test.rank + SHOWN_BEYOND)
        {
            table.row(
                &[
                    test.round.to_string(),
                    blocks.part_name(&test.views),
                    test.rank.to_string(),
                    (index + 1).to_string(),
                ],
                [*observed, *null],
            )?;
        }
    }
    table.finish()
}

/// In the data's own units, without the means.
fn write_matrices(folder: &Path, blocks: &Blocks, dense: &Dense, fit: &Fit, precision: Precision) -> Result<()> {
    fs::create_dir(folder).map_err(Error::storage(folder))?;
    for (index, (name, data)) in blocks.names.iter().zip(&blocks.data).enumerate() {
        let (samples, features): (Labels, Vec<String>) = blocks.axes(index, dense);
        let write = |kind: &str, matrix: Tensor| {
            let matrix = blocks.by_sample(matrix) * blocks.scalings[index].scale;
            samples.write(&folder.join(format!("{}_{kind}.tsv", file_stem(index, name))), &features, &matrix, precision)
        };
        kinds(blocks, fit)
            .into_iter()
            .try_for_each(|wanted| write(wanted, fit.matrix(index, |part| kind(part, blocks) == wanted)))?;
        write("residual", data.masked(0, &data.matrix - fit.matrix(index, |_| true), f64::NAN))?;
    }
    Ok(())
}

fn show(blocks: &Blocks, fit: &Fit, summary: &Value, folder: &Path) {
    console::show(format!(
        "\nranks: {}",
        fit.parts.iter().map(|part| format!("{} {}", blocks.part_name(&part.views), part.rank)).join(", ")
    ));
    let columns = kinds(blocks, fit).into_iter().chain(["residual"]).collect_vec();
    let width = blocks.names.iter().map(|name| name.chars().count()).fold(8, usize::max);
    console::show(format!("\n{:width$}{:>12}", "variance", columns.iter().format("")));
    for name in &blocks.names {
        let percentages = columns
            .iter()
            .map(|kind| format!("{:.1}%", 100.0 * summary["variance"][name][kind].as_f64().unwrap_or(0.0)));
        console::show(format!("{name:width$}{:>12}", percentages.format("")));
    }
    console::show(format!("\nScores, loadings and report.html are in {}", folder.display()));
}
