//! A network through genes, which is never listed, against its definition.

use std::{collections::HashMap, fs};

use itertools::{Itertools, iproduct};
use polyome_cohort::{Laplacian, Network, ViewSource, seed::Seed};
use rand::RngExt;

const GENES: usize = 9;
const FEATURES: usize = 50;

/// With its adjacency `P (G + I) P'`, less the diagonal.
fn random_network(seed: u64) -> (Network, Vec<Vec<f64>>) {
    let (folder, mut generator) = (tempfile::tempdir().unwrap(), Seed(seed).generator());
    let mut genes_of =
        |feature: usize| (0..GENES).filter(|&gene| gene == feature || generator.random_bool(0.12)).collect_vec();
    let genes_of = (0..FEATURES).map(&mut genes_of).collect_vec();
    let pairs = (0..GENES).tuple_combinations().filter(|&pair| pair == (0, 1) || generator.random_bool(0.3));
    let edges: HashMap<_, _> = pairs.map(|(a, b)| ((a, b), if b == 1 { 10 } else { a + 1 })).collect();

    let features = (0..FEATURES).map(|feature| format!("cg{feature:02}")).collect_vec();
    let line = |(name, genes): (&String, &Vec<usize>)| {
        format!("{name}\t{}\n", genes.iter().map(|gene| format!("G{gene}")).join(";"))
    };
    let [network, genes] = ["edges.tsv", "genes.tsv"].map(|name| folder.path().join(name));
    fs::write(&genes, features.iter().zip(&genes_of).map(line).join("")).unwrap();
    fs::write(&network, edges.iter().map(|((a, b), weight)| format!("G{a}\tG{b}\t{weight}\n")).join("")).unwrap();
    let source = ViewSource { network: Some(network), genes: Some(genes), ..ViewSource::default() };

    let link = |(&a, &b): (&usize, &usize)| {
        if a == b { 1.0 } else { edges.get(&(a.min(b), a.max(b))).map_or(0.0, |&weight| weight as f64 / 10.0) }
    };
    let weight = |a: usize, b: usize| {
        let pairs = (genes_of[a].len() * genes_of[b].len()).max(1) as f64;
        f64::from(a != b) * iproduct!(&genes_of[a], &genes_of[b]).map(link).sum::<f64>() / pairs
    };
    let adjacency = (0..FEATURES).map(|a| (0..FEATURES).map(|b| weight(a, b)).collect()).collect();
    (Network::read(&source, &features).unwrap().unwrap(), adjacency)
}

fn cell(Laplacian { nodes, genes, .. }: &Laplacian, row: usize, column: usize) -> f64 {
    let genes = genes.as_ref().unwrap();
    let share = |feature: usize, gene: usize| {
        genes
            .shares
            .span(feature)
            .filter(|&at| genes.shares.columns[at] as usize == gene)
            .map(|at| genes.shares.values[at])
            .sum::<f64>()
    };
    let through_genes: f64 =
        nodes.cells().map(|(a, b, weight)| share(row, a) * weight * share(column, b as usize)).sum();
    through_genes + f64::from(row == column) * genes.diagonal[row]
}

#[test]
fn the_laplacian_and_the_counts_are_those_of_the_listed_edges() {
    for seed in 0..10 {
        let (network, adjacency) = random_network(seed);
        let kept = (0..FEATURES).filter(|feature| feature % (seed as usize + 2) != 1).collect_vec();
        let adjacency = kept.iter().map(|&a| kept.iter().map(|&b| adjacency[a][b]).collect_vec()).collect_vec();
        let network = network.among(kept.iter().copied());
        let laplacian = network.laplacian();
        let norm = adjacency.iter().flatten().map(|weight| weight * weight).sum::<f64>().sqrt();
        for (row, column) in iproduct!(0..kept.len(), 0..kept.len()) {
            let degree = adjacency[row].iter().sum::<f64>() / norm;
            let expected = if row == column { degree } else { -adjacency[row][column] / norm };
            assert!((cell(&laplacian, row, column) - expected).abs() + (laplacian.degrees[row] - degree).abs() < 1e-13);
        }
        let edges = adjacency.iter().flatten().filter(|&&weight| weight > 0.0).count() / 2;
        let linked = adjacency.iter().filter(|row| row.iter().any(|&weight| weight > 0.0)).count();
        assert_eq!((network.size().edges as usize, network.size().linked_features), (edges, linked));
        assert_eq!(network.some_edges(u64::MAX).len(), edges);
        assert!((1..edges / 2).contains(&network.some_edges(edges as u64 / 4).len()));
        assert_eq!(network.rewired(Seed(1)).edge_count(), edges);
    }
}

#[test]
fn edges_are_drawn_in_proportion_to_their_squared_weights() {
    const DRAWS: u64 = 2000;
    let (network, adjacency) = random_network(0);
    assert!(network.edge_count() > 256, "a smaller network is not sampled");
    let sampler = network.edge_sampler();
    let mut found = vec![vec![0.0; FEATURES]; FEATURES];
    for ([a, b], share) in (0..DRAWS).flat_map(|step| sampler.draw(Seed(step))) {
        found[a as usize][b as usize] += share / DRAWS as f64;
    }
    let total: f64 = adjacency.iter().flatten().map(|weight| weight * weight).sum();
    for (found, weight) in found.iter().flatten().zip(adjacency.iter().flatten()) {
        let expected = weight * weight / total;
        assert!((found - expected).abs() <= 6.0 * (expected / (256 * DRAWS) as f64).sqrt(), "{found}, not {expected}");
    }
}
