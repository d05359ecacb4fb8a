//! Unpacks the broker's archive into a folder that a node can start from.

use std::fs::{self, DirBuilder, File, OpenOptions, Permissions};
use std::io::{self, Read};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use tar::{Archive, EntryType};

use crate::error::{Error, Result};

/// The archive's last entry: it makes the rest a data folder.
const CHECKPOINT: &str = "checkpoint";
/// Holds the files until all have arrived. It is inside the target, which may be a mount point.
pub const STAGING: &str = "incomplete-backup";

/// Returns the number of bytes saved. `download` is called only once `dir` is known to be usable.
pub fn save<R: Read>(dir: &Path, download: impl FnOnce() -> Result<R>) -> Result<u64> {
    let is_new = !dir.exists();
    prepare(dir).map_err(|cause| Error::file("back up into", dir, cause))?;
    let staging = dir.join(STAGING);
    let saved = download().and_then(|archive| {
        unpack(archive, &staging)
            .and_then(|bytes| publish(&staging, dir).map(|()| bytes))
            .map_err(|cause| Error::file("finish the backup in", dir, cause))
    });
    if saved.is_err() {
        // The first failure is the one to report, and what stays behind has no checkpoint.
        let _ = fs::remove_dir_all(&staging);
        if is_new {
            let _ = fs::remove_dir(dir);
        }
    }
    saved
}

fn create_folders(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}

fn prepare(dir: &Path) -> io::Result<()> {
    let absolute = std::path::absolute(dir)?;
    let created: Vec<&Path> = absolute.ancestors().take_while(|path| !path.exists()).collect();
    create_folders(dir)?;
    created.iter().filter_map(|path| path.parent()).try_for_each(sync)?;
    if fs::read_dir(dir)?.next().is_some() {
        return Err(io::Error::other("it is not empty; name a new or empty folder"));
    }
    fs::set_permissions(dir, Permissions::from_mode(0o700))?;
    // Not recursive, so that of two backups into one folder only one goes on.
    DirBuilder::new().mode(0o700).create(dir.join(STAGING))
}

fn unpack(archive: impl Read, staging: &Path) -> io::Result<u64> {
    let mut archive = Archive::new(archive);
    let mut bytes = 0;
    let mut is_whole = false;
    for entry in archive.entries()? {
        let mut entry = entry?;
        let name = contained(&entry.path()?)?;
        let path = staging.join(&name);
        is_whole = false;
        match entry.header().entry_type() {
            EntryType::Directory => create_folders(&path)?,
            EntryType::Regular => {
                create_folders(path.parent().unwrap_or(staging))?;
                let mut file =
                    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path)?;
                if io::copy(&mut entry, &mut file)? != entry.size() {
                    break;
                }
                bytes += entry.size();
                is_whole = name == Path::new(CHECKPOINT);
            }
            _ => return Err(io::Error::other(format!("{name:?} is neither a file nor a folder"))),
        }
    }
    // A broker that fails after its last entry says so by breaking the stream.
    io::copy(&mut archive.into_inner(), &mut io::sink())?;
    if !is_whole {
        return Err(io::Error::other(
            "the broker's archive ended early; see its log and try again",
        ));
    }
    Ok(bytes)
}

fn contained(name: &Path) -> io::Result<PathBuf> {
    name.components()
        .filter(|part| *part != Component::CurDir)
        .map(|part| match part {
            Component::Normal(part) => Ok(part),
            _ => Err(io::Error::other(format!("{name:?} would lie outside the folder"))),
        })
        .collect()
}

/// Moves everything into place, the checkpoint only after the rest is safely there.
fn publish(staging: &Path, dir: &Path) -> io::Result<()> {
    sync_tree(staging)?;
    for entry in fs::read_dir(staging)?.collect::<io::Result<Vec<_>>>()? {
        if entry.file_name() != CHECKPOINT {
            fs::rename(entry.path(), dir.join(entry.file_name()))?;
        }
    }
    sync(dir)?;
    fs::rename(staging.join(CHECKPOINT), dir.join(CHECKPOINT))?;
    fs::remove_dir(staging)?;
    sync(dir)
}

fn sync_tree(path: &Path) -> io::Result<()> {
    if path.is_dir() {
        fs::read_dir(path)?.try_for_each(|entry| sync_tree(&entry?.path()))?;
    }
    sync(path)
}

fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}
