//! Delimited text, as people and programs save it.

mod cell;
mod content;
mod dialect;
mod lines;
mod record;
mod records;
mod table;
mod thousands;

pub use cell::{Notation, is_date, is_missing, is_placeholder, number};
pub use content::{Content, is_wording};
pub use lines::{Lines, unzipped};
pub use record::Record;
pub use records::Records;
pub use table::{Comments, Header, Table};
pub use thousands::{could_have_thousands, points_mark_thousands};
