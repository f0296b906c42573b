//! Default settings on real cohorts.

use crate::support::{Lab, repository};

/// A lab in which `data` is the folder of cohorts, and the flags for one of them.
pub fn cohort(name: &str, views: &[&str]) -> (Lab, String) {
    let lab = Lab::empty();
    std::os::unix::fs::symlink(repository("../shared/data"), lab.path("data")).unwrap();
    let views: String = views.iter().map(|view| format!("--view {view}=data/{name}/{view}.tsv.gz ")).collect();
    let clinical = Some(format!("data/{name}/clinical.tsv")).filter(|path| lab.path(path).exists());
    (lab, clinical.map_or(views.clone(), |path| format!("{views} --clinical {path}")))
}

#[test]
#[ignore = "needs ../shared"]
fn held_out_samples_are_predicted_well() {
    let cases = [
        ("rosmap", ["mrna", "methylation", "mirna"], "diagnosis", "auc", 0.84),
        ("breast_mixomics", ["mrna", "mirna", "protein"], "subtype", "accuracy", 0.90),
    ];
    for (name, views, target, score, least) in cases {
        let (lab, files) = cohort(name, &views);
        lab.run(&format!("train {files} --target {target} --split split --replicas 1 --out run"));
        let found = lab.summary("run")["metrics"][target]["test"][score].as_f64().unwrap();
        assert!(found >= least, "{name}: {score} is {found}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn a_saved_model_with_networks_reproduces_its_predictions() {
    let (lab, files) = cohort("tcga_brca", &["mrna", "cnv", "mutation", "protein"]);
    lab.run(&format!("train {files} --target subtype --network mrna=data/networks/string.tsv --set train.tune=false --replicas 1 --out run"));
    lab.run(&format!("predict run {files} --out again"));
    lab.assert_close("run/predictions.tsv", "again/predictions.tsv", 1e-7);
    let history = lab.table("run/history.tsv");
    let network = |row: &Vec<String>| row[4].parse::<f64>().unwrap();
    assert!(network(&history[history.len() - 1]) < 0.8 * network(&history[1]));
}

#[test]
#[ignore = "needs ../shared"]
fn unsupervised_clusters_of_gliomas_differ_in_survival() {
    let (lab, files) = cohort("tcga_lgg", &["mrna", "cnv", "mutation", "mirna", "protein"]);
    lab.run(&format!("train {files} --out run"));
    lab.run("explain run --out explained");
    assert!(lab.summary("explained")["clusters"]["associations"]["os"]["p"].as_f64().unwrap() < 1e-9);
    assert!(lab.numbers("run/history.tsv", "mean_similarity").pop().unwrap() < 0.6);
}
