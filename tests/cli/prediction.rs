//! `predict` and `explain` know what a model was trained on.

use std::fs;

use itertools::Itertools;

use crate::support::{Lab, generate::normal};

const SHAPE: [usize; 2] = [90, 80];
const PREDICT: &str = "predict run --view x=new.tsv --clinical clinical.tsv --force --out new";

/// The first ten features tell the classes apart. Each `cohort` has its own patients, with the same ids.
fn cell(cohort: usize, sample: usize, feature: usize) -> f64 {
    5.0 + normal(&[cohort, sample, feature]) + if feature < 10 { 2.0 * (sample % 2) as f64 } else { 0.0 }
}

/// With a model of cohort 0 in `run`.
fn trained(kind: fn(f64) -> f64) -> Lab {
    let lab = Lab::empty();
    lab.write_two_classes(SHAPE[0]);
    lab.write_view("x.tsv", SHAPE, |sample, feature| kind(cell(0, sample, feature)));
    train(&lab);
    lab
}

fn train(lab: &Lab) {
    lab.run(
        "train --view x=x.tsv --clinical clinical.tsv --target y --split split --set train.steps=40 --force --out run",
    );
}

fn splits(lab: &Lab) -> String {
    lab.column("new/predictions.tsv", "split")
        .into_iter()
        .counts()
        .iter()
        .sorted()
        .map(|(split, count)| format!("{count} {split}"))
        .join(", ")
}

#[test]
fn features_match_in_any_case_and_through_aliases() {
    let lab = trained(|z| z);
    for (start, flags) in [("g", ""), ("ENSG", "--set views.x.aliases=aliases.tsv")] {
        lab.write("new.tsv", lab.text("x.tsv").replace('G', start));
        lab.transpose("new.tsv");
        lab.write("aliases.tsv", (0..SHAPE[1]).map(|feature| format!("ENSG{feature:03}\tG{feature:03}\n")).join(""));
        lab.run(&format!("{PREDICT} {flags}"));
        assert_eq!(lab.text("run/predictions.tsv"), lab.text("new/predictions.tsv"));
    }
    assert!(lab.refusal(PREDICT).contains("views.x.aliases"));
}

#[test]
fn too_little_of_what_the_model_relies_on_is_refused() {
    let lab = trained(|z| z);
    let keep = |is_kept: fn(usize, usize) -> bool| {
        lab.write_view(
            "new.tsv",
            SHAPE,
            |sample, feature| if is_kept(sample, feature) { cell(1, sample, feature) } else { f64::NAN },
        )
    };
    keep(|_, feature| feature >= 10);
    assert!(lab.refusal(PREDICT).contains("what the model relies on"));
    assert!(lab.warnings(&format!("{PREDICT} --set data.min_coverage=0")).contains("the rest counts as average"));

    keep(|_, _| true);
    lab.edit("new.tsv", |rows| rows.iter_mut().for_each(|row| row.truncate(4)));
    assert!(lab.refusal(PREDICT).contains("the file has 3 of its 80 features"));

    keep(|sample, feature| feature < if sample == 7 { 1 } else { 30 });
    assert!(lab.warnings(PREDICT).contains("relies on (1): \"s007\"") && lab.test_score("new", "y", "auc") > 0.95);
}

#[test]
fn values_of_another_kind_are_refused() {
    type Kind = fn(f64) -> f64;
    let (counts, logarithms, intensities): (Kind, Kind, Kind) = (|z| z.exp().round(), |z| z, |z| (z + 9.0).exp());
    let cases: [(Kind, &[Kind]); 3] =
        [(counts, &[logarithms]), (logarithms, &[counts, |z| z - 5.0]), (intensities, &[logarithms, |z| z.exp()])];
    for (kind, others) in cases {
        let lab = trained(kind);
        for other in others {
            lab.write_view("new.tsv", SHAPE, |sample, feature| other(cell(1, sample, feature)));
            assert!(lab.refusal(PREDICT).contains("not of the kind that was trained on"));
        }
        for samples in [1, 8, SHAPE[0]] {
            lab.write_view("new.tsv", [samples, SHAPE[1]], |sample, feature| kind(cell(1, sample, feature)));
            assert!(!lab.warnings(PREDICT).contains("shifted"));
        }
    }
}

