//! How much to trust each addition to a model's logits: the weights of greatest held-out likelihood, under a prior.

use itertools::Itertools;
use polyome_mae::Result;
use polyome_torch::to_vec;
use tch::Tensor;

use crate::{inner_folds::InnerFolds, linear::Solver};

/// The variance of the errors is estimated again until it moves by less than this share.
const SETTLED: f64 = 0.01;
const MOST_ROUNDS: usize = 8;

/// Held-out logits, outputs x rows, and what is believed of their weight beforehand.
pub struct Addition {
    pub logits: Tensor,
    pub expected: f64,
    pub deviation: f64,
    pub least: f64,
}

/// The weights for one target, and the logits that they give with `base`.
pub fn weigh(folds: &InnerFolds, target: usize, base: &Tensor, additions: &[Addition]) -> Result<(Vec<f64>, Tensor)> {
    // A number's likelihood depends on the variance of the errors, and that on the weights.
    let mut dispersion = folds.dispersion(target, base);
    for _ in 1..MOST_ROUNDS {
        let found = weigh_given(folds, target, base, additions, dispersion)?;
        let before = std::mem::replace(&mut dispersion, folds.dispersion(target, &found.1));
        if (dispersion / before - 1.0).abs() < SETTLED {
            return Ok(found);
        }
    }
    weigh_given(folds, target, base, additions, dispersion)
}

fn weigh_given(
    folds: &InnerFolds,
    target: usize,
    base: &Tensor,
    additions: &[Addition],
    dispersion: f64,
) -> Result<(Vec<f64>, Tensor)> {
    let loss = &folds.losses[target];
    let mask = &folds.held * &loss.labelled;
    let flat = Tensor::stack(&additions.iter().map(|addition| &addition.logits).collect_vec(), 0).flatten(1, 2);
    let logits_with = |weights: &Tensor| base + weights.view([1, -1]).mm(&flat).view_as(base);
    let mut priors = additions.iter().map(|addition| (addition.expected, addition.deviation.powi(2))).collect_vec();
    loop {
        let (means, variances): (Vec<_>, Vec<_>) = priors.iter().copied().unzip();
        let [means, variances] = [means, variances].map(|values| Tensor::from_slice(&values).view([1, 1, -1]));
        let gradient = |changes: &Tensor| {
            let (_, to_logits) = loss.evaluate(&logits_with(&(changes + &means)), &mask);
            flat.mv(&to_logits.sum_dim_intlist(0, false, None).reshape(-1)).view_as(changes) / dispersion
        };
        let weights =
            Solver::EXACT.minimise(gradient, |dual| Ok(dual * &variances), means.zeros_like())?.logits + &means;
        // A weight that would be too low is held at its least, and the others are found again.
        match to_vec(&weights).iter().zip(additions).position(|(&weight, addition)| weight < addition.least) {
            Some(index) => priors[index] = (additions[index].least, 0.0),
            None => return Ok((to_vec(&weights), logits_with(&weights))),
        }
    }
}
