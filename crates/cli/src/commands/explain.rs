//! `explain`.

use polyome::{Layers, Model, Result, Study, files};

use super::start;
use crate::{
    arguments::Explain,
    console,
    output::{Claim, Command, Output},
    progress::Bars,
};

/// Where the run was placed says nothing about this machine.
const PLACEMENT: [(&str, &str); 3] = [("admin.listen", ""), ("device", "auto"), ("threads", "0")];

pub fn run(arguments: Explain) -> Result<()> {
    let options = arguments.options();
    let Explain { run, destination, view, clinical, mut overrides, .. } = arguments;
    let model = Model::load(&run)?;
    overrides.set.splice(..0, PLACEMENT.map(|(key, value)| (key.into(), value.into())));
    let study =
        Study::resolve(&Layers { file: Some(run.join(files::SETTINGS)), view, clinical, ..overrides.layers() })?;
    let output = Output::open(&destination, Claim::new(Command::Explain, files::of_explain()).reading_study(&study))?;
    let explanation = start(&study, 0, false)?.with_progress(&Bars::new()).explain(&model, &options)?;
    output.save(&explanation)?;
    let findings = explanation.overview.findings().join("\n");
    console::show(format!("\n{findings}\n\nThe tables and report.html are in {}", output.folder.display()));
    output.close()
}
