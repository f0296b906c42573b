//! `D - G`, for a network `G` over features that is scaled to Frobenius norm 1.

use super::Network;
use crate::SparseRows;

/// It is `nodes` itself, or with genes `diag(diagonal) + shares * nodes * shares'`.
pub struct Laplacian {
    pub nodes: SparseRows<f64>,
    pub genes: Option<GeneShares>,
    /// `D`.
    pub degrees: Vec<f64>,
}

pub struct GeneShares {
    /// Features x genes.
    pub shares: SparseRows<f64>,
    /// For each feature.
    pub diagonal: Vec<f64>,
}

impl Network {
    /// The network has an edge.
    pub fn laplacian(&self) -> Laplacian {
        if let Some(genes) = self.projected() {
            return genes.laplacian();
        }
        let scale = self.scale();
        let scaled = self.both_ways().map(|(row, column, weight)| (row as usize, column as i32, scale(weight)));
        let mut degrees = vec![0.0; self.nodes];
        scaled.clone().for_each(|(row, _, weight)| degrees[row] += weight);
        let diagonal = degrees.iter().enumerate().map(|(row, &degree)| (row, row as i32, degree));
        let cells = diagonal.chain(scaled.map(|(row, column, weight)| (row, column, -weight)));
        Laplacian { nodes: SparseRows::from_cells(self.nodes, cells), genes: None, degrees }
    }

    /// What takes the nodes' edges to norm 1.
    pub(super) fn scale(&self) -> impl Fn(f64) -> f64 + use<> {
        // Dividing by the greatest weight first keeps the squares in range.
        let greatest = self.strongest();
        let norm = (2.0 * self.edges.iter().map(|edge| (edge.2 / greatest).powi(2)).sum::<f64>()).sqrt();
        move |weight| weight / greatest / norm
    }
}
