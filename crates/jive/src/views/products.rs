//! The operations that every method uses. Each has all the views that it names at work at the same time.

use itertools::Itertools;
use polyome_cohort::Result;
use tch::{Kind, Tensor};

use super::Views;
use crate::{
    Request,
    algebra::indices,
    operation::{BY_FEATURE, ENERGY, Operation, PRODUCT, operand},
};

impl Views<'_> {
    /// `X' Q` for these views, each with its scores. It also brings their energies up to date.
    pub(crate) fn project<'t>(&mut self, scores: impl IntoIterator<Item = (usize, &'t Tensor)>) -> Result<Vec<Tensor>> {
        let scores = scores.into_iter().collect_vec();
        let requests = scores.iter().map(|(view, own)| (*view, Request::new(Operation::Project).with_scores(own)));
        let answers = self.ask(requests)?;
        let take = |((view, _), answer): (&(usize, _), _)| {
            self.summaries[*view].energy = operand(answer, ENERGY)?.double_value(&[]);
            operand(answer, BY_FEATURE)
        };
        scores.iter().zip(&answers).map(take).collect()
    }

    /// The same for every view, with the same scores.
    pub(crate) fn project_all(&mut self, scores: &Tensor) -> Result<Vec<Tensor>> {
        self.project((0..self.count()).map(|view| (view, scores)))
    }

    /// `X L` for every view, with its loadings.
    pub(crate) fn times(&mut self, loadings: &[Tensor]) -> Result<Vec<Tensor>> {
        self.ask_for(PRODUCT, loadings.iter().map(|own| Request::new(Operation::Times).with_loadings(own)).enumerate())
    }

    /// Sets the missing cells of each view that has any to `Q L'`, for the scores and loadings that `factors` gives it.
    pub(crate) fn fill(&mut self, factors: impl Fn(usize, &super::Summary) -> [Tensor; 2]) -> Result<()> {
        let request = |(view, summary)| {
            let [scores, loadings] = factors(view, summary);
            (view, Request::new(Operation::Fill).with_scores(&scores).with_loadings(&loadings))
        };
        let requests = self.summaries.iter().enumerate().filter(|(_, summary)| summary.has_gaps()).map(request);
        self.ask(requests.collect_vec()).map(drop)
    }

    /// Sets them to zero.
    pub(crate) fn clear_filling(&mut self) -> Result<()> {
        let (rows, options) = (self.rows(), (Kind::Double, self.device()));
        self.fill(|_, view| [rows, view.features].map(|length| Tensor::zeros([length as i64, 1], options)))
    }

    /// Some cells of a view in f64, with NaN for the missing ones.
    pub fn observed(&mut self, view: usize, rows: &[usize], features: &[usize]) -> Result<Tensor> {
        let ascending = features.iter().copied().sorted().dedup().collect_vec();
        let places = features.iter().map(|feature| ascending.partition_point(|other| other < feature));
        let places = indices(places, self.device());
        let request = Request::new(Operation::Cells { rows: rows.to_vec(), features: ascending });
        Ok(self.ask_for(BY_FEATURE, [(view, request)])?[0].index_select(0, &places).tr())
    }
}
