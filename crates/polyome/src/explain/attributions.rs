//! Which features and views move the predictions, for the cohort and for each sample.

use std::path::Path;

use itertools::{Itertools, izip};
use polyome_explain::{Attributed, Attributor, top_feature_stability};
use polyome_mae::{Context, Result};
use polyome_pipeline::{Problem, Recipe};
use polyome_torch::{Precision, to_vec};
use tch::Tensor;

use super::Run;
use crate::{
    RowNames,
    cohort::Cohort,
    files::{ATTRIBUTIONS, SAMPLE_ATTRIBUTIONS, VIEW_CONTRIBUTIONS},
    progress::FitWatcher,
    results::TableWriter,
};

pub struct Attributions {
    /// The features that the model reads, each with its view. The other fields name them by their places here.
    pub features: RowNames,
    pub views: Vec<String>,
    pub targets: Vec<TargetAttributions>,
    pub(super) has_covariates: bool,
}

/// For a class's log odds, a number, or a log relative hazard.
pub struct TargetAttributions {
    /// `TARGET`, or `TARGET:CLASS`.
    pub name: String,
    /// Every feature, the most important first.
    pub ranking: Vec<FeatureImportance>,
    /// Each view's share of the mean absolute contribution, and last the covariates'.
    pub shares: Vec<f64>,
    /// For each sample.
    pub samples: Vec<SampleAttribution>,
}

pub struct FeatureImportance {
    pub feature: usize,
    /// The mean absolute attribution.
    pub importance: f64,
    /// The slope of the attribution against the feature's z-score.
    pub effect: f64,
    /// The share of the refits that put it among the top features; NaN without refits.
    pub stability: f64,
}

/// The reference and the contributions add up to the prediction.
pub struct SampleAttribution {
    /// The prediction at the training means, for the views that the sample has.
    pub reference: f64,
    /// Each view's, and last the covariates'.
    pub contributions: Vec<f64>,
    pub top: Vec<FeatureAttribution>,
    /// Of all features that are not among the top.
    pub others: f64,
}

pub struct FeatureAttribution {
    pub feature: usize,
    pub z_score: f64,
    pub attribution: f64,
}

impl Attributions {
    pub(super) fn find(run: &Run, recipe: &Recipe, cohort: &mut Cohort) -> Result<Self> {
        let attributor = Attributor::new(run.model, &run.task, &run.embedded.views)?;
        let top = run.options.top.min(attributor.inputs.len());
        let mut samples = attributor.explained.iter().map(|_| Vec::new()).collect_vec();
        let mut sizes = Vec::new();
        let importance = attributor.run(&run.embedded.samples, |found| {
            let contributions = Tensor::cat(&[&found.views, &found.covariates.unsqueeze(2)], 2);
            sizes.push(contributions.abs().sum_dim_intlist(1, false, None));
            (0..).zip(&mut samples).for_each(|(target, own)| own.extend(by_sample(found, &contributions, target, top)));
        })?;
        let sizes: Tensor = sizes.into_iter().sum();
        let shares = &sizes / sizes.sum_dim_intlist(1, true, None).clamp_min(1e-300);

        let watcher = FitWatcher::new(run.runner.progress, &run.runner.log, false);
        let problem = Problem {
            name: "",
            settings: &run.runner.settings.fit(),
            task: &run.task,
            groups: &cohort.groups,
            training: &run.training,
            validation: &[],
            context: Context { device: run.runner.device.device, checkpoints: None, monitor: &watcher },
        };
        let stability = top_feature_stability(&problem, recipe, &mut cohort.client, run.options.refits, top)?;

        let targets = izip!(0.., &attributor.explained, importance.ranking(), samples).map(
            |(index, explained, order, samples)| {
                let [sizes, effects, shares] =
                    [&importance.size, &importance.effect, &shares].map(|all| to_vec(&all.get(index as i64)));
                let describe = |feature: usize| FeatureImportance {
                    feature,
                    importance: sizes[feature],
                    effect: effects[feature],
                    stability: stability.of(index, attributor.inputs[feature]),
                };
                TargetAttributions {
                    name: explained.name(),
                    ranking: order.into_iter().map(describe).collect(),
                    shares,
                    samples,
                }
            },
        );
        let features =
            attributor.inputs.iter().map(|&(view, feature)| (run.feature_name(view, feature), run.view_name(view)));
        Ok(Self {
            features: RowNames::of_features(features),
            views: run.model.schema.views.iter().map(|view| view.name.clone()).collect(),
            targets: targets.collect(),
            has_covariates: !run.task.covariates.is_empty(),
        })
    }

