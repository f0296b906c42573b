//! A cohort in words: what was read, matched, transformed and dropped.

use itertools::Itertools;
use polyome_cohort::{
    Choices, Clinical, Column, ColumnKind, FeatureStatus, Notes, Scale, Split, Transform, Zeros, examples,
    limits::{available_memory, size_in_words},
};
use polyome_mae::{CohortMetadata, Prepared, ViewMetadata};
use polyome_pipeline::MemoryEstimate;
use serde_json::{Value, json};

use super::Cohort;
use crate::log::Log;

impl Log {
    pub fn views(&self, cohort: &CohortMetadata, notes: &Notes) {
        for (view, notes) in cohort.views.iter().zip(&notes.views) {
            self.say(format!("view {}: {}", view.name, sizes(view)));
            self.notes(notes, &format!("view {}", view.name));
        }
        self.notes(&notes.clinical, "");
        let measured = cohort.measured_samples();
        let left_out = (0..)
            .zip(&cohort.samples)
            .filter(|(sample, _)| measured.binary_search(sample).is_err())
            .map(|(_, id)| id)
            .collect_vec();
        if !left_out.is_empty() {
            let why = if cohort.needs_all { "for lack of a view" } else { "with no value in any view" };
            self.warn(format!("left out {} {why}: {}", counted(left_out.len(), "sample"), examples(&left_out)));
        }
    }

    pub fn cohort(&self, cohort: &Cohort, clinical: Option<&Clinical>) {
        self.views(&cohort.metadata, &cohort.notes);
        let counts = [Split::Train, Split::Validation, Split::Test, Split::Unassigned]
            .map(|split| (cohort.samples_in(&[split]).len(), split.name()));
        let counts =
            counts.iter().filter(|(count, _)| *count > 0).map(|(count, name)| format!("{count} {name}")).join(", ");
        let views = &cohort.metadata.views;
        let measured = cohort.metadata.measured_samples();
        let complete = measured.iter().filter(|&&sample| views.iter().all(|view| view.has(sample))).count();
        self.say(format!(
            "samples: {counts}{}",
            if complete < measured.len() { format!("; {complete} have every view") } else { String::new() }
        ));
        let groups = measured.iter().map(|&sample| cohort.groups.first[sample as usize]).unique().count();
        if groups < measured.len() {
            let named = cohort.groups.column.as_ref().map_or(String::new(), |column| format!(" in column {column}"));
            self.say(format!(
                "the samples come from {groups} patients or groups{named}, which no split or fold divides"
            ));
        }
        clinical.inspect(|clinical| self.ungrouped_patients(cohort, clinical));
        let training = cohort.samples_in(&[Split::Train]);
        for (role, columns) in [("target", &cohort.task.targets), ("covariate", &cohort.task.covariates)] {
            for column in columns {
                self.say(format!("{role} {} is {}", column.name, contents(column, &training)));
                let notes = clinical.map(|clinical| column.notes(clinical, &cohort.metadata.samples));
                self.notes(&notes.unwrap_or_default(), &format!("{role} {}", column.name));
            }
        }
        self.absurd_numbers(cohort, &training);
        if cohort.task.targets.is_empty() {
            self.say("no target: the model is unsupervised");
        }
        for (view, target) in views.iter().cartesian_product(&cohort.task.targets) {
            if view.aligned.features.iter().any(|name| name.to_lowercase() == target.name.to_lowercase()) {
                self.warn(format!(
                    "view {} has a feature called {}, like the target, so it is left out",
                    view.name, target.name
                ));
            }
        }
    }

    pub fn preprocessing(&self, views: &[ViewMetadata], prepared: &[Prepared]) {
        for (view, prepared) in views.iter().zip(prepared) {
            let streamed = if prepared.is_streamed { "; batches are streamed" } else { "" };
            self.choices(&view.name, &prepared.choices, streamed);
            if prepared.choices.kept() == 0 {
                self.warn(format!("view {} has no usable feature, and adds nothing", view.name));
            }
        }
    }

