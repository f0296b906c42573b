//! Links this package's own programs, and tells its dependents' build scripts how to link theirs.

#[path = "../torch/build/link.rs"]
mod link;

fn main() {
    link::main();
    println!("cargo::metadata=link_arg={}", link::argument());
}
