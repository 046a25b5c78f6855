//! Statements. Every loop is counted, and every jump goes between siblings or outward, so a kernel ends, and never
//! enters a block past its declarations.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::function::Generator;
use super::place::{Place, Pointers};
use super::types::{Integer, Type};
use crate::dice::Dice;

/// The most times that a statement may run in one call of its kernel.
const MOST_RUNS: u32 = 150;
const INT: Type = Type::Integer(Integer::new(32, true));

impl Generator {
    pub fn statement(&mut self, depth: u32) -> String {
        self.budget = self.budget.saturating_sub(1);
        self.cost += self.runs;
        let depth = if self.budget == 0 { 0 } else { depth };
        let may_repeat = self.runs * 6 <= MOST_RUNS;
        loop {
            let text = match self.roll(..if depth == 0 { 24 } else { 54 }) {
                0..10 => self.assignment(),
                10..12 => self.update(),
                12..15 => self.observation(),
                15..18 => self.call(MOST_RUNS * 10),
                18..21 => self.on_bytes(),
                21 => self.atomic(),
                22 if !self.exits.is_empty() => {
                    let exits = self.exits.clone();
                    Some(format!("if ({}) {};\n", self.condition(1), self.pick(&exits)))
                }
                23 if !self.is_quiet && self.one_in(3) => Some(self.reuse_of_memory()),
                24..28 => Some(format!("if ({}) {}", self.condition(1), self.block(depth - 1))),
                28..32 => {
                    Some(format!("if ({}) {} else {}", self.condition(1), self.block(depth - 1), self.block(depth - 1)))
                }
                32..36 if may_repeat => Some(self.repetition(depth - 1)),
                36..39 => Some(self.switch(depth - 1)),
                39 | 40 => self.table(),
                41 | 42 if may_repeat => Some(self.machine(depth - 1)),
                43 => {
                    let label = self.new_name("out");
                    Some(format!(
                        "{}{label}:;\n",
                        self.with_exits(&[&format!("goto {label}")], 1, |it| it.block(depth - 1))
                    ))
                }
                44 | 45 if !(self.is_for_clang && self.has_computed_goto) => Some(self.scope_with_exit_code(depth - 1)),
                46 if self.frozen.is_empty() && may_repeat => Some(self.nonlocal_jump(depth - 1)),
                47 => Some(self.block(depth - 1)),
                48 if may_repeat => Some(self.interpreter(depth - 1)),
                49.. if may_repeat => self.sweep(),
                _ => None,
            };
            if let Some(text) = text {
                return text;
            }
        }
    }

    /// Forgets the variables that `inside` declares, and the expressions that may name them.
    pub fn scope(&mut self, inside: impl FnOnce(&mut Self) -> String) -> String {
        let (variables, recent) = (self.variables.len(), self.recent.clone());
        self.depth += 1;
        let text = inside(self);
        self.depth -= 1;
        self.variables.truncate(variables);
        self.recent = recent;
        format!("{{\n{text}}}\n")
    }

    fn with_exits(&mut self, exits: &[&str], runs: u32, inside: impl FnOnce(&mut Self) -> String) -> String {
        let count = self.exits.len();
        self.exits.extend(exits.iter().map(|&exit| exit.to_owned()));
        self.runs *= runs;
        let text = inside(self);
        self.runs /= runs;
        self.exits.truncate(count);
        text
    }

    fn block(&mut self, depth: u32) -> String {
        let (variables, statements) = (self.pick(&[0, 0, 0, 1, 2]), self.pick(&[1, 2, 2, 3]));
        self.scope(|this| this.sequence(variables, statements, depth))
    }

    pub fn sequence(&mut self, variables: u32, statements: u32, depth: u32) -> String {
        let mut text = String::from_iter((0..variables).map(|_| self.declaration()));
        text.extend((0..statements).map(|_| self.statement(depth)));
        text.extend((0..variables).filter_map(|_| self.observation()));
        text
    }

    fn declaration(&mut self) -> String {
        let (ty, name) = (self.some_type(), self.new_name("v"));
        let (value, mut variable) =
            (self.value(&ty, 1, self.depth), Place::variable(name.clone(), ty.clone(), self.depth));
        if ty.is_number() && self.one_in(12) {
            (variable.is_volatile, variable.pointers) = (true, Pointers::None);
        }
        let is_word = matches!(ty, Type::Integer(_)) && ty.dense_size().is_some_and(|size| size <= 8);
        if !variable.is_volatile && !self.is_quiet && !ty.has_pointer() && self.one_in(24) {
            self.variables.push(variable);
            return format!("static {ty} {name} = {};\n", self.constant(&ty));
        }
        let qualifier = match () {
            () if is_word && self.one_in(24) => {
                (variable.is_volatile, variable.pointers) = (false, Pointers::None);
                "_Atomic "
            }
            () if variable.is_volatile => "volatile ",
            () if self.one_in(40) => "__attribute__((aligned(64))) ",
            () => "",
        };
        self.variables.push(variable);
        format!("{qualifier}{ty} {name} = {value};\n")
    }

