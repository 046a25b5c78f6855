//! The numbers by which a plugin knows nodes.
//!
//! A handle is an index into a table, and the number of that table. Each unit and each visit gets a table with a
//! new number, so a handle that is stale or made up is found out, and never reaches the compiler's own data.

use std::ffi::CString;
use std::sync::Arc;

use brisk_base::HashMap;
use brisk_plugin::raw::{Handle, Text};

use crate::context::Memory;
use crate::{Node, Result};

/// Small integers and pointers have no table with such a number.
const FIRST_TABLE: u64 = 0xb815 << 16;

#[derive(Default)]
struct Table {
    number: u64,
    nodes: Vec<Node>,
    handles: HashMap<Node, Handle>,
}

#[derive(Default)]
pub struct Handles {
    tables_made: u64,
    /// Holding the unit's token keeps another from having its address.
    token: Option<Arc<()>>,
    unit: Table,
    visit: Table,
    /// What has been listed in this visit, as a plugin asks for one item at a time.
    pub lists: HashMap<(&'static str, Node), Vec<Node>>,
    texts: HashMap<Vec<u8>, CString>,
}

impl Handles {
    fn new_table(&mut self) -> Table {
        self.tables_made += 1;
        Table { number: (FIRST_TABLE + self.tables_made) & u64::from(u32::MAX), ..Table::default() }
    }

    pub fn begin_visit(&mut self, memory: &Memory) {
        if !self.token.as_ref().is_some_and(|token| Arc::ptr_eq(token, &memory.token)) {
            (self.token, self.unit) = (Some(memory.token.clone()), self.new_table());
        }
        (self.visit, self.lists, self.texts) = (self.new_table(), HashMap::default(), HashMap::default());
    }

    pub fn handle(&mut self, node: Node) -> Handle {
        let lasts = matches!(node, Node::Unit | Node::Symbol(_) | Node::Type(_) | Node::Field(_));
        let table = if lasts { &mut self.unit } else { &mut self.visit };
        *table.handles.entry(node).or_insert_with(|| {
            table.nodes.push(node);
            table.number << 32 | (table.nodes.len() - 1) as u64
        })
    }

    pub fn node(&self, handle: Handle) -> Result<Node> {
        let table = [&self.unit, &self.visit].into_iter().find(|table| table.number == handle >> 32);
        table.and_then(|table| table.nodes.get(handle as u32 as usize).copied()).ok_or_else(|| match handle >> 32 {
            _ if handle == 0 => "the handle is zero".into(),
            number if table.is_none() && (FIRST_TABLE + 1..self.visit.number).contains(&number) => {
                "the handle is stale: it is from an earlier function, pass or unit".into()
            }
            _ => format!("{handle:#x} is not a handle"),
        })
    }

    /// A C string that lasts until the next visit.
    pub fn text(&mut self, text: Vec<u8>) -> Text {
        let terminated = |text: &Vec<u8>| CString::new(text.split(|&byte| byte == 0).next().unwrap_or_default());
        self.texts.entry(text).or_insert_with_key(|text| terminated(text).unwrap_or_default()).as_ptr()
    }
}
