//! OpenMP's directives, which become calls of libgomp.
//!
//! `parallel` and `task` are outlined. The others stay where they are, between the calls that begin and end
//! them; libgomp finds their team at run time, so they work in any function.

mod data;
mod loops;

use brisk_base::Name;
use brisk_symbols::{Linkage, SymbolFlags};
use brisk_tree::*;

use super::copy::Copier;
use super::outline::{Outlined, Region};

/// The flags of `GOMP_task`.
const TASK_IS_FINAL: u32 = 2;
const TASK_HAS_DEPENDENCES: u32 = 8;
const TASK_HAS_PRIORITY: u32 = 16;

impl Copier<'_, '_> {
    pub fn directive(&mut self, id: StmtId, directive: &Directive) {
        let start = self.make.mark();
        match directive.construct {
            Construct::Parallel { threads, binding } => {
                let threads = self.clause(threads, Type::U32, 0);
                let outlined = self.region(Region::Parallel, id, directive);
                let (code, data) =
                    (self.make.address_of(Variable::Global(outlined.function)), self.send(&outlined, None));
                let flags = self.make.number(Type::U32, binding);
                self.make.run("GOMP_parallel", &[code, data, threads, flags]);
            }
            Construct::Loop { ref levels, next, schedule, waits } => {
                self.shared_loop(directive, levels, next, schedule, waits)
            }
            Construct::Sections { waits } => self.sections(directive, waits),
            Construct::Single { waits } => self.single(directive, waits),
            Construct::Master => {
                let thread = self.make.call_named(Type::I32, "omp_get_thread_num", &[]);
                let is_first = self.make.not(thread);
                self.statement(directive.body);
                self.make.close_if(start, is_first);
            }
            Construct::Critical(None) => self.between("GOMP_critical", &[], directive),
            Construct::Critical(Some(name)) => {
                let lock = self.critical_lock(name);
                self.between("GOMP_critical_name", &[lock], directive);
            }
            Construct::Ordered => self.between("GOMP_ordered", &[], directive),
            Construct::TaskGroup => self.between("GOMP_taskgroup", &[], directive),
            Construct::Barrier => self.barrier(),
            Construct::TaskWait => self.make.run("GOMP_taskwait", &[]),
            Construct::TaskYield => self.make.run("GOMP_taskyield", &[]),
            Construct::Task(ref task) => self.task(id, directive, task),
        }
        self.make.close_scope(start);
    }

    fn barrier(&mut self) {
        self.make.run("GOMP_barrier", &[]);
    }

    /// Computes the value of a clause now.
    fn saved(&mut self, value: ExprId) -> ExprId {
        let value = self.expression(value);
        self.make.save(value)
    }

    fn clause(&mut self, value: Option<ExprId>, ty: Type, default: i32) -> ExprId {
        match value {
            Some(value) => self.saved(value),
            None => self.make.number(ty, default),
        }
    }

    /// Puts the body between the calls of a pair of functions.
    fn between(&mut self, pair: &str, arguments: &[ExprId], directive: &Directive) {
        self.make.run(&format!("{pair}_start"), arguments);
        self.statement(directive.body);
        self.make.run(&format!("{pair}_end"), arguments);
    }

    /// One name is one lock in the whole program, also in objects that gcc compiled.
    fn critical_lock(&mut self, name: Name) -> ExprId {
        let name = format!(".gomp_critical_user_{}", self.make.names.text(name));
        let lock = self.make.named_symbol(&name, |make, name| {
            let lock = make.static_words(Some(name), Linkage::External, 1);
            make.unit.symbols[lock].flags |= SymbolFlags::COMMON;
            lock
        });
        self.make.address_of(Variable::Global(lock))
    }

    fn region(&mut self, region: Region, id: StmtId, directive: &Directive) -> Outlined {
        let ty = self.make.unit.types.function(Type::VOID, &[Type::VOID_POINTER], false, true);
        let body = self.region_function(b"_omp_fn", ty);
        self.outline(region, self.usage.statements[id], body, &[], |this| {
            let rest = this.enter_region(region, &directive.data);
            let copies = this.make_copies(&rest);
            this.statement(directive.body);
            this.merge_copies(copies, true);
        })
    }

