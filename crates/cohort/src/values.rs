//! A matrix's cells, in memory or in a mapped file.
#![allow(unsafe_code, reason = "mapping a file")]

use std::{
    fs::File,
    io,
    ops::{Deref, DerefMut},
    path::{Path, PathBuf},
};

use memmap2::{Mmap, MmapMut};
use rayon::prelude::*;
use rustix::fs::{FallocateFlags, fallocate};

use crate::{
    Error, Result,
    limits::{available_memory, size_in_words},
};

/// In a file, the room before the cells.
pub(crate) const HEADER_BYTES: usize = 4096;
const CELL: usize = size_of::<f32>();
/// A growing file is extended, and free memory checked, by this many cells at a time.
const GROWTH: usize = 1 << 24;

pub enum Values {
    Memory(Vec<f32>),
    /// A store that is being written, or an array that was handed over. The kernel keeps in memory only as much of
    /// it as fits.
    Writing {
        path: PathBuf,
        file: File,
        map: MmapMut,
        cells: usize,
    },
    /// A finished store, which is never changed.
    Packed {
        map: Mmap,
        cells: usize,
    },
}

impl Values {
    pub fn in_memory() -> Self {
        Self::Memory(Vec::new())
    }

    pub fn in_new_file(path: &Path) -> io::Result<Self> {
        let file = File::options().read(true).write(true).create_new(true).open(path)?;
        file.set_len(HEADER_BYTES as u64)?;
        Self::in_file(path, file, 0)
    }

    /// The cells that follow the header of a file that nothing else uses.
    pub(crate) fn in_file(path: &Path, file: File, cells: usize) -> io::Result<Self> {
        // SAFETY: the file is new, or has been handed over, so only this value uses it.
        Ok(Self::Writing { path: path.into(), map: unsafe { MmapMut::map_mut(&file)? }, file, cells })
    }

    /// Infinite cells count as missing, in every format.
    pub(crate) fn forget_infinities(&mut self) {
        let has_any = |cells: &&mut [f32]| cells.iter().fold(false, |any, cell| any | cell.is_infinite());
        let cells = self.par_chunks_mut(1 << 14).filter(has_any).flatten_iter();
        cells.filter(|cell| cell.is_infinite()).for_each(|cell| *cell = f32::NAN);
    }

    pub(crate) fn map(file: &File) -> io::Result<Mmap> {
        // SAFETY: stores are replaced by renaming, never written in place.
        unsafe { Mmap::map(file) }
    }

    /// New cells are zero unless they were cut off before.
    pub(crate) fn resize(&mut self, wanted: usize) -> Result<()> {
        match self {
            Self::Memory(values) => {
                let more = wanted.saturating_sub(values.len());
                let must_check = wanted / GROWTH > values.len() / GROWTH;
                let fits =
                    !must_check || available_memory().is_none_or(|free| (more.max(GROWTH) * CELL) as u64 <= free);
                // Growing by a fixed step keeps the address space near the size, and costs no copy when large.
                let room = if wanted > values.capacity() { more.max(values.len().min(GROWTH)) } else { 0 };
                if !fits || values.try_reserve_exact(room).is_err() {
                    let size = size_in_words((wanted * CELL) as u64);
                    return Err(Error::Input(format!(
                        "it needs {size} or more, which is not free. Use `polyome pack`"
                    )));
                }
                values.truncate(wanted);
                // In parallel, because taking new pages from the kernel is the slow part.
                values.par_extend(rayon::iter::repeat_n(0.0, more));
            }
            Self::Writing { path, file, map, cells } => {
                if HEADER_BYTES + wanted * CELL > map.len() {
                    let bytes = (HEADER_BYTES + wanted.max((2 * *cells).min(*cells + GROWTH)) * CELL) as u64;
                    *map = extended(file, bytes).map_err(|problem| Error::Storage { path: path.clone(), problem })?;
                }
                *cells = wanted;
            }
            Self::Packed { .. } => unreachable!("a store is already tidy"),
        }
        Ok(())
    }

    /// Keeps the first `wanted` cells, and gives back the room of the others.
    pub(crate) fn shrink(&mut self, wanted: usize) -> Result<()> {
        self.resize(wanted)?;
        match self {
            Self::Memory(values) => values.shrink_to_fit(),
            Self::Writing { path, file, map, .. } => {
                let bytes = (HEADER_BYTES + wanted * CELL) as u64;
                let shorter = file.set_len(bytes).and_then(|()| extended(file, bytes));
                *map = shorter.map_err(|problem| Error::Storage { path: path.clone(), problem })?;
            }
            Self::Packed { .. } => {}
        }
        Ok(())
    }
}

/// Reserving the blocks makes a full disk an error here, not a crash at some later write.
fn extended(file: &File, bytes: u64) -> io::Result<MmapMut> {
    match fallocate(file, FallocateFlags::empty(), 0, bytes) {
        Err(rustix::io::Errno::OPNOTSUPP) => file.set_len(bytes)?,
        reserved => reserved?,
    }
    // SAFETY: as in `Values::in_file`.
    unsafe { MmapMut::map_mut(file) }
}

impl Deref for Values {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        match self {
            Self::Memory(values) => values,
            Self::Writing { map, cells, .. } => bytemuck::cast_slice(&map[HEADER_BYTES..][..cells * CELL]),
            Self::Packed { map, cells } => bytemuck::cast_slice(&map[HEADER_BYTES..][..cells * CELL]),
        }
    }
}

impl DerefMut for Values {
    fn deref_mut(&mut self) -> &mut [f32] {
        match self {
            Self::Memory(values) => values,
            Self::Writing { map, cells, .. } => bytemuck::cast_slice_mut(&mut map[HEADER_BYTES..][..*cells * CELL]),
            Self::Packed { .. } => unreachable!("a store is already tidy"),
        }
    }
}
