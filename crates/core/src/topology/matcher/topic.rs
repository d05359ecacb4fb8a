//! The patterns of a topic exchange, as a trie of words.
//!
//! A key moves through all branches at once, and a node is active at most once for each word, so
//! no pattern costs more than its words times the key's.

use std::hash::BuildHasher;
use std::num::NonZeroU32;

use hashbrown::{DefaultHashBuilder, HashSet, HashTable};
use slab::Slab;

use super::links::{Link, Links};
use crate::topology::found::Found;

type NodeId = u32;
/// The root is no one's child.
type Child = Option<NonZeroU32>;

const ROOT: NodeId = 0;

pub struct Trie {
    nodes: Slab<Node>,
    /// By the same ids. A walk reads these at every step and the nodes seldom, so they stand apart
    /// and stay in the cache.
    forks: Vec<Fork>,
    /// The nodes of literal words, by parent and word.
    literals: HashTable<Literal>,
    hasher: DefaultHashBuilder,
}

struct Literal {
    parent: NodeId,
    node: NodeId,
    digest: Digest,
}

/// A short word itself, or the hash of a long one. Most lookups need nothing else, which saves
/// two cache misses each.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Digest([u64; 2]);

const SHORT_WORD_BYTES: usize = 15;

#[derive(Default)]
struct Node {
    parent: NodeId,
    word: Box<[u8]>,
    /// The patterns that end here.
    links: Links,
}

#[derive(Clone, Copy, Default)]
struct Fork {
    literal_children: u32,
    /// The child for `*`.
    one_word: Child,
    /// The child for `#`.
    any_words: Child,
    has_links: bool,
}

/// The nodes that the words read so far lead to.
#[derive(Default)]
pub struct Walk {
    /// Reached by the last word.
    current: Vec<NodeId>,
    previous: Vec<NodeId>,
    /// Nodes for `#`, which stay active to the end of the key.
    lasting: Vec<NodeId>,
    entered: HashSet<NodeId>,
}

impl Default for Trie {
    fn default() -> Self {
        let nodes = Slab::from_iter([(ROOT as usize, Node::default())]);
        let forks = vec![Fork::default()];
        Self { nodes, forks, literals: HashTable::new(), hasher: DefaultHashBuilder::default() }
    }
}

impl Trie {
    pub fn insert(&mut self, pattern: &[u8], link: Link) {
        let end = words(pattern).fold(ROOT, |parent, word| {
            self.child(parent, word).unwrap_or_else(|| self.add_child(parent, word))
        });
        self.nodes[end as usize].links.insert(link);
        self.fork_mut(end).has_links = true;
    }

    pub fn remove(&mut self, pattern: &[u8], link: Link) {
        let Some(mut id) = words(pattern).try_fold(ROOT, |id, word| self.child(id, word)) else {
            return;
        };
        self.nodes[id as usize].links.remove(link);
        self.fork_mut(id).has_links = !self.node(id).links.is_empty();
        while id != ROOT && self.fork(id).is_unused() {
            id = self.remove_leaf(id);
        }
    }

    pub fn find(&self, key: &[u8], walk: &mut Walk, found: &mut Found) {
        walk.current.clear();
        walk.lasting.clear();
        walk.entered.clear();
        self.enter(ROOT, walk, found);
        for word in words(key) {
            std::mem::swap(&mut walk.current, &mut walk.previous);
            walk.current.clear();
            walk.previous.extend(walk.lasting.iter().copied());
            if walk.previous.is_empty() {
                return;
            }
            let digest = self.digest(word);
            for index in 0..walk.previous.len() {
                let id = walk.previous[index];
                let fork = self.fork(id);
                if fork.literal_children > 0
                    && let Some(child) = self.literal(id, word, digest)
                {
                    self.enter(child, walk, found);
                }
                if let Some(child) = fork.one_word {
                    self.enter(child.get(), walk, found);
                }
            }
        }
        walk.current.iter().for_each(|&id| self.add_links(id, found));
    }

    #[inline]
    fn add_links(&self, id: NodeId, found: &mut Found) {
        if self.fork(id).has_links {
            self.node(id).links.add_to(found);
        }
    }

