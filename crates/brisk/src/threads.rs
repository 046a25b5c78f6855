//! How many threads a unit may use. Under make, each beyond the first takes a token from its jobserver.

use std::num::NonZero;

/// The output is the same bytes for any number of threads.
#[derive(Clone, Debug, Default)]
pub struct Threads {
    /// Without one, the number of cores.
    pub limit: Option<usize>,
    pub jobserver: Option<jobserver::Client>,
}

/// The right to run `count` threads, until it is dropped.
pub struct Permit {
    pub count: usize,
    _tokens: Vec<jobserver::Acquired>,
}

impl Threads {
    /// Takes only tokens that are free now: waiting for one would be slower than working.
    pub fn acquire(&self, wanted: usize) -> Permit {
        let cores = || std::thread::available_parallelism().map_or(1, NonZero::get);
        let wanted = match wanted {
            0 | 1 => 1,
            useful => useful.min(self.limit.unwrap_or_else(cores)).max(1),
        };
        let Some(client) = &self.jobserver else { return Permit { count: wanted, _tokens: Vec::new() } };
        let tokens: Vec<_> = (1..wanted).map_while(|_| client.try_acquire().ok()?).collect();
        Permit { count: 1 + tokens.len(), _tokens: tokens }
    }
}
