//! Maximises the sum over views of `Tr(Q_i' X_i X_i' Q_i)`, where `Q_i` has the scores of the parts that have view `i`.
//!
//! In the default model all scores are orthonormal together, and a step is `Q <- polar(gradient)`. In the original
//! model individual scores are orthogonal only to the joint ones. Either step alone crawls, so it is taken from a
//! point ahead of the last (Nesterov's momentum), and the momentum is dropped whenever it overshoots.
//! Missing cells are filled anew at every step, from loadings that share the momentum.

use itertools::Itertools;
use tch::Tensor;

use crate::{
    Data, Part, Penalty,
    algebra::{indices, inner, polar, times, without},
    increments::Increments,
};

const MOST_STEPS: usize = 5000;
/// Keeps scores that explain nothing where they are, against the rounding that would otherwise steer them.
const INERTIA: f64 = 1e-6;

pub struct Solver<'a> {
    views: &'a mut [Data],
    parts: &'a [Part],
    /// For each view, if there are any.
    penalties: &'a [Penalty],
    is_original: bool,
    /// For each view, its columns of the scores.
    own: Vec<Tensor>,
    /// Rows x components. A sample's scores on a part count only if it has one of the part's views.
    known: Tensor,
    /// For each view.
    increments: Vec<Option<Increments>>,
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

impl<'a> Solver<'a> {
    pub fn new(views: &'a mut [Data], parts: &'a [Part], penalties: &'a [Penalty], is_original: bool) -> Self {
        let device = views[0].matrix.device();
        let rank = parts.iter().map(|part| part.rank as i64).sum::<i64>();
        let own = (0..views.len())
            .map(|view| indices(columns(parts, |part| part.views.contains(&view)), device))
            .collect_vec();
        let mut known = views[0].present.zeros_like().repeat([1, rank]);
        for (view, own) in views.iter_mut().zip(&own) {
            let _ = known.index_add_(1, own, &view.present.repeat([1, own.size()[0]]));
            if penalties.is_empty() {
                view.prepare();
            }
        }
        let increments =
            views.iter().map(|view| penalties.is_empty().then(|| Increments::of(view)).flatten()).collect();
        Self { views, parts, penalties, is_original, own, known: known.clamp_max(1.0), increments }
    }

    /// Returns the scores, and whether a step came to move them, and the filling, by less than `tolerance`.
    pub fn solve(&mut self, start: &Tensor, tolerance: f64) -> (Tensor, bool) {
        // The filling is shrunk, so with missing cells a good step need not raise the objective.
        let is_complete = self.views.iter().all(|view| view.missing.is_none());
        let (mut point, mut value) = self.evaluate(start.shallow_clone(), None);
        let (mut previous, mut run): (Option<Point>, f64) = (None, 0.0);
        for _ in 0..MOST_STEPS {
            let ahead = previous.as_ref().map(|previous| point.beyond(previous, run / (run + 3.0)));
            let from = ahead.as_ref().unwrap_or(&point);
            let (next, next_value) = self.evaluate(self.step(from), Some(from));
            let step = next.minus(from);
            if inner(&step, &step).sqrt() <= tolerance {
                return (next.scores, true);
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
        (point.scores, false)
    }

    /// Missing cells are first filled from the scores and the loadings that the step came `from`.
    fn evaluate(&mut self, scores: Tensor, from: Option<&Point>) -> (Point, f64) {
        let mut point = Point { scores, gradients: vec![], loadings: vec![] };
        let mut value = 0.0;
        for (index, (view, own)) in self.views.iter_mut().zip(&self.own).enumerate() {
            let scores = point.scores.index_select(1, own);
            let penalty = self.penalties.get(index);
            let has_gaps = view.missing.is_some();
            if let Some(from) = from.filter(|_| has_gaps) {
                view.fill(&(&scores * self.known.index_select(1, own)), &view.shrunk(&from.loadings[index]));
            }
            let loadings = (has_gaps || penalty.is_some()).then(|| view.project(&scores));
            let penalised = penalty.zip(loadings.as_ref()).map(|(penalty, projected)| penalty.loadings(projected));
            let (loadings, gain) = penalised.map_or((loadings, None), |(loadings, gain)| (Some(loadings), Some(gain)));
            let gradient = match (&loadings, &mut self.increments[index]) {
                (Some(loadings), _) => times(&view.matrix, loadings),
                (_, Some(increments)) => increments.gram_times(view, &scores),
                _ => view.gram_times(&scores),
            };
            value += gain.unwrap_or_else(|| inner(&gradient, &scores));
            point.loadings.push(loadings.filter(|_| has_gaps).unwrap_or_else(|| scores.narrow(0, 0, 0)));
            point.gradients.push(gradient);
        }
        (point, value)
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
