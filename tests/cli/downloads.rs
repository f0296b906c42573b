//! Studies as they are downloaded, through every command.

use itertools::Itertools;

use crate::support::Lab;

const MODEL: &str = "--set threads=1 --set train.steps=20 --set train.tune=false";

/// The simulated cohort as cBioPortal's folder `portal`, with two samples for each patient and a MAF.
fn portal() -> Lab {
    let lab = Lab::new();
    let meta = |name: &str, kind: &str, datatype: &str, text: String| {
        let lines = format!("genetic_alteration_type: {kind}\ndatatype: {datatype}\ndata_filename: data_{name}.txt\n");
        lab.write(&format!("portal/meta_{name}.txt"), lines);
        lab.write(&format!("portal/data_{name}.txt"), text);
    };
    lab.transpose("view1.tsv");
    let matrix = lab.text("view1.tsv").replacen("sample", "Hugo_Symbol", 1);
    meta("mrna", "MRNA_EXPRESSION", "CONTINUOUS", matrix.clone());
    meta("mrna_zscores", "MRNA_EXPRESSION", "Z-SCORE", matrix.repeat(2));
    let ids = lab.column("clinical.tsv", "sample");
    let samples = ids.iter().enumerate().map(|(row, id)| format!("P{}\t{id}\n", row / 2)).join("");
    meta(
        "clinical_sample",
        "CLINICAL",
        "SAMPLE_ATTRIBUTES",
        format!("#Patient\tSample\nPATIENT_ID\tSAMPLE_ID\n{samples}"),
    );
    let patients = (0..51).map(|patient| format!("P{patient}\t{}.5\t{}\n", patient + 1, 1 + patient % 2)).join("");
    meta("clinical_patient", "CLINICAL", "PATIENT_ATTRIBUTES", format!("PATIENT_ID\tOS_MONTHS\tOS_STATUS\n{patients}"));
    let calls =
        ids.iter().enumerate().take(60).map(|(row, id)| format!("G{}\tMissense_Mutation\t{id}\n", row % 4)).join("");
    meta(
        "mutations",
        "MUTATION_EXTENDED",
        "MAF",
        format!("Hugo_Symbol\tVariant_Classification\tTumor_Sample_Barcode\n{calls}"),
    );
    lab.write("portal/case_lists/cases_sequenced.txt", format!("case_list_ids: {}\n", ids.join("\t")));
    lab
}

#[test]
fn a_cbioportal_folder_is_a_study_for_every_command() {
    let lab = portal();
    assert!(lab.refusal("check portal --survival OS_MONTHS,OS_STATUS").contains("data.event_values=OS_STATUS=2"));
    let task = format!("--survival OS_MONTHS,OS_STATUS --set data.event_values=OS_STATUS=2 {MODEL}");
    let account = lab.run(&format!("check portal {task}"));
    for part in [
        "mutations: 101 samples, 4 features",
        "data_clinical_patient.txt: column \"PATIENT_ID\" is matched to column \"PATIENT_ID\"",
        "50 events in 101 samples",
        "from 51 patients",
    ] {
        assert!(account.contains(part), "{account}");
    }
    assert!(!lab.run("check portal --set views.mutations.file=").contains("view mutations"));

    lab.run(&format!("train portal {task} --out run"));
    lab.run(&format!("train portal {task} --replicas 1 --out workers"));
    lab.assert_close("run/predictions.tsv", "workers/predictions.tsv", 1e-5);
    lab.run(&format!("pack portal {task} --out packed"));
    lab.run("train packed/study.toml --out mapped");
    lab.assert_identical("run", "mapped");
    lab.run("explain run --out explained");
    lab.run("jive portal --rank joint=1 --rank mrna=1 --rank mutations=0 --out jive");

    // The model remembers what marks an event, and a gene that a MAF does not list is not mutated.
    let one_call = lab.text("portal/data_mutations.txt").lines().take(2).join("\n");
    lab.write("one.maf", one_call);
    let tables = "--clinical portal/data_clinical_patient.txt --clinical portal/data_clinical_sample.txt";
    lab.run(&format!("predict run --view mrna=portal/data_mrna.txt --view mutations=one.maf {tables} --out new"));
    assert_eq!(lab.table("new/predictions.tsv")[1], lab.table("run/predictions.tsv")[1]);
}

#[test]
fn workers_and_packed_studies_keep_the_keys_and_leave_out_the_annotations() {
    let lab = Lab::new();
    let number = |id: &str| id[1..].parse::<usize>().unwrap();
    for name in ["view1.tsv", "view2.tsv", "clinical.tsv"] {
        lab.edit(name, |rows| {
            rows[0][0] = "lab".into();
            rows[1..].iter_mut().for_each(|row| row[0] = number(&row[0]).to_string());
        });
    }
    lab.run("train study.toml --out plain");
    // Other numbers match as well, and the first view has a column called `sample` that matches nothing.
    lab.edit("clinical.tsv", |rows| {
        rows.iter_mut().zip((1..=102).rev()).for_each(|(row, other)| row.insert(0, other.to_string()));
        rows[0][0] = "sample".into();
    });
    lab.edit("view1.tsv", |rows| {
        rows.iter_mut().enumerate().for_each(|(index, row)| row.extend([format!("run{index}"), index.to_string()]));
        rows[0].iter_mut().rev().zip(["Zeile", "sample"]).for_each(|(cell, name)| *cell = name.into());
    });
    lab.edit("view2.tsv", |rows| rows.push([vec!["LOD".into()], rows[1][1..].to_vec()].concat()));
    lab.run("train study.toml --out annotated");
    lab.assert_identical("plain", "annotated");
    lab.run("train study.toml --replicas 2 --out workers");
    lab.assert_close("plain/predictions.tsv", "workers/predictions.tsv", 1e-4);
    lab.run("pack study.toml --out packed");
    lab.run("train packed/study.toml --out mapped");
    lab.assert_identical("plain", "mapped");
    assert!(lab.refusal("check study.toml --set data.id_column=lub").contains("The nearest is \"lab\""));
}

#[test]
fn predict_finds_a_model_s_features_in_any_column() {
    let lab = Lab::new();
    lab.run("train study.toml --out run");
    lab.transpose("view1.tsv");
    lab.edit("view1.tsv", |rows| {
        rows.iter_mut().enumerate().for_each(|(index, row)| row.insert(0, format!("ENSG{index:05}")));
        rows[0].splice(..2, ["gene_id".into(), "gene_name".into()]);
    });
    lab.run("predict run --view view1=view1.tsv --view view2=view2.tsv --out new");
    assert_eq!(lab.text("new/predictions.tsv"), lab.text("run/predictions.tsv"));
}
