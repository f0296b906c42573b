//! Scores for predictions.
//!
//! ```
//! let probabilities = [vec![0.9, 0.1], vec![0.6, 0.4], vec![0.2, 0.8]];
//! let scores = polyome_evaluate::class_scores(&probabilities, &[0, 1, 1]);
//! assert_eq!((scores["accuracy"], scores["auc"]), (2.0 / 3.0, 1.0));
//! ```

mod classes;

pub use classes::{Scores, class_scores, likeliest};
