//! Views whose truth is known.

use polyome_cohort::seed::Seed;
use polyome_jive::Part;
use polyome_torch::to_vec;
use rand::RngExt;
use rand_distr::StandardNormal;
use tch::Tensor;

pub fn normal(seed: Seed, rows: i64, columns: i64) -> Tensor {
    let values: Vec<f64> = seed.generator().sample_iter(StandardNormal).take((rows * columns) as usize).collect();
    Tensor::from_slice(&values).view([rows, columns])
}

/// Standard normal scores for each part, and the views that they give with standard normal loadings and noise.
pub fn simulate(seed: u64, rows: i64, features: &[i64], parts: &[Part], noise: f64) -> (Vec<Tensor>, Vec<Tensor>) {
    let seed = Seed(seed);
    let scores: Vec<_> =
        (0..).zip(parts).map(|(index, part)| normal(seed.numbered(index), rows, part.rank as i64)).collect();
    let view = |(view, &features): (usize, &i64)| {
        let seed = seed.named("view").numbered(view as u64);
        let own = (0..).zip(parts).zip(&scores).filter(|((_, part), _)| part.views.contains(&view));
        own.fold(normal(seed, rows, features) * noise, |sum, ((index, part), scores)| {
            sum + scores.mm(&normal(seed.numbered(index), part.rank as i64, features))
        })
    };
    (features.iter().enumerate().map(view).collect(), scores)
}

pub fn largest(matrix: Tensor) -> f64 {
    to_vec(&matrix.abs()).into_iter().max_by(f64::total_cmp).unwrap_or(0.0)
}
