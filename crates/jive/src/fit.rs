//! A fit for given ranks: the solver, around it the choice of penalties, and then
//! one order and sign for the components.

use itertools::Itertools;
use polyome_cohort::seed::Seed;
use polyome_torch::to_vec;
use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

use crate::{
    Data, Penalty, Scaling,
    algebra::{bands, indices, inner, polar, uniform},
    krylov,
    solver::{Solver, columns},
};

const MOST_PENALTY_ROUNDS: usize = 10;

/// Components that some views share, and the others lack.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    pub views: Vec<usize>,
    pub rank: usize,
}

pub struct Jive {
    /// The parts must then be the joint one and each view's own, in that order.
    pub is_original: bool,
    /// Chooses an L1 penalty for each view, and reports unshrunk loadings on its support.
    pub is_sparse: bool,
    /// For each view, or none.
    pub penalties: Vec<Penalty>,
    /// How little a step may move the scores at the end.
    pub tolerance: f64,
}

pub struct Fit {
    pub parts: Vec<Part>,
    /// Rows x components, each of length 1, part after part.
    pub scores: Tensor,
    /// For each view, features x components, with zeros for the parts that lack it.
    pub loadings: Vec<Tensor>,
    /// For each view of a sparse fit.
    pub l1: Vec<f64>,
    pub converged: bool,
}

/// Of a view's observed sum of squares. They add up to 1.
pub struct Shares {
    pub components: Vec<f64>,
    pub residual: f64,
}

impl Default for Jive {
    fn default() -> Self {
        Self { is_original: false, is_sparse: false, penalties: Vec::new(), tolerance: 1e-8 }
    }
}

impl Part {
    /// The joint part, then each view's own.
    pub fn standard(joint: usize, individual: &[usize]) -> Vec<Self> {
        let own = individual.iter().enumerate().map(|(view, &rank)| Self { views: vec![view], rank });
        [Self { views: (0..individual.len()).collect(), rank: joint }].into_iter().chain(own).collect()
    }
}

impl Jive {
    /// The most components that can be orthogonal to one another, and how many these parts need to be.
    pub fn room(&self, views: &[Data], parts: &[Part]) -> (usize, usize) {
        let joint = parts[0].rank;
        let others = parts[1..].iter().map(|part| part.rank);
        let needed = joint + if self.is_original { others.max().unwrap_or(0) } else { others.sum() };
        ((views[0].rows() - 1).min(views.iter().map(Data::features).sum()), needed)
    }

    /// The ranks must have [room](Self::room). The views' missing cells are left filled.
    pub fn fit(&self, views: &mut [Data], parts: &[Part]) -> Fit {
        let rank = parts.iter().map(|part| part.rank as i64).sum();
        let device = views[0].matrix.device();
        let start = polar(&(uniform(Seed(0), views[0].rows() as i64, rank, device) - 0.5));
        let start = if parts.len() == 1 { krylov::improved(views, &start) } else { start };
        let mut fit = Fit { parts: parts.to_vec(), scores: start, loadings: vec![], l1: vec![], converged: false };
        // An earlier fit's filling must not steer this one.
        for view in views.iter_mut() {
            view.fill(&fit.scores, &Tensor::zeros([view.features() as i64, rank], (Kind::Double, device)));
        }
        self.settle(views, &self.penalties, &mut fit);
        fit.orient(self.penalties.iter().all(|penalty| penalty.l1 == 0.0));
        if self.is_sparse {
            self.sparsify(views, &mut fit);
        }
        fit
    }

    /// Solves from the fit's scores.
    fn settle(&self, views: &mut [Data], penalties: &[Penalty], fit: &mut Fit) {
        let tolerance = if views[0].matrix.kind() == Kind::Double { self.tolerance } else { self.tolerance.max(1e-4) };
        (fit.scores, fit.converged) =
            Solver::new(views, &fit.parts, penalties, self.is_original).solve(&fit.scores, tolerance);
        let loadings = |(index, view): (usize, &Data)| {
            let projected = fit.project(view, index);
            penalties.get(index).map_or_else(|| projected.shallow_clone(), |penalty| penalty.loadings(&projected).0)
        };
        fit.loadings = views.iter().enumerate().map(loadings).collect();
    }

