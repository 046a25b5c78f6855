//! The flags of gcc's that have no row in the table. Configure scripts learn what a compiler can do from
//! its exit status, so each flag gets one of three answers. One that only tunes gcc, or asks for what
//! briskcc does anyway, is accepted. One that would change what the program means is refused. Any other is
//! unknown, unless it is for C++ and so gets a warning.
//!
//! In these lists a name that ends in `=` or `*` stands for all that start with it.

use super::Word;
use crate::target::Arch;

/// `-fNAME` and `-fno-NAME` choose among gcc's optimizations, or affect only its speed or its reports.
const TUNING: &str = "aggressive-loop-optimizations align-functions align-functions= align-jumps align-jumps= align-labels \
    align-labels= align-loops align-loops= allocation-dce allow-store-data-races auto-inc-dec bit-tests \
    branch-count-reg branch-probabilities caller-saves code-hoisting combine-stack-adjustments compare-elim \
    conserve-stack cprop-registers crossjumping cse-follow-jumps cx-fortran-rules cx-limited-range dce defer-pop \
    delayed-branch delete-dead-exceptions devirtualize devirtualize-speculatively dse early-inlining \
    expensive-optimizations finite-loops float-store forward-propagate fp-int-builtin-inexact function-cse gcse \
    gcse-after-reload gcse-las gcse-lm gcse-sm graphite graphite-identity guess-branch-probability \
    hoist-adjacent-loads if-conversion if-conversion2 indirect-inlining inline-atomics inline-functions \
    inline-functions-called-once inline-small-functions ipa-bit-cp ipa-cp ipa-cp-clone ipa-icf ipa-icf-functions \
    ipa-icf-variables ipa-modref ipa-profile ipa-pta ipa-pure-const ipa-ra ipa-reference ipa-reference-addressable \
    ipa-sra ipa-stack-alignment ipa-strict-aliasing ipa-vrp isolate-erroneous-paths-attribute \
    isolate-erroneous-paths-dereference ivopts lifetime-dse lifetime-dse= limit-function-alignment \
    live-range-shrinkage loop-interchange loop-nest-optimize loop-parallelize-all loop-unroll-and-jam lra-remat \
    modulo-sched modulo-sched-allow-regmoves move-loop-invariants move-loop-stores optimize-strlen partial-inlining \
    peel-loops peephole peephole2 predictive-commoning prefetch-loop-arrays printf-return-value \
    profile-partial-training profile-reorder-functions reciprocal-math ree rename-registers reorder-blocks \
    reorder-blocks-algorithm= reorder-blocks-and-partition reorder-functions rerun-cse-after-loop \
    reschedule-modulo-scheduled-loops section-anchors shrink-wrap shrink-wrap-separate signaling-nans \
    simd-cost-model= split-ivs-in-unroller split-loops split-paths split-wide-types split-wide-types-early \
    ssa-backprop ssa-phiopt stdarg-opt store-merging strict-volatile-bitfields thread-jumps tracer trapping-math \
    tree-bit-ccp tree-builtin-call-dce tree-ccp tree-ch tree-coalesce-vars tree-copy-prop tree-cselim tree-dce \
    tree-dominator-opts tree-dse tree-forwprop tree-fre tree-loop-distribution tree-loop-if-convert tree-loop-im \
    tree-loop-ivcanon tree-loop-optimize tree-lrs tree-parallelize-loops= tree-partial-pre tree-phiprop tree-pre \
    tree-pta tree-reassoc tree-scev-cprop tree-sink tree-slp-vectorize tree-slsr tree-sra tree-switch-conversion \
    tree-tail-merge tree-ter tree-vrp unconstrained-commons unroll-all-loops unroll-completely-grow-size \
    unswitch-loops var-tracking var-tracking-assignments var-tracking-assignments-toggle var-tracking-uninit \
    variable-expansion-in-unroller vect-cost-model= version-loops-for-strides vpt web \
    sched* sel-sched* selective-scheduling* ira-* stack-reuse= inline-limit* keep-static-consts merge-constants \
    merge-all-constants merge-debug-strings strength-reduce unit-at-a-time unsafe-loop-optimizations force-addr \
    regmove optimize-register-move rerun-loop-opt cse-skip-blocks loop-block loop-strip-mine loop-optimize \
    tree-loop-linear vect-cost-model devirtualize-at-ltrans whole-program lto-* fat-lto-objects \
    use-linker-plugin profile-use profile-use= profile-correction profile-dir= auto-profile random-seed \
    random-seed= ident verbose-asm record-gcc-switches dwarf2-cfi-asm debug-types-section gnu-unique \
    eliminate-unused-debug-symbols eliminate-unused-debug-types emit-struct-debug-* large-source-files \
    working-directory canonical-system-headers pch-deps pch-preprocess track-macro-expansion* message-length= \
    tabstop= show-column diagnostics-show-* diagnostics-urls= diagnostics-path-format= report-bug \
    excess-precision=standard excess-precision=fast fp-contract=off fp-contract=on fp-contract=fast \
    argument-alias argument-noalias* branch-target-load-optimize* btr-bb-exclusive eliminate-dwarf2-dups \
    ipa-cp-alignment ipa-matrix-reorg ipa-struct-reorg loop-flatten see zee tree-copyrename \
    tree-loop-if-convert-stores tree-vect-loop-version \
    dollars-in-identifiers extended-identifiers trampolines sync-libcalls";

