//! A study file.

use std::{fs, io::Read, path::Path};

use polyome_mae::{Error, Result};
use toml::{Table, Value};

const MOST_BYTES: u64 = 64 << 20;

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
    let read = file.and_then(|file| file.take(MOST_BYTES + 1).read_to_string(&mut text));
    if read.map_err(|error| refuse(format!("{error}. Give a study's TOML file")))? as u64 > MOST_BYTES {
        return Err(refuse(format!("a study file can have at most {} MiB", MOST_BYTES >> 20)));
    }
    let table = text.parse::<Table>().map_err(|error| {
        let line = error.span().map_or(1, |span| text[..span.start].split('\n').count());
        refuse(format!("line {line} is not TOML: {}", error.message()))
    });
    table.map(Value::Table)
}
