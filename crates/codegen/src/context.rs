//! What a selector and both sinks know of the function at hand, and how its symbols are reached.

use brisk_ir::{Function, SlotId};
use brisk_symbols::{Alias, Linkage, SymbolFlags, SymbolId, SymbolKind, SymbolTable, Visibility};
use brisk_target::{Arch, CodeOptions, Features, Position, Target, TlsModel};

use crate::frame::FrameNeeds;
use crate::machine::Mask;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub function: &'a Function,
    pub symbols: &'a SymbolTable,
    pub target: &'a Target,
    pub options: &'a CodeOptions,
    pub needs: FrameNeeds,
    /// By symbol, as far as it goes: the registers that a call changes.
    pub clobbers: &'a [Mask],
    /// The stack protector's slot, which shares with no other and lies above them all.
    pub guard: Option<SlotId>,
}

impl Context<'_> {
    #[inline(always)]
    pub fn has(&self, features: Features) -> bool {
        self.function.features.contains(features)
    }

    /// Whether a symbol is sure to be in this module, within reach of the instruction pointer. What a
    /// later declaration could still make weak or foreign goes through the global offset table; the
    /// linker takes that step out again where it is needless.
    #[inline]
    pub fn is_near(&self, symbol: SymbolId) -> bool {
        let symbol = &self.symbols[symbol];
        if symbol.kind == SymbolKind::Function && matches!(symbol.details().alias, Some(Alias::Indirect(_))) {
            return false;
        }
        let defined = symbol.has(SymbolFlags::DEFINED) && !symbol.has(SymbolFlags::INLINE_ONLY);
        let hidden = matches!(symbol.visibility, Visibility::Hidden | Visibility::Internal);
        match (symbol.linkage, self.options.position) {
            (Linkage::Internal, _) => true,
            // No other module replaces a definition there, unless it is weak or a common one.
            (linkage, _) if self.target.is_macos() => {
                linkage == Linkage::External && (hidden || defined && !symbol.has(SymbolFlags::COMMON))
            }
            // An address of zero is out of the reach of AArch64's instruction pointer.
            (Linkage::Weak, Position::Fixed) if !defined => self.target.arch == Arch::X86_64,
            (_, Position::Fixed) => true,
            (Linkage::Weak, _) if !defined => false,
            (_, Position::SharedLibrary) => hidden,
            // On x86-64 the linker copies a library's object into the executable. Only the optimizing tier
            // has seen every declaration, and so knows that the object will not turn out to be weak.
            _ => {
                defined
                    || hidden
                    || symbol.kind == SymbolKind::Object && self.options.optimizes() && self.target.arch == Arch::X86_64
            }
        }
    }

    /// The quickest way to a thread-local in ELF that is sure to work, or a quicker one that was asked for.
    pub fn tls_model(&self, symbol: SymbolId) -> TlsModel {
        let (symbol, options) = (&self.symbols[symbol], self.options);
        let is_hidden = symbol.linkage == Linkage::Internal || symbol.visibility != Visibility::Default;
        let is_local = is_hidden || symbol.has(SymbolFlags::DEFINED);
        let best = match options.position {
            Position::SharedLibrary if is_hidden && options.optimizes() => TlsModel::LocalDynamic,
            Position::SharedLibrary => TlsModel::GlobalDynamic,
            _ if is_local => TlsModel::LocalExec,
            _ => TlsModel::InitialExec,
        };
        let asked = symbol.details().tls_model.map_or(options.tls_model, |model| {
            [TlsModel::GlobalDynamic, TlsModel::LocalDynamic, TlsModel::InitialExec, TlsModel::LocalExec]
                [model as usize]
        });
        best.max(asked)
    }
}
