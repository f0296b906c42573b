//! Where libtorch is: the folder that `LIBTORCH` names, or a copy installed from the pinned wheels.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crate::Result;

pub const VERSION: &str = "2.11.0";

/// The folder that holds libtorch's `include` and `lib`.
pub fn locate(home: &Path) -> Result<PathBuf> {
    println!("cargo::rerun-if-env-changed=LIBTORCH");
    match env::var_os("LIBTORCH").filter(|folder| !folder.is_empty()) {
        Some(folder) => check(Path::new(&folder)),
        None => install(home),
    }
}

fn check(folder: &Path) -> Result<PathBuf> {
    let header = fs::read_to_string(folder.join("include/torch/headeronly/version.h")).unwrap_or_default();
    if folder.is_absolute() && header.contains(&format!("\"{VERSION}\"")) && folder.join("lib/libtorch_cpu.so").exists()
    {
        return Ok(folder.to_owned());
    }
    Err(format!(
        "LIBTORCH={} is not libtorch {VERSION}. Give the absolute path of the folder that holds its include/ and \
         lib/, such as site-packages/torch, or unset LIBTORCH to have it downloaded.",
        folder.display()
    )
    .into())
}

fn install(home: &Path) -> Result<PathBuf> {
    let flavour = if env::var_os("CARGO_FEATURE_CUDA").is_some() { "cuda" } else { "cpu" };
    let root = home.join(format!("libtorch-{VERSION}-{flavour}"));
    if root.exists() {
        return Ok(root.join("torch"));
    }
    let cure = format!("or set LIBTORCH to an existing libtorch {VERSION}");
    if env::var("TARGET")? != "x86_64-unknown-linux-gnu" {
        return Err(format!("libtorch is downloaded for Linux on x86-64 only. Build there, {cure}.").into());
    }
    let succeeds = |command: &mut Command| command.stdout(Stdio::null()).status().is_ok_and(|status| status.success());
    if !succeeds(Command::new("python3").args(["-m", "pip", "--version"])) {
        return Err(format!("`python3 -m pip` does not run, and it downloads libtorch. Install pip, {cure}.").into());
    }
    if !succeeds(Command::new("python3").args(["build/fetch.py", flavour]).arg(&root)) {
        return Err(
            format!("libtorch could not be installed (see above). Check the network and the disk, {cure}.").into()
        );
    }
    Ok(root.join("torch"))
}
