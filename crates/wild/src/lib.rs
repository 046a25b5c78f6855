//! Runs libwild in this process and on this thread, taking fresh objects from memory and leaving the
//! result there. Giving libwild a file system of our own instantiates most of the linker, which takes a
//! minute to compile; so this is a crate of its own that depends on nothing else in the workspace.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use libwild::error::Result as WildResult;
use libwild::{Args, FileSystem, FileType, InputFileData, Linker, OsFileSystem, OutputFileData, OutputOptions};

/// An input that stands for the file at `path`, which need not exist if it is absolute.
#[derive(Clone, Debug)]
pub struct MemoryFile {
    pub path: PathBuf,
    pub bytes: Arc<Vec<u8>>,
}

/// What came of a link, whether or not it succeeded.
pub struct Outcome {
    pub image: Result<Vec<u8>, Error>,
    pub warnings: Vec<String>,
    /// Every file that was opened.
    pub read: Vec<PathBuf>,
}

pub enum Error {
    /// libwild does not know an option.
    Arguments(String),
    Link(String),
}

/// Links as `ld arguments...` would. With `strict`, an option that libwild would warn about and ignore is an error.
pub fn link(arguments: &[&str], files: &[MemoryFile], identity: &str, strict: bool) -> Outcome {
    let (warnings, read) = (Shared::default(), Shared::default());
    let overlay = Overlay { files: files.to_vec(), image: Shared::default(), read: read.clone() };
    let image = run(arguments, overlay, identity, strict, &warnings);
    Outcome { image, warnings: warnings.with(std::mem::take), read: read.with(std::mem::take) }
}

fn run(
    arguments: &[&str],
    overlay: Overlay,
    identity: &str,
    strict: bool,
    warnings: &Shared<Vec<String>>,
) -> Result<Vec<u8>, Error> {
    let command = || std::iter::once("ld").chain(arguments.iter().copied());
    let bad_arguments = |error: libwild::error::Error| Error::Arguments(error.to_string());
    let mut parsed = Args::new(command).map_err(bad_arguments)?;
    let sink = warnings.clone();
    parsed.on_warning(Box::new(move |warning| sink.with(|all| all.push(warning.warning().to_owned()))));
    parsed.set_version(identity);
    parsed.parse(command).map_err(bad_arguments)?;
    if strict && let Some(warning) = warnings.with(Vec::pop) {
        return Err(Error::Arguments(warning));
    }

    make_this_thread_the_pool();
    let image = overlay.image.clone();
    let linker = Linker::with_file_system(overlay);
    linker.run(&parsed).map_err(|error| Error::Link(error.to_string()))?;
    Ok(image.with(std::mem::take))
}

/// Starting even one thread is a sixth of the time of a small link.
fn make_this_thread_the_pool() {
    if rayon::current_thread_index().is_none() {
        // The thread stays in the pool for life. Should this fail, Rayon's global pool does the work.
        std::mem::forget(rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build());
    }
}

#[derive(Clone, Default)]
struct Shared<T>(Arc<Mutex<T>>);

impl<T> Shared<T> {
    fn with<R>(&self, action: impl FnOnce(&mut T) -> R) -> R {
        action(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

/// The real file system for reading, with some files added; the output never reaches it.
struct Overlay {
    files: Vec<MemoryFile>,
    image: Shared<Vec<u8>>,
    read: Shared<Vec<PathBuf>>,
}

impl Overlay {
    fn find(&self, path: &Path) -> Option<&MemoryFile> {
        self.files.iter().find(|file| file.path.as_os_str() == path.as_os_str())
    }
}

#[derive(Debug)]
enum Input {
    Memory(Arc<Vec<u8>>),
    Disk(<OsFileSystem as FileSystem>::Input),
}

impl InputFileData for Input {
    fn bytes(&self) -> &[u8] {
        match self {
            Input::Memory(bytes) => bytes,
            Input::Disk(file) => file.bytes(),
        }
    }
}

struct Output {
    bytes: Vec<u8>,
    destination: Shared<Vec<u8>>,
}

impl OutputFileData for Output {
    fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        &mut self.bytes
    }

    fn finish(self) -> WildResult {
        self.destination.with(|image| *image = self.bytes);
        Ok(())
    }
}

impl FileSystem for Overlay {
    type Input = Input;
    type Output = Output;

    fn open_input(&self, path: &Path, populate: bool) -> WildResult<(Input, Option<Arc<File>>)> {
        self.read.with(|read| read.push(path.to_owned()));
        match self.find(path) {
            Some(file) => Ok((Input::Memory(Arc::clone(&file.bytes)), None)),
            None => OsFileSystem.open_input(path, populate).map(|(input, file)| (Input::Disk(input), file)),
        }
    }

    fn file_type(&self, path: &Path) -> WildResult<FileType> {
        if self.find(path).is_some() { Ok(FileType::File) } else { OsFileSystem.file_type(path) }
    }

    fn canonicalize(&self, path: &Path) -> WildResult<PathBuf> {
        if self.find(path).is_some() { Ok(path.to_owned()) } else { OsFileSystem.canonicalize(path) }
    }

    // libwild removes and renames only the old output, which is the caller's to replace.
    fn remove_file(&self, _: &Path) -> WildResult {
        Ok(())
    }

    fn rename_file(&self, _: &Path, _: &Path) -> WildResult {
        Ok(())
    }

    fn create_output(&self, _: Arc<Path>, options: OutputOptions) -> WildResult<Output> {
        let size = usize::try_from(options.size)?;
        Vec::<u8>::new()
            .try_reserve_exact(size)
            .map_err(|_| libwild::error!("the output, {size} bytes, is too large"))?;
        Ok(Output { bytes: vec![0; size], destination: self.image.clone() })
    }

    fn write_auxiliary(&self, path: &Path, bytes: &[u8]) -> WildResult {
        OsFileSystem.write_auxiliary(path, bytes)
    }
}
