//! Lists, written as they arrive, so that a long one is never held whole as JSON.

use comfy_table::{Table, presets};

use super::text::{printable, printable_json};
use crate::console::Console;
use crate::error::Result;

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Table,
    Tabs,
}

pub struct Rows {
    /// Waits for the first row: an empty list has no header.
    header: Option<Vec<String>>,
    table: Option<Table>,
}

impl Rows {
    pub fn new(layout: Layout, header: Option<Vec<String>>) -> Self {
        let header = header.map(|cells| cells.iter().map(|cell| printable(cell)).collect());
        Self { header, table: (layout == Layout::Table).then(Table::new) }
    }

    /// A table for a person; for a script, bare rows.
    pub fn suited_to(console: &Console, header: Option<Vec<String>>) -> Self {
        if console.output_is_terminal {
            Self::new(Layout::Table, header)
        } else {
            Self::new(Layout::Tabs, None)
        }
    }

    pub fn push(&mut self, console: &mut Console, cells: impl Iterator<Item = String>) -> Result {
        let cells: Vec<String> = cells.map(|cell| printable(&cell)).collect();
        if let Some(table) = &mut self.table {
            table.add_row(cells);
            return Ok(());
        }
        if let Some(header) = self.header.take() {
            console.write_line(&header.join("\t"))?;
        }
        console.write_line(&cells.join("\t"))
    }

    pub fn finish(self, console: &mut Console) -> Result {
        let Some(mut table) = self.table else { return Ok(()) };
        if let Some(header) = self.header {
            table.set_header(header);
        }
        console.write_line(&table.load_style(presets::UTF8_FULL_CONDENSED).to_string())
    }
}

/// A JSON array with one element on each line.
#[derive(Default)]
pub struct JsonRows {
    is_open: bool,
}

impl JsonRows {
    pub fn push(&mut self, console: &mut Console, json: &str) -> Result {
        let lead = if std::mem::replace(&mut self.is_open, true) { "," } else { "[\n" };
        console.write_line(&format!("{lead}{}", printable_json(json)))
    }

    pub fn finish(self, console: &mut Console) -> Result {
        console.write_line(if self.is_open { "]" } else { "[]" })
    }
}
