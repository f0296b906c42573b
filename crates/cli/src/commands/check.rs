//! `check`: what a run would read, match, transform and drop, or everything that is in its way.

use itertools::Itertools;
use polyome_cohort::{ClassTarget, Clinical, Split, Survival};
use polyome_mae::{
    Error, Fit, FitSettings, LocalShards, MemoryEstimate, ModelSettings, Result, Streaming, write_atomically,
};
use serde_json::{Value, json};
use tch::Device;

use crate::{
    account::{Account, view_summaries},
    arguments::{Check, Destination},
    console,
    output::{Output, SETTINGS, SUMMARY, write_summary},
    settings::Settings,
    study::{Cohort, read_clinical},
};

const ACCOUNT: &str = "check.txt";

pub fn run(Check { study, survival, out, force }: Check) -> Result<()> {
    let settings = Settings::resolve_study(&study)?;
    let output =
        out.map(|out| Output::open(&Destination { out, force }, &[SUMMARY, SETTINGS, ACCOUNT], None)).transpose()?;
    settings.start_process(0, false)?;
    let (account, summary) =
        examine(&settings, survival.as_ref()).map_err(|first| all_problems(first, &settings, survival.as_ref()))?;
    console::show(account.text());
    let Some(output) = output else { return Ok(()) };
    output.publish(|folder| {
        write_atomically(&folder.join(ACCOUNT), (account.text() + "\n").as_bytes())?;
        write_summary(folder, &settings, summary)
    })?;
    output.close()
}

fn examine(settings: &Settings, survival: Option<&(String, String)>) -> Result<(Account, Value)> {
    // Streamed, so that checking a cohort takes no more memory than reading it.
    let (clinical, mut shards) =
        (read_clinical(settings)?, LocalShards::new(settings.sources(), Device::Cpu, Streaming::Always));
    let (mut cohort, mut account) = (Cohort::assemble(settings, clinical.as_ref(), &mut shards)?, Account::default());
    account.cohort(&cohort, clinical.as_ref());
    if let Some((time, event)) = survival {
        let clinical = clinical
            .as_ref()
            .ok_or_else(|| Error::Input("--survival names columns, so --clinical FILE is needed".into()))?;
        let known = Survival::read(clinical, time, event, &cohort.views.samples)?.into_iter().flatten().collect_vec();
        account.say(format!(
            "survival {event}: {} events in {} samples",
            known.iter().filter(|known| known.event).count(),
            known.len()
        ));
    }
    let (fit_settings, training) = (settings.fit(), cohort.samples_in(Split::Train));
    let fit = Fit { name: "check", settings: &fit_settings, target: None, training: &training, validation: &[] };
    // The preprocessing does not depend on the model, so the smallest will do.
    let smallest =
        FitSettings { model: ModelSettings { hidden: vec![], latent: 1, ..settings.model }, ..settings.fit() };
    let mut begun = Fit { settings: &smallest, ..fit }.preview(&mut cohort.views, Device::Cpu)?;
    begun.iter_mut().for_each(|begun| begun.is_streamed = false);
    account.preprocessing(&cohort.views.summaries, &begun);
    let estimate = MemoryEstimate::of(&fit, &cohort.views.summaries, settings.data.streaming);
    account.memory(&cohort.views.summaries, &estimate);

    let mut views = view_summaries(&cohort.views);
    for (view, begun) in cohort.views.summaries.iter().zip(&begun) {
        views[&view.name]["transform"] = begun.transform.name().into();
        views[&view.name]["kept_features"] = begun.features[0].into();
    }
    Ok((
        account,
        json!({"views": views, "samples": cohort.views.measured_samples().len(), "memory_bytes": estimate.total}),
    ))
}

/// Tries each column and each view by itself, since one problem hides those behind it.
fn all_problems(first: Error, settings: &Settings, survival: Option<&(String, String)>) -> Error {
    let (mut problems, clinical) = (vec![first.to_string()], read_clinical(settings).unwrap_or_default());
    problems.extend(clinical.iter().flat_map(|clinical| column_problems(clinical, settings, survival)));
    for (name, view) in &settings.views {
        let alone =
            Settings { views: [(name.clone(), view.clone())].into(), target: None, split: None, ..settings.clone() };
        let mut shards = LocalShards::new(alone.sources(), Device::Cpu, Streaming::Always);
        // Without the other files, a view's orientation may be unclear, which is no problem of its own.
        let problem = Cohort::assemble(&alone, clinical.as_ref(), &mut shards).err().map(|error| error.to_string());
        problems.extend(problem.filter(|problem| clinical.is_some() || !problem.contains("views.NAME.samples")));
    }
    // The first words name the file and the place, and the rest may differ in its examples.
    crate::settings::problems_as_error(
        problems.into_iter().unique_by(|problem| problem.split(". ").next().map(String::from)).collect(),
    )
}

fn column_problems(clinical: &Clinical, settings: &Settings, survival: Option<&(String, String)>) -> Vec<String> {
    let (samples, all) = (&clinical.samples, (0..clinical.samples.len() as u32).collect_vec());
    let target = settings.target.as_ref().and_then(|column| ClassTarget::read(clinical, column, samples, &all).err());
    let split = settings.split.as_ref().and_then(|column| Split::read(clinical, column, samples).err());
    let survival = survival.and_then(|(time, event)| Survival::read(clinical, time, event, samples).err());
    [target, split, survival].into_iter().flatten().map(|error| error.0).collect()
}
