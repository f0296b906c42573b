//! The largest inputs that are read, and the memory that there is for them. docs/inputs.md states the limits.

use sysinfo::{MemoryRefreshKind, RefreshKind, System};

/// Rows or columns of a table.
pub const LONGEST_AXIS: usize = 5_000_000;
pub const MOST_CELLS: usize = 250_000_000_000;
pub const LONGEST_LINE: usize = 64 << 20;
/// Of a text file, after decompression.
pub const TEXT_BYTES: u64 = 2 << 40;
/// In a row. A spreadsheet can save a million empty rows.
pub const MOST_BLANK_LINES: u64 = 1 << 21;
/// Of a clinical table or a workbook, after decompression.
pub const TABLE_BYTES: usize = 2 << 30;
pub const MOST_EDGES: usize = 50_000_000;

/// The bytes that this process can still take: the machine's free memory, within a container's limit.
pub fn available_memory() -> Option<u64> {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::nothing().with_ram()));
    // A container's use counts the files that it has cached, which the kernel can drop, so only its limit says anything.
    let limit = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
    Some(system.available_memory().min(limit)).filter(|&bytes| bytes > 0)
}

pub(crate) fn check_shape(rows: usize, columns: usize) -> Result<(), String> {
    if rows.max(columns) > LONGEST_AXIS || rows * columns > MOST_CELLS {
        let limits = format!("{LONGEST_AXIS} rows or columns, and {MOST_CELLS} cells");
        return Err(format!("it has {rows} rows and {columns} columns, and the limits are {limits}"));
    }
    Ok(())
}

/// A size for people.
pub fn size_in_words(bytes: u64) -> String {
    if bytes < 1_000_000_000 {
        format!("{} MB", bytes.div_ceil(1_000_000))
    } else {
        format!("{:.1} GB", bytes as f64 / 1e9)
    }
}
