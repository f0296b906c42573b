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

#[derive(Clone, Copy)]
pub struct Solver {
    /// The gradient's length at the end, as a share of that at zero.
    tolerance: f64,
    most_steps: usize,
}

impl Solver {
    pub const EXACT: Self = Self { tolerance: 1e-11, most_steps: 5000 };

    pub fn for_precision(precision: Precision) -> Self {
        if precision == Precision::F64 { Self::EXACT } else { Self { tolerance: 1e-3, most_steps: 200 } }
    }

    /// Tensors are models x outputs x samples, in f64. Returns `a` and `K a`.
    pub fn minimise(
        self,
        gradient: impl Fn(&Tensor) -> Tensor,
        mut kernel: impl FnMut(&Tensor) -> Result<Tensor>,
        mut dual: Tensor,
    ) -> Result<(Tensor, Tensor)> {
        let inner = |a: &Tensor, b: &Tensor| (a * b).sum_dim_intlist([1, 2].as_slice(), true, None);
        let (mut scores, at_zero) = (kernel(&dual)?, gradient(&dual.zeros_like()));
        let enough = inner(&at_zero, &kernel(&at_zero)?).clamp_min(1e-12) * self.tolerance.powi(2);
        let (mut direction, mut motion, mut pushed_before) = (dual.zeros_like(), dual.zeros_like(), dual.zeros_like());
        let (mut length_before, mut step) = (enough.ones_like(), enough.ones_like());
        for _ in 0..self.most_steps {
            let residual = gradient(&scores) + &dual;
            let pushed = kernel(&residual)?;
            let length = inner(&residual, &pushed);
            let is_moving = length.gt_tensor(&enough);
            if is_moving.any().int64_value(&[]) == 0 {
                break;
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
        Ok((dual, scores))
    }
}
