//! The folder in which results are made, and their move into place.

use std::{
    fs::{self, DirBuilder, File, Metadata, Permissions},
    io,
    os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt, chown},
    path::{Path, PathBuf},
};

use itertools::Itertools;

use super::{SUMMARY, private};

const GROUP_BITS: u32 = 0o070;

/// It is removed when it is dropped.
pub struct Staging(pub PathBuf);

impl Staging {
    /// Only the owner can enter it, since its files do not have their final permissions yet.
    pub fn new(folder: &Path) -> io::Result<Self> {
        let path = private(folder).join("staging");
        let _ = fs::remove_dir_all(&path);
        DirBuilder::new().mode(0o700).create(&path).map(|()| Self(path))
    }

    /// Each file's path within it, with the summary last.
    pub fn files(&self) -> io::Result<Vec<String>> {
        let mut files = Vec::new();
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.0.join(&folder))? {
                let name = folder.join(entry?.file_name());
                if self.0.join(&name).is_dir() { folders.push(name) } else { files.push(name.display().to_string()) }
            }
        }
        Ok(files.into_iter().sorted().sorted_by_key(|name| name == SUMMARY).collect())
    }

    /// Puts `files` in place of the `displaced` ones. The summary goes first and comes last, so that a folder that has
    /// one is complete.
    pub fn move_into(&self, folder: &Path, files: &[String], displaced: &[String]) -> io::Result<()> {
        let earlier: Vec<_> = displaced.iter().map(|name| fs::metadata(folder.join(name))).try_collect()?;
        for name in files {
            // A file of a new name is as private as the most private of the old ones.
            let own = displaced.iter().position(|other| other == name).map(|index| &earlier[index]);
            let strictest = earlier.iter().min_by_key(|before| (before.mode() & 0o077).count_ones());
            own.or(strictest).map_or(Ok(()), |before| restrict(&self.0.join(name), before))?;
        }
        for name in displaced.iter().filter(|name| *name == SUMMARY || !files.contains(name)) {
            fs::remove_file(folder.join(name))?;
            subfolder(name).inspect(|subfolder| drop(fs::remove_dir(folder.join(subfolder))));
        }
        for name in files {
            subfolder(name).map_or(Ok(()), |subfolder| fs::create_dir_all(folder.join(subfolder)))?;
            fs::rename(self.0.join(name), folder.join(name))?;
        }
        let folders = files.iter().filter_map(|name| subfolder(name)).dedup().map(|subfolder| folder.join(subfolder));
        folders.chain([folder.into()]).try_for_each(|folder| File::open(folder)?.sync_all())
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}

fn subfolder(name: &str) -> Option<&str> {
    name.rsplit_once('/').map(|(subfolder, _)| subfolder)
}

/// Lets nobody read the new file who could not read the one `before`.
fn restrict(path: &Path, before: &Metadata) -> io::Result<()> {
    let now = fs::metadata(path)?;
    let has_group = now.gid() == before.gid() || chown(path, None, Some(before.gid())).is_ok();
    let mode = now.mode() & before.mode() & if has_group { !0 } else { !GROUP_BITS };
    if mode == now.mode() { Ok(()) } else { fs::set_permissions(path, Permissions::from_mode(mode)) }
}
