//! Delimited text, as people and programs save it.

mod cell;
mod dialect;
mod records;
mod table;

pub use cell::{Notation, is_missing, number};
pub use records::{Record, Records};
pub use table::{Table, names_samples};
