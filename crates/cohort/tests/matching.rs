//! Samples, clinical values and network names are matched as users mean them.

mod support;

use polyome_cohort::{
    Clinical, Column, ColumnKind, Layout, Network, Reading, Result, SamplesIn, Split, Survival, TaskColumns, Value,
    ViewSource,
};
use support::{matrix, names, with_file};

fn layout(files: &[&str]) -> Result<Layout> {
    Layout::settle(&files.iter().map(|text| matrix(text).unwrap().axes).collect::<Vec<_>>(), None)
}

fn sides(files: &[&str]) -> Vec<SamplesIn> {
    layout(files).unwrap().selections.iter().map(|selection| selection.samples_in).collect()
}

/// The network's edges as text, from files by name.
fn edges(features: &[&str], files: &[(&str, &str)], min_score: Option<f64>) -> String {
    let (folder, features) = (tempfile::tempdir().unwrap(), names(features));
    files.iter().for_each(|(name, text)| std::fs::write(folder.path().join(name), text).unwrap());
    let path = |name: &str| Some(folder.path().join(name)).filter(|path| path.exists());
    let source = ViewSource {
        network: path(files[0].0),
        aliases: path("aliases"),
        genes: path("genes"),
        min_score,
        ..ViewSource::default()
    };
    let text = |network: Network| {
        let name = |end: u32| &features[end as usize];
        network
            .some_edges(u64::MAX)
            .iter()
            .map(|&(a, b, weight)| format!("{}-{} {weight};", name(a), name(b)))
            .collect()
    };
    Network::read(&source, &features).map_or_else(|error| error.to_string(), |network| text(network.unwrap()))
}

#[test]
fn without_a_clinical_table_the_views_orient_one_another() {
    let (by_row, by_column) = (",f,g\na,1,2\nb,3,4\n", ",b,a\nh,1,2\ni,3,4\n");
    assert_eq!(sides(&[by_row, by_column]), [SamplesIn::Rows, SamplesIn::Columns]);
    assert!(layout(&[by_row]).unwrap_err().to_string().contains("views.NAME.samples"));
    assert_eq!(sides(&["sample,TCGA-A1-A0SH,TCGA-A1-A0SJ\nTP53,1,2\n"]), [SamplesIn::Columns]);
}

#[test]
fn a_tumour_is_matched_across_spellings_and_never_with_normal_tissue() {
    let long =
        "sample,g\nTCGA.A1.A0SH.01A.11R.A084.07,1\nTCGA.A1.A0SH.11A.11R.A084.07,2\nTCGA.A1.A0SH.01B.11R.A084.07,3\n";
    let layout =
        layout(&[long, "sample,p\nTCGA-A1-A0SH-01A,1\nTCGA-B2-0001-01A,2\n", "sample,m\nTCGA-A1-A0SH,1\n"]).unwrap();
    let expected =
        ["TCGA-A1-A0SH-01", "TCGA-B2-0001-01A", "TCGA.A1.A0SH.01B.11R.A084.07", "TCGA.A1.A0SH.11A.11R.A084.07"];
    assert_eq!(layout.samples, expected);
    assert!(layout.respelt.iter().all(|view| view.values().eq([&0])));
    let clinical = with_file("patient,subtype\nTCGA-A1-A0SH,Basal\nTCGA-B2-0001-01,LumA\n", Clinical::read).unwrap();
    assert_eq!(
        clinical.column("subtype", &layout.samples).unwrap(),
        [Some("Basal"), Some("LumA"), Some("Basal"), None]
    );
    assert_eq!(clinical.column("subtype", &names(&["TCGA-B2-0001"])).unwrap(), [Some("LumA")]);
}

