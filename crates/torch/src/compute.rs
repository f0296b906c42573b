//! The device and the number types that a computation uses.

use serde::{Deserialize, Serialize};
use tch::{Device, Kind, Tensor, kind::Element};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    F64,
    #[default]
    F32,
    /// Data and the large products in bfloat16; weights and everything else in f32.
    Bf16,
}

#[derive(Clone, Copy, Debug)]
pub struct Compute {
    pub device: Device,
    /// Of weights, gradients and losses.
    pub kind: Kind,
    /// Of stored data.
    pub data_kind: Kind,
    /// Of the factors of a large product.
    pub product_kind: Kind,
}

impl Compute {
    /// f64 in main memory.
    pub const EXACT: Self =
        Self { device: Device::Cpu, kind: Kind::Double, data_kind: Kind::Double, product_kind: Kind::Double };

    pub fn new(device: Device, precision: Precision) -> Self {
        let (kind, data_kind) = match precision {
            Precision::F64 => (Kind::Double, Kind::Double),
            Precision::F32 => (Kind::Float, Kind::Float),
            Precision::Bf16 => (Kind::Float, Kind::BFloat16),
        };
        // Emulated bfloat16 products are several times slower than widening to f32.
        let product_kind = if device.is_cuda() || cpu_multiplies_bf16() { data_kind } else { kind };
        Self { device, kind, data_kind, product_kind }
    }

    pub fn zeros(&self, shape: &[i64]) -> Tensor {
        Tensor::zeros(shape, (self.kind, self.device))
    }

    /// `tensor` on this device, in the weights' type. It shares memory with `tensor` if nothing changes.
    pub fn place(&self, tensor: &Tensor) -> Tensor {
        // Non-blocking, so that a GPU's queue is not drained first. That is safe only towards a GPU.
        tensor.to_device_(self.device, self.kind, self.device.is_cuda(), false)
    }

    pub fn upload(&self, values: &[f64]) -> Tensor {
        self.place(&Tensor::from_slice(values))
    }

    pub fn indices<T: Element>(&self, values: &[T]) -> Tensor {
        Tensor::from_slice(values).to_device_(self.device, T::KIND, true, false)
    }
}

fn cpu_multiplies_bf16() -> bool {
    #[cfg(target_arch = "x86_64")]
    return is_x86_feature_detected!("avx512bf16");
    #[cfg(not(target_arch = "x86_64"))]
    false
}

/// The tensor's values, row by row.
pub fn to_vec(tensor: &Tensor) -> Vec<f64> {
    let mut values = vec![0.0; tensor.numel()];
    if !values.is_empty() {
        tensor.to_kind(Kind::Double).copy_data(&mut values, tensor.numel());
    }
    values
}
