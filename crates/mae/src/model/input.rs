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
const CACHED_NUMBERS: i64 = 1 << 17;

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
    /// `stored` may be a slice of a view that has so many `inputs`.
    pub fn new(
        plan: &ViewPlan,
        stored: &Tensor,
        inputs: usize,
        feature_weights: Option<Tensor>,
        compute: Compute,
    ) -> Self {
        let width = plan.widths[0].into();
        let noise_seed = plan.seed.named("noise");
        let noise_windows = (plan.noise > 0.0).then(|| {
            let normal = noise_seed.generator().sample_iter::<f64, _>(StandardNormal);
            let run: Vec<_> = normal.take(NOISE_WINDOWS as usize + width as usize).collect();
            (compute.upload(&run) * plan.noise).unfold(0, width, 1)
        });
        let effective = if feature_weights.is_some() { stored.empty_like() } else { stored.shallow_clone() };
        let feature_weights = feature_weights.map(|weights| compute.place(&weights));
        let gain = (FULL_GAIN_FEATURES / inputs as f64).sqrt().min(1.0);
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

    /// What the slices sum: their part of the layer's product, and under it, if there is noise, their part of `|W_j|^2`.
    pub fn with_squared_lengths(&self, hidden: Tensor) -> Tensor {
        if self.noise_windows.is_none() {
            return hidden;
        }
        // In parts that stay in the processor's cache.
        let part_rows = if self.compute.device.is_cuda() { i64::MAX } else { CACHED_NUMBERS / self.width + 1 };
        let parts = self.weight().split(part_rows.min(self.stored.size()[0].max(1)), 0).into_iter();
        let squares = parts.map(|part| column_sums(&part.square())).reduce(|sum, part| sum + part);
        Tensor::cat(&[hidden, squares.expect("there is a part")], 0)
    }

    /// From that sum to the layer's product with its noise.
    pub fn with_noise(&self, summed: Tensor, step: u64, keys: &[u64]) -> (Tensor, Option<Noise>) {
        let Some(windows) = &self.noise_windows else { return (summed, None) };
        let seed = self.noise_seed.numbered(step);
        let starts: Vec<_> = keys.iter().map(|&key| (seed.numbered(key).0 % NOISE_WINDOWS) as i64).collect();
        let draws = windows.index(&[Some(self.compute.indices(&starts))]);
        let lengths = (summed.narrow(0, -1, 1) + 1e-12).sqrt_();
        (summed.slice(0, 0, -1, 1).addcmul(&draws, &lengths), Some(Noise { draws, lengths }))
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

    /// From the weighted `W`'s gradient to the stored one's, for the rows that `select` takes.
    pub fn finish_gradient(&self, to_weight: &mut Tensor, select: impl Fn(&Tensor) -> Tensor) {
        if let Some(weights) = &self.feature_weights {
            *to_weight *= select(weights);
        }
    }

    fn weight(&self) -> Tensor {
        split_at(&self.effective, self.width).0
    }
}
