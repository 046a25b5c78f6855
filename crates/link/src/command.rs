//! The link command, in GNU ld's syntax: the defaults of Debian's gcc, the C library's start files, the
//! user's inputs in order, and the libraries that every C program gets.

use std::borrow::Cow;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use brisk_target::{Arch, System};
use brisk_wild::MemoryFile;

use crate::{Input, Options, Platform, Product, Report, start};

/// Objects in memory are given paths under this folder, which cannot exist.
pub const MEMORY_FOLDER: &str = "/dev/null/";

/// Whether to link the compiler's runtime: 128-bit division, complex multiplication, large atomics.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runtime {
    Whole,
    Omitted,
}

#[derive(Clone)]
pub struct Command {
    pub arch: Arch,
    pub arguments: Vec<OsString>,
    pub memory_files: Vec<MemoryFile>,
    pub output: PathBuf,
    /// The runtime was wanted, and `libgcc.a` is not installed.
    pub lacks_runtime_archive: bool,
    directories: Vec<PathBuf>,
}

impl Command {
    pub fn new(
        platform: &Platform,
        options: &Options,
        inputs: &[Input],
        output: &Path,
        runtime: Runtime,
    ) -> Result<Command, String> {
        let mut command = Command {
            arch: platform.arch(),
            arguments: Vec::with_capacity(inputs.len() + 40),
            memory_files: Vec::new(),
            output: output.to_owned(),
            lacks_runtime_archive: false,
            directories: options.prefixes.iter().cloned().chain(platform.library_directories()).collect(),
        };
        if platform.system() == System::MacOs {
            return command.push_for_apple(platform, options, inputs).map(|()| command);
        }
        command.push_mode(platform, options);
        for directory in options.directories.iter().chain(&command.directories) {
            command.arguments.push([OsStr::new("-L"), directory.as_os_str()].into_iter().collect());
        }

        let is_final = options.product != Product::Relocatable;
        let start_files = is_final && !options.no_start_files;
        if start_files {
            for name in entry_file(options).into_iter().chain(["crti.o"]) {
                command.push_start_file(name, platform)?;
            }
            command.push_object(Path::new("crtbegin.o"), Arc::new(start::object(platform.arch(), options.product)));
        }
        command.push_inputs(inputs);
        if is_final && !options.no_default_libraries {
            command.push_libraries(platform, options, runtime);
        }
        if start_files {
            command.push_start_file("crtn.o", platform)?;
        }
        Ok(command)
    }

    pub fn push(&mut self, word: impl AsRef<OsStr>) {
        self.arguments.push(word.as_ref().to_owned());
    }

    pub fn push_inputs(&mut self, inputs: &[Input]) {
        for input in inputs {
            match input {
                Input::Object { name, bytes } => self.push_object(name, Arc::clone(bytes)),
                Input::File(path) => self.push(path),
                Input::Argument(word) => self.push(word),
            }
        }
    }

    pub fn push_all(&mut self, words: &[&str]) {
        self.arguments.extend(words.iter().map(OsString::from));
    }

    fn push_mode(&mut self, platform: &Platform, options: &Options) {
        if let Some(root) = platform.sysroot() {
            self.push([OsStr::new("--sysroot="), root.as_os_str()].into_iter().collect::<OsString>());
        }
        self.push_all(&["-m", platform.emulation()]);
        if options.product != Product::Relocatable {
            self.push_all(&["--build-id", "--eh-frame-hdr", "--hash-style=gnu", "--as-needed"]);
        }
        if options.is_static {
            self.push("-static");
        }
        match (options.product, options.is_static) {
            (Product::Relocatable, _) => self.push("-r"),
            (Product::SharedLibrary, _) => self.push("-shared"),
            (Product::PositionIndependentExecutable, true) => self.push_all(&["-pie", "--no-dynamic-linker"]),
            (Product::PositionIndependentExecutable, false) => {
                self.push_all(&["-pie", "-dynamic-linker", platform.dynamic_linker()]);
            }
            (Product::FixedExecutable, true) => {}
            (Product::FixedExecutable, false) => self.push_all(&["-dynamic-linker", platform.dynamic_linker()]),
        }
    }

    fn push_start_file(&mut self, name: &str, platform: &Platform) -> Result<(), String> {
        let path = self.find(name).ok_or_else(|| format!("cannot find {name}; {}", platform.what_to_install()))?;
        self.push(path);
        Ok(())
    }

