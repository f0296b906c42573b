//! From users' files or arrays to an aligned cohort: readers, sample matching, networks, preprocessing, the packed
//! store and the simulator.
//!
//! ```
//! use polyome_cohort::{Layout, Matrix, Values, View, ViewSource};
//!
//! # let folder = tempfile::tempdir()?;
//! let path = folder.path().join("expression.csv");
//! std::fs::write(&path, "gene,p2,p1\nTP53,0.5,NA\nEGFR,1.5,2.5\n")?;
//! let source = ViewSource::of(path);
//! let matrix = Matrix::read(&source, Values::in_memory())?;
//! let layout = Layout::settle(&[matrix.axes.clone()], None)?;
//! let places = [Some(1), Some(0)];
//! let view = View::new(matrix.tidy(&layout.selections[0])?, &places, None, &source)?;
//! assert_eq!(layout.samples, ["p1", "p2"]);
//! assert_eq!(view.features, ["EGFR", "TP53"]);
//! assert_eq!(*view.row(1), [1.5, 0.5]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod axes;
mod cells;
mod clinical;
mod column;
mod dataset;
mod error;
mod event;
mod formats;
mod group;
mod ids;
mod layout;
pub mod limits;
mod matching;
mod matrix;
mod network;
mod note;
mod peers;
mod preprocess;
pub mod seed;
pub mod simulate;
mod sketch;
mod source;
mod sparse;
mod split;
mod survey;
mod task;
mod text;
mod values;
mod view;
mod words;

pub use axes::{Axes, Axis, AxisSelection, Naming, SamplesIn, Selection};
pub use cells::SparseRow;
pub use clinical::{Clinical, ClinicalTable};
pub use column::{Column, ColumnKind, Reading, Value, read_labels};
pub use dataset::{Array, Dataset, Input, Table};
pub use error::{Error, Result, Topic, examples, nearest};
pub use event::Survival;
pub use formats::{StudyFiles, is_reading_guarded};
pub use group::{Groups, Suspect};
pub use ids::{is_barcode, patient_of};
pub use layout::{Layout, Notes};
pub use matching::FeatureMatcher;
pub use matrix::Matrix;
pub use network::{EdgeSampler, GeneShares, Laplacian, Network, NetworkSize, read_links};
pub use note::Note;
pub use peers::{Alone, Peers};
pub use preprocess::{
    CLIP, Choices, Comparison, FeatureStatistics, FeatureStatus, Mismatch, Preprocessing, SparseScores, StoredWith,
};
pub use sketch::Sketch;
pub use source::{Scale, Transform, ViewSchema, ViewSource, Zeros};
pub use sparse::SparseRows;
pub use split::Split;
pub use survey::survey;
pub use task::{Task, TaskColumns};
pub use values::Values;
pub use view::{View, repeated_features};
