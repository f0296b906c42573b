//! The settings that decide a fit's result. docs/settings.md describes each.

use polyome_torch::Precision;
use serde::{Deserialize, Serialize};

const WIDEST_LAYER: usize = 8192;
const MOST_LAYERS: usize = 32;
const LARGEST_BATCH: usize = 16384;
const MOST_STEPS: u64 = 10_000_000;
/// The default length of a fit is the longer of these.
const LEAST_STEPS: u64 = 200;
const EPOCHS: u64 = 20;

#[derive(Clone, Debug, Default)]
pub struct FitSettings {
    pub seed: u64,
    pub precision: Precision,
    pub model: ModelSettings,
    pub loss: LossSettings,
    pub train: TrainSettings,
    /// For a control: each network is replaced with a random one of the same degrees.
    pub is_rewired: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fusion {
    Sum,
    Concat,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelSettings {
    pub hidden: Vec<usize>,
    pub latent: usize,
    pub fusion: Fusion,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LossSettings {
    pub reconstruction: f64,
    pub network: f64,
    pub similarity: f64,
    pub mutual_information: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TrainSettings {
    /// Or 0, to go by the size of the cohort.
    pub steps: u64,
    pub batch_size: usize,
    pub learning_rate: f64,
    pub weight_decay: f64,
    pub noise: f64,
    pub view_dropout: f64,
    pub feature_weighting: bool,
    pub tune: bool,
}

impl Default for ModelSettings {
    fn default() -> Self {
        Self { hidden: vec![128], latent: 64, fusion: Fusion::Sum }
    }
}

impl Default for LossSettings {
    fn default() -> Self {
        Self { reconstruction: 3.0, network: 3.0, similarity: 0.01, mutual_information: 0.0 }
    }
}

impl Default for TrainSettings {
    fn default() -> Self {
        Self {
            steps: 0,
            batch_size: 256,
            learning_rate: 0.003,
            weight_decay: 0.01,
            noise: 6.0,
            view_dropout: 0.4,
            feature_weighting: true,
            tune: true,
        }
    }
}

impl TrainSettings {
    pub fn steps_for(&self, training_rows: usize) -> u64 {
        if self.steps > 0 { self.steps } else { LEAST_STEPS.max(EPOCHS * (training_rows / self.batch_size) as u64) }
    }
}

impl FitSettings {
    /// Everything that is out of range.
    pub fn problems(&self) -> Vec<String> {
        let Self { model, loss, train, .. } = self;
        let is_width = |width: &usize| (1..=WIDEST_LAYER).contains(width);
        let weights = [
            ("loss.reconstruction", loss.reconstruction),
            ("loss.network", loss.network),
            ("loss.similarity", loss.similarity),
            ("loss.mutual_information", loss.mutual_information),
            ("train.weight_decay", train.weight_decay),
            ("train.noise", train.noise),
        ];
        let weights =
            weights.map(|(key, value)| (value.is_finite() && value >= 0.0, format!("{key} must be 0 or more")));
        let rules = [
            (model.hidden.iter().all(is_width), format!("each of model.hidden must be from 1 to {WIDEST_LAYER}")),
            (model.hidden.len() <= MOST_LAYERS, format!("model.hidden can have at most {MOST_LAYERS} layers")),
            (is_width(&model.latent), format!("model.latent must be from 1 to {WIDEST_LAYER}")),
            (train.steps <= MOST_STEPS, format!("train.steps must be at most {MOST_STEPS}")),
            (
                (1..=LARGEST_BATCH).contains(&train.batch_size),
                format!("train.batch_size must be from 1 to {LARGEST_BATCH}"),
            ),
            (
                train.learning_rate.is_finite() && train.learning_rate > 0.0,
                "train.learning_rate must be above 0".into(),
            ),
            ((0.0..1.0).contains(&train.view_dropout), "train.view_dropout must be from 0 to below 1".into()),
        ];
        broken_rules(rules.into_iter().chain(weights))
    }
}

/// Each rule says whether it holds, and what is wrong if not.
pub fn broken_rules(rules: impl IntoIterator<Item = (bool, impl Into<String>)>) -> Vec<String> {
    rules.into_iter().filter(|(holds, _)| !holds).map(|(_, problem)| problem.into()).collect()
}
