//! libtorch for Polyome: process start-up, the choice of device, the few operators that tch lacks, and named tensors
//! with their checksummed storage. All of the workspace's calls to C are here.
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
mod rows;
mod shim;
mod sparse;
mod sparse_product;
#[doc(hidden)]
pub mod startup;
pub mod stored;
mod tensors;
mod threads;

pub use adamw::AdamW;
pub use buffer::HostBuffer;
pub use compute::{Compute, Precision, to_vec};
pub use device::{ChosenDevice, DeviceError, DeviceRequest};
pub use product::{TransposedProduct, add_product, product};
pub use rows::{block_rows, positions_in, stack_rows, unit_columns, unit_rows};
pub use sparse::Pattern;
pub use sparse_product::CompressedRows;
pub use stored::{Format, StoreError, write_atomically};
pub use tensors::{Tensors, has_shape, widened};
pub use threads::{release_free_memory, side_by_side, threads, use_threads};

#[cfg(test)]
tune_process!();
