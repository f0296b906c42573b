//! Joint and Individual Variation Explained, and the low-rank factorizations of one matrix.
//!
//! Views `X_i` share their rows. A [`Part`] is a set of views with a rank: all views for the joint part, one for an
//! individual part, and any others in factorial JIVE. With scores `Q_b` for part `b`, the fit is
//! `X_i = sum of Q_b L_ib' over the parts that have view i, + R_i`. PCA is the case of one part, and horizontal JIVE
//! that of transposed groups of samples.
//!
//! ```
//! use polyome_jive::{Data, Jive, Part};
//! use tch::{Tensor, kind::DOUBLE_CPU};
//!
//! let shared = Tensor::arange(30, DOUBLE_CPU).sin().view([30, 1]);
//! let view = |features| Data::new(&shared * Tensor::arange(features, DOUBLE_CPU), true).0;
//! let mut views = [view(4), view(7)];
//! let fit = Jive::default().fit(&mut views, &[Part { views: vec![0, 1], rank: 1 }]);
//! assert!(fit.converged && fit.shares(&views[0], 0).residual < 1e-12);
//! ```

mod algebra;
mod blocks;
mod data;
mod dense;
mod factorial;
mod fit;
mod increments;
mod krylov;
mod leverage;
mod nmf;
mod penalty;
mod permutations;
mod projection;
mod ranks;
mod saved;
mod solver;

pub use blocks::{Blocks, JOINT, PartKind};
pub use data::{Data, Scaling};
pub use dense::{DenseView, dense_matrix};
pub use fit::{Fit, Jive, Part, Shares};
pub use leverage::{LoneSample, lone_samples};
pub use nmf::Nmf;
pub use penalty::{Penalty, Smoothing};
pub use projection::Projection;
pub use ranks::{RankSearch, RankTest};
pub use saved::{Projector, ProjectorSchema};
