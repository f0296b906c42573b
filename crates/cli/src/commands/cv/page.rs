//! The report of `cv`.

use itertools::Itertools;
use polyome_cohort::Task;
use polyome_evaluate::{Comparison, Fold, FoldResult, Interval, Method, MethodRow, main_score};
use polyome_report::{Figure, Report};

use super::tables;
use crate::{
    report::{Backdrop, methods, performance::HeldOut},
    settings::Settings,
};

pub struct Page<'a> {
    pub settings: &'a Settings,
    pub task: &'a Task,
    pub ids: &'a [String],
    pub folds: &'a [Fold],
    pub results: &'a [Vec<FoldResult>],
}

impl Page<'_> {
    pub fn report(&self, comparisons: &[Comparison], backdrop: &Backdrop) -> Report {
        let mut report = Report::new(format!(
            "Cross-validation of {}",
            self.task.targets.iter().map(|target| &target.name).format(", ")
        ));
        for (index, (comparison, target)) in comparisons.iter().zip(&self.task.targets).enumerate() {
            let (section, (score, chance)) = (format!("Predicting {}", target.name), main_score(&target.form));
            report.findings.extend(comparison.verdicts());
            report.table(&section, format!("Means over {} folds.", self.folds.len()), tables::cells(comparison));
            let numbers = |interval: &Interval| [interval.mean, interval.low, interval.high];
            let level = |row: &MethodRow| Some((row.method.to_string(), numbers(row.scores.get(score)?)));
            let figure = Figure::intervals(score, &comparison.rows.iter().filter_map(level).collect_vec(), chance);
            report.figure(&section, "Each method's score with its 95% interval. The dotted line is chance.", figure);
            let lead = |row: &MethodRow| {
                Some((format!("{} - {}", row.method.reference()?, row.method), numbers(row.differences.get(score)?)))
            };
            let figure = Figure::intervals(
                &format!("difference in {score}"),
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
                    .flat_map(move |result| fold.test.iter().zip(&result.predicted[index].0))
            });
            let held_out = HeldOut::new(
                rows.map(|(&sample, row)| (&self.ids[sample as usize], row, target.values[sample as usize])),
            );
            held_out.add_figures(&mut report, &section, target, "mae's out-of-fold predictions in the first repeat");
        }
        backdrop.add_cohort(&mut report);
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
