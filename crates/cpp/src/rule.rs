//! The rule for make that names the files a unit was made from (the `-M` family).

use brisk_base::HashSet;

use crate::{Preprocessor, RuleOptions};

const LINE_WIDTH: usize = 72;

/// A path as make reads it in a rule.
pub fn escape_for_make(path: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::with_capacity(path.len());
    for (at, &byte) in path.iter().enumerate() {
        match byte {
            b' ' | b'\t' => {
                // Backslashes are literal, except just before a blank.
                escaped.extend(path[..at].iter().rev().take_while(|&&before| before == b'\\'));
                escaped.push(b'\\');
            }
            b'#' => escaped.push(b'\\'),
            b'$' => escaped.push(b'$'),
            _ => {}
        }
        escaped.push(byte);
    }
    escaped
}

impl Preprocessor {
    /// The files that have been read so far, the main one first, each with whether it is a system header.
    pub fn dependencies(&self) -> impl Iterator<Item = (&[u8], bool)> {
        let mut seen = HashSet::default();
        self.dependencies.iter().map(|(path, system)| (&path[..], *system)).filter(move |(path, _)| seen.insert(*path))
    }

    pub fn make_rule(&self, options: &RuleOptions) -> Vec<u8> {
        let listed = self.dependencies().filter(|&(_, system)| options.system_headers || !system);
        let paths: Vec<Vec<u8>> = listed.map(|(path, _)| escape_for_make(without_dot(path))).collect();
        let mut rule = options.targets.join(&b' ');
        rule.push(b':');
        let mut line_start = 0;
        for path in &paths {
            if rule.len() - line_start + path.len() > LINE_WIDTH {
                rule.extend_from_slice(b" \\\n");
                line_start = rule.len();
            }
            rule.push(b' ');
            rule.extend_from_slice(path);
        }
        rule.push(b'\n');
        for path in paths.iter().skip(1).filter(|_| options.phony_targets) {
            rule.extend_from_slice(path);
            rule.extend_from_slice(b":\n");
        }
        rule
    }
}

fn without_dot(mut path: &[u8]) -> &[u8] {
    while let Some(rest) = path.strip_prefix(b"./") {
        path = &rest[rest.iter().take_while(|&&byte| byte == b'/').count()..];
    }
    path
}
