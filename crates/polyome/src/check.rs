//! What a run would read, match, transform and drop, or everything that is in its way.

use std::path::Path;

use itertools::Itertools;
use polyome_cohort::{Clinical, Note, Split, Topic};
use polyome_mae::{Error, Products, Result, Streaming, ViewSize, WorkerLayout, Workers};
use polyome_pipeline::MemoryEstimate;
use polyome_torch::write_atomically;
use serde_json::json;
use tch::Device;

use crate::{
    Overview, Runner, Save, Settings, Study,
    cohort::{Cohort, Purpose, view_summaries},
    files::CHECK,
    log::Log,
    settings::{problems_as_error, refuse_problems},
};

/// The result of [`check`](crate::check()).
pub struct Check {
    pub lines: Vec<Note>,
    /// What a training in one process will need.
    pub memory_bytes: u64,
    pub overview: Overview,
}

impl Check {
    /// All the lines.
    pub fn text(&self) -> String {
        self.lines
            .iter()
            .map(|note| format!("{}{}", if note.is_warning { "warning: " } else { "" }, note.text))
            .join("\n")
    }
}

impl Runner<'_> {
    /// See [`check`](crate::check()).
    pub fn check(self) -> Result<Check> {
        examine(self.study, None).map_err(|first| all_problems(first, self.study))
    }

    /// The same, and how these workers would share the views, with the memory of each.
    pub fn check_for(self, workers: Workers) -> Result<Check> {
        refuse_problems(workers.problem().into_iter().collect())?;
        examine(self.study, Some(workers)).map_err(|first| all_problems(first, self.study))
    }
}

/// Streamed, so that checking a cohort takes no more memory than reading it.
fn assemble(settings: &Settings, clinical: Option<&mut Clinical>) -> Result<Cohort<'static>> {
    Cohort::assemble(settings, clinical, settings.local_shards(Device::Cpu, Streaming::Always), Purpose::Training)
}

fn examine(study: &Study, workers: Option<Workers>) -> Result<Check> {
    let settings = study.settings();
    let mut clinical = study.read_clinical()?;
    let mut cohort = assemble(settings, clinical.as_mut())?;
    let log = Log::silent();
    log.cohort(&cohort, clinical.as_ref());
    let training = cohort.samples_in(&[Split::Train]);
    let Cohort { client, metadata, task, .. } = &mut cohort;
    let mut prepared = Products::begin(client, "check", &training, &training, settings.precision)?.prepared().to_vec();
    prepared.iter_mut().for_each(|view| view.is_streamed = false);
    log.preprocessing(&metadata.views, &prepared);
    let kept = prepared.iter().map(|view| view.choices.kept()).collect_vec();
    let estimate = MemoryEstimate::of(&settings.fit(), task, &training, metadata, &kept, settings.data.streaming);
    log.memory(&metadata.views, &estimate);

    let mut views = view_summaries(metadata);
    for (view, choices) in metadata.views.iter().zip(prepared.iter().map(|view| view.choices)) {
        let entry = &mut views[&view.name];
        entry["transform"] = choices.transform.name().into();
        entry["scale"] = choices.scale.name().into();
        entry["zeros"] = choices.zeros.name().into();
        entry["kept_features"] = choices.kept().into();
    }
    let mut summary =
        json!({"views": views, "samples": metadata.measured_samples().len(), "memory_bytes": estimate.total});
    if let Some(workers) = workers {
        let sizes = metadata.views.iter().zip(settings.views.values());
        let sizes = sizes
            .map(|(view, source)| ViewSize { features: view.aligned.features.len(), most_kept: source.top_variance });
        let layout = WorkerLayout::new(&sizes.collect_vec(), workers);
        log.layout(&layout, metadata, &estimate);
        summary["layout"] = crate::layout::summary(&layout, metadata);
        for rank in 0..layout.size() {
            summary["layout"]["workers"][rank]["memory_bytes"] = estimate.of_worker(&layout, rank).into();
        }
    }
    let overview = Overview { summary, report: None, settings: settings.to_toml(), warnings: log.warnings() };
    Ok(Check { lines: log.lines(), memory_bytes: estimate.total, overview })
}

/// Tries each column and each view by itself, since one problem hides those behind it.
fn all_problems(first: Error, study: &Study) -> Error {
    let settings = study.settings();
    let mut clinical = study.read_clinical().unwrap_or_default();
    let mut problems = vec![first];
    for (name, view) in &settings.views {
        let mut alone = Settings { views: [(name.clone(), view.clone())].into(), ..settings.without_columns() };
        // Another view may be the one that has the key.
        alone.data.id_column.retain(|key| clinical.as_ref().is_some_and(|clinical| clinical.find(key).is_ok()));
        match assemble(&alone, clinical.as_mut()) {
            // Without the other files, a view's orientation may be unclear, which is no problem of its own.
            Err(Error::About { topic: Topic::Orientation(_), .. }) if clinical.is_none() => {}
            tried => problems.extend(tried.err()),
        }
    }
    // By now the views have shown which columns are the keys.
    problems.extend(clinical.iter().flat_map(|clinical| column_problems(clinical, settings)));
    let topic_or_text = |problem: &Error| match problem {
        Error::About { topic, .. } => Ok(topic.clone()),
        other => Err(other.to_string()),
    };
    problems_as_error(problems.into_iter().unique_by(topic_or_text).map(|problem| problem.to_string()).collect())
}

fn column_problems(clinical: &Clinical, settings: &Settings) -> Vec<Error> {
    let samples = clinical.samples();
    let all = (0..clinical.samples().len() as u32).collect_vec();
    // A column of a table that could not be joined has no values, which is no problem of its own.
    let is_joined = clinical.is_joined();
    let task = settings
        .task_columns()
        .read_each(clinical, samples, &all)
        .into_iter()
        .flatten()
        .filter_map(|column| column.err().filter(|_| is_joined));
    let split = settings.split.as_ref().and_then(|column| Split::read(clinical, column, samples).err());
    let misspelt = settings.named_columns().filter_map(|(_, column)| clinical.find(column).err());
    task.chain(split).chain(misspelt).map(Error::from).collect()
}

impl Save for Check {
    fn overview(&self) -> &Overview {
        &self.overview
    }

    fn write_tables(&self, folder: &Path) -> Result<()> {
        Ok(write_atomically(&folder.join(CHECK), (self.text() + "\n").as_bytes())?)
    }
}
