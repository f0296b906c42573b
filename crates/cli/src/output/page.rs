//! What the reports of `train` and `predict` share.

use itertools::Itertools;
use polyome_cohort::Split;
use polyome_report::Report;

use super::Results;
use crate::report::{Backdrop, principal_axes};

impl Results<'_> {
    pub fn report(&self, title: &str, backdrop: &Backdrop) -> Report {
        let (targets, mut report) = (&self.model.schema.task.targets, Report::new(title));
        for scored in &self.scored {
            let (target, whose) =
                (&targets[scored.target], format!("{} {} samples", scored.held_out.ids.len(), scored.split.name()));
            let scores = scored.scores.iter().map(|(score, value)| format!("{} {value:.3}", score.replace('_', " ")));
            let caveat = if scored.split == Split::Validation {
                " Tuning may have seen them, so expect less on new samples."
            } else {
                ""
            };
            report.findings.push(format!(
                "On {whose}, {} is predicted with {}.{caveat}",
                target.name,
                scores.format(", ")
            ));
            scored.held_out.add_figures(&mut report, &format!("Predicting {}", target.name), target, &whose);
        }
        report.findings.extend(match (targets.is_empty(), self.scored.is_empty()) {
            (true, _) => Some("The model is unsupervised. The explain command finds its clusters and neighbours.".into()),
            (_, true) => Some("No labelled sample was held out, so nothing here shows how well the model predicts. The cv command does.".into()),
            _ => None,
        });
        backdrop.add_cohort(&mut report);
        let axes = principal_axes(&self.embeddings);
        let caveat = if targets.is_empty() {
            ""
        } else {
            " Training pulls the targets apart, so their separation here is not performance."
        };
        backdrop.add_points(
            &mut report,
            "Embedding",
            &format!("Principal components of the fused embedding.{caveat}"),
            &axes,
            &[],
        );
        backdrop.warn_of_artefacts(&axes);
        report
    }
}
