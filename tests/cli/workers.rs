//! `--workers`, and networks through genes.

use itertools::Itertools;
use serde_json::json;

use crate::support::{ALL_TARGETS, Lab, repository, succeed};

const GENES: &str = "--set views.view1.genes=genes.tsv --set views.view1.network=genes_network.tsv";

fn with_genes(lab: Lab) -> Lab {
    let features = lab.table("view1.tsv").remove(0).into_iter().skip(1).enumerate();
    lab.write("genes.tsv", features.map(|(index, name)| format!("{name}\tG{};G{}\n", index % 11, index % 7)).join(""));
    lab.write("genes_network.tsv", (0..10).map(|gene| format!("G{gene}\tG{}\t{}\n", gene + 1, gene % 3 + 1)).join(""));
    lab
}

#[test]
fn a_tuned_run_is_the_same_in_every_layout_from_text_or_packed() {
    let lab = with_genes(Lab::new());
    let flags =
        format!("{ALL_TARGETS} --set precision=f64 --set train.tune=true --set loss.mutual_information=1 --force");
    lab.run(&format!("train study.toml {GENES} {flags} --out alone"));
    lab.run(&format!("pack study.toml {GENES} --out packed"));
    for line in [format!("study.toml {GENES} --workers 5"), "packed/study.toml --workers 6 --replicas 2".into()] {
        lab.run(&format!("train {line} {flags} --out spread"));
        for table in ["embeddings.tsv", "predictions.tsv", "features.tsv", "history.tsv"] {
            lab.assert_close(&format!("alone/{table}"), &format!("spread/{table}"), 1e-9);
        }
    }
}

#[test]
fn check_prints_the_layout_that_a_run_takes() {
    let lab = Lab::simulated("--samples 30 --features 3000,100,20");
    let printed = lab.run("check study.toml --workers 4 --replicas 2 --out checked");
    assert!(printed.contains("layout of 4 workers, in 2 replicas: "), "{printed}");
    assert!(
        printed.contains("workers 0, 2: features 1 to 1209 of view1, all of view2, all of view3; about "),
        "{printed}"
    );
    lab.run("train study.toml --workers 4 --replicas 2 --set train.steps=2 --out run");
    let [checked, run] = ["checked", "run"].map(|folder| lab.summary(folder)["layout"]["workers"][3].take());
    assert_eq!(run, json!({"rank": 3, "replica": 1, "features": {"view1": {"first": 1210, "last": 3000}}}));
    assert_eq!(checked["features"], run["features"]);
    assert!(lab.refusal("train study.toml --workers 3 --replicas 2 --out odd").contains("a multiple of --replicas 2"));
    assert!(lab.refusal("check study.toml --workers 65").contains("from 1 to 64"));
}

#[test]
fn more_workers_than_features_is_no_mistake() {
    let lab = Lab::simulated("--samples 30 --features 3");
    lab.run("train study.toml --set precision=f64 --out alone");
    lab.run("train study.toml --set precision=f64 --workers 5 --out spread");
    assert!(lab.summary("spread")["layout"]["reason"].as_str().unwrap().contains("no work for 2 of the 5 workers"));
    lab.assert_close("alone/embeddings.tsv", "spread/embeddings.tsv", 1e-9);
}

#[test]
fn a_checkpoint_that_knows_a_network_by_its_listed_edges_continues() {
    let lab = with_genes(Lab::copy_of("tests/released/format-1/cohort"));
    succeed(lab.program("cp", "-r --no-preserve=mode").arg(repository("tests/released/format-2/genes")).arg("run"));
    let flags = "--set model.hidden=[4] --set model.latent=3 --set train.tune=false --set train.steps=2000";
    let train = format!("train study.toml {GENES} {flags} --workers 3 --out run");
    let network = lab.text("genes_network.tsv");
    lab.write("genes_network.tsv", network.clone() + "G0\tG5\t1\n");
    assert!(lab.refusal(&train).contains("the data of view view1"));
    lab.write("genes_network.tsv", network);
    lab.run(&train);
    assert!(lab.summary("run")["resumed_from_step"].as_u64().unwrap() > 0);
}
