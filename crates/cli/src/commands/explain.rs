//! `explain`.

use itertools::Itertools;
use polyome::{Error, Layers, Model, Result, Study, files};

use super::start;
use crate::{
    arguments::Explain,
    console,
    output::{Claim, Command, Output},
    progress::Bars,
};

/// Where the run was placed says nothing about this machine.
const PLACEMENT: [(&str, &str); 3] = [("admin.listen", ""), ("device", "auto"), ("threads", "0")];

/// Where the Python package puts what it hands over from memory.
const HANDED_OVER: &str = "/proc/self/cwd";

pub fn run(arguments: Explain) -> Result<()> {
    let options = arguments.options();
    let Explain { run, destination, view, clinical, mut overrides, .. } = arguments;
    let model = Model::load(&run)?;
    overrides.set.splice(..0, PLACEMENT.map(|(key, value)| (key.into(), value.into())));
    let study =
        Study::resolve(&Layers { file: Some(run.join(files::SETTINGS)), view, clinical, ..overrides.layers() })?;
    refuse_lost_inputs(&study)?;
    let output = Output::open(&destination, Claim::new(Command::Explain, files::of_explain()).reading_study(&study))?;
    let explanation = start(&study, 0, false)?.with_progress(&Bars::new()).explain(&model, &options)?;
    output.save(&explanation)?;
    let findings = explanation.overview.findings().join("\n");
    console::show(format!("\n{findings}\n\nThe tables and report.html are in {}", output.folder.display()));
    output.close()
}

fn refuse_lost_inputs(study: &Study) -> Result<()> {
    let lost = study.data_files().into_iter().filter(|path| !path.exists());
    let names = lost.filter_map(|path| Some(path.strip_prefix(HANDED_OVER).ok()?.display().to_string())).join(", ");
    if names.is_empty() {
        return Ok(());
    }
    let cure = "Give the same data again, with --view, --clinical and --set views.NAME.network=FILE";
    Err(Error::Input(format!("the run had these in memory, and kept no copy: {names}. {cure}")))
}
