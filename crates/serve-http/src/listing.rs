//! Filters, sorts and pages a list, and describes only the items that are sent.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::io::Write;
use std::ops::Range;

use leveret_core::pattern::Pattern;
use serde_json::{Map, Value, json};

use crate::call::{Call, Failure, JSON, Result, ok};

const USUAL_PAGE: usize = 100;
const LARGEST_PAGE: usize = 500;

pub(crate) trait Item {
    /// Its virtual host and its name, which give the usual order.
    fn identity(&self) -> (&str, &str);

    fn describe(&self) -> Value;

    /// One field of the description. Worth overriding where there may be very many items.
    fn field(&self, path: &str) -> Value {
        field(&self.describe(), path).cloned().unwrap_or_default()
    }
}

impl Item for Value {
    fn identity(&self) -> (&str, &str) {
        let text = |key| self[key].as_str().unwrap_or_default();
        (text("vhost"), text("name"))
    }

    fn describe(&self) -> Value {
        self.clone()
    }
}

/// `path` has dots between its names.
pub(crate) fn field<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(value, |value, name| value.get(name))
}

#[derive(PartialEq, PartialOrd)]
enum Key<'a> {
    Absent,
    Number(f64),
    Text(Cow<'a, str>),
}

impl<'a> Key<'a> {
    fn of(item: &'a impl Item, sort: Option<&str>) -> Self {
        match sort {
            None | Some("vhost") => Self::Absent,
            Some("name") => Self::Text(item.identity().1.into()),
            Some(path) => match item.field(path) {
                Value::Null => Self::Absent,
                Value::Number(number) => Self::Number(number.as_f64().unwrap_or_default()),
                Value::String(text) => Self::Text(text.into()),
                other => Self::Text(other.to_string().into()),
            },
        }
    }
}

impl Call {
    pub(crate) fn list<T: Item>(&self, items: impl IntoIterator<Item = T>) -> Result {
        let mut items: Vec<T> = items.into_iter().collect();
        let total = items.len();
        let Some(page) = self.number::<usize>("page")? else {
            return self.send_all(&self.sorted(&items, 0..total));
        };
        let size = self.number("page_size")?.unwrap_or(USUAL_PAGE);
        if page == 0 || !(1..=LARGEST_PAGE).contains(&size) {
            return Err(Failure::bad_request(format!(
                "invalid_pagination_parameters: page starts at 1, and page_size is 1 to {LARGEST_PAGE}"
            )));
        }
        self.filter(&mut items)?;
        let pages = items.len().div_ceil(size);
        if page > pages.max(1) {
            return Err(Failure::bad_request("page_out_of_range"));
        }
        let shown = self.sorted(&items, (page - 1) * size..items.len().min(page * size));
        let mut answer = json!({
            "page": page,
            "page_size": size,
            "page_count": pages,
            "item_count": shown.len(),
            "filtered_count": items.len(),
            "total_count": total,
        });
        answer["items"] = shown.iter().map(|item| self.columns(item.describe())).collect();
        ok(answer)
    }

    /// Answers with one object.
    pub(crate) fn show(&self, object: Value) -> Result {
        ok(self.columns(object))
    }

    fn filter(&self, items: &mut Vec<impl Item>) -> Result<()> {
        let Some(name) = self.query("name") else { return Ok(()) };
        if self.flag("use_regex") {
            let pattern = Pattern::new(&format!("(?i){name}"))?;
            items.retain(|item| pattern.is_match(item.identity().1.as_bytes()));
        } else {
            let name = name.to_lowercase();
            items.retain(|item| item.identity().1.to_lowercase().contains(&name));
        }
        Ok(())
    }

    /// The items at these places in the order. The rest are never sorted among themselves.
    fn sorted<'a, T: Item>(&self, items: &'a [T], places: Range<usize>) -> Vec<&'a T> {
        let (sort, is_reversed) = (self.query("sort"), self.flag("sort_reverse"));
        let row = |(at, item)| (Key::of(item, sort), T::identity(item), at);
        let mut rows: Vec<_> = items.iter().enumerate().map(row).collect();
        let compare = |a: &(Key, (&str, &str), usize), b: &(Key, (&str, &str), usize)| {
            let order = a.partial_cmp(b).unwrap_or(Ordering::Equal);
            if is_reversed { order.reverse() } else { order }
        };
        if places.end < rows.len() {
            rows.select_nth_unstable_by(places.end, compare);
            rows.truncate(places.end);
        }
        if places.start > 0 {
            rows.select_nth_unstable_by(places.start, compare);
        }
        let rows = &mut rows[places.start..];
        rows.sort_unstable_by(compare);
        rows.iter().map(|&(_, _, at)| &items[at]).collect()
    }

    /// A long list is written as it is read, so that it is never in memory whole.
    fn send_all(&self, items: &[&impl Item]) -> Result {
        let described = items.iter().map(|item| self.columns(item.describe()));
        if items.len() <= LARGEST_PAGE {
            return ok(described.collect());
        }
        self.stream(JSON, |out: &mut dyn Write| {
            for (at, item) in described.enumerate() {
                out.write_all(if at == 0 { b"[" } else { b"," })?;
                out.write_all(&serde_json::to_vec(&item)?)?;
            }
            out.write_all(b"]")
        })
    }

    fn columns(&self, object: Value) -> Value {
        let Some(columns) = self.query("columns") else { return object };
        let mut chosen = Value::Object(Map::new());
        for path in columns.split(',').map(str::trim) {
            if let Some(value) = field(&object, path) {
                *path.split('.').fold(&mut chosen, |chosen, name| &mut chosen[name]) =
                    value.clone();
            }
        }
        chosen
    }
}
