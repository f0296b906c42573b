//! Views less some parts of a fit, and the Gram matrices of their shuffles.
//!
//! The rows x rows matrix is a sum over features, which the slices make. The features x features one needs every pair
//! of features in one place, so it is made here, from stripes that are as wide as the free memory allows.

use std::ops::Range;

use itertools::Itertools;
use polyome_cohort::{Result, limits::available_memory};
use polyome_torch::threads;
use tch::{Kind, Tensor};

use crate::{
    Fit, Part, Request, Views,
    algebra::{in_parallel, overlap, part, runs},
    operation::{BY_FEATURE, Operation, PRODUCT, TOTALS, operand},
    shuffle::{Shuffle, Stripe, cells_of},
};

/// In f32, with zeros for missing cells.
pub struct Remainder {
    pub view: usize,
    /// Those that count, ascending.
    pub rows: Vec<usize>,
    scores: Tensor,
    loadings: Tensor,
}

impl Remainder {
    /// The view less the parts that `taken` accepts.
    pub fn new(view: usize, rows: Vec<usize>, fit: &Fit, taken: impl Fn(&Part) -> bool) -> Self {
        let columns = fit.mask(taken).nonzero().view(-1);
        let [scores, loadings] = [&fit.scores, &fit.loadings[view]].map(|factor| factor.index_select(1, &columns));
        Self { view, rows, scores, loadings }
    }

    pub fn features(&self) -> usize {
        self.loadings.size()[0] as usize
    }

    fn request(&self, operation: Operation) -> (usize, Request) {
        (self.view, Request::new(operation).with_scores(&self.scores).with_loadings(&self.loadings))
    }
}

impl Views<'_> {
    /// Each feature's sum of squares.
    pub(crate) fn profiles(&mut self, remainders: &[&Remainder]) -> Result<Vec<Tensor>> {
        self.ask_for(BY_FEATURE, remainders.iter().map(|remainder| remainder.request(Operation::Profile)))
    }

    /// For each remainder, and in it each shuffle `S`: `S S'`, and each row's total.
    pub(crate) fn row_grams(&mut self, remainders: &[&Remainder], shuffles: &[Shuffle]) -> Result<Vec<[Tensor; 2]>> {
        let request =
            |own: &&Remainder| own.request(Operation::Grams { rows: own.rows.clone(), shuffles: shuffles.to_vec() });
        let answers = self.ask(remainders.iter().map(request))?;
        let by_shuffle = |answer, name| operand(answer, name).map(|all| all.unflatten(0, [shuffles.len() as i64, -1]));
        answers.iter().map(|answer| Ok([by_shuffle(answer, PRODUCT)?, by_shuffle(answer, TOTALS)?])).collect()
    }

    /// `S' S` for each shuffle `S` of the remainders side by side, once it is projected off any orthonormal `taken`.
    pub(crate) fn feature_grams(
        &mut self,
        remainders: &[&Remainder],
        shuffles: &[Shuffle],
        taken: Option<&Tensor>,
    ) -> Result<Tensor> {
        // Two stripes and a copy are held, and up to four more by each thread, in half of the free memory.
        let bytes_per_feature = 2 * (3 + 4 * threads()) * size_of::<f32>() * remainders[0].rows.len();
        let width = available_memory().map_or(u32::MAX.into(), |free| free / bytes_per_feature as u64);
        self.feature_grams_by_stripes(remainders, shuffles, taken, width as usize)
    }

    fn feature_grams_by_stripes(
        &mut self,
        remainders: &[&Remainder],
        shuffles: &[Shuffle],
        taken: Option<&Tensor>,
        width: usize,
    ) -> Result<Tensor> {
        let (rows, device) = (remainders[0].rows.len(), self.device());
        let features: usize = remainders.iter().map(|remainder| remainder.features()).sum();
        let grams = Tensor::empty([shuffles.len(), features, features].map(|size| size as i64), (Kind::Float, device));
        let inputs = [&grams].into_iter().chain(taken).map(Tensor::shallow_clone).collect_vec();
        for ours in runs(0..features, width) {
            let our_cells = self.stripe(remainders, &ours)?;
            for theirs in runs(0..ours.end, width) {
                let their_cells = (theirs != ours).then(|| self.stripe(remainders, &theirs)).transpose()?;
                in_parallel(&inputs, shuffles.len(), |inputs, job| {
                    let prepared = |cells: &[f32], first| {
                        let shuffled = shuffles[job].apply(Stripe { cells, rows, first }, device);
                        inputs[1..].iter().fold(shuffled, |all, taken| &all - all.mm(taken).mm(&taken.tr()))
                    };
                    let left = prepared(&our_cells, ours.start);
                    let right = their_cells.as_ref().map(|cells| prepared(cells, theirs.start));
                    let (gram, block) = (inputs[0].get(job as i64), left.mm(&right.as_ref().unwrap_or(&left).tr()));
                    part(&part(&gram, 0, &ours), 1, &theirs).copy_(&block);
                    part(&part(&gram, 0, &theirs), 1, &ours).copy_(&block.tr());
                });
            }
        }
        Ok(grams)
    }

    /// These features of the remainders side by side.
    fn stripe(&mut self, remainders: &[&Remainder], features: &Range<usize>) -> Result<Vec<f32>> {
        let mut end = 0;
        let requests = remainders.iter().map(|own| {
            let start = end;
            end += own.features();
            own.request(Operation::Remainder { rows: own.rows.clone(), features: overlap(features, &(start..end)) })
        });
        Ok(self.ask_for(BY_FEATURE, requests)?.into_iter().map(cells_of).concat())
    }
}

#[test]
fn the_width_of_the_stripes_does_not_matter() -> Result<()> {
    use polyome_cohort::seed::Seed;

    use crate::{Jive, SlicedViews, algebra::uniform};

    let matrices = [7, 4].map(|features| uniform(Seed(features as u64), 30, features, tch::Device::Cpu));
    let (mut views, _) = SlicedViews::of_matrices(matrices.into()).centred()?;
    let fit = Jive::default().fit(&mut views, &Part::standard(1, &[1, 1]))?;
    let remainders = [0, 1].map(|view| Remainder::new(view, (0..30).collect(), &fit, |part| part.views.len() == 1));
    let orders = vec![(7, (0..30).collect()), (11, (0..30).rev().collect())];
    let shuffles = [Shuffle::None, Shuffle::WithinFeatures(Seed(1)), Shuffle::WithinViews(orders)];
    let taken = fit.scores.narrow(1, 0, 1).to_kind(Kind::Float);
    let mut grams = |width| views.feature_grams_by_stripes(&remainders.each_ref(), &shuffles, Some(&taken), width);
    let whole = grams(11)?;
    assert!(whole.allclose(&grams(3)?, 0.0, 1e-6, false) && !whole.get(0).allclose(&whole.get(2), 0.0, 1e-3, false));
    Ok(())
}
