//! The tokens that wait to be read, in one buffer that is read forwards.
//!
//! The lexer fills the back with a batch and a `Refill` marker. A macro's expansion is written just
//! before the cursor, over tokens that have been read. So taking a token is a load and an increment,
//! wherever it came from, and everything that needs attention is a token of a special kind.

use brisk_base::Loc;

use crate::{Kind, Token};

pub(crate) const BATCH: usize = 512;
/// How many tokens are copied at a time.
pub(crate) const STRIDE: usize = 8;
pub(crate) const REFILL: Token = Token::new(Kind::Refill, 0, Loc::NONE);

pub(crate) struct Stream {
    pub tokens: Vec<Token>,
    pub at: usize,
}

impl Stream {
    pub fn new() -> Stream {
        let mut stream = Stream { tokens: vec![REFILL; 2 * BATCH], at: 0 };
        stream.clear();
        stream
    }

    /// Leaves only the marker, at the start of the room for a batch.
    #[inline]
    pub fn clear(&mut self) {
        self.at = self.tokens.len() - BATCH;
        self.tokens[self.at] = REFILL;
    }

    /// After a `Refill`, the stream must be cleared or the token given back.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub fn take(&mut self) -> Token {
        debug_assert!(self.at < self.tokens.len());
        // SAFETY: the cursor never rests past the marker. The check would be a third of the cost of a token.
        let token = unsafe { *self.tokens.get_unchecked(self.at) };
        self.at += 1;
        token
    }

    #[inline(always)]
    pub fn push(&mut self, token: Token) {
        if self.at == 0 {
            self.grow(1);
        }
        self.at -= 1;
        self.tokens[self.at] = token;
    }

    #[inline(always)]
    pub fn push_all(&mut self, tokens: &[Token]) {
        if let [only] = *tokens { self.push(only) } else { self.room(tokens.len()).copy_from_slice(tokens) }
    }

    /// Pushes the `count` tokens before `end`, changed. The source must have `STRIDE` spare tokens at its
    /// start: a short run is copied with what comes before it, since a loop's end is hard to predict.
    #[inline(always)]
    pub fn push_ending_at(&mut self, source: &[Token], mut end: usize, count: usize, change: impl Fn(Token) -> Token) {
        if self.at < count + STRIDE {
            self.grow(count + STRIDE);
        }
        let mut at = self.at;
        self.at -= count;
        while let (Some(from), Some(to)) =
            (source[..end].last_chunk::<STRIDE>(), self.tokens[..at].last_chunk_mut::<STRIDE>())
        {
            *to = std::array::from_fn(|index| change(from[index]));
            (end, at) = (end - STRIDE, at - STRIDE);
            if at <= self.at {
                break;
            }
        }
    }

    /// Grows by one with each token that is pushed.
    #[inline(always)]
    pub fn waiting(&self) -> usize {
        self.tokens.len() - self.at
    }

    /// The next `count` tokens to be read, for the caller to fill in.
    #[inline(always)]
    pub fn room(&mut self, count: usize) -> &mut [Token] {
        if self.at < count {
            self.grow(count);
        }
        self.at -= count;
        &mut self.tokens[self.at..][..count]
    }

    #[cold]
    fn grow(&mut self, count: usize) {
        let added = count.max(self.tokens.len());
        self.tokens.splice(..0, std::iter::repeat_n(REFILL, added));
        self.at += added;
    }

    /// Makes the next token follow white space.
    #[inline]
    pub fn add_space(&mut self) {
        self.add_space_if(true);
    }

    #[inline(always)]
    pub fn add_space_if(&mut self, wanted: bool) {
        let token = &mut self.tokens[self.at];
        *token = token.with_space(token.has_space() | wanted);
    }
}
