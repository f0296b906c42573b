//! A trained model's targets and covariates in another cohort.

use itertools::Itertools;
use polyome_cohort::{Clinical, Column, Task, examples};
use polyome_mae::{CohortMetadata, Error, Result};

use crate::log::Log;

/// The model's columns with the new samples' values. The covariates are needed, and the targets may be absent.
pub fn read_task(known: &Task, clinical: Option<&Clinical>, cohort: &CohortMetadata, log: &Log) -> Result<Task> {
    let samples = &cohort.samples;
    let measured = cohort.measured_samples();
    let blank = |column: &Column| Column { values: vec![None; samples.len()], ..column.clone() };
    let Some(clinical) = clinical else {
        let needed = format!(
            "the model has the covariates {}. Give them with --clinical FILE",
            examples(known.covariates.iter().map(|column| &column.name))
        );
        let task = Task { targets: known.targets.iter().map(blank).collect(), covariates: vec![] };
        return if known.covariates.is_empty() { Ok(task) } else { Err(Error::Input(needed)) };
    };
    if !clinical.has(samples).contains(&true) {
        let ids = format!("It has {}; the views have {}", examples(clinical.samples()), examples(samples));
        return Err(Error::Input(format!(
            "{}: none of the samples is in it. {ids}",
            clinical.tables()[0].path.display()
        )));
    }
    let is_given = |column: &Column| clinical.find(&column.name).is_ok();
    // With no covariate and no target, the table would be of no use, so a name must be wrong.
    let has_use = !known.covariates.is_empty() || known.targets.iter().any(is_given);
    let target = |column: &Column| {
        if is_given(column) || !has_use { column.filled(clinical, samples) } else { Ok(blank(column)) }
    };
    let covariates: Vec<_> = known.covariates.iter().map(|column| column.filled(clinical, samples)).try_collect()?;
    for column in &covariates {
        let usable = column
            .among(&measured)
            .filter(|value| value.class().is_none_or(|class| class < column.kind.outputs()))
            .count();
        if usable < measured.len() {
            log.warn(format!(
                "{} samples have no {} that training knew, and count as average in it",
                measured.len() - usable,
                column.name
            ));
        }
    }
    log.absurd_covariates(&covariates, cohort);
    let targets: Vec<_> = known.targets.iter().map(target).try_collect()?;
    targets.iter().chain(&covariates).for_each(|column| log.notes(&column.notes(clinical, samples), ""));
    Ok(Task { targets, covariates })
}
