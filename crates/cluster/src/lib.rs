//! A run across processes: the coordinator and its workers over gRPC, their credentials, and the admin port.
//!
//! [`Coordinator::run`] waits for every rank and gives the training loop its [`polyome_mae::Shards`].
//! When any link breaks, that generation ends: the workers join again, and the loop resumes from its checkpoint.

mod admin;
mod coordinator;
mod credentials;
mod handshake;
mod link;
mod messages;
mod packet;
mod replicas;
mod retries;
mod settings;
pub mod shutdown;
mod transport;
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
