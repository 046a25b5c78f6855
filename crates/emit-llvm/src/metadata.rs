//! Metadata: which accesses may overlap, which branches are likely, and where instructions came from.

use brisk_base::{HashMap, IdVec, Loc};
use brisk_emit::{AliasTag, Entity, Module, Place};
use brisk_ir::debug::ScopeId;
use brisk_ir::{Function, Value};

use crate::module::quoted;

/// Numbered nodes. Equal ones are written once.
#[derive(Default)]
pub struct Metadata {
    nodes: Vec<String>,
    numbers: HashMap<String, usize>,
    pub unit: Option<usize>,
}

/// The node of a function, or of a copy that was inlined, with its file and the place of the call.
#[derive(Clone, Copy)]
pub struct Frame {
    subprogram: usize,
    file: usize,
    inlined_at: Option<usize>,
}

impl Metadata {
    fn distinct(&mut self, text: String) -> usize {
        self.nodes.push(format!("distinct {text}"));
        self.nodes.len() - 1
    }

    pub fn node(&mut self, text: String) -> usize {
        *self.numbers.entry(text).or_insert_with_key(|text| {
            self.nodes.push(text.clone());
            self.nodes.len() - 1
        })
    }

    /// A field is a record of its own, which LLVM tells from other records but not from its member's type.
    pub fn alias_tag(&mut self, tag: AliasTag) -> usize {
        let root = self.node("!{!\"briskcc\"}".to_owned());
        let name = crate::module::type_name(tag.scalar);
        let class = self.node(format!("!{{!\"{name}\", !{root}, i64 0}}"));
        let record = tag.field.map(|offset| self.node(format!("!{{!\"{name} at {offset}\", !{class}, i64 0}}")));
        self.node(format!("!{{!{}, !{class}, i64 0}}", record.unwrap_or(class)))
    }

    fn file(&mut self, module: &Module<'_>, name: &[u8]) -> usize {
        let directory = module.places.mapped(&std::env::current_dir().unwrap_or_default());
        self.node(format!("!DIFile(filename: {}, directory: {})", quoted(name), quoted(&directory)))
    }

    pub fn begin_unit(&mut self, module: &Module<'_>) {
        let file = self.file(module, &module.places.mapped(module.places.source));
        let (version, is_optimized) = (env!("CARGO_PKG_VERSION"), module.code.optimizes());
        self.unit = Some(self.distinct(format!(
            "!DICompileUnit(language: DW_LANG_C99, file: !{file}, producer: \"briskcc {version}\", \
             isOptimized: {is_optimized}, emissionKind: FullDebug)"
        )));
    }

    fn subprogram(&mut self, module: &Module<'_>, name: &[u8], loc: Loc, inlined_at: Option<usize>) -> Option<Frame> {
        let unit = self.unit?;
        let main = || Place { file: module.places.mapped(module.places.source), line: 0 };
        let Place { file, line } = module.places.of(loc).unwrap_or_else(main);
        let (file, ty) = (self.file(module, &file), self.node("!DISubroutineType(types: !{})".to_owned()));
        let subprogram = self.distinct(format!(
            "!DISubprogram(name: {}, scope: !{file}, file: !{file}, line: {line}, type: !{ty}, scopeLine: {line}, \
             spFlags: DISPFlagDefinition, unit: !{unit})",
            quoted(name)
        ));
        Some(Frame { subprogram, file, inlined_at })
    }

    fn location(&mut self, module: &Module<'_>, frame: Frame, loc: Loc) -> usize {
        let (mut scope, place) = (frame.subprogram, module.places.of(loc));
        if let Some(file) =
            place.as_ref().map(|place| self.file(module, &place.file)).filter(|&file| file != frame.file)
        {
            scope = self.node(format!("!DILexicalBlockFile(scope: !{scope}, file: !{file}, discriminator: 0)"));
        }
        let inlined_at = frame.inlined_at.map_or_else(String::new, |call| format!(", inlinedAt: !{call}"));
        self.node(format!("!DILocation(line: {}, scope: !{scope}{inlined_at})", place.map_or(0, |place| place.line)))
    }

    /// `None` without debugging information.
    pub fn begin_function(&mut self, module: &Module<'_>, entity: &Entity, function: &Function) -> Option<Lines> {
        let own = self.subprogram(module, &entity.name, entity.symbol.loc, None)?;
        let mut frames: IdVec<ScopeId, Frame> = IdVec::new();
        for scope in function.debug.scopes.iter() {
            let outer = scope.outer.map_or(own, |outer| frames[outer]);
            let frame = scope.inlined.and_then(|(callee, call)| {
                let call = self.location(module, outer, function.debug.site(call).map_or(Loc::NONE, |site| site.loc));
                let callee = &module.symbols[callee];
                self.subprogram(
                    module,
                    callee.name.map_or(&[], |name| module.names.bytes(name)),
                    callee.loc,
                    Some(call),
                )
            });
            frames.push(frame.unwrap_or(outer));
        }
        Some(Lines { own, frames, known: HashMap::default() })
    }

    pub fn write(&self, out: &mut String) {
        self.nodes.iter().enumerate().for_each(|(number, text)| out.push_str(&format!("!{number} = {text}\n")));
    }
}

/// The locations of one function.
pub struct Lines {
    own: Frame,
    frames: IdVec<ScopeId, Frame>,
    known: HashMap<Loc, usize>,
}

impl Lines {
    pub fn subprogram(&self) -> usize {
        self.own.subprogram
    }

    pub fn location(
        &mut self,
        metadata: &mut Metadata,
        module: &Module<'_>,
        function: &Function,
        value: Value,
    ) -> usize {
        *self.known.entry(function.location(value)).or_insert_with_key(|&location| {
            match function.debug.site(location) {
                Some(site) => {
                    metadata.location(module, *self.frames.get(site.scope.index()).unwrap_or(&self.own), site.loc)
                }
                None => metadata.location(module, self.own, Loc::NONE),
            }
        })
    }
}
