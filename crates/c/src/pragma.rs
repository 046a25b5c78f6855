//! The pragmas that change what declarations mean. The preprocessor handles the others.

use brisk_symbols::Visibility;

use crate::Options;
use crate::declaration::attribute::visibility_named;
use crate::prelude::*;

#[derive(Default)]
pub struct Pragmas {
    /// The most alignment that a member may have.
    pub pack: Option<u64>,
    initial_pack: Option<u64>,
    saved_packs: Vec<(Option<Name>, Option<u64>)>,
    pub visibility: Vec<Visibility>,
    /// `GCC target` and `GCC optimize`, which act as attributes of the functions that follow.
    function_options: Vec<Valued>,
    saved_options: Vec<Vec<Valued>>,
    /// Names to make weak, each with the target if it is an alias.
    weak: Vec<(Token, Option<Name>)>,
    renamed: Vec<(Token, Name)>,
}

impl Pragmas {
    pub fn new(options: &Options) -> Self {
        Self { pack: options.pack_struct, initial_pack: options.pack_struct, ..Self::default() }
    }
}

impl Parser {
    pub(crate) fn pragma(&mut self) {
        if self.at_openmp() {
            return self.openmp_declaration();
        }
        let pragma = self.take();
        let tokens = self.pp.pragma(pragma).to_vec();
        let spelled: Vec<String> =
            tokens.iter().map(|&token| String::from_utf8_lossy(&self.pp.spelling(token)).into()).collect();
        let words: Vec<&str> = spelled.iter().map(String::as_str).collect();
        let are_names = |places: &[usize]| places.iter().all(|&place| tokens[place].kind == Kind::Identifier);
        let is_understood = match words[..] {
            ["pack", "(", .., ")"] => self.pack_pragma(&tokens[2..tokens.len() - 1], &words[2..words.len() - 1]),
            ["weak", _] | ["weak", _, "=", _] if are_names(&[1, words.len() - 1]) => {
                if let Some(symbol) = self.linked_symbol(tokens[1].name()) {
                    self.make_weak(symbol, tokens[1].loc);
                }
                self.pragmas.weak.push((tokens[1], tokens.get(3).map(|target| target.name())));
                true
            }
            ["redefine_extname", _, _] if are_names(&[1, 2]) => {
                self.pragmas.renamed.push((tokens[1], tokens[2].name()));
                true
            }
            ["GCC", "visibility", "push", "(", name, ")"] => {
                visibility_named(name.as_bytes()).map(|visibility| self.pragmas.visibility.push(visibility)).is_some()
            }
            ["GCC", "visibility", "pop"] => self.pragmas.visibility.pop().is_some(),
            ["GCC", kind @ ("target" | "optimize"), ref rest @ ..] => {
                let pieces = rest.iter().filter(|word| !matches!(**word, "(" | ")"));
                let list =
                    self.pp.names.intern(pieces.map(|piece| piece.trim_matches('"')).collect::<String>().as_bytes());
                self.pragmas.function_options.push(if kind == "target" {
                    Valued::Target(list)
                } else {
                    Valued::Optimize(list)
                });
                true
            }
            ["GCC", "push_options"] => {
                self.pragmas.saved_options.push(self.pragmas.function_options.clone());
                true
            }
            ["GCC", "pop_options"] => {
                self.pragmas.saved_options.pop().map(|saved| self.pragmas.function_options = saved).is_some()
            }
            ["GCC", "reset_options"] => {
                self.pragmas.function_options.clear();
                true
            }
            ["scalar_storage_order", "big", ..] => {
                error!(self, pragma.loc, "only the little-endian 'scalar_storage_order' is supported");
                true
            }
            ["pack" | "weak" | "redefine_extname", ..] | ["GCC", "visibility", ..] => false,
            // Hints about loops, and the standard's switches, which gcc ignores too.
            _ => true,
        };
        if !is_understood {
            warning!(self, Pragmas, pragma.loc, "malformed or unmatched '#pragma' ignored");
        }
    }

