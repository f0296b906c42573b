//! From the `device` setting to a device, with the reason for the choice.

use std::{ffi::CStr, fmt};

use serde::{Deserialize, Serialize};
use tch::{Cuda, Device};

/// `auto`, `cpu`, `cuda` or `cuda:N`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum DeviceRequest {
    #[default]
    Auto,
    Cpu,
    Cuda(Option<usize>),
}

#[derive(Debug, thiserror::Error)]
#[error("device={request} cannot be used: {reason}. Set device=cpu to run without a GPU")]
pub struct DeviceError {
    request: String,
    reason: String,
}

#[derive(Clone, Debug)]
pub struct ChosenDevice {
    pub device: Device,
    /// Why `auto` took no GPU.
    reason: Option<String>,
}

impl DeviceRequest {
    /// Processes on one machine spread over its GPUs by their `rank`.
    pub fn choose(self, rank: usize) -> Result<ChosenDevice, DeviceError> {
        let chosen = |device, reason| Ok(ChosenDevice { device, reason });
        let refuse = |reason| Err(DeviceError { request: self.into(), reason });
        if self == Self::Cpu {
            return chosen(Device::Cpu, None);
        }
        match (self, count_gpus()) {
            (Self::Auto, Err(reason)) => chosen(Device::Cpu, Some(reason)),
            (_, Err(reason)) => refuse(reason),
            (Self::Cuda(Some(index)), Ok(count)) if index < count => chosen(Device::Cuda(index), None),
            (Self::Cuda(Some(_)), Ok(count)) => refuse(format!("this machine has {count} GPUs, numbered from 0")),
            (_, Ok(count)) => chosen(Device::Cuda(rank % count), None),
        }
    }
}

fn count_gpus() -> Result<usize, String> {
    // libtorch remembers its first answer about CUDA, so the library has to be loaded before any query.
    // SAFETY: the name is a C string, and dlerror's message is copied at once.
    let failure = unsafe {
        let library = libc::dlopen(c"libtorch_cuda.so".as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL);
        library.is_null().then(|| CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned())
    };
    match failure {
        Some(message) if message.starts_with("libtorch_cuda.so: cannot open") => {
            Err("this is the CPU build; install with --features cuda for GPUs".into())
        }
        Some(message) => Err(format!("libtorch's CUDA library does not load ({message})")),
        None if Cuda::is_available() => Ok(Cuda::device_count() as usize),
        None => Err("no NVIDIA GPU with a driver for CUDA 13 was found".into()),
    }
}

impl ChosenDevice {
    /// `cpu` or `cuda:N`.
    pub fn name(&self) -> String {
        match self.device {
            Device::Cuda(index) => DeviceRequest::Cuda(Some(index)).into(),
            _ => DeviceRequest::Cpu.into(),
        }
    }
}

impl fmt::Display for ChosenDevice {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match &self.reason {
            Some(reason) => write!(formatter, "{} ({reason})", self.name()),
            None => formatter.write_str(&self.name()),
        }
    }
}

impl TryFrom<String> for DeviceRequest {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "cuda" => Ok(Self::Cuda(None)),
            other => {
                let index = other.strip_prefix("cuda:").and_then(|index| index.parse().ok());
                index.map(|index| Self::Cuda(Some(index))).ok_or("expected auto, cpu, cuda or cuda:N".into())
            }
        }
    }
}

impl From<DeviceRequest> for String {
    fn from(request: DeviceRequest) -> Self {
        match request {
            DeviceRequest::Auto => "auto".into(),
            DeviceRequest::Cpu => "cpu".into(),
            DeviceRequest::Cuda(None) => "cuda".into(),
            DeviceRequest::Cuda(Some(index)) => format!("cuda:{index}"),
        }
    }
}
