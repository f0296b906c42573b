//! `train` with tuning, on every kind of target, with covariates.

use itertools::Itertools;
use rustix::process::Signal;

use crate::support::{ALL_TARGETS, Lab, generate::normal, until};

const TUNED: &str = "train study.toml --set train.tune=true";

#[test]
fn several_targets_are_learnt_at_once_and_predicted_again() {
    let lab = Lab::simulated("--samples 800 --features 300,200 --noise 1");
    lab.run(&format!("{TUNED} {ALL_TARGETS} --set train.steps=150 --set data.survival_times=500,99999 --out run"));
    for (target, score, least) in [("class", "auc", 0.93), ("number", "r2", 0.7), ("event", "c_index", 0.68)] {
        assert!(lab.test_score("run", target, score) > least, "{}", lab.summary("run")["metrics"]);
    }
    assert_eq!(
        lab.table("run/predictions.tsv")[0],
        ["sample", "split", "class", "class:A", "class:B", "class:C", "number", "event", "missing_views"]
    );

    // The curves average to the share that was seen to survive, and say nothing past the follow-up.
    let follow_up = lab.numbers("clinical.tsv", "time").into_iter().zip(lab.numbers("clinical.tsv", "event"));
    let observed = polyome_stats::kaplan_meier(
        follow_up.map(|(time, event)| polyome_cohort::Survival { time, event: event == 1.0 }),
    );
    let observed = observed.iter().rfind(|(time, _)| *time <= 500.0).unwrap().1;
    assert!((lab.numbers("run/survival.tsv", "event:500").iter().sum::<f64>() / 800.0 - observed).abs() < 0.03);
    assert_eq!(lab.table("run/survival.tsv")[1][2], "NA");

    let views = "--view view1=view1.tsv --view view2=view2.tsv";
    assert!(lab.refusal(&format!("predict run {views} --out again")).contains("covariates \"age\""));
    lab.run(&format!("predict run {views} --clinical clinical.tsv --set data.survival_times=500,99999 --out again"));
    ["predictions.tsv", "survival.tsv", "scores.tsv"]
        .iter()
        .for_each(|table| lab.assert_close(&format!("run/{table}"), &format!("again/{table}"), 1e-6));
    lab.run("predict run --view view2=view2.tsv --clinical clinical.tsv --out partial");
    assert!(lab.test_score("partial", "class", "log_loss") < 0.75 && lab.test_score("partial", "number", "r2") > 0.5);
}

#[test]
fn thousands_of_useless_features_do_not_drown_a_covariate() {
    let lab = Lab::simulated("--samples 400 --features 3000 --noise 1000");
    lab.edit("clinical.tsv", |rows| {
        rows[1..].iter_mut().for_each(|row| row[5] = (row[2].parse::<f64>().unwrap() * 2.0).round().to_string());
    });
    lab.run(&format!("{TUNED} --target number --covariate age --out run"));
    assert!(lab.test_score("run", "number", "r2") > 0.97, "{}", lab.summary("run")["metrics"]);
}

#[test]
fn tuning_gives_the_same_model_over_replicas() {
    // The second cohort is too tall for a matrix of all pairs, and is tuned on one held-out part.
    for samples in [101, 3300] {
        let lab =
            Lab::simulated(&format!("--samples {samples} --features 30,12 --missing-views 0.2 --missing-cells 0.05"));
        let train = format!("{TUNED} {ALL_TARGETS} --set precision=f64 --set loss.mutual_information=0.5");
        lab.run(&format!("{train} --set threads=2 --out alone"));
        lab.run(&format!("{train} --replicas 2 --out spread"));
        for table in ["history.tsv", "tuning.tsv", "predictions.tsv", "survival.tsv"] {
            lab.assert_close(&format!("alone/{table}"), &format!("spread/{table}"), 1e-7);
        }
    }
}

#[test]
fn the_mutual_information_term_raises_what_it_measures() {
    let lab = Lab::new();
    let last = |weight: f64| {
        lab.run(&format!("train study.toml --set train.steps=150 --set loss.network=0 --set loss.mutual_information={weight} --force --out run"));
        lab.numbers("run/history.tsv", "mutual_information")[130..].iter().sum::<f64>()
    };
    assert!(last(20.0) > 1.3 * last(1e-6));
}

