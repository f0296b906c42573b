//! Which features and views move the predictions, for the cohort and for each sample.

use itertools::Itertools;
use polyome_evaluate::{
    Learner, Recipe,
    explain::{Attributed, Attributor, Importance, top_feature_stability},
};
use polyome_mae::{Context, Result};
use polyome_report::Figure;
use polyome_torch::to_vec;
use serde_json::json;
use tch::{Device, Tensor};

use super::{Findings, Run};
use crate::{output::TableWriter, progress::Progress, study::Cohort};

pub const NAMES: [&str; 3] = ["attributions.tsv", "sample_attributions.tsv", "view_contributions.tsv"];
const SECTION: &str = "Top features";
/// Targets and classes that get a figure, features in one, and features in a sentence.
const DRAWN: usize = 12;
const BARS: usize = 20;
const NAMED: usize = 5;

pub fn add(run: &Run, recipe: &Recipe, cohort: &mut Cohort, device: Device, findings: &mut Findings) -> Result<()> {
    let attributor = Attributor::new(&run.model, &run.task, &run.views)?;
    let top = (run.arguments.top as usize).min(attributor.inputs.len());
    let (importance, contributions) = write_samples(run, &attributor, top, findings)?;

    let (settings, progress) = (run.settings.fit(), Progress::new(false));
    let context = Context { device, checkpoints: None, monitor: &progress };
    let learner = Learner {
        name: "",
        settings: &settings,
        task: &run.task,
        groups: &cohort.groups,
        training: &run.training,
        validation: &[],
        context,
    };
    let stability = top_feature_stability(&learner, recipe, &mut cohort.views, run.arguments.refits as usize, top)?;

    // Nothing after the refits looks out for signals.
    polyome_cluster::shutdown::hold(false);

    let header = ["feature", "view", "target", "rank", "importance", "effect", "stability"];
    let mut table = TableWriter::create(&findings.folder.join(NAMES[0]), &header, run.settings.precision)?;
    for (index, (explained, ranking)) in attributor.explained.iter().zip(importance.ranking()).enumerate() {
        let (name, [sizes, effects]) =
            (explained.name(), [&importance.size, &importance.effect].map(|all| to_vec(&all.get(index as i64))));
        let describe = |&input: &usize| {
            let (view, feature) = attributor.inputs[input];
            (
                run.feature_name(view, feature),
                run.view_name(view),
                [sizes[input], effects[input], stability.of(index, (view, feature))],
            )
        };
        let features = ranking.iter().map(describe).collect_vec();
        (1..).zip(&features).try_for_each(|(rank, (feature, view, numbers)): (u32, _)| {
            table.row(&[feature, *view, &name, &rank.to_string()], *numbers)
        })?;
        findings.summary["top_features"][&name] =
            features[..top].iter().map(|(feature, view, [_, effect, stability])| json!({"feature": feature, "view": view, "effect": effect, "stability": stability})).collect();
        if index < DRAWN {
            add_figure(&name, &features[..top.min(BARS)], findings);
        }
    }
    table.finish()?;

    let shares = &contributions / contributions.sum_dim_intlist(1, true, None).clamp_min(1e-300);
    let sources = (0..run.views.len())
        .map(|view| run.view_name(view).to_owned())
        .chain(run.task.covariates.first().map(|_| "covariates".into()));
    let (names, sources) =
        (attributor.explained.iter().map(|explained| explained.name()).collect_vec(), sources.collect_vec());
    for (name, shares) in names.iter().zip(shares.unbind(0)) {
        findings.summary["contributions"][name] = sources.iter().cloned().zip(to_vec(&shares)).collect();
    }
    let series = sources
        .iter()
        .cloned()
        .zip((shares.slice(0, 0, DRAWN as i64, 1) * 100.0).unbind(1).iter().map(to_vec))
        .collect_vec();
    let figure = Figure::stacked_bars("% of the mean absolute contribution", &names[..names.len().min(DRAWN)], series);
    findings.report.figure(SECTION, "How much each view moves the predictions.", figure);
    findings.report.methods += &format!(
        " Predictions were attributed to features by integrated gradients from the training means. A feature's stability \
         is the share of {} refits, each without a fifth of the training samples, that put it in the top {top}.",
        run.arguments.refits
    );
    Ok(())
}

