//! Files are joined by the columns that match, however a tool has respelt the ids.

mod support;

use polyome_cohort::ViewSource;
use support::Study;

const VIEW: &str = "sample,A,B\nk1,0.5,1\nk2,1.5,2\nk3,2.5,4\n";
const READ: &str = "A B | k1 0.5 1 | k2 1.5 2 | k3 2.5 4";

#[test]
fn the_key_is_the_column_that_matches_wherever_it_stands() {
    let views = [
        VIEW,
        "A,B,specimen\n0.5,1,k1\n1.5,2,k2\n2.5,4,k3\n",
        "run,A,tube,B\nr1,0.5,k1,1\nr2,1.5,k2,2\nr3,2.5,k3,4\n",
        "patient,tube,A,B\nq,k1,0.5,1\nq,k2,1.5,2\nr,k3,2.5,4\n",
        "Unnamed: 0,tube,A,B\n0,k1,0.5,1\n1,k2,1.5,2\n2,k3,2.5,4\n",
        "chr,k1,k2,k3,gene\nchr1,0.5,1.5,2.5,A\nchr1,1,2,4,B\n",
    ];
    let tables = [
        "tube,y\nk3,c\nk1,a\nk2,b\n",
        "y,project,tube\nc,P,k3\na,P,k1\nb,P,k2\n",
        "sample,patient,rna,y\nx3,q,k3,c\nx1,q,k1,a\nx2,r,k2,b\nx4,r,,d\n",
        ",sample,y\n0,k3,c\n1,k1,a\n2,k2,b\n",
        "tube,y,drug\nk3,c,one\nk3,c,two\nk1,a,one\nk1,'--,two\nk2,b,one\n",
        "tube,y\nk3,c\nk1,a\n#k1,z\nk2,b\n",
    ];
    for (view, table) in views.into_iter().flat_map(|view| tables.map(|table| (view, table))) {
        let cohort = Study::new(&[("view", view), ("clinical", table)]).read();
        assert_eq!((cohort.text(0), cohort.column("y").unwrap()), (READ.into(), "a b c".into()), "{view}{table}");
        assert!(cohort.notes().contains("is matched to the samples") && !cohort.notes().contains("warning"));
    }
}

