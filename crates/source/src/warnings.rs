//! The table of warnings, under gcc's names. To add one, add a row and call `Diagnostics::warn`.
//!
//! A row gives the name, the class, and the warnings or groups that turn it on. A warning that the
//! user names is as the user says, whatever its groups say and in whichever order they came.

/// What a warning is when nothing changes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Off,
    On,
    /// A diagnostic that the standard asks for: an error under `-pedantic-errors`.
    PedanticOff,
    PedanticOn,
    /// An error, but a warning under `-fpermissive`.
    Permissive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Ignored,
    Warning,
    Error,
}

pub(crate) struct Row {
    pub name: &'static str,
    pub class: Class,
    /// Any of these turns it on; with `needs`, only if that one is on too.
    pub groups: &'static [Warning],
    pub needs: Option<Warning>,
}

macro_rules! warnings {
    ($($(#[$doc:meta])* $id:ident $name:literal $class:ident [$($group:ident)* $(& $needs:ident)?],)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Warning { $($(#[$doc])* $id,)* }

        impl Warning {
            /// A group comes before its members.
            pub const ALL: &[Warning] = &[$(Warning::$id,)*];
        }

        static ROWS: [Row; COUNT] = [$(Row {
            name: $name,
            class: Class::$class,
            groups: &[$(Warning::$group,)*],
            needs: warnings!(@option $($needs)?),
        },)*];
    };
    (@option) => { None };
    (@option $id:ident) => { Some(Warning::$id) };
}

pub(crate) const COUNT: usize = Warning::ALL.len();

warnings! {
    /// A warning that has no name.
    Always "" On [],
    /// A breach of the standard that has no name and is accepted with a warning.
    Extension "" PedanticOn [],
    All "all" Off [],
    Extra "extra" Off [],
    Pedantic "pedantic" PedanticOff [],
    Unused "unused" Off [All],
    Implicit "implicit" Off [],
    Format "format" Off [All],
    /// `-Wformat=2`.
    StrictFormat "format=2" Off [],
    Uninitialized "uninitialized" Off [All Extra],
    Parentheses "parentheses" Off [All],
    Conversion "conversion" Off [],

    DeclarationMissingParameterType "declaration-missing-parameter-type" Permissive [],
    ImplicitFunctionDeclaration "implicit-function-declaration" Permissive [Implicit],
    ImplicitInt "implicit-int" Permissive [Implicit],
    IncompatiblePointerTypes "incompatible-pointer-types" Permissive [],
    IntConversion "int-conversion" Permissive [],
    ReturnMismatch "return-mismatch" Permissive [],

    Address "address" Off [All],
    ArrayBounds "array-bounds" Off [All],
    AttributeWarning "attribute-warning" On [],
    Attributes "attributes" On [],
    BoolCompare "bool-compare" Off [All],
    BoolOperation "bool-operation" Off [All],
    BuiltinMacroRedefined "builtin-macro-redefined" PedanticOn [],
    CastQual "cast-qual" Off [],
    CharSubscripts "char-subscripts" Off [All],
    Comment "comment" Off [All],
    CompareDistinctPointerTypes "compare-distinct-pointer-types" PedanticOn [],
    Cpp "cpp" On [],
    DanglingElse "dangling-else" Off [Parentheses],
    DateTime "date-time" Off [],
    DeclarationAfterStatement "declaration-after-statement" Off [],
    DeprecatedDeclarations "deprecated-declarations" On [],
    DiscardedArrayQualifiers "discarded-array-qualifiers" On [],
    DiscardedQualifiers "discarded-qualifiers" PedanticOn [],
    DivByZero "div-by-zero" On [],
    EmptyBody "empty-body" Off [Extra],
    EndifLabels "endif-labels" PedanticOn [],
    EnumCompare "enum-compare" Off [All],
    EnumConversion "enum-conversion" Off [Extra],
    ExpansionToDefined "expansion-to-defined" PedanticOff [Extra Pedantic],
    FloatConversion "float-conversion" Off [Conversion],
    FloatEqual "float-equal" Off [],
    FormatExtraArgs "format-extra-args" Off [Format],
    FormatNonliteral "format-nonliteral" Off [StrictFormat],
    FormatSecurity "format-security" Off [StrictFormat],
    FormatZeroLength "format-zero-length" Off [Format],
    IgnoredQualifiers "ignored-qualifiers" Off [Extra],
    ImplicitFallthrough "implicit-fallthrough" Off [Extra],
    IntToPointerCast "int-to-pointer-cast" On [],
    LogicalNotParentheses "logical-not-parentheses" Off [All],
    /// Asked only before C99.
    LongLong "long-long" PedanticOff [Pedantic],
    Main "main" PedanticOff [All Pedantic],
    MisleadingIndentation "misleading-indentation" Off [All],
    MissingBraces "missing-braces" Off [All],
    MissingDeclarations "missing-declarations" Off [],
    MissingFieldInitializers "missing-field-initializers" Off [Extra],
    MissingIncludeDirs "missing-include-dirs" Off [],
    MissingPrototypes "missing-prototypes" Off [],
    Multichar "multichar" On [],
    NestedExterns "nested-externs" Off [],
    Nonnull "nonnull" Off [All Format],
    OldStyleDefinition "old-style-definition" Off [],
    Overflow "overflow" On [],
    OverlengthStrings "overlength-strings" PedanticOff [Pedantic],
    Plugin "plugin" On [],
    PointerArith "pointer-arith" PedanticOff [Pedantic],
    PointerSign "pointer-sign" PedanticOff [All Pedantic],
    PointerToIntCast "pointer-to-int-cast" On [],
    Pragmas "pragmas" On [],
    RedundantDecls "redundant-decls" Off [],
    ReturnLocalAddr "return-local-addr" On [],
    ReturnType "return-type" Off [All],
    SequencePoint "sequence-point" Off [All],
    Shadow "shadow" Off [],
    ShiftCountNegative "shift-count-negative" On [],
    ShiftCountOverflow "shift-count-overflow" On [],
    ShiftNegativeValue "shift-negative-value" Off [Extra],
    SignCompare "sign-compare" Off [Extra],
    SignConversion "sign-conversion" Off [Conversion],
    SizeofArrayArgument "sizeof-array-argument" On [],
    SizeofPointerMemaccess "sizeof-pointer-memaccess" Off [All],
    StrictPrototypes "strict-prototypes" Off [],
    Switch "switch" Off [All],
    SwitchDefault "switch-default" Off [],
    SwitchEnum "switch-enum" Off [],
    SwitchOutsideRange "switch-outside-range" On [],
    SystemHeaders "system-headers" Off [],
    TautologicalCompare "tautological-compare" Off [All],
    TypeLimits "type-limits" Off [Extra],
    Undef "undef" Off [],
    UnknownPragmas "unknown-pragmas" Off [All],
    UnusedButSetParameter "unused-but-set-parameter" Off [Extra & Unused],
    UnusedButSetVariable "unused-but-set-variable" Off [Unused],
    UnusedFunction "unused-function" Off [Unused],
    UnusedLabel "unused-label" Off [Unused],
    UnusedLocalTypedefs "unused-local-typedefs" Off [Unused],
    UnusedMacros "unused-macros" Off [],
    UnusedParameter "unused-parameter" Off [Extra & Unused],
    UnusedResult "unused-result" On [],
    UnusedValue "unused-value" Off [Unused],
    UnusedVariable "unused-variable" Off [Unused],
    UnusedConstVariable "unused-const-variable" Off [UnusedVariable],
    /// Asked only before C99.
    VariadicMacros "variadic-macros" PedanticOff [Pedantic],
    Vla "vla" Off [],
    WriteStrings "write-strings" Off [],
}

/// Names that gcc has for C and that are accepted but never reported. One that ends in `=` takes a value.
const ONLY_ACCEPTED: &str = "\
    abi absolute-value address-of-packed-member aggregate-return aggressive-loop-optimizations \
    alloc-size-larger-than alloc-size-larger-than= alloc-zero alloca alloca-larger-than alloca-larger-than= \
    arith-conversion array-compare array-parameter array-parameter= attribute-alias attribute-alias= \
    bad-function-cast bidi-chars bidi-chars= builtin-declaration-mismatch c++-compat c11-c2x-compat c90-c99-compat \
    c99-c11-compat cannot-profile cast-align cast-align= cast-function-type clobbered coverage-invalid-line-number \
    coverage-mismatch dangling-pointer dangling-pointer= deprecated designated-init disabled-optimization \
    double-promotion duplicate-decl-specifier duplicated-branches duplicated-cond format-contains-nul format-diag \
    format-overflow format-overflow= format-signedness format-truncation format-truncation= format-y2k frame-address \
    frame-larger-than frame-larger-than= free-nonheap-object if-not-aligned ignored-attributes infinite-recursion \
    init-self inline int-in-bool-context invalid-memory-model invalid-pch jump-misses-init larger-than larger-than= \
    logical-op lto-type-mismatch maybe-uninitialized memset-elt-size memset-transposed-args mismatched-dealloc \
    missing-attributes missing-format-attribute missing-noreturn missing-parameter-type missing-profile \
    multistatement-macros narrowing nonnull-compare normalized normalized= null-dereference odr \
    old-style-declaration openmp-simd override-init override-init-side-effects packed packed-bitfield-compat \
    packed-not-aligned padded pointer-compare prio-ctor-dtor psabi restrict scalar-storage-order \
    shadow-compatible-local shadow-local shift-overflow shift-overflow= sizeof-array-div sizeof-pointer-div \
    stack-protector stack-usage stack-usage= strict-aliasing strict-aliasing= strict-overflow strict-overflow= \
    string-compare stringop-overflow stringop-overflow= stringop-overread stringop-truncation suggest-attribute= \
    suggest-final-methods suggest-final-types switch-bool switch-unreachable sync-nand traditional \
    traditional-conversion trampolines trigraphs trivial-auto-var-init tsan unreachable-code \
    unsafe-loop-optimizations unsuffixed-float-constants use-after-free use-after-free= varargs \
    vector-operation-performance vla-larger-than vla-larger-than= vla-parameter volatile-register-var \
    zero-length-bounds";

impl Warning {
    pub(crate) fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// What follows `-W`; empty for a warning that has no name.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn named(name: &str) -> Option<Warning> {
        Warning::ALL.iter().copied().find(|warning| !name.is_empty() && warning.name() == name)
    }

    pub fn only_accepted_names() -> impl Iterator<Item = &'static str> {
        ONLY_ACCEPTED.split(' ')
    }
}

