//! One exchange's bindings, in the shape that its kind searches fastest.

mod headers;
mod links;
mod pool;
mod topic;

use hashbrown::HashSet;
use leveret_wire::table::TableRef;

use self::headers::HeaderIndex;
pub(super) use self::links::Link;
use self::links::{LinkIndex, Links};
use self::pool::{Choice, HashSubject, Pool};
use self::topic::{Trie, Walk};
use super::{Binding, ExchangeKind};
use crate::refusal::{Refusal, RefusalKind};

pub(super) const DELAYED_TYPE: &str = "x-delayed-type";

pub(super) enum Matcher {
    /// The default exchange, which has no bindings: a key is a queue's name.
    QueueName,
    Direct(LinkIndex<Box<[u8]>>),
    Fanout(Links),
    Topic(Trie),
    Headers(HeaderIndex),
    OneOf(Pool),
}

/// The matchers' working state, which belongs to the caller so that routing can share a table.
#[derive(Default)]
pub(super) struct Scratch {
    pub walk: Walk,
    pub conditions: HashSet<u64>,
    pub rng: fastrand::Rng,
}

impl Matcher {
    pub fn new(kind: ExchangeKind, arguments: TableRef<'_>) -> Result<Self, Refusal> {
        Ok(match kind {
            ExchangeKind::Direct => Self::Direct(LinkIndex::default()),
            ExchangeKind::Fanout => Self::Fanout(Links::default()),
            ExchangeKind::Topic => Self::Topic(Trie::default()),
            ExchangeKind::Headers => Self::Headers(HeaderIndex::default()),
            ExchangeKind::ConsistentHash => {
                Self::OneOf(Pool::new(Choice::Consistent(HashSubject::parse(arguments)?)))
            }
            ExchangeKind::ModulusHash => Self::OneOf(Pool::new(Choice::Modulus)),
            ExchangeKind::Random => Self::OneOf(Pool::new(Choice::Random)),
            ExchangeKind::DelayedMessage => Self::new(delayed_type(arguments)?, arguments)?,
        })
    }

    /// Changes nothing if the binding makes no sense for this kind of exchange.
    pub fn insert(&mut self, binding: &Binding, link: Link) -> Result<(), Refusal> {
        match self {
            Self::QueueName => {}
            Self::Direct(index) => index.insert(binding.key.as_bytes().into(), link),
            Self::Fanout(links) => links.insert(link),
            Self::Topic(trie) => trie.insert(binding.key.as_bytes(), link),
            Self::Headers(index) => index.insert(&binding.arguments, link)?,
            Self::OneOf(pool) => pool.insert(binding, link)?,
        }
        Ok(())
    }

    pub fn remove(&mut self, binding: &Binding, link: Link) {
        match self {
            Self::QueueName => {}
            Self::Direct(index) => index.remove(binding.key.as_bytes(), link),
            Self::Fanout(links) => links.remove(link),
            Self::Topic(trie) => trie.remove(binding.key.as_bytes(), link),
            Self::Headers(index) => index.remove(link),
            Self::OneOf(pool) => pool.remove(binding, link),
        }
    }

    #[inline]
    pub fn depends_on_key_only(&self) -> bool {
        match self {
            Self::QueueName | Self::Direct(_) | Self::Fanout(_) | Self::Topic(_) => true,
            Self::Headers(_) => false,
            Self::OneOf(pool) => pool.depends_on_key_only(),
        }
    }
}

fn delayed_type(arguments: TableRef<'_>) -> Result<ExchangeKind, Refusal> {
    let flaw = match arguments.get(DELAYED_TYPE).and_then(|value| value.as_str()) {
        Some(name) => match ExchangeKind::parse(name)? {
            ExchangeKind::DelayedMessage => {
                "'x-delayed-message' can't be used for 'x-delayed-type'"
            }
            kind => return Ok(kind),
        },
        None => "'x-delayed-type' must be an existing exchange type",
    };
    Err(RefusalKind::PreconditionFailed.because(format!("Invalid argument, {flaw}")))
}
