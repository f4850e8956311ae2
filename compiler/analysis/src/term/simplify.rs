//! The constructors of terms, which apply local rewrites.

use dda_scalar::{BinOp, Ty, UnOp};

use super::{Node, Op, Source, Term, Terms};

impl Terms {
    pub fn unary(&mut self, op: UnOp, a: Term) -> Term {
        let ty = self.ty(a);
        if let Some(bits) = self.as_constant(a) {
            return self.constant(op.result(ty), dda_scalar::unary(op, ty, bits));
        }
        match (op, self.as_unary(a)) {
            (UnOp::Cast(to) | UnOp::Bitcast(to), _) if to == ty => a,
            (UnOp::Abs, _) if !ty.is_float() && self.range(a).min >= 0 => a,
            (UnOp::Not, Some((UnOp::Not, inner))) | (UnOp::Rank, Some((UnOp::Unrank(_), inner))) => inner,
            (UnOp::Unrank(to), Some((UnOp::Rank, inner))) if self.ty(inner) == to => inner,
            (UnOp::Cast(to), Some((UnOp::Cast(_), inner)))
                if self.ty(inner) == to && !to.is_float() && !ty.is_float() && ty.bits() >= to.bits() =>
            {
                inner
            }
            _ => self.intern(Node { op: Op::Unary(op), ty: op.result(ty), args: vec![a] }),
        }
    }

    pub fn binary(&mut self, op: BinOp, mut a: Term, mut b: Term) -> Term {
        let ty = self.ty(a);
        debug_assert_eq!(ty, self.ty(b), "the operands of {op} have one type");
        if let (Some(x), Some(y)) = (self.as_constant(a), self.as_constant(b)) {
            return self.constant(op.result(ty), dda_scalar::binary(op, ty, x, y));
        }
        if op.commutes() && (self.as_constant(a).is_some(), a) > (self.as_constant(b).is_some(), b) {
            (a, b) = (b, a);
        }
        let simpler = match self.as_constant(b) {
            _ if ty.is_float() => None,
            _ if matches!(op, BinOp::Min | BinOp::Max) && self.range(a).max <= self.range(b).min => {
                Some(if op == BinOp::Min { a } else { b })
            }
            _ if matches!(op, BinOp::Min | BinOp::Max) && self.range(b).max <= self.range(a).min => {
                Some(if op == BinOp::Min { b } else { a })
            }
            Some(bits) => self.with_constant(op, a, bits),
            None => self.with_related(op, a, b),
        };
        simpler
            .unwrap_or_else(|| self.intern(Node { op: Op::Binary(op), ty: op.result(ty), args: vec![a, b] }))
    }

    /// `a op value`.
    pub fn binary_with(&mut self, op: BinOp, a: Term, value: i64) -> Term {
        let b = self.constant(self.ty(a), value as u64);
        self.binary(op, a, b)
    }

    pub fn select(&mut self, condition: Term, then: Term, otherwise: Term) -> Term {
        if let Some((UnOp::Not, inner)) = self.as_unary(condition) {
            return self.select(inner, otherwise, then);
        }
        let settle = |arm: Term, side: usize| match self.node(arm) {
            Node { op: Op::Select, args, .. } if args[0] == condition => args[side],
            _ => arm,
        };
        match (condition, settle(then, 1), settle(otherwise, 2)) {
            (Term::TRUE, arm, _) | (Term::FALSE, _, arm) => arm,
            (_, then, otherwise) if then == otherwise => then,
            (_, then, Term::FALSE) => self.and(condition, then),
            (_, Term::TRUE, otherwise) => self.or(condition, otherwise),
            (_, then, otherwise) => self.intern(Node {
                op: Op::Select,
                ty: self.ty(then),
                args: vec![condition, then, otherwise],
            }),
        }
    }

    pub fn parity(&mut self, mask: u64, a: Term) -> Term {
        match self.as_constant(a) {
            Some(bits) => self.constant(Ty::Bool, (bits & mask).count_ones().into()),
            None if mask == 0 => Term::FALSE,
            None => self.intern(Node { op: Op::Parity(mask), ty: Ty::Bool, args: vec![a] }),
        }
    }

    pub fn load(&mut self, source: Source, ty: Ty, guard: Term, index: &[Term]) -> Term {
        if let Source::Table(id) = source
            && let Some(at) = self.as_constant(index[0])
        {
            return self.constant(ty, self.table(id).get(at));
        }
        self.guarded(Op::Load(source), ty, guard, [&[guard], index].concat())
    }

    pub fn lane(&mut self, source: Source, ty: Ty, mask: u64) -> Term {
        self.intern(Node { op: Op::Lane(source, mask), ty, args: Vec::new() })
    }

    pub fn recv(&mut self, leaf: usize, ty: Ty, branch: Term, guard: Term, index: &[Term]) -> Term {
        self.guarded(Op::Recv(leaf), ty, guard, [&[branch, guard], index].concat())
    }

    /// The entry at `index` of a table of constants.
    pub fn lookup(&mut self, ty: Ty, entries: Vec<u64>, index: Term) -> Term {
        if entries.is_empty() {
            return self.constant(ty, 0);
        }
        let table = self.add_table(ty, entries);
        self.load(table, ty, Term::TRUE, &[index])
    }

    pub fn not(&mut self, a: Term) -> Term {
        self.unary(UnOp::Not, a)
    }

    pub fn and(&mut self, a: Term, b: Term) -> Term {
        self.binary(BinOp::And, a, b)
    }

    pub fn or(&mut self, a: Term, b: Term) -> Term {
        self.binary(BinOp::Or, a, b)
    }

