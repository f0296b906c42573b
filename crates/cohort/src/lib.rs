//! From users' files to an aligned cohort: readers, sample matching, networks, preprocessing and the simulator.
//!
//! ```
//! use polyome_cohort::{Layout, Matrix};
//!
//! # let folder = tempfile::tempdir()?;
//! let path = folder.path().join("expression.csv");
//! std::fs::write(&path, "gene,p2,p1\nTP53,0.5,NA\nEGFR,1.5,2.5\n")?;
//! let matrix = Matrix::read(&path)?;
//! let layout = Layout::settle(&[matrix.axes.clone()], &[None], None)?;
//! let view = matrix.arrange(layout.samples_in[0], &layout.samples, |_| true, None)?;
//! assert_eq!(layout.samples, ["p1", "p2"]);
//! assert_eq!((view.features.as_slice(), view.row(1)), (&["EGFR".into(), "TP53".into()][..], &[1.5, 0.5][..]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod clinical;
mod error;
mod layout;
mod matrix;
mod network;
mod scaling;
pub mod seed;
pub mod simulate;
mod split;
mod target;
mod text;
mod view;

pub use clinical::Clinical;
pub use error::{Error, Result, examples, nearest};
pub use layout::{Axes, Layout, SamplesIn};
pub use matrix::Matrix;
pub use network::{Laplacian, Network};
pub use scaling::Scaling;
pub use split::Split;
pub use target::ClassTarget;
pub use view::View;
