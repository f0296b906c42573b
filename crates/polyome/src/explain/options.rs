//! How much of a model to explain.

use polyome_mae::Result;

use crate::settings::refuse_broken_rules;

#[derive(Clone, Debug)]
pub struct ExplainOptions {
    /// The nearest samples that each one is linked to.
    pub neighbours: usize,
    /// By default the best of 2 to 10.
    pub clusters: Option<usize>,
    /// How many features count as the top ones, of a target and of each sample.
    pub top: usize,
    /// Each without a fifth of the training samples. They show how stable the top features are.
    pub refits: usize,
    /// Impute the views even if they have over 50 million cells.
    pub impute: bool,
    /// More survival times to test the clusters against, each as `TIME,EVENT`.
    pub survival: Vec<String>,
}

impl Default for ExplainOptions {
    fn default() -> Self {
        Self { neighbours: 15, clusters: None, top: 20, refits: 5, impute: false, survival: vec![] }
    }
}

impl ExplainOptions {
    pub(super) fn check(&self) -> Result<()> {
        let rules = [
            ((1..=200).contains(&self.neighbours), "--neighbours must be from 1 to 200"),
            (self.clusters.is_none_or(|count| (2..=100).contains(&count)), "--clusters must be from 2 to 100"),
            (self.top > 0, "--top must be 1 or more"),
            (self.refits <= 1000, "--refits must be at most 1000"),
            (self.survival.iter().all(|pair| pair.split(',').count() == 2), "--survival needs two columns, TIME,EVENT"),
        ];
        refuse_broken_rules(rules)
    }
}
