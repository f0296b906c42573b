//! The report of `factor`.

use itertools::Itertools;
use polyome_jive::Shares;
use polyome_report::{Figure, Report};
use polyome_torch::to_vec;
use tch::Tensor;

use super::{FactorMethod, FactorOptions};
use crate::{
    decomposition::DenseCohort,
    log::Log,
    pages::{columns_as_axes, methods::PROGRAM},
};

const SHOWN_SHARES: usize = 20;
const SHOWN_FACTORS: usize = 4;
const SHOWN_FEATURES: usize = 15;

pub struct Page<'a> {
    pub options: &'a FactorOptions,
    pub dense: &'a DenseCohort,
    pub components: &'a [String],
    pub log: &'a Log,
}

impl Page<'_> {
    /// `shares` are for each view. `loadings` are on the views as they were scaled, so that they compare.
    pub fn report(&self, shares: &[Shares], scores: &Tensor, loadings: &Tensor) -> Report {
        let FactorOptions { method, rank, l1, l2, smoothing } = self.options;
        let views = || self.dense.views.iter().zip(shares);
        let method = if *method == FactorMethod::Pca {
            "Principal component analysis"
        } else {
            "Non-negative matrix factorization"
        };
        let mut report = Report::new(method);
        let explained =
            views().map(|(view, shares)| format!("{:.1}% of {}", 100.0 * (1.0 - shares.residual), view.name));
        report.findings.push(format!("Rank {rank} explains {}.", explained.format(", ")));
        let shown = &self.components[..self.components.len().min(SHOWN_SHARES)];
        let series = views().map(|(view, own)| {
            (
                view.name.clone(),
                own.components[..shown.len()].iter().map(|share| 100.0 * share / shares.len() as f64).collect(),
            )
        });
        report.figure(
            "Variation",
            "What each factor explains. Every view counts the same.",
            Figure::stacked_bars("% of all variation", shown, series).wide(),
        );

        let axes = columns_as_axes(self.components.iter().cloned(), scores);
        self.dense.annotations.add_points(&mut report, "Scores", "The samples' scores.", &axes, &[]);
        self.dense.annotations.warn_of_artefacts(&axes, self.log);
        let features = self.dense.features().names;
        for (name, loadings) in self.components.iter().zip(loadings.unbind(1)).take(SHOWN_FACTORS) {
            let largest = features
                .iter()
                .zip(to_vec(&loadings))
                .k_largest_by(SHOWN_FEATURES, |a, b| a.1.abs().total_cmp(&b.1.abs()));
            let (names, values): (Vec<_>, Vec<_>) =
                largest.map(|(labels, value)| (format!("{} ({})", labels[0], labels[1]), value)).unzip();
            report.figure(
                "Top features",
                format!("The largest loadings of {name}."),
                Figure::stacked_bars("loading on the scaled view", &names, [(name.clone(), values)]),
            );
        }
        self.dense.annotations.add_cohort(&mut report);
        report.methods = self.dense.preprocessing_methods()
            + &format!(
                "{method} of rank {rank} was fitted in {PROGRAM} to the views side by side, each scaled to norm 1, with missing \
             values filled from the model. The loadings' L1, L2 and network penalties were {l1}, {l2} and {smoothing}."
            );
        report
    }
}
