//! PCA or NMF of the views side by side.

mod page;

use std::path::Path;

use itertools::Itertools;
use polyome_cohort::{Network, Transform, ViewSource};
use polyome_jive::{DenseView, Jive, Nmf, Origin, Part, Penalty, Projector, Smoothing};
use polyome_mae::{Error, Result};
use polyome_torch::{Compute, Precision, unit_columns};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tch::Tensor;

use crate::{
    Factors, NamedMatrix, Overview, Projection, RowNames, Runner, Save,
    decomposition::{DenseCohort, Remote, variance},
    settings::refuse_broken_rules,
};
use page::Page;

const GREATEST_WEIGHT: f64 = 1e6;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum FactorMethod {
    Pca,
    Nmf,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FactorOptions {
    pub method: FactorMethod,
    /// The number of factors.
    pub rank: usize,
    /// Zeroes loadings under this share of a typical feature's size, and shrinks the rest.
    pub l1: f64,
    /// Shrinks the loadings by `1 / (1 + l2)`.
    pub l2: f64,
    /// Draws linked features' loadings together. At 1, a feature's neighbours count as much as its data.
    pub smoothing: f64,
}

/// The result of [`factor`](crate::factor()). The loadings have length 1, and the scores the data's units.
pub struct Factorization {
    pub factors: Factors,
    pub overview: Overview,
}

impl FactorMethod {
    fn origin(self, view: &DenseView) -> Origin {
        match (self, view.preprocessing.transformer.transform) {
            (Self::Pca, _) => Origin::Mean,
            // Normal scores have no zero of their own.
            (Self::Nmf, Transform::Rank) => Origin::Lowest,
            (Self::Nmf, _) => Origin::Zero,
        }
    }
}

impl FactorOptions {
    /// Without penalties.
    pub fn new(method: FactorMethod, rank: usize) -> Self {
        Self { method, rank, l1: 0.0, l2: 0.0, smoothing: 0.0 }
    }

    pub(crate) fn check(&self) -> Result<()> {
        let weights = [("l1", self.l1), ("l2", self.l2), ("smoothing", self.smoothing)].map(|(name, weight)| {
            ((0.0..=GREATEST_WEIGHT).contains(&weight), format!("--{name} must be from 0 to a million"))
        });
        refuse_broken_rules([(self.rank > 0, "--rank must be 1 or more".into())].into_iter().chain(weights))
    }

    fn penalties(&self, views: &[DenseView], sources: &[ViewSource], compute: &Compute) -> Result<Vec<Penalty>> {
        let penalty = |(view, source): (&DenseView, _)| {
            let network = if self.smoothing > 0.0 { Network::read(source, &view.features)? } else { None };
            let network = network.map(|all| all.among(view.preprocessing.inputs())).filter(|own| own.edge_count() > 0);
            let smoothing = network.map(|network| Smoothing::new(&network.laplacian(), self.smoothing, compute));
            // A view has norm 1, so a typical feature has this length.
            Ok(Penalty { l1: self.l1 / (view.preprocessing.inputs().len() as f64).sqrt(), l2: self.l2, smoothing })
        };
        let penalties = views.iter().zip(sources).map(penalty).collect::<Result<Vec<_>>>()?;
        if self.smoothing > 0.0 && penalties.iter().all(|penalty| penalty.smoothing.is_none()) {
            return Err(Error::Input("--smoothing needs a network. Add --network NAME=FILE".into()));
        }
        Ok(penalties)
    }
}

impl Runner<'_> {
    /// See [`factor`](crate::factor()).
    pub fn factor(self, options: &FactorOptions) -> Result<Factorization> {
        options.check()?;
        self.factor_on(None, options)
    }

    pub(crate) fn factor_on(&self, remote: Option<Remote>, options: &FactorOptions) -> Result<Factorization> {
        let FactorOptions { method, rank, l1, l2, smoothing } = *options;
        let is_pca = method == FactorMethod::Pca;
        let (dense, sliced) = DenseCohort::read(self, remote)?;
        let (mut data, scalings) = sliced.standardised(|view| method.origin(&dense.views[view]))?;
        if let Some(view) = data.summaries.iter().position(|view| view.has_negatives) {
            let name = &dense.views[view].name;
            return Err(Error::Input(format!(
                "view {name} has negative values, which NMF cannot fit. Use --method pca"
            )));
        }
        let parts = [Part { views: (0..data.count()).collect(), rank }];
        let (room, needed) = Jive::default().room(&data, &parts);
        if needed > room {
            return Err(Error::Input(format!("--rank can be at most {room} for this data")));
        }
        let penalties = options.penalties(
            &dense.views,
            &self.settings.sources(),
            &Compute::new(self.device.device, Precision::F64),
        )?;
        let fit = match method {
            FactorMethod::Pca if l1 + l2 + smoothing == 0.0 => Jive::default().fit(&mut data, &parts),
            FactorMethod::Pca => Jive { penalties, ..Jive::default() }.fit(&mut data, &parts),
            FactorMethod::Nmf => Nmf { rank, penalties, seed: self.settings.seed }.fit(&mut data),
        }?;

        let (loadings, lengths) = unit_columns(&fit.unscaled_loadings(&scalings));
        let scores = &fit.scores * &lengths;
        let shares = fit.shares(&mut data)?;
        let components = (1..=rank).map(|number| format!("factor_{number}")).collect_vec();
        dense.warn_of_doubts(fit.converged, &components, &scores, &self.log);
        let page = Page { options, dense: &dense, components: &components, log: &self.log };
        let report = page.report(&shares, &scores, &Tensor::cat(&fit.loadings, 0));
        let mut summary = json!({
            "views": dense.sizes,
            "layout": dense.layout,
            "method": if is_pca { "pca" } else { "nmf" },
            "rank": rank,
            "options": {"l1": l1, "l2": l2, "smoothing": smoothing},
            "converged": fit.converged,
        });
        for (view, shares) in dense.views.iter().zip(&shares) {
            summary["variance"][&view.name] = json!({"explained": 1.0 - shares.residual, "residual": shares.residual});
        }
        let projection = is_pca.then(|| polyome_jive::Projection::of(&fit, &mut data)).transpose()?;
        let projector = projection.map(|own| Projector::new(&components, &dense.views, &scalings, &own, &lengths));
        let factors = Factors {
            variance: variance(dense.view_names(), &components, &shares),
            scores: NamedMatrix::new(RowNames::of("sample", dense.samples()), components.clone(), scores),
            loadings: NamedMatrix::new(dense.features(), components, loadings),
            projection: projector.map(|projector| Projection { projector, folder: None }),
            converged: fit.converged,
            coverage: dense.coverage,
            precision: self.settings.precision,
        };
        Ok(Factorization { factors, overview: self.overview(summary, Some(report)) })
    }
}

impl Save for Factorization {
    fn overview(&self) -> &Overview {
        &self.overview
    }

    fn write_tables(&self, folder: &Path) -> Result<()> {
        self.factors.write(folder)
    }
}