#[test]
fn test_rows_change_no_other_prediction() {
    let (lab, train) = (Lab::new(), format!("{TUNED} {ALL_TARGETS} --set views.view1.top_variance=20"));
    let changed = ["S005", "S010"];
    lab.run(&format!("{train} --out before"));
    let relabel = |row: &mut Vec<String>| row[1..5].clone_from_slice(&["other", "99", "1", "1"].map(String::from));
    lab.edit("clinical.tsv", |rows| rows.iter_mut().filter(|row| changed.contains(&&*row[0])).for_each(relabel));
    lab.run(&format!("{train} --out labels"));
    lab.assert_identical("before", "labels");

    for (table, columns) in [("view1.tsv", 1..61), ("clinical.tsv", 5..6)] {
        lab.edit(table, |rows| {
            rows.iter_mut()
                .filter(|row| changed.contains(&&*row[0]))
                .for_each(|row| row[columns.clone()].fill("99".into()))
        });
    }
    lab.run(&format!("{train} --out values"));
    let [before, after] = ["before", "values"].map(|run| lab.table(&format!("{run}/predictions.tsv")));
    assert_eq!(before.iter().zip(&after).filter(|(a, b)| a != b).map(|(row, _)| &row[0]).collect_vec(), changed);
    assert!(
        lab.text("values/report.html").contains("unlike the training ones")
            && !lab.text("before/report.html").contains("unlike the")
    );
}

#[test]
fn validation_rows_guide_the_tuning_and_are_not_trained_on() {
    let lab = Lab::simulated("--samples 250 --features 60 --noise 1");
    lab.edit("clinical.tsv", |rows| {
        rows.iter_mut().filter(|row| row[6] == "test").for_each(|row| row[6] = "validation".into())
    });
    // Without noise there is one candidate, so tuning decides only where the final fit stops.
    let train = format!("{TUNED} --set train.steps=100 --set train.noise=0");
    lab.run(&format!("{train} --out right"));
    let spoil = |row: &mut Vec<String>| row[1] = if row[1] == "A" { "B" } else { "A" }.into();
    lab.edit("clinical.tsv", |rows| rows.iter_mut().filter(|row| row[6] == "validation").for_each(spoil));
    lab.run(&format!("{train} --out wrong"));
    let trust = |run| lab.summary(run)["recipe"]["members"][0]["calibration"][0].as_f64().unwrap();
    assert!(trust("right") > 0.3 && trust("wrong") < 0.1);
    let [right, wrong] = ["right", "wrong"].map(|run| lab.numbers(&format!("{run}/history.tsv"), "task"));
    assert_eq!(right[..25], wrong[..25]);
}

#[test]
fn a_faint_signal_beside_a_strong_covariate_is_kept() {
    let (lab, samples) = (Lab::empty(), 160);
    lab.write_view("x.tsv", [samples, 30], |sample, feature| normal(&[0, sample]) + normal(&[1, sample, feature]));
    lab.write_table("clinical.tsv", "y\tbase", samples, |sample| {
        let base = normal(&[2, sample]);
        format!("{}\t{base}", base + 0.05 * normal(&[0, sample]) + 0.01 * normal(&[3, sample]))
    });
    lab.run("cv --view x=x.tsv --clinical clinical.tsv --target y --covariate base --folds 2 --set train.steps=100 --out run");
    let error = |method: &str| lab.summary("run")["metrics"]["y"][method]["rmse"].as_f64().unwrap();
    assert!(error("covariates") > 0.045 && error("linear") < 0.02 && error("mae") < 0.02, "{}", lab.summary("run"));
}

