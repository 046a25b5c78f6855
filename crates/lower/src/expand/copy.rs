//! Copying a function node by node into the functions that it becomes.
//!
//! Locals and labels are numbered anew in each. What is plain stays as it is; a closure or a directive is
//! handed to its own module, which comes back here for the code inside it.

use brisk_base::with_stack;
use brisk_tree::*;

use super::build::Builder;
use super::outline::{Output, Region, variable_lengths};
use super::usage::{Span, Usage};

pub(super) struct Copier<'a, 'b> {
    pub make: &'a mut Builder<'b>,
    pub source: &'a Body,
    pub usage: &'a Usage,
    /// The functions that are being built, from the outermost in. The builder has the body of the last.
    pub outputs: Vec<Output>,
    pub finished: Vec<Body>,
    /// The sorted locals that types name as their lengths.
    pub lengths: Vec<LocalId>,
    depth: u32,
}

/// Gives the outlined functions, and last what is left of `source`.
pub(super) fn function(make: &mut Builder<'_>, source: &Body) -> Vec<Body> {
    let (usage, lengths) = (&Usage::of(source, &make.unit.types), variable_lengths(source, &make.unit.types));
    let mut body = Body::default();
    (body.symbol, body.ty, body.end) = (source.symbol, source.ty, source.end);
    let mut copier = Copier { make, source, usage, outputs: Vec::new(), finished: Vec::new(), lengths, depth: 0 };
    copier.outline(Region::Function, Span::ALL, body, &source.parameters, |this| this.items(source.root));
    copier.finished
}

impl Copier<'_, '_> {
    fn nested<R>(&mut self, step: impl FnOnce(&mut Self) -> R) -> R {
        self.depth += 1;
        let result = with_stack(self.depth, || step(self));
        self.depth -= 1;
        result
    }

    pub fn label(&mut self, label: LabelId) -> LabelId {
        let (output, labels) = (self.outputs.last_mut().expect("a function is open"), &mut self.make.body.labels);
        *output.labels.entry(label).or_insert_with(|| labels.push(self.source.labels[label]))
    }

    /// Emits the statements of a block without a scope around them.
    pub fn items(&mut self, block: Option<StmtId>) {
        match block.map(|id| self.source.stmts[id].kind) {
            Some(StmtKind::Block(list)) => self.source[list].iter().for_each(|&item| self.statement(Some(item))),
            _ => self.statement(block),
        }
    }

    pub fn statement(&mut self, statement: Option<StmtId>) {
        if let Some(id) = statement {
            let outer = std::mem::replace(&mut self.make.loc, self.source.stmts[id].loc);
            self.nested(|this| this.located_statement(id));
            self.make.loc = outer;
        }
    }

    fn substatement(&mut self, statement: Option<StmtId>) -> Option<StmtId> {
        let start = self.make.mark();
        self.statement(statement);
        match self.make.mark() - start {
            0 => None,
            1 => self.make.statements.pop(),
            _ => Some(self.make.block_from(start)),
        }
    }

    fn located_statement(&mut self, id: StmtId) {
        let source = self.source;
        let kind = match source.stmts[id].kind {
            StmtKind::Evaluate(expr) => StmtKind::Evaluate(self.expression(expr)),
            StmtKind::Block(_) => {
                let start = self.make.mark();
                self.items(Some(id));
                return self.make.close_scope(start);
            }
            StmtKind::Declare(local) => return self.declare(local),
            StmtKind::DeclareAt(local, address) => StmtKind::DeclareAt(self.local(local), self.expression(address)),
            kind @ StmtKind::DeclareStatic(_) => kind,
            StmtKind::Defer(expr) => {
                let outer = std::mem::replace(&mut self.make.is_deferred, true);
                let action = self.expression(expr);
                self.make.is_deferred = outer;
                StmtKind::Defer(action)
            }
            StmtKind::If { condition, then, otherwise } => StmtKind::If {
                condition: self.expression(condition),
                then: self.substatement(then),
                otherwise: self.substatement(otherwise),
            },
            StmtKind::Loop { test_first, condition, body, step, next, exit } => StmtKind::Loop {
                test_first,
                condition: condition.map(|condition| self.expression(condition)),
                body: self.substatement(body),
                step: step.map(|step| self.expression(step)),
                next: self.label(next),
                exit: self.label(exit),
            },
            StmtKind::Switch(switch) => {
                let Switch { value, body, ref cases, default, exit } = source.switches[switch];
                let switch = Switch {
                    value: self.expression(value),
                    body: self.substatement(body),
                    cases: cases.iter().map(|&case| Case { label: self.label(case.label), ..case }).collect(),
                    default: self.label(default),
                    exit: self.label(exit),
                };
                StmtKind::Switch(self.make.body.switches.push(switch))
            }
            StmtKind::Label(label) => StmtKind::Label(self.label(label)),
            StmtKind::Goto(label) => StmtKind::Goto(self.label(label)),
            StmtKind::ComputedGoto(target) => StmtKind::ComputedGoto(self.expression(target)),
            StmtKind::Return(value) => StmtKind::Return(value.map(|value| self.expression(value))),
            StmtKind::Asm(asm) => {
                let AsmStatement { asm, operands, labels } = &source.asms[asm];
                let labels = labels.iter().map(|&label| self.label(label)).collect();
                let statement = AsmStatement { asm: asm.clone(), operands: self.expressions(operands), labels };
                StmtKind::Asm(self.make.body.asms.push(statement))
            }
            StmtKind::Directive(directive) => return self.directive(id, &source.directives[directive]),
        };
        self.make.emit(kind);
    }

