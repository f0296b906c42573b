//! The clusters in the report and the summary.

use itertools::Itertools;
use polyome_cohort::{Column, ColumnKind, Value};
use polyome_explain::{Association, Clustering, Patients};
use polyome_report::{Figure, Panel, thinned};
use polyome_torch::to_vec;
use serde_json::{Map, json};

use super::{
    Clusters, ColumnTest, Findings, Run,
    clusters::{TEST_HEADER, known},
};
use crate::pages::{p_value, performance::survival_curves, principal_axes};

const SECTION: &str = "Clusters";
const HEATMAP_SAMPLES: usize = 250;
const SHOWN_COLUMNS: usize = 15;
const SHOWN_CURVES: usize = 2;
const NAMED_COLUMNS: usize = 5;
/// Under this, clusters do not recur well enough to be trusted.
const STABLE: f64 = 0.7;

pub(super) fn describe(clusters: &Clusters, run: &Run, patients: &Patients, findings: &mut Findings) {
    let Clustering { labels, silhouettes, stability, recurrence } = &clusters.clustering;
    let Findings { report, summary } = findings;
    let sizes =
        (0..recurrence.len()).map(|cluster| labels.iter().filter(|&&label| label == cluster).count()).collect_vec();
    let by_count: Map<_, _> =
        silhouettes.iter().map(|(count, silhouette)| (count.to_string(), json!(silhouette))).collect();
    summary["clusters"] = json!({
        "count": sizes.len(),
        "sizes": sizes,
        "stability": stability,
        "recurrence": recurrence,
        "silhouettes": by_count,
    });
    let verdict = if *stability < STABLE { "which recur poorly" } else { "which recur" };
    report.findings.push(format!(
        "The samples fall into {} clusters ({}), {verdict} in subsamples: adjusted Rand index {stability:.2}.",
        sizes.len(),
        sizes.iter().format(", ")
    ));
    report.methods += &format!(
        " Each sample was linked to its {} nearest by the mean signed cosine of the centred embeddings. Spectral clusters \
         of that graph were found, their number chosen by silhouette unless it was given, and found again in ten subsamples of 80%.",
        run.options.neighbours
    );

    let names = (1..=sizes.len()).map(|number| format!("cluster {number}")).collect_vec();
    let values = labels.iter().map(|&label| Some(Value::Class(label))).collect();
    let column =
        Column { name: "cluster".into(), kind: ColumnKind::Class { classes: names.clone(), shares: vec![] }, values };
    let axes = principal_axes(&run.embedded.prediction.embeddings);
    run.annotations.add_points(report, SECTION, "Principal components of the fused embedding.", &axes, &[column]);
    let ids = &run.annotations.ids;
    let rows =
        thinned(&(0..ids.len() as i64).sorted_by_key(|&row| labels[row as usize]).collect_vec(), HEATMAP_SAMPLES);
    let shown =
        rows.iter().map(|&row| format!("{} ({})", ids[row as usize], names[labels[row as usize]])).collect_vec();
    let panel = Panel { title: String::new(), cells: patients.matrix(&rows).unbind(0).iter().map(to_vec).collect() };
    let figure = Figure::heatmaps(&[panel], [&shown, &shown], ["samples, by cluster"; 2], 1.0);
    report.figure(SECTION, format!("The fused signed similarity among {} samples.", rows.len()), figure);
    if !clusters.tests.is_empty() {
        describe_tests(clusters, &names, findings);
    }
}

fn describe_tests(
    Clusters { clustering, tests }: &Clusters,
    names: &[String],
    Findings { report, summary }: &mut Findings,
) {
    for ColumnTest { column, association: Association { test, p, .. }, q, .. } in tests {
        summary["clusters"]["associations"][&column.name] = json!({"test": test, "p": p, "q": q});
    }
    let untrained = || tests.iter().filter(|test| !test.is_trained_on);
    let survivals = untrained().filter_map(|test| match &test.column.kind {
        ColumnKind::Survival { time } => Some((time, test)),
        _ => None,
    });
    for (time, ColumnTest { column, association, .. }) in survivals.take(SHOWN_CURVES) {
        let follow_ups =
            known(clustering, column).into_iter().filter_map(|(label, value)| Some((label, value.survival()?)));
        let groups = follow_ups.into_group_map().into_iter().sorted_by_key(|(label, _)| *label);
        let figure = survival_curves(time, &column.name, groups.map(|(label, own)| (names[label].clone(), own)));
        let caption =
            format!("Kaplan-Meier curves of {} by cluster; log-rank p = {}.", column.name, p_value(association.p));
        report.figure(SECTION, caption, figure);
    }

    let differing = untrained().filter(|test| test.q < 0.05).take(NAMED_COLUMNS);
    let differing =
        differing.map(|test| format!("{} (p = {})", test.column.name, p_value(test.association.p))).join(", ");
    report.findings.push(if differing.is_empty() {
        "They differ clearly in no clinical column that the model did not train on.".into()
    } else {
        format!("They differ most in {differing}.")
    });
    let row = |test: &ColumnTest| {
        let numbers = [format!("{:.1}", test.association.statistic), p_value(test.association.p), p_value(test.q)];
        test.texts().into_iter().chain(numbers).collect()
    };
    let rows = [TEST_HEADER.map(String::from).to_vec()].into_iter().chain(tests.iter().take(SHOWN_COLUMNS).map(row));
    let caption = "How the clusters differ in the clinical columns; q allows for testing many. A column that the model \
                   trained on, or one that follows from it, differs by construction.";
    report.table(SECTION, caption, rows.collect());
}
