//! `jive` and `factor`.

use serde_json::{Value, json};

use crate::{
    cohorts::cohort,
    support::{Lab, repository, succeed},
};

const RANKS: &str = "--rank joint=2 --rank view1=2 --rank view2=1";

fn numbers(lab: &Lab, table: &str) -> Vec<f64> {
    lab.table(table)[1..].iter().flat_map(|row| row[1..].iter().map(|cell| cell.parse().unwrap_or(f64::NAN))).collect()
}

fn residual(summary: &Value) -> f64 {
    assert_eq!(summary["converged"], true);
    summary["variance"].as_object().unwrap().values().map(|view| view["residual"].as_f64().unwrap()).sum()
}

#[test]
fn the_simulated_ranks_are_found_around_missing_data_on_any_threads() {
    let lab = Lab::empty();
    lab.run("simulate --samples 150 --features 300,240,200 --missing-cells 0.05 --noise 1 --out .");
    (1..=2).for_each(|threads| drop(lab.run(&format!("jive study.toml --set threads={threads} --out run{threads}"))));
    assert_eq!(lab.summary("run1")["ranks"], json!({"joint": 3, "individual": {"view1": 2, "view2": 2, "view3": 2}}));
    ["scores.tsv", "variance.tsv", "rank_tests.tsv"]
        .iter()
        .for_each(|name| lab.assert_close(&format!("run1/{name}"), &format!("run2/{name}"), 1e-5));
}

#[test]
fn the_matrices_add_up_to_the_data_and_predict_gives_the_scores() {
    let lab = Lab::new();
    lab.run(&format!("jive study.toml {RANKS} --matrices --out run"));
    let parts = ["joint", "individual", "residual"].map(|kind| lab.table(&format!("run/matrices/view2_{kind}.tsv")));
    let cells = lab
        .table("view2.tsv")
        .into_iter()
        .filter_map(|row| Some((row[0].clone(), row[7].parse::<f64>().ok()?)))
        .collect::<Vec<_>>();
    let mean = cells.iter().map(|(_, value)| value).sum::<f64>() / cells.len() as f64;
    for (sample, value) in cells {
        let sum: f64 =
            parts.iter().map(|part| part.iter().find(|row| row[0] == sample).unwrap()[7].parse::<f64>().unwrap()).sum();
        assert!((sum + mean - value).abs() < 1e-5);
    }
    assert_eq!(lab.summary("run")["converged"], true);
    lab.run("predict run --view view1=view1.tsv --view view2=view2.tsv --out again");
    lab.assert_close("run/scores.tsv", "again/scores.tsv", 1e-4);
    lab.run("predict run --view view2=view2.tsv --out part");
    assert!(numbers(&lab, "part/scores.tsv").iter().all(|score| score.abs() < 1.0));
}

#[test]
fn the_variance_shares_are_those_of_the_matrices() {
    let lab = Lab::simulated("--samples 60 --features 40,30 --missing-views 0 --noise 1");
    lab.run(&format!("jive study.toml {RANKS} --matrices --out run"));
    let squares = |values: &[f64]| values.iter().map(|value| value * value).sum::<f64>();
    let centred_squares = |feature: &String| {
        let values = lab.numbers("view2.tsv", feature);
        squares(&values) - values.iter().sum::<f64>().powi(2) / values.len() as f64
    };
    let total: f64 = lab.table("view2.tsv")[0][1..].iter().map(centred_squares).sum();
    for kind in ["joint", "individual", "residual"] {
        let share = squares(&numbers(&lab, &format!("run/matrices/view2_{kind}.tsv"))) / total;
        assert!((lab.summary("run")["variance"]["view2"][kind].as_f64().unwrap() - share).abs() < 1e-5, "{kind}");
    }
}

#[test]
fn views_without_a_common_sample_are_refused_where_all_are_needed() {
    let lab = Lab::new();
    lab.run(&format!("jive study.toml {RANKS} --out run"));
    lab.edit("view2.tsv", |rows| rows[1..].iter_mut().for_each(|row| row[0] += "x"));
    let predict =
        "predict run --view view1=view1.tsv --view view2=view2.tsv --set data.complete_samples=true --out new";
    assert!(lab.refusal(predict).contains("no sample has every view"));
}

#[test]
#[ignore = "needs ../shared"]
fn no_glioma_patient_is_a_component() {
    let (lab, files) = cohort("tcga_lgg", &["mrna", "mirna", "protein"]);
    lab.run(&format!("jive {files} --permutations 20 --out run"));
    assert!(lab.summary("run")["ranks"]["individual"]["mrna"].as_u64().unwrap() > 10);
    for component in ["joint_1", "joint_2", "mrna_1", "mrna_2", "mirna_1", "protein_1"] {
        assert!(lab.numbers("run/scores.tsv", component).iter().all(|score| score * score < 0.1), "{component}");
    }
}