    pub fn choices(&self, view: &str, choices: &Choices, ending: &str) {
        let transform = match choices.transform {
            Transform::None => "",
            Transform::Log => "ln(1 + x), then ",
            Transform::Counts => "taken as counts, so divided by each sample's depth, ln(1 + x), then ",
            Transform::Rank => "ranks as normal scores, then ",
        };
        let scale = if choices.scale == Scale::Feature { "z-scores of" } else { "one scale for" };
        let dropped = FeatureStatus::ALL.iter().zip(choices.status_counts).skip(1).filter(|(_, count)| *count > 0);
        let dropped = dropped.map(|(status, count)| format!(", {count} dropped as {}", status.name())).join("");
        let zeros = if choices.zeros == Zeros::Missing { "zeros are taken as not measured; " } else { "" };
        let kept = counted(choices.kept(), "feature");
        self.say(format!("preprocessing {view}: {zeros}{transform}{scale} {kept}{dropped}{ending}"));
    }

    pub fn memory(&self, views: &[ViewMetadata], estimate: &MemoryEstimate) {
        let largest = views.iter().zip(&estimate.views).max_by_key(|(_, bytes)| **bytes).filter(|_| views.len() > 1);
        let largest = largest.map_or(String::new(), |(view, &bytes)| {
            format!(", of which view {} takes {}", view.name, size_in_words(bytes))
        });
        self.say(format!("memory: about {} in one process{largest}", size_in_words(estimate.total)));
        if let Some(free) = available_memory().filter(|&free| estimate.total > free) {
            self.warn(format!("this machine has {} free. `polyome pack` lets a run use less", size_in_words(free)));
        }
    }
}

/// The `views` entry of a summary.
pub fn view_summaries(cohort: &CohortMetadata) -> Value {
    let entry = |view: &ViewMetadata| json!({"samples": view.sample_count(), "features": view.aligned.found_features});
    cohort.views.iter().map(|view| (view.name.clone(), entry(view))).collect()
}

fn contents(column: &Column, training: &[u32]) -> String {
    let known = column.among(training).count();
    let values = || column.among(training);
    let contents = match &column.kind {
        ColumnKind::Class { classes, .. } => {
            let counts = values().filter_map(|value| value.class()).counts();
            let counts = classes
                .iter()
                .enumerate()
                .map(|(index, class)| format!("{class} {}", counts.get(&index).unwrap_or(&0)));
            format!("a class; in training: {}", counts.format(", "))
        }
        ColumnKind::Number { centre, spread } => {
            format!("a number; in training: mean {centre:.3}, standard deviation {spread:.3}")
        }
        ColumnKind::Survival { time } => {
            let events = values().filter(|value| value.survival().is_some_and(|known| known.event)).count();
            format!("an event at {time}; in training: {events} events in {known} samples")
        }
    };
    if known < training.len() { format!("{contents}, {} without a value", training.len() - known) } else { contents }
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn sizes(view: &ViewMetadata) -> String {
    let aligned = &view.aligned;
    let samples = view.sample_count();
    let features = view.aligned.features.len();
    let observed: usize = view.observed_cells.iter().map(|&cells| cells as usize).sum();
    let missing = samples * (aligned.found_features - aligned.excluded_features) as usize - observed;
    let edges = aligned.network_edges;
    let linked = aligned.linked_features as usize;
    let parts = [
        (true, format!("{}, {}", counted(samples, "sample"), counted(features, "feature"))),
        ((aligned.found_features as usize) < features, format!("of which the file has {}", aligned.found_features)),
        (missing > 0, counted(missing, "missing cell")),
        (aligned.repeated_features > 0, counted(aligned.repeated_features as usize, "repeated name") + " kept apart"),
        (edges > 0, format!("{edges} network edges linking {linked} features ({}%)", 100 * linked / features)),
    ];
    parts.into_iter().filter(|(applies, _)| *applies).map(|(_, part)| part).join(", ")
}
