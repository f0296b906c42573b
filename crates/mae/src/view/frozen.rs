//! An exported encoder with its preprocessing. It works in f64, so that a sample's embedding does not depend,
//! at any printed digit, on its batch, its replica or the device.

use polyome_cohort::{FeatureStatus, Preprocessing, Transform, View};
use polyome_torch::to_vec;
use tch::{Device, Kind, Tensor};

use super::{
    blocks::{Block, block_rows},
    layers,
};
use crate::{Error, Result, Tensors, tensors::widened};

pub struct FrozenEncoder {
    preprocessing: Preprocessing,
    /// Each layer's weight and bias.
    blocks: Vec<Tensor>,
}

pub fn block_name(index: usize) -> String {
    format!("encoder.{}.{}", index / 2, if index.is_multiple_of(2) { "weight" } else { "bias" })
}

pub fn add_preprocessing(weights: &mut Tensors, preprocessing: &Preprocessing) {
    let status: Vec<_> = preprocessing.status.iter().map(|&status| f64::from(status as u8)).collect();
    let transform = [f64::from(preprocessing.transform() as u8)];
    let parts = [
        ("transform", &transform[..]),
        ("means", preprocessing.means()),
        ("status", &status),
        ("centre", &preprocessing.centre),
        ("spread", &preprocessing.spread),
    ];
    parts.into_iter().for_each(|(name, values)| weights.keep(name, &Tensor::from_slice(values)));
}

/// What [`add_preprocessing`] added.
pub fn read_preprocessing(weights: &Tensors, features: usize) -> Result<Preprocessing> {
    let values = |name, length: usize| weights.get(name, &[length as i64]).map(to_vec);
    let unknown = || Error::Input("the saved preprocessing has an unknown code".into());
    let transform = *Transform::ALL.get(values("transform", 1)?[0] as usize).ok_or_else(unknown)?;
    let status: Option<_> =
        values("status", features)?.into_iter().map(|code| FeatureStatus::ALL.get(code as usize).copied()).collect();
    let means = values("means", if transform == Transform::None { 0 } else { features })?;
    Ok(Preprocessing::from_parts(
        transform,
        means,
        status.ok_or_else(unknown)?,
        values("centre", features)?,
        values("spread", features)?,
    ))
}

impl FrozenEncoder {
    pub fn new(weights: &Tensors, features: usize, device: Device) -> Result<Self> {
        let preprocessing = read_preprocessing(weights, features)?;
        let (mut inputs, mut blocks) = (preprocessing.inputs().len() as i64, Vec::new());
        while blocks.is_empty() || weights.0.contains_key(&block_name(blocks.len())) {
            let weight = weights.get(&block_name(blocks.len()), &[inputs, -1])?;
            inputs = weight.size()[1];
            let bias = weights.get(&block_name(blocks.len() + 1), &[1, inputs])?;
            blocks.extend([widened(weight, device), widened(bias, device)]);
        }
        Ok(Self { preprocessing, blocks })
    }

    pub fn embed(&self, view: &View, rows: &[usize]) -> Tensor {
        let (weight, bias, preprocessing) = (&self.blocks[0], &self.blocks[1], &self.preprocessing);
        let (inputs, latent) = (preprocessing.inputs().len(), self.blocks[self.blocks.len() - 1].size()[1]);
        let embedding = Tensor::empty([rows.len() as i64, latent], (Kind::Double, Device::Cpu));
        let mut block = Block::new(inputs, Kind::Double);
        for (rows, mut target) in rows.chunks(block_rows(inputs)).zip(embedding.split(block_rows(inputs) as i64, 0)) {
            block.fill(rows, &|row, scaled| preprocessing.apply(&view.row(row), scaled));
            let first = block.with_matrix(|matrix| bias.addmm(&matrix.to_device(weight.device()), weight));
            target.copy_(&layers::forward(first, &self.blocks[2..])[self.blocks.len() / 2 - 1]);
        }
        embedding
    }
}
