//! `train`, `predict` and `demo` give the right results.

use std::fs;

use itertools::Itertools;
use polyome_torch::Tensors;
use rustix::process::Signal;

use crate::support::{Lab, until};

fn score(lab: &Lab, run: &str, name: &str) -> f64 {
    lab.summary(run)["metrics"]["class"]["test"][name].as_f64().unwrap()
}

#[test]
fn the_demo_learns() {
    let lab = Lab::empty();
    assert!(lab.run("demo --out demo").contains("accuracy"));
    assert!(score(&lab, "demo/run", "accuracy") > 0.8);
    assert_eq!(lab.summary("demo/run")["views"]["view1"]["features"], 1000);
}

#[test]
fn every_model_shape_and_precision_learns() {
    let lab = Lab::empty();
    lab.run("simulate --samples 300 --features 300,200 --missing-cells 0.1 --noise 1 --out .");
    for setting in ["model.hidden=[]", "model.hidden=96,64,48", "model.fusion=concat", "precision=bf16"] {
        lab.run(&format!("train study.toml --set threads=1 --set train.tune=false --set {setting} --force --out run"));
        assert!(score(&lab, "run", "auc") > 0.9, "{setting}: {}", score(&lab, "run", "auc"));
    }
}

#[test]
fn without_a_target_the_views_are_reconstructed() {
    let lab = Lab::new();
    lab.run("train study.toml --set target= --set train.steps=400 --out run");
    let history = lab.table("run/history.tsv");
    assert_eq!(history[0], ["step", "loss", "reconstruction", "network", "similarity", "mean_similarity"]);
    assert!(history[400][2].parse::<f64>().unwrap() < 0.75 * history[1][2].parse::<f64>().unwrap());
    assert_eq!((lab.table("run/embeddings.tsv").len(), lab.table("run/predictions.tsv")[0].len()), (102, 3));
}

#[test]
fn replicas_do_not_change_the_result() {
    let lab = Lab::new();
    // Batches of 2 leave some replica with no row at every step.
    for batch in [2, 32] {
        let train = format!("train study.toml --set precision=f64 --set train.batch_size={batch} --force");
        lab.run(&format!("{train} --out alone"));
        for replicas in 1..=3 {
            lab.run(&format!("{train} --replicas {replicas} --out spread"));
            for table in ["history.tsv", "predictions.tsv", "embeddings.tsv"] {
                lab.assert_close(&format!("alone/{table}"), &format!("spread/{table}"), 1e-9);
            }
        }
    }
}

#[test]
fn replicas_do_not_change_the_first_f32_gradients() {
    let lab = Lab::new();
    // The second step overflows, so the run ends with the first's checkpoint. Its AdamW mean is a tenth of the gradient.
    let gradients = |run: &str, flags: &str| {
        lab.refusal(&format!(
            "train study.toml --set train.learning_rate=1e30 --set checkpoint.every=1 --out {run} {flags}"
        ));
        assert_eq!(lab.checkpointed_step(run), 1);
        let path = lab.checkpoints(run)[0].join("weights.safetensors");
        let state = Tensors::from_safetensors(&fs::read(&path).unwrap(), &path).unwrap();
        tch::Tensor::cat(&["view.0", "view.1", "head"].map(|part| state.0[&format!("{part}/moments")].get(0) * 10.0), 0)
    };
    let alone = gradients("alone", "");
    assert!(alone.abs().max().double_value(&[]) > 0.01);
    for replicas in 1..=3 {
        let spread = gradients(&format!("spread{replicas}"), &format!("--replicas {replicas}"));
        assert!((spread - &alone).abs().max().double_value(&[]) < 1e-5);
    }
}

#[test]
fn the_same_command_gives_the_same_bytes() {
    let lab = Lab::new();
    for flags in ["--set threads=2", "--replicas 3"] {
        ["first", "second"]
            .iter()
            .for_each(|run| drop(lab.run(&format!("train study.toml {flags} --force --out {run}"))));
        lab.assert_identical("first", "second");
    }
    lab.run("train first/settings.toml --replicas 3 --out again");
    lab.assert_identical("first", "again");
}

#[test]
fn the_order_of_rows_and_columns_and_the_orientation_change_nothing() {
    let lab = Lab::new();
    lab.run("train study.toml --out before");
    lab.transpose("view1.tsv");
    lab.edit("view2.tsv", |rows| rows.iter_mut().for_each(|row| row[1..].reverse()));
    ["view1.tsv", "view2.tsv", "clinical.tsv", "view1_network.tsv"]
        .iter()
        .for_each(|name| lab.edit(name, |rows| rows[1..].reverse()));
    lab.run("train study.toml --out after");
    lab.assert_identical("before", "after");
}

#[test]
fn predict_matches_training_by_name_and_whatever_the_batch() {
    let lab = Lab::new();
    lab.run("train study.toml --out run");
    lab.edit("view1.tsv", |rows| rows.iter_mut().for_each(|row| row[1..].reverse()));
    lab.edit("view1.tsv", |rows| rows.iter_mut().for_each(|row| row.push("7".into())));
    lab.run("predict run --view view2=view2.tsv --view view1=view1.tsv --clinical clinical.tsv --out all");
    for table in ["predictions.tsv", "embeddings.tsv", "scores.tsv"] {
        assert_eq!(lab.text(&format!("run/{table}")), lab.text(&format!("all/{table}")));
    }

    let in_view2 = lab.table("view2.tsv").into_iter().map(|row| row[0].clone()).collect_vec();
    lab.edit("view1.tsv", |rows| {
        *rows = vec![rows[0].clone(), rows.iter().find(|row| !in_view2.contains(&row[0])).unwrap().clone()]
    });
    lab.run("predict run --view view1=view1.tsv --out one");
    assert!(lab.table("run/predictions.tsv").contains(&lab.table("one/predictions.tsv")[1]));
}

#[test]
fn an_interrupted_run_continues_past_a_damaged_checkpoint() {
    let (lab, train) = (Lab::new(), "train study.toml --set train.steps=4000 --set checkpoint.every=100");
    lab.run(&format!("{train} --out clean"));
    let mut process = lab.start(&format!("{train} --out run"));
    until("checkpoints", || (lab.checkpointed_step("run") >= 300).then_some(()));
    process.signal(Signal::TERM);
    assert_eq!(process.wait(), Some(143));

    assert!(lab.refusal(&format!("{train} --out run --set seed=1")).contains("seed is 1, not 0"));
    let view = lab.text("view2.tsv");
    lab.edit("view2.tsv", |rows| rows[3][3] = "0.4321".into());
    assert!(lab.refusal(&format!("{train} --out run")).contains("the data of view view2"));
    lab.write("view2.tsv", view);

    lab.run("simulate --samples 9 --features 3 --out run");
    let [older, newest] = &lab.checkpoints("run")[..] else { panic!("two checkpoints are kept") };
    let mut bytes = fs::read(newest.join("weights.safetensors")).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    fs::write(newest.join("weights.safetensors"), bytes).unwrap();
    lab.run(&format!("{train} --out run"));
    assert!(older.ends_with(format!("{:010}", lab.summary("run")["resumed_from_step"].as_u64().unwrap())));
    lab.assert_identical("clean", "run");
    assert!(!lab.path("run/checkpoints").exists());
}
