//! JIVE's scores as features: ranks and loadings from the training rows, and other samples projected.

use std::sync::Arc;

use itertools::Itertools;
use polyome_cohort::{Preprocessing, Result};
use polyome_jive::{Jive, Projection, RankSearch, SlicedViews};
use polyome_mae::LoadedView;
use polyome_torch::stack_rows;
use tch::{Device, Kind, Tensor};

/// The fewest that give a test at the 5% level.
const PERMUTATIONS: usize = 20;

/// For the training rows and for the new ones, each component with variance 1.
pub fn scores(
    views: &[Arc<LoadedView>],
    preprocessing: &[Preprocessing],
    [training, new]: [&[u32]; 2],
    seed: u64,
) -> Result<[Tensor; 2]> {
    let matrices = |samples: &[u32]| {
        let rows = |(loaded, done): (&Arc<LoadedView>, &Preprocessing)| {
            stack_rows(samples, done.inputs().len(), (Kind::Double, Device::Cpu), |&sample, scaled| {
                loaded.view.row_of(sample).inspect(|row| done.apply(row, scaled));
            })
        };
        views.iter().zip(preprocessing).map(rows).collect_vec()
    };
    let (mut data, scalings) = SlicedViews::of_matrices(matrices(training)).centred()?;
    let jive = Jive { tolerance: 1e-3, ..Jive::default() };
    let given = vec![None; data.count() + 1];
    let search =
        RankSearch { given, is_factorial: false, permutations: PERMUTATIONS, seed, announce: &|_, _| (), tick: &|| () };
    let (parts, _) = search.run(&jive, &mut data)?;
    if parts.iter().all(|part| part.rank == 0) {
        return Ok([training, new].map(|samples| Tensor::zeros([samples.len() as i64, 1], tch::kind::DOUBLE_CPU)));
    }
    let fit = jive.fit(&mut data, &parts)?;
    let scaled =
        matrices(new).into_iter().zip(scalings).map(|(matrix, scaling)| (matrix - scaling.centre) / scaling.scale);
    let projected = Projection::of(&fit, &mut data)?.scores(&scaled.collect_vec());
    Ok([fit.scores, projected].map(|scores| scores * (training.len() as f64).sqrt()))
}
