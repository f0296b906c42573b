//! A decomposition is the same however its views are cut, and whether they are held or streamed.

use std::sync::Arc;

use itertools::Itertools;
use polyome_cohort::{Alone, Array, Layout, Matrix, Result, Values, View, ViewSource};
use polyome_jive::{Jive, Nmf, Origin, Part, Penalty, Projection, RankSearch, Reader, Slice, SlicedViews};
use polyome_torch::to_vec;
use support::{largest, simulate};
use tch::{Tensor, kind::DOUBLE_CPU};

mod support;

polyome_torch::tune_process!();

fn reader(cells: &Tensor) -> Result<Reader> {
    let [rows, features] = [0, 1].map(|axis| cells.size()[axis] as u32);
    let names = |prefix, count| (0..count).map(move |number| format!("{prefix}{number:06}"));
    let values = to_vec(cells).into_iter().map(|cell| cell as f32).collect();
    let array = Array::new(names("sample", rows), names("feature", features), values)?;
    let source = ViewSource { array: Some(array.into()), ..ViewSource::default() };
    let matrix = Matrix::read(&source, Values::in_memory())?;
    let layout = Layout::settle(std::slice::from_ref(&matrix.axes), None)?;
    let samples = (0..rows).collect_vec();
    let places = samples.iter().copied().map(Some).collect_vec();
    let view = View::new(matrix.tidy(&layout.selections[0])?, &places, None, &source)?;
    Reader::fit(Arc::new(view), &source, &samples, DOUBLE_CPU, &mut Alone)
}

/// The same views whole, cut into slices of which one is empty, and streamed.
fn arrangements(matrices: &[Tensor]) -> Result<[SlicedViews<'static>; 3]> {
    let readers: Vec<_> = matrices.iter().map(reader).try_collect()?;
    let whole = || SlicedViews::of_matrices(readers.iter().map(Reader::matrix).collect());
    let cut = |(view, reader): (usize, &Reader)| {
        let features = reader.shape().1;
        [0..1, 1..1, 1..features / 2, features / 2..features].map(|own| {
            let cells = reader.matrix().narrow(1, own.start as i64, own.len() as i64).contiguous();
            (Slice::resident(cells), (view, own))
        })
    };
    let (slices, places): (Vec<_>, _) = readers.iter().enumerate().flat_map(cut).unzip();
    let [first, second, third] = [(); 3].map(|()| whole());
    let streamed = Box::new(readers.into_iter().map(Slice::streamed).collect_vec());
    Ok([first, SlicedViews { slices: Box::new(slices), places, ..second }, SlicedViews { slices: streamed, ..third }])
}

/// Takes some cells from the first view, and all of it from some samples.
fn make_gaps(matrices: &[Tensor]) {
    let _ = matrices[0].narrow(0, 3, 4).fill_(f64::NAN);
    let _ = matrices[0].slice(0, 10, None, 7).narrow(1, 2, 3).fill_(f64::NAN);
}

fn assert_alike(results: [Result<Vec<Tensor>>; 3], tolerance: f64, case: &str) {
    let [whole, others @ ..] = results.map(Result::unwrap);
    for (arrangement, other) in ["cut", "streamed"].iter().zip(others) {
        let pairs = whole.iter().zip_eq(other);
        let difference = pairs.map(|(ours, theirs)| largest(ours - theirs)).fold(0.0, f64::max);
        assert!(difference < tolerance, "{case}, {arrangement}: {difference}");
    }
}

#[test]
fn every_form_of_jive_is_the_same() -> Result<()> {
    let parts = Part::standard(1, &[2, 1]);
    // The last has several bands and stripes when it is streamed.
    let shapes = [(40, [90, 12]), (120, [20, 12]), (100, [43_000, 30])];
    for ((rows, features), has_gaps) in shapes.into_iter().cartesian_product([false, true]) {
        let (matrices, _) = simulate(1, rows, &features, &parts, 1.0);
        has_gaps.then(|| make_gaps(&matrices));
        let forms = [(false, false), (true, false), (false, true)];
        for (is_original, is_sparse) in forms.into_iter().take(if features[0] > 1000 { 1 } else { 3 }) {
            let results = arrangements(&matrices)?.map(|views| {
                let (mut views, _) = views.centred()?;
                let fit = Jive { is_original, is_sparse, ..Jive::default() }.fit(&mut views, &parts)?;
                let shares = Tensor::from_slice(&fit.shares(&mut views)?[0].components);
                let cells = views.observed(0, &[10, 3, 1], &[11, 0, 3])?.nan_to_num(9.0, None, None);
                let Projection { fillers, coupling, .. } = Projection::of(&fit, &mut views)?;
                Ok([fit.scores, shares, cells, coupling].into_iter().chain(fit.loadings).chain(fillers).collect())
            });
            assert_alike(results, 1e-9, &format!("{features:?}, {has_gaps}, {is_original}, {is_sparse}"));
        }
    }
    Ok(())
}

#[test]
fn the_rank_tests_are_the_same() -> Result<()> {
    let truth = [Part::standard(1, &[1, 1, 1]), vec![Part { views: vec![0, 2], rank: 1 }]].concat();
    for (rows, features) in [(50, [90, 60, 30]), (150, [40, 30, 30]), (100, [43_000, 60, 60])] {
        let (matrices, _) = simulate(2, rows, &features, &truth, 1.0);
        (features[0] < 1000).then(|| make_gaps(&matrices));
        let results = arrangements(&matrices)?.map(|views| {
            let (given, announce) = (vec![None; 4], &|_, _: &[_]| ());
            let search = RankSearch { given, is_factorial: true, permutations: 20, seed: 0, announce, tick: &|| () };
            let (parts, tests) = search.run(&Jive::default(), &mut views.centred()?.0)?;
            let ranks = Tensor::from_slice(&parts.iter().map(|part| part.rank as f64).collect_vec());
            let values = tests.iter().flat_map(|test| [&test.observed, &test.null]);
            Ok(values.map(|values| Tensor::from_slice(values).square()).chain([ranks]).collect())
        });
        assert_alike(results, 1e-5, &format!("{features:?}"));
    }
    Ok(())
}

#[test]
fn nmf_with_penalties_is_the_same() -> Result<()> {
    let (matrices, _) = simulate(3, 40, &[30, 12], &Part::standard(2, &[0, 0]), 0.3);
    make_gaps(&matrices);
    let results = arrangements(&matrices)?.map(|views| {
        let penalties = [0.01, 0.0].map(|l1| Penalty { l1, l2: 0.1, ..Penalty::default() }).into();
        let fit = Nmf { rank: 2, penalties, seed: 0 }.fit(&mut views.standardised(|_| Origin::Lowest)?.0)?;
        Ok([fit.scores].into_iter().chain(fit.loadings).collect())
    });
    assert_alike(results, 1e-9, "NMF");
    Ok(())
}
