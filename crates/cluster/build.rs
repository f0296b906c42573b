#[path = "../torch/build/link.rs"]
mod link;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    link::main();
    println!("cargo::rerun-if-changed=../../proto");
    let descriptors = protox::compile(["polyome/v1/cluster.proto"], ["../../proto"])?;
    Ok(tonic_prost_build::configure().bytes(".").boxed(".polyome.v1.Frame.content.message").compile_fds(descriptors)?)
}
