//! The bindings that share a key, a pattern or a condition.

use std::borrow::Borrow;
use std::collections::BTreeSet;
use std::hash::Hash;

use hashbrown::HashMap;

use crate::topology::Target;
use crate::topology::bindings::BindingId;
use crate::topology::found::Found;

/// Ordered by target, so that the queues of a fan-out come out already sorted.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub target: Target,
    pub binding: BindingId,
}

/// A set. Most keys have one binding, which then takes no allocation.
#[derive(Default)]
pub enum Links {
    #[default]
    Empty,
    One(Link),
    Many(BTreeSet<Link>),
}

impl Links {
    pub fn insert(&mut self, link: Link) {
        match self {
            Self::Empty => *self = Self::One(link),
            Self::One(first) => *self = Self::Many([*first, link].into()),
            Self::Many(links) => drop(links.insert(link)),
        }
    }

    pub fn remove(&mut self, link: Link) {
        let emptied = match self {
            Self::Empty => false,
            Self::One(only) => *only == link,
            Self::Many(links) => links.remove(&link) && links.is_empty(),
        };
        if emptied {
            *self = Self::Empty;
        }
    }

    pub fn is_empty(&self) -> bool {
        matches!(self, Self::Empty)
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Empty => 0,
            Self::One(_) => 1,
            Self::Many(links) => links.len(),
        }
    }

    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(Link)) {
        match self {
            Self::Empty => {}
            Self::One(link) => visit(*link),
            Self::Many(links) => links.iter().copied().for_each(visit),
        }
    }

    #[inline]
    pub fn add_to(&self, found: &mut Found) {
        self.for_each(|link| found.add(link.target));
    }
}

/// Links by key. A key goes with its last link.
#[derive(Default)]
pub struct LinkIndex<K>(HashMap<K, Links>);

impl<K: Hash + Eq> LinkIndex<K> {
    pub fn insert(&mut self, key: K, link: Link) {
        self.0.entry(key).or_default().insert(link);
    }

    pub fn remove<B: Hash + Eq + ?Sized>(&mut self, key: &B, link: Link)
    where
        K: Borrow<B>,
    {
        if let Some(links) = self.0.get_mut(key) {
            links.remove(link);
            if links.is_empty() {
                self.0.remove(key);
            }
        }
    }

    #[inline]
    pub fn get<B: Hash + Eq + ?Sized>(&self, key: &B) -> Option<&Links>
    where
        K: Borrow<B>,
    {
        self.0.get(key)
    }
}
