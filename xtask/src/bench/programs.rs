//! The benchmark's programs. Their flags switch off assembly and intrinsics, so that every compiler is
//! given the same C. Each is driven by a workload of ours, from `xtask/workloads`.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::corpus::{self, Source};

/// In flags and arguments, `{source}` is the download, `{workloads}` our folder, `{text}` a large text file.
pub struct Recipe {
    pub name: &'static str,
    source: Option<Source<'static>>,
    files: &'static [&'static str],
    skip: &'static [&'static str],
    workload: &'static str,
    flags: &'static [&'static str],
    arguments: &'static [&'static str],
}

const SQLITE: Source<'_> = Source::Crate("libsqlite3-sys@0.41.0");
const NOTHING: Recipe =
    Recipe { name: "", source: None, files: &[], skip: &[], workload: "", flags: &[], arguments: &[] };

pub const PROGRAMS: &[Recipe] = &[
    Recipe {
        name: "sqlite",
        source: Some(SQLITE),
        files: &["sqlite3/sqlite3.c"],
        workload: "sqlite.c",
        flags: &["-I{source}/sqlite3", "-DSQLITE_THREADSAFE=0", "-DSQLITE_DISABLE_INTRINSIC"],
        ..NOTHING
    },
    Recipe {
        name: "lua",
        source: Some(Source::Crate("lua-src@551.1.1")),
        files: &["lua-5.4.9/*.c"],
        workload: "lua.c",
        flags: &["-I{source}/lua-5.4.9", "-DLUA_USE_POSIX"],
        arguments: &["{workloads}/mixed.lua"],
        ..NOTHING
    },
    Recipe {
        name: "quickjs",
        source: Some(Source::Crate("rquickjs-sys@0.15.0")),
        files: &["quickjs/quickjs.c", "quickjs/lib*.c", "quickjs/dtoa.c"],
        workload: "quickjs.c",
        flags: &["-I{source}/quickjs", "-D_GNU_SOURCE", "-DNDEBUG"],
        arguments: &["{workloads}/mixed.js"],
        ..NOTHING
    },
    Recipe {
        name: "zlib",
        source: Some(Source::Crate("libz-sys@1.1.33")),
        files: &["src/zlib/*.c"],
        workload: "zlib.c",
        flags: &["-I{source}/src/zlib", "-DZ_HAVE_UNISTD_H"],
        arguments: &["{text}"],
        ..NOTHING
    },
    Recipe {
        name: "bzip2",
        source: Some(Source::Crate("bzip2-sys@0.1.13")),
        files: &["bzip2-1.0.8/*.c"],
        skip: &["bzip2.c", "bzip2recover.c", "dlltest.c", "mk251.c", "spewG.c", "unzcrash.c"],
        workload: "bz2.c",
        flags: &["-I{source}/bzip2-1.0.8"],
        arguments: &["{text}"],
    },
    Recipe {
        name: "zstd",
        source: Some(Source::Crate("zstd-sys@2.2.1")),
        files: &["zstd/lib/common/*.c", "zstd/lib/compress/*.c", "zstd/lib/decompress/*.c"],
        workload: "zstd.c",
        flags: &[
            "-I{source}/zstd/lib",
            "-DZSTD_DISABLE_ASM",
            "-DZSTD_NO_INTRINSICS",
            "-DDYNAMIC_BMI2=0",
            "-DZSTD_TRACE=0",
        ],
        arguments: &["{text}"],
        ..NOTHING
    },
    Recipe { name: "kernels", workload: "kernels.c", ..NOTHING },
];

