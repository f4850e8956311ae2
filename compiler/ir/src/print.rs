//! The IR as text.

use std::fmt::{self, Display, Formatter};

use dda_abi::{BufferId, Role};
use itertools::Itertools;

use crate::{Expr, Kernel, Memory, Module, Place, Scope, Stmt, Type, Value};

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let plan = &self.plan;
        let list = |ids: &[BufferId]| ids.iter().map(|id| format!("b{}", id.0)).join(", ");
        for (id, buffer) in plan.buffers.iter().enumerate() {
            let role = match buffer.role {
                Role::Input => "input",
                Role::Output => "output",
                Role::Scratch => "scratch",
                Role::Table(_) => "table",
                Role::Status => "status",
                Role::Progress(_) => "progress",
            };
            writeln!(f, "{role} b{id}: {}{:?}", buffer.scalar, buffer.shape)?;
        }
        writeln!(f, "takes ({}) gives ({})", list(&plan.inputs), list(&plan.outputs))?;
        for (input, output) in &plan.in_place {
            writeln!(f, "b{} may replace b{}", output.0, input.0)?;
        }
        for launch in &plan.launches {
            let name = plan.entries.get(launch.entry).map_or("?", |entry| &entry.name);
            write!(
                f,
                "launch {name}({}) args {:?} grid {}",
                list(&launch.buffers),
                launch.args,
                launch.grid
            )?;
            if launch.repeat != 1 {
                write!(f, " repeat {}", launch.repeat)?;
            }
            writeln!(f)?;
        }
        plan.entries
            .iter()
            .zip(&self.kernels)
            .try_for_each(|(entry, kernel)| write!(f, "\n{} = {kernel}", entry.name))
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Kernel { buffers, args, block, shared_bytes, .. } = self;
        writeln!(f, "kernel buffers {buffers} args {args} block {block} shared {shared_bytes} {{")?;
        self.write_body(f, &self.body, 1)?;
        writeln!(f, "}}")
    }
}

impl Kernel {
    fn write_body(&self, f: &mut Formatter<'_>, body: &[Stmt], depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        for stmt in body {
            write!(f, "{indent}{}", self.headline(stmt))?;
            if let Stmt::If { .. } | Stmt::Loop { .. } = stmt {
                let [first, second] = stmt.bodies();
                writeln!(f, " {{")?;
                self.write_body(f, first, depth + 1)?;
                if !second.is_empty() {
                    writeln!(f, "{indent}}} else {{")?;
                    self.write_body(f, second, depth + 1)?;
                }
                write!(f, "{indent}}}")?;
            }
            writeln!(f)?;
        }
        Ok(())
    }

    /// A statement without its bodies.
    pub fn headline(&self, stmt: &Stmt) -> String {
        match stmt {
            Stmt::Let(value, expr) => match self.types.get(value.0 as usize) {
                Some(&ty) => format!("{value}: {ty} = {}", show(expr, ty)),
                None => format!("{value} = {expr:?}"),
            },
            Stmt::Store(place, value) => format!("store {value} to {place}"),
            Stmt::If { condition, .. } => format!("if {condition}"),
            Stmt::Loop { index, start, end, carried, .. } => {
                let carried = carried.iter().map(|c| format!(", {} = {} then {}", c.value, c.first, c.next));
                format!("for {index} in {start}..{end}{}", carried.format(""))
            }
            Stmt::Barrier(Scope::Warp) => "barrier warp".into(),
            Stmt::Barrier(Scope::Block) => "barrier block".into(),
            Stmt::Exit => "exit".into(),
            Stmt::Raise { buffer, code } => format!("raise {code} in {}", Memory::Global(*buffer)),
            Stmt::Prefetch(place, ty) => format!("prefetch {ty} {place}"),
        }
    }
}

fn show(expr: &Expr, Type { ty, .. }: Type) -> String {
    match expr {
        Expr::Const(bits) => match bits.iter().all_equal_value() {
            Ok(&bits) => ty.show(bits),
            Err(_) => format!("[{}]", bits.iter().map(|&bits| ty.show(bits)).format(", ")),
        },
        Expr::Arg(number) => format!("arg {number}"),
        Expr::Turn => "turn".into(),
        Expr::Block => "block".into(),
        Expr::Thread => "thread".into(),
        Expr::Unary(op, a) => format!("{op} {a}"),
        Expr::Binary(op, a, b) => format!("{op} {a}, {b}"),
        Expr::Select(condition, a, b) => format!("select {condition}, {a}, {b}"),
        Expr::SubThen(op, a, b, c) => format!("{op} {a} - {b}, {c}"),
        Expr::Halves(op, a, b) => format!("{op} halves {a}, {b}"),
        Expr::Splat(a) => format!("splat {a}"),
        Expr::Pack(elements) => format!("pack {}", elements.iter().format(", ")),
        Expr::Extract(a, element) => format!("extract {a}, {element}"),
        Expr::Shuffle(a, b, picks) => format!("shuffle {a}, {b}, {picks:?}"),
        Expr::Load(place) => format!("load {place}"),
        Expr::FetchAdd(place, a) => format!("fetch {place} and add {a}"),
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.width == 1 { self.ty.fmt(f) } else { write!(f, "{}x{}", self.ty, self.width) }
    }
}

impl Display for Memory {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Memory::Global(number) => write!(f, "global{number}"),
            Memory::Shared => f.write_str("shared"),
        }
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Place { memory, index, offset, mask } = *self;
        match offset {
            0 => write!(f, "{memory}[{index}]")?,
            1.. => write!(f, "{memory}[{index} + {offset}]")?,
            _ => write!(f, "{memory}[{index} - {}]", offset.unsigned_abs())?,
        }
        mask.map_or(Ok(()), |mask| write!(f, " if {mask}"))
    }
}
