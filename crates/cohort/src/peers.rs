//! A view's other workers. A slice holds some of its features, and a replica some of its samples.

use crate::Result;

/// Every worker of the view makes the same calls in the same order.
pub trait Peers {
    /// The sum over this slice's replicas, the same to the bit on each.
    fn sum_over_replicas(&mut self, own: Vec<f64>) -> Result<Vec<f64>>;

    /// What each slice of this replica gives, in order of their features. The lengths may differ.
    fn gather_slices(&mut self, own: Vec<f64>) -> Result<Vec<Vec<f64>>>;

    /// This slice's place in that order.
    fn slice(&self) -> usize;

    /// The sum of a count over the slices before this one, and over all.
    fn count_slices(&mut self, own: usize) -> Result<(usize, usize)> {
        let counts = self.gather_slices(vec![own as f64])?.concat();
        let sum = |counts: &[f64]| counts.iter().sum::<f64>() as usize;
        Ok((sum(&counts[..self.slice()]), sum(&counts)))
    }
}

/// For a view that one process holds whole.
pub struct Alone;

impl Peers for Alone {
    fn sum_over_replicas(&mut self, own: Vec<f64>) -> Result<Vec<f64>> {
        Ok(own)
    }

    fn gather_slices(&mut self, own: Vec<f64>) -> Result<Vec<Vec<f64>>> {
        Ok(vec![own])
    }

    fn slice(&self) -> usize {
        0
    }
}
