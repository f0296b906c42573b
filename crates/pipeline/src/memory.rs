//! The memory that a run will need, from the sizes of its tensors. `tests/benchmark/run data` checks it against peaks.

use polyome_cohort::Task;
use polyome_mae::{
    CohortMetadata, FitSettings, SIMILARITY_BLOCK, Streaming, ViewMetadata, WorkerLayout, concurrent_fits,
    sparse_products_pay,
};
use polyome_torch::Compute;

use crate::{inner_folds::InnerFolds, learn::MOST_MEMBERS};

/// libtorch's own, with room for the temporaries that the allocator keeps.
const PROCESS_BYTES: usize = 240 << 20;
/// For each feature of a file, kept or not: copies of its name and of its statistics. Tuning keeps more models.
const FEATURE_BYTES: [usize; 2] = [900, 1400];
/// Copies of a kept feature's weights: their own, the gradient, two moments, a weighted one, checkpoints and exports.
const WEIGHT_COPIES: usize = 11;
/// On a worker: those for all of its slice, and those for the part that it updates, a checkpoint's included.
const HELD_COPIES: usize = 3;
const UPDATED_COPIES: usize = 7;
/// On the coordinator: a checkpoint's three as they arrive, joined, and on their way to the disk.
const COORDINATOR_COPIES: usize = 9;
const EDGE_BYTES: usize = 56;
/// Matrices of samples x outputs: in the ridge solver for each inner fold, and those that tuning keeps beside.
const SOLVER_MATRICES: usize = 11;
const TUNING_MATRICES: usize = 22;

/// In bytes, for a run in one process on a CPU. A packed file's pages are not counted, since the kernel can drop them.
pub struct MemoryEstimate {
    /// What each view adds.
    pub views: Vec<u64>,
    pub total: u64,
    /// Over workers, it holds every feature's name, and the whole model for a checkpoint.
    pub coordinator: u64,
    parts: Vec<ViewMemory>,
}

/// A view's bytes, by how they divide among workers.
#[derive(Clone, Copy)]
struct ViewMemory {
    /// Among slices and replicas: its values, and a fit's rows.
    loaded_cells: usize,
    fitted_cells: usize,
    /// Among slices: its names and statistics, and one copy of its weights.
    features: usize,
    weights: usize,
    /// Every worker of the view has it.
    network: usize,
}

impl MemoryEstimate {
    /// What the worker of this rank needs.
    pub fn of_worker(&self, layout: &WorkerLayout, rank: usize) -> u64 {
        let of_slice = |(view, own): (usize, &std::ops::Range<usize>)| {
            let ViewMemory { loaded_cells, fitted_cells, features, weights, network } = self.parts[view];
            let divided = (loaded_cells + fitted_cells + UPDATED_COPIES * weights) / layout.replicas;
            let share = own.len() as f64 / layout.slices[view].last().map_or(1, |last| last.features.end) as f64;
            (share * (divided + features + HELD_COPIES * weights) as f64) as usize + network
        };
        (PROCESS_BYTES + layout.held_by(rank).map(of_slice).sum::<usize>()) as u64
    }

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
        let of_view = |(view, &kept): (&ViewMetadata, &usize)| {
            let (cells, is_packed) = (view.sample_count() * view.aligned.features.len(), view.aligned.is_packed);
            let stored = view.aligned.sparse_cells.map(|stored| stored as usize);
            let training = training.iter().filter(|&&sample| view.has(sample)).count();
            let rows = if !streaming.applies(training * kept, is_packed || stored.is_some(), &compute) {
                training * compute.data_kind.elt_size_in_bytes() + batch * number
            } else if stored.is_some_and(|stored| sparse_products_pay(stored, cells, &compute)) {
                0
            } else {
                2 * batch * number
            };
            let widths = || model.hidden.iter().chain([&model.latent]);
            let deeper: usize = widths().zip(widths().skip(1)).map(|(inputs, outputs)| inputs * outputs).sum();
            let weights = kept * (model.hidden.first().unwrap_or(&model.latent) + model.latent) + deeper;
            ViewMemory {
                loaded_cells: if is_packed { 0 } else { stored.map_or(cells, |stored| 2 * stored) * size_of::<f32>() },
                fitted_cells: kept * rows,
                features: view.aligned.features.len() * FEATURE_BYTES[usize::from(is_tuned)],
                weights: weights * number,
                network: EDGE_BYTES * view.aligned.network_links as usize,
            }
        };
        let parts: Vec<_> = views.iter().zip(kept).map(of_view).collect();
        let loaded: Vec<_> = parts.iter().map(|view| view.loaded_cells + view.features).collect();
        let fitting: Vec<_> =
            parts.iter().map(|view| view.fitted_cells + WEIGHT_COPIES * view.weights + view.network).collect();

        let samples = cohort.samples.len();
        let labelled = training.iter().filter(|&&sample| task.is_labelled(sample)).count();
        let folds = if is_tuned { InnerFolds::most_for(labelled) } else { 1 };
        // Tuning runs fits side by side, each with its own prepared rows and weights.
        let at_once = if is_tuned { concurrent_fits(folds.max(MOST_MEMBERS), cohort) } else { 1 };
        let similarity = (views.len() + 3) * batch.min(SIMILARITY_BLOCK).pow(2) * number;
        let fits = at_once * (similarity + fitting.iter().sum::<usize>());

        let pairs = if folds > 1 { (folds + 1) * labelled * labelled } else { 0 };
        let logits = (SOLVER_MATRICES * folds + TUNING_MATRICES * usize::from(is_tuned)) * labelled * task.outputs();
        let results = samples * ((3 * views.len() + 2) * model.latent + 2 * task.outputs());
        let of_the_loop = PROCESS_BYTES + (pairs + logits + results) * size_of::<f64>();
        let total = of_the_loop + loaded.iter().sum::<usize>() + fits;
        let saved: usize = parts.iter().map(|view| view.features + COORDINATOR_COPIES * view.weights).sum();
        Self {
            views: loaded.iter().zip(fitting).map(|(loaded, fit)| (loaded + fit) as u64).collect(),
            total: total as u64,
            coordinator: (of_the_loop + similarity + saved) as u64,
            parts,
        }
    }
}