    fn counter(&mut self, ty: Type) -> String {
        let name = self.new_name("i");
        self.variables.push(Place::variable(name.clone(), ty, self.depth).read_only());
        name
    }

    /// A statement that stores a value in a place.
    pub fn store(place: &Place, value: &str) -> String {
        match place.ty {
            Type::Float(_) if place.is_in_union => format!("{} = ORDERED({value});\n", place.text),
            _ => format!("{} = {value};\n", place.text),
        }
    }

    fn assignment(&mut self) -> Option<String> {
        // A structure in a union may have floats, and a literal of it NaNs.
        let is_assignable = |place: &Place| match place.ty {
            Type::Array { .. } => false,
            Type::Record(_) => !place.is_in_union,
            _ => true,
        };
        let place = self.find(|place| place.is_writable && is_assignable(place))?;
        let depth = self.roll(..4);
        Some(Self::store(&place, &self.value(&place.ty, depth, place.limit())))
    }

    fn update(&mut self) -> Option<String> {
        let place = self.find(|place| place.is_writable && place.ty.is_number())?;
        let form = match place.ty {
            Type::Integer(Integer { bits: 1, .. }) => self.pick(&["@ $B= $p", "@ += $x != 0", "@ = !@"]),
            Type::Integer(Integer { is_signed: false, .. }) if self.one_in(4) => self.pick(&["@++", "--@"]),
            Type::Integer(_) => self.pick(&["@ $m= ($U)$a", "@ $m= ($U)$c", "@ $B= $x", "@ $R= $d", "@ >>= 1"]),
            _ if place.is_in_union || place.ty == Type::Float("_Float16") => return None,
            _ => self.pick(&["@ $m= $a", "@ $m= (f64)$f", "@++"]),
        };
        Some(self.fill(form, &place.ty, 1).replace('@', &place.text) + ";\n")
    }

    /// A statement that adds a value to the checksum.
    pub fn keep(&mut self, text: &str, ty: &Type) -> String {
        match ty {
            Type::Integer(Integer { bits: 65.., .. }) => format!("keep_wide({text});\n"),
            Type::Integer(_) => format!("{}({text});\n", self.pick(&["keep", "mix"])),
            Type::Float("long double" | "_Float128") => {
                format!("keep_real({text}), keep_real({text} - (f64){text});\n")
            }
            Type::Float(_) => format!("keep_real({text});\n"),
            _ if let Some(size) = ty.dense_size() => format!("keep_bytes(&{text}, {size});\n"),
            _ => String::new(),
        }
    }

    pub fn observation(&mut self) -> Option<String> {
        let place = self.find(|place| place.ty.is_number()).filter(|_| !self.is_quiet)?;
        let text = if self.one_in(4) { self.value(&place.ty, 3, 0) } else { place.text };
        Some(self.keep(&text, &place.ty))
    }

    fn on_bytes(&mut self) -> Option<String> {
        let ((to, to_size), (from, from_size)) = (self.bytes(true)?, self.bytes(false)?);
        let size = self.roll(1..=to_size.min(from_size));
        let size = if self.one_in(2) { 1 << size.ilog2() } else { size };
        let to = format!("{to} + {}", self.offset(size, to_size));
        let from = format!("{from} + {}", self.offset(size, from_size));
        let count = if self.one_in(5) { format!("{} % {}", self.index(), size + 1) } else { size.to_string() };
        let word = Integer::new(8 << size.ilog2().min(3), false);
        Some(match self.roll(..9) {
            0 | 1 => format!("memmove({to}, {from}, {count});\n"),
            2 => format!("{{ u8 copy[{size}]; memcpy(copy, {from}, {size}); memcpy({to}, copy, {count}); }}\n"),
            3 => format!("memset({to}, {}, {count});\n", self.integer(Integer::new(32, true), 1)),
            4 => format!("*({word}_loose *)({to}) = {};\n", self.integer(word, 1)),
            5 if !self.is_quiet => format!("keep(memcmp({to}, {from}, {count}) {} 0);\n", self.pick(&["==", "<", ">"])),
            6 => {
                format!("{{ u8 *to = {to}, *from = {from}; for (u32 at = 0; at < {size}; at++) to[at] = from[at]; }}\n")
            }
            _ => {
                let (is_reversed, is_constant, count) = (self.one_in(2), self.one_in(4), word.bits / 8);
                let mut stores = Vec::from_iter((0..count).map(|at| match is_constant || self.one_in(16) {
                    true => format!("to[{at}] = {};", self.roll(..256)),
                    false => format!("to[{at}] = word >> {};", 8 * if is_reversed { count - 1 - at } else { at }),
                }));
                if self.one_in(4) {
                    stores.push(format!("word += *({from});"));
                    self.random().shuffle(&mut stores);
                }
                format!("{{ u8 *to = {to}; {word} word = {}; {} }}\n", self.integer(word, 1), stores.join(" "))
            }
        })
    }

