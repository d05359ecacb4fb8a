//! What Prometheus gets.

mod counters;
mod endpoints;
mod own;
mod scrape;
