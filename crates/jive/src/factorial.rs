//! The ranks of factorial JIVE. A component that only some views share passes the test of the joint rank too, so
//! the joint scores hold them all, and what remains is to find which views take part in which of their directions.

use itertools::Itertools;
use polyome_cohort::Result;
use polyome_torch::to_vec;
use tch::{Kind, Tensor};

use crate::{
    Fit, Part, Views,
    algebra::{indices, polar, spectrum, total},
    permutations::{Permutations, quantiles},
    shuffle::random_order,
};

/// The parts of a standard `fit`, with its joint rank dealt out among the subsets of the views.
pub fn split_joint(views: &mut Views, fit: &Fit, permutations: &Permutations) -> Result<Vec<Part>> {
    let mut parts = fit.parts.clone();
    let rank = fit.parts[0].rank as i64;
    if rank == 0 || views.count() < 3 {
        return Ok(parts);
    }
    let joint = fit.scores.narrow(1, 0, rank);
    let projectors = active_directions(views, fit, permutations)?;
    // Distinct weights give each subset of the views its own eigenvalue, and so its own eigenvectors.
    let weighted = projectors.iter().zip(0..).map(|(projector, index)| projector * 2_f64.powi(-index));
    let directions = weighted
        .fold(joint.new_zeros([rank, rank], (Kind::Double, joint.device())), |sum, term| sum + term)
        .linalg_eigh("L")
        .1;
    let activity =
        projectors.iter().map(|projector| to_vec(&directions.tr().mm(projector).mm(&directions).diag(0))).collect_vec();

    parts[0].rank = 0;
    for direction in 0..rank as usize {
        let members = activity.iter().positions(|view| view[direction] > 0.5).collect_vec();
        // A direction that no view can be shown to have stays where the joint test put it.
        match parts.iter().position(|part| part.views == members || members.is_empty()) {
            Some(index) => parts[index].rank += 1,
            None => parts.push(Part { views: members, rank: 1 }),
        }
    }
    parts[views.count() + 1..].sort_by(|a, b| a.views.cmp(&b.views));
    Ok(parts)
}

/// For each view, the projector onto the joint directions along which it varies more than along shuffled ones.
fn active_directions(views: &mut Views, fit: &Fit, permutations: &Permutations) -> Result<Vec<Tensor>> {
    let (count, rows, rank) = (views.count(), views.rows(), fit.parts[0].rank as i64);
    views.clear_filling()?;
    let loadings = fit.loadings.iter().map(|loadings| loadings.narrow(1, 0, rank)).collect_vec();
    let products = views.times(&loadings)?;
    // The joint scores as the other views alone give them, since the fitted ones lean towards this view.
    let of_others = |view: usize| {
        let others = || (0..count).filter(|&other| other != view);
        let strengths = total(others().map(|other| loadings[other].tr().mm(&loadings[other])));
        polar(&total(others().map(|other| products[other].shallow_clone())).mm(&strengths.pinverse(1e-12)))
    };
    let scores = (0..count).map(of_others).collect_vec();

    let variation = |projected: &Tensor| projected.tr().mm(projected);
    let mut draws = vec![Vec::new(); count];
    for seeds in permutations.batches(views.features().max(rows * count) * rank as usize) {
        let orders = seeds.iter().map(|seed| indices(random_order(rows, &mut seed.generator()), views.device()));
        let orders = orders.collect_vec();
        let shuffle =
            |own: &Tensor| Tensor::cat(&orders.iter().map(|order| own.index_select(0, order)).collect_vec(), 1);
        let shuffled = scores.iter().map(shuffle).collect_vec();
        for (projected, draws) in views.project(shuffled.iter().enumerate())?.into_iter().zip(&mut draws) {
            draws.extend(permutations.draws(&[projected], seeds.len(), |all, number| {
                spectrum(&variation(&all[0].narrow(1, number * rank, rank)))
            }));
        }
    }
    let projector = |(projected, draws)| {
        let (values, vectors) = variation(projected).linalg_eigh("L");
        (&vectors * values.gt(quantiles(draws)[0])).mm(&vectors.tr())
    };
    Ok(views.project(scores.iter().enumerate())?.iter().zip(&draws).map(projector).collect())
}
