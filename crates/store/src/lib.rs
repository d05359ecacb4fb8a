//! The journal, segment files and checkpoint, over a replaceable disk.
