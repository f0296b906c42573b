//! A fit for given ranks: the solver, around it the choice of penalties, and then
//! one order and sign for the components.

use itertools::Itertools;
use polyome_cohort::{Result, seed::Seed};
use serde::{Deserialize, Serialize};
use tch::{Kind, Tensor};

use crate::{
    Penalty, Scaling, Views,
    algebra::{indices, polar, total, uniform},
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
    pub fn room(&self, views: &Views, parts: &[Part]) -> (usize, usize) {
        let joint = parts[0].rank;
        let others = parts[1..].iter().map(|part| part.rank);
        let needed = joint + if self.is_original { others.max().unwrap_or(0) } else { others.sum() };
        ((views.rows() - 1).min(views.features()), needed)
    }

    /// The ranks must have [room](Self::room). The views' missing cells are left filled.
    pub fn fit(&self, views: &mut Views, parts: &[Part]) -> Result<Fit> {
        let rank = parts.iter().map(|part| part.rank as i64).sum();
        let start = polar(&(uniform(Seed(0), views.rows() as i64, rank, views.device()) - 0.5));
        let start = if parts.len() == 1 { krylov::improved(views, &start)? } else { start };
        let mut fit = Fit { parts: parts.to_vec(), scores: start, loadings: vec![], l1: vec![], converged: false };
        // An earlier fit's filling must not steer this one.
        views.clear_filling()?;
        self.settle(views, &self.penalties, &mut fit)?;
        fit.orient(self.penalties.iter().all(|penalty| penalty.l1 == 0.0));
        if self.is_sparse {
            self.sparsify(views, &mut fit)?;
        }
        Ok(fit)
    }

    /// Solves from the fit's scores.
    fn settle(&self, views: &mut Views, penalties: &[Penalty], fit: &mut Fit) -> Result<()> {
        let tolerance = if views.is_in_f64() { self.tolerance } else { self.tolerance.max(1e-4) };
        (fit.scores, fit.converged) =
            Solver::new(views, &fit.parts, penalties, self.is_original).solve(&fit.scores, tolerance)?;
        fit.loadings = fit.project(views)?;
        fit.loadings.iter_mut().zip(penalties).for_each(|(own, penalty)| *own = penalty.loadings(own).0);
        Ok(())
    }

    fn sparsify(&self, views: &mut Views, fit: &mut Fit) -> Result<()> {
        for _ in 0..MOST_PENALTY_ROUNDS {
            let projected = fit.project(views)?;
            let penalties = projected.iter().zip(&views.summaries);
            let penalties = penalties.map(|(own, view)| Penalty::by_bic(own, view.energy, view.observed_cells));
            let penalties = penalties.collect_vec();
            if !fit.l1.is_empty()
                && fit.l1.iter().zip(&penalties).all(|(before, now)| (before - now.l1).abs() <= 0.01 * before)
            {
                break;
            }
            fit.l1 = penalties.iter().map(|penalty| penalty.l1).collect();
            self.settle(views, &penalties, fit)?;
        }
        fit.loadings =
            fit.project(views)?.iter().zip(&fit.loadings).map(|(all, sparse)| all * sparse.ne(0.0)).collect();
        fit.orient(false);
        Ok(())
    }
}

impl Fit {
    /// 1 for each component whose part `keep` accepts, else 0.
    pub fn mask(&self, keep: impl Fn(&Part) -> bool) -> Tensor {
        let mask = Tensor::zeros([self.scores.size()[1]], (Kind::Double, self.scores.device()));
        mask.index_fill(0, &indices(columns(&self.parts, keep), mask.device()), 1.0)
    }

    /// Each view's `X' Q` for the parts that have it, and zeros for the others.
    fn project(&self, views: &mut Views) -> Result<Vec<Tensor>> {
        let projected = views.project_all(&self.scores)?.into_iter().enumerate();
        Ok(projected.map(|(view, all)| all * self.mask(|part| part.views.contains(&view))).collect())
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

    /// Within each part: rotates to principal axes if that keeps the objective, sorts by variance, and makes each
    /// component's greatest score positive.
    pub(crate) fn orient(&mut self, may_rotate: bool) {
        let strengths = total(self.loadings.iter().map(|loadings| loadings.tr().mm(loadings)));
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