    /// A feature's name and its view's.
    pub fn names(&self, feature: usize) -> [&str; 2] {
        [0, 1].map(|column| self.features.names[feature][column].as_str())
    }

    pub(super) fn write(&self, folder: &Path, ids: &[String], precision: Precision) -> Result<()> {
        let create = |name, header: &[&str]| TableWriter::create(&folder.join(name), header, precision);
        let mut table =
            create(ATTRIBUTIONS, &["feature", "view", "target", "rank", "importance", "effect", "stability"])?;
        for TargetAttributions { name, ranking, .. } in &self.targets {
            for (rank, own) in (1_usize..).zip(ranking) {
                let [feature, view] = self.names(own.feature);
                table.row(&[feature, view, name, &rank.to_string()], [own.importance, own.effect, own.stability])?;
            }
        }
        table.finish()?;

        let mut features =
            create(SAMPLE_ATTRIBUTIONS, &["sample", "target", "feature", "view", "z_score", "attribution"])?;
        let views = self.views.iter().map(|view| format!("view:{view}")).collect_vec();
        let header =
            ["sample", "target", "prediction", "reference"].into_iter().chain(views.iter().map(String::as_str));
        let mut totals = create(VIEW_CONTRIBUTIONS, &header.chain(["covariates"]).collect_vec())?;
        for ((row, id), target) in ids.iter().enumerate().cartesian_product(&self.targets) {
            let SampleAttribution { reference, contributions, top, others } = &target.samples[row];
            let terms = || [*reference].into_iter().chain(contributions.iter().copied());
            totals.row(&[id, &target.name], [terms().sum()].into_iter().chain(terms()))?;
            for own in top {
                let [feature, view] = self.names(own.feature);
                features.row(&[id, &target.name, feature, view], [own.z_score, own.attribution])?;
            }
            if top.len() < target.ranking.len() {
                features.row(&[id, &target.name, "(all others)", "NA"], [f64::NAN, *others])?;
            }
        }
        features.finish().and_then(|()| totals.finish())
    }
}

/// For each sample of a block, and one explained quantity.
fn by_sample(found: &Attributed, contributions: &Tensor, target: i64, top: usize) -> Vec<SampleAttribution> {
    let features = found.features.get(target);
    let places = features.abs().topk(top as i64, 1, true, true).1;
    let attributions = features.gather(1, &places, false);
    let z_scores = found.inputs.gather(1, &places, false);
    let others = found.views.get(target).sum_dim_intlist(1, false, None) - attributions.sum_dim_intlist(1, false, None);
    let strongest = izip!(to_vec(&places), to_vec(&z_scores), to_vec(&attributions));
    let mut strongest = strongest.map(|(feature, z_score, attribution)| FeatureAttribution {
        feature: feature as usize,
        z_score,
        attribution,
    });
    let sources = to_vec(&contributions.get(target));
    izip!(to_vec(&found.reference.get(target)), sources.chunks(contributions.size()[2] as usize), to_vec(&others))
        .map(|(reference, contributions, others)| SampleAttribution {
            reference,
            contributions: contributions.to_vec(),
            top: strongest.by_ref().take(top).collect(),
            others,
        })
        .collect()
}