    fn atomic(&mut self) -> Option<String> {
        let is_word = |ty: &Type| matches!(ty, Type::Integer(_)) && ty.dense_size().is_some_and(|size| size <= 8);
        let place = self.find(|it| it.is_writable && it.pointers == Pointers::Any && is_word(&it.ty));
        let place = place.filter(|_| !self.is_quiet)?;
        let operation = self.pick(&["fetch_add", "sub_fetch", "fetch_and", "or_fetch", "fetch_nand", "exchange_n"]);
        let form = match self.roll(..4) {
            0 => "mix(__sync_val_compare_and_swap(&@, $a, $b));\n".to_owned(),
            1 => "__asm__ volatile(\"\" : \"+r\"(@) : : \"memory\");\n".to_owned(),
            _ => format!("mix(__atomic_{operation}(&@, $a, {}));\n", self.pick(&[0, 5])),
        };
        Some(self.fill(&form, &place.ty, 0).replace('@', &place.text))
    }

    /// Allocated memory takes the type of each store, so stores of different types must stay in order.
    fn reuse_of_memory(&mut self) -> String {
        let types =
            [(); 2].map(|()| if self.one_in(2) { self.new_lane() } else { Type::Integer(self.standard_integer()) });
        let values = [0, 1].map(|at| self.value(&types[at], 0, 0));
        let mut last = 0;
        let mut stores = String::new();
        for _ in 0..self.roll(2..5) {
            last = self.roll(..2) as usize;
            _ = write!(stores, "*view{last} = {}; ", values[last]);
        }
        let repeat =
            if self.one_in(2) { format!("for (int at = {} % 4; at >= 0; at--)", self.index()) } else { String::new() };
        let ([first, second], keep) = (&types, self.keep(&format!("*({} *)hide(heap)", types[last]), &types[last]));
        format!(
            "{{ void *heap = malloc(8); {first} *view0 = hide(heap); {second} *view1 = hide(heap);\n\
             {repeat} {{ {stores}}} {keep}free(heap); }}\n"
        )
    }

    fn repetition(&mut self, depth: u32) -> String {
        self.scope(|this| {
            let ty = Some(this.some_integer()).filter(|it| it.bits >= 8).unwrap_or(Integer::new(32, true));
            let trips = if this.one_in(2) { this.roll(1..6).to_string() } else { format!("(int)({} % 6)", this.index()) };
            // Counters near the ends of their types try the reckoning of trips.
            let (greatest, step) = (ty.greatest(), this.pick(&[1, 1, 1, 2, 3]));
            let start = ty.literal(this.pick(&[0, 0, 0, 1, greatest.wrapping_sub(20), greatest.wrapping_add(5)]));
            // These shapes end even if the sum for their bound wraps. That of a 31-bit type would overflow an `int`.
            let shape = this.roll(..8);
            let start = match shape {
                1 | 2 | 5 | 6 if this.one_in(2) => this.fill(if ty.is_signed || ty.bits == 31 { "$g" } else { "$a" }, &Type::Integer(ty), 0),
                _ => start,
            };
            let (i, begin, end) = (this.counter(Type::Integer(ty)), this.new_name("begin"), this.new_name("end"));
            let body = this.with_exits(&["break", "continue"], 6, |this| this.block(depth));
            let head = format!("{ty} {begin} = {start}, {i} = {begin}, {end} = {i} + {trips} * {step};\n");
            head + &match shape {
                0 => format!("for (; {i} <= {end}; {i} += {step}) {body}"),
                1 => format!("for (; {i} != {end}; {i} += {step}) {body}"),
                2 => format!("for ({i} = {end}; {i} > {begin}; {i} -= {step}) {body}"),
                3 => format!("do {body} while (({i} += {step}) < {end});\n"),
                4 => {
                    let rest = this.with_exits(&["break", "continue"], 6, |this| this.block(0));
                    let entry = this.index();
                    format!("switch ({entry} & 1) do {{ default: {body} case 1: {rest} }} while (({i} += {step}) < {end});\n")
                }
                _ => format!("for (; {i} < {end}; {i} += {step}) {body}"),
            }
        })
    }