/// What the command line and the pragmas have said about each warning.
#[derive(Clone, Debug)]
pub(crate) struct Choices {
    on: [Option<bool>; COUNT],
    error: [Option<bool>; COUNT],
}

impl Default for Choices {
    fn default() -> Self {
        Choices { on: [None; COUNT], error: [None; COUNT] }
    }
}

impl Choices {
    /// Returns whether gcc has the name, which may end in `=LEVEL`.
    pub fn set(&mut self, name: &str, on: Option<bool>, error: Option<bool>) -> bool {
        let mut choose = |warning: Warning, on: Option<bool>| {
            self.on[warning as usize] = on.or(self.on[warning as usize]);
            self.error[warning as usize] = error.or(self.error[warning as usize]);
            true
        };
        match name.split_once('=') {
            Some(("format", level @ ("0" | "1" | "2"))) => {
                choose(Warning::StrictFormat, on.map(|on| on && level == "2"));
                choose(Warning::Format, on.map(|on| on && level != "0"))
            }
            Some(("shadow", "global")) => choose(Warning::Shadow, on),
            Some(("shadow", "local" | "compatible-local")) => true,
            Some((stem @ ("array-bounds" | "implicit-fallthrough" | "unused-const-variable"), level)) => {
                let level = level.parse::<u8>().ok();
                Warning::named(stem)
                    .zip(level)
                    .is_some_and(|(warning, level)| choose(warning, on.map(|on| on && level > 0)))
            }
            Some((stem, _)) => Warning::only_accepted_names().any(|known| known == &name[..=stem.len()]),
            None => match Warning::named(if name == "comments" { "comment" } else { name }) {
                Some(warning) => choose(warning, on),
                None => name.starts_with("analyzer-") || Warning::only_accepted_names().any(|known| known == name),
            },
        }
    }

