//! Statements. Any of them may be met while lowering is closed, since a label inside can open it.

use brisk_base::int::IntType;
use brisk_ir::{Case, Condition, Edge, Op, Operand, Type as IrType};
use brisk_tree::{ExprId, LabelId, Stmt, StmtId, StmtKind, Switch, Type};

use crate::Lowering;

impl Lowering<'_> {
    #[inline]
    pub(crate) fn optional_statement(&mut self, id: Option<StmtId>) {
        if let Some(id) = id {
            self.statement(id);
        }
    }

    fn statement(&mut self, id: StmtId) {
        let stmt = &self.body.stmts[id];
        self.locate(stmt.loc);
        let mark = self.state.slots.mark();
        match stmt.kind {
            StmtKind::Block(list) => self.nested(|this| this.scope(&this.body[list], |_| ())),
            StmtKind::Declare(local) => self.declare(local),
            StmtKind::DeclareStatic(_) => {}
            StmtKind::DeclareAt(local, address) => self.place_local(local, address),
            StmtKind::Directive(_) => _ = self.unexpanded(),
            StmtKind::Defer(action) => self.defer(action),
            StmtKind::If { condition, then, otherwise } => {
                self.nested(|this| this.if_statement(condition, then, otherwise))
            }
            StmtKind::Loop { test_first, condition, body, step, next, exit } => {
                self.nested(|this| this.loop_statement(test_first, condition, body, step, [next, exit]));
            }
            StmtKind::Switch(switch) => self.nested(|this| this.switch_statement(&this.body.switches[switch])),
            StmtKind::Label(label) => self.place_label(label),
            _ if !self.open => {}
            StmtKind::Evaluate(expr) => self.effect(expr),
            StmtKind::Goto(label) => self.goto(label),
            StmtKind::ComputedGoto(address) => {
                let address = self.value(address);
                self.computed_goto(address);
            }
            StmtKind::Return(value) => self.return_statement(value),
            StmtKind::Asm(asm) => self.asm_statement(&self.body.asms[asm]),
        }
        self.release_slots(mark);
    }

    /// Lowers statements, and then `last`, as one scope.
    #[inline]
    fn scope<R>(&mut self, statements: &[StmtId], last: impl FnOnce(&mut Self) -> R) -> R {
        let (outer, outer_scope) = (self.state.cleanups.current, self.scope);
        if self.code.function.tracks_locations {
            self.describe_block(statements);
        }
        // A lifetime starts with the block, not the declaration: a goto may go back to between the two.
        for &id in statements {
            if let StmtKind::Declare(local) = self.body.stmts[id].kind {
                self.allocate_in_scope(local);
            }
        }
        for &id in statements {
            self.statement(id);
        }
        let result = last(self);
        self.run_cleanups(outer, false);
        (self.state.cleanups.current, self.scope) = (outer, outer_scope);
        result
    }

    pub(crate) fn statement_expression(&mut self, ty: Type, block: StmtId) -> Operand {
        let StmtKind::Block(list) = self.body.stmts[block].kind else { unreachable!("statements come in a block") };
        let (statements, loc) = (&self.body[list], self.loc);
        let result = match statements.last().map(|&last| self.body.stmts[last].kind) {
            Some(StmtKind::Evaluate(result)) if !self.is_void(ty) => {
                let room = (!self.is_scalar(ty)).then(|| self.temporary(ty));
                let mark = self.state.slots.mark();
                let result = self.scope(&statements[..statements.len() - 1], |this| {
                    this.reopen();
                    match room {
                        Some(room) => this.evaluate_into(result, room, true),
                        None => this.value(result),
                    }
                });
                self.release_slots(mark);
                result
            }
            _ => {
                self.statement(block);
                Operand::UNDEFINED
            }
        };
        self.locate(loc);
        self.reopen();
        result
    }

    /// A chain of `else if` is one loop, and its arms meet in one block.
    fn if_statement(&mut self, mut condition: ExprId, mut then: Option<StmtId>, mut otherwise: Option<StmtId>) {
        let mut join = None;
        loop {
            let else_block = self.new_block();
            let then_block = self.new_block();
            self.condition(condition, [then_block, else_block]);
            self.enter(then_block);
            self.optional_statement(then);
            if otherwise.is_some() && self.open {
                let target = *join.get_or_insert_with(|| self.new_block());
                self.jump(target);
            }
            self.enter(else_block);
            let Some(Stmt { loc, kind: StmtKind::If { condition: next, then: first, otherwise: second } }) =
                otherwise.map(|id| self.body.stmts[id])
            else {
                break;
            };
            self.locate(loc);
            (condition, then, otherwise) = (next, first, second);
        }
        self.optional_statement(otherwise);
        if let Some(join) = join {
            self.enter(join);
        }
    }

    /// The test goes after the body, so that an iteration takes one branch.
    fn loop_statement(
        &mut self,
        test_first: bool,
        condition: Option<ExprId>,
        body: Option<StmtId>,
        step: Option<ExprId>,
        [next, exit]: [LabelId; 2],
    ) {
        let loc = self.loc;
        let runs_once = !test_first && condition.is_some_and(|condition| self.constant_truth(condition) == Some(false));
        let top = (!runs_once).then(|| self.new_block());
        let test = (test_first && condition.is_some()).then(|| self.new_block());
        if let Some(top) = top {
            let is_sure_to_be_reached = self.open && condition.is_none_or(|test| self.constant_truth(test).is_none());
            self.state.reached[top] = is_sure_to_be_reached && test.is_some();
            self.jump(test.unwrap_or(top));
            self.enter_always(top);
        }
        self.optional_statement(body);
        self.locate(loc);
        self.place_forward_label(next);
        if let Some(step) = step.filter(|_| self.open) {
            self.effect(step);
        }
        if let Some(test) = test {
            self.enter(test);
        }
        match (top, condition) {
            (Some(top), Some(condition)) => {
                let exit = self.label_block(exit);
                self.condition(condition, [top, exit]);
            }
            (Some(top), None) => self.jump(top),
            (None, _) => {}
        }
        self.place_forward_label(exit);
    }

    fn switch_statement(&mut self, switch: &Switch) {
        if self.open {
            self.dispatch_switch(switch);
        }
        self.optional_statement(switch.body);
        self.place_forward_label(switch.exit);
    }

    fn dispatch_switch(&mut self, switch: &Switch) {
        let ty = self.body[switch.value].ty;
        let int = self.int_type(ty);
        let narrow = self.types.machine_type(ty);
        let machine = narrow.max(IrType::I32);
        let value = self.value(switch.value);
        let value = self.code.resize(machine, narrow, int.signed, value);
        if let Some(known) = self.code.function.constant_value(value) {
            let holds =
                |case: &&brisk_tree::Case| int.order(case.low, known).is_le() && int.order(known, case.high).is_le();
            let target = self.label_block(switch.cases.iter().find(holds).map_or(switch.default, |case| case.label));
            return self.jump(target);
        }
        if machine == IrType::I128 {
            return self.compare_each_case(switch, value);
        }
        let mut edges = Vec::with_capacity(switch.cases.len() + 1);
        let mut cases = Vec::with_capacity(switch.cases.len());
        edges.push(self.edge_to(switch.default));
        let signed = IntType::signed(machine.bits());
        for case in &switch.cases {
            let [low, high] = [case.low, case.high].map(|end| signed.wrap(end) as i64);
            let edge = edges.len() as u32;
            edges.push(self.edge_to(case.label));
            if low <= high {
                cases.push(Case { low, high, edge });
            } else {
                // An unsigned range across the sign bit is two signed ones.
                cases.extend([
                    Case { low, high: signed.max() as i64, edge },
                    Case { low: signed.min() as i64, high, edge },
                ]);
            }
        }
        cases.sort_unstable_by_key(|case| case.low);
        self.code.switch(Op::Switch, machine, value, cases, edges);
        self.open = false;
    }

    fn edge_to(&mut self, label: LabelId) -> Edge {
        let block = self.label_block(label);
        self.state.reached[block] = true;
        Edge::to(block)
    }

    fn compare_each_case(&mut self, switch: &Switch, value: Operand) {
        for case in &switch.cases {
            let [low, span] =
                [case.low, case.high.wrapping_sub(case.low)].map(|bits| self.code.constant(IrType::I128, bits));
            let distance = self.code.binary(Op::Sub, IrType::I128, value, low);
            let targets = [self.label_block(case.label), self.new_block()];
            self.branch(Condition::BelowEqual, IrType::I128, distance, span, targets);
            self.enter(targets[1]);
        }
        let default = self.label_block(switch.default);
        self.jump(default);
    }
}
