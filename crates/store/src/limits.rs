//! Sizes that tests shrink, to reach every file boundary with little data.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The size of a journal file. Rounded up to a multiple of 4 KiB.
    pub journal_file_bytes: u64,
    /// The most written-out journal files that are kept for reuse.
    pub journal_spare_files: usize,
    /// A segment file takes no more pieces once it is this long.
    pub segment_file_bytes: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { journal_file_bytes: 8 << 20, journal_spare_files: 16, segment_file_bytes: 32 << 20 }
    }
}
