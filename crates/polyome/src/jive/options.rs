//! Which form of JIVE to fit.

use std::path::PathBuf;

use polyome_mae::Result;
use serde::{Deserialize, Serialize};

use crate::settings::refuse_broken_rules;

/// The fewest that give a test at the 5% level.
const LEAST_PERMUTATIONS: usize = 20;
const MOST_PERMUTATIONS: usize = 100_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct JiveOptions {
    /// Of `joint`, of a view, or of a subset such as `mrna+mirna`. Other ranks are chosen by permutation.
    pub ranks: Vec<(String, usize)>,
    /// The original model, in which different views' individual scores need not be orthogonal.
    pub original: bool,
    /// Sparse loadings, with penalties chosen by BIC.
    pub sparse: bool,
    /// Also find components that only some of the views share.
    pub factorial: bool,
    /// Compare the groups of samples in this clinical column, instead of the views.
    pub horizontal: Option<String>,
    /// For each rank test.
    pub permutations: usize,
    /// A table of pairs of features, such as miRNAs and their targets, to look for in the joint loadings.
    pub links: Option<PathBuf>,
    /// Whether saving also writes the joint, individual and residual matrices.
    pub matrices: bool,
}

impl Default for JiveOptions {
    fn default() -> Self {
        Self {
            ranks: vec![],
            original: false,
            sparse: false,
            factorial: false,
            horizontal: None,
            permutations: 100,
            links: None,
            matrices: false,
        }
    }
}

impl JiveOptions {
    /// Says whether this form can run on workers, before any is started.
    pub fn check_for_workers(&self) -> Result<()> {
        self.check()?;
        let refusal = |flag| format!("{flag} needs whole views in one process. Leave out --workers");
        refuse_broken_rules([
            (self.horizontal.is_none(), refusal("--horizontal")),
            (!self.matrices, refusal("--matrices")),
        ])
    }

    pub(super) fn check(&self) -> Result<()> {
        refuse_broken_rules([
            (
                (LEAST_PERMUTATIONS..=MOST_PERMUTATIONS).contains(&self.permutations),
                format!("--permutations must be from {LEAST_PERMUTATIONS} to {MOST_PERMUTATIONS}"),
            ),
            (self.links.is_none() || self.horizontal.is_none(), "--links cannot be used with --horizontal".into()),
        ])
    }
}
