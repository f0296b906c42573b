//! A view's exported model with its preprocessing. It works in f64, so that a sample's embedding does not depend,
//! at any printed digit, on its batch, its replica or the device.

use itertools::Itertools;
use polyome_cohort::{Preprocessing, StoredWith, View};
use polyome_torch::{Compute, Tensors, block_rows, stack_rows, widened};
use tch::{Device, Kind, Tensor};

use super::layers;
use crate::{
    Among, Result, Team,
    rows::{Block, SparseSource},
};

pub const DECODER: &str = "decoder";
/// A view's slices sum the first layer for this many samples at a time.
const SUMMED_ROWS: usize = 4096;

pub struct FrozenView {
    pub preprocessing: Preprocessing,
    /// Each layer's weight and bias.
    pub blocks: Vec<Tensor>,
    /// Inputs x latent. A linear model has none.
    pub decoder: Option<Tensor>,
}

pub fn block_name(index: usize) -> String {
    format!("encoder.{}.{}", index / 2, if index.is_multiple_of(2) { "weight" } else { "bias" })
}

/// Keeps the preprocessing of a one-layer model's `weights`, and makes the layer `inputs * weight`.
pub fn with_linear_encoder(mut weights: Tensors, weight: &Tensor) -> Tensors {
    weights.0.remove(DECODER);
    weights.keep(block_name(0), weight);
    weights.keep(block_name(1), &weight.narrow(0, 0, 1).zeros_like());
    weights
}

pub fn read_preprocessing(weights: &Tensors, features: usize) -> Result<Preprocessing> {
    Ok(Preprocessing::from_arrays(features, StoredWith::Model, |name| weights.values(name))?)
}

impl FrozenView {
    pub fn new(weights: &Tensors, features: usize, device: Device) -> Result<Self> {
        let mut preprocessing = read_preprocessing(weights, features)?;
        if weights.get(&block_name(0), &[0, -1]).is_ok() {
            preprocessing.drop_placeholder();
        }
        let mut inputs = preprocessing.inputs().len() as i64;
        let mut blocks = Vec::new();
        while blocks.is_empty() || weights.0.contains_key(&block_name(blocks.len())) {
            let weight = weights.get(&block_name(blocks.len()), &[inputs, -1])?;
            inputs = weight.size()[1];
            let bias = weights.get(&block_name(blocks.len() + 1), &[1, inputs])?;
            blocks.extend([widened(weight, device), widened(bias, device)]);
        }
        let decoder = weights.get(DECODER, &[preprocessing.inputs().len() as i64, inputs]).ok();
        Ok(Self { preprocessing, blocks, decoder: decoder.map(|decoder| widened(decoder, device)) })
    }

    /// The encoder's inputs for these samples, with NaN for what is missing.
    pub fn inputs(&self, view: &View, samples: &[u32]) -> Tensor {
        let preprocessing = &self.preprocessing;
        stack_rows(samples, preprocessing.inputs().len(), (Kind::Double, self.blocks[0].device()), |&sample, scaled| {
            view.row_of(sample).inspect(|row| preprocessing.apply(row, scaled));
        })
    }

    /// Inputs x latent: how the embedding follows the inputs, on average over which of the ReLUs are on.
    pub fn mean_slopes(&self) -> Tensor {
        self.blocks[2..]
            .iter()
            .step_by(2)
            .fold(self.blocks[0].shallow_clone(), |slopes, weight| slopes.mm(weight) / 2.0)
    }

    /// Samples in blocks whose inputs take little memory.
    pub fn blocks_of<'a>(&self, samples: &'a [u32]) -> std::slice::Chunks<'a, u32> {
        samples.chunks(block_rows(self.preprocessing.inputs().len()))
    }

    pub fn embed(&self, inputs: &Tensor) -> Tensor {
        self.finish(self.first_product(&inputs.nan_to_num(0.0, None, None)))
    }

    fn first_product(&self, inputs: &Tensor) -> Tensor {
        inputs.to_device(self.blocks[0].device()).mm(&self.blocks[0])
    }

    fn finish(&self, first_product: Tensor) -> Tensor {
        layers::forward(first_product + &self.blocks[1], &self.blocks[2..]).swap_remove(self.blocks.len() / 2 - 1)
    }

    /// In main memory. `rows` are places in the view, of which this and the team each have a slice.
    pub(crate) fn embed_rows(&self, view: &View, rows: &[usize], team: &mut Team) -> Result<Tensor> {
        let preprocessing = &self.preprocessing;
        let inputs = preprocessing.inputs().len();
        let latent = self.blocks[self.blocks.len() - 1].size()[1];
        let embedding = Tensor::empty([rows.len() as i64, latent], (Kind::Double, Device::Cpu));
        let compute = Compute { device: self.blocks[0].device(), ..Compute::EXACT };
        let mut block = Block::new(inputs, Kind::Double);
        for (rows, mut target) in rows.chunks(SUMMED_ROWS).zip(embedding.split(SUMMED_ROWS as i64, 0)) {
            let depths = preprocessing.transformer.depths(view, rows, team)?;
            let product = |places: &[usize]| {
                block.fill(places, &|place, scaled| {
                    preprocessing.apply_at_depth(&view.row(rows[place]), depths[place], scaled)
                });
                block.with_matrix(|matrix| self.first_product(matrix))
            };
            let first = match SparseSource::new(view, preprocessing, rows, &depths, &compute) {
                Some(sparse) => sparse.times(rows.len(), &self.blocks[0]),
                None => {
                    Tensor::cat(&(0..rows.len()).collect_vec().chunks(block_rows(inputs)).map(product).collect_vec(), 0)
                }
            };
            target.copy_(&self.finish(team.all_reduce(Among::Slices, first)?));
        }
        Ok(embedding)
    }
}
