//! The compiler's own passes as one line, so that a place in the pipeline is a number: how many come before it.
//!
//! The line is the same at every level. Where a level leaves a pass out, what is placed beside it still runs.

use std::ops::Range;

use brisk_opt::Stage;

use crate::{Result, Side};

/// Where the tree is.
pub const TREE: usize = 1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Parse,
    Lower,
    Optimize(Stage),
    /// The passes across functions run interleaved, so they count as one.
    Interprocedural,
    Legalize,
}

impl Part {
    const ALL: [Part; 7] = [
        Part::Parse,
        Part::Lower,
        Part::Optimize(Stage::Early),
        Part::Interprocedural,
        Part::Optimize(Stage::Late),
        Part::Legalize,
        Part::Optimize(Stage::Finish),
    ];

    fn names(self) -> Vec<&'static str> {
        match self {
            Part::Parse => vec!["parse"],
            Part::Lower => vec!["lower"],
            Part::Optimize(stage) => stage.pass_names().collect(),
            Part::Interprocedural => vec!["inline"],
            Part::Legalize => vec!["legalize"],
        }
    }

    /// The places before its first pass and after its last.
    pub fn span(self) -> Range<usize> {
        let start = Part::ALL.iter().take_while(|&&part| part != self).map(|part| part.names().len()).sum();
        start..start + self.names().len()
    }

    /// The parts that have passes between two places, each with which of its own those are.
    pub fn between(places: Range<usize>) -> Vec<(Part, Range<usize>)> {
        let own = |part: Part| {
            let Range { start, end } = part.span();
            (part, places.start.clamp(start, end) - start..places.end.clamp(start, end) - start)
        };
        Part::ALL.into_iter().map(own).filter(|(_, passes)| !passes.is_empty()).collect()
    }
}

/// The place where the code generator takes over.
pub fn end() -> usize {
    Part::Optimize(Stage::Finish).span().end
}

/// The place beside a pass. Of one that runs several times, `name:N` means the Nth, and the plain name the first.
pub fn place(side: Side, anchor: &str) -> Result<Option<usize>> {
    let line: Vec<_> = Part::ALL.into_iter().flat_map(Part::names).collect();
    let (name, instance) = anchor.split_once(':').unwrap_or((anchor, "1"));
    let mut found: Vec<_> = (0..line.len()).filter(|&at| line[at] == name).collect();
    match name {
        "original" => found.push(Part::Parse.span().start),
        "gimple" => found.push(Part::Lower.span().start),
        "ssa" => found.push(Part::Optimize(Stage::Early).span().end - 1),
        "optimized" => found.push(Part::Optimize(Stage::Late).span().end - 1),
        _ if !found.is_empty() => {}
        _ if brisk_opt::interprocedural::PASSES.contains(&name) => found.push(Part::Interprocedural.span().start),
        "generate" | "expand" if side == Side::Before => return Ok(Some(line.len())),
        _ if name == "generate" || brisk_codegen::machine::PASSES.contains(&name) => {
            return Err(format!("'{name}' works on machine code; the last place for a pass is before 'generate'"));
        }
        _ => return Ok(None),
    }
    let at = instance.parse::<usize>().ok().and_then(|number| found.get(number.checked_sub(1)?));
    let at = at.ok_or_else(|| format!("there is no '{anchor}': '{name}' runs {} times", found.len()))?;
    Ok(Some(at + usize::from(side == Side::After)))
}

pub fn all_names() -> Vec<&'static str> {
    let mut names = vec![];
    for name in Part::ALL.into_iter().flat_map(Part::names).chain(["generate"]) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}
