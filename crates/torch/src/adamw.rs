//! AdamW in one fused call, with its state in the open so that it can be saved.

use tch::{Kind, Tensor};

use crate::shim;

const BETAS: (f64, f64) = (0.9, 0.999);
const EPSILON: f64 = 1e-8;

/// The optimizer's state for one contiguous tensor of parameters.
pub struct AdamW {
    /// The running mean of the gradient, stacked on that of its square.
    pub moments: Tensor,
}

impl AdamW {
    pub fn new(parameters: &Tensor) -> Self {
        let shape = [vec![2], parameters.size()].concat();
        Self { moments: Tensor::zeros(shape, (parameters.kind(), parameters.device())) }
    }

    /// Makes update number `step`, counted from 1.
    pub fn update(&mut self, parameters: &mut Tensor, gradient: &Tensor, step: u64, learning_rate: f64, decay: f64) {
        assert!(parameters.is_contiguous() && gradient.is_contiguous() && parameters.size() == gradient.size());
        if parameters.numel() == 0 {
            return;
        }
        let step = Tensor::full([], step as f64, (Kind::Float, parameters.device()));
        let (mean, variance) = (self.moments.get(0), self.moments.get(1));
        // SAFETY: every pointer is to a tensor that outlives the call.
        unsafe {
            shim::expect_success(shim::polyome_fused_adamw(
                parameters.as_ptr(),
                gradient.as_ptr(),
                mean.as_ptr(),
                variance.as_ptr(),
                step.as_ptr(),
                learning_rate,
                BETAS.0,
                BETAS.1,
                decay,
                EPSILON,
            ));
        }
    }
}
