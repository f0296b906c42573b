//! JIVE by its identities, and on simulations whose truth is known.

use polyome_cohort::{Network, seed::Seed};
use polyome_jive::{Fit, Jive, Nmf, Origin, Part, Penalty, Projection, RankSearch, SlicedViews, Smoothing, Views};
use polyome_torch::{Compute, DeviceRequest, Precision};
use support::{largest, normal, simulate};
use tch::{Device, Kind, Tensor};

mod support;

polyome_torch::tune_process!();

fn centred(matrices: &[Tensor]) -> Views<'static> {
    SlicedViews::of_matrices(matrices.iter().map(Tensor::copy).collect()).centred().unwrap().0
}

/// Each view's centred and scaled cells, with NaN for the missing ones.
fn cells(matrices: &[Tensor]) -> Vec<Tensor> {
    centred(matrices).into_local().unwrap().iter().map(|slice| slice.observed()).collect()
}

/// The share of the centred `truth` that the orthonormal `scores` explain.
fn recovery(truth: &Tensor, scores: &Tensor) -> f64 {
    let truth = truth - truth.mean_dim(0, true, None);
    (scores.tr().mm(&truth).norm() / truth.norm()).square().double_value(&[])
}

fn chosen_parts(views: &mut Views, is_factorial: bool) -> Vec<Part> {
    let search = RankSearch {
        given: vec![None; views.count() + 1],
        is_factorial,
        permutations: 100,
        seed: 0,
        announce: &|_, _| (),
        tick: &|| (),
    };
    search.run(&Jive::default(), views).unwrap().0
}

#[test]
fn a_large_tall_view_gets_its_singular_vectors_to_the_tolerance() {
    let pca = |rank| Part { views: vec![0], rank };
    // An empty second part keeps the solver from PCA's own start. Without noise, the view has only three vectors.
    for (parts, noise, known) in [(vec![pca(5)], 1.0, 5), (vec![pca(5), pca(0)], 1.0, 5), (vec![pca(5)], 0.0, 3)] {
        let (matrices, _) = simulate(1, 7100, &[300], &[pca(3)], noise);
        let fit = Jive::default().fit(&mut centred(&matrices), &parts).unwrap();
        let exact = cells(&matrices)[0].svd(true, true).0;
        assert!(
            fit.converged && largest(fit.scores.narrow(1, 0, known).abs() - exact.narrow(1, 0, known).abs()) < 1e-7
        );
    }
}

#[test]
fn the_identities_hold_on_every_shape_and_device() {
    let shapes = [("wide", 20, [50, 40], 1.0), ("tall", 200, [9, 7], 1.0), ("rank-deficient", 30, [40, 8], 0.0)];
    let devices: Vec<_> = [DeviceRequest::Cpu, DeviceRequest::Cuda(None)]
        .iter()
        .filter_map(|request| Some(request.choose(0).ok()?.device))
        .collect();
    for ((name, rows, features, noise), ranks, is_original, &device) in
        itertools::iproduct!(shapes, [[2, 3, 1], [0, 2, 2], [2, 0, 0], [0, 0, 0]], [false, true], &devices)
    {
        let (matrices, _) = simulate(1, rows, &features, &Part::standard(1, &[1, 1]), noise);
        let matrices: Vec<_> = matrices.iter().map(|matrix| matrix.to(device)).collect();
        let mut views = centred(&matrices);
        let fit =
            Jive { is_original, ..Jive::default() }.fit(&mut views, &Part::standard(ranks[0], &ranks[1..])).unwrap();
        let case = format!("{name}, {ranks:?}, original {is_original}");
        assert!(fit.converged, "{case}");
        for (index, (view, shares)) in cells(&matrices).iter().zip(fit.shares(&mut views).unwrap()).enumerate() {
            let [joint, individual] = [2, 1].map(|size| fit.matrix(index, |part| part.views.len() == size));
            let residual = view - &joint - &individual;
            for (a, b) in [(&joint, &individual), (&joint, &residual), (&individual, &residual)] {
                assert!(largest(a.tr().mm(b)) < 1e-9, "{case}");
            }
            assert!((shares.residual - residual.square().sum(None).double_value(&[])).abs() < 1e-9, "{case}");
            let alone = |score: Tensor| view.tr().mv(&score).square().sum(None).double_value(&[]);
            let owns = fit.parts.iter().flat_map(|part| vec![part.views.contains(&index); part.rank]);
            for ((share, score), is_own) in shares.components.iter().zip(fit.scores.unbind(1)).zip(owns) {
                assert!((share - if is_own { alone(score) } else { 0.0 }).abs() < 1e-9, "{case}");
            }
        }
        let overlaps = fit.scores.tr().mm(&fit.scores);
        assert!(is_original || largest(&overlaps - overlaps.diag(0).ones_like().diag(0)) < 1e-9, "{case}");
    }
}

