//! The memory that a fit will need, from the sizes of its tensors.

use polyome_torch::Compute;

use crate::{FitSettings, Streaming, ViewSummary, views::lanes};

/// libtorch's own, with room for the temporaries that the allocator keeps.
const PROCESS_BYTES: u64 = 250 << 20;
const TUNING_FITS: usize = 4;

/// In bytes, for a run in one process on a CPU. A packed file's pages are not counted, since the kernel can drop them.
pub struct MemoryEstimate {
    /// What each view adds, which is also about what its worker needs.
    pub views: Vec<u64>,
    pub total: u64,
}

impl MemoryEstimate {
    pub fn of(settings: &FitSettings, training: &[u32], views: &[ViewSummary], streaming: Streaming) -> Self {
        let (model, compute) = (&settings.model, Compute::new(tch::Device::Cpu, settings.precision));
        let (batch, number) = (settings.train.batch_size.min(training.len()), compute.kind.elt_size_in_bytes());
        let view_bytes = |view: &ViewSummary| {
            let (features, is_packed) = (view.aligned.features.len(), view.aligned.is_packed);
            let training = training.iter().filter(|&&sample| view.has(sample)).count();
            let raw = if is_packed { 0 } else { view.sample_count() * features * size_of::<f32>() };
            let rows = if streaming.applies(training * features, is_packed, &compute) {
                batch * number
            } else {
                training * compute.data_kind.elt_size_in_bytes()
            };
            // Weights, gradient, two moments and a weighted copy; a checkpoint's three, twice; and temporaries.
            let weights = 12 * (model.hidden.first().unwrap_or(&model.latent) + model.latent) * number;
            let network = 56 * view.aligned.network_edges as usize;
            (raw + features * (rows + batch * number + weights) + network) as u64
        };
        let view_totals: Vec<_> = views.iter().map(view_bytes).collect();
        let samples = views.first().map_or(0, |view| view.observed_cells.len());
        let shared = (views.len() + 3) * batch * batch * number
            + (3 * views.len() + 2) * samples * model.latent * size_of::<f64>();
        // Tuning runs fits side by side, each with its own prepared rows and weights.
        let lanes = if settings.train.tune {
            lanes(TUNING_FITS, views.iter().map(|view| view.aligned.features.len()).sum(), samples)
        } else {
            1
        };
        let one_lane = shared as u64 + view_totals.iter().sum::<u64>();
        Self { total: PROCESS_BYTES + lanes.max(1) as u64 * one_lane, views: view_totals }
    }
}
