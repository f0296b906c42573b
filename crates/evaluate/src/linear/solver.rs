//! Minimises `loss(K a) + a' K a / 2`, which is a ridge model whose scores have the prior covariance `K`.
//!
//! It runs nonlinear conjugate gradients in the inner product that `K` gives, so a step needs one product with `K`
//! and nothing else of the data. Several models, along the first axis, step together.

use polyome_mae::Result;
use polyome_torch::Precision;
use tch::Tensor;

/// How far a trial step may move a score, and how many times further the step itself may go.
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
    pub scores: Tensor,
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
        let inner = |a: &Tensor, b: &Tensor| (a * b).sum_dim_intlist([1, 2].as_slice(), true, None);
        let (mut scores, at_zero) = (kernel(&dual)?, gradient(&dual.zeros_like()));
        let enough = inner(&at_zero, &kernel(&at_zero)?).clamp_min(1e-12) * self.tolerance.powi(2);
        let (mut direction, mut motion, mut pushed_before) = (dual.zeros_like(), dual.zeros_like(), dual.zeros_like());
        let (mut length_before, mut step) = (enough.ones_like(), enough.ones_like());
        for _ in 0..self.most_steps {
            let errors = gradient(&scores);
            let residual = &errors + &dual;
            let pushed = kernel(&residual)?;
            let length = inner(&residual, &pushed);
            let is_moving = length.gt_tensor(&enough.minimum(&(inner(&errors, &errors) * GAP).clamp_min(1e-18)));
            if is_moving.any().int64_value(&[]) == 0 {
                let converged = length.isfinite().all().int64_value(&[]) == 1;
                return Ok(Minimum { dual, scores, converged });
            }
            // Polak and Ribiere's rule, which restarts by itself.
            let memory = ((&length - inner(&residual, &pushed_before)) / &length_before).clamp_min(0.0) * &is_moving;
            (direction, motion) = (direction * &memory - &residual, motion * memory - &pushed);

            // The secant between here and a trial step finds the least value along the line.
            let trial = step
                .minimum(&(motion.abs().amax([1, 2].as_slice(), true).clamp_min(1e-100).reciprocal() * TRIAL_REACH));
            let slope = inner(&residual, &motion);
            let further = gradient(&scores.addcmul(&motion, &trial)) + dual.addcmul(&direction, &trial);
            let stretch =
                (-&slope / (inner(&further, &motion) - &slope).clamp_min(1e-300)).clamp(-1.0, MOST_EXTRAPOLATION);
            let taken = &trial * &stretch * is_moving;
            let _ = (scores.addcmul_(&motion, &taken), dual.addcmul_(&direction, &taken));
            (step, length_before, pushed_before) =
                (trial * stretch.clamp_min(0.1) * 2.0, length.clamp_min(1e-300), pushed);
        }
        Ok(Minimum { dual, scores, converged: false })
    }
}

#[test]
fn it_says_whether_it_has_converged() {
    let (variances, truth) = (Tensor::logspace(-2, 3, 12, 10.0, tch::kind::DOUBLE_CPU), Tensor::from(1.0));
    let solve = |most_steps| {
        let (solver, start) = (Solver { most_steps, ..Solver::EXACT }, variances.zeros_like().view([1, 1, -1]));
        solver.minimise(|scores| scores - &truth, |dual| Ok(dual * &variances), start).unwrap()
    };
    let is_right =
        |found: &Minimum| found.scores.view(-1).allclose(&(&variances / (&variances + 1.0)), 1e-6, 0.0, false);
    assert_eq!([3, 5000].map(solve).map(|found| (found.converged, is_right(&found))), [(false, false), (true, true)]);
}
