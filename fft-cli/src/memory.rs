//! Makes running out of host memory an ordinary failure, where Rust would abort.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::{Write, stderr};

struct OrExit;

#[global_allocator]
static ALLOCATOR: OrExit = OrExit;

fn or_exit(pointer: *mut u8, bytes: usize) -> *mut u8 {
    if pointer.is_null() {
        let _ = writeln!(stderr(), "error: the host is out of memory: it cannot provide {bytes} more bytes");
        std::process::exit(1);
    }
    pointer
}

// SAFETY: every call goes to the system's allocator with its arguments unchanged, and none unwinds.
unsafe impl GlobalAlloc for OrExit {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        or_exit(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        or_exit(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, bytes: usize) -> *mut u8 {
        // SAFETY: as above.
        or_exit(unsafe { System.realloc(pointer, layout, bytes) }, bytes)
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}
