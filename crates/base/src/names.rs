//! The interner. A name is hashed once; after that it is a dense id that indexes other tables.

use std::borrow::Cow;
use std::hash::BuildHasher;

use hashbrown::HashTable;

use crate::FxBuildHasher;

crate::define_id!(
    /// Interned bytes. Ids count from zero in the order of first sight.
    pub Name, "name"
);

#[derive(Default)]
pub struct Names {
    table: HashTable<Name>,
    ends: Vec<u32>,
    bytes: Vec<u8>,
}

fn spelling<'a>(ends: &[u32], bytes: &'a [u8], name: Name) -> &'a [u8] {
    let start = name.index().checked_sub(1).map_or(0, |before| ends[before]);
    &bytes[start as usize..ends[name.index()] as usize]
}

impl Names {
    pub fn intern(&mut self, text: &[u8]) -> Name {
        if let Some(name) = self.find(text) {
            return name;
        }
        let name = Name::new(self.ends.len());
        self.bytes.extend_from_slice(text);
        self.ends.push(self.bytes.len() as u32);
        let hash = |&name: &Name| FxBuildHasher.hash_one(spelling(&self.ends, &self.bytes, name));
        self.table.insert_unique(hash(&name), name, hash);
        name
    }

    pub fn find(&self, text: &[u8]) -> Option<Name> {
        self.table.find(FxBuildHasher.hash_one(text), |&name| self.bytes(name) == text).copied()
    }

    pub fn bytes(&self, name: Name) -> &[u8] {
        spelling(&self.ends, &self.bytes, name)
    }

    /// The spelling for a message or a dump.
    pub fn text(&self, name: Name) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(name))
    }

    pub fn count(&self) -> usize {
        self.ends.len()
    }
}
