//! The file through which the command line finds this broker, and proves that it may use it.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use leveret_admin::LocalAccess;
use tracing::warn;

/// Removed when it is dropped.
pub(super) struct AccessFile(PathBuf);

impl AccessFile {
    /// A broker whose disk is full must still start, so a failure is only logged.
    pub(super) fn write(data_dir: &Path, access: &LocalAccess) -> Self {
        let path = data_dir.join(LocalAccess::FILE_NAME);
        if let Err(cause) = replace(&path, access) {
            warn!("cannot write {}: {cause}; commands will need --url", path.display());
        }
        Self(path)
    }
}

/// A reader never sees half of it. It is not synced, since it dies with the process.
fn replace(path: &Path, access: &LocalAccess) -> io::Result<()> {
    let draft = path.with_extension("new");
    _ = fs::remove_file(&draft);
    // Renaming over an old file makes some file systems write the new one out first.
    _ = fs::remove_file(path);
    let mut file = OpenOptions::new().write(true).create_new(true).mode(0o600).open(&draft)?;
    file.write_all(&serde_json::to_vec(access)?)?;
    fs::rename(draft, path)
}

impl Drop for AccessFile {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.0);
    }
}
