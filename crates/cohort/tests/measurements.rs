//! Only measurements become samples and features.

mod support;

use itertools::Itertools;
use polyome_cohort::{ViewSource, seed::Seed};
use rand::RngExt;
use support::Study;

const SAMPLES: usize = 12;
const FEATURES: usize = 30;

/// A row for each feature, with values from 4 to 12, and a first column of `name` with `cell(row)`.
fn table(extra: &[(&str, &dyn Fn(usize) -> String)]) -> Vec<Vec<String>> {
    let mut generator = Seed(2).generator();
    let names =
        extra.iter().map(|(name, _)| name.to_string()).chain((1..=SAMPLES).map(|sample| format!("k{sample:02}")));
    let rows = (0..FEATURES).map(|row| {
        let values = (0..SAMPLES).map(|_| format!("{:.2}", generator.random_range(4.0..12.0)));
        [format!("g{row:02}")].into_iter().chain(extra.iter().map(|(_, cell)| cell(row))).chain(values).collect()
    });
    [["gene".into()].into_iter().chain(names).collect()].into_iter().chain(rows).collect()
}

fn text(rows: &[Vec<String>]) -> String {
    rows.iter().map(|row| row.join("\t") + "\n").collect()
}

fn transposed(rows: &[Vec<String>]) -> Vec<Vec<String>> {
    let mut turned =
        (0..rows[0].len()).map(|column| rows.iter().map(|row| row[column].clone()).collect_vec()).collect_vec();
    turned[0][0] = "sample".into();
    turned
}

/// The last two samples are not in it.
fn clinical() -> String {
    (1..SAMPLES - 1).fold("sample,y\n".into(), |text, sample| format!("{text}k{sample:02},a\n"))
}

#[test]
fn annotations_are_no_samples_whatever_they_are_called() {
    let columns: [(&str, &dyn Fn(usize) -> String); 9] = [
        ("Start", &|row| (1000 + 977 * (row % 7)).to_string()),
        ("Lage", &|row| (5_000_000 - 31 * row).to_string()),
        ("Treffer", &|row| (3 + row % 9).to_string()),
        ("Zeile", &|row| (row + 1).to_string()),
        ("Wert", &|row| format!("0.0{}", row % 9 + 1)),
        ("Effekt", &|row| format!("{}.5", row as i32 % 19 - 9)),
        ("adj.P.Val", &|row| format!("{}.25", 4 + row % 8)),
        ("LOD", &|row| format!("{}.25", 4 + row % 8)),
        ("QC_1", &|row| format!("{}.25", 4 + row % 8)),
    ];
    let (clean, clinical) = (Study::new(&[("view", &text(&table(&[])))]).read().text(0), clinical());
    for extra in columns.chunks(1).chain([&columns[..]]) {
        for view in [text(&table(extra)), text(&transposed(&table(extra)))] {
            let files = [("view", view.as_str()), ("clinical", &clinical)];
            for cohort in [&files[..1], &files].map(|files| Study::new(files).read()) {
                assert_eq!(cohort.text(0), clean, "{}", extra[0].0);
                assert!(cohort.notes().contains(&format!("not measurements ({}): {:?}", extra.len(), extra[0].0)));
            }
        }
    }
    let twice = text(&table(&columns[..1]));
    assert_eq!(Study::new(&[("a", &twice), ("b", &twice)]).read().text(1), clean);
}

#[test]
fn the_columns_that_analyses_add_are_no_samples() {
    let like_a_sample = |row: usize| format!("{}.25", 4 + row % 8);
    let added: [&[&str]; 4] = [
        &["logFC", "logCPM", "LR", "PValue", "FDR"],
        &["logFC", "AveExpr", "t", "P.Value", "B"],
        &["gene_start", "gene_end", "gene_length"],
        &["k01.Detection Pval", "k02.Detection Pval"],
    ];
    let (clean, clinical) = (Study::new(&[("view", &text(&table(&[])))]).read().text(0), clinical());
    for names in added {
        let view = text(&table(&names.iter().map(|&name| (name, &like_a_sample as _)).collect_vec()));
        let files = [("view", view.as_str()), ("clinical", &clinical)];
        [&files[..1], &files].iter().for_each(|files| assert_eq!(Study::new(files).read().text(0), clean, "{names:?}"));
    }
    let results = Study::new(&[("view", "gene,pvalue,padj\nA,0.1,0.2\nB,0.3,0.4\n")]);
    assert!(results.refusal().contains("only the results of tests"));
    assert_eq!(
        Study::new(&[("view", "gene,AB,RT,MZ\nA,1.5,2,3\nB,3,4,5\n")]).read().layout.samples,
        ["AB", "MZ", "RT"]
    );
}