    pub fn differs(&mut self, a: Term, b: Term) -> Term {
        let same = self.binary(BinOp::Eq, a, b);
        self.not(same)
    }

    /// Whether two lists are equal, member by member.
    pub fn equal(&mut self, a: &[Term], b: &[Term]) -> Term {
        a.iter().zip(b).fold(Term::TRUE, |all, (&a, &b)| {
            let same = self.binary(BinOp::Eq, a, b);
            self.and(all, same)
        })
    }

    /// Whether `start <= a < end`.
    pub fn between(&mut self, start: Term, a: Term, end: Term) -> Term {
        let (above, below) = (self.binary(BinOp::Le, start, a), self.binary(BinOp::Lt, a, end));
        self.and(above, below)
    }

    pub fn cast(&mut self, a: Term, to: Ty) -> Term {
        self.unary(UnOp::Cast(to), a)
    }

    /// The row-major position of `index` in an array of this shape.
    pub fn flatten(&mut self, index: &[Term], shape: &[usize]) -> Term {
        index.iter().zip(shape).fold(Term::ZERO, |flat, (&i, &len)| {
            let scaled = self.binary_with(BinOp::Mul, flat, len as i64);
            self.binary(BinOp::Add, scaled, i)
        })
    }

    /// The inverse of [`Terms::flatten`].
    pub fn unflatten(&mut self, mut flat: Term, shape: &[usize]) -> Vec<Term> {
        let mut index = vec![flat; shape.len()];
        for (i, &len) in shape.iter().enumerate().rev() {
            index[i] = self.binary_with(BinOp::Rem, flat, len as i64);
            flat = self.binary_with(BinOp::Div, flat, len as i64);
        }
        index
    }

    fn guarded(&mut self, op: Op, ty: Ty, guard: Term, args: Vec<Term>) -> Term {
        if guard == Term::FALSE { self.constant(ty, 0) } else { self.intern(Node { op, ty, args }) }
    }

    fn as_unary(&self, term: Term) -> Option<(UnOp, Term)> {
        match self.node(term) {
            Node { op: Op::Unary(op), args, .. } => Some((*op, args[0])),
            _ => None,
        }
    }

    /// The operands of `a op b`.
    fn as_binary(&self, term: Term, op: BinOp) -> Option<(Term, Term)> {
        let node = self.node(term);
        (node.op == Op::Binary(op)).then(|| (node.args[0], node.args[1]))
    }

    /// Rules for `a op bits`, on integers.
    fn with_constant(&mut self, op: BinOp, a: Term, bits: u64) -> Option<Term> {
        use BinOp::*;
        let ty = self.ty(a);
        let value = ty.value(bits);
        let super::Range { min, max } = self.range(a);
        let one_period = |len: i128| min.div_euclid(len) == max.div_euclid(len);
        let power = value > 0 && bits.is_power_of_two();
        if matches!(op, Add | Mul | And | Or | Xor)
            && let Some((inner, first)) = self.as_binary(a, op)
            && let Some(first) = self.as_constant(first)
        {
            return Some(self.binary_with(op, inner, dda_scalar::binary(op, ty, first, bits) as i64));
        }
        Some(match op {
            Add | Sub | Or | Xor | Shl | Shr if bits == 0 => a,
            Mul | Div if bits == 1 => a,
            And if bits == ty.mask() => a,
            And if bits.wrapping_add(1).is_power_of_two() && one_period(value + 1) => {
                self.binary_with(Sub, a, (min - min.rem_euclid(value + 1)) as i64)
            }
            Rem if value > 0 && one_period(value) => {
                self.binary_with(Sub, a, (min - min.rem_euclid(value)) as i64)
            }
            Or if bits == ty.mask() => self.constant(ty, bits),
            Xor if bits == ty.mask() => self.not(a),
            Eq if ty == Ty::Bool => self.binary_with(Xor, a, 1 - bits as i64),
            Sub => self.binary_with(Add, a, (bits as i64).wrapping_neg()),
            Div if power => self.binary_with(Shr, a, bits.ilog2().into()),
            Rem if power => self.binary_with(And, a, bits as i64 - 1),
            _ => return None,
        })
    }

    /// Rules for integer operands that have something in common.
    fn with_related(&mut self, op: BinOp, a: Term, b: Term) -> Option<Term> {
        use BinOp::*;
        let ty = self.ty(a);
        let negation = |term| self.as_unary(term).filter(|(op, _)| *op == UnOp::Not).map(|(_, inner)| inner);
        let (not_a, not_b) = (negation(a), negation(b));
        let opposite = not_a == Some(b) || not_b == Some(a);
        // What is left of `whole`, an `op` of `part` and something else.
        let rest = |whole, op, part| {
            self.as_binary(whole, op).and_then(|(x, y)| (x == part).then_some(y).or((y == part).then_some(x)))
        };
        match op {
            And | Or | Min | Max if a == b => Some(a),
            Sub | Xor if a == b => Some(self.constant(ty, 0)),
            Eq | Le if a == b => Some(Term::TRUE),
            Lt if a == b => Some(Term::FALSE),
            And if opposite => Some(self.constant(ty, 0)),
            Or if opposite => Some(self.constant(ty, ty.mask())),
            Xor => rest(a, Xor, b).or(rest(b, Xor, a)),
            Sub => rest(a, Add, b),
            And | Or => rest(a, op, b).map(|_| a).or(rest(b, op, a).map(|_| b)),
            Eq | Lt | Le => not_a.zip(not_b).map(|(a, b)| self.binary(op, b, a)),
            Min | Max => not_a.zip(not_b).map(|(a, b)| {
                let mirrored = self.binary(if op == Min { Max } else { Min }, a, b);
                self.not(mirrored)
            }),
            _ => None,
        }
    }
}