    fn sparsify(&self, views: &mut [Data], fit: &mut Fit) {
        for _ in 0..MOST_PENALTY_ROUNDS {
            let choose = |(index, view): (usize, &Data)| {
                Penalty::by_bic(&fit.project(view, index), view.energy(), view.observed_cells())
            };
            let penalties = views.iter().enumerate().map(choose).collect_vec();
            if !fit.l1.is_empty()
                && fit.l1.iter().zip(&penalties).all(|(before, now)| (before - now.l1).abs() <= 0.01 * before)
            {
                break;
            }
            fit.l1 = penalties.iter().map(|penalty| penalty.l1).collect();
            self.settle(views, &penalties, fit);
        }
        fit.loadings = views
            .iter()
            .enumerate()
            .map(|(index, view)| fit.project(view, index) * fit.loadings[index].ne(0.0))
            .collect();
        fit.orient(false);
    }
}

impl Fit {
    /// 1 for each component whose part `keep` accepts, else 0.
    pub fn mask(&self, keep: impl Fn(&Part) -> bool) -> Tensor {
        let mask = Tensor::zeros([self.scores.size()[1]], (Kind::Double, self.scores.device()));
        mask.index_fill(0, &indices(columns(&self.parts, keep), mask.device()), 1.0)
    }

    /// `X' Q` for the parts that have the view, and zeros for the others.
    fn project(&self, data: &Data, view: usize) -> Tensor {
        data.project(&self.scores) * self.mask(|part| part.views.contains(&view))
    }

    /// The views' loadings, one under the other, in the data's units.
    pub fn unscaled_loadings(&self, scalings: &[Scaling]) -> Tensor {
        let unscaled = self.loadings.iter().zip(scalings).map(|(loadings, scaling)| loadings * scaling.scale);
        Tensor::cat(&unscaled.collect_vec(), 0)
    }

    /// The view's matrix, as the parts that `keep` accepts give it.
    pub fn matrix(&self, view: usize, keep: impl Fn(&Part) -> bool) -> Tensor {
        (&self.scores * self.mask(keep)).mm(&self.loadings[view].tr())
    }

    /// `data` is view number `view`.
    pub fn shares(&self, data: &Data, view: usize) -> Shares {
        let loadings = &self.loadings[view];
        let mut residual = 0.0;
        let mut energies = self.mask(|_| false);
        for (start, band) in bands(&data.matrix) {
            let scores = self.scores.narrow(0, start, band.size()[0]);
            let errors = data.masked(start, &band - scores.mm(&loadings.tr()), 0.0);
            residual += inner(&errors, &errors);
            let observed = data.masked(start, errors.ones_like(), 0.0);
            energies += (scores.square() * observed.mm(&loadings.square())).sum_dim_intlist(0, false, None);
        }
        // With missing cells or a penalty the components overlap a little, so they share what is explained.
        let energies = to_vec(&energies);
        let residual = f64::min(residual, 1.0);
        let total: f64 = energies.iter().sum();
        let residual = if total > 0.0 { residual } else { 1.0 };
        Shares {
            components: energies
                .iter()
                .map(|energy| (1.0 - residual) * energy / total.max(f64::MIN_POSITIVE))
                .collect(),
            residual,
        }
    }

    /// Within each part: rotates to principal axes if that keeps the objective, sorts by variance, and makes each
    /// component's greatest score positive.
    pub(crate) fn orient(&mut self, may_rotate: bool) {
        let strengths = self
            .loadings
            .iter()
            .map(|loadings| loadings.tr().mm(loadings))
            .reduce(|a, b| a + b)
            .expect("there is a view");
        let turn = strengths.zeros_like();
        let mut start = 0;
        for rank in self.parts.iter().map(|part| part.rank as i64).filter(|&rank| rank > 0) {
            let own = |matrix: &Tensor| matrix.narrow(0, start, rank).narrow(1, start, rank);
            let sorting = || {
                Tensor::eye(rank, (Kind::Double, turn.device()))
                    .index_select(1, &own(&strengths).diag(0).argsort_stable(true, 0, true))
            };
            let axes = if may_rotate { own(&strengths).linalg_eigh("L").1.flip(1) } else { sorting() };
            let scores = self.scores.narrow(1, start, rank).mm(&axes);
            let is_negative = scores.gather(0, &scores.abs().argmax(0, true), false).lt(0.0);
            own(&turn).copy_(&(axes * (is_negative.to_kind(Kind::Double) * -2.0 + 1.0)));
            start += rank;
        }
        self.scores = self.scores.mm(&turn);
        self.loadings.iter_mut().for_each(|loadings| *loadings = loadings.mm(&turn));
    }
}
