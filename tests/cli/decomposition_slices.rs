//! `jive` and `factor` on workers, and streamed from a packed cohort.

use rustix::process::Signal;

use crate::support::{
    Lab,
    process::{free_port, signal},
    until,
};

const F64: &str = "--set precision=f64";
const RANKS: &str = "--rank joint=2 --rank view1=2 --rank view2=1";

fn assert_same_tables(lab: &Lab, run: &str, other: &str) {
    for name in ["scores.tsv", "loadings.tsv", "variance.tsv"] {
        lab.assert_close(&format!("{run}/{name}"), &format!("{other}/{name}"), 1e-9);
    }
    // The tests are made in f32.
    if lab.path(run).join("rank_tests.tsv").exists() {
        lab.assert_close(&format!("{run}/rank_tests.tsv"), &format!("{other}/rank_tests.tsv"), 1e-5);
    }
}

#[test]
fn workers_and_streaming_give_the_tables_of_one_process() {
    let lab = Lab::simulated("--samples 60 --features 150,40,20 --missing-views 0.1 --missing-cells 0.02 --noise 1");
    // Counts need each sample's depth from all slices, and the exclusions leave the first slice nothing.
    lab.edit("view1.tsv", |rows| {
        let count =
            |cell: &String| cell.parse().ok().map(|value: f64| (20.0 * (value / 2.0).exp()).round().to_string());
        rows[1..].iter_mut().flat_map(|row| &mut row[1..]).for_each(|cell| *cell = count(cell).unwrap_or_default());
    });
    let mut names = lab.table("view1.tsv").swap_remove(0).split_off(1);
    names.sort();
    let excluded = serde_json::to_string(&names[..80]).unwrap();
    let views = format!(
        "--set views.view1.transform=counts --set views.view1.exclude={excluded} --set views.view2.transform=rank \
         --set views.view2.top_variance=30 --set views.view3.transform=rank"
    );
    lab.run("pack study.toml --out packed");
    let commands = [
        "jive --factorial --permutations 20".into(),
        format!("jive {RANKS} --rank view3=1 --original --sparse"),
        "factor --rank 3 --smoothing 1".into(),
        "factor --method nmf --rank 2 --l1 0.05 --l2 0.1".into(),
    ];
    for (number, command) in commands.iter().enumerate() {
        let run = |name: &str, flags: &str| {
            let out = format!("{name}{number}");
            let mut process = lab.start(&format!("{command} {flags} {views} {F64} --out {out}"));
            assert_eq!(process.wait(), Some(0), "{}", process.log());
            assert_eq!(process.log().contains("; streamed"), flags.contains("always"));
            out
        };
        let one = run("one", "study.toml");
        let streamed = "packed/study.toml --set data.streaming=always";
        assert_same_tables(&lab, &one, &run("streamed", streamed));
        let flags = if number % 2 == 0 { "study.toml --workers 4".into() } else { format!("{streamed} --workers 3") };
        assert_same_tables(&lab, &one, &run("workers", &flags));
    }
    assert_eq!(lab.summary("workers0")["layout"]["workers"].as_array().unwrap().len(), 4);
    for run in ["one2", "workers2"] {
        lab.run(&format!("predict {run} --view view1=view1.tsv --view view2=view2.tsv --out {run}_again"));
    }
    lab.assert_close("one2_again/scores.tsv", "workers2_again/scores.tsv", 1e-5);
}

#[test]
fn a_streamed_cohort_has_its_matrices_and_its_horizontal_form() {
    let lab = Lab::new();
    for (name, streaming) in [("held", "never"), ("streamed", "always")] {
        let flags = format!("study.toml {F64} --set data.streaming={streaming}");
        lab.run(&format!("jive {flags} {RANKS} --matrices --out {name}"));
        lab.run(&format!("jive {flags} --horizontal class --rank joint=1 --permutations 20 --out {name}_groups"));
    }
    lab.assert_close("held/matrices/view1_residual.tsv", "streamed/matrices/view1_residual.tsv", 1e-9);
    assert_same_tables(&lab, "held_groups", "streamed_groups");
}

#[test]
fn workers_can_be_started_separately() {
    let lab = Lab::simulated("--samples 40 --features 120,20 --missing-views 0 --noise 1");
    lab.run("credentials --out keys");
    let (study, port) = (format!("study.toml {F64}"), free_port());
    let worker = |rank| format!("worker {study} --credentials keys --rank {rank} --coordinator 127.0.0.1:{port}");
    let workers = [0, 1].map(|rank| lab.start(&worker(rank)));
    lab.run(&format!("jive {study} {RANKS} --workers 2 --listen 127.0.0.1:{port} --credentials keys --out workers"));
    workers.into_iter().for_each(|mut worker| assert_eq!(worker.wait(), Some(0), "{}", worker.log()));
    lab.run(&format!("jive {study} {RANKS} --out one"));
    assert_same_tables(&lab, "one", "workers");
}

#[test]
fn a_lost_worker_restarts_the_decomposition() {
    let lab = Lab::simulated("--samples 60 --features 200,80 --missing-views 0 --noise 1");
    let command = format!("jive study.toml {F64} --permutations 1000");
    let mut process = lab.start(&format!("{command} --workers 2 --out workers"));
    until("the layout", || process.log().contains("layout of 2 workers").then_some(()));
    let (worker, _) = process.children().into_iter().find(|(_, line)| line.contains("--rank 1")).unwrap();
    signal(worker, Signal::KILL);
    assert_eq!(process.wait(), Some(0), "{}", process.log());
    assert!(process.log().contains("the decomposition will start again"), "{}", process.log());
    lab.run(&format!("{command} --out one"));
    assert_same_tables(&lab, "one", "workers");
}

#[test]
fn mistakes_with_workers_say_why() {
    let lab = Lab::new();
    let cases = [
        ("jive study.toml --horizontal class", "--horizontal needs whole views in one process"),
        ("jive study.toml --matrices", "--matrices needs whole views in one process"),
        ("jive study.toml --listen 127.0.0.1:0", "--credentials"),
        ("jive study.toml --rank view2=26", "at most 25"),
        ("factor study.toml --rank 2 --method nmf", "negative values"),
    ];
    for (line, cause) in cases {
        assert!(lab.refusal(&format!("{line} --workers 2 --out run")).contains(cause), "{line}");
    }
}
