//! Compiles tch's C++ glue and our shim.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{Result, libtorch::VERSION};

const SHIM: &str = "src/shim.cpp";

pub fn require_compiler() -> Result<()> {
    let compiler = cc::Build::new().cpp(true).try_get_compiler();
    match compiler.map(|compiler| compiler.to_command().arg("--version").output()) {
        Ok(Ok(output)) if output.status.success() => Ok(()),
        _ => Err("no C++ compiler was found. Install g++, or name one in CXX.".into()),
    }
}

pub fn link(torch: &Path, home: &Path) -> Result<()> {
    println!("cargo::rerun-if-changed={SHIM}");
    println!("cargo::rustc-link-search=native={}", env::var("OUT_DIR")?);
    let shim = format!("shim-{:016x}", xxhash_rust::xxh3::xxh3_64(&fs::read(SHIM)?));
    link_archive(&shim, torch, home, || Ok(vec![SHIM.into()]))?;
    link_archive("tch-0.24.0", torch, home, tch_sources)
}

/// The glue takes a minute to compile, so all profiles and checkouts on a machine share one archive.
fn link_archive(name: &str, torch: &Path, home: &Path, sources: impl Fn() -> Result<Vec<PathBuf>>) -> Result<()> {
    let file = format!("lib{name}.a");
    let shared = home.join(format!("glue-{VERSION}-{}", env::var("TARGET")?)).join(&file);
    let built = PathBuf::from(env::var("OUT_DIR")?).join(&file);
    if shared.exists() {
        fs::copy(&shared, &built)?;
    } else {
        let mut build = cc::Build::new();
        build.cpp(true).std("c++17").warnings(false).debug(false).opt_level(1).cargo_metadata(false);
        build.define("GLOG_USE_GLOG_EXPORT", None);
        build.include(torch.join("include")).include(torch.join("include/torch/csrc/api/include"));
        build.files(sources()?).try_compile(name)?;
        fs::create_dir_all(shared.parent().unwrap_or(home))?;
        fs::copy(&built, shared.with_extension("partial"))?;
        fs::rename(shared.with_extension("partial"), &shared)?;
    }
    // Whole, because torch-sys refers to it and may come later on the link line.
    println!("cargo::rustc-link-lib=static:+whole-archive={name}");
    Ok(())
}

fn tch_sources() -> Result<Vec<PathBuf>> {
    let output = Command::new(env::var("CARGO")?)
        .args(["metadata", "--format-version=1", "--filter-platform", &env::var("TARGET")?])
        .output()?;
    if !output.status.success() {
        return Err(format!("cargo metadata failed: {}", String::from_utf8_lossy(&output.stderr)).into());
    }
    let metadata: serde_json::Value = serde_json::from_slice(&output.stdout)?;
    let packages = metadata["packages"].as_array().into_iter().flatten();
    let manifest = packages.filter(|package| package["name"] == "torch-sys").find_map(|p| p["manifest_path"].as_str());
    let folder = Path::new(manifest.ok_or("cargo metadata does not list torch-sys")?).with_file_name("libtch");
    Ok(vec![folder.join("torch_api.cpp"), folder.join("torch_api_generated.cpp")])
}