#[test]
fn numbers_that_match_by_chance_do_not_decide() {
    let study = |view: &str, table: &str| Study::new(&[("view", view), ("clinical", table)]);
    let (numbered, table) = ("lab,A\n1,0.5\n2,1.5\n3,2.5\n", "patient,lab,y\n3,1,a\n1,2,b\n2,3,c\n");
    let cohort = study(numbered, table).read();
    assert_eq!(cohort.column("y").unwrap(), "a b c");
    assert!(cohort.notes().contains(r#"column "lab" is matched"#) && !cohort.notes().contains("warning"));

    let run_names = "lab,A,sample\n1,0.5,r1\n2,1.5,r2\n3,2.5,r3\n";
    assert_eq!(study(run_names, &table.replace("patient", "sample")).read().column("y").unwrap(), "a b c");

    let unnamed = numbered.replace("lab", "");
    assert!(
        study(&unnamed, table)
            .read()
            .notes()
            .contains(r#"warning: clinical: column "lab" matches the samples as well"#)
    );
    let stated =
        study(&unnamed, table).with(ViewSource { study_keys: vec!["LAB".into()], ..ViewSource::default() }).read();
    assert!(stated.column("y").unwrap() == "a b c" && !stated.notes().contains("warning"));

    // Both tables number their rows, and their real ids agree in part or not at all.
    let view = ",ModelID,A\n0,m1,0.5\n1,m2,1.5\n2,m3,2.5\n";
    assert_eq!(study(view, ",ModelID,y\n0,m9,x\n1,m8,x\n2,m1,a\n").read().column("y").unwrap(), "a - -");
    assert!(study(view, ",ModelID,y\n0,m9,x\n1,m8,x\n2,m7,a\n").refusal().contains("no sample id in common"));
    assert!(study(numbered, "sample,days\nx,2\ny,40\nz,70\n").refusal().contains("no sample id in common"));
    let counted = study("No,name,A\n1,ann,0.5\n2,bob,1.5\n3,cy,2.5\n", "No,name,y\n1,cy,c\n2,ann,a\n3,di,d\n").read();
    assert_eq!(counted.column("y").unwrap(), "a - c");
}

#[test]
fn a_count_from_one_is_no_key_beside_ids_that_do_not_match() {
    let table = "sample,y,run_order\nx,a,2\ny,b,3\nz,c,1\n";
    let study = |view: &str, table: &str| Study::new(&[("view", view), ("clinical", table)]);
    let numbered = "gene,1,2,3\nG,0.5,1.5,2.5\n";
    assert!(study(numbered, table).refusal().contains(r#"Column "run_order" does, but so would any count"#));
    let stated = ViewSource { study_keys: vec!["run_order".into()], ..ViewSource::default() };
    assert_eq!(study(numbered, table).with(stated).read().column("y").unwrap(), "c a b");
    // Other numbers are not there by chance.
    let tubes = study("gene,801,802,803\nG,0.5,1.5,2.5\n", "sample,y,tube\nx,a,802\ny,b,803\nz,c,801\n");
    assert_eq!(tubes.read().column("y").unwrap(), "c a b");
}

#[test]
fn a_column_of_matched_controls_does_not_win_by_a_sample() {
    let view = (0..10).fold("tube,A\n".to_owned(), |text, row| format!("{text}k{row},{row}.5\n"));
    // The last sample's id has a slip.
    let table = |header: &str, other: &dyn Fn(usize) -> usize| {
        let row = |row: usize| format!("k{},k{},{row}\n", other(row), if row == 9 { 99 } else { row });
        Study::new(&[("view", &view), ("clinical", &(header.to_owned() + &(0..10).map(row).collect::<String>()))])
            .read()
    };
    let paired = table("matched_control,sample,y\n", &|row| row ^ 1);
    assert_eq!(paired.column("y").unwrap(), "0 1 2 3 4 5 6 7 8 -");
    assert!(paired.notes().contains(r#"warning: clinical: column "matched_control" matches"#));
    let agreeing = table("aliquot,sample,y\n", &|row| row);
    assert!(agreeing.column("y").unwrap().ends_with("8 9") && !agreeing.notes().contains("warning"));
}

#[test]
fn a_clinical_table_may_have_its_samples_in_columns() {
    let cohort = Study::new(&[("view", VIEW), ("clinical", "attrib_name,k3,k1,k2\nage,70,NA,50\ny,c,a,b\n")]).read();
    assert_eq!(["y", "age"].map(|name| cohort.column(name).unwrap()), ["a b c", "- 50 70"]);
    assert_eq!(cohort.text(0), READ);
    // Variables that are named like the features do not turn a table whose ids match.
    assert_eq!(Study::new(&[("view", VIEW), ("clinical", "id,A,B\nk2,x,y\n")]).read().column("A").unwrap(), "- x -");
}

#[test]
fn respelt_ids_are_matched_in_views_and_in_the_clinical_table() {
    let spellings = [
        (["007", "010", "120"], ["7", "10", "120"]),
        (["7", "8", "9"], ["7.0", "8.0", "9.0"]),
        (["1-a", "2-b", "Z c"], ["X1.a", "X2.b", "Z.c"]),
        (["Z\u{e9}1", "Z\u{e9}2", "Z\u{e9}3"], ["Ze\u{301}1", "Ze\u{301}2", "Ze\u{301}3"]),
        (["AB1", "AB2", "AB3"], ["ab1", "ab2", "ab3"]),
        (["k1", "k2", "k3"], [r"D:\runs\k1.raw", "/data/k2.mzML", "bam/k3.sorted.bam"]),
    ];
    for (own, other) in spellings {
        let table =
            |ids: [&str; 3], column: &str| format!("sample,{column}\n{},0.5\n{},1.5\n{},2.5\n", ids[0], ids[1], ids[2]);
        for listed in [own, other] {
            let cohort =
                Study::new(&[("a", &table(other, "A")), ("b", &table(own, "B")), ("clinical", &table(listed, "y"))])
                    .read();
            assert_eq!(cohort.layout.samples, own);
            assert_eq!(cohort.text(0)[1..], cohort.text(1)[1..]);
            assert_eq!(cohort.column("y").unwrap(), "0.5 1.5 2.5");
        }
    }
}

#[test]
fn spellings_that_may_be_different_samples_are_never_merged() {
    let table = |ids: &[&str]| ids.iter().fold("sample,A\nk1,0.5\n".to_owned(), |text, id| format!("{text}{id},1.5\n"));
    let study = |one: &[&str], name, other: &[&str]| {
        Study::new(&[("a", &table(one)), (name, &table(other).replacen('A', "y", 1))])
    };
    for name in ["b", "clinical"] {
        assert!(study(&["07", "007"], name, &["7"]).refusal().contains("differ only in spelling"));
        assert!(study(&["7"], name, &["07", "007"]).refusal().contains(r#""007""#));
    }
    assert_eq!(study(&["aa", "Aa"], "b", &["Aa"]).read().layout.samples, ["Aa", "aa", "k1"]);
    assert_eq!(study(&["aa", "Aa"], "clinical", &["Aa"]).read().column("y").unwrap(), "1.5 - 0.5");
    assert_eq!(study(&["p1+"], "b", &["p1-"]).read().layout.samples, ["k1", "p1+", "p1-"]);
    assert_eq!(study(&["p1+"], "clinical", &["p1-"]).read().column("y").unwrap(), "0.5 -");
}

#[test]
fn clinical_tables_are_joined_patient_to_sample_in_any_order() {
    // The third sample has its patient's id, so a direct match would reach only that one.
    let (samples, patients) =
        ("PATIENT_ID,SAMPLE_ID,site\nq,k1,x\nq,k2,y\nk3,k3,z\n", "PATIENT_ID,y\nk3,b\nq,a\nr,c\n");
    for (first, second) in [(samples, patients), (patients, samples)] {
        let cohort = Study::new(&[("view", VIEW), ("clinical1", first), ("clinical2", second)]).read();
        assert_eq!(["y", "site", "PATIENT_ID"].map(|name| cohort.column(name).unwrap()), ["a a b", "x y z", "q q k3"]);
    }
    let both = |other| Study::new(&[("view", VIEW), ("clinical1", "id,y,z\nk1,a,1\nk2,b,1\n"), ("clinical2", other)]);
    assert_eq!(both("tube,y\nk3,c\nk2,b\n").read().column("y").unwrap(), "a b c");
    let disagreeing = both("tube,y,z\nk2,c,1.0\n").read();
    assert_eq!(disagreeing.column("z").unwrap(), "1 1 -");
    assert!(disagreeing.column("y").unwrap_err().to_string().contains(r#"its "y" is "c" here and "b" there"#));
    assert!(both("tube,w\nu,1\nv,2\n").refusal().contains("clinical2: none of its columns"));
}

#[test]
fn a_series_matrix_is_its_own_clinical_table() {
    let series = "!Series_title\t\"T\"\n!Sample_title\t\"one\"\t\"two\"\n!Sample_geo_accession\t\"GSM1\"\t\"GSM2\"\n\
                  !Sample_characteristics_ch1\t\"age: 75\"\t\"sex: F\"\n!Sample_characteristics_ch1\t\"sex: M\"\t\"\"\n\
                  !series_matrix_table_begin\n\"ID_REF\"\t\"GSM1\"\t\"GSM2\"\ng\t1\t2\n!series_matrix_table_end\n";
    for view in [series, "gene,one,two\ng,1,2\n"] {
        let cohort = Study::new(&[("view", view), ("clinical", series)]).read();
        assert_eq!(["age", "sex"].map(|name| cohort.column(name).unwrap()), ["75 -", "M F"]);
    }
}

#[test]
fn a_corner_that_says_sample_does_not_turn_xena_s_files_round() {
    let xena = |genes: [&str; 2]| format!("sample\tu1\tu2\tu3\n{}\t1\t2\t3\n{}\t4\t5\t6\n", genes[0], genes[1]);
    let (known, unknown) = (xena(["TP53", "EGFR"]), xena(["g1", "g2"]));
    assert_eq!(Study::new(&[("a", &known)]).read().layout.samples, ["u1", "u2", "u3"]);
    assert_eq!(Study::new(&[("a", &known), ("b", &known)]).read().layout.samples, ["u1", "u2", "u3"]);
    assert!(Study::new(&[("a", &unknown), ("b", &unknown)]).refusal().contains("views.NAME.samples"));
    // Two cohorts that share only their genes.
    assert!(Study::new(&[("a", &known), ("b", &known.replace('u', "v"))]).refusal().contains("no sample id in common"));
}
