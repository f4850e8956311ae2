//! Operations on values. Each is total, so none may give LLVM's poison.

use std::cmp::Ordering;

use dda_ir::{BinOp, Ty, Type, UnOp};
use itertools::Itertools;

use super::operand::{Operand, spell};
use super::{Emitter, Target};

impl Emitter<'_> {
    pub fn unary(&mut self, op: UnOp, a: &Operand) -> Option<Operand> {
        let ty = a.ty.ty;
        let no_poison = &Operand::constant(Ty::Bool.into(), 0);
        Some(match op {
            UnOp::Not => self.infix_with("xor", a, ty.mask()),
            UnOp::Neg if ty.is_float() => compute!(self, a.ty, "fneg {a}"),
            UnOp::Neg => self.infix("sub", &Operand::constant(a.ty, 0), a),
            UnOp::Abs if ty.is_float() => self.call("fabs", a.ty, &[a]),
            UnOp::Abs if ty.is_signed() => self.call("abs", a.ty, &[a, no_poison]),
            UnOp::Abs => a.clone(),
            UnOp::Popcount => self.call("ctpop", a.ty, &[a]),
            UnOp::Ctz => self.call("cttz", a.ty, &[a, no_poison]),
            UnOp::Clz => self.call("ctlz", a.ty, &[a, no_poison]),
            UnOp::BitReverse => self.call("bitreverse", a.ty, &[a]),
            UnOp::Sqrt => self.call("sqrt", a.ty, &[a]),
            UnOp::Floor if matches!(self.target, Target::Cpu(cpu) if !cpu.has_floor()) => {
                self.floor_by_adding(a)
            }
            UnOp::Floor => self.call("floor", a.ty, &[a]),
            UnOp::Cast(to) => self.cast(a, to),
            UnOp::Bitcast(to) => self.convert("bitcast", a, to),
            UnOp::Exp | UnOp::Log | UnOp::Sin | UnOp::Cos | UnOp::Rank | UnOp::Unrank(_) => return None,
        })
    }

    pub fn binary(&mut self, op: BinOp, a: &Operand, b: &Operand) -> Option<Operand> {
        let ty = a.ty.ty;
        let by_kind = |float, signed, unsigned| match ty {
            _ if ty.is_float() => float,
            _ if ty.is_signed() => signed,
            _ => unsigned,
        };
        let by_sign = |signed, unsigned| if ty.is_signed() { signed } else { unsigned };
        Some(match op {
            BinOp::Add => self.infix(by_kind("fadd", "add", "add"), a, b),
            BinOp::Sub => self.infix(by_kind("fsub", "sub", "sub"), a, b),
            BinOp::Mul => self.infix(by_kind("fmul", "mul", "mul"), a, b),
            BinOp::Div if ty.is_float() => self.infix("fdiv", a, b),
            BinOp::Div if !ty.is_signed() => {
                let [zero, one] = [0, 1].map(|bits| Operand::constant(a.ty, bits));
                let divisor = self.call("umax", a.ty, &[b, &one]);
                let quotient = self.infix("udiv", a, &divisor);
                let by_zero = self.compare("icmp eq", b, &zero);
                self.select(&by_zero, &zero, &quotient)
            }
            BinOp::Div | BinOp::Rem => return None,
            BinOp::And => self.infix("and", a, b),
            BinOp::Or => self.infix("or", a, b),
            BinOp::Xor => self.infix("xor", a, b),
            BinOp::Shl | BinOp::Shr => {
                let amount = self.infix_with("and", b, u64::from(ty.bits() - 1));
                self.infix(if op == BinOp::Shl { "shl" } else { by_sign("ashr", "lshr") }, a, &amount)
            }
            BinOp::Min if ty == Ty::Bool => self.infix("and", a, b),
            BinOp::Max if ty == Ty::Bool => self.infix("or", a, b),
            BinOp::Min => self.call(by_sign("smin", "umin"), a.ty, &[a, b]),
            BinOp::Max => self.call(by_sign("smax", "umax"), a.ty, &[a, b]),
            // LLVM cannot order a GPU's predicates.
            BinOp::Lt | BinOp::Le if ty == Ty::Bool => {
                let not_a = self.infix_with("xor", a, 1);
                self.infix(if op == BinOp::Lt { "and" } else { "or" }, &not_a, b)
            }
            // LLVM 19 can go round for ever on a comparison of vectors of them.
            BinOp::Eq if ty == Ty::Bool => {
                let differs = self.infix("xor", a, b);
                self.infix_with("xor", &differs, 1)
            }
            BinOp::Eq => self.compare(by_kind("fcmp oeq", "icmp eq", "icmp eq"), a, b),
            BinOp::Lt => self.compare(by_kind("fcmp olt", "icmp slt", "icmp ult"), a, b),
            BinOp::Le => self.compare(by_kind("fcmp ole", "icmp sle", "icmp ule"), a, b),
            BinOp::MulOverflows => {
                let flags = a.shaped(Ty::Bool);
                let pair = format!("{{{}, {}}}", spell(a.ty), spell(flags));
                let both = self.name(&format!("call {pair} @llvm.smul.with.overflow({a}, {b})"));
                compute!(self, flags, "extractvalue {pair} {both}, 1")
            }
        })
    }

    /// The assembler joins the two instructions only if the difference has no other use.
    pub fn sub_then(&mut self, op: BinOp, [a, b, c]: [Operand; 3]) -> Option<Operand> {
        let sign = if a.ty.ty.is_signed() { 's' } else { 'u' };
        self.ptx(&format!("{{.reg .b32 d; sub.u32 d, $1, $2; {op}.{sign}32 $0, d, $3;}}"), &[&a, &b, &c])
    }

    pub fn halves(&mut self, op: BinOp, a: &Operand, b: &Operand) -> Option<Operand> {
        let sign = if a.ty.ty.is_signed() { 's' } else { 'u' };
        self.ptx(&format!("{op}.{sign}16x2 $0, $1, $2;"), &[a, b])
    }

    /// Instructions of a GPU that make one 32-bit word of others.
    fn ptx(&mut self, code: &str, words: &[&Operand]) -> Option<Operand> {
        let (classes, operands) = (",r".repeat(words.len()), words.iter().format(", "));
        let call = format!("call i32 asm \"{code}\", \"=r{classes}\"({operands}) nounwind memory(none)");
        self.on_gpu().then(|| self.assign(words[0].ty, &call))
    }

    pub fn cast(&mut self, a: &Operand, to: Ty) -> Operand {
        let from = a.ty.ty;
        let instruction = match (from.is_float(), to.is_float(), from.bits().cmp(&to.bits())) {
            (true, false, _) => {
                return self.call(
                    if to.is_signed() { "fptosi.sat" } else { "fptoui.sat" },
                    a.shaped(to),
                    &[a],
                );
            }
            (false, true, _) if from.is_signed() => "sitofp",
            (false, true, _) => "uitofp",
            (_, _, Ordering::Equal) => return Operand { ty: a.shaped(to), text: a.text.clone() },
            (true, true, Ordering::Less) => "fpext",
            (true, true, Ordering::Greater) => "fptrunc",
            (false, false, Ordering::Less) if from.is_signed() => "sext",
            (false, false, Ordering::Less) => "zext",
            (false, false, Ordering::Greater) => "trunc",
        };
        self.convert(instruction, a, to)
    }

    /// Adding the power of two from which all floats are whole rounds a smaller one to the nearest.
    fn floor_by_adding(&mut self, a: &Operand) -> Operand {
        let ty = a.ty.ty;
        let [one, power] = [1.0, 2f64.powi(ty.fraction_bits() as i32)]
            .map(|n| Operand::constant(a.ty, dda_scalar::float_bits(ty, n)));
        let size = self.call("fabs", a.ty, &[a]);
        let sum = self.infix("fadd", &size, &power);
        let whole = self.infix("fsub", &sum, &power);
        let nearest = self.call("copysign", a.ty, &[&whole, a]);
        let (went_up, lower) = (self.compare("fcmp olt", a, &nearest), self.infix("fsub", &nearest, &one));
        let floor = self.select(&went_up, &lower, &nearest);
        let is_small = self.compare("fcmp olt", &size, &power);
        self.select(&is_small, &floor, a)
    }

    pub fn select(&mut self, condition: &Operand, a: &Operand, b: &Operand) -> Operand {
        compute!(self, a.ty, "select {condition}, {a}, {b}")
    }

    /// One element stays a scalar.
    pub fn pack(&mut self, mut elements: Vec<Operand>) -> Operand {
        let ty = Type { ty: elements[0].ty.ty, width: elements.len() as u32 };
        if ty.width == 1 {
            return elements.remove(0);
        }
        elements.iter().enumerate().fold(Operand { ty, text: "poison".into() }, |vector, (place, element)| {
            compute!(self, ty, "insertelement {vector}, {element}, i32 {place}")
        })
    }

    /// A scalar stands for each of its elements.
    pub fn extract(&mut self, a: &Operand, element: u32) -> Operand {
        if a.ty.width == 1 { a.clone() } else { compute!(self, a.ty.ty, "extractelement {a}, i32 {element}") }
    }

    pub fn shuffle(&mut self, a: &Operand, b: &Operand, picks: &[u32]) -> Operand {
        let picks = Operand::constants(Ty::U32, &picks.iter().map(|&pick| pick.into()).collect_vec());
        compute!(self, picks.shaped(a.ty.ty), "shufflevector {a}, {b}, {picks}")
    }

    pub fn infix(&mut self, instruction: &str, a: &Operand, b: &Operand) -> Operand {
        compute!(self, a.ty, "{instruction} {a}, {}", b.text)
    }

    pub fn infix_with(&mut self, instruction: &str, a: &Operand, bits: u64) -> Operand {
        self.infix(instruction, a, &Operand::constant(a.ty, bits))
    }

    pub fn compare(&mut self, test: &str, a: &Operand, b: &Operand) -> Operand {
        compute!(self, a.shaped(Ty::Bool), "{test} {a}, {}", b.text)
    }

    fn convert(&mut self, instruction: &str, a: &Operand, to: Ty) -> Operand {
        compute!(self, a.shaped(to), "{instruction} {a} to {}", spell(a.shaped(to)))
    }

    /// LLVM's parser declares an intrinsic for the types that it is called with.
    fn call(&mut self, intrinsic: &str, result: Type, operands: &[&Operand]) -> Operand {
        compute!(self, result, "call {} @llvm.{intrinsic}({})", spell(result), operands.iter().format(", "))
    }
}