#[test]
fn a_shifted_cohort_draws_a_warning() {
    let lab = trained(|z| z);
    let changes: [fn(f64, usize) -> f64; 2] = [|z, feature| z + 0.5 * normal(&[feature]), |z, _| 5.0 + 0.5 * (z - 5.0)];
    for change in changes {
        lab.write_view("new.tsv", SHAPE, |sample, feature| change(cell(1, sample, feature), feature));
        assert!(lab.warnings(PREDICT).contains("view x is shifted from the training cohort"));
    }
}

#[test]
fn training_samples_are_told_from_namesakes_by_the_model_alone() {
    let lab = trained(|z| z);
    let stored =
        ["manifest.json", "weights.safetensors"].map(|name| fs::read(lab.path("run/model").join(name)).unwrap());
    assert!(!String::from_utf8_lossy(&stored.concat()).contains("s001"));
    ["predictions.tsv", "summary.json"].iter().for_each(|name| fs::remove_file(lab.path("run").join(name)).unwrap());

    lab.write_view("new.tsv", SHAPE, |sample, feature| cell(0, sample, feature) + normal(&[9, sample, feature]));
    lab.run(PREDICT);
    assert_eq!(splits(&lab), "30 test, 60 train", "the same samples, measured again");

    lab.write_view("new.tsv", SHAPE, |sample, feature| cell(1, sample, feature));
    assert!(lab.warnings(PREDICT).contains("count as new patients (60)"));
    assert_eq!(splits(&lab), "90 test");

    lab.write("new.tsv", lab.text("x.tsv").replace("\ns", "\nrenamed"));
    assert!(lab.warnings("predict run --view x=new.tsv --force --out new").contains("exactly the values"));
    assert_eq!(splits(&lab), "30 test, 60 train");
    lab.run("explain run --refits 0 --out explained");
}

#[test]
fn other_samples_of_training_patients_are_not_scored() {
    let lab = trained(|z| z);
    lab.edit("clinical.tsv", |rows| {
        rows.iter_mut()
            .for_each(|row| row.push(if row[0] == "sample" { "donor".into() } else { format!("P{}", row[0]) }))
    });
    train(&lab);
    lab.write_view("new.tsv", SHAPE, |sample, feature| cell(0, sample, feature) + normal(&[9, sample, feature]));
    ["new.tsv", "clinical.tsv"].iter().for_each(|name| lab.write(name, lab.text(name).replace("\ns", "\nrelapse")));
    assert!(lab.warnings(PREDICT).contains("other samples of the model's own patients"));
    assert_eq!(splits(&lab), "60 related, 30 test");
}

#[test]
fn tables_say_which_views_a_sample_lacked() {
    let lab = Lab::new();
    lab.run("train study.toml --out run");
    lab.run("cv study.toml --set split= --folds 2 --out folds");
    let present = ["view1", "view2"].map(|view| (view, lab.column(&format!("{view}.tsv"), "sample")));
    for out in ["run", "folds"] {
        let table = format!("{out}/predictions.tsv");
        for (id, missing) in lab.column(&table, "sample").iter().zip(lab.column(&table, "missing_views")) {
            assert_eq!(missing, present.iter().find(|(_, ids)| !ids.contains(id)).map_or("none", |(view, _)| view));
        }
    }
    lab.run("predict run --view view1=view1.tsv --out new");
    assert!(lab.column("new/predictions.tsv", "missing_views").iter().all(|missing| missing == "view2"));
    let observed = lab.table("view1.tsv")[1][1..].iter().filter(|cell| *cell != "NA").count();
    assert!((lab.numbers("new/coverage.tsv", "view1")[0] - observed as f64 / 60.0).abs() < 1e-6);
}

#[test]
fn explain_refuses_changed_values() {
    let lab = trained(|z| z);
    let changes =
        [("x.tsv", 1, "0.5", "view x"), ("x.tsv", 90, "0.5", "\"s089\""), ("clinical.tsv", 1, "B", "column y")];
    for (table, row, value, cause) in changes {
        let original = lab.text(table);
        lab.edit(table, |rows| rows[row][1] = value.into());
        assert!(lab.refusal("explain run --refits 0 --out explained").contains(cause), "{cause}");
        lab.write(table, original);
    }
}
