//! Every rule across a clean stop and start.

mod contents;
mod timers;