    /// Activates a node and the run of `#` after it. A pattern that ends in `#` takes the rest of
    /// the key, whatever that is, so it has matched already.
    #[inline(always)]
    fn enter(&self, id: NodeId, walk: &mut Walk, found: &mut Found) {
        walk.current.push(id);
        let mut fork = self.fork(id);
        while let Some(child) = fork.any_words.map(NonZeroU32::get) {
            fork = self.fork(child);
            let leads_on = fork.takes_a_word() || fork.any_words.is_some();
            if leads_on && !walk.entered.insert(child) {
                break;
            }
            self.add_links(child, found);
            if fork.takes_a_word() {
                walk.lasting.push(child);
            }
        }
    }

    fn child(&self, parent: NodeId, word: &[u8]) -> Option<NodeId> {
        match word {
            b"*" => self.fork(parent).one_word.map(NonZeroU32::get),
            b"#" => self.fork(parent).any_words.map(NonZeroU32::get),
            _ => self.literal(parent, word, self.digest(word)),
        }
    }

    #[inline]
    fn digest(&self, word: &[u8]) -> Digest {
        if word.len() > SHORT_WORD_BYTES {
            return Digest([u64::MAX, self.hasher.hash_one(word)]);
        }
        let pack =
            |start, bytes: &[u8]| bytes.iter().fold(start, |sum, &b| sum << 8 | u64::from(b));
        let (head, tail) = word.split_at(word.len().min(7));
        Digest([pack(word.len() as u64, head), pack(0, tail)])
    }

    #[inline]
    fn literal(&self, parent: NodeId, word: &[u8], digest: Digest) -> Option<NodeId> {
        let wanted = |literal: &Literal| {
            (literal.parent, literal.digest) == (parent, digest)
                && (word.len() <= SHORT_WORD_BYTES || *self.node(literal.node).word == *word)
        };
        Some(self.literals.find(self.hasher.hash_one((parent, digest)), wanted)?.node)
    }

    fn add_child(&mut self, parent: NodeId, word: &[u8]) -> NodeId {
        let id = self.nodes.insert(Node { parent, word: word.into(), ..Node::default() }) as NodeId;
        // The fork of a node that was removed is blank again.
        self.forks.resize(self.forks.len().max(id as usize + 1), Fork::default());
        match word {
            b"*" => self.fork_mut(parent).one_word = NonZeroU32::new(id),
            b"#" => self.fork_mut(parent).any_words = NonZeroU32::new(id),
            _ => {
                self.fork_mut(parent).literal_children += 1;
                let literal = Literal { parent, node: id, digest: self.digest(word) };
                let hash =
                    |literal: &Literal| self.hasher.hash_one((literal.parent, literal.digest));
                self.literals.insert_unique(hash(&literal), literal, hash);
            }
        }
        id
    }

    /// Gives the parent.
    fn remove_leaf(&mut self, id: NodeId) -> NodeId {
        let leaf = self.nodes.remove(id as usize);
        let parent = self.fork_mut(leaf.parent);
        match &*leaf.word {
            b"*" => parent.one_word = None,
            b"#" => parent.any_words = None,
            _ => {
                parent.literal_children -= 1;
                let hash = self.hasher.hash_one((leaf.parent, self.digest(&leaf.word)));
                if let Ok(entry) = self.literals.find_entry(hash, |literal| literal.node == id) {
                    entry.remove();
                }
            }
        }
        leaf.parent
    }

    #[inline]
    fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    #[inline]
    fn fork(&self, id: NodeId) -> Fork {
        self.forks[id as usize]
    }

    fn fork_mut(&mut self, id: NodeId) -> &mut Fork {
        &mut self.forks[id as usize]
    }

    #[cfg(test)]
    pub fn is_bare(&self) -> bool {
        self.nodes.len() == 1 && self.literals.is_empty() && self.fork(ROOT).is_unused()
    }
}

impl Fork {
    #[inline]
    fn takes_a_word(&self) -> bool {
        self.literal_children > 0 || self.one_word.is_some()
    }

    fn is_unused(&self) -> bool {
        !self.has_links && !self.takes_a_word() && self.any_words.is_none()
    }
}

/// The empty key has no words. In any other, empty words count.
#[inline]
fn words(key: &[u8]) -> impl Iterator<Item = &[u8]> {
    key.split(|&byte| byte == b'.').skip(key.is_empty().into())
}
