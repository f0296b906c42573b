//! The reconstruction error, without the reconstruction:
//! `|M - XY|^2 = |M|^2 - 2 <X, M Y'> + <X'X, Y Y'>`.
//! Missing cells are zeros in `M`, so their squares of `XY` are taken off again.

use tch::Tensor;

use crate::rows::BatchRows;

/// Returns the sum of squared errors and `factor / 2` times its gradient to the embedding. The gradient to the
/// decoder is written to `to_decoder`, except for its part `M' X`, which the step's second product supplies.
/// `projected` is `M Y'`. All of it is a sum over the features, so a slice gives its own part.
pub fn evaluate(
    rows: &BatchRows,
    embedding: &Tensor,
    projected: &Tensor,
    decoder: &Tensor,
    factor: f64,
    to_decoder: &mut Tensor,
) -> (Tensor, Tensor) {
    let mut residual = embedding.mm(&decoder.tr().mm(decoder)) - projected;
    let mut errors = (embedding * (&residual - projected)).sum(None) + rows.energy;
    let _ = decoder.mm_out(to_decoder, &(embedding.tr().mm(embedding) * factor));
    if let Some(missing) = &rows.missing {
        let (times_decoder, times_embedding) = missing.products(embedding, decoder, factor);
        errors -= (embedding * &times_decoder).sum(None);
        residual -= times_decoder;
        *to_decoder -= times_embedding;
    }
    (errors, residual * factor)
}
