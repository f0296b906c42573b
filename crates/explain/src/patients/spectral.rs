//! Spectral clusters of the neighbour graph: k-means on the leading eigenvectors of `D^-1/2 A D^-1/2`.
//! The number of clusters is that with the best silhouette, and their stability is how well they recur in subsamples.

use itertools::Itertools;
use polyome_cohort::{SparseRows, seed::Seed};
use polyome_stats::{adjusted_rand, mean};
use polyome_torch::{Compute, Pattern, Precision, to_vec, unit_rows};
use rand::RngExt;
use tch::{Device, Kind, Tensor};

use super::{
    Neighbours, Patients, edges,
    kmeans::{kmeans, sums},
};

const MOST_CLUSTERS: usize = 10;
/// Clusters of fewer samples than this on average are not looked for.
const LEAST_MEAN_SIZE: usize = 5;
/// Extra eigenvectors, which speed up those that are wanted.
const SPARE_VECTORS: usize = 6;
/// Rounds of the subspace iteration, and the degree of each one's Chebyshev polynomial.
const ROUNDS: usize = 10;
const DEGREE: usize = 6;
const SUBSAMPLES: u64 = 10;
const SUBSAMPLE_SHARE: f64 = 0.8;

pub struct Clustering {
    /// For each sample. Cluster 0 is the largest.
    pub labels: Vec<usize>,
    /// For each number of clusters that was tried.
    pub silhouettes: Vec<(usize, f64)>,
    /// The mean adjusted Rand index between these clusters and a subsample's.
    pub stability: f64,
    /// For each cluster, the mean Jaccard index of its best match there.
    pub recurrence: Vec<f64>,
}

impl Clustering {
    /// `neighbours` are the fused ones. `count`, if given, is at most the number of samples.
    pub fn find(patients: &Patients, neighbours: &Neighbours, count: Option<usize>, seed: Seed) -> Self {
        let samples = neighbours.len();
        let links = edges(neighbours).into_iter().map(|(pair, _)| pair).collect_vec();
        let counts = count.map_or(2..=(samples / LEAST_MEAN_SIZE).clamp(2, MOST_CLUSTERS), |count| count..=count);
        let vectors = eigenvectors(samples, &links, *counts.end(), seed);
        let rows = unit_rows(&Tensor::cat(&patients.signed, 1));
        let cluster =
            |vectors: &Tensor, count: usize| kmeans(&unit_rows(&vectors.slice(1, 0, count as i64, 1)), count, seed);
        let tried = counts.map(|count| (count, cluster(&vectors, count))).collect_vec();
        let silhouettes = tried.iter().map(|(count, labels)| (*count, silhouette(&rows, labels, *count))).collect_vec();
        let best = silhouettes.iter().position_min_by(|a, b| b.1.total_cmp(&a.1)).unwrap_or_default();
        let count = tried[best].0;
        let labels = by_size(&tried[best].1);

        let resample = |round: u64| {
            let mut generator = seed.named("subsample").numbered(round).generator();
            let kept = (0..samples as u32)
                .filter(|&sample| generator.random_bool(SUBSAMPLE_SHARE) || sample == 0)
                .collect_vec();
            let mut places = vec![None; samples];
            kept.iter().zip(0..).for_each(|(&sample, place)| places[sample as usize] = Some(place));
            let links = links.iter().filter_map(|&(a, b)| places[a as usize].zip(places[b as usize])).collect_vec();
            let theirs = by_size(&cluster(&eigenvectors(kept.len(), &links, count, seed), count));
            kept.iter().map(|&sample| labels[sample as usize]).zip(theirs).collect_vec()
        };
        let subsamples = (0..SUBSAMPLES).map(resample).collect_vec();
        let recurs = |cluster: usize| mean(subsamples.iter().filter_map(|pairs| best_jaccard(pairs, cluster)));
        let recurrence = (0..labels.iter().unique().count()).map(recurs).collect();
        Self { stability: mean(subsamples.iter().map(|pairs| adjusted_rand(pairs))), labels, silhouettes, recurrence }
    }
}