#[test]
fn each_form_writes_its_parts() {
    let lab = Lab::empty();
    lab.run("simulate --samples 60 --features 40,30,20 --missing-views 0 --noise 1 --out .");
    lab.run(&format!("jive study.toml {RANKS} --rank view3=0 --rank view3+view1=1 --sparse --out factorial"));
    assert_eq!(lab.summary("factorial")["ranks"]["partial"], json!({"view1+view3": 1}));
    let loadings = lab.table("factorial/loadings.tsv");
    assert!(
        loadings[0][7] == "view1+view3_1" && loadings.iter().filter(|row| row[1] == "view2").all(|row| row[7] == "0.0")
    );
    assert!(loadings.iter().any(|row| row[2] == "0.0") && loadings[1..].iter().any(|row| row[2] != "0.0"));

    lab.run("jive study.toml --horizontal class --rank joint=2 --matrices --out groups");
    assert_eq!(lab.summary("groups")["variance"].as_object().unwrap().keys().collect::<Vec<_>>(), ["A", "B", "C"]);
    assert_eq!((lab.table("groups/scores.tsv").len(), lab.table("groups/loadings.tsv").len()), (61, 91));

    lab.run("factor study.toml --rank 3 --out pca");
    lab.run("predict pca --view view1=view1.tsv --view view2=view2.tsv --view view3=view3.tsv --out again");
    lab.assert_close("pca/scores.tsv", "again/scores.tsv", 1e-3);
}

#[test]
fn impossible_requests_say_why() {
    let lab = Lab::new();
    let cases = [
        ("jive study.toml --rank view2=26", "at most 25"),
        ("jive study.toml --rank joint=50 --rank view1=50", "room for at most 85"),
        ("jive study.toml --rank view9=1", "joint, view1, view2"),
        ("jive study.toml --rank joint=-1", "whole number"),
        ("jive --view a=view1.tsv", "needs two views"),
        ("jive study.toml --horizontal number", "groups of 3 or more"),
        ("factor study.toml --rank 90", "at most 85"),
        ("factor study.toml --rank 2 --method nmf", "negative values"),
    ];
    cases.iter().for_each(|(line, cause)| assert!(lab.refusal(&format!("{line} --out run")).contains(cause), "{line}"));
}

#[test]
#[ignore = "needs ../shared"]
fn the_fits_are_better_than_those_of_r_jive() {
    let (lab, files) = cohort("brca_jive", &["expression", "methylation", "mirna"]);
    for (flags, optimum) in [("", 1.27076), ("--original", 1.128447)] {
        lab.run(&format!("jive {files} --rank joint=2 --rank expression=27 --rank methylation=26 --rank mirna=25 {flags} --force --out run"));
        assert!((residual(&lab.summary("run")) - optimum).abs() < 1e-5);
    }
    lab.run(&format!("jive {files} --out tested"));
    let first_round = lab.table("tested/rank_tests.tsv").into_iter().filter(|row| row[0] == "1" && row[3] == "1");
    let ranks: Vec<i32> = first_round.map(|row| row[2].parse().unwrap()).collect();
    assert!(
        ranks.len() == 4 && ranks.iter().zip([2, 21, 14, 20]).all(|(found, expected)| (found - expected).abs() <= 1),
        "{ranks:?}"
    );

    let (lab, files) = cohort("sim_jive", &["data1", "data2"]);
    lab.run(&format!("jive {files} --out run"));
    assert_eq!(lab.summary("run")["ranks"], json!({"joint": 1, "individual": {"data1": 1, "data2": 1}}));
    assert!(residual(&lab.summary("run")) <= 0.5184);
}

#[test]
#[ignore = "needs ../shared, and Python with .ci/requirements.txt"]
fn pca_matches_numpy_and_nmf_is_as_good_as_scikit_learn() {
    for (name, view, rank) in [("rosmap", "mrna", 5), ("rosmap", "methylation", 12)] {
        let (lab, files) = cohort(name, &[view]);
        let printed = succeed(
            lab.program("python3", "")
                .arg(repository("tests/reference/factor.py"))
                .args([format!("data/{name}/{view}.tsv.gz"), rank.to_string()]),
        );
        let expected: Value = serde_json::from_str(&printed).unwrap();
        ["pca", "nmf"].iter().for_each(|method| {
            drop(lab.run(&format!("factor {files} --method {method} --rank {rank} --out {method}")))
        });
        let scores: Vec<Vec<f64>> = serde_json::from_value(expected["pca_scores"].clone()).unwrap();
        assert!(
            numbers(&lab, "pca/scores.tsv")
                .iter()
                .zip(scores.concat())
                .all(|(found, expected)| (found.abs() - expected).abs() < 1e-3)
        );
        assert!(residual(&lab.summary("nmf")) <= expected["nmf_residual"].as_f64().unwrap() * (1.0 + 1e-6), "{name}");
    }
}
