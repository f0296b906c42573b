//! The memory that a run will need, from the sizes of its tensors. `tests/benchmark/run data` checks it against peaks.

use polyome_cohort::Task;
use polyome_mae::{CohortMetadata, FitSettings, Streaming, ViewMetadata, concurrent_fits};
use polyome_torch::Compute;

use crate::{inner_folds::InnerFolds, learn::MOST_MEMBERS};

/// libtorch's own, with room for the temporaries that the allocator keeps.
const PROCESS_BYTES: usize = 240 << 20;
/// For each feature of a file, kept or not: copies of its name and of its statistics. Tuning keeps more models.
const FEATURE_BYTES: [usize; 2] = [900, 1400];
/// Copies of a kept feature's weights: their own, the gradient, two moments, a weighted one, checkpoints and exports.
const WEIGHT_COPIES: usize = 11;
const EDGE_BYTES: usize = 56;
/// Matrices of samples x outputs: in the ridge solver for each inner fold, and those that tuning keeps beside.
const SOLVER_MATRICES: usize = 11;
const TUNING_MATRICES: usize = 22;

/// In bytes, for a run in one process on a CPU. A packed file's pages are not counted, since the kernel can drop them.
pub struct MemoryEstimate {
    /// What each view adds, which is also about what its worker needs.
    pub views: Vec<u64>,
    pub total: u64,
}

impl MemoryEstimate {
    /// `kept` has the number of each view's features that the model reads.
    pub fn of(
        settings: &FitSettings,
        task: &Task,
        training: &[u32],
        cohort: &CohortMetadata,
        kept: &[usize],
        streaming: Streaming,
    ) -> Self {
        let model = &settings.model;
        let views = &cohort.views;
        let compute = Compute::new(tch::Device::Cpu, settings.precision);
        let batch = settings.train.batch_size.min(training.len());
        let number = compute.kind.elt_size_in_bytes();
        let is_tuned = settings.train.tune && !task.targets.is_empty();
        let loaded_bytes = |view: &ViewMetadata| {
            let cells = if view.aligned.is_packed { 0 } else { view.sample_count() };
            view.aligned.features.len() * (cells * size_of::<f32>() + FEATURE_BYTES[usize::from(is_tuned)])
        };
        let fit_bytes = |(view, &kept): (&ViewMetadata, &usize)| {
            let training = training.iter().filter(|&&sample| view.has(sample)).count();
            let rows = if streaming.applies(training * kept, view.aligned.is_packed, &compute) {
                batch * number
            } else {
                training * compute.data_kind.elt_size_in_bytes()
            };
            let widths = || model.hidden.iter().chain([&model.latent]);
            let deeper: usize = widths().zip(widths().skip(1)).map(|(inputs, outputs)| inputs * outputs).sum();
            let weights = kept * (model.hidden.first().unwrap_or(&model.latent) + model.latent) + deeper;
            let network = EDGE_BYTES * view.aligned.network_edges as usize;
            kept * (rows + batch * number) + WEIGHT_COPIES * weights * number + network
        };
        let (loaded, fitting): (Vec<_>, Vec<_>) =
            views.iter().zip(kept).map(|view| (loaded_bytes(view.0), fit_bytes(view))).unzip();

        let samples = cohort.samples.len();
        let labelled = training.iter().filter(|&&sample| task.is_labelled(sample)).count();
        let folds = if is_tuned { InnerFolds::most_for(labelled) } else { 1 };
        // Tuning runs fits side by side, each with its own prepared rows and weights.
        let at_once = if is_tuned { concurrent_fits(folds.max(MOST_MEMBERS), cohort) } else { 1 };
        let similarity = (views.len() + 3) * batch * batch * number;
        let fits = at_once * (similarity + fitting.iter().sum::<usize>());

        let pairs = if folds > 1 { (folds + 1) * labelled * labelled } else { 0 };
        let logits = (SOLVER_MATRICES * folds + TUNING_MATRICES * usize::from(is_tuned)) * labelled * task.outputs();
        let results = samples * ((3 * views.len() + 2) * model.latent + 2 * task.outputs());
        let total = PROCESS_BYTES + loaded.iter().sum::<usize>() + fits + (pairs + logits + results) * size_of::<f64>();
        Self {
            views: loaded.iter().zip(fitting).map(|(loaded, fit)| (loaded + fit) as u64).collect(),
            total: total as u64,
        }
    }
}