/// At least the leading `count`, greatest eigenvalue first.
fn eigenvectors(samples: usize, links: &[(u32, u32)], count: usize, seed: Seed) -> Tensor {
    let compute = Compute::new(Device::Cpu, Precision::F32);
    // The links are sorted, so each row's columns ascend.
    let cells = links.iter().flat_map(|&(a, b)| [(a as usize, b as i32, ()), (b as usize, a as i32, ())]);
    let graph = SparseRows::from_cells(samples, cells);
    let degree = |sample: usize| graph.span(sample).len() as f64;
    let values = graph.cells().map(|(row, column, ())| (degree(row) * degree(column as usize)).sqrt().recip());
    let values = compute.upload(&values.collect_vec());
    let pattern = Pattern::new(&graph.starts, &graph.columns, &compute);
    let times = |vectors: &Tensor| pattern.times(&values, &vectors.contiguous());

    let width = (count + SPARE_VECTORS).min(samples);
    let start = seed.generator().random_iter::<f64>().take(samples * width).collect_vec();
    let mut vectors = compute.upload(&start).view([-1, width as i64]) - 0.5;
    let mut cut = 0.0;
    for _ in 0..ROUNDS {
        // The polynomial is small from -1 to `cut`, and grows fastest above.
        let mapped = |vectors: &Tensor| (times(vectors) - vectors * ((cut - 1.0) / 2.0)) * (2.0 / (cut + 1.0));
        let (_, filtered) = (1..DEGREE).fold((vectors.shallow_clone(), mapped(&vectors)), |(before, now), _| {
            let next = mapped(&now) * 2.0 - before;
            (now, next)
        });
        let basis = Tensor::linalg_qr(&filtered, "reduced").0;
        let (strengths, axes) = basis.tr().mm(&times(&basis)).linalg_eigh("L");
        (vectors, cut) = (basis.mm(&axes.flip(1)), strengths.double_value(&[0]).clamp(0.0, 0.99));
    }
    vectors
}

/// By the cosine distance, whose mean to a cluster needs only that cluster's sum.
fn silhouette(rows: &Tensor, labels: &Tensor, count: usize) -> f64 {
    let own = labels.one_hot(count as i64).to_kind(Kind::Float);
    let others = own.sum_dim_intlist(0, true, None) - &own;
    let distances: Tensor = 1.0 - (rows.mm(&sums(rows, labels, count).tr()) - &own) / &others;
    let distances = distances.masked_fill(&others.eq(0.0), f64::INFINITY);
    let (within, nearest) = (
        distances.gather(1, &labels.unsqueeze(1), false),
        distances.masked_fill(&own.eq(1.0), f64::INFINITY).amin(1, true),
    );
    ((&nearest - &within) / nearest.maximum(&within)).nan_to_num(0.0, 0.0, 0.0).mean(Kind::Double).double_value(&[])
}

/// Numbered again, from the largest cluster.
fn by_size(labels: &Tensor) -> Vec<usize> {
    let labels = to_vec(labels).into_iter().map(|label| label as usize).collect_vec();
    let sizes = labels.iter().counts();
    let order = labels.iter().unique().sorted_by_key(|label| std::cmp::Reverse(sizes[label])).collect_vec();
    labels.iter().map(|label| order.iter().position(|known| *known == label).unwrap_or_default()).collect()
}

fn best_jaccard(pairs: &[(usize, usize)], cluster: usize) -> Option<f64> {
    let shared = pairs.iter().filter(|pair| pair.0 == cluster).counts_by(|pair| pair.1);
    let theirs = pairs.iter().counts_by(|pair| pair.1);
    let size: usize = shared.values().sum();
    shared.iter().map(|(other, &both)| both as f64 / (size + theirs[other] - both) as f64).max_by(f64::total_cmp)
}