#[test]
fn classes_come_from_training_rows_and_splits_from_any_case() {
    let text = "sample,Grade,kind,age,split\na,10,Male,1.5,Train\nb,2.0,male,2,TRAINING\nc,NA,x,3,\nd,7,x,4,test\n";
    let (clinical, samples) = (with_file(text, Clinical::read).unwrap(), names(&["a", "b", "c", "d", "e"]));
    let target = |column| Column::read(&clinical, column, Reading::Either, &samples, &[0, 1, 2]);
    let grade = target("grade").unwrap();
    assert_eq!(grade.kind, ColumnKind::Class { classes: names(&["2", "10"]), shares: vec![0.5, 0.5] });
    assert_eq!(grade.values, [Some(1), Some(0), None, Some(2), None].map(|class| class.map(Value::Class)));
    assert!(target("kind").unwrap_err().to_string().contains("differ only in case"));
    assert!(
        matches!(target("age").unwrap().kind, ColumnKind::Number { centre, .. } if (centre - 6.5 / 3.0).abs() < 1e-12)
    );
    assert!(target("grde").unwrap_err().to_string().contains(r#"The nearest is "Grade""#));
    let expected = [Split::Train, Split::Train, Split::Unassigned, Split::Test, Split::Unassigned];
    assert_eq!(Split::read(&clinical, "split", &samples).unwrap(), expected);
}

#[test]
fn covariates_are_centred_on_training_rows_and_what_is_unknown_counts_as_average() {
    let text = "sample;age;stage\na;40,5;I\nb;60,5;II\nc;NA;NA\nd;70,5;IV\n";
    let (clinical, samples) = (with_file(text, Clinical::read).unwrap(), names(&["a", "b", "c", "d"]));
    let columns = TaskColumns { covariates: &names(&["age", "stage"]), ..TaskColumns::default() };
    let design = columns.read(&clinical, &samples, &[0, 1, 2]).unwrap().design(&[0, 2, 3]);
    assert_eq!(design, [[1.0, -1.0, 0.5, -0.5], [1.0, 0.0, 0.0, 0.0], [1.0, 2.0, 0.0, 0.0]].concat());
}

#[test]
fn events_are_understood_in_the_usual_codings() {
    let text = "sample,time,event,odd\na,0,1:DECEASED,2\nb,5.5,Dead,1\nc,7,TRUE,gone\nd,8,0:LIVING,1\ne,[Not Available],Alive,1\n";
    let clinical = with_file(text, Clinical::read).unwrap();
    let read = |event| Survival::read(&clinical, "time", event, clinical.samples());
    let expected = [Some((0.0, true)), Some((5.5, true)), Some((7.0, true)), Some((8.0, false)), None];
    assert_eq!(read("event").unwrap(), expected.map(|known| known.map(|(time, event)| Survival { time, event })));
    assert!(read("odd").unwrap_err().to_string().contains(r#"has "2", "gone""#));
}

#[test]
fn a_network_is_the_same_however_its_edges_are_listed() {
    let read = |text| edges(&["A", "B", "C", "D"], &[("edges", text)], None);
    for text in [
        "x\ty\tweight\nA\tB\t3\nB\tC\t4\n",
        "C,b,4\nB,A,3\nA,B,1\nD,D,9\nA,Z,2\n",
        "weight,x,y\n3,A,B\n4,B,C\n",
        ",x,y,w\n0,A,B,3\n1,B,C,4\n",
        "\"from\" \"to\" \"weight\"\n\"1\" \"A\" \"B\" 3\n\"2\" \"B\" \"C\" 4\n",
    ] {
        assert_eq!(read(text), "A-B 3;B-C 4;");
    }
    assert_eq!(edges(&["A", "B", "C"], &[("edges.sif", "A pp B C\nD\nB pd A\n")], None), "A-B 1;A-C 1;");
    assert_eq!(read("from to\n1 A B\n2 B C\n"), "A-B 1;B-C 1;");
    let short_first = "A\tpp\tB\nC\tpp\tu\tv\tw\tx\ty\tz\nD\tpp\tu\tv\tw\tx\ty\tC\n";
    assert_eq!(edges(&["A", "B", "C", "D"], &[("edges.sif", short_first)], None), "A-B 1;C-D 1;");
    assert!(read("A\tB\t1\nB\tC\t-1\n").contains("line 2"));
    assert!(read("ENSG1\tENSG2\n").contains(r#"It names "ENSG1"; the view has "A""#));

    let laplacian = Network::new(4, vec![(0, 1, 3.0), (2, 1, 4.0)]).laplacian().nodes;
    assert_eq!((&laplacian.starts[..], &laplacian.columns[..]), (&[0, 2, 5, 7, 8][..], &[0, 1, 1, 0, 2, 2, 1, 3][..]));
    let scaled = [3.0, -3.0, 7.0, -3.0, -4.0, 4.0, -4.0, 0.0].map(|value| value / 50_f64.sqrt());
    assert!(laplacian.values.iter().zip(scaled).all(|(found, expected)| (found - expected).abs() < 1e-15));
}

#[test]
fn string_links_are_thresholded_and_renamed() {
    let links =
        ("links", "protein1 protein2 fusion combined_score\nP1 P2 0 900\nP2 P1 0 900\nP2 P3 0 500\nP1 P3 0 150\n");
    let aliases = ("aliases", "#string_protein_id\tpreferred_name\tsize\nP1\tA\t1\nP2\tB\t2\nP3\tC\t3\n");
    assert_eq!(edges(&["A", "B", "C"], &[links, aliases], None), "A-B 900;B-C 500;");
    assert_eq!(edges(&["A", "B", "C"], &[links, aliases], Some(700.0)), "A-B 900;");
    assert_eq!(
        edges(&["A", "B", "C"], &[("export", "#node1\tnode2\tcombined_score\nA\tB\t0.9\nA\tC\t0.2\n")], None),
        "A-B 0.9;"
    );
}

#[test]
fn a_gene_network_links_the_features_of_its_genes() {
    let genes = ("genes", "probe,gene\ncg1,A\ncg2,A\ncg3,B;C\ncg4,D\n");
    let found = edges(&["cg1", "cg2", "cg3", "cg4"], &[("edges", "A,B,2\nD,E,8\n"), genes], None);
    assert_eq!(found, "cg1-cg2 1;cg1-cg3 0.5;cg2-cg3 0.5;");
}
