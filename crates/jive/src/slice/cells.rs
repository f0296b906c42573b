//! A slice's cells, a band of rows at a time: from a matrix in memory, or read anew from the view.

use std::ops::Range;

use tch::{Device, Kind, Tensor};

use crate::{
    Reader,
    algebra::{part, runs},
};

/// So that no temporary is as large as the matrix.
const BAND_CELLS: usize = 1 << 20;
/// With fewer, a product would spend its time on the loadings.
const LEAST_BAND_ROWS: usize = 32;

pub enum Cells {
    Resident(Band),
    Streamed(Box<Stream>),
}

pub struct Band {
    pub rows: Range<usize>,
    /// In f32 or f64. Missing cells are NaN until it is centred, and then zeros or the model's values.
    pub cells: Tensor,
    /// True at missing cells, if the slice has any.
    missing: Option<Tensor>,
}

/// It remembers what a resident matrix has done to it, and does that to each band.
pub struct Stream {
    reader: Reader,
    /// Each feature's origin, and whether any cell is missing.
    centring: Option<(Tensor, bool)>,
    scale: Option<f64>,
    /// Scores and loadings.
    filling: Option<[Tensor; 2]>,
}

impl Band {
    fn centre(&mut self, origins: &Tensor, has_gaps: bool) {
        self.missing = has_gaps.then(|| self.cells.isnan());
        self.cells -= origins;
        if has_gaps {
            let _ = self.cells.nan_to_num_(0.0, None, None);
        }
    }

    /// `scores` are for all rows.
    fn fill(&self, scores: &Tensor, loadings: &Tensor) {
        let Some(missing) = &self.missing else { return };
        let _ = part(scores, 0, &self.rows).mm(&loadings.tr()).where_self_out(&self.cells, missing, &self.cells);
    }

    /// `values` of the band's shape, with `filler` at the missing cells.
    pub fn masked(&self, values: Tensor, filler: f64) -> Tensor {
        self.missing.iter().fold(values, |values, missing| values.masked_fill(missing, filler))
    }

    /// With NaN for missing cells.
    pub fn observed(&self) -> Tensor {
        self.masked(self.cells.shallow_clone(), f64::NAN)
    }

    /// The cells less `scores * loadings'`, with zeros for the missing ones. `scores` are for all rows.
    pub fn errors(&self, scores: &Tensor, loadings: &Tensor) -> Tensor {
        self.masked(&self.cells - part(scores, 0, &self.rows).mm(&loadings.tr()), 0.0)
    }
}

impl Cells {
    pub fn resident(matrix: Tensor) -> Self {
        Self::Resident(Band { rows: 0..matrix.size()[0] as usize, cells: matrix, missing: None })
    }

    pub fn streamed(reader: Reader) -> Self {
        Self::Streamed(Box::new(Stream { reader, centring: None, scale: None, filling: None }))
    }

    /// Rows and features.
    pub fn shape(&self) -> (usize, usize) {
        match self {
            Self::Resident(all) => (all.rows.len(), all.cells.size()[1] as usize),
            Self::Streamed(stream) => stream.reader.shape(),
        }
    }

    pub fn options(&self) -> (Kind, Device) {
        match self {
            Self::Resident(all) => (all.cells.kind(), all.cells.device()),
            Self::Streamed(stream) => stream.reader.options,
        }
    }

    /// What gives any run of rows of these features.
    pub fn of_features(&self, features: Range<usize>) -> Box<dyn Fn(Range<usize>) -> Band + '_> {
        match self {
            Self::Resident(all) => Box::new(move |rows| {
                let own = |matrix: &Tensor| part(&part(matrix, 0, &rows), 1, &features);
                Band { cells: own(&all.cells), missing: all.missing.as_ref().map(own), rows }
            }),
            Self::Streamed(stream) => {
                let read = stream.reader.of_features(&features);
                Box::new(move |rows| {
                    stream.prepared(Band { cells: read(rows.clone()), missing: None, rows }, &features)
                })
            }
        }
    }

    pub fn bands_of(&self, features: Range<usize>) -> impl Iterator<Item = Band> {
        runs(0..self.shape().0, (BAND_CELLS / features.len()).max(LEAST_BAND_ROWS)).map(self.of_features(features))
    }

    pub fn bands(&self) -> impl Iterator<Item = Band> {
        self.bands_of(0..self.shape().1)
    }

    /// For a product, which makes no temporary, and is fastest on a resident matrix in one piece.
    pub fn largest_bands(&self) -> Box<dyn Iterator<Item = Band> + '_> {
        match self {
            Self::Resident(_) => Box::new([self.whole()].into_iter()),
            Self::Streamed(_) => Box::new(self.bands()),
        }
    }

    pub fn whole(&self) -> Band {
        let (rows, features) = self.shape();
        self.of_features(0..features)(0..rows)
    }

    pub fn centre(&mut self, origins: &Tensor, has_gaps: bool) {
        let origins = origins.to_kind(self.options().0);
        match self {
            Self::Resident(all) => all.centre(&origins, has_gaps),
            Self::Streamed(stream) => stream.centring = Some((origins, has_gaps)),
        }
    }

    pub fn scale(&mut self, scale: f64) {
        match self {
            Self::Resident(all) => all.cells /= scale,
            Self::Streamed(stream) => stream.scale = Some(scale),
        }
    }

    pub fn fill(&mut self, scores: &Tensor, loadings: &Tensor) {
        // Copies, since the caller goes on to change its factors in place.
        let [scores, loadings] = [scores, loadings].map(|factor| factor.to_dtype(self.options().0, false, true));
        match self {
            Self::Resident(_) => self.bands().for_each(|band| band.fill(&scores, &loadings)),
            Self::Streamed(stream) => stream.filling = Some([scores, loadings]),
        }
    }
}

impl Stream {
    fn prepared(&self, mut band: Band, features: &Range<usize>) -> Band {
        self.centring.iter().for_each(|(origins, has_gaps)| band.centre(&part(origins, 0, features), *has_gaps));
        self.scale.into_iter().for_each(|scale| band.cells /= scale);
        self.filling.iter().for_each(|[scores, loadings]| band.fill(scores, &part(loadings, 0, features)));
        band
    }
}
