//! The choices that preprocessing makes, and the numbers that it gives.

mod support;

use polyome_cohort::{FeatureStatus, Preprocessing, Scale, Transform, View, ViewSource, Zeros, seed::Seed};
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
    Preprocessing::fit(view, &(0..rows).collect::<Vec<_>>(), source, &mut polyome_cohort::Alone).unwrap().preprocessing
}

fn scaled(preprocessing: &Preprocessing, row: &[f32]) -> Vec<f64> {
    let mut scaled = Vec::new();
    preprocessing.apply(row, &mut scaled);
    scaled
}

#[test]
fn each_kind_of_measurement_gets_its_transform() {
    type Kind = (&'static str, fn(f64) -> f64, Transform);
    let kinds: [Kind; 14] = [
        ("deep counts", |z| (5.0 + 2.0 * z).exp().round(), Transform::Counts),
        ("shallow counts", |z| (1.5 * z - 0.5).exp().floor(), Transform::Counts),
        ("counts too few to show a depth", |z| (1.2 * z - 1.0).exp().floor(), Transform::Log),
        (
            "estimated counts",
            |z| (5.0 + 2.0 * z).exp().round() + if z.abs() < 0.3 { 0.37 } else { 0.0 },
            Transform::Counts,
        ),
        ("intensities", |z| (10.0 + 1.5 * z).exp() + 0.5, Transform::Log),
        ("whole intensities", |z| (20.0 + 1.5 * z).exp().round(), Transform::Log),
        ("relative abundances", |z| (1.5 * z - 8.0).exp(), Transform::Rank),
        ("z-scores of skewed values", |z| z.exp() - 1.6, Transform::Rank),
        ("logarithms", |z| (4.0 + 3.0 * z).max(0.0), Transform::None),
        ("z-scores", |z| z, Transform::None),
        ("methylation", |z| 1.0 / (1.0 + (3.0 * z + 2.0).exp()), Transform::None),
        ("whole percentages", |z| (100.0 / (1.0 + (3.0 * z).exp())).round(), Transform::None),
        ("genotypes", |z| z.abs().floor().min(2.0), Transform::None),
        ("rare mutations", |z| f64::from(z > 2.0), Transform::None),
    ];
    type Oddity = (&'static str, fn(usize, usize) -> Option<f64>);
    let oddities: [Oddity; 6] = [
        ("nothing", |_, _| None),
        ("negative cells", |sample, feature| (sample == feature && sample < 2).then_some(-1.0)),
        ("fractions", |sample, feature| (sample == feature && sample < 5).then_some(0.5)),
        ("codes", |sample, feature| (sample == feature && sample < 20).then_some(99999.0)),
        ("a centred feature", |sample, feature| (feature == 0).then_some(sample as f64 - 120.5)),
        ("a feature of another kind", |sample, feature| (feature == 0).then_some(500.0 + sample as f64)),
    ];
    for ((kind, value, expected), (oddity, odd)) in itertools::iproduct!(kinds, oddities) {
        let view = view(150, 100, |sample, feature, z| odd(sample, feature).unwrap_or(value(z)));
        let choices = fit(&view, 150, &ViewSource::default()).choices();
        assert_eq!(choices.transform, expected, "{kind} with {oddity}");
        assert!(choices.zeros == Zeros::Measured || kind.contains("intensities"), "{kind} with {oddity}");
    }
}

#[test]
fn zeros_are_missing_only_far_below_continuous_values() {
    type Kind = (&'static str, fn(f64) -> f64, Zeros);
    let kinds: [Kind; 5] = [
        ("whole intensities", |z| (8.0 + z).exp().round(), Zeros::Missing),
        ("their logarithms", |z| 25.0 + 2.0 * z, Zeros::Missing),
        ("counts", |z| (3.0 + z).exp().ceil(), Zeros::Measured),
        ("logged expression", |z| 8.0 + z, Zeros::Measured),
        ("doses", |z| 100.0 * z.abs().ceil(), Zeros::Measured),
    ];
    for (kind, value, expected) in kinds {
        let view = view(60, 60, |sample, feature, z| if (sample + feature) % 4 == 0 { 0.0 } else { value(z) });
        assert_eq!(fit(&view, 60, &ViewSource::default()).choices().zeros, expected, "{kind}");
    }
}

#[test]
fn ranks_become_normal_scores_and_ties_share_one() {
    let view =
        view(1000, 2, |sample, feature, _| if feature == 0 { sample as f64 } else { sample.max(599) as f64 }.powi(3));
    let source = ViewSource { transform: Some(Transform::Rank), scale: Some(Scale::View), ..ViewSource::default() };
    let preprocessing = fit(&view, 1000, &source);
    for (sample, expected) in [(22, [-2.0, -0.52]), (499, [0.0, -0.52]), (841, [1.0, 1.0]), (977, [2.0, 2.0])] {
        let mut scores = Vec::new();
        preprocessing.apply_uncentred(&view.row(sample), &mut scores);
        assert!(scores.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 0.06), "{scores:?}");
    }
    assert_eq!(
        scaled(&preprocessing, &[0.0, -1.0])[1],
        scaled(&preprocessing, &view.row(0))[1],
        "below a shared floor"
    );
    let restored = preprocessing.restorer(&view.row(841))(0, scaled(&preprocessing, &view.row(841))[0]);
    assert!((restored.cbrt() - 841.0).abs() < 15.0);
}

#[test]
fn the_most_variable_features_are_chosen_before_ranking() {
    let view = view(100, 4, |_, feature, z| [1.0, 100.0, 0.1, 10.0][feature] * z.exp() - 1.0);
    let source = ViewSource { transform: Some(Transform::Rank), top_variance: Some(2), ..ViewSource::default() };
    assert_eq!(fit(&view, 100, &source).inputs().collect::<Vec<_>>(), [1, 3]);
}

#[test]
fn a_rare_feature_is_neither_blown_up_nor_flattened() {
    let rare = |sample: usize, feature: usize| f64::from(sample.is_multiple_of([200, 10, 3][feature % 3]));
    let calls = fit(&view(400, 30, |sample, feature, _| rare(sample, feature)), 400, &ViewSource::default());
    let [zeros, ones] = [0.0, 1.0].map(|cell| scaled(&calls, &[cell; 30]));
    assert!((ones[0] - zeros[0] - (ones[2] - zeros[2])).abs() < 1e-9, "a rare call counts as much as a common one");

    // Among dense features, and with a trace where it is not zero.
    let value = |sample, feature, z: f64| if feature > 0 { z } else { rare(sample, 0) + 1e-3 * f64::from(sample == 1) };
    let mixed = fit(&view(400, 30, value), 400, &ViewSource::default());
    let [trace, whole] = [1e-3, 1.0].map(|cell| scaled(&mixed, &[cell; 30])[0]);
    assert!(trace.abs() < 0.02 && (whole - 3.0).abs() < 0.02, "{trace} and {whole}");
}

#[test]
fn features_in_different_units_keep_their_own_scales() {
    let unit = |feature: usize| 10_f64.powi(feature as i32 - 4);
    let view = view(200, 8, |sample, feature, z| if sample == 0 { 999.0 * unit(feature) } else { unit(feature) * z });
    let preprocessing = fit(&view, 200, &ViewSource::default());
    assert!((0..8).all(|feature| (preprocessing.features[feature].spread / unit(feature) - 1.0).abs() < 0.2));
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
    let value = |sample, feature, z| match (feature, sample) {
        (0, 0) => 40_000.0,
        (0, 1) => -300.0,
        (0, _) => (sample % 2) as f64 * 2.0,
        _ => z,
    };
    let preprocessing = fit(&view(102, 2, value), 102, &ViewSource::default());
    let own = preprocessing.features[0];
    assert!((own.centre - 1.0).abs() < 1e-9 && (own.spread - 1.0).abs() < 1e-9);
    assert_eq!(scaled(&preprocessing, &[40_000.0, 1.0])[0], 6.0);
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
