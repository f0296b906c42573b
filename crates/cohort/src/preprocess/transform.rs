//! From a row's cells to values on which differences are meaningful.

use super::{depth::Depth, ranks::Ranks, training::Training};
use crate::{Peers, Result, Transform, View, Zeros};

#[derive(Clone, Debug)]
pub struct Transformer {
    pub transform: Transform,
    pub zeros: Zeros,
    /// Empty unless the transform needs them.
    pub depth: Depth,
    pub ranks: Ranks,
}

impl Zeros {
    /// The cell, or NaN if it says that nothing was measured.
    #[inline]
    pub fn read(self, cell: f32) -> f32 {
        if self == Self::Missing && cell == 0.0 { f32::NAN } else { cell }
    }
}

impl Transformer {
    pub(super) fn fit(training: &mut Training, transform: Transform, zeros: Zeros, excluded: &[bool]) -> Result<Self> {
        let mut fitted = Self { transform, zeros, depth: Depth::default(), ranks: Ranks::default() };
        let read = |feature: usize, cell| if excluded[feature] { f64::NAN } else { zeros.read(cell).into() };
        match transform {
            Transform::Counts => fitted.depth = Depth::fit(training, excluded)?,
            Transform::Rank => fitted.ranks = Ranks::fit(training, &read)?,
            Transform::None | Transform::Log => {}
        }
        training.depths = fitted.depths(training.view, training.rows, training.peers)?;
        Ok(fitted)
    }

    pub(super) fn is_identity(&self) -> bool {
        (self.transform, self.zeros) == (Transform::None, Zeros::Measured)
    }

    /// What turns a feature's cell in a row of this depth into its value. A missing cell is NaN.
    pub(super) fn reader(&self, depth: f64) -> impl Fn(usize, f32) -> f64 {
        let factor = depth.recip() as f32;
        move |feature, cell| {
            let cell = self.zeros.read(cell);
            match self.transform {
                Transform::None => cell.into(),
                Transform::Log | Transform::Counts if cell <= 0.0 => 0.0,
                Transform::Log | Transform::Counts => (cell * factor).clamp(0.0, f32::MAX).ln_1p().into(),
                Transform::Rank => self.ranks.score(feature, cell),
            }
        }
    }

    /// Sets `values` to what `finish` makes of the values of `features`, each of which comes with an item for it.
    pub(super) fn apply<T>(
        &self,
        row: &[f32],
        depth: f64,
        features: impl Iterator<Item = (usize, T)>,
        finish: impl Fn(f64, T) -> f64,
        values: &mut Vec<f64>,
    ) {
        values.clear();
        // The commonest case gets a loop without branches.
        if self.is_identity() {
            return values.extend(features.map(|(feature, item)| finish(row[feature].into(), item)));
        }
        let read = self.reader(depth);
        values.extend(features.map(|(feature, item)| finish(read(feature, row[feature]), item)));
    }

    /// Undoes [`Self::reader`] for this row.
    pub(super) fn inverse<'a>(&'a self, row: &[f32]) -> impl Fn(usize, f64) -> f64 + use<'a> {
        let depth = self.depth_of(row);
        move |feature, value| match self.transform {
            Transform::None => value,
            Transform::Log | Transform::Counts => value.exp_m1().max(0.0) * depth,
            Transform::Rank => self.ranks.value(feature, value),
        }
    }

    /// The depth of each of these rows. It rests on all features, so a view's slices find it together.
    pub fn depths(&self, view: &View, rows: &[usize], peers: &mut dyn Peers) -> Result<Vec<f64>> {
        match self.transform {
            Transform::Counts => self.depth.of_rows(view, rows, peers),
            _ => Ok(vec![1.0; rows.len()]),
        }
    }

    /// The same for a row that has all features.
    pub(super) fn depth_of(&self, row: &[f32]) -> f64 {
        if self.transform == Transform::Counts { self.depth.of(row) } else { 1.0 }
    }
}
