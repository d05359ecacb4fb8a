//! Memory for direct I/O.

use std::alloc::{Layout, handle_alloc_error};
use std::ops::{Deref, DerefMut, Range};

use memmap2::MmapMut;

const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Zeroed, page-aligned bytes. They are resident only once written, and until dropped.
pub(crate) struct Pages {
    map: MmapMut,
    used: Range<usize>,
}

impl Pages {
    pub fn new(len: usize) -> Self {
        Self { map: map(len), used: 0..len }
    }

    /// At least `len` bytes, in huge pages if the system grants them. A disk moves contiguous
    /// memory in one piece, which can be twice as fast as gathering 4 KiB pages.
    pub fn contiguous(len: usize) -> Self {
        let len = len.next_multiple_of(HUGE_PAGE_BYTES);
        let map = map(len + HUGE_PAGE_BYTES);
        let start = map.as_ptr().addr().wrapping_neg() % HUGE_PAGE_BYTES;
        #[cfg(target_os = "linux")]
        let _only_a_hint = map.advise_range(memmap2::Advice::HugePage, start, len);
        Self { map, used: start..start + len }
    }
}

fn map(len: usize) -> MmapMut {
    MmapMut::map_anon(len).unwrap_or_else(|_| {
        handle_alloc_error(Layout::array::<u8>(len).unwrap_or(Layout::new::<u8>()))
    })
}

impl Deref for Pages {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.map[self.used.clone()]
    }
}

impl DerefMut for Pages {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.map[self.used.clone()]
    }
}
