//! Statements and control flow.

use dda_ir::{Carried, Expr, Kernel, Memory, Scope, Stmt, Value};
use itertools::{Itertools, izip};

use crate::held;
use crate::operation::{Text, binary, constant, unary};

/// An expression longer than this gets a name, even if it is used only once.
const MOST_INLINED: usize = 44;

pub struct Writer<'k> {
    pub kernel: &'k Kernel,
    /// The names of the buffers, if they are arrays.
    pub arrays: Option<&'k [String]>,
    text: String,
    depth: usize,
    /// What stands for each element of each value that has been defined.
    values: Vec<Vec<Text>>,
    uses: Vec<usize>,
    /// The comments that have been made since the last barrier.
    said: Vec<&'static str>,
}

impl<'k> Writer<'k> {
    pub fn write(kernel: &'k Kernel, arrays: Option<&'k [String]>) -> String {
        let uses = kernel.uses();
        let values = vec![Vec::new(); uses.len()];
        let mut writer =
            Writer { kernel, arrays, text: String::new(), depth: 0, values, uses, said: Vec::new() };
        writer.body(&kernel.body);
        writer.text
    }

    fn body(&mut self, body: &[Stmt]) {
        self.depth += 1;
        body.iter().for_each(|stmt| self.stmt(stmt));
        self.depth -= 1;
    }

    fn stmt(&mut self, stmt: &Stmt) {
        match *stmt {
            Stmt::Let(value, ref expr) => self.values[value.0 as usize] = self.expr(value, expr),
            Stmt::Store(place, value) => {
                self.say(match place.memory {
                    Memory::Shared => "Pass values on through shared memory.",
                    Memory::Global(_) => "Store.",
                });
                self.store(place, value);
            }
            Stmt::If { condition, ref then, ref otherwise } => {
                self.line(format!("if ({}) {{", self.get(condition, 0)));
                self.body(then);
                if !otherwise.is_empty() {
                    self.line("} else {");
                    self.body(otherwise);
                }
                self.line("}");
            }
            Stmt::Loop { index, start, end, ref carried, ref body } => {
                self.repeat(index, [start, end], carried, body)
            }
            Stmt::Barrier(scope) => {
                self.line(if scope == Scope::Warp { "__syncwarp();" } else { "__syncthreads();" });
                self.said.clear();
            }
            Stmt::Exit => self.line("return;"),
            Stmt::Raise { buffer, code } => {
                self.line(format!("atomicMin((u64 *)buffer{buffer}, {});", self.get(code, 0)))
            }
            Stmt::Prefetch(place, ty) => self.prefetch(place, ty),
        }
    }

    fn repeat(&mut self, index: Value, [start, end]: [Value; 2], carried: &[Carried], body: &[Stmt]) {
        for &Carried { value, first, .. } in carried {
            let (ty, names) = (held(self.kernel.type_of(value).ty), self.names(value));
            for (name, first) in izip!(&names, self.elements(first)) {
                self.line(format!("{ty} {name} = {first};"));
            }
            self.values[value.0 as usize] = names;
        }
        self.values[index.0 as usize] = self.names(index);
        let (start, end) = (self.get(start, 0), self.get(end, 0));
        self.line(format!("for (u64 {index} = {start}; i64({index}) < i64({end}); ++{index}) {{"));
        self.body(body);

        // One variable's next value may be made of the present values of others.
        self.depth += 1;
        let mut changed = Vec::new();
        for &Carried { value, next, .. } in carried {
            let ty = held(self.kernel.type_of(value).ty);
            for (name, next) in izip!(self.names(value), self.elements(next)) {
                self.line(format!("const {ty} next_{name} = {next};"));
                changed.push(name);
            }
        }
        changed.iter().for_each(|name| self.line(format!("{name} = next_{name};")));
        self.depth -= 1;
        self.line("}");
    }