    pub fn levels(&self, options: &crate::DiagnosticOptions) -> [Level; COUNT] {
        let (mut on, mut error) = (self.on, self.error);
        let mut levels = [Level::Ignored; COUNT];
        if options.pedantic_errors {
            on[Warning::Pedantic as usize].get_or_insert(true);
        }
        for (index, row) in ROWS.iter().enumerate() {
            let permitted = row.needs.is_none_or(|needed| on[needed as usize] == Some(true));
            for &group in row.groups.iter().filter(|_| permitted && self.on[index].is_none()) {
                on[index] = on[index].max(on[group as usize]);
                error[index] = error[index].or(error[group as usize]);
            }
            let (by_default, error_by_default) = match row.class {
                Class::Off | Class::On => (row.class == Class::On, false),
                Class::PedanticOff | Class::PedanticOn => (row.class == Class::PedanticOn, options.pedantic_errors),
                Class::Permissive => (true, !options.permissive || options.pedantic_errors),
            };
            levels[index] = match error[index].unwrap_or(error_by_default || options.warnings_are_errors) {
                _ if !on[index].unwrap_or(by_default) => Level::Ignored,
                true if row.class == Class::Permissive && !options.permissive => Level::Error,
                _ if options.silent => Level::Ignored,
                true => Level::Error,
                false => Level::Warning,
            };
        }
        levels
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_comes_before_its_members_and_no_name_is_listed_twice() {
        for (index, row) in ROWS.iter().enumerate() {
            assert!(row.groups.iter().chain(&row.needs).all(|&group| (group as usize) < index), "{}", row.name);
            assert!(Warning::only_accepted_names().all(|name| name != row.name), "{}", row.name);
        }
    }
}
