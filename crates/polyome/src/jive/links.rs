//! Pairs of features from different views, such as a miRNA and its target, that load on one joint component.

use std::path::Path;

use itertools::Itertools;
use polyome_cohort::read_links;
use polyome_jive::Fit;
use polyome_mae::{Error, Result};
use polyome_report::{Figure, Report};
use polyome_torch::{Precision, to_vec, unit_columns};
use tch::Tensor;

use crate::{RowNames, decomposition::DenseCohort, results::TableWriter};

const DRAWN_COMPONENTS: usize = 4;
const DRAWN_LINKS: usize = 30;

pub struct Links {
    /// Each feature of the fit, with its view.
    pub features: RowNames,
    /// For each joint component: its name, and the pairs that both load on it, the strongest first.
    pub components: Vec<(String, Vec<LinkedPair>)>,
    pairs: Vec<[usize; 2]>,
}

pub struct LinkedPair {
    /// Places among the features.
    pub ends: [usize; 2],
    /// With each view's scaled to length 1, so that views compare.
    pub loadings: [f64; 2],
}

impl LinkedPair {
    fn strength(&self) -> f64 {
        (self.loadings[0] * self.loadings[1]).abs()
    }
}

impl Links {
    pub(super) fn read(path: &Path, dense: &DenseCohort) -> Result<Self> {
        let features = dense.features();
        let pairs = read_links(path, &features.names.iter().map(|names| names[0].as_str()).collect_vec())?;
        let pairs = pairs.into_iter().map(|(a, b)| [a as usize, b as usize]);
        let pairs = pairs.filter(|&[a, b]| features.names[a][1] != features.names[b][1]).collect_vec();
        if pairs.is_empty() {
            return Err(Error::Input(format!("{}: no line joins features of two different views", path.display())));
        }
        Ok(Self { features, components: vec![], pairs })
    }

    pub(super) fn find_loadings(&mut self, fit: &Fit, components: &[String], report: &mut Report) {
        let all = Tensor::cat(&fit.loadings.iter().map(|loadings| unit_columns(loadings).0).collect_vec(), 0);
        for (number, component) in (0..).zip(components).take(fit.parts[0].rank) {
            let loadings = to_vec(&all.select(1, number));
            let pairs = self.pairs.iter().map(|&ends| LinkedPair { ends, loadings: ends.map(|end| loadings[end]) });
            let pairs =
                pairs.filter(|pair| pair.strength() > 0.0).sorted_by(|a, b| b.strength().total_cmp(&a.strength()));
            self.components.push((component.clone(), pairs.collect()));
        }
        for (component, pairs) in self.components.iter().take(DRAWN_COMPONENTS).filter(|(_, pairs)| !pairs.is_empty()) {
            let drawn = &pairs[..pairs.len().min(DRAWN_LINKS)];
            let caption = format!(
                "{component}: the strongest {} of the {} linked pairs that both load on it.",
                drawn.len(),
                pairs.len()
            );
            report.figure("Linked features", caption, self.figure(drawn));
        }
    }

    fn figure(&self, pairs: &[LinkedPair]) -> Figure {
        let names = &self.features.names;
        let sides = [0, 1].map(|side| {
            let ends = pairs.iter().map(|pair| (pair.ends[side], pair.loadings[side]));
            ends.unique_by(|(end, _)| *end).sorted_by(|a, b| b.1.total_cmp(&a.1)).collect_vec()
        });
        let titles = sides.each_ref().map(|ends| ends.iter().map(|&(end, _)| &names[end][1]).unique().join(", "));
        let named = sides
            .each_ref()
            .map(|ends| ends.iter().map(|&(end, loading)| (names[end][0].clone(), loading)).collect_vec());
        let place = |side: usize, pair: &LinkedPair| {
            sides[side].iter().position(|&(end, _)| end == pair.ends[side]).unwrap_or_default()
        };
        let lines = pairs.iter().map(|pair| (place(0, pair), place(1, pair))).collect_vec();
        Figure::linked([(&titles[0], &named[0]), (&titles[1], &named[1])], &lines)
    }

    pub(super) fn write(&self, path: &Path) -> Result<()> {
        let header = ["feature", "view", "partner", "partner_view", "component", "loading", "partner_loading"];
        let mut table = TableWriter::create(path, &header, Precision::F32)?;
        for (component, pairs) in &self.components {
            for LinkedPair { ends, loadings } in pairs {
                let texts = ends.iter().flat_map(|&end| &self.features.names[end]).chain([component]);
                table.row(&texts.collect_vec(), *loadings)?;
            }
        }
        table.finish()
    }
}
