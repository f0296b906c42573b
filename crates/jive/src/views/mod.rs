//! The views of a decomposition, each centred and scaled to norm 1, wherever their slices are.

mod products;
mod summary;

use std::ops::Range;

use itertools::Itertools;
use polyome_cohort::Result;
use polyome_torch::Tensors;
use tch::{Device, Kind, Tensor};

use crate::{
    Origin, Request, Slice,
    algebra::total,
    operation::{BY_FEATURE, Operation, operand},
};
pub use summary::{Scaling, Summary};

/// The slices of all views, in this process or in others.
pub trait Slices {
    /// Gives each request to the slice of that number, and returns the answers in the same order. The numbers ascend.
    fn call(&mut self, requests: Vec<(usize, Request)>) -> Result<Vec<Tensors>>;

    /// The slices themselves, if they are in this process.
    fn into_local(self: Box<Self>) -> Option<Vec<Slice>> {
        None
    }
}

impl Slices for Vec<Slice> {
    fn call(&mut self, requests: Vec<(usize, Request)>) -> Result<Vec<Tensors>> {
        requests.into_iter().map(|(slice, request)| self[slice].answer(request)).collect()
    }

    fn into_local(self: Box<Self>) -> Option<Vec<Slice>> {
        Some(*self)
    }
}

/// Views as they were read.
pub struct SlicedViews<'a> {
    pub slices: Box<dyn Slices + 'a>,
    /// Each slice's view, and its features there. A view's slices are in order of their features.
    pub places: Vec<(usize, Range<usize>)>,
    pub rows: usize,
    /// The type of the cells, and where the scores and loadings are.
    pub options: (Kind, Device),
}

pub struct Views<'a> {
    sliced: SlicedViews<'a>,
    /// For each view.
    pub summaries: Vec<Summary>,
    /// Whether it is the rows that sum to zero.
    pub(crate) is_transposed: bool,
}

impl<'a> SlicedViews<'a> {
    /// Takes over the matrices, which have NaN for missing cells, and changes them in place.
    pub fn of_matrices(matrices: Vec<Tensor>) -> Self {
        let (rows, options) = (matrices[0].size()[0] as usize, (matrices[0].kind(), matrices[0].device()));
        let places = matrices.iter().map(|matrix| 0..matrix.size()[1] as usize).enumerate().collect();
        Self { slices: Box::new(matrices.into_iter().map(Slice::resident).collect_vec()), places, rows, options }
    }

    pub fn centred(self) -> Result<(Views<'a>, Vec<Scaling>)> {
        self.standardised(|_| Origin::Mean)
    }

    /// Counts each view's features from its `origin`, and scales it to norm 1.
    pub fn standardised(mut self, origin: impl Fn(usize) -> Origin) -> Result<(Views<'a>, Vec<Scaling>)> {
        let views = self.places.iter().map(|(view, _)| *view).sorted().dedup();
        let answers = self.ask(views.map(|view| (view, Request::new(Operation::Centre(origin(view))))))?;
        let (summaries, scalings): (Vec<_>, Vec<_>) = answers.iter().map(Summary::new).collect::<Result<_>>()?;
        self.ask(scalings.iter().map(|scaling| Request::new(Operation::Scale(scaling.scale))).enumerate())?;
        Ok((Views { sliced: self, summaries, is_transposed: false }, scalings))
    }

    /// Puts each request to its view, all at the same time. A view gets at most one.
    fn ask(&mut self, requests: impl IntoIterator<Item = (usize, Request)>) -> Result<Vec<Tensors>> {
        let requests = requests.into_iter().collect_vec();
        if requests.is_empty() {
            return Ok(vec![]);
        }
        let for_slice = |(slice, (own, features)): (usize, &(usize, Range<usize>))| {
            let (view, request) = requests.iter().find(|(view, _)| view == own && !features.is_empty())?;
            Some((*view, (slice, request.narrowed(features))))
        };
        let (views, narrowed): (Vec<_>, _) = self.places.iter().enumerate().filter_map(for_slice).unzip();
        let mut answers = views.into_iter().zip(self.slices.call(narrowed)?).into_group_map();
        requests.iter().map(|(view, _)| self.joined(&answers.remove(view).unwrap_or_default())).collect()
    }

    /// A view's answer, from its slices'.
    fn joined(&self, answers: &[Tensors]) -> Result<Tensors> {
        let join = |name: &String| {
            let parts: Vec<_> = answers.iter().map(|answer| operand(answer, name)).try_collect()?;
            let whole = if name == BY_FEATURE && parts.len() > 1 { Tensor::cat(&parts, 0) } else { total(parts) };
            Ok((name.clone(), whole.to_device(self.options.1)))
        };
        answers.iter().take(1).flat_map(|first| first.0.keys()).map(join).try_collect().map(Tensors)
    }
}

impl Views<'_> {
    /// For horizontal JIVE: each group of samples is centred by itself, and then its features are the rows.
    pub fn of_groups(groups: impl IntoIterator<Item = Tensor>) -> Result<(Self, Vec<Scaling>)> {
        let transposed = |group: Tensor| {
            let (views, mut scalings) = SlicedViews::of_matrices(vec![group]).centred()?;
            let slices = views.into_local().expect("the matrix is in this process");
            Ok((slices[0].observed().tr().contiguous(), scalings.remove(0)))
        };
        let (matrices, scalings) = groups.into_iter().map(transposed).collect::<Result<_>>()?;
        let (views, _) = SlicedViews::of_matrices(matrices).standardised(|_| Origin::Zero)?;
        Ok((Self { is_transposed: true, ..views }, scalings))
    }

    pub fn count(&self) -> usize {
        self.summaries.len()
    }

    pub fn rows(&self) -> usize {
        self.sliced.rows
    }

    /// Of all views.
    pub fn features(&self) -> usize {
        self.summaries.iter().map(|view| view.features).sum()
    }

    pub fn into_local(self) -> Option<Vec<Slice>> {
        self.sliced.slices.into_local()
    }

    pub(crate) fn has_gaps(&self) -> bool {
        self.summaries.iter().any(Summary::has_gaps)
    }

    pub(crate) fn is_in_f64(&self) -> bool {
        self.sliced.options.0 == Kind::Double
    }

    pub(crate) fn device(&self) -> Device {
        self.sliced.options.1
    }

    pub(crate) fn ask(&mut self, requests: impl IntoIterator<Item = (usize, Request)>) -> Result<Vec<Tensors>> {
        self.sliced.ask(requests)
    }

    /// The same, for the tensor of one name in each answer.
    pub(crate) fn ask_for(
        &mut self,
        name: &str,
        requests: impl IntoIterator<Item = (usize, Request)>,
    ) -> Result<Vec<Tensor>> {
        self.ask(requests)?.iter().map(|answer| operand(answer, name)).collect()
    }
}
