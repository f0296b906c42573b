//! Maximises the sum over views of `Tr(Q_i' X_i X_i' Q_i)`, where `Q_i` has the scores of the parts that have view `i`.
//!
//! In the default model all scores are orthonormal together, and a step is `Q <- polar(gradient)`. In the original
//! model individual scores are orthogonal only to the joint ones. Either step alone crawls, so it is taken from a
//! point ahead of the last (Nesterov's momentum), and the momentum is dropped whenever the objective falls.

use itertools::Itertools;
use tch::Tensor;

use crate::{
    Data, Part, Penalty,
    algebra::{indices, inner, polar, times, without},
};

pub const MOST_STEPS: usize = 5000;
/// Keeps scores that explain nothing where they are, against the rounding that would otherwise steer them.
const INERTIA: f64 = 1e-6;

pub struct Solver<'a> {
    pub views: &'a [Data],
    pub parts: &'a [Part],
    /// For each view, if there are any.
    pub penalties: &'a [Penalty],
    pub is_original: bool,
}

/// Scores, with each view's part of the gradient there.
struct Point {
    scores: Tensor,
    gradients: Vec<Tensor>,
}

/// The columns of the scores that belong to the parts that `keep` accepts.
pub fn columns(parts: &[Part], keep: impl Fn(&Part) -> bool) -> impl Iterator<Item = usize> {
    parts.iter().flat_map(|part| std::iter::repeat_n(part, part.rank)).positions(keep)
}

impl Solver<'_> {
    /// Returns the scores, and whether a step came to move them by less than `tolerance`.
    pub fn solve(&self, start: &Tensor, tolerance: f64, most_steps: usize) -> (Tensor, bool) {
        let own = |view| indices(columns(self.parts, |part| part.views.contains(&view)), start.device());
        let own = (0..self.views.len()).map(own).collect_vec();
        let (mut point, mut value) = self.evaluate(start.shallow_clone(), &own);
        let (mut previous, mut run): (Option<Point>, f64) = (None, 0.0);
        for _ in 0..most_steps {
            let ahead = previous.as_ref().map(|previous| point.beyond(previous, run / (run + 3.0)));
            let from = ahead.as_ref().unwrap_or(&point);
            let (next, next_value) = self.evaluate(self.step(from, &own), &own);
            if (&next.scores - &from.scores).norm().double_value(&[]) <= tolerance {
                return (next.scores, true);
            }
            // Near the optimum the objective's changes are lost in rounding, but the direction of travel is not.
            let turned = inner(&(&next.scores - &from.scores), &(&next.scores - &point.scores)) < 0.0;
            if ahead.is_some() && next_value < value - 1e-6 {
                (previous, run) = (None, 0.0);
            } else {
                (previous, value, run) =
                    (Some(std::mem::replace(&mut point, next)), next_value, if turned { 0.0 } else { run + 1.0 });
            }
        }
        (point.scores, false)
    }

    fn evaluate(&self, scores: Tensor, own: &[Tensor]) -> (Point, f64) {
        let gradient = |(index, (view, own)): (usize, (&Data, &Tensor))| {
            let scores = scores.index_select(1, own);
            let Some(penalty) = self.penalties.get(index) else {
                let gradient = view.gram_times(&scores);
                return (inner(&gradient, &scores), gradient);
            };
            let (loadings, value) = penalty.loadings(&view.project(&scores));
            (value, times(&view.matrix, &loadings))
        };
        let (values, gradients): (Vec<f64>, _) = self.views.iter().zip(own).enumerate().map(gradient).unzip();
        (Point { scores, gradients }, values.iter().sum())
    }

    fn step(&self, from: &Point, own: &[Tensor]) -> Tensor {
        let mut pull = &from.scores * INERTIA;
        if !self.is_original {
            own.iter().zip(&from.gradients).for_each(|(own, gradient)| drop(pull.index_add_(1, own, gradient)));
            return polar(&pull);
        }
        // The parts are the joint one, then each view's own.
        let ranks = self.parts.iter().map(|part| part.rank as i64).collect_vec();
        let (scores, mut pulls) = (from.scores.split_with_sizes(&ranks, 1), pull.split_with_sizes(&ranks, 1));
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
        Self {
            scores: extend((&self.scores, &previous.scores)),
            gradients: self.gradients.iter().zip(&previous.gradients).map(extend).collect(),
        }
    }
}