    pub fn push_object(&mut self, name: &Path, bytes: Arc<Vec<u8>>) {
        // The number keeps two objects of one name apart.
        let name = name.file_name().unwrap_or_default().to_string_lossy();
        let path = PathBuf::from(format!("{MEMORY_FOLDER}{}/{name}", self.memory_files.len()));
        self.push(&path);
        self.memory_files.push(MemoryFile { path, bytes });
    }

    fn push_libraries(&mut self, platform: &Platform, options: &Options, runtime: Runtime) {
        if options.threads && !options.no_c_library {
            self.push("-lpthread");
        }
        self.push("--start-group");
        if runtime == Runtime::Whole {
            self.push_runtime(platform, options);
        }
        if !options.no_c_library {
            self.push("-lc");
        }
        self.push("--end-group");
    }

    /// The archives come with gcc. Without them, the shared libraries that every system has will do.
    fn push_runtime(&mut self, platform: &Platform, options: &Options) {
        let gcc_archive = self.find("libgcc.a");
        self.lacks_runtime_archive = gcc_archive.is_none();
        let archives_only = options.is_static || options.static_runtime;
        let shared = |name| if archives_only { None } else { self.find(name) };
        let unwinder = shared("libgcc_s.so.1").or_else(|| self.find("libgcc_eh.a"));
        // glibc's libatomic.a picks its functions by a means that musl lacks.
        let atomics = shared("libatomic.so.1")
            .or_else(|| self.find("libatomic.a").filter(|_| platform.system() == System::LinuxGnu));
        self.push_all(&["--push-state", "--as-needed"]);
        // CMake reads this line. Given the archive's path, it links C++ programs with a trailing `-Bstatic`.
        self.arguments.extend(gcc_archive.map(|_| "-lgcc".into()));
        self.arguments.extend([unwinder, atomics].into_iter().flatten().map(OsString::from));
        self.push("--pop-state");
    }

    fn find(&self, name: &str) -> Option<PathBuf> {
        self.directories.iter().map(|directory| directory.join(name)).find(|path| path.exists())
    }

    /// The arguments as libwild needs them, or why it should not have them. Unless `strict`, it gets
    /// what it supports only in part.
    pub fn for_libwild(&self, strict: bool) -> Result<Vec<Cow<'_, str>>, String> {
        // Unlike GNU ld, libwild collects garbage unasked, which hides undefined symbols from configure scripts.
        let mut words = vec!["--no-gc-sections".into(), "-o".into(), self.output.to_string_lossy()];
        for word in &self.arguments {
            let word = word.to_str().ok_or_else(|| format!("'{}' is not UTF-8", word.display()))?;
            // libwild reads only simple scripts, and binds every symbol when the program starts.
            let is_partial =
                word.starts_with("-T") || word.starts_with("--script") || matches!(word, "lazy" | "-zlazy");
            if (strict && is_partial) || matches!(word, "--help" | "-help" | "--verbose" | "-t" | "--trace") {
                return Err(format!("option {word}"));
            }
            if !matches!(word, "-v" | "-V") {
                words.push(word.into());
            }
        }
        Ok(words)
    }

    /// Adds the command to the messages. CMake reads the library folders from this line.
    pub fn show(&self, program: &Path, report: &mut Report) {
        let output = [OsStr::new("-o"), self.output.as_os_str()];
        for word in [program.as_os_str()].into_iter().chain(output).chain(self.arguments.iter().map(AsRef::as_ref)) {
            // CMake would take an absolute path for a file that every link needs.
            let word = word.as_encoded_bytes();
            report.messages.push(b' ');
            report.messages.extend(word.strip_prefix(MEMORY_FOLDER.as_bytes()).unwrap_or(word));
        }
        report.messages.push(b'\n');
    }
}

/// The C library's object that holds `_start`.
fn entry_file(options: &Options) -> Option<&'static str> {
    match options.product {
        Product::PositionIndependentExecutable if options.is_static => Some("rcrt1.o"),
        Product::PositionIndependentExecutable => Some("Scrt1.o"),
        Product::FixedExecutable => Some("crt1.o"),
        Product::SharedLibrary | Product::Relocatable => None,
    }
}
