//! Small inputs that once gave a wrong result. Each folder of `../shared/cases` has its command, and says what is right.

use itertools::Itertools;

use crate::support::{Lab, generate::correlation};

/// The case's folder after its command, and what that logged.
fn run(case: &str) -> (Lab, String) {
    let lab = Lab::copy_of(&format!("../shared/cases/{case}"));
    let mut process = lab.shell(&lab.text("cmd"));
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
