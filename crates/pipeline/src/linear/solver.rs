//! Minimises `loss(K a) + a' K a / 2`, which is a ridge model whose logits have the prior covariance `K`.
//!
//! It runs nonlinear conjugate gradients in the inner product that `K` gives, so a step needs one product with `K`
//! and nothing else of the data. Several models, along the first axis, step together.

use polyome_mae::Result;
use polyome_torch::Precision;
use tch::Tensor;

/// How far a trial step may move a logit, and how many times further the step itself may go.
const TRIAL_REACH: f64 = 1.0;
const MOST_EXTRAPOLATION: f64 = 3.0;
/// The gradient's squared length bounds what is left to gain, and must also be under this share of the squared errors.
/// Otherwise a covariate that explains nearly all would end the search before the features had their turn.
const GAP: f64 = 0.01;

#[derive(Clone, Copy)]
pub struct Solver {
    /// The gradient's length at the end, as a share of that at zero.
    tolerance: f64,
    most_steps: usize,
}

pub struct Minimum {
    /// `a`.
    pub dual: Tensor,
    /// `K a`.
    pub logits: Tensor,
    pub converged: bool,
}

impl Solver {
    pub const EXACT: Self = Self { tolerance: 1e-11, most_steps: 5000 };

    pub fn for_precision(precision: Precision) -> Self {
        if precision == Precision::F64 { Self::EXACT } else { Self { tolerance: 1e-3, most_steps: 200 } }
    }

    /// Tensors are models x outputs x samples, in f64.
    pub fn minimise(
        self,
        gradient: impl Fn(&Tensor) -> Tensor,
        mut kernel: impl FnMut(&Tensor) -> Result<Tensor>,
        mut dual: Tensor,
    ) -> Result<Minimum> {
        let mut logits = kernel(&dual)?;
        let at_zero = gradient(&dual.zeros_like());
        let enough = inner(&at_zero, &kernel(&at_zero)?).clamp_min(1e-12) * self.tolerance.powi(2);
        let mut search = Search::new(&dual, &enough);
        for _ in 0..self.most_steps {
            let errors = gradient(&logits);
            let residual = &errors + &dual;
            let pushed = kernel(&residual)?;
            let length = inner(&residual, &pushed);
            let is_moving = length.gt_tensor(&enough.minimum(&(inner(&errors, &errors) * GAP).clamp_min(1e-18)));
            if is_moving.any().int64_value(&[]) == 0 {
                let converged = length.isfinite().all().int64_value(&[]) == 1;
                return Ok(Minimum { dual, logits, converged });
            }
            search.turn(&residual, pushed, &length, &is_moving);
            let residual_at =
                |step: &Tensor| gradient(&logits.addcmul(&search.motion, step)) + dual.addcmul(&search.direction, step);
            let trial = search.trial_step();
            let stretch = secant_stretch(&residual, &residual_at(&trial), &search.motion);
            let taken = &trial * &stretch * is_moving;
            let _ = logits.addcmul_(&search.motion, &taken);
            let _ = dual.addcmul_(&search.direction, &taken);
            search.step = trial * stretch.clamp_min(0.1) * 2.0;
        }
        Ok(Minimum { dual, logits, converged: false })
    }
}

/// What one step of the solver hands to the next.
struct Search {
    /// In which the dual moves.
    direction: Tensor,
    /// `K` times that, in which the logits move.
    motion: Tensor,
    /// `K` times the last residual, and the two's inner product.
    pushed: Tensor,
    length: Tensor,
    /// The next one to try.
    step: Tensor,
}

impl Search {
    /// `by_model` has one number for each model.
    fn new(dual: &Tensor, by_model: &Tensor) -> Self {
        let [direction, motion, pushed] = [(); 3].map(|()| dual.zeros_like());
        Self { direction, motion, pushed, length: by_model.ones_like(), step: by_model.ones_like() }
    }

    /// By Polak and Ribiere's rule, which restarts by itself.
    fn turn(&mut self, residual: &Tensor, pushed: Tensor, length: &Tensor, is_moving: &Tensor) {
        let memory = ((length - inner(residual, &self.pushed)) / &self.length).clamp_min(0.0) * is_moving;
        self.direction = &self.direction * &memory - residual;
        self.motion = &self.motion * memory - &pushed;
        self.pushed = pushed;
        self.length = length.clamp_min(1e-300);
    }

    fn trial_step(&self) -> Tensor {
        let greatest_motion = self.motion.abs().amax([1, 2].as_slice(), true).clamp_min(1e-100);
        self.step.minimum(&(greatest_motion.reciprocal() * TRIAL_REACH))
    }
}

/// The multiple of a trial step at which the slope along the line is zero, by the secant through its two ends.
fn secant_stretch(residual: &Tensor, residual_after: &Tensor, motion: &Tensor) -> Tensor {
    let slope = inner(residual, motion);
    let change = (inner(residual_after, motion) - &slope).clamp_min(1e-300);
    (-slope / change).clamp(-1.0, MOST_EXTRAPOLATION)
}

/// For each model.
fn inner(a: &Tensor, b: &Tensor) -> Tensor {
    (a * b).sum_dim_intlist([1, 2].as_slice(), true, None)
}

#[test]
fn it_says_whether_it_has_converged() {
    let variances = Tensor::logspace(-2, 3, 12, 10.0, tch::kind::DOUBLE_CPU);
    let truth = Tensor::from(1.0);
    let solve = |most_steps| {
        let solver = Solver { most_steps, ..Solver::EXACT };
        let start = variances.zeros_like().view([1, 1, -1]);
        solver.minimise(|logits| logits - &truth, |dual| Ok(dual * &variances), start).unwrap()
    };
    let is_right =
        |found: &Minimum| found.logits.view(-1).allclose(&(&variances / (&variances + 1.0)), 1e-6, 0.0, false);
    assert_eq!([3, 5000].map(solve).map(|found| (found.converged, is_right(&found))), [(false, false), (true, true)]);
}
