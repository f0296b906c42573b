//! A view's other workers. A slice holds some of its features, and a replica some of its samples.

use serde::{Serialize, de::DeserializeOwned};

use crate::{Error, Result};

/// Every worker of the view makes the same calls in the same order.
pub trait Peers {
    /// The sum over this slice's replicas, the same to the bit on each.
    fn sum_over_replicas(&mut self, own: Vec<f64>) -> Result<Vec<f64>>;

    /// What each slice of this replica gives, in order of their features. The lengths may differ.
    fn gather_slices(&mut self, own: Vec<f64>) -> Result<Vec<Vec<f64>>>;

    /// Sends part `i` to slice `i` of this replica, and returns what each of them sent to this one, bit for bit.
    fn exchange_slices(&mut self, parts: Vec<Vec<f32>>) -> Result<Vec<Vec<f32>>>;

    /// This slice's place among those.
    fn slice(&self) -> usize;

    /// The sum of a count over the slices before this one, and over all.
    fn count_slices(&mut self, own: usize) -> Result<(usize, usize)> {
        let counts = self.gather_slices(vec![own as f64])?.concat();
        let sum = |counts: &[f64]| counts.iter().sum::<f64>() as usize;
        Ok((sum(&counts[..self.slice()]), sum(&counts)))
    }
}

/// [`Peers::gather_slices`] for any value, which travels as JSON with four bytes to a number.
pub(crate) fn gather<T: Serialize + DeserializeOwned>(peers: &mut dyn Peers, own: &T) -> Result<Vec<T>> {
    let garbled = |error| Error::Lost(format!("another worker of the view cannot be understood: {error}"));
    let mut text = serde_json::to_vec(own).map_err(garbled)?;
    text.resize(text.len().next_multiple_of(4), b' ');
    let numbers = text.as_chunks().0.iter().map(|&bytes| u32::from_le_bytes(bytes).into());
    let read = |numbers: Vec<f64>| {
        let text: Vec<_> = numbers.into_iter().flat_map(|number| (number as u32).to_le_bytes()).collect();
        serde_json::from_slice(&text).map_err(garbled)
    };
    peers.gather_slices(numbers.collect())?.into_iter().map(read).collect()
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

    fn exchange_slices(&mut self, parts: Vec<Vec<f32>>) -> Result<Vec<Vec<f32>>> {
        Ok(parts)
    }

    fn slice(&self) -> usize {
        0
    }
}
