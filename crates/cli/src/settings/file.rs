//! A study file.

use std::{fs, io::Read, path::Path};

use polyome_mae::{Error, Result};
use toml::{Table, Value};

/// A MuData file is a whole study: each modality is a view, and its `obs` the clinical table.
fn mudata_study(path: &Path) -> Result<Value> {
    let file = Value::from(path.file_name().unwrap_or_default().to_string_lossy().as_ref());
    let view = |name| (name, Value::Table(Table::from_iter([("file".into(), file.clone())])));
    let views = polyome_cohort::modalities(path)?.into_iter().map(view).collect();
    Ok(Value::Table(Table::from_iter([("views".into(), Value::Table(views)), ("clinical".into(), file)])))
}

pub fn read(path: &Path) -> Result<Value> {
    if path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("h5mu")) {
        return mudata_study(path);
    }
    let refuse = |problem: String| Error::Input(format!("{}: {}", path.display(), problem.trim_end()));
    let mut text = String::new();
    let file = fs::File::open(path).map(encoding_rs_io::DecodeReaderBytes::new);
    file.and_then(|file| file.take(1 << 20).read_to_string(&mut text))
        .map_err(|error| refuse(format!("{error}. Give a study's TOML file")))?;
    let table = text.parse::<Table>().map_err(|error| {
        let line = error.span().map_or(1, |span| text[..span.start].split('\n').count());
        refuse(format!("line {line} is not TOML: {}", error.message()))
    });
    table.map(Value::Table)
}
