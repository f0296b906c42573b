//! The reconstruction error, without the reconstruction:
//! `|M - XY|^2 = |M|^2 - 2 <X, M Y'> + <X'X, Y Y'>`.
//! Missing cells are zeros in `M`, so their squares of `XY` are taken off again.

use tch::Tensor;

use super::Pass;

/// Returns the sum of squared errors and `factor / 2` times its gradient to the embedding. The gradient to the
/// decoder is added to `to_decoder`, except for its part `M' X`, which the step's second product supplies.
pub fn evaluate(pass: &Pass, decoder: &Tensor, factor: f64, to_decoder: &mut Tensor) -> (Tensor, Tensor) {
    let embedding = pass.embedding();
    let mut residual = embedding.mm(&decoder.tr().mm(decoder)) - &pass.projected;
    let mut errors = (embedding * (&residual - &pass.projected)).sum(None) + pass.rows.energy;
    let _ = to_decoder.addmm_(decoder, &(embedding.tr().mm(embedding) * factor));
    if let Some(missing) = &pass.rows.missing {
        let (times_decoder, times_embedding) = missing.products(embedding, decoder, factor);
        errors -= (embedding * &times_decoder).sum(None);
        residual -= times_decoder;
        *to_decoder -= times_embedding;
    }
    (errors, residual * factor)
}
