//! The added passes, in the order in which they run, and the attributes that they read.

use std::fmt;
use std::sync::{Arc, Mutex};

use crate::pipeline::{self, TREE};
use crate::{Context, Level, Node, Result, Side};

type Run = dyn FnMut(&mut Context<'_>, Node) -> Result + Send;

#[derive(Clone)]
pub(crate) struct Pass {
    pub owner: Arc<str>,
    pub name: &'static str,
    pub level: Level,
    pub place: usize,
    /// Between two of the compiler's passes, those that asked to follow the first come first.
    is_before: bool,
    pub run: Arc<Mutex<Run>>,
}

/// Copies share their passes.
#[derive(Clone, Default)]
pub struct Registry {
    pub(crate) passes: Vec<Pass>,
    attributes: Vec<String>,
    /// A unit holds this while its passes run, so a pass can keep state from one function to the next.
    pub(crate) turn: Option<Arc<Mutex<()>>>,
}

impl fmt::Debug for Registry {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries(self.pass_names()).finish()
    }
}

fn is_word(text: &str, others: &[char]) -> bool {
    !text.is_empty() && text.chars().all(|it| it.is_ascii_alphanumeric() || others.contains(&it))
}

impl Registry {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.passes.is_empty() && self.attributes.is_empty()
    }

    pub fn pass_names(&self) -> impl Iterator<Item = &'static str> {
        self.passes.iter().map(|pass| pass.name)
    }

    /// Each as `name` and as `owner::name`, for the preprocessor's options.
    pub fn attributes(&self) -> &[String] {
        &self.attributes
    }

    /// Lets programs write an attribute, for [`Context::attribute`] to find.
    pub fn add_attribute(&mut self, owner: &str, name: &str) -> Result {
        if !is_word(name, &['_']) {
            return Err(format!("{name:?} cannot be an attribute's name"));
        }
        self.attributes.extend([name.into(), format!("{}::{name}", owner.replace('-', "_"))]);
        Ok(())
    }

    /// Places a pass beside `anchor`, which is one of the compiler's or one that was added earlier. Messages
    /// name its `owner`.
    pub fn add_pass(
        &mut self,
        owner: &str,
        name: &str,
        level: Level,
        side: Side,
        anchor: &str,
        run: impl FnMut(&mut Context<'_>, Node) -> Result + Send + 'static,
    ) -> Result {
        if !is_word(name, &['_', '-']) {
            return Err(format!("{name:?} cannot be a pass's name"));
        } else if self.passes.iter().any(|pass| (&*pass.owner, pass.name) == (owner, name)) {
            return Err(format!("there is already a pass '{name}'"));
        }
        // An owner's names come first, so that a new pass of the compiler's cannot break it.
        let own = self.passes.iter().position(|pass| (&*pass.owner, pass.name) == (owner, anchor));
        let (at, place, is_before) = if own.is_none()
            && let Some(place) = pipeline::place(side, anchor)?
        {
            let key = (place, side == Side::Before);
            (self.passes.partition_point(|pass| (pass.place, pass.is_before) <= key), key.0, key.1)
        } else if let Some(at) = own.or_else(|| self.passes.iter().position(|pass| pass.name == anchor)) {
            (at + usize::from(side == Side::After), self.passes[at].place, self.passes[at].is_before)
        } else {
            let names = [pipeline::all_names(), self.pass_names().collect()].concat().join(", ");
            return Err(format!("there is no pass {anchor:?}; the passes are {names}"));
        };
        match level {
            _ if place < TREE => return Err(format!("'{name}' cannot run before 'parse'")),
            Level::Tree if place > TREE => return Err(format!("'{name}' needs the tree, which is gone after 'lower'")),
            Level::Ir if place == TREE => return Err(format!("'{name}' needs the IR, which comes with 'lower'")),
            _ => {}
        }
        // Dumps and timings know passes by names that last.
        let name = String::leak(name.into());
        self.passes
            .insert(at, Pass { owner: owner.into(), name, level, place, is_before, run: Arc::new(Mutex::new(run)) });
        self.turn.get_or_insert_default();
        Ok(())
    }
}
