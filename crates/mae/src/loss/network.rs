//! The network term, `Tr(U' L U) / p`, where `U` holds each feature's decoder weights scaled to length 1.
//! Its gradient to `U` is `2 L U / p`, so one product gives both.
//!
//! That product goes through the network's nodes, which are the features or their genes: `L U = d * U + P (N (P' U))`.
//! A view's shards each have some rows of `U`. For the product with `N`, each takes some columns of all the rows
//! instead, so that it sends and receives about its own share, however the edges run.

use std::ops::Range;

use itertools::Itertools;
use polyome_cohort::{Laplacian, SparseRows};
use polyome_torch::{Compute, Pattern};
use tch::Tensor;

use super::unit_rows::UnitRows;
use crate::{Among, Result, Subject, Team};

/// Above this share of non-zero cells, the dense product is the faster.
const DENSE_FROM: f64 = 0.25;
/// A CPU multiplies by this many columns at a time, so that their rows of `U` stay in cache,
const BLOCK_COLUMNS: usize = 1024;
/// provided that a row has enough cells in each block to pay for adding the blocks up.
const LEAST_BLOCK_CELLS: usize = 64;

pub struct NetworkTerm {
    nodes: NodeMatrix,
    genes: Option<Genes>,
    /// For each shard: how many nodes its features reach.
    reached: Vec<i64>,
    /// Of the whole view.
    features: f64,
}

enum NodeMatrix {
    /// The sum of these.
    Sparse(Vec<Sparse>),
    Dense(Tensor),
}

struct Genes {
    /// `P` and `P'` for this shard's features and the genes that they reach.
    shares: Sparse,
    transposed_shares: Sparse,
    /// Features x 1.
    diagonal: Tensor,
    /// The genes that each shard reaches, one shard after another, and what adds up their rows by gene.
    all_reached: Tensor,
    sum_by_gene: Sparse,
}

struct Sparse {
    pattern: Pattern,
    values: Tensor,
    rows: i64,
}

/// This shard's rows of `U`, whose columns are on their way to the others.
pub struct SentRows {
    rows: UnitRows,
    own_columns: Tensor,
}

impl NetworkTerm {
    /// `spans` are the features of each shard, and this one is number `own`.
    pub fn new(laplacian: &Laplacian, spans: &[Range<usize>], own: usize, compute: &Compute) -> Self {
        let nodes = NodeMatrix::new(&laplacian.nodes, compute);
        let features = spans[spans.len() - 1].end as f64;
        let Some(genes) = &laplacian.genes else {
            return Self {
                nodes,
                genes: None,
                reached: spans.iter().map(|span| span.len() as i64).collect(),
                features,
            };
        };
        let reach = |span: &Range<usize>| {
            let SparseRows { starts, columns, .. } = &genes.shares;
            columns[starts[span.start] as usize..starts[span.end] as usize]
                .iter()
                .copied()
                .sorted_unstable()
                .dedup()
                .collect_vec()
        };
        let reached = spans.iter().map(reach).collect_vec();
        let cells =
            genes.shares.cells().filter(|(feature, ..)| spans[own].contains(feature)).map(|(feature, gene, share)| {
                (feature - spans[own].start, reached[own].partition_point(|&other| other < gene) as i32, share)
            });
        let shares = SparseRows::from_cells(spans[own].len(), cells);
        let all_reached = reached.concat();
        let by_gene = all_reached.iter().zip(0..).map(|(&gene, row)| (gene as usize, row, 1.0));
        let genes = Genes {
            transposed_shares: Sparse::new(&shares.transposed(reached[own].len()), compute),
            shares: Sparse::new(&shares, compute),
            diagonal: compute.upload(&genes.diagonal[spans[own].clone()]).unsqueeze(1),
            sum_by_gene: Sparse::new(&SparseRows::from_cells(laplacian.nodes.rows(), by_gene), compute),
            all_reached: compute.indices(&all_reached),
        };
        Self { nodes, genes: Some(genes), reached: reached.iter().map(|genes| genes.len() as i64).collect(), features }
    }

