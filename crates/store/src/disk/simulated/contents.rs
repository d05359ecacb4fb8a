//! A simulated file's bytes, and what a power cut makes of them.

use fastrand::Rng;

const SECTOR_BYTES: usize = 512;

#[derive(Clone, Default)]
pub(super) struct Contents {
    visible: Vec<u8>,
    synced: Vec<u8>,
    unsynced: Vec<Edit>,
}

#[derive(Clone)]
enum Edit {
    Resize(usize),
    Write { offset: usize, bytes: Vec<u8> },
}

#[derive(Clone, Copy)]
enum Fate {
    Kept,
    Lost,
    /// The whole sector turns to noise, including bytes that the write did not touch.
    Garbled,
}

/// Each write draws its sectors' fates from one of these, or long writes would never survive whole.
const ODDS: [&[Fate]; 5] = {
    use Fate::{Garbled, Kept, Lost};
    [
        &[Kept],
        &[Lost],
        &[Kept, Lost],
        &[Kept, Lost, Garbled],
        &[Kept, Kept, Kept, Kept, Kept, Kept, Kept, Kept, Lost, Garbled],
    ]
};

impl Contents {
    pub fn bytes(&self) -> &[u8] {
        &self.visible
    }

    pub fn resize(&mut self, len: usize) {
        self.edit(Edit::Resize(len));
    }

    pub fn write(&mut self, offset: usize, bytes: Vec<u8>) {
        if bytes.is_empty() {
            return;
        }
        if offset + bytes.len() > self.visible.len() {
            self.resize(offset + bytes.len());
        }
        self.edit(Edit::Write { offset, bytes });
    }

    fn edit(&mut self, edit: Edit) {
        edit.apply(&mut self.visible);
        self.unsynced.push(edit);
    }

    pub fn sync(&mut self) {
        for edit in self.unsynced.drain(..) {
            edit.apply(&mut self.synced);
        }
    }

    pub fn lose_power(&mut self, rng: &mut Rng) {
        for edit in self.unsynced.drain(..) {
            match &edit {
                Edit::Resize(_) if rng.u8(..4) == 0 => {}
                Edit::Resize(_) => edit.apply(&mut self.synced),
                Edit::Write { offset, bytes } => tear(&mut self.synced, *offset, bytes, rng),
            }
        }
        self.visible.clone_from(&self.synced);
    }
}

impl Edit {
    fn apply(&self, file: &mut Vec<u8>) {
        match self {
            Self::Resize(len) => {
                file.truncate(*len);
                // Unlike `resize`, this is quick in unoptimised builds too.
                file.append(&mut vec![0; len - file.len()]);
            }
            Self::Write { offset, bytes } => file[*offset..][..bytes.len()].copy_from_slice(bytes),
        }
    }
}

fn tear(file: &mut [u8], offset: usize, bytes: &[u8], rng: &mut Rng) {
    let odds = ODDS[usize::from(rng.u8(..ODDS.len() as u8))];
    let end = file.len().min(offset + bytes.len());
    let mut start = offset;
    while start < end {
        let sector_start = start - start % SECTOR_BYTES;
        let sector_end = file.len().min(sector_start + SECTOR_BYTES);
        let stop = end.min(sector_end);
        match odds[usize::from(rng.u8(..odds.len() as u8))] {
            Fate::Kept => file[start..stop].copy_from_slice(&bytes[start - offset..stop - offset]),
            Fate::Lost => {}
            Fate::Garbled => rng.fill(&mut file[sector_start..sector_end]),
        }
        start = stop;
    }
}
