//! A model's parameters in one flat tensor, so that summing gradients and updating take one call each.

use polyome_cohort::seed::Seed;
use polyome_torch::{AdamW, Compute, Tensors, block_rows};
use rand::RngExt;
use tch::Tensor;

use crate::Result;

pub const VALUES: &str = "values";
pub const MOMENTS: &str = "moments";

pub struct Parameters {
    /// Views of the flat values, one for each shape.
    pub values: Vec<Tensor>,
    /// Views of `flat_gradient`, likewise.
    pub gradients: Vec<Tensor>,
    pub flat_gradient: Tensor,
    flat_values: Tensor,
    optimizer: AdamW,
}

impl Parameters {
    /// All zero.
    pub fn new(shapes: &[[i64; 2]], compute: &Compute) -> Self {
        let sizes: Vec<_> = shapes.iter().map(|[rows, columns]| rows * columns).collect();
        let [flat_values, flat_gradient] = [(); 2].map(|()| compute.zeros(&[sizes.iter().sum()]));
        let blocks = |flat: &Tensor| {
            flat.split_with_sizes(&sizes, 0).iter().zip(shapes).map(|(block, shape)| block.view(*shape)).collect()
        };
        let optimizer = AdamW::new(&flat_values);
        Self { values: blocks(&flat_values), gradients: blocks(&flat_gradient), flat_gradient, flat_values, optimizer }
    }

    pub fn update(&mut self, step: u64, learning_rate: f64, weight_decay: f64) {
        self.optimizer.update(&mut self.flat_values, &self.flat_gradient, step, learning_rate, weight_decay);
    }

    pub fn state(&self) -> Tensors {
        let mut state = Tensors::default();
        state.keep(VALUES, &self.flat_values);
        state.keep(MOMENTS, &self.optimizer.moments);
        state
    }

    pub(super) fn state_mut(&mut self) -> [&mut Tensor; 2] {
        [&mut self.flat_values, &mut self.optimizer.moments]
    }

    pub fn restore(&mut self, state: &Tensors) -> Result<()> {
        for (name, tensor) in [VALUES, MOMENTS].into_iter().zip(self.state_mut()) {
            tensor.copy_(state.get(name, &tensor.size())?);
        }
        Ok(())
    }
}

/// Fills `block` uniformly within `1 / sqrt(inputs)` of zero, with the same numbers on every device. It is the rows of a
/// matrix from `first_row` on, and gets the numbers that they would have there.
pub fn initialise(block: &Tensor, first_row: usize, inputs: i64, seed: Seed) {
    let mut generator = seed.generator();
    let bound = (inputs as f64).sqrt().recip();
    let mut draw = || generator.random_range(-bound..bound);
    let width = block.size()[1] as usize;
    (0..first_row * width).for_each(|_| _ = draw());
    for mut rows in block.split(block_rows(width) as i64, 0) {
        let values: Vec<f64> = (0..rows.numel()).map(|_| draw()).collect();
        rows.copy_(&Tensor::from_slice(&values).view_as(&rows));
    }
}