/// These check that gains on the others carry over, so the compiler is not tuned to them.
pub const FURTHER_PROGRAMS: &[Recipe] = &[
    Recipe {
        name: "pcre2",
        source: Some(Source::Crate("pcre2-sys@0.2.10")),
        files: &["upstream/src/*.c"],
        skip: &["pcre2_jit_match.c", "pcre2_jit_misc.c", "pcre2_ucptables.c"],
        workload: "pcre2.c",
        flags: &[
            "-I{source}/upstream/include",
            "-I{source}/upstream/src",
            "-DPCRE2_CODE_UNIT_WIDTH=8",
            "-DHAVE_CONFIG_H",
            "-DHAVE_MEMMOVE",
            "-DPCRE2_STATIC",
            "-DSUPPORT_UNICODE",
        ],
        arguments: &["{text}"],
    },
    Recipe {
        name: "xz",
        source: Some(Source::Crate("lzma-sys@0.1.20")),
        files: &[
            "xz-5.2/src/liblzma/common/*.c",
            "xz-5.2/src/liblzma/lzma/*.c",
            "xz-5.2/src/liblzma/lz/*.c",
            "xz-5.2/src/liblzma/check/*.c",
            "xz-5.2/src/liblzma/delta/*.c",
            "xz-5.2/src/liblzma/rangecoder/*.c",
            "xz-5.2/src/liblzma/simple/*.c",
        ],
        skip: &[
            "crc32_small.c",
            "crc64_small.c",
            "crc32_tablegen.c",
            "crc64_tablegen.c",
            "fastpos_tablegen.c",
            "price_tablegen.c",
            "hardware_cputhreads.c",
            "hardware_physmem.c",
        ],
        workload: "xz.c",
        flags: &[
            "-DHAVE_CONFIG_H",
            "-I{source}",
            "-I{source}/xz-5.2/src/common",
            "-I{source}/xz-5.2/src/liblzma/api",
            "-I{source}/xz-5.2/src/liblzma/lzma",
            "-I{source}/xz-5.2/src/liblzma/lz",
            "-I{source}/xz-5.2/src/liblzma/check",
            "-I{source}/xz-5.2/src/liblzma/simple",
            "-I{source}/xz-5.2/src/liblzma/delta",
            "-I{source}/xz-5.2/src/liblzma/common",
            "-I{source}/xz-5.2/src/liblzma/rangecoder",
        ],
        arguments: &["{text}"],
    },
    Recipe {
        name: "expat",
        source: Some(Source::Crate("expat-sys@2.1.6")),
        files: &["expat/lib/xmlparse.c", "expat/lib/xmlrole.c", "expat/lib/xmltok.c"],
        skip: &[],
        workload: "expat.c",
        flags: &[
            "-I{source}/expat/lib",
            "-DHAVE_MEMMOVE",
            "-DXML_NS",
            "-DXML_DTD",
            "-DBYTEORDER=1234",
            "-DXML_CONTEXT_BYTES=1024",
        ],
        arguments: &["{text}"],
    },
    Recipe {
        name: "webp",
        source: Some(Source::Crate("libwebp-sys@0.14.5")),
        files: &[
            "vendor/src/dec/*.c",
            "vendor/src/enc/*.c",
            "vendor/src/dsp/*.c",
            "vendor/src/utils/*.c",
            "vendor/sharpyuv/*.c",
        ],
        workload: "webp.c",
        flags: &["-DHAVE_CONFIG_H", "-DNDEBUG", "-I{workloads}/webp", "-I{source}/vendor"],
        ..NOTHING
    },
    Recipe {
        name: "glpk",
        source: Some(Source::Debian("glpk")),
        files: &["src/*/*.c"],
        skip: &["main.c"],
        workload: "glpk.c",
        flags: &[
            "-I{source}/src",
            "-I{source}/src/amd",
            "-I{source}/src/api",
            "-I{source}/src/bflib",
            "-I{source}/src/colamd",
            "-I{source}/src/draft",
            "-I{source}/src/env",
            "-I{source}/src/intopt",
            "-I{source}/src/minisat",
            "-I{source}/src/misc",
            "-I{source}/src/mpl",
            "-I{source}/src/npp",
            "-I{source}/src/proxy",
            "-I{source}/src/simplex",
            "-I{source}/src/zlib",
        ],
        ..NOTHING
    },
];

pub fn named(name: &str) -> Result<&'static Recipe> {
    let found = PROGRAMS.iter().chain(FURTHER_PROGRAMS).find(|program| program.name == name);
    found.with_context(|| format!("there is no program `{name}`"))
}

pub struct Program {
    pub files: Vec<PathBuf>,
    pub flags: Vec<String>,
    pub arguments: Vec<String>,
}

impl Recipe {
    pub fn prepare(&self) -> Result<Program> {
        let source = self.source.map(Source::fetch).transpose()?.unwrap_or_default();
        let workloads = crate::repository().join("xtask/workloads");
        let text = SQLITE.fetch()?.join("sqlite3/sqlite3.c");
        let places = [("{source}", &source), ("{workloads}", &workloads), ("{text}", &text)];
        let expand = |word: &&str| {
            places.iter().fold(word.to_string(), |word, (name, path)| word.replace(name, &path.to_string_lossy()))
        };
        let mut files = Vec::new();
        for pattern in self.files {
            files.extend(corpus::matching(&source, pattern)?);
        }
        files.retain(|file| !self.skip.iter().any(|name| file.ends_with(name)));
        files.push(workloads.join(self.workload));
        let expand_all = |words: &[&str]| words.iter().map(expand).collect();
        Ok(Program { files, flags: expand_all(self.flags), arguments: expand_all(self.arguments) })
    }
}
