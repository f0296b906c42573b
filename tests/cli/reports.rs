//! Each kind of `report.html`, in a real browser.

use crate::support::{ALL_TARGETS, Lab};

const MARKUP: &str = "</script><img/src=x/onerror=alert(1)><b>";
const FORMULA: &str = "=1+1";

/// With markup and a formula as the names of a sample, a feature, a class and a column.
fn oddly_named() -> Lab {
    let lab = Lab::new();
    for table in ["clinical.tsv", "view1.tsv", "view2.tsv", "view1_network.tsv"] {
        let renamed = lab
            .text(table)
            .replace("S01", MARKUP)
            .replace("S02", FORMULA)
            .replace("view1_f0", MARKUP)
            .replace("view1_f1", FORMULA);
        lab.write(
            table,
            renamed.replace("\tA\t", &format!("\t{MARKUP}\t")).replace("\tB\t", &format!("\t{FORMULA}\t")),
        );
    }
    lab.edit("clinical.tsv", |rows| {
        (0..).zip(rows).for_each(|(number, row)| row.push(if number == 0 { MARKUP.into() } else { row[1].clone() }))
    });
    lab.write(
        "links.tsv",
        (20..60).map(|gene| format!("view2_f{:02}\tview1_f{gene}\n", 1 + gene % 25)).collect::<String>()
            + &format!("view2_f01\t{MARKUP}1\n"),
    );
    let commands = [
        &format!("train study.toml {ALL_TARGETS} --set train.tune=true --out train"),
        &format!("cv study.toml {ALL_TARGETS} --control terms --folds 3 --out cv"),
        "predict train --view view1=view1.tsv --clinical clinical.tsv --out predict",
        "explain train --refits 1 --out explain",
        "jive study.toml --sparse --links links.tsv --rank joint=2 --permutations 20 --out jive",
        "jive study.toml --horizontal class --permutations 20 --out horizontal",
        "factor study.toml --rank 1 --out factor",
    ];
    commands.iter().for_each(|line| drop(lab.run(line)));
    lab
}

const RUNS: [&str; 7] = ["train", "cv", "predict", "explain", "jive", "horizontal", "factor"];

#[test]
fn names_stay_text_in_pages_and_tables() {
    let lab = oddly_named();
    assert!(RUNS.iter().all(|run| !lab.text(&format!("{run}/report.html")).contains("<img/src")));
    let folders = RUNS.iter().chain(&["explain/networks", "explain/imputed"]).map(|folder| lab.path(folder));
    let tables = folders.flat_map(|folder| folder.read_dir().unwrap()).map(|entry| entry.unwrap().path());
    let cells: Vec<_> = tables
        .filter(|path| path.extension().is_some_and(|ending| ending == "tsv"))
        .flat_map(|path| lab.table(path.to_str().unwrap()).concat())
        .collect();
    assert!(cells.iter().any(|cell| cell.starts_with("'=1+1")) && cells.iter().all(|cell| !cell.starts_with('=')));
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn a_browser_draws_each_report_offline() {
    let shown =
        oddly_named().python("tests/cli/support/browse.py", &RUNS.map(|run| format!("{run}/report.html")).join(" "));
    assert!(shown.contains(&format!("class:{MARKUP} rises most")) && shown.contains("Linked features"), "{shown}");
}

#[test]
fn training_rows_are_never_scored_and_artefacts_are_pointed_out() {
    let lab = Lab::simulated("--samples 90 --features 80 --missing-views 0");
    let shift = |(number, row): (usize, &mut Vec<String>)| {
        row[1..]
            .iter_mut()
            .for_each(|cell| *cell = (cell.parse::<f64>().unwrap() + (number % 3) as f64 * 3.0).to_string())
    };
    lab.edit("view1.tsv", |rows| rows[1..].iter_mut().enumerate().for_each(shift));
    lab.edit("clinical.tsv", |rows| {
        (0..)
            .zip(rows)
            .for_each(|(number, row)| row.push(if number == 0 { "Plate".into() } else { format!("P{}", number % 3) }))
    });
    lab.run("train study.toml --set split= --out run");
    let page = lab.text("run/report.html");
    assert!(page.contains("No labelled sample was held out") && !page.contains("ROC curves"));
    lab.run("factor study.toml --rank 3 --out pca");
    let page = lab.text("pca/report.html");
    assert!(
        page.contains("factor_1 tracks each sample")
            && page.contains("factor_1 tracks the column Plate")
            && !page.contains("factor_2 tracks")
    );
}
