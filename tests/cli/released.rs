//! What released versions stored still opens. `tests/released` has files that each of their formats was written as.

use crate::support::Lab;

const VIEWS: &str = "--view view1=cohort/view1.tsv --view view2=cohort/view2.tsv";
const UNFINISHED: &str = "train cohort/study.toml --set threads=1 --set model.hidden=16 --set model.latent=4 \
                          --set train.tune=false --set train.steps=3000 --set checkpoint.every=500 --set precision=f64";

fn format_1() -> Lab {
    Lab::copy_of("tests/released/format-1")
}

#[test]
fn a_model_of_format_1_predicts_and_explains() {
    let lab = format_1();
    lab.run(&format!("predict run {VIEWS} --clinical cohort/clinical.tsv --out again"));
    for table in ["predictions.tsv", "survival.tsv", "embeddings.tsv", "scores.tsv"] {
        lab.assert_close(&format!("run/{table}"), &format!("again/{table}"), 1e-6);
    }
    lab.run("explain run --refits 1 --out explained");
    assert_eq!(lab.table("explained/attributions.tsv").len(), 1 + 5 * 60);
    lab.edit("cohort/view1.tsv", |rows| rows[1][1] = "3".into());
    assert!(lab.refusal("explain run --force --out explained").contains("the values of \"S01\""));
}

#[test]
fn models_of_format_1_keep_their_own_preprocessing() {
    let lab = format_1();
    let views =
        ["counts", "calls", "intensities"].map(|view| format!("--view {view}=transformed/{view}.tsv")).join(" ");
    // The scores are in the tens of thousands.
    for (run, table, tolerance) in [("run", "embeddings.tsv", 1e-6), ("pca", "scores.tsv", 0.1)] {
        lab.run(&format!("predict transformed/{run} {views} --force --out again"));
        lab.assert_close(&format!("transformed/{run}/{table}"), &format!("again/{table}"), tolerance);
    }
}

#[test]
fn a_projection_of_format_1_gives_its_scores() {
    let lab = format_1();
    lab.run(&format!("predict jive {VIEWS} --out again"));
    lab.assert_close("jive/scores.tsv", "again/scores.tsv", 1e-5);
}

#[test]
fn a_packed_cohort_of_format_1_trains_as_its_text_does() {
    let lab = format_1();
    for study in ["cohort", "packed"] {
        lab.run(&format!("train {study}/study.toml --set train.steps=10 --set threads=1 --out from-{study}"));
    }
    lab.assert_identical("from-cohort", "from-packed");
}

#[test]
fn an_unfinished_run_of_format_1_continues() {
    let lab = format_1();
    assert!(lab.refusal(&format!("{UNFINISHED} --set seed=1 --out unfinished")).contains("seed is 1, not 0"));
    lab.run(&format!("{UNFINISHED} --out unfinished"));
    assert_eq!(lab.summary("unfinished")["resumed_from_step"], 669);
    lab.assert_close("whole/embeddings.tsv", "unfinished/embeddings.tsv", 1e-6);
    assert!(!lab.path("unfinished/checkpoints").exists());
}

#[test]
fn a_fit_whose_preprocessing_has_been_corrected_is_made_again() {
    let lab = format_1();
    let train =
        "train --view x=skewed/x.tsv --set train.steps=3000 --set threads=1 --set model.hidden=4 --set model.latent=2";
    assert!(lab.warnings(&format!("{train} --out skewed")).contains("made again"));
    lab.run(&format!("{train} --out clean"));
    lab.assert_identical("clean", "skewed");
}
