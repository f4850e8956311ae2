//! Operations on scalars. Each is total, so none may have undefined behaviour in C++.

use std::fmt;

use dda_ir::{BinOp, Ty, UnOp};

use crate::held;

/// An expression with no side effect, whose C++ type is the one that holds its value. A `bool` may be an `int`.
#[derive(Clone)]
pub struct Text {
    text: String,
    /// Whether it needs no brackets as an operand.
    is_atom: bool,
    /// Its bits, if it is a constant.
    pub bits: Option<u64>,
}

impl Text {
    pub fn atom(text: impl ToString) -> Text {
        Text { text: text.to_string(), is_atom: true, bits: None }
    }

    pub fn compound(text: String) -> Text {
        Text { text, is_atom: false, bits: None }
    }

    pub fn operand(&self) -> String {
        if self.is_atom { self.text.clone() } else { format!("({})", self.text) }
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

pub fn constant(ty: Ty, bits: u64) -> Text {
    let digits = if bits < 1 << 20 { bits.to_string() } else { format!("{bits:#x}") };
    let text = match ty {
        Ty::Bool => Text::atom(bits != 0),
        Ty::F32 if f32::from_bits(bits as u32).is_finite() => {
            signed_literal(format!("{:?}f", f32::from_bits(bits as u32)))
        }
        Ty::F64 if f64::from_bits(bits).is_finite() => signed_literal(format!("{:?}", f64::from_bits(bits))),
        Ty::F32 | Ty::F64 => {
            unary(UnOp::Bitcast(ty), Ty::U64, &constant(Ty::integer(ty.bits(), false), bits))
        }
        _ if ty.bits() < 32 => call(held(ty), digits),
        _ => Text::atom(digits + if ty.bits() == 32 { "u" } else { "ull" }),
    };
    Text { bits: Some(bits), ..text }
}

fn signed_literal(text: String) -> Text {
    Text { is_atom: !text.starts_with('-'), text, bits: None }
}

/// Applies `op` to `a`, which holds a `ty`.
pub fn unary(op: UnOp, ty: Ty, a: &Text) -> Text {
    let (bits, spare) = (ty.bits(), 32u32.saturating_sub(ty.bits()));
    let by_width = |narrow, wide| if bits == 64 { wide } else { narrow };
    let counted = |count: String| call(held(ty), count);
    match op {
        UnOp::Not if ty == Ty::Bool => Text::atom(format!("!{}", a.operand())),
        UnOp::Not => wrapped(ty, format!("~{}", a.operand())),
        // C++'s own operators may change the bits of a NaN.
        UnOp::Neg | UnOp::Abs if ty.is_float() => {
            let (word, sign) = (Ty::integer(bits, false), 1 << (bits - 1));
            let (op, mask) = if op == UnOp::Neg { (BinOp::Xor, sign) } else { (BinOp::And, sign - 1) };
            let changed = binary(op, word, &unary(UnOp::Bitcast(word), ty, a), &constant(word, mask));
            unary(UnOp::Bitcast(ty), word, &changed)
        }
        UnOp::Neg if bits == 16 => call("negative", a),
        UnOp::Neg => wrapped(ty, format!("0 - {}", a.operand())),
        UnOp::Abs if ty.is_signed() => call("sabs", a),
        UnOp::Abs => a.clone(),
        UnOp::Popcount => counted(format!("{}({a})", by_width("__popc", "__popcll"))),
        UnOp::Clz if spare > 0 => counted(format!("__clz({a}) - {spare}")),
        UnOp::Clz => counted(format!("{}({a})", by_width("__clz", "__clzll"))),
        UnOp::Ctz => unary(UnOp::Clz, ty, &unary(UnOp::BitReverse, ty, a)),
        UnOp::BitReverse if spare > 0 => counted(format!("__brev({a}) >> {spare}")),
        UnOp::BitReverse => call(by_width("__brev", "__brevll"), a),
        UnOp::Sqrt => call(by_width("__fsqrt_rn", "__dsqrt_rn"), a),
        UnOp::Floor => call(by_width("floorf", "floor"), a),
        UnOp::Cast(to) => cast(ty, to, a),
        UnOp::Bitcast(to) if ty.is_float() == to.is_float() => a.clone(),
        UnOp::Bitcast(to) => call(format!("bits<{}>", held(to)), a),
        UnOp::Exp | UnOp::Log | UnOp::Sin | UnOp::Cos | UnOp::Rank | UnOp::Unrank(_) => {
            unreachable!("a prepared kernel has no {op}")
        }
    }
}

/// Applies `op` to `a` and `b`, which each hold a `ty`.
pub fn binary(op: BinOp, ty: Ty, a: &Text, b: &Text) -> Text {
    let both = format!("{a}, {b}");
    let infix = |symbol| wrapped(ty, format!("{} {symbol} {}", a.operand(), b.operand()));
    let compare = |symbol| Text::compound(format!("{} {symbol} {}", number(ty, a), number(ty, b)));
    // These round each result, where the operators might be fused and so differ from the other targets.
    let rounded = |name| call(format!("__{}{name}_rn", if ty == Ty::F32 { 'f' } else { 'd' }), &both);
    let sign = if ty.is_signed() { 's' } else { 'u' };
    match (op, b.bits) {
        (BinOp::Add | BinOp::Sub | BinOp::Mul | BinOp::Div, _) if ty.is_float() => rounded(op),
        (BinOp::Add, Some(bits)) if ty.value(bits) < 0 => {
            binary(BinOp::Sub, ty, a, &constant(ty, ty.wrap(-ty.value(bits))))
        }
        (BinOp::Sub, _) if a.bits == Some(0) => unary(UnOp::Neg, ty, b),
        (BinOp::Mul, Some(bits)) if bits == ty.mask() => unary(UnOp::Neg, ty, a),
        (BinOp::Mul, None) if a.bits.is_some() => binary(op, ty, b, a),
        (BinOp::Add, _) => infix("+"),
        (BinOp::Sub, _) => infix("-"),
        (BinOp::Mul, _) if ty.bits() < 32 => wrapped(ty, format!("u32({a}) * {}", b.operand())),
        (BinOp::Mul, _) => infix("*"),
        (BinOp::Div, Some(1..)) => infix("/"),
        (BinOp::Div, _) => call("quotient", &both),
        (BinOp::Rem, _) => unreachable!("a prepared kernel has no {op}"),
        (BinOp::Min, _) if ty == Ty::Bool => infix("&"),
        (BinOp::Max, _) if ty == Ty::Bool => infix("|"),
        (BinOp::Min | BinOp::Max, _) => call(format!("{sign}{op}"), &both),
        (BinOp::And, _) => infix("&"),
        (BinOp::Or, _) => infix("|"),
        (BinOp::Xor, _) => infix("^"),
        (BinOp::Shl | BinOp::Shr, known) => {
            let most = u64::from(ty.bits() - 1);
            let amount =
                known.map_or(format!("({} & {most})", b.operand()), |bits| (bits & most).to_string());
            match op {
                BinOp::Shl => wrapped(ty, format!("{} << {amount}", a.operand())),
                _ if ty.is_signed() => call(held(ty), format!("{} >> {amount}", number(ty, a))),
                _ => wrapped(ty, format!("{} >> {amount}", a.operand())),
            }
        }
        (BinOp::Eq, _) => Text::compound(format!("{} == {}", a.operand(), b.operand())),
        (BinOp::Lt, _) => compare("<"),
        (BinOp::Le, _) => compare("<="),
        (BinOp::MulOverflows, _) => call("product_overflows", &both),
    }
}

fn cast(from: Ty, to: Ty, a: &Text) -> Text {
    match (from.is_float(), to.is_float()) {
        (true, false) => {
            let (least, most) = to.range();
            let [least, most] = [least, most].map(|end| constant(to, to.wrap(end)));
            call(held(to), format!("saturate<{to}>({a}, {least}, {most})"))
        }
        (false, false) if from.bits() == to.bits() => a.clone(),
        (false, _) if from.is_signed() && (to.is_float() || from.bits() < to.bits()) => {
            call(held(to), number(from, a))
        }
        _ => call(held(to), a),
    }
}

/// An operand with the value that a `ty` stands for, sign and all.
fn number(ty: Ty, a: &Text) -> String {
    match a.bits {
        _ if !ty.is_signed() => a.operand(),
        Some(bits) if ty.value(bits).abs() < 1 << 31 => ty.value(bits).to_string(),
        _ => format!("{ty}({a})"),
    }
}

/// C++ widens a narrow integer before it computes on it.
fn wrapped(ty: Ty, text: String) -> Text {
    if (8..32).contains(&ty.bits()) { call(held(ty), text) } else { Text::compound(text) }
}

fn call(function: impl fmt::Display, arguments: impl fmt::Display) -> Text {
    Text::atom(format!("{function}({arguments})"))
}
