//! Each operator against its definition, on every device that this machine has.

use polyome_torch::{AdamW, Compute, DeviceRequest, HostBuffer, Pattern, Precision, add_product, product, to_vec};
use tch::{Device, Kind, Tensor};

polyome_torch::tune_process!();

fn devices(precision: Precision) -> impl Iterator<Item = Compute> {
    let requests = [DeviceRequest::Cpu, DeviceRequest::Cuda(None)].into_iter();
    requests.filter_map(move |request| Some(Compute::new(request.choose(0).ok()?.device, precision)))
}

fn wave(rows: i64, columns: i64) -> Tensor {
    Tensor::arange(rows * columns, (Kind::Double, Device::Cpu)).square().sin().view([rows, columns])
}

fn relative_error(found: &Tensor, expected: &Tensor) -> f64 {
    ((found.to(Device::Cpu) - expected).norm() / expected.norm()).double_value(&[])
}

#[test]
fn f32_products_have_f32_accuracy() {
    for compute in devices(Precision::F32) {
        for (rows, inner) in [(3, 5), (600, 2000)] {
            let (left, right) = (wave(rows, inner), wave(inner, 192));
            let expected = left.mm(&right);
            let (left, right) = (compute.place(&left), compute.place(&right));
            let mut sum = product(&left, &right);
            assert!(relative_error(&sum, &expected) < 2e-6);
            add_product(&mut sum, &left, &right);
            assert!(relative_error(&sum, &(expected * 2.0)) < 2e-6);
        }
    }
}

#[test]
fn bf16_factors_add_to_an_f32_sum() {
    let (left, right) = (wave(8, 50), wave(50, 4));
    let mut sum = Tensor::ones([8, 4], (Kind::Float, Device::Cpu));
    add_product(&mut sum, &left.to_kind(Kind::BFloat16), &right.to_kind(Kind::BFloat16));
    assert!(relative_error(&sum, &(left.mm(&right) + 1.0)) < 1e-2);
}

#[test]
fn adamw_follows_its_definition() {
    for compute in devices(Precision::F64) {
        let mut parameter = compute.upload(&[2.0]);
        let mut optimizer = AdamW::new(&parameter);
        let (mut expected, mut mean, mut variance) = (2.0, 0.0, 0.0);
        for (step, gradient) in (1..).zip([0.5, -1.5, 0.25]) {
            optimizer.update(&mut parameter, &compute.upload(&[gradient]), step as u64, 0.1, 0.01);
            mean = 0.9 * mean + 0.1 * gradient;
            variance = 0.999 * variance + 0.001 * gradient * gradient;
            let spread = (variance / (1.0 - 0.999_f64.powi(step))).sqrt() + 1e-8;
            expected = expected * (1.0 - 0.1 * 0.01) - 0.1 * mean / (1.0 - 0.9_f64.powi(step)) / spread;
        }
        assert!((to_vec(&parameter)[0] - expected).abs() < 1e-6);
    }
}

#[test]
fn sparse_products_skip_an_empty_row() {
    for compute in devices(Precision::F64) {
        let pattern = Pattern::new(&[0, 2, 2, 3], &[0, 1, 1], &compute);
        let (left, right) = (compute.upload(&[1.0, 2.0, 3.0]).view([3, 1]), compute.upload(&[5.0, 7.0]).view([2, 1]));
        let values = pattern.sample_product(&compute.indices(&[0, 0, 2]), &left, &right);
        assert_eq!(to_vec(&values), [5.0, 7.0, 21.0]);
        assert_eq!(to_vec(&pattern.times(&values, &right)), [74.0, 0.0, 147.0]);
    }
}

#[test]
fn bytes_of_a_strided_tensor_round_trip() {
    for source in [wave(3, 4).tr(), wave(0, 4)] {
        let mut received = HostBuffer::zeros(&source.size(), Kind::Double);
        received.as_mut().copy_from_slice(HostBuffer::copy_of(&source).as_ref());
        assert!(received.into_tensor().equal(&source));
    }
}

#[test]
fn openmp_was_configured_before_main() {
    assert!(std::env::var("GOMP_SPINCOUNT").is_ok());
}
