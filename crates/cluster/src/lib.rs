//! A run across processes: the coordinator and its workers over gRPC, their credentials, and the admin port.
//!
//! [`Coordinator::run`] waits for every rank and gives the training loop its [`polyome_mae::Shards`].
//! When any link breaks, that generation ends: the workers join again, and the loop resumes from its checkpoint.
//!
//! ```
//! use polyome_cluster::{ClusterSettings, Coordinator, Credentials, Roster, Worker};
//! use polyome_cohort::ViewSource;
//! use polyome_mae::{Identity, Streaming, Workers, describe_views};
//!
//! # let folder = tempfile::tempdir()?;
//! let path = folder.path().join("expression.csv");
//! std::fs::write(&path, "sample,EGFR,TP53\np1,0.5,1.0\np2,1.5,2.5\n")?;
//! let (listener, credentials) = (std::net::TcpListener::bind("127.0.0.1:0")?, Credentials::generate());
//! let worker = Worker {
//!     coordinator: listener.local_addr()?.to_string(),
//!     listen: None,
//!     rank: 0,
//!     views: vec![ViewSource::of(path)],
//!     settings: Identity::new(),
//!     device: tch::Device::Cpu,
//!     streaming: Streaming::Auto,
//!     method: None,
//! };
//! let roster = Roster { views: vec!["expression".into()], workers: Workers::ALONE, settings: Identity::new() };
//! let mut coordinator = Coordinator::start(listener, roster, ClusterSettings::default(), credentials.clone())?;
//! let working = std::thread::spawn(move || worker.run(ClusterSettings::default(), credentials));
//!
//! let axes = coordinator.run(|workers| describe_views(workers, 1), || false, "starting again")?;
//! assert_eq!(axes[0].columns.names(), ["EGFR", "TP53"]);
//! coordinator.dismiss(None);
//! working.join().expect("it does not panic")?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod admin;
mod axes;
mod coordinator;
mod credentials;
mod door;
mod handshake;
mod link;
mod mesh;
mod messages;
mod packet;
mod retries;
mod settings;
pub mod shutdown;
mod transport;
mod watchdog;
mod worker;

#[allow(clippy::large_enum_variant, reason = "generated code")]
mod proto {
    tonic::include_proto!("polyome.v1");
}

pub use admin::{serve_admin, set_ready};
pub use coordinator::{Coordinator, Generation};
pub use credentials::Credentials;
pub use handshake::Roster;
pub use retries::Retries;
pub use settings::ClusterSettings;
pub use worker::Worker;

#[cfg(test)]
polyome_torch::tune_process!();
