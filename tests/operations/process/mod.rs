//! The real program: its log, its signals, its configuration files and its limits.

mod check_config;
mod descriptors;
mod logs;
mod signals;
