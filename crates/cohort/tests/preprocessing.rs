//! The choices that preprocessing makes, and the numbers that it gives.

mod support;

use polyome_cohort::{FeatureStatus, Preprocessing, Transform, View, ViewSource, seed::Seed};
use rand::RngExt;
use rand_distr::StandardNormal;

/// A view whose cell is `value(sample, feature, a standard normal number)`.
fn view(samples: usize, features: usize, value: impl Fn(usize, usize, f64) -> f64) -> View {
    let mut generator = Seed(1).generator();
    let mut text = (0..features).fold("sample".to_owned(), |text, feature| format!("{text},f{feature:03}"));
    for sample in 0..samples {
        text += &format!("\ns{sample:03}");
        (0..features)
            .for_each(|feature| text += &format!(",{}", value(sample, feature, generator.sample(StandardNormal))));
    }
    support::view(text, None).unwrap().1
}

fn fit(view: &View, rows: usize, source: &ViewSource) -> Preprocessing {
    Preprocessing::fit(view, &(0..rows).collect::<Vec<_>>(), source, Ok::<_, ()>).unwrap()
}

fn scaled(preprocessing: &Preprocessing, row: &[f32]) -> Vec<f64> {
    let mut scaled = Vec::new();
    preprocessing.apply(row, &mut scaled);
    scaled
}

#[test]
fn each_kind_of_measurement_gets_its_transform() {
    type Kind = (&'static str, fn(f64) -> f64, Transform);
    let kinds: [Kind; 9] = [
        ("deep counts", |z| (5.0 + 2.0 * z).exp().round(), Transform::Counts),
        ("shallow counts", |z| (1.2 * z - 1.0).exp().floor(), Transform::Counts),
        ("intensities", |z| (10.0 + 1.5 * z).exp() + 0.5, Transform::Log),
        ("logarithms", |z| (4.0 + 3.0 * z).max(0.0), Transform::None),
        ("z-scores with outliers", |z| z.powi(7), Transform::None),
        ("methylation", |z| 1.0 / (1.0 + (3.0 * z).exp()), Transform::None),
        ("whole percentages", |z| (100.0 / (1.0 + (3.0 * z).exp())).round(), Transform::None),
        ("genotypes", |z| z.abs().floor().min(2.0), Transform::None),
        ("rare mutations", |z| f64::from(z > 2.0), Transform::None),
    ];
    for (kind, value, expected) in kinds {
        assert_eq!(fit(&view(60, 80, |_, _, z| value(z)), 60, &ViewSource::default()).transform(), expected, "{kind}");
    }
}

#[test]
fn sequencing_depth_does_not_change_a_sample() {
    let view = view(40, 80, |_, feature, z| (feature as f64 / 10.0 + z).exp().round());
    let preprocessing = fit(&view, 40, &ViewSource::default());
    let deeper: Vec<_> = view.row(0).iter().map(|count| count * 8.0).collect();
    assert_eq!(scaled(&preprocessing, &view.row(0)), scaled(&preprocessing, &deeper));
}

#[test]
fn an_outlier_is_clipped_and_does_not_flatten_its_feature() {
    let value = |sample, feature, _| match (feature, sample) {
        (0, 0) => 40_000.0,
        (0, 1) => -300.0,
        (0, _) => (sample % 2) as f64 * 2.0,
        _ => f64::from(sample == 0),
    };
    let preprocessing = fit(&view(102, 2, value), 102, &ViewSource::default());
    assert!((preprocessing.centre[0] - 1.0).abs() < 1e-9 && (preprocessing.spread[0] - 1.0).abs() < 1e-9);
    assert_eq!(scaled(&preprocessing, &[40_000.0, 1.0]), [6.0, 6.0], "a rare mutation is kept");
}

#[test]
fn features_are_chosen_on_training_rows_only() {
    let value = |sample: usize, feature, z: f64| match feature {
        _ if sample >= 20 => 1000.0 * z,
        0 => 0.1,
        1 if sample > 2 => f64::NAN,
        2 => 0.01 * z,
        _ => z,
    };
    let (view, source) = (view(30, 5, value), ViewSource { top_variance: Some(2), ..ViewSource::default() });
    let preprocessing = fit(&view, 20, &source);
    use FeatureStatus::*;
    assert_eq!(preprocessing.status, [Constant, MostlyMissing, LowVariance, Kept, Kept]);
    let column: Vec<_> = (0..20).map(|row| scaled(&preprocessing, &view.row(row))[1]).collect();
    assert!(column.iter().sum::<f64>().abs() < 1e-9 && (column.iter().map(|z| z * z).sum::<f64>() - 20.0).abs() < 1e-9);
}

#[test]
fn a_view_of_one_constant_gives_zeros() {
    assert_eq!(scaled(&fit(&view(5, 1, |_, _, _| 7.0), 5, &ViewSource::default()), &[9.0]), [0.0]);
}
