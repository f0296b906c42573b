//! Some of a view's features, or all of them, and its part of the answer to each operation.

mod cells;
mod increments;
mod products;
mod remainder;

use polyome_cohort::Result;
use polyome_torch::Tensors;
use tch::{Device, Kind, Tensor};

use crate::{
    Origin, Reader, Request,
    algebra::{indices, inner, overlap, part, runs},
    operation::{BY_FEATURE, ENERGY, NEGATIVES, Operation, PRODUCT, SCORES, TOTALS, named, operand},
};
use cells::Cells;
use increments::Increments;
use remainder::Remainder;

pub struct Slice {
    cells: Cells,
    /// The sum of squares, if it has been taken since the cells last changed.
    energy: Option<f64>,
    /// `X X'`, if that is the cheaper way to `X X' Q`.
    gram: Option<Tensor>,
    /// During a solver's steps.
    increments: Option<Increments>,
}

fn energy(matrix: &Tensor) -> f64 {
    // A dot product is the fastest, and in f32 is accurate enough a million cells at a time.
    let all = matrix.reshape(-1);
    runs(0..all.numel(), 1 << 20).map(|run| part(&all, 0, &run)).map(|cells| cells.dot(&cells).double_value(&[])).sum()
}

impl Slice {
    /// Takes over `matrix`, which has NaN for missing cells, and changes it in place.
    pub fn resident(matrix: Tensor) -> Self {
        Self::of(Cells::resident(matrix))
    }

    /// It reads the view again for every operation, and holds only a band of it.
    pub fn streamed(reader: Reader) -> Self {
        Self::of(Cells::streamed(reader))
    }

    fn of(cells: Cells) -> Self {
        Self { cells, energy: None, gram: None, increments: None }
    }

    /// The whole matrix as it stands, with NaN for missing cells.
    pub fn observed(&self) -> Tensor {
        self.cells.whole().observed()
    }

    pub fn answer(&mut self, request: Request) -> Result<Tensors> {
        let (operation, first, tensors) = request.into_parts();
        let (own, device) = (first..first + self.cells.shape().1, self.device());
        let scores = || operand(&tensors, SCORES).map(|scores| scores.to_device(device));
        let loadings = || operand(&tensors, BY_FEATURE).map(|loadings| loadings.to_device(device));
        if !matches!(operation, Operation::GramTimes { is_step: true }) {
            self.increments = None;
        }
        let remainder = || Result::Ok(Remainder { cells: &self.cells, scores: scores()?, loadings: loadings()? });
        Ok(match operation {
            Operation::Centre(origin) => self.centre(origin),
            Operation::Scale(scale) => self.change(|cells| cells.scale(scale)),
            Operation::Fill => {
                let (scores, loadings) = (scores()?, loadings()?);
                self.change(|cells| cells.fill(&scores, &loadings))
            }
            Operation::Project => self.project(&scores()?),
            Operation::Times => named([(PRODUCT, self.times(&loadings()?))]),
            Operation::GramTimes { is_step } => named([(PRODUCT, self.gram_times(&scores()?, is_step))]),
            Operation::Shares => self.shares(&scores()?, &loadings()?),
            Operation::Cells { rows, features } => {
                let features = features.into_iter().filter(|place| own.contains(place)).map(|place| place - first);
                named([(BY_FEATURE, self.some_cells(&rows, &indices(features, device)))])
            }
            Operation::Profile => named([(BY_FEATURE, remainder()?.profile())]),
            Operation::Remainder { rows, features } => {
                named([(BY_FEATURE, remainder()?.by_feature(&rows, overlap(&features, &own)))])
            }
            Operation::Grams { rows, shuffles } => remainder()?.grams(&rows, &shuffles, first),
        })
    }

    fn device(&self) -> Device {
        self.cells.options().1
    }

    fn zeros(&self, length: usize) -> Tensor {
        Tensor::zeros([length as i64], (Kind::Double, self.device()))
    }

    fn change(&mut self, change: impl FnOnce(&mut Cells)) -> Tensors {
        change(&mut self.cells);
        self.energy = None;
        Tensors::default()
    }

    fn centre(&mut self, origin: Origin) -> Tensors {
        let (rows, features) = self.cells.shape();
        let (mut sums, mut counts, totals) = (self.zeros(features), self.zeros(features), self.zeros(rows));
        let mut lowest = self.zeros(features) + f64::from(f32::MAX);
        for band in self.cells.bands() {
            let (mut own_totals, mut own_sums) =
                (part(&totals, 0, &band.rows), band.cells.sum_dim_intlist(0, false, Kind::Double));
            // A band without a missing cell need not be counted.
            if own_sums.sum(None).double_value(&[]).is_nan() {
                let observed = band.cells.isnan().logical_not().to_kind(Kind::Float);
                counts += observed.sum_dim_intlist(0, false, None);
                own_totals += observed.sum_dim_intlist(1, false, None);
                own_sums = band.cells.nansum(0, false, Kind::Double);
            } else {
                counts += band.rows.len() as f64;
                own_totals += features as f64;
            }
            if origin == Origin::Mean {
                sums += own_sums;
            } else {
                lowest = lowest.minimum(&band.cells.nan_to_num(f64::from(f32::MAX), None, None).amin(0, false));
            }
        }
        let origins = if origin == Origin::Lowest { lowest.shallow_clone() } else { sums / counts.clamp_min(1.0) };
        self.cells.centre(&origins, counts.min().double_value(&[]) < rows as f64);
        let squares: f64 = self.cells.bands().map(|band| energy(&band.cells)).sum();
        let negatives = lowest.lt_tensor(&origins).sum(Kind::Double);
        named([(BY_FEATURE, origins), (ENERGY, squares.into()), (TOTALS, totals), (NEGATIVES, negatives)])
    }

    fn shares(&self, scores: &Tensor, loadings: &Tensor) -> Tensors {
        let (mut residual, mut totals) = (0.0, self.zeros(scores.size()[1] as usize));
        let squares = loadings.square();
        for band in self.cells.bands() {
            let errors = band.errors(scores, loadings);
            residual += inner(&errors, &errors);
            let observed = band.masked(errors.ones_like(), 0.0);
            totals += (part(scores, 0, &band.rows).square() * observed.mm(&squares)).sum_dim_intlist(0, false, None);
        }
        named([(ENERGY, residual.into()), (TOTALS, totals)])
    }

    /// Features x rows.
    fn some_cells(&self, rows: &[usize], features: &Tensor) -> Tensor {
        let read = self.cells.of_features(0..self.cells.shape().1);
        let cells = Tensor::empty([rows.len() as i64, features.size()[0]], (Kind::Double, self.device()));
        for (mut target, &row) in cells.split(1, 0).into_iter().zip(rows) {
            target.copy_(&read(row..row + 1).observed().index_select(1, features));
        }
        cells.tr()
    }
}
