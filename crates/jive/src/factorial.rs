//! The ranks of factorial JIVE. A component that only some views share passes the test of the joint rank too, so
//! the joint scores hold them all, and what remains is to find which views take part in which of their directions.

use itertools::Itertools;
use polyome_torch::to_vec;
use tch::{Kind, Tensor};

use crate::{
    Data, Fit, Part,
    algebra::{polar, spectrum, times},
    permutations::{Permutations, shuffled},
};

/// The parts of a standard `fit`, with its joint rank dealt out among the subsets of the views.
pub fn split_joint(views: &[Data], fit: &Fit, permutations: &Permutations) -> Vec<Part> {
    let mut parts = fit.parts.clone();
    let rank = fit.parts[0].rank as i64;
    if rank == 0 || views.len() < 3 {
        return parts;
    }
    let joint = fit.scores.narrow(1, 0, rank);
    let projectors = (0..views.len()).map(|view| active_directions(views, view, fit, permutations)).collect_vec();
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
    parts[views.len() + 1..].sort_by(|a, b| a.views.cmp(&b.views));
    parts
}

/// The projector onto the joint directions along which the view varies more than along shuffled ones.
fn active_directions(views: &[Data], view: usize, fit: &Fit, permutations: &Permutations) -> Tensor {
    // The joint scores as the other views alone give them, since the fitted ones lean towards this view.
    let others = (0..views.len()).filter(|&other| other != view);
    let loadings = |other: usize| fit.loadings[other].narrow(1, 0, fit.parts[0].rank as i64);
    let observed = |index: usize| views[index].masked(0, views[index].matrix.shallow_clone(), 0.0);
    let terms =
        others.map(|other| (times(&observed(other), &loadings(other)), loadings(other).tr().mm(&loadings(other))));
    let (products, strengths) = terms.reduce(|a, b| (a.0 + b.0, a.1 + b.1)).expect("there are other views");
    let scores = polar(&products.mm(&strengths.pinverse(1e-12)));

    let variation = |matrix: &Tensor, scores: &Tensor| {
        let projected = times(&matrix.tr(), scores);
        projected.tr().mm(&projected)
    };
    let (values, vectors) = variation(&observed(view), &scores).linalg_eigh("L");
    let null = permutations.quantiles(&[observed(view), scores], |inputs, seed| {
        let order = shuffled(inputs[1].size()[0], &inputs[1], &mut seed.generator());
        spectrum(&variation(&inputs[0], &inputs[1].index_select(0, &order)))
    });
    (&vectors * values.gt(null[0])).mm(&vectors.tr())
}
