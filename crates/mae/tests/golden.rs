//! The loss terms and every gradient against plain PyTorch, in f64.
//! `tests/reference/mae.py golden` writes the same kind of file.

mod support;

use std::sync::Arc;

use polyome_cohort::{Column, ColumnKind, Network, seed::Seed};
use polyome_mae::{Batch, FitSettings, SharedTerms, TargetLoss, TrainingRows, ViewPlan};
use polyome_torch::{Compute, DeviceRequest, Precision, to_vec};
use serde_json::Value;
use support::WholeView;
use tch::{Device, Tensor};

polyome_torch::tune_process!();

const TOLERANCE: f64 = 1e-9;

fn rows(value: &Value) -> Vec<Vec<f64>> {
    let rows: Vec<Vec<Option<f64>>> =
        serde_json::from_value(value.clone()).unwrap_or_else(|_| vec![serde_json::from_value(value.clone()).unwrap()]);
    rows.into_iter().map(|row| row.into_iter().map(|cell| cell.unwrap_or(f64::NAN)).collect()).collect()
}

/// One of our blocks, from PyTorch's parameters or gradients, whose weights are outputs x inputs.
fn block(source: &Value, names: &[String]) -> Tensor {
    let part = |name: &String| {
        let tensor = Tensor::from_slice2(&rows(&source[name]));
        if name.ends_with("bias") || name.starts_with("decoders") { tensor } else { tensor.tr() }
    };
    Tensor::cat(&names.iter().map(part).collect::<Vec<_>>(), 1)
}

fn view_blocks(view: usize) -> Vec<Vec<String>> {
    let encoder = |name| format!("encoders.{view}.{name}");
    let first = vec![encoder("0.weight"), format!("decoders.{view}.weight")];
    vec![first, vec![encoder("0.bias")], vec![encoder("2.weight")], vec![encoder("2.bias")]]
}

fn view_model(problem: &Value, view: usize, data: &[&Vec<f64>], compute: Compute) -> WholeView {
    let graph = rows(&problem["graphs"][view]);
    let edges = (0..).zip(&graph).flat_map(|(a, row)| (0..).zip(row).map(move |(b, &weight)| (a, b, weight)));
    let network = Network::new(graph.len(), edges.collect());
    let weight = |term: &str| problem["weights"][term].as_f64().unwrap();
    let plan = ViewPlan {
        precision: Precision::F64,
        widths: vec![6, 3],
        reconstruction: weight("reconstruction"),
        network: weight("network"),
        ..ViewPlan::default()
    };
    let (shape, data) = ([data.len(), graph.len()], data.iter().copied().cloned().collect::<Vec<_>>());
    let data =
        TrainingRows::new(shape, Arc::new(move |row, values| values.clone_from(&data[row])), None, false, compute);
    let model = WholeView::new(plan, data, None, &network);
    for ((values, _), names) in model.blocks().zip(view_blocks(view)) {
        values.shallow_clone().copy_(&block(&problem["parameters"], &names));
    }
    model
}

fn assert_gradients(found: &[Tensor], problem: &Value, blocks: &[Vec<String>]) {
    for (gradient, names) in found.iter().zip(blocks) {
        let error = (gradient.to(Device::Cpu) - block(&problem["gradients"], names)).abs().max().double_value(&[]);
        assert!(error < TOLERANCE, "the gradient of {names:?} is off by {error}");
    }
}

fn check(problem: &Value, compute: Compute) {
    let views: Vec<_> = problem["views"].as_array().unwrap().iter().map(rows).collect();
    let present: Vec<Vec<_>> =
        views.iter().map(|view| view.iter().map(|row| row.iter().any(|cell| !cell.is_nan())).collect()).collect();
    let class = |label: &Value| label.as_u64().map(|class| polyome_cohort::Value::Class(class as usize));
    let values: Vec<_> = problem["labels"].as_array().unwrap().iter().map(class).collect();
    let (samples, kind) = (
        (0..values.len() as u32).collect::<Vec<_>>(),
        ColumnKind::Class { classes: vec![String::new(); 3], shares: vec![] },
    );
    let losses = vec![TargetLoss::new(&Column { name: String::new(), kind, values }, &samples, &compute)];
    let batch = Batch { present, shown: None, losses, offsets: None };

    let embeddings = compute.zeros(&[views.len() as i64, samples.len() as i64, 3]);
    let mut passes = Vec::new();
    for (view, matrix) in views.iter().enumerate() {
        let (held, data): (Vec<i64>, Vec<_>) =
            (0..).zip(matrix).filter(|(row, _)| batch.present[view][*row as usize]).unzip();
        let mut model = view_model(problem, view, &data, compute);
        let observed = matrix.iter().flatten().filter(|cell| !cell.is_nan()).count() as u64;
        let pass = model.embed(data.len(), observed);
        let _ = embeddings.get(view as i64).index_copy_(0, &compute.indices(&held), pass.embedding());
        passes.push((model, pass, compute.indices(&held)));
    }

    let mut settings = FitSettings::default();
    (settings.model.latent, settings.loss.similarity) = (3, problem["weights"]["similarity"].as_f64().unwrap());
    let mut shared = SharedTerms::new(&settings, views.len(), 3, Seed(0), compute);
    let head_blocks = [vec!["head.weight".to_owned()], vec!["head.bias".to_owned()]];
    for (values, names) in shared.head.as_mut().unwrap().parameters.values.iter_mut().zip(&head_blocks) {
        values.copy_(&block(&problem["parameters"], names));
    }
    let (gradient, shared_terms) = shared.backward(&embeddings, &batch);
    assert_gradients(&shared.head.unwrap().parameters.gradients, problem, &head_blocks);

    let mut view_terms = compute.zeros(&[3]);
    for (view, (mut model, pass, held)) in passes.into_iter().enumerate() {
        view_terms += model.backward(pass, &gradient.get(view as i64).index_select(0, &held));
        let gradients: Vec<_> = model.blocks().map(|(_, gradient)| gradient.shallow_clone()).collect();
        assert_gradients(&gradients, problem, &view_blocks(view));
    }
    let found = [&to_vec(&shared_terms)[..2], &to_vec(&view_terms)].concat();
    for (term, found) in ["task", "similarity", "reconstruction", "network"].into_iter().zip(found) {
        let expected = problem["terms"][term].as_f64().unwrap();
        assert!((found - expected).abs() < TOLERANCE, "{term} is {found}, not {expected}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn terms_and_gradients_match_pytorch() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared/reference/mae_golden.json");
    let golden: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    for chosen in [DeviceRequest::Cpu, DeviceRequest::Cuda(None)].iter().filter_map(|request| request.choose(0).ok()) {
        for problem in ["complete", "incomplete"] {
            check(&golden[problem], Compute::new(chosen.device, Precision::F64));
        }
    }
}