#[test]
fn the_order_of_the_views_does_not_matter() {
    let (mut matrices, _) = simulate(2, 60, &[80, 30, 50], &Part::standard(2, &[2, 3, 1]), 1.5);
    let fit = Jive::default().fit(&mut centred(&matrices), &Part::standard(2, &[2, 3, 1])).unwrap();
    matrices.reverse();
    let reversed = Jive::default().fit(&mut centred(&matrices), &Part::standard(2, &[1, 3, 2])).unwrap();
    assert!(
        largest(fit.scores.narrow(1, 0, 4) - reversed.scores.index_select(1, &Tensor::from_slice(&[0_i64, 1, 6, 7])))
            < 1e-6
    );
}

fn seeds_with_all_ranks_right(seeds: u64) -> usize {
    let is_right = |&seed: &u64| {
        let truth = Part::standard(seed as usize % 4, &[3, 4, 2]);
        chosen_parts(&mut centred(&simulate(seed, 100, &[200, 150, 120], &truth, 1.5).0), false) == truth
    };
    (0..seeds).filter(is_right).count()
}

#[test]
fn the_ranks_are_found() {
    assert_eq!(seeds_with_all_ranks_right(4), 4);
}

#[test]
#[ignore = "takes a minute"]
fn the_ranks_are_found_in_90_of_100_seeds() {
    let right = seeds_with_all_ranks_right(100);
    println!("all ranks right in {right} of 100 seeds");
    assert!(right >= 90);
}

#[test]
fn factorial_jive_finds_a_component_of_two_views() {
    let truth = [Part::standard(1, &[2, 1, 2]), vec![Part { views: vec![0, 2], rank: 1 }]].concat();
    for seed in 0..3 {
        let (matrices, scores) = simulate(seed, 100, &[200, 150, 120], &truth, 1.5);
        let mut views = centred(&matrices);
        assert_eq!(chosen_parts(&mut views, true), truth);
        assert!(recovery(&scores[4], &Jive::default().fit(&mut views, &truth).unwrap().scores.narrow(1, 6, 1)) > 0.9);
    }
}

#[test]
fn sparse_jive_finds_the_support() {
    let (seed, parts) = (Seed(3), Part::standard(1, &[1, 1]));
    let scores = normal(seed, 150, 3);
    let loadings = [0, 1].map(|view| {
        let draws = normal(seed.numbered(view), 200, 3);
        draws.sign() * draws.abs().gt(1.5) * Tensor::from_slice(&[1.0, f64::from(view == 0), f64::from(view == 1)])
    });
    let matrices = [0, 1].map(|view| {
        scores.mm(&loadings[view].tr()) + normal(seed.named("noise").numbered(view as u64), 150, 200) * 1.5
    });
    let fit = Jive { is_sparse: true, ..Jive::default() }.fit(&mut centred(&matrices), &parts).unwrap();
    let [found, truth] = [&fit.loadings[..], &loadings].map(|loadings| Tensor::cat(loadings, 0).ne(0.0));
    let f1 =
        (found.logical_and(&truth).sum(Kind::Double) * 2.0 / (found.sum(None) + truth.sum(None))).double_value(&[]);
    println!("F1 {f1:.3}");
    assert!(f1 >= 0.9 && fit.converged);
}

#[test]
fn horizontal_jive_finds_a_groups_own_component() {
    let truth = Part::standard(2, &[0, 1]);
    for seed in 0..5 {
        let (by_feature, loadings) = simulate(seed, 120, &[60, 50], &truth, 1.5);
        let (mut groups, _) = Views::of_groups(by_feature.iter().map(|group| group.tr().copy())).unwrap();
        let chosen = chosen_parts(&mut groups, false);
        assert_eq!((chosen[0].rank, chosen[2].rank), (2, 1));
        let own = Jive::default().fit(&mut groups, &chosen).unwrap().scores.select(1, -1).unsqueeze(1);
        assert!(recovery(&loadings[2], &own) > 0.85);
    }
}

#[test]
fn fitting_around_missing_views_beats_filling_and_dropping() {
    let (parts, mut errors) = (Part::standard(2, &[2, 2, 2]), [0.0; 4]);
    for seed in 0..5 {
        let (matrices, scores) = simulate(seed, 100, &[60, 50, 40], &parts, 2.0);
        // Each of the first 20 samples lacks one view.
        (0..20).for_each(|sample| drop(matrices[sample as usize % 3].get(sample).fill_(f64::NAN)));
        let joint =
            |matrices: &[Tensor]| Jive::default().fit(&mut centred(matrices), &parts).unwrap().scores.narrow(1, 0, 2);
        let filled: Vec<_> = cells(&matrices).iter().map(|view| view.nan_to_num(0.0, None, None)).collect();
        let complete: Vec<_> = matrices.iter().map(|matrix| matrix.narrow(0, 20, 80)).collect();
        let (direct, complete_truth) = (joint(&matrices), scores[0].narrow(0, 20, 80));
        let direct_on_complete = Tensor::linalg_qr(
            &(direct.narrow(0, 20, 80) - direct.narrow(0, 20, 80).mean_dim(0, true, None)),
            "reduced",
        )
        .0;
        let recoveries = [
            recovery(&scores[0], &direct),
            recovery(&scores[0], &joint(&filled)),
            recovery(&complete_truth, &direct_on_complete),
            recovery(&complete_truth, &joint(&complete)),
        ];
        errors.iter_mut().zip(recoveries).for_each(|(error, recovery)| *error += (1.0 - recovery) / 5.0);
    }
    println!(
        "unexplained: direct and filled {:.4?}; on complete samples, direct and dropped {:.4?}",
        &errors[..2],
        &errors[2..]
    );
    assert!(errors[0] < errors[1] && errors[2] < errors[3]);
}

