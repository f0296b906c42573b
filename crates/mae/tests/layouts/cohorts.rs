//! Small random cohorts and settings, which between them take every path of the preprocessing and of the step.

use std::{fs, path::Path};

use itertools::{Itertools, iproduct};
use polyome_cohort::{Array, Column, ColumnKind, Scale, Task, Transform, Value, ViewSource, Zeros};
use polyome_mae::{FitSettings, Fusion};
use polyome_torch::Precision;
use rand::{Rng, RngExt, seq::IndexedRandom};

pub const SAMPLES: usize = 30;

pub fn view(folder: &Path, name: &str, generator: &mut impl Rng) -> ViewSource {
    let width = *[1, 3, 17, 60, 90].choose(generator).unwrap();
    let features = (0..width).map(|feature| format!("f{feature:02}")).collect_vec();
    // The first view has every sample.
    let samples =
        (0..SAMPLES).filter(|_| name == "0" || generator.random_bool(0.8)).map(|sample| format!("s{sample:02}"));
    let samples = samples.collect_vec();
    let (kind, missing) = (generator.random_range(0..3), *[0.0, 0.0, 0.03, 0.3].choose(generator).unwrap());
    // A run of constant features leaves some slices, or the whole view, with nothing to keep.
    let constant = *[0, 0, 0, width / 2, width].choose(generator).unwrap();
    let cell = |(row, column): (usize, usize)| {
        let value: f32 = generator.random();
        match kind {
            _ if column > 0 && generator.random_bool(missing) => f32::NAN,
            _ if column < constant => 1.0,
            0 => (value - 0.5) * (1 + column % 4) as f32,
            1 => (value.powi(4) * 200.0 * (1 + row % 3) as f32).floor(),
            _ => f32::from(value < 0.2),
        }
    };
    let values = iproduct!(0..samples.len(), 0..width).map(cell).collect();
    let mut source = ViewSource {
        name: name.into(),
        array: Some(Array::new(samples, features.clone(), values).unwrap().into()),
        transform: *[None, None, Some(Transform::Rank), Some(Transform::Counts)].choose(generator).unwrap(),
        scale: generator.random_bool(0.3).then_some(Scale::View),
        zeros: (kind == 1 && generator.random_bool(0.3)).then_some(Zeros::Missing),
        top_variance: generator.random_bool(0.3).then_some(width / 3 + 1),
        exclude: features.iter().skip(2).step_by(20).filter(|_| generator.random_bool(0.3)).cloned().collect(),
        ..ViewSource::default()
    };
    if width > 3 && generator.random_bool(0.7) {
        add_network(&mut source, &folder.join(name), &features, generator);
    }
    source
}

fn add_network(source: &mut ViewSource, stem: &Path, features: &[String], generator: &mut impl Rng) {
    let genes = (0..12).map(|gene| format!("g{gene}")).collect_vec();
    let has_genes = generator.random_bool(0.5);
    let write = |extension: &str, lines: Vec<String>| {
        fs::write(stem.with_extension(extension), lines.join("\n")).unwrap();
        Some(stem.with_extension(extension))
    };
    if has_genes {
        let line = |(index, feature): (usize, &String)| {
            let more = genes.iter().filter(|_| generator.random_bool(0.05)).join(";");
            format!("{feature}\t{};{more}", genes[index % genes.len()])
        };
        let annotated = features.iter().enumerate().filter(|(index, _)| *index < 2 || index % 5 > 0);
        source.genes = write("genes", annotated.map(line).collect());
    }
    let nodes = if has_genes { &genes[..] } else { features };
    let density = *[0.05, 0.5].choose(generator).unwrap();
    let edge = |(index, (a, b))| {
        (index == 0 || generator.random_bool(density)).then(|| format!("{a}\t{b}\t{}", index % 7 + 1))
    };
    let edges = nodes.iter().tuple_combinations().enumerate().filter_map(edge);
    source.network = write("edges", ["a\tb\tweight".into()].into_iter().chain(edges).collect());
}

pub fn task(generator: &mut impl Rng) -> Task {
    let kind = ColumnKind::Class { classes: vec!["a".into(), "b".into(), "c".into()], shares: vec![1.0 / 3.0; 3] };
    let values = (0..SAMPLES).map(|sample| (sample % 7 > 0).then_some(Value::Class(sample % 3))).collect();
    let target = generator.random_bool(0.8).then_some(Column { name: "class".into(), kind, values });
    Task { targets: target.into_iter().collect(), covariates: vec![] }
}

pub fn settings(generator: &mut impl Rng) -> FitSettings {
    let mut settings = FitSettings { seed: generator.random(), precision: Precision::F64, ..FitSettings::default() };
    settings.is_rewired = generator.random_bool(0.2);
    settings.model.hidden = [vec![], vec![9], vec![1500], vec![7, 6]].choose(generator).unwrap().clone();
    settings.model.latent = generator.random_range(2..8);
    settings.model.fusion = *[Fusion::Sum, Fusion::Concat].choose(generator).unwrap();
    settings.loss.mutual_information = *[0.0, 2.0].choose(generator).unwrap();
    settings.train.noise = *[0.0, 2.0, 2.0].choose(generator).unwrap();
    settings.train.batch_size = *[4, 12, 256].choose(generator).unwrap();
    settings.train.steps = 6;
    settings
}
