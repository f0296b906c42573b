//! A cross-validation's results as files and as text.

use std::path::Path;

use itertools::Itertools;
use polyome_mae::Result;
use polyome_pipeline::{Comparison, Fold, FoldResult, Method, MethodRow};
use polyome_stats::Interval;
use polyome_torch::Precision;
use serde_json::{Value, json};

use super::CrossValidation;
use crate::{
    files::{BASELINE_PREDICTIONS, COMPARISON, PREDICTIONS, SCORES},
    results::{PredictionTable, TableWriter},
};

pub fn summary(comparisons: &[Comparison]) -> Value {
    let [mut metrics, mut differences, mut verdicts] = [(); 3].map(|()| json!({}));
    for comparison @ Comparison { target, rows, .. } in comparisons {
        for MethodRow { method, metrics: own, differences: paired, .. } in rows {
            metrics[target][method.to_string()] =
                own.iter().map(|(metric, interval)| (*metric, interval.mean)).collect();
            method
                .reference()
                .inspect(|reference| differences[target][format!("{reference} - {method}")] = json!(paired));
        }
        verdicts[target] = comparison.verdicts().into();
    }
    json!({"metrics": metrics, "differences": differences, "verdicts": verdicts})
}

pub fn write_scores(folder: &Path, comparisons: &[Comparison], folds: &[Fold], precision: Precision) -> Result<()> {
    let mut by_fold = TableWriter::create(
        &folder.join(SCORES),
        &["target", "method", "repeat", "fold", "score", "value"],
        precision,
    )?;
    let header = [
        "target",
        "method",
        "score",
        "reference",
        "mean",
        "low",
        "high",
        "difference",
        "difference_low",
        "difference_high",
    ];
    let mut means = TableWriter::create(&folder.join(COMPARISON), &header, precision)?;
    let numbers =
        |interval: Option<&Interval>| interval.map_or([f64::NAN; 3], |found| [found.mean, found.low, found.high]);
    for (target, row) in
        comparisons.iter().flat_map(|comparison| comparison.rows.iter().map(|row| (&comparison.target, row)))
    {
        let method = row.method.to_string();
        let reference = row.method.reference().map_or("NA".into(), |other| other.to_string());
        for (fold, metrics) in folds.iter().zip(&row.by_fold) {
            let repeat = fold.repeat.to_string();
            let number = fold.number.to_string();
            metrics
                .iter()
                .try_for_each(|(&metric, &value)| by_fold.row(&[target, &method, &repeat, &number, metric], [value]))?;
        }
        for (&metric, interval) in &row.metrics {
            means.row(
                &[target, &method, metric, &reference],
                [numbers(Some(interval)), numbers(row.differences.get(metric))].concat(),
            )?;
        }
    }
    by_fold.finish().and_then(|()| means.finish())
}

/// Each sample's prediction from the folds that held it out: the default model's in one table, and the rest in another.
pub fn write_predictions(folder: &Path, validation: &CrossValidation) -> Result<()> {
    let CrossValidation { samples: ids, folds, results, coverage, task, precision, .. } = validation;
    let leading = ["sample", "repeat", "fold", "method"];
    let create = |name, columns, coverage| {
        PredictionTable::create(&folder.join(name), &leading[..columns], task, coverage, *precision)
    };
    let mut main = create(PREDICTIONS, 3, Some(coverage))?;
    let mut others = create(BASELINE_PREDICTIONS, 4, None)?;
    let places = folds.iter().zip(results).flat_map(|(fold, results)| {
        fold.test.iter().enumerate().map(move |(row, &sample)| (fold, results, row, sample))
    });
    for (fold, results, row, sample) in places.sorted_by_key(|(fold, _, _, sample)| (fold.repeat, *sample)) {
        for FoldResult { method, predicted, .. } in results {
            let cells =
                [&ids[sample as usize][..], &fold.repeat.to_string(), &fold.number.to_string(), &method.to_string()];
            let (table, columns) = if *method == Method::Default { (&mut main, 3) } else { (&mut others, 4) };
            table.row(&cells[..columns], predicted, row)?;
        }
    }
    main.finish().and_then(|()| others.finish())
}

/// As text: a header, and a row for each method.
pub fn comparison_table(comparison: &Comparison) -> Vec<Vec<String>> {
    let main = comparison.main_metric;
    let metrics = comparison.rows[0].metrics.keys().copied().sorted_by_key(|&metric| metric != main).collect_vec();
    let row = |row: &MethodRow| {
        let means = metrics
            .iter()
            .map(|metric| row.metrics.get(metric).map_or(String::new(), |interval| format!("{:.3}", interval.mean)));
        let lead = row
            .differences
            .get(main)
            .zip(row.method.reference())
            .map(|(lead, reference)| format!("{reference} {lead}"));
        [row.method.to_string()].into_iter().chain(means).chain([lead.unwrap_or_default()]).collect()
    };
    let header =
        ["method"].iter().chain(&metrics).map(|&name| name.to_owned()).chain([format!("lead in {main} over it [95%]")]);
    [header.collect()].into_iter().chain(comparison.rows.iter().map(row)).collect()
}