    pub fn expressions(&mut self, items: &[ExprId]) -> Vec<ExprId> {
        items.iter().map(|&item| self.expression(item)).collect()
    }

    fn list(&mut self, list: ExprList) -> ExprList {
        let items = self.expressions(&self.source[list]);
        self.make.body.expr_list(&items)
    }

    pub fn expression(&mut self, id: ExprId) -> ExprId {
        self.nested(|this| this.node(id))
    }

    fn node(&mut self, id: ExprId) -> ExprId {
        use ExprKind::*;
        let (source, Expr { ty, kind }) = (self.source, self.source[id]);
        let types = &self.make.unit.types;
        let kind = match kind {
            Constant(_) | WideConstant(_) => return self.make.number(ty, source.constant_value(id).unwrap_or(0)),
            Local(_) | Global(_) => match kind.variable().map(|variable| self.resolve(variable)) {
                Some(Variable::Local(local)) => Local(local),
                _ => kind,
            },
            Closure(lambda) => return self.closure(ty, lambda),
            Call(callee, arguments) if types.closure_signature(source[callee].ty).is_some() => {
                return self.call_closure(ty, callee, &source[arguments]);
            }
            Convert(function)
                if types.closure_signature(ty).is_some() && types.closure_signature(source[function].ty).is_none() =>
            {
                return self.closure_of_function(ty, function);
            }
            SizeOf(_) => kind,
            LabelAddress(label) => LabelAddress(self.label(label)),
            Statements(block) => {
                let start = self.make.mark();
                self.items(Some(block));
                Statements(self.make.block_from(start))
            }
            Deref(only) => Deref(self.expression(only)),
            Member(only, field) => Member(self.expression(only), field),
            View(only, offset) => View(self.expression(only), offset),
            AddressOf(only) => AddressOf(self.expression(only)),
            Convert(only) => Convert(self.expression(only)),
            Unary(op, only) => Unary(op, self.expression(only)),
            Not(only) => Not(self.expression(only)),
            Index(first, second) => Index(self.expression(first), self.expression(second)),
            Binary(op, first, second) => Binary(op, self.expression(first), self.expression(second)),
            Compare(test, first, second) => Compare(test, self.expression(first), self.expression(second)),
            Offset(op, first, second) => Offset(op, self.expression(first), self.expression(second)),
            Distance(first, second) => Distance(self.expression(first), self.expression(second)),
            AndThen(first, second) => AndThen(self.expression(first), self.expression(second)),
            OrElse(first, second) => OrElse(self.expression(first), self.expression(second)),
            Sequence(first, second) => Sequence(self.expression(first), self.expression(second)),
            Assign(first, second) => Assign(self.expression(first), self.expression(second)),
            Update { op, gives_old, place, value } => {
                Update { op, gives_old, place: self.expression(place), value: self.expression(value) }
            }
            Conditional(first, rest) => Conditional(self.expression(first), self.list(rest)),
            Call(first, rest) => Call(self.expression(first), self.list(rest)),
            Intrinsic(intrinsic, list) => Intrinsic(intrinsic, self.list(list)),
        };
        self.make.body.expr(ty, kind)
    }
}
