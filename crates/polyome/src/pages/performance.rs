//! Figures of predictions for samples that the model did not train on.

use itertools::Itertools;
use polyome_cohort::{Column, ColumnKind, Survival, Value};
use polyome_report::{Figure, Line, Points, Report, thinned};
use polyome_stats::{HeldOut, Ranking, calibration_curve, kaplan_meier};

const MOST_CLASSES: usize = 10;
const MOST_POINTS: usize = 2000;

/// `ids` are the cohort's, and `whose` says which samples these are.
pub fn add_figures(report: &mut Report, held_out: &HeldOut, ids: &[String], target: &Column, whose: &str) {
    let section = &format!("Predicting {}", target.name);
    let name = &target.name;
    let firsts = || held_out.predicted.0.iter().map(|row| row[0]);
    match &target.kind {
        ColumnKind::Class { classes, .. } => add_class_figures(report, held_out, section, classes, whose),
        ColumnKind::Number { .. } => {
            let rows = itertools::izip!(
                held_out.samples.iter().map(|&sample| ids[sample as usize].clone()),
                firsts(),
                held_out.truth.iter().filter_map(|value| value.number())
            );
            let (samples, predicted, observed) = thinned(&rows.collect_vec(), MOST_POINTS).into_iter().multiunzip();
            let axes = vec![(format!("predicted {name}"), predicted), (format!("observed {name}"), observed)];
            report.figure(
                section,
                format!("Observed against predicted values, for {whose}."),
                Points { samples, axes, ..Points::default() }.into(),
            );
        }
        ColumnKind::Survival { time } => {
            let by_risk = firsts()
                .zip(&held_out.truth)
                .sorted_by(|a, b| a.0.total_cmp(&b.0))
                .filter_map(|(_, value)| value.survival())
                .collect_vec();
            let thirds = ["low risk", "middle risk", "high risk"]
                .into_iter()
                .zip(by_risk.chunks(by_risk.len().div_ceil(3).max(1)));
            let figure = survival_curves(time, name, thirds.map(|(label, third)| (label.to_owned(), third.to_vec())));
            report.figure(section, format!("Kaplan-Meier curves of {whose}, in thirds by predicted risk."), figure);
        }
    }
}

fn add_class_figures(report: &mut Report, held_out: &HeldOut, section: &str, classes: &[String], whose: &str) {
    let (mut rocs, mut precisions, mut calibrations) = (Vec::new(), Vec::new(), Vec::new());
    for (class, label) in classes.iter().enumerate().skip(usize::from(classes.len() == 2)).take(MOST_CLASSES) {
        let samples = held_out
            .predicted
            .0
            .iter()
            .zip(&held_out.truth)
            .map(|(row, value)| (row[class], *value == Value::Class(class)));
        let samples = samples.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect_vec();
        let Some(Ranking { auc, average_precision, passing }) = Ranking::of(samples.iter().copied()) else {
            continue;
        };
        let (positives, negatives) = passing[passing.len() - 1];
        let rates = passing.iter().map(|(hits, misses)| (misses / negatives, hits / positives));
        rocs.push(Line::new(&format!("{label} ({auc:.3})"), [(0.0, 0.0)].into_iter().chain(rates)));
        let points = passing.iter().map(|(hits, misses)| (hits / positives, hits / (hits + misses)));
        precisions.push(Line::new(&format!("{label} ({average_precision:.3})"), points));
        calibrations.push(Line::new(label, calibration_curve(&samples)).marked());
    }
    let diagonal = |name| Line::new(name, [(0.0, 0.0), (1.0, 1.0)]).guide();
    let figures = [
        (
            "ROC curves",
            ", with their areas",
            ["false positive rate", "true positive rate"],
            rocs,
            Some(diagonal("chance")),
        ),
        ("Precision-recall curves", ", with their average precision", ["recall", "precision"], precisions, None),
        ("Calibration", "", ["predicted probability", "observed share"], calibrations, Some(diagonal("ideal"))),
    ];
    for (kind, legend, axes, lines, guide) in figures.into_iter().filter(|figure| !figure.3.is_empty()) {
        report.figure(
            section,
            format!("{kind} of {whose}{legend}."),
            Figure::lines(axes, lines.into_iter().chain(guide)).of_shares(),
        );
    }
}

pub fn survival_curves(time: &str, event: &str, groups: impl Iterator<Item = (String, Vec<Survival>)>) -> Figure {
    let line = |(name, known): (String, Vec<Survival>)| {
        Line::new(&format!("{name} ({})", known.len()), kaplan_meier(known)).stepped()
    };
    Figure::lines([time, &format!("share without the event ({event})")], groups.map(line)).of_shares()
}
