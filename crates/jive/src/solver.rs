//! Maximises the sum over views of `Tr(Q_i' X_i X_i' Q_i)`, where `Q_i` has the scores of the parts that have view `i`.
//!
//! In the default model all scores are orthonormal together, and a step is `Q <- polar(gradient)`. In the original
//! model individual scores are orthogonal only to the joint ones. Either step alone crawls, so it is taken from a
//! point ahead of the last (Nesterov's momentum), and the momentum is dropped whenever it overshoots.
//! Missing cells are filled anew at every step, from loadings that share the momentum.

use itertools::{Itertools, izip};
use polyome_cohort::Result;
use tch::Tensor;

use crate::{
    Part, Penalty, Request, Views,
    algebra::{indices, inner, polar, without},
    operation::{Operation, PRODUCT},
};

const MOST_STEPS: usize = 5000;
/// Keeps scores that explain nothing where they are, against the rounding that would otherwise steer them.
const INERTIA: f64 = 1e-6;

pub struct Solver<'a, 'v> {
    views: &'a mut Views<'v>,
    parts: &'a [Part],
    /// For each view, if there are any.
    penalties: &'a [Penalty],
    is_original: bool,
    /// For each view, its columns of the scores.
    own: Vec<Tensor>,
    /// Rows x components. A sample's scores on a part count only if it has one of the part's views.
    known: Tensor,
}

/// Scores, with each view's part of the gradient there.
struct Point {
    scores: Tensor,
    gradients: Vec<Tensor>,
    /// Those that fill a view's missing cells; empty for a complete view.
    loadings: Vec<Tensor>,
}

/// The columns of the scores that belong to the parts that `keep` accepts.
pub fn columns(parts: &[Part], keep: impl Fn(&Part) -> bool) -> impl Iterator<Item = usize> {
    parts.iter().flat_map(|part| std::iter::repeat_n(part, part.rank)).positions(keep)
}

impl<'a, 'v> Solver<'a, 'v> {
    pub fn new(views: &'a mut Views<'v>, parts: &'a [Part], penalties: &'a [Penalty], is_original: bool) -> Self {
        let rank = parts.iter().map(|part| part.rank as i64).sum::<i64>();
        let own = (0..views.count())
            .map(|view| indices(columns(parts, |part| part.views.contains(&view)), views.device()))
            .collect_vec();
        let mut known = views.summaries[0].present.zeros_like().repeat([1, rank]);
        for (view, own) in views.summaries.iter().zip(&own) {
            let _ = known.index_add_(1, own, &view.present.repeat([1, own.size()[0]]));
        }
        Self { views, parts, penalties, is_original, own, known: known.clamp_max(1.0) }
    }

    /// Returns the scores, and whether a step came to move them, and the filling, by less than `tolerance`.
    pub fn solve(&mut self, start: &Tensor, tolerance: f64) -> Result<(Tensor, bool)> {
        // The filling is shrunk, so with missing cells a good step need not raise the objective.
        let is_complete = !self.views.has_gaps();
        let (mut point, mut value) = self.evaluate(start.shallow_clone(), None)?;
        let (mut previous, mut run): (Option<Point>, f64) = (None, 0.0);
        for _ in 0..MOST_STEPS {
            let ahead = previous.as_ref().map(|previous| point.beyond(previous, run / (run + 3.0)));
            let from = ahead.as_ref().unwrap_or(&point);
            let (next, next_value) = self.evaluate(self.step(from), Some(from))?;
            let step = next.minus(from);
            if inner(&step, &step).sqrt() <= tolerance {
                return Ok((next.scores, true));
            }
            // Near the optimum the objective's changes are lost in rounding, but the direction of travel is not.
            let turned = inner(&step, &next.minus(&point)) < 0.0;
            if is_complete && ahead.is_some() && next_value < value - 1e-6 {
                (previous, run) = (None, 0.0);
            } else {
                (previous, value, run) =
                    (Some(std::mem::replace(&mut point, next)), next_value, if turned { 0.0 } else { run + 1.0 });
            }
        }
        Ok((point.scores, false))
    }

