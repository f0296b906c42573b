//! Whether new views are enough like the training ones for a model to say anything of them.

use itertools::Itertools;
use polyome_cohort::{Comparison, Mismatch, View, examples};
use polyome_mae::{Error, Result, ShardClient};
use polyome_stats::median;

use super::known_views::{KnownView, find};
use crate::{Settings, log::Log};

/// With less than this share of what the model relies on, predictions are drawn well towards the average.
const SOUND_COVERAGE: f64 = 0.8;
/// A model is trained to do without some of its views, but not without those that hold most of what it relies on.
const SOUND_VIEWS: f64 = 0.5;

/// `is_new` tells the samples that were not trained on.
pub fn vet(
    known: &[KnownView],
    client: &ShardClient,
    settings: &Settings,
    is_new: impl Fn(u32) -> bool + Sync,
    log: &Log,
) -> Result<()> {
    let cohort = &client.cohort;
    for (summary, loaded) in cohort.views.iter().zip(client.loaded()?) {
        let own = find(known, &summary.name)?;
        let view = &*loaded.view;
        let comparison = own.preprocessing.compare(view, &own.reliance, |row| is_new(view.samples[row]));
        check_coverage(own, view, &comparison, &cohort.samples, settings.data.min_coverage, log)?;
        check_kind(&summary.name, &comparison, log)?;
        warn_of_repeated_names(own, view, log);
    }
    let (given, absent): (Vec<_>, Vec<_>) =
        known.iter().partition(|view| settings.views.contains_key(&view.schema.name));
    for view in &absent {
        log.say(format!("view {} is not given, so every sample lacks it", view.schema.name));
    }
    let [given, absent] = [given, absent].map(|views| views.iter().flat_map(|view| &view.reliance).sum::<f64>());
    if given < SOUND_VIEWS * (given + absent) {
        log.warn(format!(
            "the views that are given hold only {:.0}% of what the model relies on, so expect less of its answers",
            100.0 * given / (given + absent)
        ));
    }
    Ok(())
}

fn check_coverage(
    own: &KnownView,
    view: &View,
    Comparison { coverage, .. }: &Comparison,
    ids: &[String],
    least: f64,
    log: &Log,
) -> Result<()> {
    let name = &own.schema.name;
    let features = &own.schema.features;
    let typical = median(coverage.iter().copied()).unwrap_or(0.0);
    let found = format!(
        "view {name} has values for only {:.0}% of what the model relies on in it (the file has {} of its {} features)",
        100.0 * typical,
        view.found_features(),
        features.len()
    );
    if typical < least || coverage.is_empty() {
        let inputs = own.preprocessing.inputs().zip(&own.reliance).sorted_by(|a, b| b.1.total_cmp(a.1));
        return Err(Error::Input(format!(
            "{found}. It relies most on {}. If the file names them in another way, add --set views.{name}.aliases=FILE. \
             Otherwise leave the view out, or train on the features that you have",
            examples(inputs.map(|(feature, _)| &features[feature]))
        )));
    }
    if typical < SOUND_COVERAGE {
        log.warn(format!("{found}; the rest counts as average"));
    }
    let sparse = view.samples.iter().zip(coverage).filter(|(_, coverage)| **coverage < least);
    let sparse = sparse.map(|(&sample, _)| &ids[sample as usize]).collect_vec();
    if !sparse.is_empty() {
        log.warn(format!(
            "in view {name}, some samples have values for under {:.0}% of what the model relies on ({}): {}",
            100.0 * least,
            sparse.len(),
            examples(&sparse)
        ));
    }
    Ok(())
}

fn check_kind(name: &str, comparison: &Comparison, log: &Log) -> Result<()> {
    if let Some(mismatch) = comparison.mismatch {
        let problem = match mismatch {
            Mismatch::NotCounts => "the model was trained on counts, and these values are not whole numbers".into(),
            Mismatch::Negative => "it has negative values, and the training samples had none".into(),
            Mismatch::OutOfRange(share) => {
                format!("{:.0}% of its values are far outside those of the training samples", 100.0 * share)
            }
        };
        return Err(Error::Input(format!(
            "view {name} is not of the kind that was trained on: {problem}. Give values in the same units, and logged \
             or normalised only if the training values were"
        )));
    }
    let shift = comparison.shift.map(|by| format!("the features' means have moved by {by:.2} standard deviations"));
    let stretch = comparison.stretch.map(|by| format!("their spread is {by:.2} times as large"));
    let changes = shift.into_iter().chain(stretch).join(", and ");
    if !changes.is_empty() {
        log.warn(format!(
            "view {name} is shifted from the training cohort: {changes}. Unless these patients really differ so, that \
             is a batch effect, and it will bias the results"
        ));
    }
    Ok(())
}

/// Nothing in a file says which of two rows of one name is which.
fn warn_of_repeated_names(own: &KnownView, view: &View, log: &Log) {
    let inputs = own.preprocessing.inputs().zip(&own.reliance);
    let (features, weights): (Vec<_>, Vec<f64>) =
        inputs.filter(|(feature, _)| view.ambiguous.binary_search(feature).is_ok()).unzip();
    if !features.is_empty() {
        log.warn(format!(
            "in view {}, features with a repeated name are matched by position, and hold {:.1}% of what the model relies \
             on: {}. Keep them in the order of the training file, or give them different names",
            own.schema.name,
            100.0 * weights.iter().sum::<f64>() / own.reliance.iter().sum::<f64>(),
            examples(features.into_iter().map(|feature| &own.schema.features[feature]))
        ));
    }
}
