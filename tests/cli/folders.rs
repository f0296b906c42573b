//! A command replaces or deletes only what it wrote, and never an input.

use std::{
    collections::BTreeMap,
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
};

use rustix::process::Signal;

use crate::support::{Lab, POLYOME, Process, succeed, until};

/// Each file under the folder, with its bytes.
fn contents(lab: &Lab, folder: &str) -> BTreeMap<String, Vec<u8>> {
    let names = succeed(&mut lab.program("find", &format!("{folder} -type f -not -name *.lock")));
    names.lines().map(|name| (name.into(), fs::read(lab.path(name)).unwrap())).collect()
}

fn assert_refused_harmlessly(lab: &Lab, line: &str, cause: &str) {
    let before = contents(lab, ".");
    let message = lab.refusal(line);
    assert!(message.contains(cause), "{line}: {message}");
    assert!(contents(lab, ".") == before, "{line} changed a file");
}

#[test]
fn an_input_is_never_replaced_or_hidden() {
    let lab = Lab::new();
    lab.write("10x/matrix.mtx", "%%MatrixMarket matrix coordinate integer general\n2 3 3\n1 1 1\n2 2 5\n1 3 2\n");
    lab.write("10x/barcodes.tsv", "a\nb\nc\n");
    for name in ["genes.tsv", "features.tsv"] {
        lab.write(&format!("10x/{name}"), "E1\tTP53\nE2\tEGFR\n");
        assert_refused_harmlessly(&lab, "train --view x=10x --force --out 10x", "an input");
    }
    lab.write("survival.tsv", lab.text("clinical.tsv"));
    let train = "train study.toml --clinical survival.tsv --force --out .";
    assert_refused_harmlessly(&lab, &format!("{train} --survival time,event"), "an input");
    lab.run(train);
    assert_eq!(lab.text("survival.tsv"), lab.text("clinical.tsv"));

    // Nor is one that an earlier run wrote, under any spelling.
    lab.run("train study.toml --out run");
    symlink("run/embeddings.tsv", lab.path("linked.tsv")).unwrap();
    for study in ["run/settings.toml", "--view x=linked.tsv", "--view x=10x/../run/embeddings.tsv"] {
        assert_refused_harmlessly(&lab, &format!("train {study} --force --out run"), "an input");
    }
}

#[test]
fn a_user_s_files_stay_wherever_they_are() {
    let lab = Lab::new();
    let places = [
        "model",
        "checkpoints",
        "checkpoints/fits",
        "checkpoints/fits/final",
        "checkpoints/fits/a/1",
        "checkpoints/results",
    ];
    let mut mine = places.map(|folder| format!("{folder}/notes.txt")).to_vec();
    mine.extend(["checkpoints/staged", ".lock", "imputed/notes.txt", "matrices/notes.txt"].map(String::from));
    let commands = [
        ("train study.toml --set checkpoint.every=5", "--set target="),
        ("cv study.toml --folds 2", "--set seed=1"),
        ("explain train --refits 0", ""),
        ("jive study.toml --permutations 20 --matrices", ""),
    ];
    for (line, change) in commands {
        let out = line.split(' ').next().unwrap();
        mine.iter().for_each(|name| lab.write(&format!("{out}/{name}"), "mine"));
        lab.run(&format!("{line} --out {out}"));
        lab.run(&format!("{line} {change} --force --out {out}"));
        assert!(mine.iter().all(|name| lab.text(&format!("{out}/{name}")) == "mine"), "{line}");
    }
    assert!(!lab.path("train/scores.tsv").exists(), "a result that is no longer made goes");
}

#[test]
fn a_file_that_is_not_ours_or_was_changed_is_in_the_way() {
    let lab = Lab::new();
    lab.write("other/features.tsv", "mine");
    lab.write("plain/model", "mine");
    lab.run("train study.toml --out edited");
    lab.write("edited/predictions.tsv", lab.text("edited/predictions.tsv") + "# checked\n");
    for out in ["other", "plain", "edited"] {
        assert_refused_harmlessly(&lab, &format!("train study.toml --force --out {out}"), "is in the way");
    }
    assert_refused_harmlessly(&lab, "simulate --force --out .", "study.toml is in the way");
}

#[test]
fn no_command_damages_another_s_results() {
    let lab = Lab::new();
    lab.run("check study.toml --out run");
    lab.run("train study.toml --force --out run");
    assert!(!lab.path("run/check.txt").exists());
    let others = ["jive", "factor --rank 2", "check", "pack", "cv", "cv --shards 2 --shard 0"];
    for command in others {
        assert_refused_harmlessly(&lab, &format!("{command} study.toml --force --out run"), "holds a trained run");
    }
    lab.run("pack study.toml --out packed");
    assert_refused_harmlessly(&lab, "train study.toml --force --out packed", "holds the results of `pack`");
}

#[test]
fn a_shard_leaves_other_runs_fits_alone() {
    let (lab, long) = (Lab::new(), "study.toml --set train.steps=10000000 --set checkpoint.every=20");
    let shard = "cv study.toml --shards 2 --shard 0 --force";
    for (owner, out) in [("train", "run"), ("cv --shards 2 --shard 1", "folds")] {
        let mut live = lab.start(&format!("{owner} {long} --out {out}"));
        until("a checkpoint", || (lab.checkpointed_step(out) > 0).then_some(()));
        live.signal(Signal::STOP);
        assert_refused_harmlessly(&lab, &format!("{shard} --out {out}"), "another run is writing");
        live.signal(Signal::KILL);
        live.wait();
    }
    assert_refused_harmlessly(&lab, &format!("{shard} --out run"), "an unfinished run of another command");
    lab.run(&format!("{shard} --out folds"));
}

#[test]
fn results_that_were_cut_off_never_pass_for_those_of_other_data() {
    for command in ["train study.toml", "cv study.toml --folds 2"] {
        let lab = Lab::new();
        for out in ["same", "other"] {
            let (mut process, _pipe) =
                Process::start_with_full_output(&mut lab.program(POLYOME, &format!("{command} --out {out}")));
            until("the results", || lab.path(out).join("summary.json").exists().then_some(()));
            process.signal(Signal::KILL);
            process.wait();
        }
        let before = lab.text("same/predictions.tsv");
        lab.run(&format!("{command} --out same"));
        assert!(lab.text("same/predictions.tsv") == before && !lab.path("same/checkpoints").exists());

        lab.edit("view1.tsv", |rows| rows[1..].iter_mut().for_each(|row| row[1..].reverse()));
        assert!(lab.refusal(&format!("{command} --out other")).contains("the data of view view1"));
        ["other", "clean"].iter().for_each(|out| drop(lab.run(&format!("{command} --force --out {out}"))));
        assert!(lab.text("other/predictions.tsv") == lab.text("clean/predictions.tsv"));
    }
}

#[test]
fn replaced_results_stay_as_private_as_they_were() {
    let lab = Lab::new();
    // Snakemake makes the folders of a rule's outputs.
    fs::create_dir_all(lab.path("run/model")).unwrap();
    lab.run("train study.toml --out run");
    let modes =
        [("predictions.tsv", 0o600), ("model/weights.safetensors", 0o400), ("model", 0o700), ("history.tsv", 0o640)];
    for (name, mode) in modes {
        fs::set_permissions(lab.path("run").join(name), Permissions::from_mode(mode)).unwrap();
    }
    lab.run("train study.toml --survival time,event --force --out run");
    let mode = |name| lab.path("run").join(name).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(modes.map(|(name, _)| (name, mode(name))), modes);
    assert_eq!(mode("survival.tsv") & 0o077, 0);
}
