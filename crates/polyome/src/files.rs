//! The names in a folder of results. Each function lists those that a method may write, as far as they are known
//! beforehand, so that a clash can be found before the work.

use polyome_torch::stored::FOLDER_FILES;

use crate::Settings;

pub const ASSOCIATIONS: &str = "associations.tsv";
pub const ATTRIBUTIONS: &str = "attributions.tsv";
pub const BASELINE_PREDICTIONS: &str = "baseline_predictions.tsv";
pub const CHECK: &str = "check.txt";
pub const CLUSTERS: &str = "clusters.tsv";
pub const COMPARISON: &str = "comparison.tsv";
pub const COVERAGE: &str = "coverage.tsv";
pub const EMBEDDINGS: &str = "embeddings.tsv";
pub const FEATURES: &str = "features.tsv";
pub const FEATURE_EDGES: &str = "feature_edges.tsv";
pub const FEATURE_EMBEDDINGS: &str = "feature_embeddings.tsv";
pub const HISTORY: &str = "history.tsv";
pub const IMPUTATION: &str = "imputation.tsv";
pub const LINKS: &str = "links.tsv";
pub const LOADINGS: &str = "loadings.tsv";
pub const MODEL: &str = "model";
pub const PREDICTIONS: &str = "predictions.tsv";
pub const RANK_TESTS: &str = "rank_tests.tsv";
pub const REPORT: &str = "report.html";
pub const SAMPLE_ATTRIBUTIONS: &str = "sample_attributions.tsv";
pub const SCORES: &str = "scores.tsv";
pub const SETTINGS: &str = "settings.toml";
pub const STUDY: &str = "study.toml";
pub const SUMMARY: &str = "summary.json";
pub const SURVIVAL: &str = "survival.tsv";
pub const TUNING: &str = "tuning.tsv";
pub const VARIANCE: &str = "variance.tsv";
pub const VIEW_CONTRIBUTIONS: &str = "view_contributions.tsv";

pub fn of_check() -> Vec<String> {
    with_summary(&[CHECK])
}

pub fn of_pack(settings: &Settings) -> Vec<String> {
    let views = settings.views.keys().enumerate().flat_map(|(index, name)| packed_view(index, name));
    views.chain([STUDY, SUMMARY].map(String::from)).chain((0..settings.clinical.len()).map(packed_table)).collect()
}

pub fn of_train(settings: &Settings) -> Vec<String> {
    let survival = (!settings.survival.is_empty()).then(|| SURVIVAL.into());
    of_predict()
        .into_iter()
        .chain([FEATURES, HISTORY, TUNING].map(String::from))
        .chain(survival)
        .chain(model())
        .collect()
}

pub fn of_predict() -> Vec<String> {
    with_summary(&[PREDICTIONS, EMBEDDINGS, COVERAGE, SCORES, REPORT])
}

pub fn of_cross_validate() -> Vec<String> {
    with_summary(&[SCORES, PREDICTIONS, COVERAGE, REPORT, COMPARISON, BASELINE_PREDICTIONS])
}

pub fn of_explain() -> Vec<String> {
    let of_samples = [CLUSTERS, ASSOCIATIONS, SAMPLE_ATTRIBUTIONS, VIEW_CONTRIBUTIONS];
    with_summary(
        &[[REPORT, IMPUTATION].as_slice(), &of_samples, &[ATTRIBUTIONS, FEATURE_EMBEDDINGS, FEATURE_EDGES]].concat(),
    )
}

pub fn of_factor() -> Vec<String> {
    with_summary(&[SCORES, COVERAGE, REPORT, LOADINGS, VARIANCE]).into_iter().chain(model()).collect()
}

pub fn of_jive() -> Vec<String> {
    of_factor().into_iter().chain([RANK_TESTS, LINKS].map(String::from)).collect()
}

fn with_summary(names: &[&str]) -> Vec<String> {
    [SUMMARY, SETTINGS].iter().chain(names).map(|&name| name.into()).collect()
}

fn model() -> [String; 2] {
    FOLDER_FILES.map(|name| format!("{MODEL}/{name}"))
}

/// The store's, the network's and that of the features' genes.
pub(crate) fn packed_view(index: usize, view: &str) -> [String; 3] {
    let stem = stem(index, view);
    [format!("{stem}.polyome"), format!("{stem}_network.tsv"), format!("{stem}_genes.tsv")]
}

pub(crate) fn packed_table(index: usize) -> String {
    if index == 0 { "clinical.tsv".into() } else { format!("clinical_{}.tsv", index + 1) }
}

/// The start of a file's name for the view or group of this number: its name, if any file system would take that.
pub(crate) fn stem(index: usize, name: &str) -> String {
    let is_plain = name.len() < 100 && name.chars().all(|letter| letter.is_alphanumeric() || "_-".contains(letter));
    if is_plain { name.into() } else { format!("view.{index}") }
}
