//! Small inputs that once gave a wrong result. Each folder of `../shared/cases` has its command, and says what is right.

use itertools::Itertools;

use crate::support::{Lab, generate::correlation};

/// The case's folder after its command, and what that logged.
fn run(case: &str) -> (Lab, String) {
    let lab = Lab::copy_of(&format!("../shared/cases/{case}"));
    let mut process = lab.shell(&format!("exec >&2; {}", lab.text("cmd")));
    process.wait();
    let log = process.log();
    (lab, log)
}

#[test]
#[ignore = "needs ../shared"]
fn scores_are_what_the_data_allow() {
    let cases = [
        ("excluded-target-leaks", "/died/mae/c_index", 0.4..0.6),
        ("sparse-counts-clipped", "/y/test/auc", 0.76..1.0),
        ("censorship-column", "/censorship/test/c_index", 0.63..0.65),
        ("id-column-misjoin", "/status/test/auc", 0.99..1.01),
        ("row-number-column", "/status/test/auc", 0.3..0.6),
        ("thousands-points", "/dead/test/c_index", 0.775..0.795),
        ("lfq-zeros", "/status/test/auc", 0.9..1.0),
        ("blend-drops-signal", "/y/mae/rmse", 0.0..0.037),
        ("patient-id-not-grouped", "/status/linear/auc", 0.3..0.7),
    ];
    for (case, score, range) in cases {
        let found = run(case).0.summary("run")["metrics"].pointer(score).unwrap().as_f64().unwrap();
        assert!(range.contains(&found), "{case}: {found}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn components_follow_the_signal_and_not_the_depth() {
    let (lab, _) = run("jive-skips-log");
    let cases = lab.column("clinical.tsv", "status").iter().map(|status| f64::from(status == "case")).collect_vec();
    assert!(correlation(&lab.numbers("run/scores.tsv", "joint_1"), &cases).abs() > 0.98);

    let (lab, _) = run("salmon-fractional-counts");
    let total = |sample: &String| lab.numbers("x.tsv", sample).iter().sum::<f64>().ln();
    let depths = lab.column("run/scores.tsv", "sample").iter().map(total).collect_vec();
    assert!(correlation(&lab.numbers("run/scores.tsv", "factor_1"), &depths).abs() < 0.5);
}

#[test]
#[ignore = "needs ../shared"]
fn what_cannot_be_done_soundly_is_named() {
    let cases = [
        ("loss-diverges", "error: training diverged"),
        ("predict-logged-into-counts", "trained on counts"),
        ("same-patient-as-test", "so they are not scored (200)"),
        ("duplicate-gene-reordered", "matched by position"),
    ];
    for (case, words) in cases {
        let (lab, log) = run(case);
        assert!(log.contains(words) && !lab.path("new/scores.tsv").exists(), "{case}: {log}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn downloads_are_read_as_they_are_meant() {
    let cases: [(&str, &[&str]); 23] = [
        ("10x-mixed-features", &["30 samples, 60 features", "Antibody Capture: 3"]),
        ("coordinates-as-samples", &["30 samples, 60 features", "x: z-scores of 60 features"]),
        ("depmap-profiles", &["30 samples, 20 features", "case 15, control 15"]),
        ("diann-numeric-gene-name", &["8 samples, 20 features"]),
        ("gdc-clinical", &["Alive 10, Dead 10"]),
        ("headerless-counts", &["error: ", "Add a header line"]),
        ("id-and-patient", &["200 samples", "100 patients"]),
        ("leading-zeros-partial-match", &["samples: 60 train\n", "case 30, control 30"]),
        ("maf", &["20 samples, 5 features"]),
        ("maxquant-protein-groups", &["12 samples, 58 features", "LFQ intensity S001"]),
        ("mofa-long", &["10 samples, 8 features"]),
        ("mtx-unsigned", &["60 samples, 20 features"]),
        ("net-r-write-table", &["8 network edges"]),
        ("parquet-named-index", &["60 samples, 20 features", "column \"probe\"", "column \"barcode\""]),
        ("parquet-types", &["a: 60 samples, 20 features", "b: 60 samples, 20 features", "in 59 samples"]),
        ("predict-gdc-star-file", &["1 sample, 60 features", "\"unstranded\"", "\none_patient\ttest"]),
        ("ragged-trailing-tabs", &["20 samples, 12 features"]),
        ("sif-short-lines", &["20 network edges"]),
        ("unknown-as-class", &["Negative 24, Positive 24, 12 without", "stage is a number", "\"Not Reported\""]),
        ("xena-sample-corner", &["30 samples, 100 features", "31 run/scores.tsv"]),
        ("xlsx-hidden-sheet", &["NEW0 20, NEW1 20, NEW2 20", "age is a number", "named like dates (2)"]),
        ("xlsx-legend-first", &["30 samples, 10 features"]),
        ("cbio-patient-vs-sample", &["error: ", "add it with --clinical"]),
    ];
    for (case, parts) in cases {
        let log = run(case).1;
        assert!(parts.iter().all(|part| log.contains(part)), "{case}: {log}");
        assert_eq!(log.contains("error: "), parts[0] == "error: ", "{case}: {log}");
    }
    let (lab, _) = run("cbio-patient-vs-sample");
    let line = lab.text("cmd").replace("polyome ", "") + " --clinical data_clinical_sample.txt";
    assert!(lab.run(&line).contains("26 events in 40 samples"));
}

#[test]
#[ignore = "needs ../shared"]
fn the_living_are_fitted_and_annotations_are_no_components() {
    let (lab, _) = run("days-to-death-only");
    for (time, kaplan_meier) in [(365, 0.59), (1000, 0.40)] {
        let chances = lab.numbers("run/survival.tsv", &format!("vital_status:{time}"));
        assert!((chances.iter().sum::<f64>() / chances.len() as f64 - kaplan_meier).abs() < 0.05);
    }
    // The case's share is of the values as they are, and intensities are logged by default.
    let (lab, _) = run("diann-annotation-columns");
    let line = lab.text("cmd").replace("polyome ", "") + " --force --set views.x.transform=none";
    let shown = lab.run(&line);
    assert!(shown.contains("18.9%") && lab.table("run/scores.tsv").len() == 25, "{shown}");
}
