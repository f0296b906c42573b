//! Tells the linker where libtorch is, as any program that uses the library must.

fn main() {
    let argument = std::env::var("DEP_POLYOME_LINK_ARG").expect("polyome is a direct dependency");
    println!("cargo::rustc-link-arg={argument}");
}
