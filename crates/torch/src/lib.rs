//! libtorch for Polyome: process start-up, the choice of device, and the few operators that tch lacks.
//! All of the workspace's `unsafe` code is here.
//!
//! ```
//! use polyome_torch::{Compute, Precision, product};
//!
//! let compute = Compute::new(tch::Device::Cpu, Precision::F32);
//! let row = compute.upload(&[1.0, 2.0, 3.0]).view([1, 3]);
//! assert_eq!(product(&row, &row.tr()).double_value(&[0, 0]), 14.0);
//! ```
#![allow(unsafe_code)]

mod adamw;
pub mod allocator;
mod buffer;
mod compute;
mod device;
mod product;
mod shim;
mod sparse;
mod startup;

pub use adamw::AdamW;
pub use buffer::HostBuffer;
pub use compute::{Compute, Precision, to_vec};
pub use device::{ChosenDevice, DeviceError, DeviceRequest};
pub use product::{add_product, product};
pub use sparse::Pattern;
pub use startup::use_threads;