    /// A loop over the elements of arrays, which may be vectorized, or become a fill or a copy.
    fn sweep(&mut self) -> Option<String> {
        let array = self.find(|place| matches!(place.ty, Type::Array { length: 4.., .. }))?;
        let Type::Array { length, .. } = array.ty else { return None };
        let (ty, count) = (self.standard_integer(), length - self.roll(..3));
        let bound = if self.one_in(3) { format!("({ty})({} % {count})", self.index()) } else { count.to_string() };
        Some(self.scope(|this| {
            let i = this.counter(Type::Integer(ty));
            let outer = this.sweep.replace((i.clone(), count));
            this.recent.clear();
            let body = String::from_iter((0..this.roll(1..4)).filter_map(|_| {
                let place = this.find(|it| it.is_writable && it.ty.is_number() && it.text.contains(&i));
                let Some(place) = place.filter(|_| !this.one_in(4)) else { return this.update() };
                let depth = this.roll(..3);
                Some(Self::store(&place, &this.value(&place.ty, depth, 0)))
            }));
            (this.sweep, this.cost) = (outer, this.cost + count * this.runs);
            format!("for ({ty} {i} = 0; {i} < {bound}; {i}++) {{\n{body}}}\n")
        }))
    }

    /// A loop around a `switch` on a variable that each arm sets, mostly to a constant.
    fn interpreter(&mut self, depth: u32) -> String {
        self.scope(|this| {
            let (first, count) = (this.index(), this.roll(2..6));
            let (fuel, state) = (this.counter(INT), this.counter(INT));
            let arms = this.with_exits(&["break", "continue"], 6, |this| {
                String::from_iter((0..count).map(|at| {
                    let (body, [one, other]) = (this.statement(depth), [(); 2].map(|()| this.roll(..=count)));
                    let next = if this.one_in(2) { one.to_string() } else { format!("{} ? {one} : {other}", this.condition(0)) };
                    format!("case {at}: {body}{state} = {next}; {}\n", this.pick(&["break;", "break;", "continue;", ""]))
                }))
            });
            format!("for (int {fuel} = 6, {state} = {first} % 2; {fuel} && {state} < {count}; {fuel}--) switch ({state}) {{\n{arms}}}\n")
        })
    }

    /// The head of a `switch`, and its labels: dense, sparse or with ranges.
    fn labels(&mut self, count: u32) -> (String, Vec<String>) {
        let ty = self.some_integer();
        let (is_dense, first) = (!self.one_in(3), if self.one_in(2) { 0 } else { self.number(ty) });
        let numbers = (0..count)
            .map(|_| if is_dense { first.wrapping_add(self.roll(..count * 2).into()) } else { self.number(ty) });
        let numbers = Vec::from_iter(BTreeSet::from_iter(numbers.map(|number| ty.wrap(number))));
        let (mut labels, mut rest) = (Vec::new(), &numbers[..]);
        while let [low, others @ ..] = rest {
            rest = others;
            labels.push(match others {
                [high, others @ ..] if self.one_in(6) && (ty.is_signed || (*low < 0) == (*high < 0)) => {
                    rest = others;
                    format!("case {} ... {}:", ty.literal(*low), ty.literal(*high))
                }
                _ => format!("case {}:", ty.literal(*low)),
            });
        }
        labels.extend((!self.one_in(3)).then(|| "default:".into()));
        self.random().shuffle(&mut labels);
        let subject = match self.one_in(2) && is_dense {
            true => format!("({ty})(({}){} + {} % {})", ty.wrapping(), ty.literal(first), self.index(), count * 2),
            false => self.integer(ty, 1),
        };
        (format!("switch ({subject})"), labels)
    }

    fn switch(&mut self, depth: u32) -> String {
        let count = self.roll(1..10);
        let (head, labels) = self.labels(count);
        let arms = self.with_exits(&["break"], 1, |this| {
            let arm = |label| match this.roll(..5) {
                0 | 1 => format!("{label} "),
                2 => format!("{label} {}", this.statement(0)),
                _ => format!("{label} {}break;\n", this.statement(depth)),
            };
            labels.into_iter().map(arm).collect()
        });
        format!("{head} {{\n{arms};}}\n")
    }

