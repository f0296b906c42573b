//! Folds that keep each group together and give each fold its share of every target's strata.

use std::collections::HashMap;

use itertools::Itertools;
use polyome_cohort::{Column, Groups, Task, Value, seed::Seed};
use rand::seq::SliceRandom;

/// A number target's strata are its quantiles.
const NUMBER_STRATA: usize = 5;

/// The fold of each of `samples`.
pub fn assign_folds(task: &Task, groups: &Groups, samples: &[u32], folds: usize, seed: Seed) -> Vec<usize> {
    let by_target = task.targets.iter().map(|target| strata(target, samples)).collect_vec();
    let strata_of = |row: usize| by_target.iter().enumerate().map(move |(target, strata)| (target, strata[row]));
    let totals = (0..samples.len()).flat_map(strata_of).counts();
    let by_group = (0..samples.len()).into_group_map_by(|&row| groups.first[samples[row] as usize]);
    let mut members = by_group.into_values().sorted_unstable().collect_vec();
    members.shuffle(&mut seed.generator());
    // Large groups and rare strata go first, while there is still room to even them out.
    let rarity = |rows: &[usize]| rows.iter().flat_map(|&row| strata_of(row)).map(|stratum| totals[&stratum]).min();
    members.sort_by_cached_key(|rows| (std::cmp::Reverse(rows.len()), rarity(rows)));

    let mut assigned = vec![0; samples.len()];
    let mut sizes = vec![0; folds];
    let mut counts = vec![HashMap::new(); folds];
    for rows in members {
        let own = || rows.iter().flat_map(|&row| strata_of(row));
        let crowding = |fold: usize| -> f64 {
            own().map(|stratum| counts[fold].get(&stratum).map_or(0.0, |count| count / totals[&stratum] as f64)).sum()
        };
        let fold =
            (0..folds).min_by(|&a, &b| crowding(a).total_cmp(&crowding(b)).then(sizes[a].cmp(&sizes[b]))).unwrap_or(0);
        own().for_each(|stratum| *counts[fold].entry(stratum).or_insert(0.0) += 1.0);
        sizes[fold] += rows.len();
        rows.iter().for_each(|&row| assigned[row] = fold);
    }
    assigned
}

/// `None` is the stratum of the samples without a label.
fn strata(target: &Column, samples: &[u32]) -> Vec<Option<usize>> {
    let numbers = target.among(samples).filter_map(Value::number).sorted_by(f64::total_cmp).collect_vec();
    let stratum = |value| match value {
        Value::Class(class) => class,
        Value::Number(number) => numbers.partition_point(|&other| other < number) * NUMBER_STRATA / numbers.len(),
        Value::Survival(known) => known.event.into(),
    };
    samples.iter().map(|&sample| target.values[sample as usize].map(stratum)).collect()
}

/// The samples outside the fold, and those in it.
pub fn split_off(samples: &[u32], assigned: &[usize], fold: usize) -> (Vec<u32>, Vec<u32>) {
    let side = |(&sample, &own): (&u32, &usize)| {
        if own == fold { itertools::Either::Right(sample) } else { itertools::Either::Left(sample) }
    };
    samples.iter().zip(assigned).partition_map(side)
}

#[test]
fn groups_stay_together_and_a_rare_class_is_spread() {
    let ids = (0..120).map(|sample| format!("TCGA-AA-{:04}-0{}", sample / 2, 1 + sample % 2)).collect_vec();
    let values = (0..120).map(|sample| Some(Value::Class(if sample < 8 { 2 } else { sample / 2 % 2 }))).collect();
    let kind = polyome_cohort::ColumnKind::Class { classes: vec![String::new(); 3], shares: vec![] };
    let task = Task { targets: vec![Column { name: String::new(), kind, values }], covariates: vec![] };
    let groups = Groups::read(None, &ids).unwrap();
    let samples = (0..120).collect_vec();
    let [first, second] = [1, 2].map(|seed| assign_folds(&task, &groups, &samples, 5, Seed(seed)));
    assert!(first.chunks(2).all(|pair| pair[0] == pair[1]) && first != second);
    assert_eq!(first[..8].iter().unique().count(), 4);
    assert!(first.iter().counts().values().all(|&size| size == 24));
}
