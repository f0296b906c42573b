//! The build script of every package that links libtorch: Cargo does not pass link arguments on to dependents.

pub fn main() {
    println!("cargo::rerun-if-env-changed=DEP_POLYOME_TORCH_LINK_ARG");
    println!("cargo::rustc-link-arg={}", argument());
}

pub fn argument() -> String {
    std::env::var("DEP_POLYOME_TORCH_LINK_ARG").expect("polyome-torch is a direct dependency")
}
