//! The headers that tell a dead letter's history, and the cycles that they reveal.

#[cfg(test)]
mod tests;

use leveret_wire::properties::Properties;
use leveret_wire::table::{ArrayRef, TableRef, Value};

use crate::rules::DeathReason;
use crate::topology::{ExtraKeys, listed_keys};
use crate::units::Millis;

const HISTORY: &str = "x-death";
const FIRST: [&str; 3] = ["x-first-death-exchange", "x-first-death-queue", "x-first-death-reason"];
const LAST: [&str; 3] = ["x-last-death-exchange", "x-last-death-queue", "x-last-death-reason"];

/// A message as it was in the queue where it died.
#[derive(Clone, Copy)]
pub struct Death<'a> {
    pub queue: &'a str,
    pub reason: DeathReason,
    pub now: Millis,
    pub exchange: &'a [u8],
    pub routing_key: &'a [u8],
    /// How it was routed to that queue, which decides whether its `CC` keys are recorded.
    pub extra_keys: ExtraKeys,
    pub properties: &'a Properties<'a>,
    /// False for a message from a client, whose `x-death` is then overwritten.
    pub trusted_history: bool,
}

/// Writes dead letters' properties. Reuse it: once warm, it allocates nothing.
#[derive(Default)]
pub struct Obituary {
    /// The new properties around an empty table of headers.
    shell: Vec<u8>,
    out: Writer,
}

impl Obituary {
    /// The raw properties with this death recorded and `expiration` removed.
    pub fn write(&mut self, death: Death<'_>) -> &[u8] {
        let old = death.properties;
        self.shell.clear();
        Properties { headers: Some(TableRef::default()), expiration: None, ..*old }
            .write(&mut self.shell);
        let strings = [old.content_type, old.content_encoding].into_iter().flatten();
        let headers_at = size_of::<u16>() + strings.map(|text| 1 + text.len()).sum::<usize>();

        self.out.0.clear();
        self.out.raw(&self.shell[..headers_at]);
        self.out.sized(|out| death.write_headers(out));
        self.out.raw(&self.shell[headers_at + size_of::<u32>()..]);
        &self.out.0
    }
}

/// Whether the dead letter already died in `target_queue`, with no rejection then or since. It
/// would go round for ever without any client seeing it.
pub fn is_cycle(new_properties: &Properties<'_>, target_queue: &str) -> bool {
    records(history(new_properties))
        .take_while(|record| record.get("reason") != Some(DeathReason::Rejected.name().into()))
        .any(|record| record.get("queue") == Some(target_queue.into()))
}

impl Death<'_> {
    fn write_headers(&self, out: &mut Writer) {
        let earlier =
            if self.trusted_history { history(self.properties) } else { Default::default() };
        let is_first = earlier.is_empty();
        for (name, entry) in raw_entries(self.properties.headers.unwrap_or_default()) {
            let among = |names: &[&str]| names.iter().any(|ours| ours.as_bytes() == name);
            if !(among(&[HISTORY]) || among(&LAST) || (is_first && among(&FIRST))) {
                out.raw(entry);
            }
        }
        out.key(HISTORY).array(|out| self.write_history(earlier, out));
        if is_first {
            self.write_summary(FIRST, out);
        }
        self.write_summary(LAST, out);
    }

    /// One record for each pair of queue and reason, the latest first.
    fn write_history(&self, earlier: ArrayRef<'_>, out: &mut Writer) {
        let repeated = records(earlier).find(|record| {
            record.get("reason") == Some(self.reason.name().into())
                && record.get("queue") == Some(self.queue.into())
        });
        out.table(|out| match repeated {
            Some(record) => write_repeat(record, out),
            None => self.write_record(out),
        });
        for record in records(earlier).filter(|&record| Some(record) != repeated) {
            out.table(|out| out.raw(record.as_bytes()));
        }
    }

    fn write_record(&self, out: &mut Writer) {
        out.key("count").long(1);
        out.key("reason").string(self.reason.name().as_bytes());
        out.key("queue").string(self.queue.as_bytes());
        out.key("time").timestamp(self.now);
        out.key("exchange").string(self.exchange);
        out.key("routing-keys").array(|out| {
            out.string(self.routing_key);
            if self.extra_keys == ExtraKeys::FromHeaders
                && let Some(copies) = self.properties.headers.and_then(|headers| headers.get("CC"))
            {
                listed_keys(copies).for_each(|key| out.string(key));
            }
        });
        if let Some(expiration) = self.properties.expiration {
            out.key("original-expiration").string(expiration);
        }
    }

    #[inline(always)]
    fn write_summary(&self, [exchange, queue, reason]: [&str; 3], out: &mut Writer) {
        out.key(exchange).string(self.exchange);
        out.key(queue).string(self.queue.as_bytes());
        out.key(reason).string(self.reason.name().as_bytes());
    }
}

