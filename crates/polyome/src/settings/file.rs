//! A study file.

use std::{
    fs,
    io::Read,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use polyome_cohort::StudyFiles;
use polyome_mae::{Error, Result};
use toml::{Table, Value};

const MOST_BYTES: u64 = 64 << 20;

/// The settings of a file or folder that holds a whole study.
fn as_settings(StudyFiles { views, clinical, unused }: StudyFiles) -> Value {
    if !unused.is_empty() {
        let names = unused.iter().filter_map(|path| path.file_name()).map(|name| name.display()).join(", ");
        tracing::info!("the study's other files are not read, unless --view names them: {names}");
    }
    let text = |path: &PathBuf| Value::from(path.to_string_lossy().as_ref());
    let view = |(name, file): (String, PathBuf)| (name, Value::Table(Table::from_iter([("file".into(), text(&file))])));
    let views = views.into_iter().map(view).collect();
    let clinical = clinical.iter().map(text).collect();
    Value::Table(Table::from_iter([("views".into(), Value::Table(views)), ("clinical".into(), Value::Array(clinical))]))
}

pub fn read(path: &Path) -> Result<Value> {
    if let Some(study) = StudyFiles::find(&std::path::absolute(path).unwrap_or(path.into()))? {
        return Ok(as_settings(study));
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