/// `-mNAME` and `-mno-NAME` choose among ways to write the same code.
const MACHINE_TUNING: &str = "tune= tune-ctrl= branch-cost= align-data= align-stringops inline-all-stringops \
    inline-stringops-dynamically stringop-strategy= memcpy-strategy= memset-strategy= prefer-avx128 \
    prefer-vector-width= move-max= store-max= avx256-split-unaligned-load avx256-split-unaligned-store vzeroupper \
    accumulate-outgoing-args push-args omit-leaf-frame-pointer stv 8bit-idiv fancy-math-387 ieee-fp recip recip= \
    skip-rax-setup tls-dialect=gnu tls-dialect=gnu2 sse2avx fused-madd force-drap dispatch-scheduler";

/// On AArch64, `-mNAME` only tunes, or says what is so anyway.
const AARCH64_TUNING: &str = "tune= override= omit-leaf-frame-pointer no-omit-leaf-frame-pointer cmodel=small \
    tls-dialect=desc tls-dialect=trad branch-protection=none sign-return-address=none harden-sls=none \
    stack-protector-guard=global no-track-speculation pc-relative-literal-loads no-pc-relative-literal-loads";

/// These say what is so anyway.
const DEFAULTS: &str = "-m64 -m80387 -mhard-float -mfp-ret-in-387 -mfpmath=sse -mlong-double-80 -m128bit-long-double \
    -mcmodel=small -mabi=sysv -mpc80 -malign-double -mpreferred-stack-boundary=4 \
    -mtls-direct-seg-refs -mindirect-branch=keep -mfunction-return=keep -mharden-sls=none -mstack-protector-guard=tls \
    -fno-openacc -fno-sanitize= -fno-sanitize-recover* -fno-profile-arcs -fno-test-coverage \
    -fno-profile-generate -fno-stack-check -fstack-check=no -fno-split-stack \
    -fno-stack-limit -fno-leading-underscore -fno-single-precision-constant -freg-struct-return -fno-pcc-struct-return \
    -ftoplevel-reorder -fno-keep-static-functions -fzero-call-used-regs=skip \
    -finput-charset=utf-8 -finput-charset=UTF-8 -fexec-charset=utf-8 \
    -fexec-charset=UTF-8 -fno-preprocessed -fno-non-call-exceptions \
    -fno-directives-only -fno-harden-* -fno-profile -fno-gnu-tm -fno-wrapv-pointer -gpubnames \
    -ggnu-pubnames -mno-align-double -mno-soft-float -mno-rtd -mno-fentry -mno-record-mcount -mno-stack-arg-probe \
    -mno-indirect-branch-register -mno-cld -mno-manual-endbr -mdirect-extern-access \
    -fno-plan9-extensions -fzero-initialized-in-bss -pipe -shared-libgcc \
    -no-canonical-prefixes -pass-exit-codes -static-libstdc++ -gcolumn-info -gno-column-info -gstrict-dwarf \
    -gno-strict-dwarf -grecord-gcc-switches -gno-record-gcc-switches -gdwarf32 -gno-split-dwarf -gz -gz= \
    -gstatement-frontiers -gno-statement-frontiers -gvariable-location-views -gno-variable-location-views \
    -ginline-points -gno-inline-points -gno-pubnames";

/// Extensions that briskcc never uses, so `-mno-NAME` is so anyway.
const UNUSED_EXTENSIONS: &str = "3dnowa amx-bf16 amx-int8 amx-tile avx5124fmaps avx5124vnniw avx512er avx512fp16 \
    avx512pf avx512vp2intersect cldemote clzero enqcmd fma4 hle hreset kl lwp movdir64b movdiri mpx mwait mwaitx \
    pconfig pku prefetchwt1 ptwrite rdpid serialize sgx tbm tsxldtrk uintr waitpkg wbnoinvd widekl xop";

/// Builds of both languages hand these to the C compiler too: as `-WNAME`, and as `-fNAME` or `-fno-NAME`.
const CPLUSPLUS_WARNINGS: &str = "abi-tag aligned-new aligned-new= c++0x-compat c++1* c++2* catch-value catch-value= \
    class-conversion class-memaccess comma-subscript conditionally-supported conversion-null ctad-maybe-unsupported \
    ctor-dtor-privacy delete-incomplete delete-non-virtual-dtor deprecated-copy deprecated-copy-dtor \
    deprecated-enum-* effc++ exceptions extra-semi inaccessible-base init-list-lifetime interference-size \
    invalid-offsetof literal-suffix mismatched-new-delete mismatched-tags multiple-inheritance namespaces noexcept \
    noexcept-type non-template-friend non-virtual-dtor old-style-cast overloaded-virtual pessimizing-move \
    placement-new placement-new= pmf-conversions range-loop-construct redundant-move redundant-tags register reorder \
    sign-promo sized-deallocation strict-null-sentinel subobject-linkage suggest-override synth templates terminate \
    useless-cast vexing-parse virtual-inheritance virtual-move-assign volatile zero-as-null-pointer-constant";
