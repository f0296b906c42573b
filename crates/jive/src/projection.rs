//! Scores for new samples.
//!
//! At a fit's optimum `sum of X_i L_i = Q C` for a small matrix `C`, so a complete sample's scores are a linear map of
//! its cells, and the fitted samples get their own scores back. Missing cells are the model's values, as in the fit,
//! which leaves a linear equation for each incomplete sample.

use polyome_cohort::Result;
use polyome_torch::to_vec;
use tch::{Kind, Tensor};

use crate::{Fit, Views, algebra::total};

pub struct Projection {
    /// For each view.
    pub loadings: Vec<Tensor>,
    /// The shrunk loadings that give missing cells their values.
    pub fillers: Vec<Tensor>,
    /// `C`.
    pub coupling: Tensor,
}

impl Projection {
    pub fn of(fit: &Fit, views: &mut Views) -> Result<Self> {
        let coupling = fit.scores.pinverse(1e-10).mm(&total(views.times(&fit.loadings)?));
        let fillers = views.summaries.iter().zip(&fit.loadings).map(|(view, loadings)| view.shrunk(loadings)).collect();
        Ok(Self { fillers, loadings: fit.loadings.iter().map(Tensor::shallow_clone).collect(), coupling })
    }

    /// Each of `views` is centred and scaled as in the fit, in f64, with NaN for missing cells.
    pub fn scores(&self, views: &[Tensor]) -> Tensor {
        let loadings = Tensor::cat(&self.loadings, 0);
        let cells = Tensor::cat(views, 1);
        let fillers = Tensor::cat(&self.fillers, 0);
        let pull = cells.nan_to_num(0.0, None, None).mm(&loadings);
        let missing = cells.isnan();
        let scores = pull.mm(&self.coupling.pinverse(1e-12));
        // Views x components: which have any loading, and samples x views: which have any cell.
        let members = Tensor::stack(
            &self.loadings.iter().map(|loadings| loadings.ne(0.0).any_dim(0, false)).collect::<Vec<_>>(),
            0,
        );
        let present = Tensor::stack(&views.iter().map(|view| view.isfinite().any_dim(1, false)).collect::<Vec<_>>(), 1);
        let known = present.to_kind(Kind::Double).mm(&members.to_kind(Kind::Double)).gt(0.0);
        for sample in to_vec(&missing.any_dim(1, false).nonzero()).into_iter().map(|sample| sample as i64) {
            let unseen = missing.get(sample).nonzero().view(-1);
            let filling = fillers.index_select(0, &unseen) * known.get(sample);
            let system = &self.coupling - filling.tr().mm(&loadings.index_select(0, &unseen));
            scores.get(sample).copy_(&pull.get(sample).matmul(&system.pinverse(1e-10)));
        }
        scores
    }
}
