//! `factor`: PCA or NMF of the views side by side.

mod page;

use itertools::Itertools;
use polyome_cohort::Transform;
use polyome_jive::{Data, Jive, Nmf, Part, Penalty, Projection, Smoothing};
use polyome_mae::{Error, Result};
use polyome_torch::{Compute, Precision};
use serde_json::json;
use tch::Tensor;

use crate::{
    arguments::{Factor, Method},
    console,
    decomposition::{
        self, Dense, DenseView,
        model::Projector,
        tables::{LOADINGS, VARIANCE, write_variance},
    },
    output::{Command, Labels, MODEL, Output, SCORES, write_summary},
    report,
    settings::Settings,
};
use page::Page;

pub fn run(arguments: &Factor) -> Result<()> {
    let (settings, rank, is_pca) =
        (Settings::resolve_study(&arguments.study)?, arguments.rank as usize, arguments.method == Method::Pca);
    let output = Output::open(&arguments.destination, decomposition::claim(Command::Factor, &[], &settings))?;
    let device = settings.start_process(0, false)?;
    let Dense { samples, views, mut matrices, sizes, backdrop, coverage, .. } = Dense::read(&settings, device.device)?;
    // Normal scores have no zero of their own, so for NMF they count from each feature's lowest.
    for (view, matrix) in views.iter().zip(&mut matrices) {
        if !is_pca && view.preprocessing.transformer.transform == Transform::Rank {
            *matrix -= matrix.nan_to_num(f64::from(f32::MAX), None, None).amin(0, true);
        }
    }
    if let Some((view, _)) =
        views.iter().zip(&matrices).find(|(_, matrix)| !is_pca && matrix.lt(0.0).any().int64_value(&[]) == 1)
    {
        return Err(Error::Input(format!(
            "view {} has negative values, which NMF cannot fit. Use --method pca",
            view.name
        )));
    }
    let (mut data, scalings): (Vec<_>, Vec<_>) = matrices.into_iter().map(|matrix| Data::new(matrix, is_pca)).unzip();
    let parts = [Part { views: (0..views.len()).collect(), rank }];
    if let (room, needed) = Jive::default().room(&data, &parts)
        && needed > room
    {
        return Err(Error::Input(format!("--rank can be at most {room} for this data")));
    }
    let penalties = penalties(arguments, &views, &Compute::new(device.device, Precision::F64))?;
    let is_penalised = arguments.l1 + arguments.l2 + arguments.smoothing > 0.0;
    let fit = match arguments.method {
        Method::Pca => {
            Jive { penalties: if is_penalised { penalties } else { vec![] }, ..Jive::default() }.fit(&mut data, &parts)
        }
        Method::Nmf => Nmf { rank, penalties, seed: settings.seed }.fit(&mut data),
    };

    // As is usual, the loadings get length 1 and the scores the data's units.
    let loadings = Tensor::cat(
        &fit.loadings.iter().zip(&scalings).map(|(loadings, scaling)| loadings * scaling.scale).collect_vec(),
        0,
    );
    let lengths = loadings.norm_scalaropt_dim(2, 0, false);
    let shares = data.iter().enumerate().map(|(index, data)| fit.shares(data, index)).collect_vec();
    let (names, components) = (
        views.iter().map(|view| view.name.clone()).collect_vec(),
        (1..=rank).map(|number| format!("factor_{number}")).collect_vec(),
    );
    let options = json!({"l1": arguments.l1, "l2": arguments.l2, "smoothing": arguments.smoothing});
    let mut summary = json!({"views": sizes, "method": if is_pca { "pca" } else { "nmf" }, "rank": rank, "options": options, "converged": fit.converged, "device": device.name()});
    for (name, shares) in names.iter().zip(&shares) {
        summary["variance"][name] = json!({"explained": 1.0 - shares.residual, "residual": shares.residual});
    }
    console::warn_unless_converged(fit.converged);
    let (scores, loadings) = (&fit.scores * &lengths, &loadings / lengths.clamp_min(f64::MIN_POSITIVE));
    decomposition::warn_of_lone_samples(&components, &scores, &samples);
    let mut report = Page { arguments, views: &views, components: &components, backdrop: &backdrop }.report(
        &shares,
        &scores,
        &Tensor::cat(&fit.loadings, 0),
    );
    let finding = report.findings[0].clone();
    report.methods.insert_str(0, &decomposition::preprocessing_methods(&views));
    output.publish(|folder| {
        coverage.write(folder)?;
        report::write(folder, report, &settings)?;
        Labels::samples(&samples).write(&folder.join(SCORES), &components, &scores, settings.precision)?;
        Labels::features(&views).write(&folder.join(LOADINGS), &components, &loadings, settings.precision)?;
        write_variance(&folder.join(VARIANCE), &names, &components, &shares, settings.precision)?;
        if is_pca {
            Projector::new(components.clone(), &views, &scalings, &Projection::of(&fit, &data), &lengths)
                .save(&folder.join(MODEL))?;
        }
        write_summary(folder, &settings, summary)
    })?;
    console::show(format!("\n{finding}\nScores, loadings and report.html are in {}", output.folder.display()));
    output.close()
}

fn penalties(arguments: &Factor, views: &[DenseView], compute: &Compute) -> Result<Vec<Penalty>> {
    let penalty = |view: &DenseView| {
        let network = view.network.as_ref().filter(|network| arguments.smoothing > 0.0 && network.edge_count() > 0);
        let smoothing = network.map(|network| Smoothing::new(&network.laplacian(), arguments.smoothing, compute));
        // A view has norm 1, so a typical feature has this length.
        Penalty { l1: arguments.l1 / (view.preprocessing.inputs().len() as f64).sqrt(), l2: arguments.l2, smoothing }
    };
    let penalties = views.iter().map(penalty).collect_vec();
    if arguments.smoothing > 0.0 && penalties.iter().all(|penalty| penalty.smoothing.is_none()) {
        return Err(Error::Input("--smoothing needs a network. Add --network NAME=FILE".into()));
    }
    Ok(penalties)
}
