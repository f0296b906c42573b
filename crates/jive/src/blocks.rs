//! The matrices that JIVE compares: views of the same samples, or groups of samples with the same features.

use itertools::Itertools;
use polyome_cohort::{Error, Result, examples};
use tch::Tensor;

use crate::{Fit, Part, Scaling, Slice, SlicedViews, Views, algebra::indices};

pub const JOINT: &str = "joint";
const LEAST_GROUP: usize = 3;
const MOST_GROUPS: usize = 64;

pub struct Blocks {
    pub names: Vec<String>,
    pub scalings: Vec<Scaling>,
    /// In horizontal JIVE, each group's samples.
    pub groups: Option<Vec<Vec<usize>>>,
}

/// Whether all blocks share a part, some do, or one has it alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PartKind {
    Joint,
    Partial,
    Individual,
}

impl PartKind {
    pub fn name(self) -> &'static str {
        [JOINT, "partial", "individual"][self as usize]
    }
}

impl Blocks {
    pub fn of_views(names: Vec<String>, views: SlicedViews) -> Result<(Self, Views)> {
        if names.len() < 2 {
            return Err(Error::Input(
                "JIVE needs two views, or --horizontal COLUMN. For one view there is `polyome factor`".into(),
            ));
        }
        let (views, scalings) = views.centred()?;
        Ok((Self { names, scalings, groups: None }.checked()?, views))
    }

    /// By the `labels` that a clinical `column` gives the samples. Several views are put side by side, each scaled to
    /// the same norm. Each matrix has a row for each sample, and NaN for what is missing.
    pub fn of_groups(column: &str, labels: &[Option<String>], matrices: Vec<Tensor>) -> Result<(Self, Views<'static>)> {
        let members = labels.iter().enumerate().filter_map(|(sample, label)| Some((label.clone()?, sample)));
        let (names, groups): (Vec<_>, Vec<_>) = members.into_group_map().into_iter().sorted().unzip();
        if !(2..=MOST_GROUPS).contains(&names.len()) || groups.iter().any(|group| group.len() < LEAST_GROUP) {
            let by_size = names.iter().zip(&groups).sorted_by_key(|(_, group)| group.len());
            let sizes = examples(by_size.map(|(name, group)| format!("{name}: {}", group.len())));
            let needed = format!("2 to {MOST_GROUPS} groups of {LEAST_GROUP} or more samples");
            return Err(Error::Input(format!("--horizontal needs {needed}, and column {column:?} has {sizes}")));
        }
        let several = matrices.len() > 1;
        let norm =
            |matrix: &Tensor| SlicedViews::of_matrices(vec![matrix.copy()]).centred().map(|(_, own)| own[0].scale);
        let equalise = |matrix: Tensor| Ok(if several { &matrix / norm(&matrix)? } else { matrix });
        let all = Tensor::cat(&matrices.into_iter().map(equalise).collect::<Result<Vec<_>>>()?, 1);
        let rows_of = |group: &Vec<usize>| all.index_select(0, &indices(group.iter().copied(), all.device()));
        let (views, scalings) = Views::of_groups(groups.iter().map(rows_of))?;
        Ok((Self { names, scalings, groups: Some(groups) }.checked()?, views))
    }

    fn checked(self) -> Result<Self> {
        if self.names.iter().any(|name| name == JOINT) {
            Err(Error::Input(format!("{JOINT:?} is the name of the shared part. Use another")))
        } else {
            Ok(self)
        }
    }

    pub fn kind(&self, part: &Part) -> PartKind {
        match part.views.len() {
            count if count == self.names.len() => PartKind::Joint,
            1 => PartKind::Individual,
            _ => PartKind::Partial,
        }
    }

    /// The kinds of part that the fit has.
    pub fn kinds(&self, fit: &Fit) -> Vec<PartKind> {
        fit.parts.iter().map(|part| self.kind(part)).sorted().dedup().collect()
    }

    pub fn part_name(&self, views: &[usize]) -> String {
        if views.len() == self.names.len() {
            JOINT.into()
        } else {
            views.iter().map(|&view| &self.names[view]).join("+")
        }
    }

    /// A row for each of the cohort's samples, with NaN for one that is in no group.
    pub fn scores_by_sample(&self, fit: &Fit, samples: usize) -> Tensor {
        let Some(groups) = &self.groups else { return fit.scores.shallow_clone() };
        let own = fit.unscaled_loadings(&self.scalings);
        let rows = indices(groups.iter().flatten().copied(), own.device());
        own.new_full([samples as i64, own.size()[1]], f64::NAN, (own.kind(), own.device())).index_copy(0, &rows, &own)
    }

    /// One kind of variation in a block: samples x features, in the data's units and without the means.
    pub fn matrix(&self, fit: &Fit, block: usize, kind: PartKind) -> Tensor {
        self.in_units(block, fit.matrix(block, |part| self.kind(part) == kind))
    }

    /// The same for its residual. `whole` holds all of the block.
    pub fn residual(&self, fit: &Fit, block: usize, whole: &Slice) -> Tensor {
        self.in_units(block, whole.observed() - fit.matrix(block, |_| true))
    }

    fn in_units(&self, block: usize, matrix: Tensor) -> Tensor {
        (if self.groups.is_some() { matrix.tr() } else { matrix }) * self.scalings[block].scale
    }
}
