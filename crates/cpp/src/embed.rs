//! `#embed` and `__has_embed` (C23 6.10.4). The bytes become tokens a batch at a time, so a large
//! resource costs no more memory than its size.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;

use brisk_base::Loc;
use brisk_source::Warning;

use crate::include::{HeaderName, path_of};
use crate::source::Reach;
use crate::stream::BATCH;
use crate::{Kind, Preprocessor, Standard, Token};

const MOST_BYTES: u64 = 1 << 30;

/// What is left of the resource that is being read.
#[derive(Default)]
pub(crate) struct Embedded {
    bytes: Vec<u8>,
    at: usize,
    suffix: Vec<Token>,
    loc: Loc,
}

impl Embedded {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.at == self.bytes.len()
    }
}

#[derive(Default)]
struct Parameters {
    limit: Option<u64>,
    offset: Option<u64>,
    prefix: Option<Vec<Token>>,
    suffix: Option<Vec<Token>>,
    if_empty: Option<Vec<Token>>,
    unknown: Option<Token>,
}

impl Preprocessor {
    pub(crate) fn embed_directive(&mut self, directive: Token) {
        if self.options.dialect.standard < Standard::C23 {
            self.diagnostics.warn(Warning::Pedantic, directive.loc, "#embed before C23 is a GCC extension");
        }
        let written = self.written_header_name();
        let operands = self.with_line(|this| {
            Some((written.or_else(|| this.header_name(directive))?, this.embed_parameters(directive, Kind::End)?))
        });
        let Some((name, parameters)) = operands else { return };
        if let Some(unknown) = parameters.unknown {
            let text = self.quote(unknown);
            self.diagnostics.error(unknown.loc, format_args!("unknown embed parameter {text}"));
            return;
        }
        let (path, bytes) = match self.read_resource(&name, &parameters, MOST_BYTES + 1) {
            Ok((_, bytes)) if bytes.len() as u64 > MOST_BYTES => {
                return self.fatal(name.loc, "the resource is larger than 1 GiB");
            }
            Ok(found) => found,
            Err(error) => return self.unreadable(name.loc, &name.path, &error),
        };
        self.dependencies.push((path.into_os_string().into_encoded_bytes(), self.file.system));
        let first = if bytes.is_empty() { parameters.if_empty } else { parameters.prefix }.unwrap_or_default();
        self.stream.push_all(&first);
        self.embedded = Embedded { bytes, at: 0, suffix: parameters.suffix.unwrap_or_default(), loc: directive.loc };
    }

    pub(crate) fn refill_embedded(&mut self) {
        let embedded = &mut self.embedded;
        let part = embedded.at..embedded.bytes.len().min(embedded.at + BATCH / 2);
        embedded.at = part.end;
        if embedded.is_empty() {
            self.stream.push_all(&embedded.suffix);
        }
        let pairs = self.stream.room(2 * part.len()).as_chunks_mut().0;
        for (pair, &byte) in pairs.iter_mut().zip(&embedded.bytes[part.clone()]) {
            *pair = [Token::new(Kind::Comma, 0, embedded.loc), Token::new(Kind::Integer, byte.into(), embedded.loc)];
        }
        if part.start == 0 {
            self.stream.take();
        }
    }

    /// The value of `__has_embed`, whose operand has been read up to the name.
    pub(crate) fn has_embed(&mut self, name: &HeaderName, operator: Token) -> Option<u32> {
        let parameters = self.embed_parameters(operator, Kind::RightParen)?;
        Some(match self.read_resource(name, &parameters, 1) {
            Ok((_, bytes)) if parameters.unknown.is_none() => 1 + u32::from(bytes.is_empty()),
            _ => 0,
        })
    }

    fn read_resource(&self, name: &HeaderName, parameters: &Parameters, most: u64) -> io::Result<(PathBuf, Vec<u8>)> {
        let path = path_of(&name.path);
        let beside = (!name.angled || path.is_absolute()).then(|| path_of(self.current_directory()));
        let directories = beside.into_iter().chain(self.options.embed_directories.iter().map(PathBuf::as_path));
        let path = directories.map(|directory| directory.join(path)).find(|path| path.exists() && !path.is_dir());
        let path = path.ok_or_else(|| io::Error::from_raw_os_error(libc::ENOENT))?;
        let (mut file, mut bytes) = (File::open(&path)?, Vec::new());
        io::copy(&mut (&mut file).take(parameters.offset.unwrap_or(0)), &mut io::sink())?;
        file.take(parameters.limit.unwrap_or(most).min(most)).read_to_end(&mut bytes)?;
        Ok((path, bytes))
    }

    fn embed_parameters(&mut self, operator: Token, closer: Kind) -> Option<Parameters> {
        let mut parameters = Parameters::default();
        let mut token = self.operand();
        while token.kind != closer {
            let (first, mut name) = (token, String::new());
            loop {
                if !token.kind.is_word() {
                    let found = self.quote(token);
                    self.diagnostics.error(token.loc, format_args!("expected an embed parameter, found {found}"));
                    return None;
                }
                let word = self.names.text(token.name());
                name += word.strip_prefix("__").and_then(|word| word.strip_suffix("__")).unwrap_or(&word);
                token = self.operand();
                if token.kind != Kind::ColonColon {
                    break;
                }
                name += "::";
                token = self.operand();
            }
            let mut clause = None;
            if token.kind == Kind::LeftParen {
                clause = Some(self.balanced_tokens(operator)?);
                token = self.operand();
            }
            let repeated = match (name.as_str(), clause) {
                ("prefix", Some(clause)) => parameters.prefix.replace(clause).is_some(),
                ("suffix", Some(clause)) => parameters.suffix.replace(clause).is_some(),
                ("if_empty", Some(clause)) => parameters.if_empty.replace(clause).is_some(),
                ("limit", Some(clause)) => parameters.limit.replace(self.embed_count(first, &clause)?).is_some(),
                ("gnu::offset" | "clang::offset", Some(clause)) => {
                    parameters.offset.replace(self.embed_count(first, &clause)?).is_some()
                }
                _ => {
                    parameters.unknown = Some(first);
                    false
                }
            };
            if repeated {
                self.diagnostics.error(first.loc, format_args!("duplicate embed parameter '{name}'"));
            }
        }
        Some(parameters)
    }

    /// The tokens up to the `)` that closes the one just read.
    fn balanced_tokens(&mut self, operator: Token) -> Option<Vec<Token>> {
        let (mut tokens, mut depth) = (Vec::new(), 0);
        loop {
            let token = self.expanded();
            self.require(token, token.kind != Kind::End, "')'", operator)?;
            match token.kind {
                Kind::LeftParen => depth += 1,
                Kind::RightParen if depth == 0 => return Some(tokens),
                Kind::RightParen => depth -= 1,
                _ => {}
            }
            tokens.push(token);
        }
    }

    fn embed_count(&mut self, parameter: Token, clause: &[Token]) -> Option<u64> {
        self.stream.push(Token::END.at(parameter.loc));
        self.stream.push_all(clause);
        let value = self.evaluate(parameter);
        while self.raw(Reach::Unit).kind != Kind::End {}
        let count = u64::try_from(value?).ok();
        if count.is_none() {
            self.diagnostics.error(parameter.loc, "negative embed parameter operand");
        }
        count
    }
}
