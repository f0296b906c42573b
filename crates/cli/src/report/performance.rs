//! Figures of predictions for samples that the model did not train on.

use itertools::Itertools;
use polyome_cohort::{Column, Form, Survival, Value};
use polyome_evaluate::{Predicted, Ranking, patients::kaplan_meier};
use polyome_report::{Figure, Line, Points, Report, thinned};

const MOST_CLASSES: usize = 10;
const MOST_POINTS: usize = 2000;
/// A point of a calibration curve stands for at least this many samples.
const CALIBRATION_SAMPLES: usize = 20;
const CALIBRATION_POINTS: usize = 10;

/// A target's held-out predictions, with each sample's id and true value.
pub struct HeldOut {
    pub ids: Vec<String>,
    pub predicted: Predicted,
    pub truth: Vec<Value>,
}

impl HeldOut {
    /// Keeps the samples that have a true value.
    pub fn new<'a>(samples: impl Iterator<Item = (&'a String, &'a Vec<f64>, Option<Value>)>) -> Self {
        let (ids, rows, truth) =
            samples.filter_map(|(id, row, value)| Some((id.clone(), row.clone(), value?))).multiunzip();
        Self { ids, predicted: Predicted(rows), truth }
    }

    /// `whose` says which samples these are.
    pub fn add_figures(&self, report: &mut Report, section: &str, target: &Column, whose: &str) {
        let (name, firsts) = (&target.name, || self.predicted.0.iter().map(|row| row[0]));
        match &target.form {
            Form::Class { classes, .. } => self.add_class_figures(report, section, classes, whose),
            Form::Number { .. } => {
                let rows = itertools::izip!(
                    self.ids.iter().cloned(),
                    firsts(),
                    self.truth.iter().filter_map(|value| value.number())
                );
                let (samples, predicted, observed) = thinned(&rows.collect_vec(), MOST_POINTS).into_iter().multiunzip();
                let axes = vec![(format!("predicted {name}"), predicted), (format!("observed {name}"), observed)];
                report.figure(
                    section,
                    format!("Observed against predicted values, for {whose}."),
                    Points { samples, axes, ..Points::default() }.into(),
                );
            }
            Form::Survival { time } => {
                let by_risk = firsts()
                    .zip(&self.truth)
                    .sorted_by(|a, b| a.0.total_cmp(&b.0))
                    .filter_map(|(_, value)| value.survival())
                    .collect_vec();
                let thirds = ["low risk", "middle risk", "high risk"]
                    .into_iter()
                    .zip(by_risk.chunks(by_risk.len().div_ceil(3).max(1)));
                let figure =
                    survival_curves(time, name, thirds.map(|(label, third)| (label.to_owned(), third.to_vec())));
                report.figure(section, format!("Kaplan-Meier curves of {whose}, in thirds by predicted risk."), figure);
            }
        }
    }

    fn add_class_figures(&self, report: &mut Report, section: &str, classes: &[String], whose: &str) {
        let (mut rocs, mut precisions, mut calibrations) = (Vec::new(), Vec::new(), Vec::new());
        for (class, label) in classes.iter().enumerate().skip(usize::from(classes.len() == 2)).take(MOST_CLASSES) {
            let samples = self
                .predicted
                .0
                .iter()
                .zip(&self.truth)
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
            calibrations.push(Line::new(label, calibration(&samples)).marked());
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
}

/// `samples` ascend by probability. A point ends once it has enough samples and the next tenth of the scale begins.
fn calibration(samples: &[(f64, bool)]) -> Vec<(f64, f64)> {
    let tenth = |sample: &(f64, bool)| (sample.0 * CALIBRATION_POINTS as f64) as usize;
    let mut bins: Vec<Vec<(f64, bool)>> = Vec::new();
    let mut left = samples.len();
    for run in samples.chunk_by(|a, b| tenth(a) == tenth(b)) {
        match bins.last_mut() {
            Some(last) if last.len() < CALIBRATION_SAMPLES || left < CALIBRATION_SAMPLES / 2 => last.extend(run),
            _ => bins.push(run.to_vec()),
        }
        left -= run.len();
    }
    let mean = |bin: &[(f64, bool)], of: fn(&(f64, bool)) -> f64| bin.iter().map(of).sum::<f64>() / bin.len() as f64;
    bins.iter().map(|bin| (mean(bin, |sample| sample.0), mean(bin, |sample| sample.1.into()))).collect()
}

pub fn survival_curves(time: &str, event: &str, groups: impl Iterator<Item = (String, Vec<Survival>)>) -> Figure {
    let line = |(name, known): (String, Vec<Survival>)| {
        Line::new(&format!("{name} ({})", known.len()), kaplan_meier(known)).stepped()
    };
    Figure::lines([time, &format!("share without the event ({event})")], groups.map(line)).of_shares()
}
