//! Methods other than training, such as JIVE, which use the workers' views but of which the workers know nothing.

use polyome_cohort::ViewSource;
use polyome_torch::Tensors;
use tch::Device;

use crate::{LoadedView, Result, Streaming, Team};

/// Makes a worker's end of a method, for one view.
pub type NewMethod = fn(&ViewSource, Device, Streaming) -> Box<dyn Method>;

/// Only the method's two ends read it.
#[derive(Debug)]
pub struct MethodCall {
    pub message: Vec<u8>,
    pub tensors: Tensors,
}

pub trait Method: Send {
    fn answer(&mut self, call: MethodCall, loaded: &LoadedView, team: &mut Team) -> Result<Tensors>;
}
