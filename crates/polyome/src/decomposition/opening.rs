//! From a view as it was read, or a worker's features of it, to the slice that a decomposition works on.

use std::sync::Arc;

use polyome_cohort::{Peers, Preprocessing, View, ViewSource, limits::available_memory};
use polyome_jive::{Reader, Slice};
use polyome_mae::{Result, Streaming};
use polyome_torch::{Compute, Precision};
use serde::{Deserialize, Serialize};
use tch::{Device, Kind};

/// Up to this many cells in all, the data is in f64 whatever the precision.
const WIDE_CELLS: usize = 1 << 25;
/// The share of the free memory that dense matrices may take. The rest is for their masks, copies and factors.
const RESIDENT_SHARE: f64 = 0.5;

#[derive(Clone, Serialize, Deserialize)]
pub struct Opening {
    /// The rows of every view.
    samples: Vec<u32>,
    precision: Precision,
    /// Of all the dense matrices that one machine would hold.
    cells: usize,
}

pub struct PreparedView {
    pub preprocessing: Preprocessing,
    /// How many features each slice keeps.
    pub widths: Vec<usize>,
    pub is_streamed: bool,
}

impl Opening {
    /// For so many `features` in all views, spread over so many `machines`.
    pub fn new(samples: Vec<u32>, features: usize, precision: Precision, machines: usize) -> Self {
        let cells = samples.len() * features;
        let is_wide = cells <= WIDE_CELLS || precision == Precision::F64;
        Self { samples, precision: if is_wide { Precision::F64 } else { Precision::F32 }, cells: cells / machines }
    }

    pub fn options(&self, device: Device) -> (Kind, Device) {
        (Compute::new(device, self.precision).data_kind, device)
    }

    /// A decomposition passes over the data at every step, so `auto` streams only when this machine is short of memory.
    pub fn streaming_on(&self, device: Device, setting: Streaming) -> Streaming {
        let bytes = self.cells * self.options(device).0.elt_size_in_bytes();
        let fits = || available_memory().is_none_or(|free| bytes as f64 <= RESIDENT_SHARE * free as f64);
        if setting == Streaming::Auto && !device.is_cuda() && fits() { Streaming::Never } else { setting }
    }

    pub fn open(
        &self,
        view: Arc<View>,
        source: &ViewSource,
        (device, streaming): (Device, Streaming),
        peers: &mut dyn Peers,
    ) -> Result<(Slice, PreparedView)> {
        let is_packed = view.is_packed();
        let reader = Reader::fit(view, source, &self.samples, self.options(device), peers)?;
        let (rows, features) = reader.shape();
        let is_streamed = streaming.applies(rows * features, is_packed, &Compute::new(device, self.precision));
        let preprocessing = reader.preprocessing.clone();
        let slice = if is_streamed { Slice::streamed(reader) } else { Slice::resident(reader.matrix()) };
        Ok((slice, PreparedView { preprocessing, widths: vec![features], is_streamed }))
    }
}

#[test]
fn auto_streams_only_what_memory_cannot_hold() {
    let choice = |features, setting| {
        Opening::new((0..100_000).collect(), features, Precision::F32, 1).streaming_on(Device::Cpu, setting)
    };
    assert_eq!(choice(10, Streaming::Auto), Streaming::Never);
    assert_eq!(choice(10, Streaming::Always), Streaming::Always);
    assert_eq!(choice(1 << 30, Streaming::Auto), Streaming::Auto);
}