    fn task(&mut self, id: StmtId, directive: &Directive, task: &Task) {
        let deferred = self.clause(task.deferred, Type::BOOL, 1);
        let (is_final, priority) =
            (self.clause(task.is_final, Type::BOOL, 0), self.clause(task.priority, Type::I32, 0));
        let dependences = self.dependences(&task.dependences);
        let outlined = self.region(Region::Task { shares_all: task.shares_all }, id, directive);
        let (data, make) = (self.send(&outlined, None), &mut *self.make);
        let flags = if task.dependences.is_empty() { 0 } else { TASK_HAS_DEPENDENCES }
            | if task.priority.is_none() { 0 } else { TASK_HAS_PRIORITY };
        let [if_final, otherwise] = [flags | TASK_IS_FINAL, flags].map(|flags| make.number(Type::U32, flags));
        let flags = make.select(is_final, if_final, otherwise);
        let types = &make.unit.types;
        let shape = outlined.record.map_or([0, 1], |record| [types.size(record), types.align(record)]);
        let [size, align] = shape.map(|bytes| make.number(Type::I64, bytes));
        let (code, null) = (make.address_of(Variable::Global(outlined.function)), make.null());
        make.run("GOMP_task", &[code, data, null, size, align, deferred, flags, dependences, priority, null]);
    }

    /// libgomp's table: how many addresses there are, how many of them are written, and then they, those first.
    fn dependences(&mut self, dependences: &[(ExprId, bool)]) -> ExprId {
        if dependences.is_empty() {
            return self.make.null();
        }
        let (written, read): (Vec<_>, Vec<_>) = dependences.iter().partition(|&&(_, is_written)| is_written);
        let mut words =
            [dependences.len(), written.len()].map(|n| self.make.number(Type::VOID_POINTER, n as u64)).to_vec();
        words.extend(written.into_iter().chain(read).map(|(address, _)| self.expression(address)));
        self.table(&words)
    }

    /// The address of a new array of these pointers.
    fn table(&mut self, words: &[ExprId]) -> ExprId {
        let ty = self.make.words(words.len() as u64);
        let table = Variable::Local(self.make.temporary(ty));
        for (number, &value) in (0..).zip(words) {
            let word = self.make.word(table, 8 * number);
            self.make.assign(word, value);
        }
        self.make.address_of(table)
    }

    fn sections(&mut self, directive: &Directive, waits: bool) {
        let sections = match directive.body.map(|block| self.source.stmts[block].kind) {
            Some(StmtKind::Block(list)) => &self.source[list],
            _ => directive.body.as_slice(),
        };
        let copies = self.make_copies(&directive.data);
        let count = self.make.number(Type::U32, sections.len() as u64);
        let first = self.make.call_named(Type::U32, "GOMP_sections_start", &[count]);
        let (current, start) = (self.make.save(first), self.make.mark());
        for (number, &section) in (1u32..).zip(sections) {
            let (start, constant) = (self.make.mark(), self.make.number(Type::U32, number));
            self.statement(Some(section));
            if number as usize == sections.len() {
                self.copy_out(&copies);
            }
            let is_current = self.make.compare(Comparison::Equal, current, constant);
            self.make.close_if(start, is_current);
        }
        let next = self.make.call_named(Type::U32, "GOMP_sections_next", &[]);
        let step = self.make.assignment(current, next);
        self.make.close_loop(start, current, Some(step));
        self.merge_copies(copies, true);
        self.make.run(if waits { "GOMP_sections_end" } else { "GOMP_sections_end_nowait" }, &[]);
    }

    fn single(&mut self, directive: &Directive, waits: bool) {
        let broadcast = directive.data.iter().filter(|(_, sharing)| matches!(sharing, Sharing::CopyPrivate));
        let places: Vec<_> = broadcast.map(|&(variable, _)| self.place(variable)).collect();
        // The one thread gets null, and the others wait for its table of addresses.
        let received = (!places.is_empty()).then(|| {
            let table = self.make.call_named(Type::VOID_POINTER, "GOMP_single_copy_start", &[]);
            self.make.save(table)
        });
        let is_chosen = match received {
            Some(table) => self.make.not(table),
            None => self.make.call_named(Type::BOOL, "GOMP_single_start", &[]),
        };
        let (start, copies) = (self.make.mark(), self.make_copies(&directive.data));
        self.statement(directive.body);
        self.merge_copies(copies, true);
        if received.is_some() {
            let addresses: Vec<_> = places.iter().map(|&place| self.make.address(place)).collect();
            let table = self.table(&addresses);
            self.make.run("GOMP_single_copy_end", &[table]);
        }
        self.make.close_if(start, is_chosen);
        if let Some(table) = received {
            let (start, make) = (self.make.mark(), &mut *self.make);
            for (number, &place) in (0..).zip(&places) {
                let first = make.object_at(Type::VOID_POINTER, table);
                let address = make.body.expr(Type::VOID_POINTER, ExprKind::View(first, 8 * number));
                let value = make.object_at(make.type_of(place), address);
                make.assign(place, value);
            }
            make.close_if(start, table);
        }
        if waits {
            self.barrier();
        }
    }
}