    /// A `switch` that only chooses constants.
    fn table(&mut self) -> Option<String> {
        let place = self.find(|place| place.is_writable && place.is_fixed && place.ty.is_number())?;
        let count = self.roll(3..14);
        let (head, labels) = self.labels(count);
        let constants = Vec::from_iter((0..self.roll(2..=count)).map(|_| self.constant(&place.ty)));
        let arms = labels.iter().map(|label| format!("{label} chosen = {}; break;\n", self.pick(&constants)));
        let (arms, store) = (String::from_iter(arms), Self::store(&place, "chosen"));
        Some(format!("{{ {} chosen = {}; {head} {{\n{arms}}} {store}}}\n", place.ty, place.text))
    }

    /// States that jump to each other until their fuel is gone. Such loops have several entries.
    fn machine(&mut self, depth: u32) -> String {
        self.scope(|this| {
            let (fuel, name, count) = (this.counter(INT), this.new_name("state"), this.roll(2..5));
            let list = |prefix: &str, suffix: &str| {
                Vec::from_iter((0..count).map(|at| format!("{prefix}{name}_{at}{suffix}"))).join(", ")
            };
            let (table, computed) = match this.roll(..3) {
                _ if !this.has_computed_goto => (String::new(), None),
                0 => (format!("void *{name}[] = {{{}}};", list("&&", "")), Some(String::new())),
                1 => (format!("static void *const {name}[] = {{{}}};", list("&&", "")), Some(String::new())),
                _ => {
                    let base = format!("&&{name}_0");
                    (
                        format!("static const int {name}[] = {{{}}};", list("&&", &format!(" - {base}"))),
                        Some(base + " + "),
                    )
                }
            };
            let jump = |this: &mut Self| match &computed {
                Some(base) if !this.one_in(4) => format!("goto *({base}{name}[{} % {count}]);\n", this.index()),
                _ => {
                    let [first, second] = [(); 2].map(|()| this.roll(..count));
                    format!("if ({}) goto {name}_{first}; goto {name}_{second};\n", this.condition(0))
                }
            };
            let mut text = format!("int {fuel} = 6; {table}\n{}", jump(this));
            for at in 0..count {
                let body = this.with_exits(&[&format!("goto {name}_end")], 6, |this| this.statement(depth));
                _ = write!(text, "{name}_{at}: {body}if (--{fuel} == 0) goto {name}_end;\n{}", jump(this));
            }
            text + &format!("{name}_end:;\n")
        })
    }

    /// A block that runs code on every way out: it has an array of variable length, or a cleanup.
    fn scope_with_exit_code(&mut self, depth: u32) -> String {
        self.scope(|this| {
            let (name, element) = (this.new_name("v"), this.some_value_type());
            let head = if this.one_in(4) && !this.is_quiet {
                let ty = Type::Integer(Integer::new(32, false));
                let value = this.value(&ty, 1, 0);
                this.variables.push(Place::variable(name.clone(), ty, this.depth));
                format!("u32 {name} __attribute__((cleanup(keep_on_exit))) = {value};\n")
            } else {
                let (length, value) = (this.index(), this.value(&element, 1, this.depth));
                let head = format!(
                    "{element} {name}[1 + {length} % 9];\nfor (u32 at = 0; at < LENGTH({name}); at++) {name}[at] = {value};\n"
                );
                this.variables.push(Place::variable(name, Type::Array { element: element.into(), length: 0 }, this.depth));
                head
            };
            head + &this.sequence(1, 2, depth)
        })
    }

    /// Between `setjmp` and `longjmp`, only volatile variables of the function may change, and none through a pointer.
    fn nonlocal_jump(&mut self, depth: u32) -> String {
        let (buffer, tries) = (self.new_name("buffer"), self.new_name("tries"));
        // The function has at least one variable, so the range is not empty.
        self.frozen = self.global_count..self.variables.len();
        let [first, second] = [(); 2].map(|()| self.with_exits(&[], 3, |this| this.block(depth)));
        let (condition, later) = (self.condition(0), self.condition(0));
        self.frozen = 0..0;
        let text = match self.roll(..3) {
            0 => format!(
                "volatile int {tries} = 0; _setjmp({buffer}); {first}if (++{tries} < 3 && {condition}) _longjmp({buffer}, 1);\n"
            ),
            _ => format!(
                "if (!_setjmp({buffer})) {{ {first}jump_if({buffer}, {condition}); {second}jump_if({buffer}, {later}); }} else {}",
                self.block(depth)
            ),
        };
        format!("{{ long {buffer}[64]; {text}}}\n")
    }
}