#[test]
fn outliers_that_lack_a_view_do_not_blow_up_its_filling() {
    let (matrices, _) = simulate(9, 80, &[100, 40], &Part::standard(1, &[0, 6]), 1.0);
    let _ = (matrices[0].narrow(0, 0, 3).g_mul_scalar_(8.0), matrices[1].narrow(0, 0, 15).fill_(f64::NAN));
    let fit = Jive::default().fit(&mut centred(&matrices), &Part::standard(4, &[0, 3])).unwrap();
    let energy = fit.loadings[1].square().sum(None).double_value(&[]);
    assert!(fit.converged && energy < 5.0, "{energy}");
}

#[test]
fn projecting_the_fitted_samples_gives_their_scores() {
    let parts = Part::standard(2, &[2, 1]);
    let (matrices, _) = simulate(5, 50, &[70, 20], &parts, 1.0);
    let _ = (matrices[0].narrow(0, 0, 4).fill_(f64::NAN), matrices[1].narrow(0, 9, 8).narrow(1, 3, 5).fill_(f64::NAN));
    for is_original in [false, true] {
        let mut views = centred(&matrices);
        let fit = Jive { is_original, ..Jive::default() }.fit(&mut views, &parts).unwrap();
        let projected = Projection::of(&fit, &mut views).unwrap().scores(&cells(&matrices));
        assert!(fit.converged && largest(projected - &fit.scores) < 1e-4);
    }
}

fn one_part(rank: usize) -> [Part; 1] {
    [Part { views: vec![0], rank }]
}

#[test]
fn pca_is_the_singular_value_decomposition() {
    for (rows, features) in [(30, 80), (80, 12)] {
        let (matrices, _) = simulate(6, rows, &[features], &one_part(3), 1.0);
        let mut views = centred(&matrices);
        let fit = Jive::default().fit(&mut views, &one_part(5)).unwrap();
        let (left, values, _) = cells(&matrices)[0].svd(true, true);
        assert!(largest(fit.scores.abs() - left.narrow(1, 0, 5).abs()) < 1e-4);
        assert!(
            largest(
                Tensor::from_slice(&fit.shares(&mut views).unwrap()[0].components) - values.narrow(0, 0, 5).square()
            ) < 1e-9
        );
    }
}

#[test]
fn nmf_recovers_a_product_and_each_penalty_does_its_job() {
    let matrix = normal(Seed(7), 40, 3).relu().mm(&normal(Seed(8), 3, 30).relu());
    let _ = matrix.get(2).narrow(0, 0, 5).fill_(f64::NAN);
    let chain = Network::new(30, (1..30).map(|feature| (feature - 1, feature, 1.0)).collect()).laplacian();
    let smoothing = || Some(Smoothing::new(&chain, 2.0, &Compute::new(Device::Cpu, Precision::F64)));
    let uncentred = || SlicedViews::of_matrices(vec![matrix.copy()]).standardised(|_| Origin::Zero).unwrap().0;
    let nmf = |penalty| Nmf { rank: 3, penalties: vec![penalty], seed: 0 }.fit(&mut uncentred()).unwrap();
    let pca = |penalty| {
        Jive { penalties: vec![penalty], ..Jive::default() }.fit(&mut centred(&[matrix.copy()]), &one_part(3)).unwrap()
    };
    let exact = nmf(Penalty::default());
    assert!(exact.shares(&mut uncentred()).unwrap()[0].residual < 1e-6);
    assert!(exact.scores.min().double_value(&[]) >= 0.0 && exact.loadings[0].min().double_value(&[]) >= 0.0);

    for method in [&nmf as &dyn Fn(Penalty) -> Fit, &pca] {
        let loadings = |penalty| method(penalty).loadings.remove(0);
        let size = |matrix: Tensor| matrix.norm().double_value(&[]);
        let roughness = |loadings: Tensor| size(loadings.narrow(0, 1, 29) - loadings.narrow(0, 0, 29)) / size(loadings);
        let support = |loadings: Tensor| loadings.ne(0.0).sum(None).int64_value(&[]);
        assert!(support(loadings(Penalty { l1: 0.05, ..Penalty::default() })) < support(loadings(Penalty::default())));
        assert!(size(loadings(Penalty { l2: 1.0, ..Penalty::default() })) < 0.7 * size(loadings(Penalty::default())));
        assert!(
            roughness(loadings(Penalty { smoothing: smoothing(), ..Penalty::default() }))
                < 0.7 * roughness(loadings(Penalty::default()))
        );
    }
}
