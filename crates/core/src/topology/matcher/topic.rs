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
    /// The nodes of literal words, by parent and word.
    literals: HashTable<NodeId>,
    hasher: DefaultHashBuilder,
}

#[derive(Default)]
struct Node {
    parent: NodeId,
    word: Box<[u8]>,
    literal_children: u32,
    /// The child for `*`.
    one_word: Child,
    /// The child for `#`.
    any_words: Child,
    /// The patterns that end here.
    links: Links,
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
        Self { nodes, literals: HashTable::new(), hasher: DefaultHashBuilder::default() }
    }
}

impl Trie {
    pub fn insert(&mut self, pattern: &[u8], link: Link) {
        let end = words(pattern).fold(ROOT, |parent, word| {
            self.child(parent, word).unwrap_or_else(|| self.add_child(parent, word))
        });
        self.node_mut(end).links.insert(link);
    }

    pub fn remove(&mut self, pattern: &[u8], link: Link) {
        let Some(mut id) = words(pattern).try_fold(ROOT, |id, word| self.child(id, word)) else {
            return;
        };
        self.node_mut(id).links.remove(link);
        while id != ROOT && self.node(id).is_unused() {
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
            for index in 0..walk.previous.len() {
                let id = walk.previous[index];
                let node = self.node(id);
                if node.literal_children > 0
                    && let Some(child) = self.literal(id, word)
                {
                    self.enter(child, walk, found);
                }
                if let Some(child) = node.one_word {
                    self.enter(child.get(), walk, found);
                }
            }
        }
        for &id in &walk.current {
            self.node(id).links.add_to(found);
        }
    }

    /// Activates a node and the run of `#` after it. A pattern that ends in `#` takes the rest of
    /// the key, whatever that is, so it has matched already.
    #[inline]
    fn enter(&self, id: NodeId, walk: &mut Walk, found: &mut Found) {
        walk.current.push(id);
        let mut node = self.node(id);
        while let Some(child) = node.any_words.map(NonZeroU32::get)
            && walk.entered.insert(child)
        {
            node = self.node(child);
            node.links.add_to(found);
            if node.takes_a_word() {
                walk.lasting.push(child);
            }
        }
    }

    fn child(&self, parent: NodeId, word: &[u8]) -> Option<NodeId> {
        match word {
            b"*" => self.node(parent).one_word.map(NonZeroU32::get),
            b"#" => self.node(parent).any_words.map(NonZeroU32::get),
            _ => self.literal(parent, word),
        }
    }

    #[inline]
    fn literal(&self, parent: NodeId, word: &[u8]) -> Option<NodeId> {
        let wanted = |&id: &NodeId| self.node(id).edge() == (parent, word);
        self.literals.find(self.hasher.hash_one((parent, word)), wanted).copied()
    }

    fn add_child(&mut self, parent: NodeId, word: &[u8]) -> NodeId {
        let id = self.nodes.insert(Node { parent, word: word.into(), ..Node::default() }) as NodeId;
        match word {
            b"*" => self.node_mut(parent).one_word = NonZeroU32::new(id),
            b"#" => self.node_mut(parent).any_words = NonZeroU32::new(id),
            _ => {
                self.node_mut(parent).literal_children += 1;
                let hash = |&id: &NodeId| self.hasher.hash_one(self.nodes[id as usize].edge());
                self.literals.insert_unique(hash(&id), id, hash);
            }
        }
        id
    }

    /// Gives the parent.
    fn remove_leaf(&mut self, id: NodeId) -> NodeId {
        let leaf = self.nodes.remove(id as usize);
        let parent = self.node_mut(leaf.parent);
        match &*leaf.word {
            b"*" => parent.one_word = None,
            b"#" => parent.any_words = None,
            _ => {
                parent.literal_children -= 1;
                let hash = self.hasher.hash_one(leaf.edge());
                if let Ok(entry) = self.literals.find_entry(hash, |&other| other == id) {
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

    fn node_mut(&mut self, id: NodeId) -> &mut Node {
        &mut self.nodes[id as usize]
    }

    #[cfg(test)]
    pub fn is_bare(&self) -> bool {
        self.nodes.len() == 1 && self.literals.is_empty() && self.node(ROOT).is_unused()
    }
}

impl Node {
    #[inline]
    fn edge(&self) -> (NodeId, &[u8]) {
        (self.parent, &self.word)
    }

    #[inline]
    fn takes_a_word(&self) -> bool {
        self.literal_children > 0 || self.one_word.is_some()
    }

    fn is_unused(&self) -> bool {
        self.links.is_empty() && !self.takes_a_word() && self.any_words.is_none()
    }
}

/// The empty key has no words. In any other, empty words count.
#[inline]
fn words(key: &[u8]) -> impl Iterator<Item = &[u8]> {
    key.split(|&byte| byte == b'.').skip(key.is_empty().into())
}
