//! Non-negative matrix factorization, by exact updates of one component at a time (HALS).
//!
//! It minimises the sum of `|X_i - Q L_i'|^2` and the views' penalties, over `L_i >= 0` and `Q >= 0` whose columns have
//! length 1, so that the penalties mean what they do in PCA.

use polyome_cohort::{Result, seed::Seed};
use tch::Tensor;

use crate::{
    Fit, Jive, Part, Penalty, Views,
    algebra::{inner, total, uniform},
};

const MOST_SWEEPS: usize = 10_000;
/// The objective has local minima, so several starts are tried for a few sweeps, and the best goes on.
const RANDOM_STARTS: u64 = 3;
const TRIAL_TOLERANCE: f64 = 3e-4;
/// The fall in a sweep, as a share of the objective, at which a fit has converged.
const TOLERANCE: f64 = 1e-7;

pub struct Nmf {
    pub rank: usize,
    /// For each view.
    pub penalties: Vec<Penalty>,
    pub seed: u64,
}

impl Nmf {
    /// The views are non-negative and not centred.
    pub fn fit(&self, views: &mut Views) -> Result<Fit> {
        let parts = [Part { views: (0..views.count()).collect(), rank: self.rank }];
        let leading = Jive { tolerance: 1e-3, ..Jive::default() }.fit(views, &parts)?;
        let rows = views.rows() as i64;
        let rank = self.rank as i64;
        let device = leading.scores.device();
        // From the singular vectors' positive parts, with and without a floor, and at random.
        let random = (0..RANDOM_STARTS)
            .map(|number| uniform(Seed(self.seed).numbered(number), rows, rank, device).pow_tensor_scalar(3));
        let starts =
            [0.0, 0.5].map(|floor| leading.scores.clamp_min(floor / (rows as f64).sqrt())).into_iter().chain(random);
        let trial = |start: Tensor| {
            let scores = polyome_torch::unit_columns(&start).0;
            let loadings = views.project_all(&scores)?.iter().map(|own| own.clamp_min(0.0) / rank).collect();
            let mut fit = Fit { parts: parts.to_vec(), scores, loadings, l1: vec![], converged: false };
            Ok((self.descend(views, &mut fit, TRIAL_TOLERANCE)?, fit))
        };
        let trials = starts.map(trial).collect::<Result<Vec<_>>>()?;
        let (_, mut best) = trials.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a start");
        self.descend(views, &mut best, TOLERANCE)?;
        best.orient(false);
        Ok(best)
    }

    /// Returns the objective.
    fn descend(&self, views: &mut Views, fit: &mut Fit, tolerance: f64) -> Result<f64> {
        let mut objective = f64::INFINITY;
        // Changes under this are rounding.
        let floor = if views.is_in_f64() { 1e-14 } else { 1e-7 };
        let factors =
            |fit: &Fit| fit.loadings.iter().chain([&fit.scores]).map(Tensor::shallow_clone).collect::<Vec<_>>();
        let (mut previous, mut run): (Vec<_>, f64) = (factors(fit).iter().map(Tensor::copy).collect(), 0.0);
        for _ in 0..MOST_SWEEPS {
            // Each sweep starts ahead of the last, as in the JIVE solver, until the objective rises.
            for (mut factor, previous) in factors(fit).into_iter().zip(&mut previous) {
                let ahead = factor.lerp(previous, -run / (run + 3.0)).clamp_min(0.0);
                previous.copy_(&factor);
                factor.copy_(&ahead);
            }
            views.fill(|view, _| [&fit.scores, &fit.loadings[view]].map(Tensor::shallow_clone))?;
            update_scores(views, fit)?;
            let before = std::mem::replace(&mut objective, self.update_loadings(views, fit)?);
            let has_stalled = before - objective <= tolerance * objective + floor;
            (fit.converged, run) = (has_stalled && run == 0.0, if has_stalled { 0.0 } else { run + 1.0 });
            if fit.converged {
                break;
            }
        }
        Ok(objective)
    }

    /// Returns the objective.
    fn update_loadings(&self, views: &mut Views, fit: &Fit) -> Result<f64> {
        let overlaps = fit.scores.tr().mm(&fit.scores);
        let update = |(projected, loadings, penalty): (Tensor, &Tensor, &Penalty)| {
            for (component, mut column) in (0..).zip(loadings.split(1, 1)) {
                let target =
                    projected.narrow(1, component, 1) - loadings.mm(&overlaps.narrow(1, component, 1)) + &column;
                column
                    .copy_(&penalty.descend(&column, &target, &overlaps.get(component).get(component)).clamp_min(0.0));
            }
            inner(loadings, &(projected * 2.0 - loadings.mm(&overlaps))) - penalty.of(loadings)
        };
        let gain: f64 =
            itertools::izip!(views.project_all(&fit.scores)?, &fit.loadings, &self.penalties).map(update).sum();
        Ok(views.summaries.iter().map(|view| view.energy).sum::<f64>() - gain)
    }
}

fn update_scores(views: &mut Views, fit: &Fit) -> Result<()> {
    let pull = total(views.times(&fit.loadings)?);
    let overlaps = total(fit.loadings.iter().map(|loadings| loadings.tr().mm(loadings)));
    let others = &overlaps - overlaps.diag(0).diag(0);
    for (component, mut column) in (0..).zip(fit.scores.split(1, 1)) {
        // The addend keeps a component that has died from becoming 0 / 0.
        let target =
            (pull.narrow(1, component, 1) - fit.scores.mm(&others.narrow(1, component, 1))).clamp_min(0.0) + 1e-100;
        column.copy_(&(&target / target.norm()));
    }
    Ok(())
}
