//! Finds or installs libtorch, compiles the C++ that calls it, and tells Cargo how to link both.

mod glue;
mod libtorch;

use std::{env, error::Error, fs, path::PathBuf, process::ExitCode};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> ExitCode {
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Installed binaries load libtorch from here, so it is not a cache folder, which cleaners empty.
fn home() -> Result<PathBuf> {
    let data = env::var_os("XDG_DATA_HOME").filter(|folder| !folder.is_empty()).map(PathBuf::from);
    let data = data.or_else(|| Some(env::home_dir()?.join(".local/share")));
    Ok(data.ok_or("set HOME or XDG_DATA_HOME: libtorch is installed there")?.join("polyome"))
}

fn build() -> Result<()> {
    glue::require_compiler()?;
    let home = home()?;
    fs::create_dir_all(&home)
        .map_err(|error| format!("cannot create {}: {error}; set XDG_DATA_HOME", home.display()))?;
    let lock = fs::File::create(home.join("lock"))?;
    lock.lock()?;

    let torch = libtorch::locate(&home)?;
    glue::link(&torch, &home)?;
    let libraries = torch.join("lib");
    println!("cargo::rustc-link-search=native={}", libraries.display());
    for library in ["torch_cpu", "c10", "stdc++"] {
        println!("cargo::rustc-link-lib={library}");
    }
    // RUNPATH rather than RPATH, so that LD_LIBRARY_PATH can name another libtorch. Its first folder is where
    // deploy/archive puts libtorch.
    // The exported symbol is explained in src/startup.rs.
    let argument = format!(
        "-Wl,--enable-new-dtags,-rpath,$ORIGIN/../libtorch/torch/lib:{},--export-dynamic-symbol=mkl_serv_intel_cpu_true",
        libraries.display()
    );
    println!("cargo::rustc-link-arg={argument}");
    println!("cargo::metadata=link_arg={argument}");
    println!("cargo::rerun-if-changed=build");
    println!("cargo::rerun-if-changed={}", libraries.join("libc10.so").display());
    Ok(())
}
