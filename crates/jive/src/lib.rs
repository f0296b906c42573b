//! Joint and Individual Variation Explained, and the low-rank factorizations of one matrix.
//!
//! Views `X_i` share their rows. A [`Part`] is a set of views with a rank: all views for the joint part, one for an
//! individual part, and any others in factorial JIVE. With scores `Q_b` for part `b`, the fit is
//! `X_i = sum of Q_b L_ib' over the parts that have view i, + R_i`. PCA is the case of one part, and horizontal JIVE
//! that of transposed groups of samples.
//!
//! The methods reach the data only through [`Views`], whose operations are sums or concatenations over slices of a
//! view's features. A [`Slice`] may be in memory, streamed from its file, or in another process.
//!
//! ```
//! use polyome_jive::{Jive, Part, SlicedViews};
//! use tch::{Tensor, kind::DOUBLE_CPU};
//!
//! let shared = Tensor::arange(30, DOUBLE_CPU).sin().view([30, 1]);
//! let view = |features| &shared * Tensor::arange(features, DOUBLE_CPU);
//! let (mut views, _) = SlicedViews::of_matrices(vec![view(4), view(7)]).centred()?;
//! let fit = Jive::default().fit(&mut views, &[Part { views: vec![0, 1], rank: 1 }])?;
//! assert!(fit.converged && fit.shares(&mut views)?[0].residual < 1e-12);
//! # Ok::<(), polyome_cohort::Error>(())
//! ```

mod algebra;
mod blocks;
mod dense;
mod factorial;
mod fit;
mod krylov;
mod leverage;
mod nmf;
mod operation;
mod penalty;
mod permutations;
mod projection;
mod ranks;
mod remainders;
mod saved;
mod shares;
mod shuffle;
mod slice;
mod solver;
mod views;

pub use blocks::{Blocks, JOINT, PartKind};
pub use dense::{DenseView, Reader};
pub use fit::{Fit, Jive, Part};
pub use leverage::{LoneSample, lone_samples};
pub use nmf::Nmf;
pub use operation::{Origin, Request};
pub use penalty::{Penalty, Smoothing};
pub use projection::Projection;
pub use ranks::{RankSearch, RankTest};
pub use saved::{Projector, ProjectorSchema};
pub use shares::Shares;
pub use slice::Slice;
pub use views::{Scaling, SlicedViews, Slices, Summary, Views};