#[test]
fn an_unusual_sample_stays_if_its_name_or_another_file_speaks_for_it() {
    let huge = |row: usize| (70_000 + 13 * (row % 5)).to_string();
    let samples = |name: &str, listed: &str, source| {
        let study = Study::new(&[("view", &text(&table(&[(name, &huge)]))), ("clinical", &(clinical() + listed))]);
        study.with(source).read().layout.samples.len()
    };
    assert_eq!(samples("k99", "", ViewSource::default()), SAMPLES + 1);
    assert_eq!(samples("k07 relapse", "", ViewSource::default()), SAMPLES + 1);
    assert_eq!(samples("Start", "Start,a\n", ViewSource::default()), SAMPLES + 1);
    assert_eq!(samples("Start", "", ViewSource { columns: Some("*".into()), ..ViewSource::default() }), SAMPLES + 1);
    assert_eq!(samples("Start", "", ViewSource::default()), SAMPLES);
    let ordinary = text(&table(&[("HeLa", &|row| format!("{}.25", 4 + row % 8))]));
    assert_eq!(Study::new(&[("view", &ordinary), ("clinical", &clinical())]).read().layout.samples.len(), SAMPLES + 1);
}

#[test]
fn row_numbers_times_and_quality_controls_are_no_features() {
    let clean = transposed(&table(&[]));
    let with = |name: &str, cell: &dyn Fn(usize) -> String| {
        let cells = [name.to_owned()].into_iter().chain((0..SAMPLES).map(cell));
        let rows = clean.iter().zip(cells).map(|(row, cell)| [&row[..3], &[cell], &row[3..]].concat()).collect_vec();
        Study::new(&[("view", &text(&rows))]).read().views[0].features.len()
    };
    assert_eq!(with("Zeile", &|row| row.to_string()), FEATURES);
    assert_eq!(with("scan_time", &|row| (1_600_000_000 + 7919 * (row % 5)).to_string()), FEATURES);
    assert_eq!(with("collected", &|row| format!("2020-03-{:02} 10:00:00", row + 1)), FEATURES);
    assert_eq!(with("QC Deviation from median", &|row| format!("0.{row}1")), FEATURES);
    assert_eq!(with("tube_id", &|row| (900 - 7 * row).to_string()), FEATURES);
    assert_eq!(with("Label", &|row| (row % 2).to_string()), FEATURES);
    for gene in ["CHr", "MAX", "ID1", "IDS", "PVALB", "END3", "prothrombin time"] {
        assert_eq!(with(gene, &|row| format!("{}.5", 4 + row % 8)), FEATURES + 1, "{gene}");
    }
}

