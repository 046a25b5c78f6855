//! Puts a main loop, which does several trips at once, in front of a loop that then does the rest.
//!
//! ```text
//! main = trips rounded down to a multiple of the factor
//! if (main != 0 && the caller's checks pass) { main loop; if (main == trips) goto exit; }
//! the original loop
//! ```

use brisk_ir::{BlockId, Builder, Condition, EdgeId, Function, Op, Operand, Probability, SsaRepair, Type, Value};

use super::nest::Loop;
use super::trips::{Trips, open_preheader, skip_loop};

pub(super) struct Strip<'f, 'n> {
    pub builder: Builder<'f>,
    pub each: Loop<'n>,
    /// What the header's parameters start as.
    pub inits: Vec<Operand>,
    pub trips: Operand,
    /// How many of the trips the main loop stands for.
    pub main_trips: Operand,
}

impl<'f, 'n> Strip<'f, 'n> {
    /// `factor` is a power of two. With `leaves_last`, the original loop always makes the last trip.
    pub fn begin(function: &'f mut Function, each: Loop<'n>, trips: &Trips, factor: u32, leaves_last: bool) -> Self {
        let (mut builder, inits) = open_preheader(function, each);
        let trips = trips.emit(&mut builder, each, &inits);
        let available = builder.binary(Op::Add, Type::I64, trips, Operand::int(-i32::from(leaves_last)));
        let mut strip = Strip { builder, each, inits, trips, main_trips: Operand::NONE };
        strip.require(Condition::AboveEqual, available, Operand::int(factor as i32));
        strip.main_trips = strip.builder.binary(Op::And, Type::I64, available, Operand::int(-(factor as i32)));
        strip
    }

    /// Leaves all the trips to the original loop unless a comparison of two `I64`s holds.
    pub fn require(&mut self, condition: Condition, left: Operand, right: Operand) {
        self.branch_to_rest(condition, left, right, self.inits.clone(), Probability::percent(10));
    }

    fn branch_to_rest(
        &mut self,
        condition: Condition,
        left: Operand,
        right: Operand,
        args: Vec<Operand>,
        chance: Probability,
    ) {
        let (block, next) = (self.builder.block, self.builder.function.new_block());
        self.builder.branch(condition, Type::I64, left, right, next, self.each.header);
        set_chance(self.builder.function, EdgeId::new(block, 1), chance);
        self.builder.function[block].edges[1].args = args;
        self.builder.start(next);
    }

    /// Ends the main loop's last block, which goes back to `header` until `left` equals `right`.
    pub fn close_main(&mut self, ty: Type, left: Operand, right: Operand, header: BlockId, args: Vec<Operand>) {
        let (latch, after) = (self.builder.block, self.builder.function.new_block());
        self.builder.branch(Condition::NotEqual, ty, left, right, header, after);
        set_chance(self.builder.function, EdgeId::new(latch, 0), Probability::percent(90));
        self.builder.function[latch].edges[0].args = args;
        self.builder.start(after);
    }

    /// Goes on to the original loop with `resumed`, or past it with `results` if nothing is left.
    pub fn finish(
        mut self,
        (back, exit): (EdgeId, EdgeId),
        resumed: Vec<Operand>,
        results: Option<&[(Value, Operand)]>,
        repair: &mut SsaRepair,
    ) {
        // So few trips also keep every pass from taking the rest for a hot loop.
        set_chance(self.builder.function, back, Probability::percent(70));
        let Some(results) = results else { return self.builder.jump(self.each.header, &resumed) };
        self.branch_to_rest(Condition::Equal, self.main_trips, self.trips, resumed, Probability::percent(55));
        skip_loop(&mut self.builder, self.each, exit, results, repair);
    }
}

/// Sets the probabilities of both edges of a branch.
fn set_chance(function: &mut Function, edge: EdgeId, chance: Probability) {
    function[edge].probability = Some(chance);
    function[EdgeId { index: 1 - edge.index, ..edge }].probability = Some(chance.complement());
}