const CPLUSPLUS_SWITCHES: &str = "access-control aligned-new aligned-new= char8_t concepts constexpr-* coroutines \
    elide-constructors enforce-eh-specs ext-numeric-literals extern-tls-init gnu-keywords implement-inlines \
    implicit-inline-templates implicit-templates modules-ts nonansi-builtins nothrow-opt operator-names \
    pretty-templates rtti sized-deallocation strict-enums template-backtrace-limit= template-depth* \
    threadsafe-statics use-cxa-atexit visibility-inlines-hidden weak";

/// gcc has these, and briskcc cannot honour them.
const UNSUPPORTED: &str = "-m16 -m32 -mx32 -msoft-float -mno-80387 -mno-fp-ret-in-387 -mfpmath= -mlong-double-* \
    -mcmodel= -mabi= -mpc32 -mpc64 -mpreferred-stack-boundary= \
    -mincoming-stack-boundary= -mregparm= -mindirect-branch* -mfunction-return= -mharden-sls= -mfentry* \
    -mstack-protector-guard* -mno-tls-direct-seg-refs -fopenacc -fsanitize* -fprofile* \
    -ftest-coverage --coverage -coverage -p -pg -finstrument-functions-once -fstack-check* -fstack-limit* -fstack-usage \
    -fstack-protector-explicit -fsplit-stack -fleading-underscore -fsingle-precision-constant -fpcc-struct-return \
    -fno-toplevel-reorder -fkeep-static-functions -fzero-call-used-regs= \
    -fpatchable-function-entry= -fharden-* -ffixed-* -fcall-saved-* -fcall-used-* \
    -finput-charset= -fexec-charset= -fwide-exec-charset= -fdirectives-only -fsso-struct= -fgnu-tm -fanalyzer \
    -fplan9-extensions -fno-zero-initialized-in-bss -traditional* -gsplit-dwarf \
    -gdwarf64 -gstabs* -gbtf -gctf* -specs* -dumpspecs -wrapper -aux-info* -iprefix* -iwithprefix* -###";

/// Succeeds if the flag can be ignored.
#[cold]
pub fn check(word: Word) -> Result<(), String> {
    check_text(&word.to_string_lossy())
}

#[cold]
pub fn is_for_cplusplus(word: Word) -> bool {
    let flag = word.to_string_lossy();
    let warning = flag.strip_prefix("-Werror=").or(flag.strip_prefix("-W"));
    warning.is_some_and(|name| contains(CPLUSPLUS_WARNINGS, name))
        || in_family(&flag, "-f", CPLUSPLUS_SWITCHES)
        || contains("-std=c++* -std=gnu++* -nostdinc++", &flag)
}

/// The same as [`check`] for `-mNAME`.
#[cold]
pub fn check_machine(arch: Arch, name: &str) -> Result<(), String> {
    match arch {
        Arch::X86_64 if name.strip_prefix("no-").is_some_and(|name| contains(UNUSED_EXTENSIONS, name)) => Ok(()),
        Arch::X86_64 => check_text(&format!("-m{name}")),
        Arch::Aarch64 if contains(AARCH64_TUNING, name) => Ok(()),
        Arch::Aarch64 => Err(format!("unrecognized command-line option '-m{name}' for {}", arch.name())),
    }
}

fn check_text(flag: &str) -> Result<(), String> {
    if in_family(flag, "-f", TUNING) || in_family(flag, "-m", MACHINE_TUNING) || contains(DEFAULTS, flag) {
        Ok(())
    } else if contains(UNSUPPORTED, flag) {
        Err(format!("unsupported command-line option '{flag}'"))
    } else {
        let advice = suggestion(flag).map(|other| format!("; did you mean '{other}'?")).unwrap_or_default();
        Err(format!("unrecognized command-line option '{flag}'{advice}"))
    }
}

fn in_family(flag: &str, prefix: &str, list: &str) -> bool {
    flag.strip_prefix(prefix).is_some_and(|name| contains(list, name.strip_prefix("no-").unwrap_or(name)))
}

fn contains(list: &str, name: &str) -> bool {
    list.split(' ').any(|entry| match entry.strip_suffix('*').or(entry.ends_with('=').then_some(entry)) {
        Some(prefix) => name.starts_with(prefix),
        None => entry == name,
    })
}

fn suggestion(flag: &str) -> Option<String> {
    let tuning = TUNING.split(' ').flat_map(|name| [format!("-f{name}"), format!("-fno-{name}")]);
    let candidates = super::manual::spellings().chain(tuning).filter(|other| !other.ends_with('*'));
    // Only the name can be misspelled; a value stays as it is.
    let (name, value) = flag.split_at(flag.find('=').map_or(flag.len(), |index| index + 1));
    let (distance, nearest) =
        candidates.map(|other| (strsim::osa_distance(name, &other), other)).min_by_key(|it| it.0)?;
    (1..=name.len() / 4).contains(&distance).then(|| nearest + value)
}
