//! The encoder after its first product: ReLU, then a linear layer, for each pair of weight and bias.

use tch::Tensor;

/// Returns each layer's input, and last the embedding.
pub fn forward(first: Tensor, blocks: &[Tensor]) -> Vec<Tensor> {
    let mut activations = Vec::new();
    let mut output = first;
    for layer in blocks.chunks(2) {
        let input = output.relu_();
        output = layer[1].addmm(&input, &layer[0]);
        activations.push(input);
    }
    activations.push(output);
    activations
}

/// Writes the first bias's gradient and those of `blocks`. Returns the gradient to the first product.
pub fn backward(to_embedding: Tensor, activations: &[Tensor], blocks: &[Tensor], gradients: &mut [Tensor]) -> Tensor {
    let mut gradient = to_embedding;
    for (layer, input) in activations[..blocks.len() / 2].iter().enumerate().rev() {
        gradients[2 * layer + 2].copy_(&column_sums(&gradient));
        let _ = input.tr().mm_out(&gradients[2 * layer + 1], &gradient);
        gradient = input.threshold_backward(&gradient.mm(&blocks[2 * layer].tr()), 0);
    }
    gradients[0].copy_(&column_sums(&gradient));
    gradient
}

pub fn column_sums(matrix: &Tensor) -> Tensor {
    matrix.sum_dim_intlist(0, true, None)
}
