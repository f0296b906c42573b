//! What in a clinical table may be a mistake, where only the user can say.

use polyome_cohort::{Clinical, Column, Suspect, examples};
use polyome_mae::Views;

use super::Account;
use crate::study::Cohort;

impl Account {
    pub(super) fn ungrouped_patients(&mut self, Cohort { groups, views, task, .. }: &Cohort, clinical: &Clinical) {
        for target in task.targets.iter().filter(|_| groups.column.is_none()) {
            let (samples, cure) = match groups.suspect(clinical, &views.samples, target) {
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

    pub(super) fn absurd_numbers(&mut self, Cohort { views, task, .. }: &Cohort, training: &[u32]) {
        task.covariates.iter().filter_map(|column| absurd_covariate(column, views)).for_each(|line| self.warn(line));
        // A target is what the user asked to have predicted, so it is never altered.
        for target in &task.targets {
            let found = absurd_values(&target.clone().robustly_fitted_on(training), views);
            self.0.extend(
                found.map(|found| (true, format!("{found}, and used as they are. If they are codes, write NA"))),
            );
        }
    }
}

pub fn absurd_covariate(column: &Column, views: &Views) -> Option<String> {
    absurd_values(column, views).map(|found| format!("{found}, and count as missing"))
}

fn absurd_values(column: &Column, views: &Views) -> Option<String> {
    let absurd = column.absurd_among(&views.measured_samples());
    let shown = absurd.iter().map(|(sample, number)| format!("{}: {number}", views.samples[*sample as usize]));
    (!absurd.is_empty()).then(|| {
        format!("some values of {} are far from all others ({}: {})", column.name, absurd.len(), examples(shown))
    })
}
