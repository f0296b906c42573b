//! The attributions in the report and the summary.

use itertools::Itertools;
use polyome_report::{Figure, Report};
use serde_json::json;

use super::{Attributions, ExplainOptions, FeatureImportance, Findings};

const SECTION: &str = "Top features";
/// Targets and classes that get a figure, features in one, and features in a sentence.
const DRAWN: usize = 12;
const BARS: usize = 20;
const NAMED: usize = 5;
const STABLE: f64 = 0.8;

pub(super) fn describe(found: &Attributions, options: &ExplainOptions, Findings { report, summary }: &mut Findings) {
    let top = options.top.min(found.features.names.len());
    let sources =
        found.views.iter().map(String::as_str).chain(found.has_covariates.then_some("covariates")).collect_vec();
    for target in &found.targets {
        let entry = |own: &FeatureImportance| {
            let [feature, view] = found.names(own.feature);
            json!({"feature": feature, "view": view, "effect": own.effect, "stability": own.stability})
        };
        summary["top_features"][&target.name] = target.ranking[..top].iter().map(entry).collect();
        summary["contributions"][&target.name] = sources.iter().copied().zip(target.shares.iter().copied()).collect();
    }

    let drawn = &found.targets[..found.targets.len().min(DRAWN)];
    drawn.iter().for_each(|target| add_features(report, found, &target.name, &target.ranking[..top.min(BARS)]));
    let percentages = |source: usize| drawn.iter().map(|target| target.shares[source] * 100.0).collect();
    let series = sources.iter().enumerate().map(|(source, &name)| (name.to_owned(), percentages(source)));
    let names = drawn.iter().map(|target| target.name.clone()).collect_vec();
    let figure = Figure::stacked_bars("% of the mean absolute contribution", &names, series);
    report.figure(SECTION, "How much each view moves the predictions.", figure);
    report.methods += &format!(
        " Predictions were attributed to features by integrated gradients from the training means. A feature's stability \
         is the share of {} refits, each without a fifth of the training samples, that put it in the top {top}.",
        options.refits
    );
}

fn add_features(report: &mut Report, found: &Attributions, target: &str, features: &[FeatureImportance]) {
    let name = |own: &FeatureImportance| {
        let [feature, view] = found.names(own.feature);
        format!("{feature} ({view})")
    };
    let named = features
        .iter()
        .take(NAMED)
        .map(|own| format!("{} {}", if own.effect < 0.0 { "low" } else { "high" }, name(own)));
    let is_refitted = features.iter().any(|own| !own.stability.is_nan());
    let stable = features.iter().filter(|own| own.stability >= STABLE).count();
    let recurring = if is_refitted {
        format!(" Of its first {} features, {stable} stay at the top in at least 80% of the refits.", features.len())
    } else {
        String::new()
    };
    report.findings.push(format!("{target} rises most with {}.{recurring}", named.format(", ")));

    let label = |own| if is_refitted { format!("{}, {:.0}%", name(own), 100.0 * own.stability) } else { name(own) };
    let side = |sign: f64| {
        features.iter().map(|own| if own.effect.signum() == sign { sign * own.importance } else { f64::NAN }).collect()
    };
    let series = [("high values lower it".into(), side(-1.0)), ("high values raise it".into(), side(1.0))];
    let caption = format!(
        "The features that move {target} most{}.",
        if is_refitted { ", each with its stability over the refits" } else { "" }
    );
    let figure =
        Figure::stacked_bars("mean size of the attribution", &features.iter().map(label).collect_vec(), series);
    report.figure(SECTION, caption, figure);
}
