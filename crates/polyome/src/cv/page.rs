//! The report of `cv`.

use itertools::Itertools;
use polyome_cohort::Task;
use polyome_pipeline::{Comparison, Fold, FoldResult, Method, MethodRow};
use polyome_report::{Figure, Report};
use polyome_stats::{HeldOut, Interval};

use super::comparison_table;
use crate::{
    Settings,
    pages::{SampleAnnotations, methods, performance},
};

pub struct Page<'a> {
    pub settings: &'a Settings,
    pub task: &'a Task,
    pub ids: &'a [String],
    pub folds: &'a [Fold],
    pub results: &'a [Vec<FoldResult>],
}

impl Page<'_> {
    pub fn report(&self, comparisons: &[Comparison], annotations: &SampleAnnotations) -> Report {
        let mut report = Report::new(format!(
            "Cross-validation of {}",
            self.task.targets.iter().map(|target| &target.name).format(", ")
        ));
        for (index, (comparison, target)) in comparisons.iter().zip(&self.task.targets).enumerate() {
            let section = format!("Predicting {}", target.name);
            let Comparison { main_metric: metric, chance, .. } = *comparison;
            report.findings.extend(comparison.verdicts());
            report.table(&section, format!("Means over {} folds.", self.folds.len()), comparison_table(comparison));
            let numbers = |interval: &Interval| [interval.mean, interval.low, interval.high];
            let level = |row: &MethodRow| Some((row.method.to_string(), numbers(row.metrics.get(metric)?)));
            let figure = Figure::intervals(metric, &comparison.rows.iter().filter_map(level).collect_vec(), chance);
            report.figure(&section, "Each method's score with its 95% interval. The dotted line is chance.", figure);
            let lead = |row: &MethodRow| {
                Some((format!("{} - {}", row.method.reference()?, row.method), numbers(row.differences.get(metric)?)))
            };
            let figure = Figure::intervals(
                &format!("difference in {metric}"),
                &comparison.rows.iter().filter_map(lead).collect_vec(),
                0.0,
            );
            report.figure(
                &section,
                "Paired differences. An interval that crosses zero shows no clear difference.",
                figure,
            );

            let first_repeat = self.folds.iter().zip(self.results).filter(|(fold, _)| fold.repeat == 1);
            let rows = first_repeat.flat_map(|(fold, results)| {
                results
                    .iter()
                    .filter(|result| result.method == Method::Default)
                    .flat_map(move |result| fold.test.iter().copied().zip(&result.predicted[index].0))
            });
            let held_out = HeldOut::new(rows, &target.values);
            let whose = "mae's out-of-fold predictions in the first repeat";
            performance::add_figures(&mut report, &held_out, self.ids, target, whose);
        }
        annotations.add_cohort(&mut report);
        let repeats = self.folds.iter().map(|fold| fold.repeat).max().unwrap_or(1);
        let design = self.settings.cv.fold_column.as_ref().map_or_else(
            || {
                format!(
                    "{} stratified folds that kept each patient together, drawn {}",
                    self.folds.len() / repeats,
                    if repeats == 1 { "once".into() } else { format!("{repeats} times") }
                )
            },
            |column| format!("the folds of column {column}"),
        );
        report.methods = format!(
            "{} The whole procedure, preprocessing included, was repeated within {design}, beside ridge models that were \
             tuned in the same way. Intervals are corrected resampled t intervals (Nadeau and Bengio, 2003).",
            methods::model(self.settings, self.task)
        );
        report
    }
}
