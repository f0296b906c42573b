//! The views with their gaps filled, and the error of doing so.

use std::fs;

use itertools::Itertools;
use polyome_cohort::Zeros;
use polyome_evaluate::explain::{HiddenError, Imputer};
use polyome_mae::{Error, Result};
use polyome_report::thinned;
use polyome_torch::Precision;
use serde_json::json;

use super::{Findings, Run};
use crate::output::{TableWriter, file_stem};

const IMPUTED: &str = "imputed";
pub const ERRORS: &str = "imputation.tsv";
/// Larger views are written only on request.
const MOST_CELLS: usize = 50_000_000;
/// Samples to measure the error on, and to fit the regressions on.
const TESTED: (usize, usize) = (20, 1000);
const MOST_FITTED: usize = 10_000;

pub fn add(run: &Run, Findings { folder, report, summary }: &mut Findings) -> Result<()> {
    let outside =
        run.samples.iter().copied().filter(|sample| run.training.binary_search(sample).is_err()).collect_vec();
    let header = ["view", "hidden", "samples", "cells", "rmse_z", "mean_rmse_z", "rmse", "mean_rmse"];
    let mut errors = TableWriter::create(&folder.join(ERRORS), &header, Precision::F32)?;
    let mut shown = vec![
        ["view", "hidden", "samples", "error, z-scores", "error of the mean", "variance explained"]
            .map(String::from)
            .to_vec(),
    ];
    let mut gains = Vec::new();
    for (view, (loaded, frozen)) in run.views.iter().zip(&run.frozen).enumerate() {
        let (name, own) = (run.view_name(view), &loaded.view);
        let having = |samples: &[u32]| {
            samples.iter().copied().filter(|sample| own.samples.binary_search(sample).is_ok()).collect_vec()
        };
        let (training, outside) = (thinned(&having(&run.training), MOST_FITTED), having(&outside));
        let fit = |training: &[u32]| Imputer::fit(view, &run.views, frozen, (&run.samples, &run.prediction), training);
        let (kind, (fitted, tested)) = if outside.len() >= TESTED.0 {
            ("held out", (training.clone(), outside))
        } else {
            (
                "training",
                training.iter().enumerate().partition_map(|(place, &sample)| {
                    if place % 5 == 4 { itertools::Either::Right(sample) } else { itertools::Either::Left(sample) }
                }),
            )
        };
        let mut imputer = fit(&fitted);
        for (hidden, hides_view) in [("cells", false), ("view", true)] {
            let Some(error) = imputer.hidden_error(&thinned(&tested, TESTED.1), hides_view) else { continue };
            let HiddenError { cells, rmse_z, mean_rmse_z, rmse, mean_rmse } = error;
            errors.row(&[name, hidden, kind, &cells.to_string()], [rmse_z, mean_rmse_z, rmse, mean_rmse])?;
            summary["imputation"][name][hidden] = json!(error);
            let gain = format!("{:.0}%", 100.0 * (1.0 - (rmse_z / mean_rmse_z.max(1e-300)).powi(2)));
            gains.extend((!hides_view).then(|| format!("{gain} in {name}")));
            shown.push(vec![
                name.into(),
                hidden.into(),
                kind.into(),
                format!("{rmse_z:.3}"),
                format!("{mean_rmse_z:.3}"),
                gain,
            ]);
        }

        let cells = run.samples.len() * own.features.len();
        let used = own.features.len() - own.excluded_features;
        let is_whole =
            own.observed_cells.iter().map(|&cells| cells as usize).sum::<usize>() == run.samples.len() * used;
        if is_whole && frozen.preprocessing.transformer.zeros == Zeros::Measured {
            continue;
        }
        if cells > MOST_CELLS && !run.arguments.impute {
            tracing::info!("view {name} has {cells} cells, so its imputed table is written only with --impute");
            continue;
        }
        if fitted.len() < training.len() {
            imputer = fit(&training);
        }
        let path = folder.join(IMPUTED).join(format!("{}.tsv", file_stem(view, name)));
        fs::create_dir_all(folder.join(IMPUTED)).map_err(Error::storage(&path))?;
        let mut table = TableWriter::create(
            &path,
            &["sample"].into_iter().chain(own.features.iter().map(String::as_str)).collect_vec(),
            Precision::F32,
        )?;
        for block in frozen.blocks_of(&run.samples) {
            block
                .iter()
                .zip(imputer.complete(block))
                .try_for_each(|(&sample, row)| table.row(&[run.id(sample)], row))?;
        }
        table.finish()?;
    }
    if !gains.is_empty() {
        report
            .findings
            .push(format!("Imputation recovers this much of the variance of hidden cells: {}.", gains.join(", ")));
        let caption = "Root mean squared errors on hidden cells and hidden whole views, beside filling in the training mean. \
                       Where they are training samples, the encoders have seen them and the regression has not.";
        report.table("Imputation", caption, shown);
        report.methods += " Missing values were imputed by ridge regression on the embeddings.";
    }
    errors.finish()
}
