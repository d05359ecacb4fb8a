//! The metrics, by what they describe.

pub(crate) mod connections;
pub(crate) mod node;
pub(crate) mod queues;
pub(crate) mod topology;
pub(crate) mod traffic;

use crate::scope::Scope;
use crate::text::{Labels, Page};

/// A metric that each `T` has: its name, its help, and how to read it.
type Column<T> = (&'static str, &'static str, fn(&T) -> u64);

/// The name that `/metrics/detailed` knows them by, and the metrics.
type Family<T> = (&'static str, &'static [Column<T>]);

/// One kind of object: either each one with its labels, or only the sums.
struct Table<T: 'static> {
    families: &'static [Family<T>],
    rows: Vec<(Labels, T)>,
    sums: Vec<u64>,
}

impl<T: Clone> Table<T> {
    fn new(families: &'static [Family<T>]) -> Self {
        Self { families, rows: Vec::new(), sums: vec![0; columns(families).count()] }
    }

    fn add(&mut self, scope: &Scope, object: &T, labels: impl FnOnce() -> Labels) {
        if scope.is_aggregated() {
            for (sum, (_, (.., read))) in self.sums.iter_mut().zip(columns(self.families)) {
                *sum += read(object);
            }
        } else {
            self.rows.push((labels(), object.clone()));
        }
    }

    /// A sum of counters would fall when an object ends, so only gauges are summed.
    fn write(&mut self, page: &mut Page) {
        self.rows.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        let (is_summed, mut written) = (page.scope.is_aggregated(), Vec::new());
        for (&sum, (family, (name, help, read))) in self.sums.iter().zip(columns(self.families)) {
            if written.contains(name) || (is_summed && name.ends_with("_total")) {
                continue;
            }
            let Some(page) = page.metric_of(family, name, help) else { continue };
            written.push(name);
            if is_summed {
                page.sample(Labels::NONE, sum);
            }
            for (labels, object) in &self.rows {
                page.sample(labels, read(object));
            }
        }
    }
}

fn columns<T>(families: &[Family<T>]) -> impl Iterator<Item = (&str, &Column<T>)> {
    families.iter().flat_map(|(family, columns)| columns.iter().map(move |one| (*family, one)))
}

fn write_rows<'a, T: 'a>(
    page: &mut Page,
    families: &[Family<T>],
    rows: impl Iterator<Item = (&'a Labels, &'a T)> + Clone,
) {
    for (family, (name, help, read)) in columns(families) {
        let Some(page) = page.metric_of(family, name, help) else { continue };
        for (labels, object) in rows.clone() {
            page.sample(labels, read(object));
        }
    }
}

/// For something that there is one of.
fn write_one<T>(page: &mut Page, families: &[Family<T>], labels: &Labels, object: &T) {
    write_rows(page, families, std::iter::once((labels, object)));
}