    fn pack_pragma(&mut self, tokens: &[Token], words: &[&str]) -> bool {
        let (mut label, mut limit) = (None, None);
        let action = words.first().copied().filter(|word| matches!(*word, "push" | "pop"));
        for (token, &word) in tokens.iter().zip(words).skip(action.is_some().into()) {
            match word {
                "," => {}
                "0" | "1" | "2" | "4" | "8" | "16" => limit = word.parse::<u64>().ok(),
                _ if token.kind == Kind::Identifier && action.is_some() => label = Some(token.name()),
                _ => return false,
            }
        }
        let pragmas = &mut self.pragmas;
        match action {
            Some("push") => pragmas.saved_packs.push((label, pragmas.pack)),
            Some(_) => {
                let labelled = pragmas.saved_packs.iter().rposition(|&(own, _)| label.is_some() && own == label);
                let Some(index) = labelled.or(pragmas.saved_packs.len().checked_sub(1)) else { return false };
                pragmas.pack = pragmas.saved_packs[index].1;
                pragmas.saved_packs.truncate(index);
            }
            None => pragmas.pack = pragmas.initial_pack,
        }
        if let Some(limit) = limit {
            pragmas.pack = Some(limit).filter(|&limit| limit != 0);
        }
        true
    }

    #[inline]
    pub(crate) fn apply_pragma_options(&mut self, function: SymbolId, loc: Loc) {
        for index in 0..self.pragmas.function_options.len() {
            self.function_options(function, self.pragmas.function_options[index], loc);
        }
    }

    /// Applies a `target` or an `optimize` attribute.
    pub(crate) fn function_options(&mut self, function: SymbolId, options: Valued, loc: Loc) {
        let (Valued::Target(list) | Valued::Optimize(list)) = options else { return };
        let text = self.pp.names.text(list).into_owned();
        if let Valued::Target(_) = options {
            let own = self.unit.function_options.entry(function).or_default();
            match self.unit.target.arch.with_attribute(own.features.unwrap_or(self.unit.target.features), &text) {
                Ok(features) => own.features = Some(features),
                Err(name) => error!(self, loc, "unknown target option '{}'", name),
            }
            return;
        }
        for option in text.split(',') {
            let own = self.unit.function_options.entry(function).or_default();
            match option.trim().trim_start_matches("-f").trim_start_matches('-') {
                "wrapv" | "no-strict-overflow" => own.wrapping_overflow = true,
                "no-strict-aliasing" => own.any_aliasing = true,
                "no-stack-protector" => own.no_stack_protector = true,
                "trapv" | "pack-struct" | "short-enums" => {
                    error!(self, loc, "the option '{}' is not supported in 'optimize'", option)
                }
                _ => {}
            }
        }
    }

    /// Pragmas about symbols may come before the declarations that they concern.
    pub(crate) fn apply_symbol_pragmas(&mut self) {
        for (token, new_name) in std::mem::take(&mut self.pragmas.renamed) {
            if let Some(symbol) = self
                .linked_symbol(token.name())
                .filter(|&symbol| self.unit.symbols[symbol].linkage != Linkage::Internal)
            {
                self.rename(symbol, new_name, token.loc);
            }
        }
        for (token, target) in std::mem::take(&mut self.pragmas.weak) {
            let symbol = self.linked_symbol(token.name()).or_else(|| {
                let like = self.linked_symbol(target?)?;
                let alias = Symbol::new(Some(token.name()), self.unit.symbols[like].kind, Linkage::Weak, token.loc);
                Some(self.unit.add_symbol(alias, self.unit.symbol_type(like)))
            });
            let Some(symbol) = symbol else { continue };
            self.make_weak(symbol, token.loc);
            if let Some(target) = target {
                self.define_alias(symbol, Valued::Alias(target), token.loc);
            }
        }
    }
}
