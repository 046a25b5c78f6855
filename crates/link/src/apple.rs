//! The link command for macOS, in the syntax of Apple's `ld`, which `ld64.lld` shares. There are no start
//! files, and `libSystem` holds the C library, the math library, threads and the compiler's runtime.

use std::ffi::OsStr;
use std::fs;

use brisk_target::{Target, Version};

use crate::command::Command;
use crate::{Input, Options, Platform, Product};

impl Command {
    pub(crate) fn push_for_apple(
        &mut self,
        platform: &Platform,
        options: &Options,
        inputs: &[Input],
    ) -> Result<(), String> {
        let target = Target::new(platform.arch(), platform.system());
        let oldest = options.macos_version.map_or(target, |version| target.with_macos_version(version)).macos_version;
        let sdk = sdk_version(platform).unwrap_or(oldest);
        self.push_all(&["-arch", target.arch.apple_name()]);
        self.push_all(&["-platform_version", "macos", &oldest.to_string(), &sdk.to_string()]);
        if let Some(root) = platform.sysroot() {
            self.push("-syslibroot");
            self.push(root);
        }
        let is_bundle = inputs.iter().any(|input| matches!(input, Input::Argument(word) if word == "-bundle"));
        match options.product {
            _ if options.is_static => return Err("macOS has no static C library; leave out '-static'".into()),
            Product::Relocatable => self.push("-r"),
            Product::SharedLibrary if !is_bundle => self.push("-dylib"),
            _ => {}
        }
        for directory in options.directories.iter().chain(&options.prefixes) {
            self.arguments.push([OsStr::new("-L"), directory.as_os_str()].into_iter().collect());
        }
        self.push_inputs(inputs);
        if options.product != Product::Relocatable && !options.no_default_libraries && !options.no_c_library {
            if let Some(advice) = platform.advice() {
                return Err(format!("cannot find libSystem; {advice}"));
            }
            self.push("-lSystem");
        }
        Ok(())
    }
}

/// The system gives a program the behaviour of the release whose SDK it was linked against.
fn sdk_version(platform: &Platform) -> Option<Version> {
    let settings = fs::read_to_string(platform.sysroot()?.join("SDKSettings.json")).ok()?;
    Version::parse(settings.split_once("\"Version\"")?.1.split('"').nth(1)?)
}
