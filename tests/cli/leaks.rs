//! Nothing that a model must not know reaches it.

use itertools::Itertools;
use proptest::{
    prelude::*,
    sample::select,
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};

use crate::support::{Lab, generate::normal};

const SAMPLES: usize = 72;
const FEATURES: usize = 60;
/// The samples from this one on are tests, and the features before that one are excluded.
const FIRST_TEST: usize = 48;
const EXCLUDED: usize = 3;

/// A view's name, and its cells from normal numbers.
type Kind = (&'static str, fn(f64) -> f64);
/// One for each way of preprocessing.
const KINDS: [Kind; 5] = [
    ("plain", |z| z),
    ("counts", |z| (4.0 + z).exp().round()),
    ("skewed", |z| z.exp() - 2.0),
    ("calls", |z| f64::from(z > 1.0)),
    ("intensities", |z| if z < -1.0 { 0.0 } else { (15.0 + z).exp() }),
];

/// A cell's new value is `factor * old + addend + noise * a normal number`.
#[derive(Clone, Copy, Debug)]
struct Change {
    factor: f64,
    addend: f64,
    noise: f64,
}

fn changes() -> impl Strategy<Value = Change> {
    (select(&[0.0, 1.0, -1.0, 1e6][..]), select(&[0.0, 0.5, -999.0, 1e9, f64::NAN][..]), select(&[0.0, 1.0, 1e4][..]))
        .prop_map(|(factor, addend, noise)| Change { factor, addend, noise })
}

/// The bytes of the model's files.
fn model(lab: &Lab, tests: Change, excluded: Change) -> [Vec<u8>; 2] {
    let changed =
        |Change { factor, addend, noise }, old: f64, key: &[usize]| factor * old + addend + noise * normal(key);
    let mut flags = String::new();
    for (view, (name, kind)) in KINDS.into_iter().enumerate() {
        lab.write_view(&format!("{name}.tsv"), [SAMPLES, FEATURES], |sample, feature| {
            let value = kind(0.5 * normal(&[0, sample]) + normal(&[1, view, sample, feature]));
            match () {
                () if feature < EXCLUDED => changed(excluded, value, &[2, sample, feature]),
                () if sample >= FIRST_TEST => changed(tests, value, &[2, sample, feature]),
                () => value,
            }
        });
        flags += &format!(" --view {name}={name}.tsv --set views.{name}.exclude=G000,G001,G002");
    }
    lab.write_table("clinical.tsv", "y\tage\tsplit", SAMPLES, |sample| {
        let values = [normal(&[0, sample]), normal(&[3, sample])];
        let is_test = sample >= FIRST_TEST;
        let values = values.map(|value| if is_test { changed(tests, value, &[4, sample]) } else { value });
        format!("{}\t{}", values.iter().format("\t"), if is_test { "test" } else { "train" })
    });
    let settings = "--set train.steps=4 --set model.hidden=8 --set model.latent=3 --set threads=1";
    lab.run(&format!(
        "train {flags} --clinical clinical.tsv --target y --covariate age --split split {settings} --force --out run"
    ));
    ["manifest.json", "weights.safetensors"].map(|name| std::fs::read(lab.path("run/model").join(name)).unwrap())
}

#[test]
fn whatever_is_done_to_test_rows_or_excluded_features_the_model_is_the_same() {
    let (lab, nothing) = (Lab::empty(), Change { factor: 1.0, addend: 0.0, noise: 0.0 });
    let expected = model(&lab, nothing, nothing);
    assert_eq!(lab.column("run/features.tsv", "transform").iter().unique().count(), 4);
    let config = Config { cases: 12, max_shrink_iters: 8, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let is_unmoved = |(tests, excluded)| {
        prop_assert!(model(&lab, tests, excluded) == expected);
        Ok(())
    };
    runner.run(&(changes(), changes()), is_unmoved).unwrap();
}

#[test]
fn tuning_takes_no_statistic_from_a_validation_row() {
    let lab = Lab::empty();
    // The last ten rows are validation rows for the second target only, so they must not change the first's blend.
    lab.write_table("clinical.tsv", "first\tsecond\tsplit", 110, |sample| {
        let first = if sample < 100 { normal(&[0, sample]) } else { f64::NAN };
        format!("{first}\t{}\t{}", normal(&[1, sample]), if sample < 60 { "train" } else { "validation" })
    });
    let blend = |shift: f64| {
        lab.write_view("x.tsv", [110, 20], |sample, feature| {
            normal(&[0, sample])
                + 2.0 * normal(&[2, sample, feature])
                + if sample < 100 || feature < 10 { 0.0 } else { shift }
        });
        let study = "--view x=x.tsv --clinical clinical.tsv --target first --target second --split split";
        lab.run(&format!(
            "train {study} --set train.steps=1 --set train.noise=0 --set precision=f64 --force --out run"
        ));
        lab.summary("run")["recipe"]["blends"][0]["linear"].as_f64().unwrap()
    };
    assert!((blend(0.0) - blend(9.0)).abs() < 1e-9);
}

#[test]
fn a_patient_s_samples_stay_together_or_draw_a_warning() {
    let lab = Lab::empty();
    lab.write_view("x.tsv", [90, 30], |sample, feature| {
        normal(&[sample / 3, feature]) + 0.3 * normal(&[0, sample, feature])
    });
    let label = |sample: usize| if normal(&[sample / 3]) > 0.0 { "A" } else { "B" };
    let cv = "cv --view x=x.tsv --clinical clinical.tsv --target y --set train.tune=false --set train.steps=2 --force --out run";
    let name_patients = |column: &str| {
        lab.write_table("clinical.tsv", &format!("{column}\ty"), 90, |sample| {
            format!("P{}\t{}", sample / 3, label(sample))
        })
    };
    let are_together = || lab.column("run/predictions.tsv", "fold").chunks(3).all(|folds| folds.iter().all_equal());
    for column in ["PATIENT_ID", "donor", "Subject ID", "case_submitter_id"] {
        name_patients(column);
        assert!(!lab.warnings(cv).contains("--group") && are_together(), "{column}");
    }
    lab.run(&format!("{cv} --group sample"));
    assert!(!are_together());

    name_patients("pid");
    assert!(lab.warnings(cv).contains("Add --group pid"));
    lab.write_table("clinical.tsv", "y", 90, |sample| label(sample).into());
    assert!(!lab.warnings(cv).contains("--group"));
    for table in ["x.tsv", "clinical.tsv"] {
        lab.edit(table, |rows| (1..91).for_each(|row| rows[row][0] = format!("P{}-T{}", (row - 1) / 3, row % 3)));
    }
    assert!(lab.warnings(cv).contains("\"P0-T0\", \"P0-T1\", \"P0-T2\" share their y"));
}
