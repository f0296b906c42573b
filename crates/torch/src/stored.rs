//! Tensors on disk: a folder with a safetensors file and a manifest that holds its checksum.
//!
//! The manifest is written last and appears atomically, so a folder without one was never complete.

use std::{
    fmt::Display,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::Tensors;

pub const MANIFEST: &str = "manifest.json";
const TENSORS: &str = "weights.safetensors";
/// All that [`Format::save`] leaves in a folder.
pub const FOLDER_FILES: [&str; 2] = [MANIFEST, TENSORS];
pub const PARTIAL: &str = "partial";

pub(crate) type Result<T> = std::result::Result<T, StoreError>;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    /// What is stored is whole, but not what was asked for.
    #[error("{0}")]
    Unusable(String),
    /// A file cannot be read or written, or is damaged.
    #[error("{}: {problem}", path.display())]
    Storage { path: PathBuf, problem: String },
}

impl StoreError {
    pub(crate) fn at<E: Display>(path: &Path) -> impl Fn(E) -> Self {
        move |problem| Self::Storage { path: path.into(), problem: problem.to_string() }
    }
}

#[derive(Clone, Copy)]
pub struct Format {
    pub name: &'static str,
    /// The one that is written. Every earlier one is read too.
    pub version: u32,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    format: String,
    format_version: u32,
    /// XXH3 of the tensors' file, then of `content` as compact JSON with sorted keys.
    checksum: String,
    content: Value,
}

fn checksum(tensors: &[u8], content: &Value) -> String {
    format!("{:016x}", xxh3_64_with_seed(content.to_string().as_bytes(), xxh3_64_with_seed(tensors, 0)))
}

/// Writes a file so that a crash leaves either all of it or what was there before.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let partial = path.with_extension(PARTIAL);
    let write = || -> io::Result<()> {
        let mut file = File::create(&partial)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        fs::rename(&partial, path)?;
        path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())
    };
    write().inspect_err(|_| drop(fs::remove_file(&partial))).map_err(StoreError::at(path))
}

impl Format {
    pub fn save(self, folder: &Path, content: &impl Serialize, tensors: &Tensors) -> Result<()> {
        let content = serde_json::to_value(content).map_err(StoreError::at(folder))?;
        let bytes = tensors.to_safetensors();
        let checksum = checksum(&bytes, &content);
        let manifest = Manifest { format: self.name.into(), format_version: self.version, checksum, content };
        fs::create_dir_all(folder).map_err(StoreError::at(folder))?;
        write_atomically(&folder.join(TENSORS), &bytes)?;
        write_atomically(&folder.join(MANIFEST), &serde_json::to_vec_pretty(&manifest).map_err(StoreError::at(folder))?)
    }

    /// Whether the folder's manifest names this format, in any version.
    pub fn is_in(self, folder: &Path) -> bool {
        self.peek::<Value>(folder).is_some()
    }

    /// Whether the folder has a readable manifest that does not name this format. A damaged one proves nothing.
    pub fn is_ruled_out(self, folder: &Path) -> bool {
        let manifest =
            fs::read(folder.join(MANIFEST)).ok().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        manifest.is_some_and(|manifest| manifest["format"] != self.name)
    }

    /// The manifest's version and content, unchecked.
    pub fn peek<T: DeserializeOwned>(self, folder: &Path) -> Option<(u32, T)> {
        let manifest: Manifest = serde_json::from_slice(&fs::read(folder.join(MANIFEST)).ok()?).ok()?;
        let content = serde_json::from_value(manifest.content).ok().filter(|_| manifest.format == self.name)?;
        Some((manifest.format_version, content))
    }

    /// Damage is a [`StoreError::Storage`]; another format or a later version is [`StoreError::Unusable`].
    pub fn load<T: DeserializeOwned>(self, folder: &Path) -> Result<(T, Tensors)> {
        let read = |name| fs::read(folder.join(name)).map_err(StoreError::at(&folder.join(name)));
        let manifest: Manifest =
            serde_json::from_slice(&read(MANIFEST)?).map_err(StoreError::at(&folder.join(MANIFEST)))?;
        if manifest.format != self.name || !(1..=self.version).contains(&manifest.format_version) {
            let found = format!("{} is a {} of format {}", folder.display(), manifest.format, manifest.format_version);
            return Err(StoreError::Unusable(format!(
                "{found}, and this program reads a {} up to format {}. Upgrade Polyome",
                self.name, self.version
            )));
        }
        let bytes = read(TENSORS)?;
        if checksum(&bytes, &manifest.content) != manifest.checksum {
            return Err(StoreError::at(folder)("it is damaged: the checksum does not match"));
        }
        let content = serde_json::from_value(manifest.content).map_err(StoreError::at(&folder.join(MANIFEST)))?;
        Ok((content, Tensors::from_safetensors(&bytes, &folder.join(TENSORS))?))
    }
}