    /// What stands for each element of `value`.
    fn expr(&mut self, value: Value, expr: &Expr) -> Vec<Text> {
        let ty = self.kernel.type_of(value);
        let of = |operand| self.kernel.type_of(operand).ty;
        let each = |element: &dyn Fn(usize) -> Text| (0..ty.width as usize).map(element).collect_vec();
        let computed = match *expr {
            Expr::Const(ref bits) => return each(&|i| constant(ty.ty, bits[i])),
            Expr::Arg(number) => return vec![Text::atom(format!("arg{number}"))],
            Expr::Turn => return vec![Text::atom("turn")],
            Expr::Block => return vec![Text::atom("u64(blockIdx.x)")],
            Expr::Thread => return vec![Text::atom("threadIdx.x")],
            Expr::Splat(a) => return each(&|_| self.get(a, 0)),
            Expr::Pack(ref elements) => return each(&|i| self.get(elements[i], 0)),
            Expr::Extract(a, element) => return vec![self.get(a, element as usize)],
            Expr::Shuffle(a, b, ref picks) => {
                let both = [self.elements(a), self.elements(b)].concat();
                return each(&|i| both[picks[i] as usize].clone());
            }
            Expr::Load(place) => {
                self.say(match place.memory {
                    Memory::Shared => "Take values from shared memory, and compute on them in registers.",
                    Memory::Global(_) => "Load, and compute in registers.",
                });
                return self.load(value, place);
            }
            Expr::FetchAdd(place, amount) => return self.fetch_add(value, place, amount),
            Expr::Unary(op, a) => each(&|i| unary(op, of(a), &self.get(a, i))),
            Expr::Binary(op, a, b) => each(&|i| binary(op, of(a), &self.get(a, i), &self.get(b, i))),
            Expr::SubThen(op, a, ..) | Expr::Halves(op, a, _) => {
                let form = if let Expr::Halves(..) = expr { "halves" } else { "sub" };
                let operands = expr.operands().into_iter().map(|operand| self.get(operand, 0)).join(", ");
                let sign = if of(a).is_signed() { 's' } else { 'u' };
                vec![Text::atom(format!("dda_{form}_{sign}{op}({operands})"))]
            }
            Expr::Select(condition, a, b) => each(&|i| {
                let [condition, a, b] = [condition, a, b].map(|operand| self.get(operand, i).operand());
                Text::compound(format!("{condition} ? {a} : {b}"))
            }),
        };
        let is_short = computed.iter().all(|text| text.to_string().len() <= MOST_INLINED);
        if self.uses[value.0 as usize] == 1 && is_short { computed } else { self.declare(value, computed) }
    }

    /// Evaluates the elements of `value` here, and gives their names.
    pub fn declare(&mut self, value: Value, elements: Vec<Text>) -> Vec<Text> {
        let (ty, names) = (held(self.kernel.type_of(value).ty), self.names(value));
        for (name, element) in izip!(&names, elements) {
            self.line(format!("const {ty} {name} = {element};"));
        }
        names
    }

    fn names(&self, value: Value) -> Vec<Text> {
        match self.kernel.type_of(value).width {
            1 => vec![Text::atom(value)],
            width => (0..width).map(|element| Text::atom(format!("{value}_{element}"))).collect(),
        }
    }

    pub fn elements(&self, value: Value) -> Vec<Text> {
        self.values[value.0 as usize].clone()
    }

    /// A scalar stands for each of its elements.
    pub fn get(&self, value: Value, element: usize) -> Text {
        let elements = &self.values[value.0 as usize];
        elements[if elements.len() == 1 { 0 } else { element }].clone()
    }

    fn say(&mut self, comment: &'static str) {
        if self.arrays.is_none() && !self.said.contains(&comment) {
            self.said.push(comment);
            self.text.push('\n');
            self.line(format!("// {comment}"));
        }
    }

    pub fn line(&mut self, line: impl AsRef<str>) {
        self.text.extend([&"    ".repeat(self.depth), line.as_ref(), "\n"]);
    }
}
