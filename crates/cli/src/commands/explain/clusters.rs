//! The clusters, and how they differ in the clinical columns.

use itertools::Itertools;
use polyome_cohort::{Column, Form, Value};
use polyome_evaluate::patients::{Association, Clustering, Neighbours, Patients, adjust_for_many, associate};
use polyome_mae::{Error, Result};
use polyome_report::{Figure, Panel, thinned};
use polyome_torch::{Precision, to_vec};
use serde_json::json;

use super::{Findings, Run};
use crate::{
    output::TableWriter,
    report::{p_value, performance::survival_curves, principal_axes},
};

pub const NAMES: [&str; 2] = ["clusters.tsv", "associations.tsv"];
const SECTION: &str = "Clusters";
const HEATMAP_SAMPLES: usize = 250;
const SHOWN_COLUMNS: usize = 15;
const SHOWN_CURVES: usize = 2;
/// Under this, clusters do not recur well enough to be trusted.
const STABLE: f64 = 0.7;

pub fn add(run: &Run, patients: &Patients, neighbours: &Neighbours, findings: &mut Findings) -> Result<()> {
    let (ids, given) = (&run.backdrop.ids, run.arguments.clusters.map(|count| count as usize));
    if given.is_some_and(|count| count > ids.len()) {
        return Err(Error::Input(format!("--clusters can be at most {}, the number of samples", ids.len())));
    }
    let Clustering { labels, silhouettes, stability, recurrence } =
        Clustering::find(patients, neighbours, given, run.seed);
    let mut table = TableWriter::create(&findings.folder.join(NAMES[0]), &["sample", "cluster"], Precision::F32)?;
    ids.iter().zip(&labels).try_for_each(|(id, label)| table.row(&[id, &(label + 1).to_string()], []))?;
    table.finish()?;

    let sizes =
        (0..recurrence.len()).map(|cluster| labels.iter().filter(|&&label| label == cluster).count()).collect_vec();
    let by_count: serde_json::Map<_, _> =
        silhouettes.iter().map(|(count, silhouette)| (count.to_string(), json!(silhouette))).collect();
    findings.summary["clusters"] = json!({"count": sizes.len(), "sizes": sizes, "stability": stability, "recurrence": recurrence, "silhouettes": by_count});
    let report = &mut findings.report;
    let verdict = if stability < STABLE { "which recur poorly" } else { "which recur" };
    report.findings.push(format!(
        "The samples fall into {} clusters ({}), {verdict} in subsamples: adjusted Rand index {stability:.2}.",
        sizes.len(),
        sizes.iter().format(", ")
    ));
    report.methods += &format!(
        " Each sample was linked to its {} nearest by the mean signed cosine of the centred embeddings. Spectral clusters \
         of that graph were found, their number chosen by silhouette unless it was given, and found again in ten subsamples of 80%.",
        run.arguments.neighbours
    );

    let names = (1..=sizes.len()).map(|number| format!("cluster {number}")).collect_vec();
    let values = labels.iter().map(|&label| Some(Value::Class(label))).collect();
    let column =
        Column { name: "cluster".into(), form: Form::Class { classes: names.clone(), shares: vec![] }, values };
    run.backdrop.add_points(
        report,
        SECTION,
        "Principal components of the fused embedding.",
        &principal_axes(&run.prediction.embeddings),
        &[column],
    );
    let rows =
        thinned(&(0..ids.len() as i64).sorted_by_key(|&row| labels[row as usize]).collect_vec(), HEATMAP_SAMPLES);
    let shown =
        rows.iter().map(|&row| format!("{} ({})", ids[row as usize], names[labels[row as usize]])).collect_vec();
    let panel = Panel { title: String::new(), cells: patients.matrix(&rows).unbind(0).iter().map(to_vec).collect() };
    let figure = Figure::heatmaps(&[panel], [&shown, &shown], ["samples, by cluster"; 2], 1.0);
    report.figure(SECTION, format!("The fused signed similarity among {} samples.", rows.len()), figure);
    add_associations(run, &labels, &names, findings)
}

fn add_associations(
    run: &Run,
    labels: &[usize],
    names: &[String],
    Findings { folder, report, summary }: &mut Findings,
) -> Result<()> {
    let known = |column: &Column| {
        labels.iter().zip(&column.values).filter_map(|(&label, value)| Some((label, (*value)?))).collect_vec()
    };
    let tested = run.backdrop.columns.iter().filter_map(|column| Some((column, associate(&known(column))?)));
    let tested = tested.sorted_by(|a, b| a.1.p.total_cmp(&b.1.p)).collect_vec();
    let adjusted = adjust_for_many(&tested.iter().map(|(_, found)| found.p).collect_vec());
    let is_target =
        |column: &Column| run.task.targets.iter().any(|target| target.name.eq_ignore_ascii_case(&column.name));

    let header = ["column", "test", "trained_on", "samples", "statistic", "p", "q"];
    let mut table = TableWriter::create(&folder.join(NAMES[1]), &header, Precision::F64)?;
    let mut shown = vec![header.map(String::from).to_vec()];
    for ((column, Association { test, samples, statistic, p }), q) in tested.iter().zip(&adjusted) {
        let texts = [column.name.as_str(), *test, if is_target(column) { "yes" } else { "no" }, &samples.to_string()]
            .map(String::from);
        table.row(&texts, [*statistic, *p, *q])?;
        shown.push(texts.into_iter().chain([format!("{statistic:.1}"), p_value(*p), p_value(*q)]).collect());
        summary["clusters"]["associations"][&column.name] = json!({"test": test, "p": p, "q": q});
    }
    let untrained = || tested.iter().zip(&adjusted).filter(|((column, _), _)| !is_target(column));
    for ((column, found), _) in
        untrained().filter(|((column, _), _)| matches!(column.form, Form::Survival { .. })).take(SHOWN_CURVES)
    {
        let Form::Survival { time } = &column.form else { continue };
        let groups =
            known(column).into_iter().filter_map(|(label, value)| Some((label, value.survival()?))).into_group_map();
        let figure = survival_curves(
            time,
            &column.name,
            groups.into_iter().sorted_by_key(|group| group.0).map(|(label, known)| (names[label].clone(), known)),
        );
        report.figure(
            SECTION,
            format!("Kaplan-Meier curves of {} by cluster; log-rank p = {}.", column.name, p_value(found.p)),
            figure,
        );
    }
    if !tested.is_empty() {
        let differing = untrained()
            .filter(|(_, q)| **q < 0.05)
            .take(5)
            .map(|((column, found), _)| format!("{} (p = {})", column.name, p_value(found.p)))
            .join(", ");
        report.findings.push(if differing.is_empty() {
            "They differ clearly in no clinical column that the model did not train on.".into()
        } else {
            format!("They differ most in {differing}.")
        });
        shown.truncate(1 + SHOWN_COLUMNS);
        report.table(SECTION, "How the clusters differ in the clinical columns; q allows for testing many. A column that the model trained on, or one that follows from it, differs by construction.", shown);
    }
    table.finish()
}