/// Each feature has its name, its view, and its importance, effect and stability.
fn add_figure(name: &str, features: &[(&str, &str, [f64; 3])], Findings { report, .. }: &mut Findings) {
    let named = features.iter().take(NAMED).map(|(feature, view, [_, effect, _])| {
        format!("{} {feature} ({view})", if *effect < 0.0 { "low" } else { "high" })
    });
    let stable = features.iter().filter(|(_, _, [.., stability])| *stability >= 0.8).count();
    let is_refitted = features.iter().any(|(_, _, [.., stability])| !stability.is_nan());
    let recurring = if is_refitted {
        format!(" Of its first {} features, {stable} stay at the top in at least 80% of the refits.", features.len())
    } else {
        String::new()
    };
    report.findings.push(format!("{name} rises most with {}.{recurring}", named.format(", ")));

    let label = |(feature, view, [.., stability]): &(&str, &str, [f64; 3])| {
        if is_refitted {
            format!("{feature} ({view}), {:.0}%", 100.0 * stability)
        } else {
            format!("{feature} ({view})")
        }
    };
    let side = |sign: f64| {
        features
            .iter()
            .map(|(_, _, [size, effect, _])| if effect.signum() == sign { sign * size } else { f64::NAN })
            .collect()
    };
    let series = [("high values lower it".into(), side(-1.0)), ("high values raise it".into(), side(1.0))];
    let caption = format!(
        "The features that move {name} most{}.",
        if is_refitted { ", each with its stability over the refits" } else { "" }
    );
    report.figure(
        SECTION,
        caption,
        Figure::stacked_bars("mean size of the attribution", &features.iter().map(label).collect_vec(), series),
    );
}

/// Also returns the mean absolute contribution of each view, and last of the covariates: explained x sources.
fn write_samples(run: &Run, attributor: &Attributor, top: usize, findings: &Findings) -> Result<(Importance, Tensor)> {
    let create =
        |name, header: &[&str]| TableWriter::create(&findings.folder.join(name), header, run.settings.precision);
    let mut features = create(NAMES[1], &["sample", "target", "feature", "view", "z_score", "attribution"])?;
    let views = (0..run.views.len()).map(|view| format!("view:{}", run.view_name(view))).collect_vec();
    let header = ["sample", "target", "prediction", "reference"]
        .into_iter()
        .chain(views.iter().map(String::as_str))
        .chain(["covariates"]);
    let (mut totals, mut sums) = (create(NAMES[2], &header.collect_vec())?, Vec::new());
    let names = attributor.explained.iter().map(|explained| explained.name()).collect_vec();

    let importance = attributor.run(&run.samples, |block, found: &Attributed| {
        let sources = Tensor::cat(&[&found.views, &found.covariates.unsqueeze(2)], 2);
        sums.push(sources.abs().sum_dim_intlist(1, false, None));
        let parts = Tensor::cat(&[found.reference.unsqueeze(2), sources], 2);
        let places = found.features.abs().topk(top as i64, 2, true, true).1;
        let [attributions, scores] =
            [&found.features, &found.inputs.expand_as(&found.features)].map(|all| all.gather(2, &places, false));
        let rest = found.views.sum_dim_intlist(2, true, None) - attributions.sum_dim_intlist(2, true, None);
        let [parts, places, attributions, scores, rest] =
            [parts, places, attributions, scores, rest].map(|all| to_vec(&all.transpose(0, 1)));
        for (row, (&sample, name)) in block.iter().cartesian_product(&names).enumerate() {
            let parts = &parts[row * (views.len() + 2)..][..views.len() + 2];
            totals.row(&[run.id(sample), name], [parts.iter().sum()].into_iter().chain(parts.iter().copied()))?;
            for cell in row * top..(row + 1) * top {
                let (view, feature) = attributor.inputs[places[cell] as usize];
                features.row(
                    &[run.id(sample), name, run.feature_name(view, feature), run.view_name(view)],
                    [scores[cell], attributions[cell]],
                )?;
            }
            if top < attributor.inputs.len() {
                features.row(&[run.id(sample), name, "(all others)", "NA"], [f64::NAN, rest[row]])?;
            }
        }
        Ok(())
    })?;
    features.finish().and_then(|()| totals.finish())?;
    Ok((importance, sums.into_iter().sum()))
}
