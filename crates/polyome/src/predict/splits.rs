//! Which of the new samples may be scored: only those of patients that the model has never met.

use std::collections::HashSet;

use itertools::Itertools;
use polyome_cohort::{Clinical, Groups, Input, Split, Table, examples, patient_of};
use polyome_mae::{CohortMetadata, Result, ShardClient};
use polyome_pipeline::provenance::{Recognition, recognise};

use crate::{Model, Settings, cohort::read_groups, files::PREDICTIONS, log::Log, results::inert};

/// For each sample of the cohort.
pub fn find(
    Model { weights: model, samples: run_samples, .. }: &Model,
    client: &mut ShardClient,
    clinical: Option<&Clinical>,
    settings: &Settings,
    log: &Log,
) -> Result<Vec<Split>> {
    let cohort = &client.cohort.clone();
    let trained = model.schema.provenance.as_ref().and_then(|provenance| provenance.group.as_deref());
    let as_trained = trained.filter(|column| clinical.is_some_and(|clinical| clinical.find(column).is_ok()));
    let predicted = model.schema.task.targets.iter().map(|target| target.name.as_str());
    let groups = read_groups(settings.group.as_deref().or(as_trained), clinical, predicted, &cohort.samples)?;

    let in_run = RunTable::read(run_samples, &cohort.samples);
    let mut found = match (&model.schema.provenance, &in_run) {
        (Some(_), _) => recognise(model, client, &groups)?,
        (None, Some(in_run)) => in_run.recognise(cohort, &groups),
        (None, None) => {
            log.warn(format!(
                "without the run's {PREDICTIONS}, this older model cannot tell its training samples, so none is scored"
            ));
            Recognition { splits: vec![Split::Unassigned; cohort.samples.len()], ..Recognition::default() }
        }
    };
    // Those that the run's split column left out stay out.
    for (split, before) in found.splits.iter_mut().zip(in_run.iter().flat_map(|in_run| &in_run.splits)) {
        if *split == Split::Test && *before == Some(Split::Unassigned) && found.namesakes.is_empty() {
            *split = Split::Unassigned;
        }
    }
    if let Some(trained) = trained.filter(|_| clinical.is_some() && groups.column.is_none()) {
        log.warn(format!(
            "the model's patients were named in column {trained}, which the clinical table lacks, so other samples of \
             them would be scored as tests. Name the column with --set group=COLUMN"
        ));
    }
    describe(&found, cohort, log);
    Ok(found.splits)
}

fn describe(found: &Recognition, cohort: &CohortMetadata, log: &Log) {
    let listed = |samples: &[u32]| format!("({}): {}", samples.len(), examples(cohort.ids(samples)));
    let measured = cohort.measured_samples();
    let of_split =
        |split| measured.iter().copied().filter(|&sample| found.splits[sample as usize] == split).collect_vec();
    let trained = of_split(Split::Train);
    if !trained.is_empty() {
        log.say(format!("samples that the model was trained on, which are not scored {}", listed(&trained)));
    }
    let doubts = [
        (&of_split(Split::Related), "are other samples of the model's own patients, so they are not scored", ""),
        (&found.renamed, "have exactly the values of training samples, so they are not scored", ""),
        (
            &found.namesakes,
            "have the ids of training patients but unrelated values, so they count as new patients",
            ". If they are the same people, do not take their scores for a test",
        ),
        (
            &found.unconfirmed,
            "are taken for training patients by their ids alone, so they are not scored",
            ". If they are other people, give them other ids",
        ),
    ];
    for (samples, what, cure) in doubts.into_iter().filter(|(samples, ..)| !samples.is_empty()) {
        log.warn(format!("some samples {what} {}{cure}", listed(samples)));
    }
}

/// The run's own table of predictions.
struct RunTable {
    /// For each new sample that it lists.
    splits: Vec<Option<Split>>,
    /// Those that were trained or tuned on.
    patients: HashSet<String>,
}

impl RunTable {
    fn read(table: &Input<Table>, samples: &[String]) -> Option<Self> {
        // The model can do without it, so a table that was removed or put to other use is no error.
        let table = Clinical::read_all(std::slice::from_ref(table), &[]).ok()?;
        let listed = Split::read(&table, "split", table.samples()).ok()?;
        let written = samples.iter().map(|id| inert(id).into_owned()).collect_vec();
        let splits = Split::read(&table, "split", &written).ok()?.into_iter().zip(table.has(&written));
        let met =
            table.samples().iter().zip(&listed).filter(|(_, split)| matches!(split, Split::Train | Split::Validation));
        Some(Self {
            splits: splits.map(|(split, is_listed)| is_listed.then_some(split)).collect(),
            patients: met.map(|(id, _)| patient_of(id)).collect(),
        })
    }

    /// A model of format 1 remembers nothing of its samples, so this table's ids are all that there is.
    fn recognise(&self, cohort: &CohortMetadata, groups: &Groups) -> Recognition {
        let unlisted = |patient| if self.patients.contains(patient) { Split::Related } else { Split::Test };
        let splits = self.splits.iter().zip(&groups.names).map(|(split, patient)| split.unwrap_or(unlisted(patient)));
        let splits = splits.collect_vec();
        let mut unconfirmed = cohort.measured_samples();
        unconfirmed.retain(|&sample| splits[sample as usize] == Split::Train);
        Recognition { splits, unconfirmed, ..Recognition::default() }
    }
}
