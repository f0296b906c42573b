//! Each mistake gives exit code 2 and one message, and loses no earlier result.

use polyome_torch::DeviceRequest;

use crate::support::{Lab, POLYOME, succeed};

#[test]
fn a_failed_run_says_why_and_keeps_the_earlier_results() {
    let lab = Lab::new();
    ["run", "copy"].iter().for_each(|run| drop(lab.run(&format!("train study.toml --out {run}"))));
    lab.write("bad.tsv", lab.text("view2.tsv"));
    lab.edit("bad.tsv", |rows| rows[4][2] = "high".into());
    let gpu = if DeviceRequest::Cuda(None).choose(0).is_ok() { "cuda:99" } else { "cuda" };
    let mistakes = [
        ("--view view2=absent.tsv", "absent.tsv: there is no such file"),
        ("--view view2=bad.tsv", r#"bad.tsv, line 5, column 3 ("view2_f02"): "high" is not a number"#),
        ("--network view1=view2_network.tsv", "no edge joins"),
        ("--target clas", r#"The nearest is "class""#),
        ("--set train.step=5", "The nearest is train.steps"),
        (&format!("--set device={gpu}"), "cannot be used"),
        ("--set train.learning_rate=30", "training diverged"),
        ("--set train.learning_rate=1e30", "at step 2: the task and reconstruction"),
    ];
    for mode in ["", "--replicas 2"] {
        for (flags, cause) in mistakes {
            let message = lab.refusal(&format!("train study.toml --out run --force {flags} {mode}"));
            assert!(message.contains(cause), "{message}");
        }
        assert!(lab.refusal(&format!("train study.toml --out run --set seed=1 {mode}")).contains("--force"));
    }
    lab.assert_identical("run", "copy");
}

#[test]
fn all_problems_with_the_settings_come_at_once() {
    let message = Lab::new().refusal("train study.toml --out run --set lattent=3 --set precision=f16 --set train.steps=1.5 --set loss.network=-1 --network other=x");
    for cause in [
        "5 problems",
        "model.latent",
        "f64, f32 or bf16",
        "a whole number",
        "loss.network must be",
        "view other has no file",
    ] {
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn later_layers_of_settings_win() {
    let lab = Lab::new();
    let variables = [("POLYOME_TRAIN_STEPS", "3"), ("POLYOME_TRAIN__BATCH_SIZE", "7"), ("POLYOME_SEED", "1")];
    succeed(lab.program(POLYOME, "train study.toml --set seed=2 --out run").envs(variables));
    let settings: toml::Table = lab.text("run/settings.toml").parse().unwrap();
    let found = [
        &settings["model"]["latent"],
        &settings["train"]["steps"],
        &settings["train"]["batch_size"],
        &settings["seed"],
    ];
    assert_eq!(found.map(toml::Value::as_integer), [5, 3, 7, 2].map(Some));
}

#[test]
fn other_variables_are_ignored_and_a_misspelt_one_is_not() {
    let lab = Lab::new();
    assert_eq!(
        lab.shell("POLYOME_HOME=/opt POLYOME_PORT=1 POLYOME_DATA_DIR=. polyome check study.toml").wait(),
        Some(0)
    );
    let mut misspelt = lab.shell("POLYOME_TRAIN_STEP=5 polyome check study.toml");
    assert!(misspelt.wait() == Some(2) && misspelt.log().contains("The nearest is train.steps"));
}

#[test]
fn every_command_keeps_its_warnings_and_can_be_quiet() {
    let lab = Lab::new();
    lab.edit("view2.tsv", |rows| rows.push([vec!["empty".into()], vec!["NA".into(); 25]].concat()));
    let commands = [
        "check study.toml",
        "train study.toml --replicas 1",
        "predict train --view view2=view2.tsv",
        "explain train --refits 0",
        "cv study.toml --folds 2",
        "jive study.toml --permutations 20",
        "factor study.toml --rank 2",
    ];
    for line in commands {
        let out = line.split(' ').next().unwrap();
        let output = lab.program(POLYOME, &format!("{line} --quiet --out {out}")).output().unwrap();
        let (log, summary) = (String::from_utf8(output.stderr).unwrap(), lab.summary(out));
        let kept =
            summary["warnings"].as_array().unwrap().iter().map(|text| format!("warning: {}\n", text.as_str().unwrap()));
        assert_eq!(kept.collect::<String>(), log);
        assert!(output.stdout.is_empty() && log.contains("left out 1 sample"), "{line}: {log}");
    }
}

#[test]
fn predict_refuses_what_it_cannot_do_soundly() {
    let lab = Lab::new();
    lab.run("train study.toml --out run");
    assert!(lab.refusal("predict run --view rna=view1.tsv --out new").contains("Its views are view1, view2"));
    assert!(lab.refusal("predict run --view view1=view2.tsv --out new").contains("on neither axis"));
    assert!(lab.refusal("predict run --view view1=view1.tsv --out run --force").contains("holds a trained run"));
    let manifest = lab.text("run/model/manifest.json");
    lab.write("run/model/manifest.json", manifest.replace("\"format_version\": 2", "\"format_version\": 99"));
    assert!(lab.refusal("predict run --view view1=view1.tsv --out new").contains("format 99"));
    lab.write("run/model/manifest.json", manifest.replace("view1_f01", "view1_f00"));
    assert!(lab.refusal("predict run --view view1=view1.tsv --out new").contains("damaged"));
}

#[test]
fn a_view_whose_name_has_a_dot_can_be_given_settings() {
    let lab = Lab::new();
    lab.run("check --view rna.v2=view1.tsv --set views.rna.v2.top_variance=7 --out checked");
    assert_eq!(lab.summary("checked")["views"]["rna.v2"]["kept_features"], 7);
}
