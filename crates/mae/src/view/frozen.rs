//! An exported encoder with its preprocessing. It works in f64, so that a sample's embedding does not depend,
//! at any printed digit, on its batch, its replica or the device.

use polyome_cohort::{Scaling, View};
use polyome_torch::to_vec;
use tch::{Device, Kind, Tensor};

use super::{data::block_rows, layers};
use crate::{Result, Tensors, tensors::widened};

/// Fewer rows than this leave a product bound by memory.
const LEAST_BLOCK_ROWS: usize = 64;

pub struct FrozenEncoder {
    scaling: Scaling,
    /// Each layer's weight and bias.
    blocks: Vec<Tensor>,
}

pub fn block_name(index: usize) -> String {
    format!("encoder.{}.{}", index / 2, if index.is_multiple_of(2) { "weight" } else { "bias" })
}

impl FrozenEncoder {
    pub fn add_scaling(weights: &mut Tensors, scaling: &Scaling) {
        weights.keep("centre", &Tensor::from_slice(&scaling.centre));
        weights.keep("factor", &Tensor::from_slice(&scaling.factor));
    }

    pub fn new(weights: &Tensors, features: usize, device: Device) -> Result<Self> {
        let mut inputs = features as i64;
        let scaling = Scaling {
            centre: to_vec(weights.get("centre", &[inputs])?),
            factor: to_vec(weights.get("factor", &[inputs])?),
        };
        let mut blocks = Vec::new();
        while blocks.is_empty() || weights.0.contains_key(&block_name(blocks.len())) {
            let weight = weights.get(&block_name(blocks.len()), &[inputs, -1])?;
            inputs = weight.size()[1];
            let bias = weights.get(&block_name(blocks.len() + 1), &[1, inputs])?;
            blocks.extend([widened(weight, device), widened(bias, device)]);
        }
        Ok(Self { scaling, blocks })
    }

    pub fn embed(&self, view: &View, rows: &[usize]) -> Tensor {
        let (weight, bias) = (&self.blocks[0], &self.blocks[1]);
        let latent = self.blocks[self.blocks.len() - 1].size()[1];
        let embedding = Tensor::empty([rows.len() as i64, latent], (Kind::Double, Device::Cpu));
        let (block, mut scaled) = (block_rows(view.features.len()).max(LEAST_BLOCK_ROWS), Vec::new());
        for (rows, mut target) in rows.chunks(block).zip(embedding.split(block as i64, 0)) {
            scaled.clear();
            rows.iter().for_each(|&row| self.scaling.apply(view.row(row), &mut scaled));
            let matrix = Tensor::from_slice(&scaled).view([rows.len() as i64, -1]).to_device(weight.device());
            let first = bias.addmm(&matrix.nan_to_num(0.0, None, None), weight);
            target.copy_(&layers::forward(first, &self.blocks[2..])[self.blocks.len() / 2 - 1]);
        }
        embedding
    }
}