    /// `decoder` has this shard's rows.
    pub fn start(&self, decoder: &Tensor, team: &mut Team) -> SentRows {
        let rows = UnitRows::of(decoder);
        let at_nodes =
            self.genes.as_ref().map_or(rows.unit.shallow_clone(), |genes| genes.transposed_shares.times(&rows.unit));
        let mut columns = at_nodes.tensor_split(self.reached.len() as i64, 1);
        team.others(Among::All).for_each(|member| team.send(Among::All, Subject::Network, member, &columns[member]));
        SentRows { rows, own_columns: columns.swap_remove(team.place.among(Among::All).0) }
    }

    /// Returns this shard's part of the term, and adds `weight` times its gradient to `to_decoder`.
    pub fn finish(&self, sent: SentRows, weight: f64, to_decoder: &mut Tensor, team: &mut Team) -> Result<Tensor> {
        let SentRows { rows, own_columns } = sent;
        let (own, members) = team.place.among(Among::All);
        let shape = |member: usize| vec![self.reached[member], own_columns.size()[1]];
        let columns = joined(team.collect(Among::All, Subject::Network, &own_columns, shape)?, 0);
        let multiplied = match &self.genes {
            Some(genes) => self.nodes.times(&genes.sum_by_gene.times(&columns)).index_select(0, &genes.all_reached),
            None => self.nodes.times(&columns),
        };

        let parts = multiplied.split_with_sizes(&self.reached, 0);
        team.others(Among::All).for_each(|member| team.send(Among::All, Subject::Network, member, &parts[member]));
        let widths = rows.unit.tensor_split(members as i64, 1);
        let shape = |member: usize| vec![self.reached[own], widths[member].size()[1]];
        let mut smoothed = joined(team.collect(Among::All, Subject::Network, &parts[own], shape)?, 1);
        if let Some(genes) = &self.genes {
            smoothed = genes.shares.times(&smoothed).addcmul_(&genes.diagonal, &rows.unit);
        }
        Ok(rows.add_pulled_back(&smoothed, 2.0 * weight / self.features, to_decoder).sum(None) / self.features)
    }
}

/// Without a copy where there is one part.
fn joined(mut parts: Vec<Tensor>, axis: i64) -> Tensor {
    if parts.len() == 1 { parts.remove(0) } else { Tensor::cat(&parts, axis) }
}

impl NodeMatrix {
    fn new(matrix: &SparseRows<f64>, compute: &Compute) -> Self {
        let nodes = matrix.rows();
        let cells = matrix.values.len();
        if cells as f64 >= DENSE_FROM * (nodes * nodes) as f64 {
            let mut dense = vec![0.0; nodes * nodes];
            matrix.cells().for_each(|(row, column, value)| dense[row * nodes + column as usize] = value);
            return Self::Dense(compute.upload(&dense).view([nodes as i64, -1]));
        }
        let most_blocks = if compute.device.is_cuda() { 1 } else { cells / nodes / LEAST_BLOCK_CELLS };
        let blocks = nodes.div_ceil(BLOCK_COLUMNS).min(most_blocks).max(1);
        let block = |block: usize| {
            let own = matrix.cells().filter(|&(_, column, _)| column as usize * blocks / nodes == block);
            Sparse::new(&SparseRows::from_cells(nodes, own), compute)
        };
        Self::Sparse((0..blocks).map(block).collect())
    }

    fn times(&self, dense: &Tensor) -> Tensor {
        match self {
            Self::Sparse(blocks) => {
                let parts = blocks.iter().map(|block| block.times(dense));
                parts.reduce(|mut sum, part| sum.g_add_(&part)).expect("there is a block")
            }
            Self::Dense(matrix) => matrix.mm(dense),
        }
    }
}

impl Sparse {
    fn new(matrix: &SparseRows<f64>, compute: &Compute) -> Self {
        let pattern = Pattern::new(&matrix.starts, &matrix.columns, compute);
        Self { pattern, values: compute.upload(&matrix.values), rows: matrix.rows() as i64 }
    }

    /// A shard may have no features with genes, or no columns, which libtorch's kernel cannot take.
    fn times(&self, dense: &Tensor) -> Tensor {
        if self.values.numel() == 0 || dense.numel() == 0 {
            return Tensor::zeros([self.rows, dense.size()[1]], (dense.kind(), dense.device()));
        }
        self.pattern.times(&self.values, dense)
    }
}
