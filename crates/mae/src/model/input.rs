//! The first layer's two regularisers, neither of which touches the data.
//!
//! Feature weighting multiplies the rows of `W`; the optimizer still updates the unweighted `W`.
//! Noise adds `N(0, s^2 |W_j|^2)` to hidden unit `j`, which is what noise on every input would add.

use polyome_cohort::seed::Seed;
use polyome_torch::Compute;
use rand::RngExt;
use rand_distr::StandardNormal;
use tch::Tensor;

use super::{layers::column_sums, view::split_at};
use crate::ViewPlan;

/// A sample's noise is a window on a fixed run of normal numbers, so that a step draws only where it starts.
const NOISE_WINDOWS: u64 = 1 << 16;
/// AdamW moves every weight about as far, so a unit's output moves with the number of its inputs. Wider views than
/// this are turned down, or they would overshoot and drown the narrow ones.
const FULL_GAIN_FEATURES: f64 = 256.0;

pub struct InputLayer {
    pub width: i64,
    /// Multiplies the layer's product, noise included.
    pub gain: f64,
    /// `[W | Y']` as the optimizer has it.
    stored: Tensor,
    /// The same with `W` weighted.
    effective: Tensor,
    feature_weights: Option<Tensor>,
    noise_windows: Option<Tensor>,
    noise_seed: Seed,
    compute: Compute,
}

pub struct Noise {
    /// `s` times standard normal numbers.
    draws: Tensor,
    /// `|W_j|`.
    lengths: Tensor,
}

impl InputLayer {
    pub fn new(plan: &ViewPlan, stored: &Tensor, feature_weights: Option<Tensor>, compute: Compute) -> Self {
        let width = plan.widths[0].into();
        let noise_seed = plan.seed.named("noise");
        let noise_windows = (plan.noise > 0.0).then(|| {
            let normal = noise_seed.generator().sample_iter::<f64, _>(StandardNormal);
            let run: Vec<_> = normal.take(NOISE_WINDOWS as usize + width as usize).collect();
            (compute.upload(&run) * plan.noise).unfold(0, width, 1)
        });
        let effective = if feature_weights.is_some() { stored.empty_like() } else { stored.shallow_clone() };
        let feature_weights = feature_weights.map(|weights| compute.place(&weights));
        let gain = (FULL_GAIN_FEATURES / stored.size()[0] as f64).sqrt().min(1.0);
        Self {
            width,
            gain,
            stored: stored.shallow_clone(),
            effective,
            feature_weights,
            noise_windows,
            noise_seed,
            compute,
        }
    }

    /// `[W | Y']` with `W` weighted, from the current parameters.
    pub fn refresh(&self) -> &Tensor {
        if let Some(weights) = &self.feature_weights {
            let (weight, decoder) = split_at(&self.stored, self.width);
            let (weighted, mut copy) = split_at(&self.effective, self.width);
            let _ = weight.mul_out(&weighted, weights);
            copy.copy_(&decoder);
        }
        &self.effective
    }

    pub fn add_noise(&self, hidden: &mut Tensor, step: u64, keys: &[u64]) -> Option<Noise> {
        let windows = self.noise_windows.as_ref()?;
        let seed = self.noise_seed.numbered(step);
        let starts: Vec<_> = keys.iter().map(|&key| (seed.numbered(key).0 % NOISE_WINDOWS) as i64).collect();
        let draws = windows.index(&[Some(self.compute.indices(&starts))]);
        let lengths = (column_sums(&self.weight().square()) + 1e-12).sqrt_();
        let _ = hidden.addcmul_(&draws, &lengths);
        Some(Noise { draws, lengths })
    }

    /// Sets `to_weight` to the part of its gradient that comes through the noise.
    pub fn start_gradient(&self, to_weight: &mut Tensor, to_hidden: &Tensor, noise: Option<&Noise>) {
        let _ = match noise {
            Some(noise) => {
                self.weight().mul_out(to_weight, &(column_sums(&(to_hidden * &noise.draws)) / &noise.lengths))
            }
            None => to_weight.zero_(),
        };
    }

    /// From the weighted `W`'s gradient to the stored one's.
    pub fn finish_gradient(&self, to_weight: &mut Tensor) {
        if let Some(weights) = &self.feature_weights {
            *to_weight *= weights;
        }
    }

    fn weight(&self) -> Tensor {
        split_at(&self.effective, self.width).0
    }
}
