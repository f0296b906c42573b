//! What in a clinical table may be a mistake, where only the user can say.

use polyome_cohort::{Clinical, Column, Suspect, examples};
use polyome_mae::CohortMetadata;

use super::Cohort;
use crate::log::Log;

impl Log {
    pub(super) fn ungrouped_patients(&self, Cohort { groups, metadata, task, .. }: &Cohort, clinical: &Clinical) {
        for target in task.targets.iter().filter(|_| groups.column.is_none()) {
            let (samples, cure) = match groups.suspect(clinical, &metadata.samples, target) {
                Some(Suspect::Column(name)) => (format!("with one value of {name}"), format!("Add --group {name}")),
                Some(Suspect::Ids(ids)) => (
                    format!("such as {}", examples(ids)),
                    "Name their patients in a column, and give it to --group".into(),
                ),
                None => continue,
            };
            return self.warn(format!(
                "samples {samples} share their {}. If they are one patient's, the scores will be flattered. {cure}",
                target.name
            ));
        }
    }

    pub(super) fn absurd_numbers(&self, Cohort { metadata, task, .. }: &Cohort, training: &[u32]) {
        self.absurd_covariates(&task.covariates, metadata);
        // A target is what the user asked to have predicted, so it is never altered.
        for target in &task.targets {
            if let Some(found) = absurd_values(&target.clone().robustly_fitted_on(training), metadata) {
                self.warn(format!("{found}, and used as they are. If they are codes, write NA"));
            }
        }
    }

    pub(super) fn absurd_covariates(&self, covariates: &[Column], cohort: &CohortMetadata) {
        for found in covariates.iter().filter_map(|column| absurd_values(column, cohort)) {
            self.warn(format!("{found}, and count as missing"));
        }
    }
}

fn absurd_values(column: &Column, cohort: &CohortMetadata) -> Option<String> {
    let absurd = column.absurd_among(&cohort.measured_samples());
    let shown = absurd.iter().map(|(sample, number)| format!("{}: {number}", cohort.samples[*sample as usize]));
    (!absurd.is_empty()).then(|| {
        format!("some values of {} are far from all others ({}: {})", column.name, absurd.len(), examples(shown))
    })
}
