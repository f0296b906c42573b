//! Delimited text, as people and programs save it.

mod cell;
mod dialect;
mod lines;
mod record;
mod records;
mod table;

pub use cell::{Notation, is_missing, number};
pub use lines::Lines;
pub use record::Record;
pub use records::Records;
pub use table::{Header, Table, names_samples};