/// All but the count keeps its first value.
fn write_repeat(record: TableRef<'_>, out: &mut Writer) {
    let count = record.get("count").and_then(|count| count.as_integer()).unwrap_or(0);
    out.key("count").long(count.saturating_add(1));
    for (_, entry) in raw_entries(record).filter(|&(name, _)| name != b"count") {
        out.raw(entry);
    }
}

impl DeathReason {
    pub const ALL: [Self; 4] =
        [Self::Rejected, Self::Expired, Self::MaxLength, Self::DeliveryLimit];

    /// As the header `x-death` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Rejected => "rejected",
            Self::Expired => "expired",
            Self::MaxLength => "maxlen",
            Self::DeliveryLimit => "delivery_limit",
        }
    }
}

fn history<'a>(properties: &Properties<'a>) -> ArrayRef<'a> {
    match properties.headers.and_then(|headers| headers.get(HISTORY)) {
        Some(Value::Array(history)) => history,
        _ => ArrayRef::default(),
    }
}

fn records(history: ArrayRef<'_>) -> impl Iterator<Item = TableRef<'_>> {
    history
        .iter()
        .filter_map(|item| if let Value::Table(record) = item { Some(record) } else { None })
}

/// Each entry's name, and the whole entry as it is encoded, so that it can be copied unread.
fn raw_entries(table: TableRef<'_>) -> impl Iterator<Item = (&[u8], &[u8])> {
    let bytes = table.as_bytes();
    // A name is a slice of the table, and its entry starts at the length byte before it.
    let start_of = move |name: &[u8]| name.as_ptr().addr() - bytes.as_ptr().addr() - 1;
    let mut names = table.iter().map(|(name, _)| name).peekable();
    std::iter::from_fn(move || {
        let name = names.next()?;
        let end = names.peek().map_or(bytes.len(), |next| start_of(next));
        Some((name, &bytes[start_of(name)..end]))
    })
}

/// Encodes nested fields in place, where owned tables and arrays would each allocate.
#[derive(Default)]
struct Writer(Vec<u8>);

impl Writer {
    #[inline(always)]
    fn raw(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    #[inline(always)]
    fn key(&mut self, name: &str) -> &mut Self {
        self.0.push(name.len() as u8);
        self.raw(name.as_bytes());
        self
    }

    fn long(&mut self, number: i64) {
        self.0.push(b'l');
        self.raw(&number.to_be_bytes());
    }

    fn timestamp(&mut self, moment: Millis) {
        self.0.push(b'T');
        self.raw(&(moment.0 / 1000).to_be_bytes());
    }

    #[inline(always)]
    fn string(&mut self, text: &[u8]) {
        self.0.push(b'S');
        self.sized(|out| out.raw(text));
    }

    fn array(&mut self, items: impl FnOnce(&mut Self)) {
        self.0.push(b'A');
        self.sized(items);
    }

    fn table(&mut self, entries: impl FnOnce(&mut Self)) {
        self.0.push(b'F');
        self.sized(entries);
    }

    /// Puts the length of what `content` writes in front of it.
    #[inline(always)]
    fn sized(&mut self, content: impl FnOnce(&mut Self)) {
        self.raw(&[0; 4]);
        let start = self.0.len();
        content(self);
        let len = (self.0.len() - start) as u32;
        self.0[start - 4..start].copy_from_slice(&len.to_be_bytes());
    }
}
