//! The commands that the README and the tutorial show, on simulated files with their names.

use std::fs;

use crate::support::{Lab, repository, succeed};

/// Runs the page's shell blocks, except those that build or download.
fn follow(page: &str, lab: &Lab) {
    let text = fs::read_to_string(repository(page)).unwrap();
    let blocks = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    let script: String = blocks.filter(|block| !block.starts_with("cargo") && !block.starts_with("curl")).collect();
    assert_eq!(lab.shell(&format!("set -eu; export POLYOME_TRAIN_STEPS=8\n{script}")).wait(), Some(0));
}

fn rename(lab: &Lab, names: &[(&str, &str)]) {
    names.iter().for_each(|(from, to)| lab.write(to, lab.text(from)));
}

#[test]
fn the_readme_s_commands_work() {
    let lab = Lab::simulated("--samples 80 --features 100,60");
    lab.write(
        "clinical.tsv",
        lab.text("clinical.tsv").replacen("class\tnumber\ttime\tevent", "subtype\tnumber\tdays\tdied", 1),
    );
    lab.write("mirna.csv", lab.text("view2.tsv").replace('\t', ","));
    rename(&lab, &[("view1.tsv", "mrna.tsv.gz"), ("view1.tsv", "new_mrna.tsv"), ("view1_network.tsv", "string.tsv")]);
    follow("README.md", &lab);
    assert!(["cv", "run", "explained", "new", "jive"].iter().all(|out| lab.path(out).join("report.html").exists()));
}

#[test]
fn the_tutorial_s_commands_work() {
    let lab = Lab::simulated("--samples 80 --features 100,60");
    // The last sample is a second tumour of the first patient.
    let barcode = |id: &str| if id == "S80" { "TCGA-AB-0S01-02".into() } else { format!("TCGA-AB-0{id}-01") };
    for table in ["view1.tsv", "view2.tsv", "clinical.tsv"] {
        lab.edit(table, |rows| rows[1..].iter_mut().for_each(|row| row[0] = barcode(&row[0])));
    }
    let header = "histological_grade\tnumber\tOS.time\tOS\tage_at_initial_pathologic_diagnosis";
    lab.write("clinical.tsv", lab.text("clinical.tsv").replacen("class\tnumber\ttime\tevent\tage", header, 1));
    ["view1.tsv", "view2.tsv"].iter().for_each(|view| lab.transpose(view));
    let clinical = "Survival_SupplementalTable_S1_20171025_xena_sp";
    rename(&lab, &[("view1.tsv", "HiSeqV2.gz"), ("view2.tsv", "miRNA_HiSeq_gene.gz"), ("clinical.tsv", clinical)]);
    rename(&lab, &[("view1.tsv", "new_mrna.tsv"), ("clinical.tsv", "new_clinical.tsv")]);
    follow("docs/tutorial.md", &lab);
    assert_eq!(lab.table("run/survival.tsv")[0], ["sample", "OS:365", "OS:1825"]);
    assert!(["cv", "explained", "new", "jive"].iter().all(|out| lab.path(out).join("report.html").exists()));
}

#[test]
fn completions_know_the_commands_and_flags() {
    let lab = Lab::empty();
    lab.write("completions", lab.run("completions bash"));
    let ask = "source completions; COMP_WORDS=(polyome cv --fold); COMP_CWORD=2; _polyome polyome --fold cv; echo ${COMPREPLY[@]}";
    assert_eq!(succeed(lab.program("bash", "-c").arg(ask)).trim(), "--folds --fold-column");
}
