//! PCA or NMF of the views side by side.

mod page;

use std::path::Path;

use itertools::Itertools;
use polyome_cohort::Transform;
use polyome_jive::{Data, DenseView, Jive, Nmf, Part, Penalty, Projector, Smoothing};
use polyome_mae::{Error, Result};
use polyome_torch::{Compute, Precision, unit_columns};
use serde_json::json;
use tch::Tensor;

use crate::{
    Factors, NamedMatrix, Overview, Projection, RowNames, Runner, Save,
    decomposition::{DenseCohort, variance},
    settings::refuse_broken_rules,
};
use page::Page;

const GREATEST_WEIGHT: f64 = 1e6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FactorMethod {
    Pca,
    Nmf,
}

#[derive(Clone, Debug)]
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

impl FactorOptions {
    /// Without penalties.
    pub fn new(method: FactorMethod, rank: usize) -> Self {
        Self { method, rank, l1: 0.0, l2: 0.0, smoothing: 0.0 }
    }

    fn check(&self) -> Result<()> {
        let weights = [("l1", self.l1), ("l2", self.l2), ("smoothing", self.smoothing)].map(|(name, weight)| {
            ((0.0..=GREATEST_WEIGHT).contains(&weight), format!("--{name} must be from 0 to a million"))
        });
        refuse_broken_rules([(self.rank > 0, "--rank must be 1 or more".into())].into_iter().chain(weights))
    }

    fn penalties(&self, views: &[DenseView], compute: &Compute) -> Result<Vec<Penalty>> {
        let penalty = |view: &DenseView| {
            let network = view.network.as_ref().filter(|network| self.smoothing > 0.0 && network.edge_count() > 0);
            let smoothing = network.map(|network| Smoothing::new(&network.laplacian(), self.smoothing, compute));
            // A view has norm 1, so a typical feature has this length.
            Penalty { l1: self.l1 / (view.preprocessing.inputs().len() as f64).sqrt(), l2: self.l2, smoothing }
        };
        let penalties = views.iter().map(penalty).collect_vec();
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
        let FactorOptions { method, rank, l1, l2, smoothing } = *options;
        let is_pca = method == FactorMethod::Pca;
        let (dense, mut matrices) = DenseCohort::read(&self)?;
        if !is_pca {
            dense.views.iter().zip(&mut matrices).try_for_each(|(view, matrix)| make_non_negative(view, matrix))?;
        }
        let (mut data, scalings): (Vec<_>, Vec<_>) =
            matrices.into_iter().map(|matrix| Data::new(matrix, is_pca)).unzip();
        let parts = [Part { views: (0..data.len()).collect(), rank }];
        let (room, needed) = Jive::default().room(&data, &parts);
        if needed > room {
            return Err(Error::Input(format!("--rank can be at most {room} for this data")));
        }
        let penalties = options.penalties(&dense.views, &Compute::new(self.device.device, Precision::F64))?;
        let fit = match method {
            FactorMethod::Pca if l1 + l2 + smoothing == 0.0 => Jive::default().fit(&mut data, &parts),
            FactorMethod::Pca => Jive { penalties, ..Jive::default() }.fit(&mut data, &parts),
            FactorMethod::Nmf => Nmf { rank, penalties, seed: self.settings.seed }.fit(&mut data),
        };

        let (loadings, lengths) = unit_columns(&fit.unscaled_loadings(&scalings));
        let scores = &fit.scores * &lengths;
        let shares = data.iter().enumerate().map(|(index, data)| fit.shares(data, index)).collect_vec();
        let components = (1..=rank).map(|number| format!("factor_{number}")).collect_vec();
        dense.warn_of_doubts(fit.converged, &components, &scores, &self.log);
        let page = Page { options, dense: &dense, components: &components, log: &self.log };
        let report = page.report(&shares, &scores, &Tensor::cat(&fit.loadings, 0));
        let mut summary = json!({
            "views": dense.sizes,
            "method": if is_pca { "pca" } else { "nmf" },
            "rank": rank,
            "options": {"l1": l1, "l2": l2, "smoothing": smoothing},
            "converged": fit.converged,
        });
        for (view, shares) in dense.views.iter().zip(&shares) {
            summary["variance"][&view.name] = json!({"explained": 1.0 - shares.residual, "residual": shares.residual});
        }
        let projector = is_pca.then(|| Projector::new(&components, &dense.views, &data, &scalings, &fit, &lengths));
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

fn make_non_negative(view: &DenseView, matrix: &mut Tensor) -> Result<()> {
    // Normal scores have no zero of their own, so they count from each feature's lowest.
    if view.preprocessing.transformer.transform == Transform::Rank {
        *matrix -= matrix.nan_to_num(f64::from(f32::MAX), None, None).amin(0, true);
    }
    if matrix.lt(0.0).any().int64_value(&[]) == 1 {
        let name = &view.name;
        return Err(Error::Input(format!("view {name} has negative values, which NMF cannot fit. Use --method pca")));
    }
    Ok(())
}

impl Save for Factorization {
    fn overview(&self) -> &Overview {
        &self.overview
    }

    fn write_tables(&self, folder: &Path) -> Result<()> {
        self.factors.write(folder)
    }
}
