//! The views with their gaps filled, and the error of doing so.

use std::{fs, path::Path};

use itertools::{Either, Itertools};
use polyome_cohort::Zeros;
use polyome_explain::{HiddenError, Imputer};
use polyome_mae::{Error, Result};
use polyome_report::thinned;
use polyome_torch::Precision;
use serde_json::json;

use super::{Findings, Run};
use crate::{
    files::{self, IMPUTATION},
    results::TableWriter,
};

const IMPUTED: &str = "imputed";
/// Larger views are imputed only on request.
const MOST_CELLS: usize = 50_000_000;
/// With fewer samples outside the training set, a fifth of the training samples is tested instead.
const LEAST_TESTED: usize = 20;
const MOST_TESTED: usize = 1000;
const MOST_FITTED: usize = 10_000;

/// Of one view.
pub struct Imputation {
    pub view: String,
    pub features: Vec<String>,
    pub tests: Vec<ImputationTest>,
    imputer: Option<Imputer>,
}

pub struct ImputationTest {
    /// Whether the whole view was hidden, and not a fifth of its cells at a time.
    pub hides_view: bool,
    /// Otherwise the encoders have seen the tested samples, though the regression has not.
    pub is_held_out: bool,
    pub error: HiddenError,
}

impl Imputation {
    /// A row of the features for each sample, in the data's units and with the observed cells as they were. The rows
    /// are made as they are taken. `None` if the view has no gaps, or is too large to be imputed unasked.
    pub fn rows(&self) -> Option<impl Iterator<Item = Vec<f64>>> {
        self.imputer.as_ref().map(Imputer::completed_rows)
    }

    fn find(run: &Run, view: usize) -> Self {
        let cohort = &run.embedded;
        let training = thinned(&cohort.having(view, &run.training), MOST_FITTED);
        let mut outside = cohort.having(view, &cohort.samples);
        outside.retain(|sample| run.training.binary_search(sample).is_err());
        let is_held_out = outside.len() >= LEAST_TESTED;
        let every_fifth = |(place, &sample)| if place % 5 == 4 { Either::Right(sample) } else { Either::Left(sample) };
        let (fitted, tested) = if is_held_out {
            (training.clone(), outside)
        } else {
            training.iter().enumerate().partition_map(every_fifth)
        };
        let imputer = Imputer::fit(cohort, view, &fitted);
        let test = |hides_view| {
            let error = imputer.hidden_error(&thinned(&tested, MOST_TESTED), hides_view)?;
            Some(ImputationTest { hides_view, is_held_out, error })
        };
        let tests = [false, true].into_iter().filter_map(test).collect();
        let imputer = is_wanted(run, view)
            .then(|| if fitted.len() < training.len() { Imputer::fit(cohort, view, &training) } else { imputer });
        Self { view: run.view_name(view).clone(), features: cohort.views[view].view.features.clone(), tests, imputer }
    }
}

fn is_wanted(run: &Run, view: usize) -> bool {
    let own = &run.embedded.views[view].view;
    let samples = run.embedded.samples.len();
    let observed: usize = own.observed_cells.iter().map(|&cells| cells as usize).sum();
    let has_gaps = observed != samples * (own.features.len() - own.excluded_features)
        || run.embedded.frozen[view].preprocessing.transformer.zeros != Zeros::Measured;
    let cells = samples * own.features.len();
    let is_too_large = cells > MOST_CELLS && !run.options.impute;
    if has_gaps && is_too_large {
        let name = run.view_name(view);
        run.runner
            .log
            .say(format!("view {name} has {cells} cells, so its imputed table is written only with --impute"));
    }
    has_gaps && !is_too_large
}

impl ImputationTest {
    /// What was hidden, and of which samples.
    fn texts(&self) -> [&'static str; 2] {
        [if self.hides_view { "view" } else { "cells" }, if self.is_held_out { "held out" } else { "training" }]
    }
}

pub(super) fn find(run: &Run, findings: &mut Findings) -> Vec<Imputation> {
    let all = (0..run.embedded.views.len()).map(|view| Imputation::find(run, view)).collect_vec();
    describe(&all, findings);
    all
}

fn each_test(all: &[Imputation]) -> impl Iterator<Item = (&str, &ImputationTest)> {
    all.iter().flat_map(|own| own.tests.iter().map(|test| (own.view.as_str(), test)))
}

fn describe(all: &[Imputation], Findings { report, summary }: &mut Findings) {
    let header = ["view", "hidden", "samples", "error, z-scores", "error of the mean", "variance explained"];
    let mut rows = vec![header.map(String::from).to_vec()];
    let mut gains = Vec::new();
    for (view, test) in each_test(all) {
        let [hidden, samples] = test.texts();
        let HiddenError { rmse_z, mean_rmse_z, .. } = test.error;
        summary["imputation"][view][hidden] = json!(test.error);
        let gain = format!("{:.0}%", 100.0 * (1.0 - (rmse_z / mean_rmse_z.max(1e-300)).powi(2)));
        gains.extend((!test.hides_view).then(|| format!("{gain} in {view}")));
        rows.push(vec![
            view.into(),
            hidden.into(),
            samples.into(),
            format!("{rmse_z:.3}"),
            format!("{mean_rmse_z:.3}"),
            gain,
        ]);
    }
    if !gains.is_empty() {
        let gains = gains.join(", ");
        report.findings.push(format!("Imputation recovers this much of the variance of hidden cells: {gains}."));
        let caption = "Root mean squared errors on hidden cells and hidden whole views, beside filling in the training mean. \
                       Where they are training samples, the encoders have seen them and the regression has not.";
        report.table("Imputation", caption, rows);
        report.methods += " Missing values were imputed by ridge regression on the embeddings.";
    }
}

pub(super) fn write(folder: &Path, all: &[Imputation], ids: &[String]) -> Result<()> {
    let header = ["view", "hidden", "samples", "cells", "rmse_z", "mean_rmse_z", "rmse", "mean_rmse"];
    let mut errors = TableWriter::create(&folder.join(IMPUTATION), &header, Precision::F32)?;
    for (view, test) in each_test(all) {
        let [hidden, samples] = test.texts();
        let HiddenError { cells, rmse_z, mean_rmse_z, rmse, mean_rmse } = test.error;
        errors.row(&[view, hidden, samples, &cells.to_string()], [rmse_z, mean_rmse_z, rmse, mean_rmse])?;
    }
    errors.finish()?;
    for (index, own) in all.iter().enumerate() {
        let Some(rows) = own.rows() else { continue };
        let path = folder.join(IMPUTED).join(format!("{}.tsv", files::stem(index, &own.view)));
        fs::create_dir_all(folder.join(IMPUTED)).map_err(Error::storage(&path))?;
        let header = ["sample"].into_iter().chain(own.features.iter().map(String::as_str)).collect_vec();
        let mut table = TableWriter::create(&path, &header, Precision::F32)?;
        ids.iter().zip(rows).try_for_each(|(id, row)| table.row(&[id], row))?;
        table.finish()?;
    }
    Ok(())
}
