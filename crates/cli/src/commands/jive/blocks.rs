//! The matrices that JIVE compares: views of the same samples, or groups of samples with the same features.

use std::path::Path;

use itertools::Itertools;
use polyome_cohort::{examples, read_labels};
use polyome_jive::{Data, Fit, Scaling};
use polyome_mae::{Error, Result};
use polyome_torch::Precision;
use tch::Tensor;

use crate::{
    decomposition::{Dense, tables::LOADINGS},
    output::{Labels, SCORES},
};

pub const JOINT: &str = "joint";
const LEAST_GROUP: usize = 3;
const MOST_GROUPS: usize = 64;

pub struct Blocks {
    pub names: Vec<String>,
    pub data: Vec<Data>,
    pub scalings: Vec<Scaling>,
    /// In horizontal JIVE, each group's samples.
    groups: Option<Vec<Vec<usize>>>,
}

impl Blocks {
    pub fn of_views(dense: &mut Dense) -> Result<Self> {
        if dense.views.len() < 2 {
            return Err(Error::Input(
                "JIVE needs two views, or --horizontal COLUMN. For one view there is `polyome factor`".into(),
            ));
        }
        let (data, scalings) = dense.matrices.drain(..).map(|matrix| Data::new(matrix, true)).unzip();
        Self { names: dense.views.iter().map(|view| view.name.clone()).collect(), data, scalings, groups: None }
            .checked()
    }

    /// Several views are put side by side, each scaled to the same norm.
    pub fn of_groups(dense: &mut Dense, column: &str) -> Result<Self> {
        let clinical = dense
            .clinical
            .as_ref()
            .ok_or_else(|| Error::Input("--horizontal names a column, so --clinical FILE is needed".into()))?;
        let labels = read_labels(clinical, column, &dense.samples)?;
        let members =
            labels.iter().enumerate().filter_map(|(sample, label)| Some((label.clone()?, sample))).into_group_map();
        let (names, groups): (Vec<_>, Vec<_>) = members.into_iter().sorted().unzip();
        if !(2..=MOST_GROUPS).contains(&names.len()) || groups.iter().any(|group| group.len() < LEAST_GROUP) {
            let sizes = examples(
                names
                    .iter()
                    .zip(&groups)
                    .sorted_by_key(|(_, group)| group.len())
                    .map(|(name, group)| format!("{name}: {}", group.len())),
            );
            return Err(Error::Input(format!(
                "--horizontal needs 2 to {MOST_GROUPS} groups of {LEAST_GROUP} or more samples, and column {column:?} has {sizes}"
            )));
        }
        if labels.contains(&None) {
            tracing::warn!(
                "left out the samples without a value in {column:?} ({})",
                labels.iter().filter(|label| label.is_none()).count()
            );
        }
        let several = dense.matrices.len() > 1;
        let equalise = |matrix: Tensor| if several { &matrix / Data::new(matrix.copy(), true).1.scale } else { matrix };
        let all = Tensor::cat(&dense.matrices.drain(..).map(equalise).collect_vec(), 1);
        let rows = |group: &Vec<usize>| {
            Tensor::from_slice(&group.iter().map(|&row| row as i64).collect_vec()).to_device(all.device())
        };
        let centred = groups.iter().map(|group| Data::new(all.index_select(0, &rows(group)), true));
        let (data, scalings) = centred.map(|(data, scaling)| (data.transposed(), scaling)).unzip();
        Self { names, data, scalings, groups: Some(groups) }.checked()
    }

    fn checked(self) -> Result<Self> {
        if self.names.iter().any(|name| name == JOINT) {
            Err(Error::Input(format!("{JOINT:?} is the name of the shared part. Use another")))
        } else {
            Ok(self)
        }
    }

    pub fn part_name(&self, views: &[usize]) -> String {
        if views.len() == self.names.len() {
            JOINT.into()
        } else {
            views.iter().map(|&view| &self.names[view]).join("+")
        }
    }

    /// A block's samples and features.
    pub fn axes(&self, index: usize, dense: &Dense) -> (Labels, Vec<String>) {
        let Some(groups) = &self.groups else {
            return (Labels::samples(&dense.samples), dense.views[index].kept_features().cloned().collect());
        };
        let name = |labels: Vec<String>| {
            if dense.views.len() > 1 { format!("{}:{}", labels[1], labels[0]) } else { labels[0].clone() }
        };
        (
            Labels::samples(groups[index].iter().map(|&sample| &dense.samples[sample])),
            Labels::features(&dense.views).rows.into_iter().map(name).collect(),
        )
    }

    pub fn is_horizontal(&self) -> bool {
        self.groups.is_some()
    }

    /// A row for each of the cohort's samples, with NaN for one that is in no group.
    pub fn scores_by_sample(&self, fit: &Fit, samples: usize) -> Tensor {
        let Some(groups) = &self.groups else { return fit.scores.shallow_clone() };
        let rows = Tensor::from_slice(&groups.iter().flatten().map(|&row| row as i64).collect_vec())
            .to_device(fit.scores.device());
        let own = self.own_side(fit);
        own.new_full([samples as i64, own.size()[1]], f64::NAN, (own.kind(), own.device())).index_copy(0, &rows, &own)
    }

    /// The blocks' loadings, one under the other, in the data's units.
    fn own_side(&self, fit: &Fit) -> Tensor {
        Tensor::cat(
            &fit.loadings.iter().zip(&self.scalings).map(|(loadings, scaling)| loadings * scaling.scale).collect_vec(),
            0,
        )
    }

    /// A block's matrix with samples as its rows.
    pub fn by_sample(&self, matrix: Tensor) -> Tensor {
        if self.groups.is_some() { matrix.tr() } else { matrix }
    }

    /// The side that the blocks share has columns of length 1, and the other is in the data's units.
    pub fn write_factors(
        &self,
        folder: &Path,
        dense: &Dense,
        fit: &Fit,
        components: &[String],
        precision: Precision,
    ) -> Result<()> {
        let own = self.own_side(fit);
        let (samples, scores, loadings) = match &self.groups {
            None => (Labels::samples(&dense.samples), &fit.scores, &own),
            Some(groups) => {
                let rows = groups.iter().zip(&self.names).flat_map(|(group, name)| {
                    group.iter().map(|&sample| vec![dense.samples[sample].clone(), name.clone()])
                });
                (Labels { header: vec!["sample", "group"], rows: rows.collect() }, &own, &fit.scores)
            }
        };
        samples.write(&folder.join(SCORES), components, scores, precision)?;
        Labels::features(&dense.views).write(&folder.join(LOADINGS), components, loadings, precision)
    }
}