#[test]
fn text_that_comes_late_is_an_annotation_unless_numbers_came_before() {
    let long = |cell: &dyn Fn(usize) -> &'static str, name: &str| {
        let rows = (0..200).map(|row| format!("g{row}\t{}\t{row}.5\t1.{row}\n", cell(row)));
        Study::new(&[("view", &format!("gene\t{name}\tk1\tk2\n{}", rows.collect::<String>()))])
    };
    assert_eq!(long(&|row| if row < 150 { "" } else { "kinase" }, "family").read().layout.samples, ["k1", "k2"]);
    assert_eq!(long(&|row| if row < 150 { "1" } else { "X" }, "Chr").read().layout.samples, ["k1", "k2"]);
    let mixed = long(&|row| if row < 100 { "" } else { ["0.5", "high"][row / 150] }, "k3").refusal();
    assert!(mixed.contains(r#"line 152, column 2 ("k3"): "high" is not a number"#), "{mixed}");
    assert!(long(&|row| ["12%", "7%", "9%"][row % 3], "k3").refusal().contains("is not a number"));
}

#[test]
fn rows_of_text_and_rows_that_are_commented_out_are_skipped() {
    let read = |text: &str| Study::new(&[("view", text)]).read();
    let cohort = read("gene,k1,k2\ngroup,case,control\nA,1.5,2\n#B,3,4\nC,5,6\n");
    assert_eq!(cohort.text(0), "A C | k1 1.5 5 | k2 2 6");
    assert!(cohort.notes().contains(r##"commented out (1): "#B""##) && cohort.notes().contains(r#"text (1): "group""#));
    assert_eq!(read("sample,A\n#1,0.5\n#2,1.5\n").layout.samples, ["#1", "#2"]);
    assert_eq!(read("sample,A\nk1,0.5\n#2,1.5\nk3,2\n").layout.samples, ["#2", "k1", "k3"]);
    assert_eq!(read("sample,A\n1,0.5\n#2,1.5\n3,2\n").layout.samples, ["1", "3"]);
}

#[test]
fn a_pattern_picks_the_columns_and_the_other_files_say_how_they_are_named() {
    let view = "id,Area k1,Area k2,Height k1,k-1,k-2\nA,1,2,3,4,5\nB,6,7,8,9,10\n";
    let study = |pattern: &str, clinical: &str| {
        let source = ViewSource { columns: Some(pattern.into()), ..ViewSource::default() };
        Study::new(&[("view", view), ("clinical", &format!("sample,y\n{clinical},a\nother,b\n"))]).with(source)
    };
    assert_eq!(study("area *", "k1").read().text(0), "A B | k1 1 6 | k2 2 7");
    assert_eq!(study("area *", "Area k1").read().text(0), "A B | Area k1 1 6 | Area k2 2 7");
    assert_eq!(study("k-*", "k-1").read().text(0), "A B | k-1 4 9 | k-2 5 10");
    assert!(study("Areas *", "k1").refusal().contains(r#"no column of numbers fits "Areas *""#));
}

#[test]
fn a_table_without_a_header_is_refused_and_one_with_numbered_samples_is_not() {
    for first in ["ENSG01,135,95,252", "ACTB,135,95,252", "Actb,0,0,252"] {
        let refusal = Study::new(&[("view", &format!("{first}\nother,1,2,3\nthird,4,5,6\n"))]).refusal();
        assert!(refusal.contains("Add a header line"), "{refusal}");
    }
    assert_eq!(Study::new(&[("view", "gene,135,95,252\nA,1,2,3\n")]).read().layout.samples, ["135", "252", "95"]);
}

#[test]
fn a_table_that_was_saved_without_its_row_names_is_refused() {
    for first in [["0.5", "1.5", "2.5"], ["0", "7", "0"]] {
        let rows = first.map(|cell| format!("{cell},3,4\n")).concat();
        assert!(Study::new(&[("view", &format!("k1,k2,k3\n{rows}"))]).refusal().contains("no column names its rows"));
    }
    assert_eq!(
        Study::new(&[("view", "mz,s1,s2\n100.5,3,4\n200.5,5,6\n")]).read().views[0].features,
        ["100.5", "200.5"]
    );
}

#[test]
fn lines_without_their_trailing_separators_are_completed_only_if_that_is_the_file_s_habit() {
    let ragged =
        "gene\tnote\tk1\tk2\tk3\nA\ta long note\t1\t2\t3\nB\ta long note\t4\nC\ta long note\t5\t6\nD\ta long note\t7\n";
    assert_eq!(
        Study::new(&[("view", ragged)]).read().text(0),
        "A B C D | k1 1 4 5 7 | k2 2 NaN 6 NaN | k3 3 NaN NaN NaN"
    );
    assert!(
        Study::new(&[("view", &ragged.replace("\t7\n", "\t7\t\t\n"))])
            .refusal()
            .contains("line 3: this line has 3 cells")
    );
}

#[test]
fn marks_between_thousands_are_read_where_they_can_be_nothing_else() {
    for cells in ["1,286,672\t-7,400.5", "1.286.672\t-7.400,5", "1\u{a0}286\u{a0}672\t-7 400,5", "1'286'672\t-7'400.5"]
    {
        assert_eq!(
            Study::new(&[("view", &format!("gene\tk1\tk2\nA\t{cells}\n"))]).read().text(0),
            "A | k1 1286672 | k2 -7400.5"
        );
    }
    assert!(Study::new(&[("view", "gene;k1;k2\nA;1,286,672;7,400\n")]).refusal().contains("the comma could mark"));
    for view in [
        "gene;k1;k2\nA;1.286.672;7.400\n",
        "gene;k1;k2\nA;1.523;0,5\nB;7;8\n",
        "gene;k1;k2\nA;1.523;208\nB;12.004;77\nC;950;3.100\n",
    ] {
        assert!(Study::new(&[("view", view)]).refusal().contains("the point could mark decimals or thousands"));
    }
}