    /// Missing cells are first filled from the scores and the loadings that the step came `from`.
    fn evaluate(&mut self, scores: Tensor, from: Option<&Point>) -> Result<(Point, f64)> {
        let own = self.own.iter().map(|own| scores.index_select(1, own)).collect_vec();
        if let Some(from) = from {
            let known = |view: usize| &own[view] * self.known.index_select(1, &self.own[view]);
            self.views.fill(|view, summary| [known(view), summary.shrunk(&from.loadings[view])])?;
        }
        let has_gaps = self.views.summaries.iter().map(|view| view.has_gaps()).collect_vec();
        let with_loadings = (0..own.len()).filter(|&view| has_gaps[view] || view < self.penalties.len()).collect_vec();
        let projected = self.views.project(with_loadings.iter().map(|&view| (view, &own[view])))?;

        let step = |scores| Request::new(Operation::GramTimes { is_step: true }).with_scores(scores);
        let mut requests = own.iter().map(step).collect_vec();
        let mut loadings = own.iter().map(|scores| scores.narrow(0, 0, 0)).collect_vec();
        let mut gains = vec![None; own.len()];
        for (view, projected) in with_loadings.into_iter().zip(projected) {
            let penalised = self.penalties.get(view).map(|penalty| penalty.loadings(&projected));
            let (best, gain) = penalised.map_or((projected, None), |(best, gain)| (best, Some(gain)));
            (requests[view], gains[view]) = (Request::new(Operation::Times).with_loadings(&best), gain);
            if has_gaps[view] {
                loadings[view] = best;
            }
        }
        let gradients = self.views.ask_for(PRODUCT, requests.into_iter().enumerate())?;
        let values =
            izip!(gains, &gradients, &own).map(|(gain, gradient, own)| gain.unwrap_or_else(|| inner(gradient, own)));
        let value = values.sum();
        Ok((Point { scores, gradients, loadings }, value))
    }

    fn step(&self, from: &Point) -> Tensor {
        let mut pull = &from.scores * INERTIA;
        if !self.is_original {
            self.own.iter().zip(&from.gradients).for_each(|(own, gradient)| drop(pull.index_add_(1, own, gradient)));
            return polar(&pull);
        }
        // The parts are the joint one, then each view's own.
        let ranks = self.parts.iter().map(|part| part.rank as i64).collect_vec();
        let scores = from.scores.split_with_sizes(&ranks, 1);
        let mut pulls = pull.split_with_sizes(&ranks, 1);
        for (view, gradient) in from.gradients.iter().enumerate() {
            pulls[0] += without(&scores[view + 1], &gradient.narrow(1, 0, ranks[0]));
            pulls[view + 1] += gradient.narrow(1, ranks[0], ranks[view + 1]);
        }
        let joint = polar(&pulls[0]);
        let individual = pulls[1..].iter().map(|pull| polar(&without(&joint, pull))).collect_vec();
        Tensor::cat(&[joint].into_iter().chain(individual).collect_vec(), 1)
    }
}

impl Point {
    /// Without a penalty the gradients are linear in the scores, so going beyond costs no product.
    fn beyond(&self, previous: &Self, momentum: f64) -> Self {
        let extend = |(now, before): (&Tensor, &Tensor)| now.lerp(before, -momentum);
        let extend_all = |now: &[Tensor], before: &[Tensor]| now.iter().zip(before).map(extend).collect();
        let gradients = extend_all(&self.gradients, &previous.gradients);
        let loadings = extend_all(&self.loadings, &previous.loadings);
        Self { scores: extend((&self.scores, &previous.scores)), gradients, loadings }
    }

    /// The differences of the scores and of the loadings, in one vector.
    fn minus(&self, other: &Self) -> Tensor {
        let pairs = [(&self.scores, &other.scores)].into_iter().chain(self.loadings.iter().zip(&other.loadings));
        Tensor::cat(&pairs.map(|(ours, theirs)| (ours - theirs).reshape(-1)).collect_vec(), 0)
    }
}
