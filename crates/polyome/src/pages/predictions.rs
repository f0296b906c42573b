//! What the reports of `train` and `predict` share.

use itertools::Itertools;
use polyome_cohort::Split;
use polyome_report::Report;

use super::{SampleAnnotations, performance, principal_axes};
use crate::{Performance, Predictions, log::Log};

impl Predictions {
    /// `ids` are the whole cohort's.
    pub(crate) fn report(&self, title: &str, ids: &[String], annotations: &SampleAnnotations, log: &Log) -> Report {
        let targets = &self.task.targets;
        let mut report = Report::new(title);
        let pairs =
            targets.iter().cartesian_product(&self.performance).filter(|(target, own)| own.target == target.name);
        for (target, Performance { split, metrics, held_out, .. }) in pairs {
            let whose = format!("{} {} samples", held_out.samples.len(), split.name());
            let metrics =
                metrics.iter().map(|(name, value)| format!("{} {value:.3}", name.replace('_', " "))).join(", ");
            let caveat = if *split == Split::Validation {
                " Tuning may have seen them, so expect less on new samples."
            } else {
                ""
            };
            report.findings.push(format!("On {whose}, {} is predicted with {metrics}.{caveat}", target.name));
            performance::add_figures(&mut report, held_out, ids, target, &whose);
        }
        report.findings.extend(match (targets.is_empty(), self.performance.is_empty()) {
            (true, _) => Some("The model is unsupervised. The explain command finds its clusters and neighbours.".into()),
            (_, true) => Some("No labelled sample was held out, so nothing here shows how well the model predicts. The cv command does.".into()),
            _ => None,
        });
        annotations.add_cohort(&mut report);
        let axes = principal_axes(&self.embeddings.values);
        let caveat = if targets.is_empty() {
            ""
        } else {
            " Training pulls the targets apart, so their separation here is not performance."
        };
        annotations.add_points(
            &mut report,
            "Embedding",
            &format!("Principal components of the fused embedding.{caveat}"),
            &axes,
            &[],
        );
        annotations.warn_of_artefacts(&axes, log);
        report
    }
}
