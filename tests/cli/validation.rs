//! `cv`: its folds, baselines, controls and shards.

use itertools::Itertools;
use rustix::process::Signal;

use crate::support::{ALL_TARGETS, Lab, POLYOME, succeed, until};

const CV: &str = "cv study.toml --set split=";
const TABLES: [&str; 4] = ["predictions.tsv", "baseline_predictions.tsv", "scores.tsv", "comparison.tsv"];

fn assert_same(lab: &Lab, run: &str, other: &str) {
    TABLES.iter().for_each(|table| {
        assert!(lab.text(&format!("{run}/{table}")) == lab.text(&format!("{other}/{table}")), "{table}")
    });
}

#[test]
#[ignore = "needs scikit-learn and lifelines"]
fn scores_and_linear_models_match_their_peers() {
    let lab = Lab::simulated("--samples 150 --features 8 --noise 1");
    // Coarse times, and twins, so that both times and predictions tie.
    lab.edit("clinical.tsv", |rows| {
        rows[1..].iter_mut().for_each(|row| row[3] = (row[3].parse::<u32>().unwrap() / 200 + 1).to_string())
    });
    lab.edit("view1.tsv", |rows| (1..40).for_each(|twin| rows[twin] = [&rows[twin][..1], &rows[40][1..]].concat()));
    lab.run(&format!(
        "{CV} --target class --target number --survival time,event --folds 3 --set precision=f64 --out run"
    ));
    lab.python("tests/reference/validation.py", ". run");
}

#[test]
fn every_method_has_a_row_and_shuffled_labels_score_at_chance() {
    let lab = Lab::simulated("--samples 300 --features 400,30 --noise 1");
    let options = "--baseline views,jive --control shuffled,terms --folds 3 --set views.view1.top_variance=100 --set train.tune=true";
    let printed = lab.run(&format!("{CV} {ALL_TARGETS} {options} --set train.steps=40 --out run"));
    let metrics = &lab.summary("run")["metrics"];
    let methods = metrics["class"].as_object().unwrap().keys().join(" ");
    assert_eq!(
        methods,
        "autoencoder covariates jive linear mae no_network no_reconstruction no_similarity shuffled view:view1 view:view2"
    );
    for method in ["mae", "linear", "jive", "view:view1"] {
        assert!(metrics["class"][method]["auc"].as_f64().unwrap() > 0.9, "{method}: {metrics}");
    }
    for (target, score, chance) in [("class", "auc", 0.5), ("number", "r2", 0.0), ("event", "c_index", 0.5)] {
        assert!(
            (metrics[target]["shuffled"][score].as_f64().unwrap() - chance).abs() < 0.07,
            "{}",
            metrics[target]["shuffled"]
        );
    }
    assert!(
        printed.contains("The omics add to the covariates alone")
            && printed.contains("Shuffled labels score at chance"),
        "{printed}"
    );
    assert_eq!(lab.table("run/predictions.tsv").len(), 301);
}

#[test]
fn a_true_network_helps_and_a_random_one_does_not() {
    let lab = Lab::simulated("--samples 100 --features 400 --noise 2");
    let verdict = || {
        lab.run(&format!("{CV} --control network --set train.steps=200 --force --out run"));
        lab.summary("run")["verdicts"]["class"].as_array().unwrap().last().unwrap().to_string()
    };
    assert!(verdict().contains("helps reconstruction"), "{}", verdict());
    // The edges stay as many, between features that have nothing in common.
    lab.edit("view1_network.tsv", |rows| {
        (1..rows.len()).for_each(|edge| rows[edge][1] = format!("view1_f{:03}", 1 + edge * edge * 7 % 397))
    });
    assert!(!verdict().contains("helps"), "{}", verdict());
}

#[test]
fn a_fold_sees_nothing_of_its_own_samples() {
    let (lab, cv) = (
        Lab::new(),
        format!(
            "{CV} {ALL_TARGETS} --fold-column split --baseline jive --set train.tune=true --set views.view1.top_variance=20"
        ),
    );
    lab.run(&format!("{cv} --out before"));
    lab.edit("clinical.tsv", |rows| rows[5][1..6].clone_from_slice(&["C", "50", "1", "1", "20"].map(String::from)));
    lab.edit("view1.tsv", |rows| {
        rows.iter_mut().filter(|row| row[0] == "S005").for_each(|row| row[1..].fill("99".into()))
    });
    lab.run(&format!("{cv} --out after"));
    for table in &TABLES[..2] {
        // Fold 1 is the shorter name, "test".
        let others = |run: &str| {
            lab.table(&format!("{run}/{table}"))
                .into_iter()
                .filter(|row| row[2] == "1" && row[0] != "S005")
                .collect_vec()
        };
        assert!(others("before").len() >= 19 && others("before") == others("after"), "{table}");
    }
}

#[test]
fn folds_keep_groups_together_and_test_rows_out() {
    let lab = Lab::new();
    lab.edit("clinical.tsv", |rows| {
        (1..rows.len()).for_each(|row| rows[row][5] = format!("{}{}", rows[row][6], row / 4))
    });
    lab.run("cv study.toml --group age --repeats 2 --out run");
    let (clinical, predictions) = (lab.table("clinical.tsv"), lab.table("run/predictions.tsv"));
    let group = |row: &Vec<String>| clinical.iter().find(|own| own[0] == row[0]).unwrap()[5].clone();
    let folds = predictions[1..].iter().map(|row| ((group(row), &row[1]), &row[2])).into_group_map();
    assert!(folds.iter().all(|((group, _), folds)| group.starts_with("train") && folds.iter().all_equal()));
    assert_eq!(predictions.len(), 1 + 2 * 81);

    let cases = [
        ("--set target=", "nothing to predict"),
        ("--folds 90", "too few for 90 folds"),
        ("--set split= --fold-column event --group age", "separates the samples"),
        ("--fold-column event --target event", "fewer than two classes of event"),
        ("--control network --set loss.network=0", "--control network needs"),
        ("--shards 3", "Give --shard"),
        ("--shards 9 --shard 0", "at most 5"),
    ];
    for (flags, cause) in cases {
        let message = lab.refusal(&format!("cv study.toml {flags} --out refused"));
        assert!(message.contains(cause), "{flags}: {message}");
    }
}

#[test]
fn shards_and_a_killed_run_give_the_whole_run_s_tables() {
    let (lab, cv) = (Lab::new(), format!("{CV} --repeats 2 --set train.steps=300"));
    lab.run(&format!("{cv} --out whole"));

    let mut process = lab.start(&format!("{cv} --out killed"));
    until("two folds", || (lab.checkpoints("killed").len() >= 2).then_some(()));
    process.signal(Signal::KILL);
    process.wait();
    assert!(lab.refusal(&format!("{cv} --folds 4 --out killed")).contains("cv.folds is 4, not 5"));
    lab.run(&format!("{cv} --out killed"));
    assert_same(&lab, "whole", "killed");

    let sharded = format!("{cv} --shards 3 --out sharded");
    assert!(succeed(lab.program(POLYOME, &sharded).env("SLURM_ARRAY_TASK_ID", "2")).contains("Shard 2 is done"));
    let mut others = [0, 1].map(|shard| lab.start(&format!("{sharded} --shard {shard}")));
    assert_eq!(others.each_mut().map(|process| process.wait()), [Some(0); 2]);
    assert_same(&lab, "whole", "sharded");
    assert!(
        lab.run(&format!("{sharded} --shard 1")).contains("have been merged")
            && !lab.path("sharded/checkpoints").exists()
    );
}
