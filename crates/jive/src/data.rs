//! One view, centred and scaled to norm 1, with its missing cells filled.

use tch::{Kind, Tensor};

use crate::algebra::{bands, inner, times, transposed_times};

/// The share of a view's residual by which its filling is shrunk.
const RIDGE: f64 = 0.5;

pub struct Data {
    /// Rows x features, in f32 or f64. Missing cells hold zeros, or during a fit the model's values.
    pub matrix: Tensor,
    /// True at missing cells, if there are any.
    pub(crate) missing: Option<Tensor>,
    /// Rows x 1: 1 for a row with any observed cell, else 0.
    pub(crate) present: Tensor,
    /// Whether it is the rows that sum to zero.
    pub(crate) is_transposed: bool,
    /// `X X'`, if that is the cheaper way to `X X' Q`.
    gram: Option<Tensor>,
}

/// `(x - centre) / scale` is what was fitted.
pub struct Scaling {
    pub centre: Tensor,
    pub scale: f64,
}

fn energy(matrix: &Tensor) -> f64 {
    // A dot product is the fastest, and in f32 is accurate enough a band at a time.
    bands(matrix).map(|(_, band)| band.reshape(-1)).map(|cells| cells.dot(&cells).double_value(&[])).sum()
}

impl Data {
    /// Takes over `matrix`, which has NaN for missing cells, and changes it in place.
    pub fn new(mut matrix: Tensor, is_centred: bool) -> (Self, Scaling) {
        let zeros = || Tensor::zeros([matrix.size()[1]], (Kind::Double, matrix.device()));
        let (mut sums, mut counts) = (zeros(), zeros());
        for (_, band) in bands(&matrix) {
            sums += band.nansum(0, false, Kind::Double);
            counts += band.isnan().logical_not().sum_dim_intlist(0, false, Kind::Double);
        }
        let has_gaps = counts.sum(None).double_value(&[]) < matrix.numel() as f64;
        let missing = has_gaps.then(|| matrix.isnan());
        let centre = sums / counts.clamp_min(1.0) * f64::from(is_centred);
        matrix -= centre.to_kind(matrix.kind());
        let _ = matrix.nan_to_num_(0.0, None, None);
        let norm = energy(&matrix).sqrt();
        let scale = if norm > 0.0 { norm } else { 1.0 };
        matrix /= scale;
        (Self::of(matrix, missing), Scaling { centre, scale })
    }

    /// For horizontal JIVE.
    pub fn transposed(self) -> Self {
        let missing = self.missing.map(|missing| missing.tr().contiguous());
        Self { is_transposed: true, ..Self::of(self.matrix.tr().contiguous(), missing) }
    }

    fn of(matrix: Tensor, missing: Option<Tensor>) -> Self {
        let all_present = || Tensor::ones([matrix.size()[0], 1], (Kind::Double, matrix.device()));
        let present = missing
            .as_ref()
            .map_or_else(all_present, |missing| missing.all_dim(1, true).logical_not().to_kind(Kind::Double));
        Self { matrix, missing, present, is_transposed: false, gram: None }
    }

    pub fn rows(&self) -> usize {
        self.matrix.size()[0] as usize
    }

    pub fn features(&self) -> usize {
        self.matrix.size()[1] as usize
    }

    pub(crate) fn observed_cells(&self) -> f64 {
        self.matrix.numel() as f64 - self.missing.as_ref().map_or(0.0, |missing| missing.sum(None).double_value(&[]))
    }

    /// The sum of squares, filled cells included.
    pub(crate) fn energy(&self) -> f64 {
        energy(&self.matrix)
    }

    /// Takes the shortcut for a wide view, unless its filling would change the matrix at every step.
    pub(crate) fn prepare(&mut self) {
        if self.gram.is_none() && self.missing.is_none() && self.rows() <= self.features() {
            self.gram = Some(self.matrix.mm(&self.matrix.tr()));
        }
    }

    /// `X' Q`.
    pub(crate) fn project(&self, scores: &Tensor) -> Tensor {
        transposed_times(&self.matrix, scores)
    }

    /// `X X' Q`.
    pub(crate) fn gram_times(&self, scores: &Tensor) -> Tensor {
        self.gram.as_ref().map_or_else(|| times(&self.matrix, &self.project(scores)), |gram| times(gram, scores))
    }

    /// The loadings to fill with. Filled cells count as data in the next step, so unshrunk they can grow without end.
    /// Each direction loses the share of it that noise would explain, and all lose a part of the residual share,
    /// which also bounds a component that rests on samples that lack the view.
    pub(crate) fn shrunk(&self, loadings: &Tensor) -> Tensor {
        let residual = (self.energy() - inner(loadings, loadings)).clamp(0.0, 1.0);
        let noise = residual / self.rows().min(self.features()) as f64;
        let (strengths, axes) = loadings.tr().mm(loadings).linalg_eigh("L");
        let kept =
            (1.0_f64 - strengths.clamp_min(1e-300).reciprocal() * noise).clamp_min(0.0) * (1.0 - RIDGE * residual);
        loadings.mm(&(&axes * kept).mm(&axes.tr()))
    }

    /// Sets the missing cells to those of `scores * loadings'`.
    pub(crate) fn fill(&mut self, scores: &Tensor, loadings: &Tensor) {
        let Some(missing) = &self.missing else { return };
        let loadings = loadings.to_kind(self.matrix.kind());
        for (start, band) in bands(&self.matrix) {
            let own = |all: &Tensor| all.narrow(0, start, band.size()[0]);
            let _ = own(scores).to_kind(band.kind()).mm(&loadings.tr()).where_self_out(&band, &own(missing), &band);
        }
    }

    /// Some cells in f64, with NaN for the missing ones.
    pub fn observed(&self, rows: &Tensor, columns: &Tensor) -> Tensor {
        let pick = |all: &Tensor| all.index_select(0, rows).index_select(1, columns);
        self.missing.iter().fold(pick(&self.matrix).to_kind(Kind::Double), |cells, missing| {
            cells.masked_fill(&pick(missing), f64::NAN)
        })
    }

    /// `values`, rows from `start` on, with `filler` at the missing cells.
    pub fn masked(&self, start: i64, values: Tensor, filler: f64) -> Tensor {
        match &self.missing {
            Some(missing) => values.masked_fill(&missing.narrow(0, start, values.size()[0]), filler),
            None => values,
        }
    }
}