#[test]
fn an_absurd_covariate_counts_as_missing() {
    let (lab, age) = (Lab::empty(), |sample| (60.0 + 10.0 * normal(&[0, sample])).round());
    lab.write_view("x.tsv", [90, 5], |sample, feature| normal(&[1, sample, feature]));
    // The first sample trains and the last is a test.
    for (odd, code) in [(0, "99999"), (89, "99999"), (0, "-999"), (0, "1e30")] {
        lab.write_table("clinical.tsv", "y\tage\tsplit", 90, |sample| {
            let written = if sample == odd { code.into() } else { age(sample).to_string() };
            format!("{}\t{written}\t{}", age(sample) + normal(&[2, sample]), if sample < 60 { "train" } else { "test" })
        });
        let study = "--view x=x.tsv --clinical clinical.tsv --target y --covariate age --split split";
        let warnings = lab.warnings(&format!("train {study} --set train.steps=20 --force --out run"));
        assert!(
            lab.test_score("run", "y", "r2") > 0.85 && warnings.contains(&format!("s{odd:03}: ")),
            "{code} {warnings}"
        );
    }
}

#[test]
fn extreme_numbers_give_a_refusal_or_a_model_that_loads() {
    let lab = Lab::new();
    let original = lab.text("clinical.tsv");
    let rescale = |exponent: &str| {
        lab.write("clinical.tsv", &original);
        lab.edit("clinical.tsv", |rows| {
            rows[1..].iter_mut().for_each(|row| [2, 5].into_iter().for_each(|at| row[at] += exponent))
        });
    };
    for flags in ["--target number", "--covariate age"] {
        rescale("e200");
        assert!(lab.refusal(&format!("train study.toml {flags} --out refused")).contains("the limit is 3e38"));
        for exponent in ["e30", "e-200"] {
            rescale(exponent);
            lab.run(&format!("train study.toml {flags} --force --out run"));
            lab.run(
                "predict run --view view1=view1.tsv --view view2=view2.tsv --clinical clinical.tsv --force --out again",
            );
            assert_eq!(lab.text("run/predictions.tsv"), lab.text("again/predictions.tsv"));
        }
    }
}

#[test]
fn a_run_killed_while_tuning_ends_with_the_same_bytes() {
    let (lab, train) =
        (Lab::new(), format!("{TUNED} {ALL_TARGETS} --set train.steps=250 --set checkpoint.every=110 --set threads=2"));
    lab.run(&format!("{train} --out clean"));
    let mut process = lab.start(&format!("{train} --out run"));
    until("a trial of the second candidate", || {
        lab.checkpoints("run").iter().any(|path| path.to_string_lossy().contains("trial-2")).then_some(())
    });
    process.signal(Signal::KILL);
    process.wait();
    assert!(
        lab.refusal(&format!("{train} --set train.tune=false --out run")).contains("train.tune is false, not true")
    );
    lab.run(&format!("{train} --out run"));
    lab.assert_identical("clean", "run");
}

#[test]
fn a_feature_named_like_the_target_or_excluded_is_left_out() {
    let lab = Lab::new();
    lab.edit("view2.tsv", |rows| rows[0][1] = "Number".into());
    lab.run("train study.toml --target number --set views.view1.exclude=view1_f03,view1_f07 --out run");
    let excluded =
        lab.table("run/features.tsv").into_iter().filter(|row| row[3] == "excluded").map(|row| row[0].clone());
    assert_eq!(excluded.collect_vec(), ["view1_f03", "view1_f07", "Number"]);
}

#[test]
fn mistakes_in_the_columns_are_named() {
    let lab = Lab::new();
    lab.edit("clinical.tsv", |rows| rows[3][5] = ">89".into());
    lab.edit("clinical.tsv", |rows| rows[1..].iter_mut().for_each(|row| row[2] += " kg"));
    let cases = [
        ("--covariate age", "column \"age\" has \">89\""),
        ("--target number", "different texts in 81 samples"),
        ("--covariate class", "class is given twice"),
        ("--survival time,event --covariate time", "cannot be a covariate"),
        ("--set survival=time", "TIME,EVENT"),
        ("--survival time,split", "Write 1 for an event"),
        ("--set target= --covariate number", "--target or --survival is needed"),
        ("--group event", "separates the samples of one patient or group"),
        ("--set views.view1.exclude=view1_f3", "no feature \"view1_f3\" to exclude"),
    ];
    for (flags, cause) in cases {
        let message = lab.refusal(&format!("train study.toml {flags} --out run"));
        assert!(message.contains(cause), "{flags}: {message}");
    }
}
