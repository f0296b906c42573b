//! Tensors by name: exported weights, or the state of a fit.

use std::{borrow::Cow, collections::BTreeMap, path::Path};

use safetensors::{Dtype, SafeTensors};
use tch::{Device, Kind, Tensor};

use crate::{
    HostBuffer,
    stored::{Result, StoreError},
    to_vec,
};

type Named<T> = Vec<(&'static str, T)>;

#[derive(Debug, Default)]
pub struct Tensors(pub BTreeMap<String, Tensor>);

impl Clone for Tensors {
    /// The clone shares the tensors' memory.
    fn clone(&self) -> Self {
        Self(self.0.iter().map(|(name, tensor)| (name.clone(), tensor.shallow_clone())).collect())
    }
}

impl Tensors {
    /// Keeps a copy in main memory, which later steps do not change.
    pub fn keep(&mut self, name: impl Into<String>, tensor: &Tensor) {
        self.0.insert(name.into(), HostBuffer::copy_of(tensor).into_tensor());
    }

    /// The same for plain vectors, and for matrices of rows.
    pub fn keep_arrays<const WIDTH: usize>(&mut self, (vectors, matrices): (Named<Vec<f64>>, Named<&[[f32; WIDTH]]>)) {
        vectors.into_iter().for_each(|(name, values)| self.keep(name, &Tensor::from_slice(&values)));
        for (name, rows) in matrices {
            self.keep(name, &Tensor::from_slice(rows.as_flattened()).view([-1, WIDTH as i64]));
        }
    }

    /// The named tensor's values, row by row.
    pub fn values(&self, name: &str) -> Option<Vec<f64>> {
        self.0.get(name).map(to_vec)
    }

    /// The named tensor, if it has the given shape. A size of -1 stands for any.
    pub fn get(&self, name: &str, shape: &[i64]) -> Result<&Tensor> {
        let found = self.0.get(name).filter(|tensor| has_shape(tensor, shape));
        found.ok_or_else(|| StoreError::Unusable(format!("the saved weights lack {name} of shape {shape:?}")))
    }

    /// Adds all of `part`, under names that start with `prefix/`.
    pub fn nest(&mut self, prefix: &str, part: Self) {
        self.0.extend(part.0.into_iter().map(|(name, tensor)| (format!("{prefix}/{name}"), tensor)));
    }

    /// What [`Self::nest`] added.
    pub fn part(&self, prefix: &str) -> Self {
        let prefix = format!("{prefix}/");
        let inside =
            |(name, tensor): (&String, &Tensor)| Some((name.strip_prefix(&prefix)?.into(), tensor.shallow_clone()));
        Self(self.0.iter().filter_map(inside).collect())
    }

    pub fn is_finite(&self) -> bool {
        self.0.values().all(|tensor| tensor.isfinite().all().int64_value(&[]) == 1)
    }

    pub fn to_safetensors(&self) -> Vec<u8> {
        let stored = self.0.iter().map(|(name, tensor)| {
            (name, Stored { tensor, shape: tensor.size().into_iter().map(|size| size as usize).collect() })
        });
        safetensors::serialize(stored, None).expect("each tensor's bytes match its shape")
    }

    pub fn from_safetensors(bytes: &[u8], path: &Path) -> Result<Self> {
        let load = |(name, stored): (&str, safetensors::tensor::TensorView)| {
            let kind = match stored.dtype() {
                Dtype::F32 => Kind::Float,
                Dtype::F64 => Kind::Double,
                other => return Err(StoreError::at(path)(format!("{name} has the type {other}"))),
            };
            let shape: Vec<_> = stored.shape().iter().map(|&size| size as i64).collect();
            let mut buffer = HostBuffer::zeros(&shape, kind);
            buffer.as_mut().copy_from_slice(stored.data());
            Ok((name.to_owned(), buffer.into_tensor()))
        };
        SafeTensors::deserialize(bytes).map_err(StoreError::at(path))?.iter().map(load).collect::<Result<_>>().map(Self)
    }
}

pub fn has_shape(tensor: &Tensor, shape: &[i64]) -> bool {
    tensor.dim() == shape.len()
        && tensor.size().iter().zip(shape).all(|(found, &wanted)| wanted == -1 || *found == wanted)
}

/// `tensor` as f64 on `device`.
pub fn widened(tensor: &Tensor, device: Device) -> Tensor {
    tensor.to_device(device).to_kind(Kind::Double)
}

struct Stored<'a> {
    tensor: &'a Tensor,
    shape: Vec<usize>,
}

impl safetensors::View for Stored<'_> {
    fn dtype(&self) -> Dtype {
        if self.tensor.kind() == Kind::Double { Dtype::F64 } else { Dtype::F32 }
    }

    fn shape(&self) -> &[usize] {
        &self.shape
    }

    fn data(&self) -> Cow<'_, [u8]> {
        let mut bytes = vec![0; self.data_len()];
        if !bytes.is_empty() {
            self.tensor.copy_data_u8(&mut bytes, self.tensor.numel());
        }
        bytes.into()
    }

    fn data_len(&self) -> usize {
        self.tensor.numel() * self.tensor.kind().elt_size_in_bytes()
    }
}
