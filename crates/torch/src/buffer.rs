//! A tensor's bytes, to send or receive without a copy in between.

use tch::{Device, Kind, Tensor};

/// A contiguous tensor in main memory that nothing else refers to.
pub struct HostBuffer {
    tensor: Tensor,
    length: usize,
}

impl HostBuffer {
    pub fn zeros(shape: &[i64], kind: Kind) -> Self {
        Self::owning(Tensor::zeros(shape, (kind, Device::Cpu)))
    }

    pub fn copy_of(source: &Tensor) -> Self {
        let mut tensor = Tensor::empty(source.size(), (source.kind(), Device::Cpu));
        tensor.copy_(source);
        Self::owning(tensor)
    }

    fn owning(tensor: Tensor) -> Self {
        Self { length: tensor.numel() * tensor.kind().elt_size_in_bytes(), tensor }
    }

    /// Runs `work` on the tensor, which must keep no view of it.
    pub fn lend<T>(&mut self, work: impl FnOnce(&Tensor) -> T) -> T {
        work(&self.tensor)
    }

    pub fn into_tensor(self) -> Tensor {
        self.tensor
    }

    fn start(&self) -> *mut u8 {
        // An empty tensor's pointer is null, which no slice may have.
        if self.length == 0 { std::ptr::dangling_mut() } else { self.tensor.data_ptr().cast() }
    }
}

impl AsRef<[u8]> for HostBuffer {
    fn as_ref(&self) -> &[u8] {
        // SAFETY: the tensor holds `length` initialised bytes, which only `self` can reach.
        unsafe { std::slice::from_raw_parts(self.start(), self.length) }
    }
}

impl AsMut<[u8]> for HostBuffer {
    fn as_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `as_ref`.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.length) }
    }
}
