//! Pairs of features from different views, such as a miRNA and its target, that load on one joint component.

use std::path::Path;

use itertools::Itertools;
use polyome_cohort::read_links;
use polyome_jive::Fit;
use polyome_mae::{Error, Result};
use polyome_report::{Figure, Report};
use polyome_torch::{Precision, to_vec};
use tch::Tensor;

use crate::{
    decomposition::Dense,
    output::{Labels, TableWriter},
};

pub const LINKS: &str = "links.tsv";
const DRAWN_COMPONENTS: i64 = 4;
const DRAWN_LINKS: usize = 30;

pub struct Links {
    /// Each feature of the fit, and its view.
    features: Vec<Vec<String>>,
    pairs: Vec<[usize; 2]>,
}

impl Links {
    pub fn read(path: &Path, dense: &Dense) -> Result<Self> {
        let features = Labels::features(&dense.views).rows;
        let pairs = read_links(path, &features.iter().map(|labels| labels[0].as_str()).collect_vec())?;
        let pairs = pairs
            .into_iter()
            .map(|(a, b)| [a as usize, b as usize])
            .filter(|[a, b]| features[*a][1] != features[*b][1])
            .collect_vec();
        if pairs.is_empty() {
            return Err(Error::Input(format!("{}: no line joins features of two different views", path.display())));
        }
        Ok(Self { features, pairs })
    }

    /// Each view's loadings are scaled to length 1, so that views compare.
    pub fn write(&self, folder: &Path, fit: &Fit, components: &[String], report: &mut Report) -> Result<()> {
        let unit = |loadings: &Tensor| loadings / loadings.norm_scalaropt_dim(2, 0, true).clamp_min(1e-300);
        let all = Tensor::cat(&fit.loadings.iter().map(unit).collect_vec(), 0);
        let header = ["feature", "view", "partner", "partner_view", "component", "loading", "partner_loading"];
        let mut table = TableWriter::create(&folder.join(LINKS), &header, Precision::F32)?;
        for (number, component) in (0..).zip(components).take(fit.parts[0].rank) {
            let loadings = to_vec(&all.select(1, number));
            let strength = |[a, b]: &[usize; 2]| (loadings[*a] * loadings[*b]).abs();
            let pairs = self
                .pairs
                .iter()
                .filter(|pair| strength(pair) > 0.0)
                .sorted_by(|a, b| strength(b).total_cmp(&strength(a)))
                .collect_vec();
            for &&[a, b] in &pairs {
                table.row(
                    &self.features[a].iter().chain(&self.features[b]).chain([component]).collect_vec(),
                    [loadings[a], loadings[b]],
                )?;
            }
            let drawn = &pairs[..pairs.len().min(DRAWN_LINKS)];
            if number < DRAWN_COMPONENTS && !drawn.is_empty() {
                let ends = [0, 1].map(|side| {
                    drawn
                        .iter()
                        .map(|pair| pair[side])
                        .unique()
                        .sorted_by(|&a, &b| loadings[b].total_cmp(&loadings[a]))
                        .collect_vec()
                });
                let titles =
                    ends.each_ref().map(|ends| ends.iter().map(|&end| &self.features[end][1]).unique().join(", "));
                let named = ends
                    .each_ref()
                    .map(|ends| ends.iter().map(|&end| (self.features[end][0].clone(), loadings[end])).collect_vec());
                let place = |side: usize, pair: &[usize; 2]| {
                    ends[side].iter().position(|&end| end == pair[side]).unwrap_or_default()
                };
                let figure = Figure::linked(
                    [(&titles[0], &named[0]), (&titles[1], &named[1])],
                    &drawn.iter().map(|pair| (place(0, pair), place(1, pair))).collect_vec(),
                );
                let caption = format!(
                    "{component}: the strongest {} of the {} linked pairs that both load on it.",
                    drawn.len(),
                    pairs.len()
                );
                report.figure("Linked features", caption, figure);
            }
        }
        table.finish()
    }
}
