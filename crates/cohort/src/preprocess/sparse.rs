//! The scores of a sparse view, kept sparse. Every zero of a feature gets the same score, so the rows of scores are
//! `S + 1 z'`, where `z` has those scores and `S` is zero wherever the view is.

use std::ops::Deref;

use super::Preprocessing;
use crate::{SparseRow, Transform, Zeros};

const SMALL_COUNTS: usize = 16;

pub struct SparseScores<P> {
    /// `z`, for each input.
    pub of_zero: Vec<f64>,
    /// For each feature, its place among the inputs.
    places: Vec<Option<u32>>,
    preprocessing: P,
}

impl<P: Deref<Target = Preprocessing>> SparseScores<P> {
    /// `None` if zeros are missing, and so have no score.
    pub fn new(preprocessing: P) -> Option<Self> {
        let mut of_zero = Vec::new();
        let mut places = vec![None; preprocessing.status.len()];
        preprocessing.apply_at_depth(&vec![0.0; places.len()], 1.0, &mut of_zero);
        preprocessing.inputs().zip(0..).for_each(|(feature, place)| places[feature] = Some(place));
        (preprocessing.transformer.zeros == Zeros::Measured).then_some(Self { of_zero, places, preprocessing })
    }

    /// Adds to `scores` the input and the score of each kept cell of a row of this depth. A missing cell's is NaN.
    pub fn apply(&self, row: SparseRow, depth: f64, scores: &mut Vec<(usize, f64)>) {
        let read = self.preprocessing.transformer.reader(depth);
        // Most counts are small, and a logarithm is the same in every feature, so each is taken once for the row.
        let is_logarithm = matches!(self.preprocessing.transformer.transform, Transform::Log | Transform::Counts);
        let small_counts = if is_logarithm { SMALL_COUNTS.min(row.cells().len() / 4) } else { 0 };
        let logarithms: Vec<_> = (0..small_counts).map(|count| read(0, count as f32)).collect();
        scores.reserve(row.cells().len());
        let inputs = &self.preprocessing.inputs[..];
        for (feature, cell) in row.cells() {
            if let Some(place) = self.places[feature].map(|place| place as usize) {
                let known = logarithms.get(cell as usize).filter(|_| f32::from(cell as u8) == cell);
                scores.push((place, inputs[place].score(known.copied().unwrap_or_else(|| read(feature, cell)))));
            }
        }
    }
}
