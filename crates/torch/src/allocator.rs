//! Rust aborts when an allocation fails. A program that takes this allocator can say why it ends instead.

use std::alloc::{GlobalAlloc, Layout, System};

/// The system's allocator. When that fails, the function is called, and must not allocate.
pub struct Reporting(pub fn() -> !);

impl Reporting {
    fn checked(&self, block: *mut u8) -> *mut u8 {
        if block.is_null() { self.0() } else { block }
    }
}

// SAFETY: every call is passed on to the system's allocator, with the caller's own guarantees.
unsafe impl GlobalAlloc for Reporting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.checked(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        self.checked(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        self.checked(unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}
