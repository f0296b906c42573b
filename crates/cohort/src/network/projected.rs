//! A network of genes, seen as one of a view's features without listing its edges.
//!
//! With `P` giving each feature's genes, in shares that sum to 1, and `H = G + I`, where the strongest edge of `G` has
//! weight 1, the adjacency is `P H P'` less its diagonal. So features are linked if their genes are, or are the same.
//! Its row is alike for all features of a class, and everything here goes by those rows, one at a time.

use itertools::Itertools;

use super::{Edge, GeneShares, Laplacian, Network, NetworkSize, genes::GeneTable};
use crate::SparseRows;

pub struct Projected {
    table: GeneTable,
    /// `H`.
    neighbours: SparseRows<f64>,
    /// For each class.
    pub members: Vec<Vec<u32>>,
    /// For each gene: its classes that have a member, with its share of them.
    classes_of: SparseRows<f64>,
}

/// Room for a class's row, which is reused.
pub struct Row {
    by_gene: SparseSums,
    by_class: SparseSums,
}

/// Sums of positive terms, of which few are not zero.
struct SparseSums {
    sums: Vec<f64>,
    reached: Vec<usize>,
}

impl SparseSums {
    fn new(length: usize) -> Self {
        Self { sums: vec![0.0; length], reached: Vec::new() }
    }

    fn add_row(&mut self, matrix: &SparseRows<f64>, row: usize, factor: f64) {
        for cell in matrix.span(row) {
            let (place, term) = (matrix.columns[cell] as usize, factor * matrix.values[cell]);
            if self.sums[place] == 0.0 && term > 0.0 {
                self.reached.push(place);
            }
            self.sums[place] += term;
        }
    }

    fn drain(&mut self) -> impl Iterator<Item = (usize, f64)> {
        self.reached.drain(..).map(|place| (place, std::mem::take(&mut self.sums[place])))
    }
}

impl Projected {
    pub fn new(network: &Network, table: &GeneTable) -> Self {
        let strongest = network.strongest();
        let own = (0..network.nodes).map(|gene| (gene, gene as i32, 1.0));
        let others = network.both_ways().map(|(a, b, weight)| (a as usize, b as i32, weight / strongest));
        let mut members = vec![Vec::new(); table.classes.len()];
        (0..).zip(&table.class_of).for_each(|(feature, &class)| members[class as usize].push(feature));
        let used = (0..).zip(table.classes.iter()).filter(|&(class, _)| !members[class as usize].is_empty());
        let shares =
            used.flat_map(|(class, genes)| genes.iter().map(move |&gene| (gene as usize, class, share(genes))));
        Self {
            neighbours: SparseRows::from_cells(network.nodes, own.chain(others)),
            classes_of: SparseRows::from_cells(network.nodes, shares),
            table: table.clone(),
            members,
        }
    }

    pub fn room(&self) -> Row {
        Row { by_gene: SparseSums::new(self.neighbours.rows()), by_class: SparseSums::new(self.members.len()) }
    }

    /// The classes that a feature of this one has edges to: each with their weight, and how many they are.
    pub fn row(&self, class: usize, room: &mut Row) -> Vec<(usize, f64, usize)> {
        let genes = if self.members[class].is_empty() { &[][..] } else { &self.table.classes[class] };
        genes.iter().for_each(|&gene| room.by_gene.add_row(&self.neighbours, gene as usize, share(genes)));
        room.by_gene.drain().for_each(|(gene, weight)| room.by_class.add_row(&self.classes_of, gene, weight));
        let with_count =
            |(other, weight): (usize, f64)| (other, weight, self.members[other].len() - usize::from(other == class));
        room.by_class.drain().map(with_count).collect()
    }

    /// For one feature of each class: the sum of `term` of the weight, over its edges.
    pub fn edge_sums(&self, term: impl Fn(f64) -> f64) -> Vec<f64> {
        let mut room = self.room();
        let sum =
            |class| self.row(class, &mut room).iter().map(|&(_, weight, count)| count as f64 * term(weight)).sum();
        (0..self.members.len()).map(sum).collect()
    }

    /// From a number for each class.
    fn total(&self, each: impl Iterator<Item = f64>) -> f64 {
        each.zip(&self.members).map(|(own, members)| own * members.len() as f64).sum()
    }

    pub fn size(&self) -> NetworkSize {
        let edges = self.edge_sums(|_| 1.0);
        NetworkSize {
            edges: self.total(edges.iter().copied()) as u64 / 2,
            linked_features: self.total(edges.iter().map(|&edges| f64::from(edges > 0.0))) as usize,
            stored_links: (self.neighbours.values.len() / 2 + self.table.class_of.len()) as u64,
        }
    }

    pub fn laplacian(self) -> Laplacian {
        let norm = self.total(self.edge_sums(|weight| weight * weight).into_iter()).sqrt();
        let mut room = self.room();
        // A feature's weight to itself is in the degree and in `P H P'` alike, and so cancels.
        let degrees = |class: usize| {
            let row = self.row(class, &mut room);
            let to_others: f64 = row.iter().map(|&(_, weight, count)| count as f64 * weight).sum();
            let to_itself = row.iter().find(|(other, ..)| *other == class).map_or(0.0, |own| own.1);
            [to_others / norm, (to_others + to_itself) / norm]
        };
        let degrees = (0..self.members.len()).map(degrees).collect_vec();
        let Self { table, mut neighbours, .. } = self;
        let of_features = |which: usize| table.class_of.iter().map(|&class| degrees[class as usize][which]).collect();
        let features = table.class_of.len();
        let genes = (0..features).map(|feature| (feature, table.genes_of(feature)));
        let cells =
            genes.flat_map(|(feature, genes)| genes.iter().map(move |&gene| (feature, gene as i32, share(genes))));
        neighbours.values.iter_mut().for_each(|weight| *weight /= -norm);
        let genes = GeneShares { shares: SparseRows::from_cells(features, cells), diagonal: of_features(1) };
        Laplacian { nodes: neighbours, genes: Some(genes), degrees: of_features(0) }
    }

    /// The edges from every `gap`-th feature to those after it, sorted.
    pub fn edges(&self, gap: usize) -> Vec<Edge> {
        let mut room = self.room();
        let mut edges = Vec::new();
        for (feature, &class) in (0..).zip(&self.table.class_of).step_by(gap) {
            for (other, weight, _) in self.row(class as usize, &mut room) {
                let later = self.members[other].iter().filter(|&&other| other > feature);
                edges.extend(later.map(|&other| (feature, other, weight)));
            }
        }
        edges.sort_unstable_by_key(|&(a, b, _)| (a, b));
        edges
    }
}

fn share(genes: &[u32]) -> f64 {
    (genes.len() as f64).recip()
}
