//! `check`: what a run would read, match, transform and drop, or everything that is in its way.

use itertools::Itertools;
use polyome_cohort::{Clinical, Split};
use polyome_mae::{Error, LocalShards, MemoryEstimate, Products, Result, Streaming, write_atomically};
use serde_json::{Value, json};
use tch::Device;

use crate::{
    account::{Account, view_summaries},
    arguments::{Check, Destination},
    output::{Claim, Command, Output, SETTINGS, SUMMARY, write_summary},
    settings::Settings,
    study::{Cohort, read_clinical},
};

const ACCOUNT: &str = "check.txt";

pub fn run(Check { study, out, force }: Check) -> Result<()> {
    let settings = Settings::resolve_study(&study)?;
    let claim = Claim::new(Command::Check, [SUMMARY, SETTINGS, ACCOUNT]).reading_study(&settings);
    let output = out.map(|out| Output::open(&Destination { out, force }, claim)).transpose()?;
    settings.start_process(0, false)?;
    let (account, summary) = examine(&settings).map_err(|first| all_problems(first, &settings))?;
    account.show();
    let Some(output) = output else { return Ok(()) };
    output.publish(|folder| {
        write_atomically(&folder.join(ACCOUNT), (account.text() + "\n").as_bytes())?;
        write_summary(folder, &settings, summary)
    })?;
    output.close()
}

fn examine(settings: &Settings) -> Result<(Account, Value)> {
    // Streamed, so that checking a cohort takes no more memory than reading it.
    let (mut clinical, mut shards) =
        (read_clinical(settings)?, LocalShards::new(settings.sources(), Device::Cpu, Streaming::Always));
    let (mut cohort, mut account) = (Cohort::assemble(settings, clinical.as_mut(), &mut shards)?, Account::default());
    account.cohort(&cohort, clinical.as_ref());
    let training = cohort.samples_in(&[Split::Train]);
    let mut begun = Products::begin(&mut cohort.views, "check", &training, &training, settings.precision)?.begun;
    begun.iter_mut().for_each(|begun| begun.is_streamed = false);
    account.preprocessing(&cohort.views.summaries, &begun);
    let (views, kept) = (&cohort.views.summaries, begun.iter().map(|begun| begun.choices.kept()).collect_vec());
    let estimate = MemoryEstimate::of(&settings.fit(), &cohort.task, &training, views, &kept, settings.data.streaming);
    account.memory(&cohort.views.summaries, &estimate);

    let mut views = view_summaries(&cohort.views);
    for (view, begun) in cohort.views.summaries.iter().zip(&begun) {
        let (entry, choices) = (&mut views[&view.name], begun.choices);
        entry["transform"] = choices.transform.name().into();
        entry["scale"] = choices.scale.name().into();
        entry["zeros"] = choices.zeros.name().into();
        entry["kept_features"] = choices.kept().into();
    }
    Ok((
        account,
        json!({"views": views, "samples": cohort.views.measured_samples().len(), "memory_bytes": estimate.total}),
    ))
}

/// Tries each column and each view by itself, since one problem hides those behind it.
fn all_problems(first: Error, settings: &Settings) -> Error {
    let (mut problems, mut clinical) = (vec![first.to_string()], read_clinical(settings).unwrap_or_default());
    for (name, view) in &settings.views {
        let mut alone = Settings { views: [(name.clone(), view.clone())].into(), ..settings.without_columns() };
        // Another view may be the one that has the key.
        alone.data.id_column.retain(|key| clinical.as_ref().is_some_and(|clinical| clinical.find(key).is_ok()));
        let mut shards = LocalShards::new(alone.sources(), Device::Cpu, Streaming::Always);
        // Without the other files, a view's orientation may be unclear, which is no problem of its own.
        let problem = Cohort::assemble(&alone, clinical.as_mut(), &mut shards).err().map(|error| error.to_string());
        problems.extend(problem.filter(|problem| clinical.is_some() || !problem.contains("views.NAME.samples")));
    }
    // By now the views have shown which columns are the keys.
    problems.extend(clinical.iter().flat_map(|clinical| column_problems(clinical, settings)));
    // The first words name the file and the place, and the rest may differ in its examples.
    crate::settings::problems_as_error(
        problems.into_iter().unique_by(|problem| problem.split(". ").next().map(String::from)).collect(),
    )
}

fn column_problems(clinical: &Clinical, settings: &Settings) -> Vec<String> {
    let (samples, all) = (clinical.samples(), (0..clinical.samples().len() as u32).collect_vec());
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
    task.chain(split).chain(misspelt).map(|error| error.to_string()).collect()
}
