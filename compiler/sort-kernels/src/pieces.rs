//! Between pieces of an array and the rows of a network.
//!
//! Fusing turns the network's own loads and stores into those of a piece, so padding never reaches memory.
//! A sorter does not mind which key enters on which wire, so a warp loads adjacent keys, wherever they
//! start. It does mind where they leave: the row gets as many least words as the piece is past an aligned
//! place, which lets the network store whole vectors, but for the two at the ends.

use dda_abi::Role;
use dda_ir::{Expr, Kernel, Memory, Module, Place, Stmt, Ty, Value};
use dda_sort::gpu::{ALIGN, Design};

use crate::keys::Keys;
use crate::thread::{Array, Thread, V, kernel};

pub fn fuse(design: &Design, network: &Module) -> Option<Kernel> {
    let plan = &network.plan;
    let [launch] = &plan.launches[..] else { return None };
    if (launch.grid, launch.repeat) != (1, 1) || plan.in_place.is_empty() {
        return None;
    }
    let (old, keys) = (&network.kernels[launch.entry], Keys::of(design));
    if old.block < 32 {
        return None;
    }
    let mut fused = None;
    let new = kernel(old.block, 3, 0, |t| {
        // The old values keep their numbers.
        old.types.iter().for_each(|&ty| _ = t.build(|b| b.variable(ty)));
        let [from, to, pieces] = t.buffers([keys.bits, keys.bits, Ty::U32]);
        let [start, len] = pieces.record(t.block());
        let (base, skew) = (start & !(ALIGN as u32 - 1), start & (ALIGN as u32 - 1));
        let roles = launch.buffers.iter().map(|id| &plan.buffers[id.0].role).collect();
        let (args, row) = (&launch.args[..], design.row as u32);
        fused =
            Fuser { t, old, args, roles, keys, row, from, to, base, skew, len, width: None }.body(&old.body);
    });
    fused.map(|()| Kernel { shared_bytes: old.shared_bytes, ..new })
}

struct Fuser<'t> {
    t: &'t Thread,
    old: &'t Kernel,
    args: &'t [i64],
    /// Those of the old kernel's buffers.
    roles: Vec<&'t Role>,
    keys: Keys,
    row: u32,
    from: Array<'t>,
    to: Array<'t>,
    /// The piece is the `len` keys from `base + skew` on.
    base: V<'t>,
    skew: V<'t>,
    len: V<'t>,
    /// That of the loads so far. With two widths, a key could be taken twice.
    width: Option<u32>,
}

impl<'t> Fuser<'t> {
    fn body(&mut self, body: &[Stmt]) -> Option<()> {
        for stmt in body {
            let stmt = match *stmt {
                Stmt::Let(value, Expr::Arg(number)) => {
                    Stmt::Let(value, Expr::Const(vec![self.args[number] as u64]))
                }
                Stmt::Let(value, Expr::Block) => Stmt::Let(value, Expr::Const(vec![0])),
                Stmt::Let(value, Expr::Load(place)) if place.memory != Memory::Shared => {
                    Stmt::Let(value, self.load(place, value)?)
                }
                Stmt::Store(place, value) if place.memory != Memory::Shared => self.store(place, value)?,
                Stmt::If { condition, ref then, ref otherwise } => {
                    Stmt::If { condition, then: self.nested(then)?, otherwise: self.nested(otherwise)? }
                }
                Stmt::Loop { index, start, end, ref carried, ref body } => {
                    Stmt::Loop { index, start, end, carried: carried.clone(), body: self.nested(body)? }
                }
                Stmt::Prefetch(..) => continue,
                Stmt::Raise { .. } | Stmt::Let(_, Expr::FetchAdd(..)) => return None,
                _ => stmt.clone(),
            };
            self.t.push(stmt);
        }
        Some(())
    }

    fn nested(&mut self, body: &[Stmt]) -> Option<Vec<Stmt>> {
        let (body, fused) = self.t.nested(|| self.body(body));
        fused.map(|()| body)
    }

    /// Element `e` of the network's vector `v` comes from column `v + e * vectors`.
    fn load(&mut self, place: Place, value: Value) -> Option<Expr> {
        let (index, offset, width, mask) = self.access(place, value, Role::Input)?;
        if *self.width.get_or_insert(width) != width {
            return None;
        }
        let vector = index / width;
        let words = (0..width).map(|element| {
            let distance = offset / width + element * (self.row / width);
            let present = (vector - self.skew + distance).lt(self.len);
            let key = self
                .from
                .skip(distance)
                .only(mask.map_or(present, |mask| mask & present))
                .get(self.base + vector);
            let word = self.keys.encode_or_pad(key, present);
            let leads = (distance < ALIGN as u32).then(|| (vector + distance).lt(self.skew));
            let zero = leads.into_iter().chain(mask.map(|mask| !mask)).reduce(|a, b| a | b);
            zero.map_or(word, |zero| (!zero).select(word, 0)).value
        });
        let words: Vec<Value> = words.collect();
        Some(if width == 1 { Expr::Splat(words[0]) } else { Expr::Pack(words) })
    }

    fn store(&self, place: Place, value: Value) -> Option<Stmt> {
        let (index, offset, width, mask) = self.access(place, value, Role::Output)?;
        let (t, to, at) = (self.t, self.to.skip(offset), self.base + index);
        let keys: Vec<V> =
            (0..width).map(|element| self.keys.decode(t.build(|_| value).extract(element))).collect();
        let present = |element: u32| (index - self.skew + (offset + element)).lt(self.len);
        let whole = present(0) & present(width - 1);
        let (then, ()) = t.nested(|| {
            to.only(whole).set_run(at, &keys);
            t.when(!whole & (index + offset).lt(self.skew + self.len), || {
                (0..width)
                    .zip(&keys)
                    .for_each(|(element, &key)| to.skip(element).only(present(element)).set(at, key));
            });
        });
        Some(Stmt::If {
            condition: mask.unwrap_or(t.constant(Ty::Bool, 1)).value,
            then,
            otherwise: Vec::new(),
        })
    }

    /// The index, offset, width and mask of an aligned run of words in the input or the output.
    fn access(&self, place: Place, value: Value, role: Role) -> Option<(V<'t>, u32, u32, Option<V<'t>>)> {
        let Memory::Global(buffer) = place.memory else { return None };
        let (ty, offset) = (self.old.type_of(value), u32::try_from(place.offset).ok()?);
        let is_run = place.mask.iter().chain([&place.index]).all(|&value| self.old.type_of(value).width == 1);
        let aligned = [offset, self.row, ALIGN as u32].iter().all(|number| number.is_multiple_of(ty.width));
        let old = |value| self.t.build(|_| value);
        (*self.roles[buffer] == role && ty.ty == self.keys.word && is_run && aligned)
            .then(|| (old(place.index).cast(Ty::U32), offset, ty.width, place.mask.map(old)))
    }
}

pub fn pad(design: &Design) -> Kernel {
    let keys = Keys::of(design);
    kernel(Design::BLOCK, 3, 2, |t| {
        let [from, rows, pieces] = t.buffers([keys.bits, keys.word, Ty::U32]);
        for_each_word(t, design, pieces, |word, key, present| {
            rows.set(word, keys.encode_or_pad(from.only(present).get(key), present));
        });
    })
}

pub fn unpad(design: &Design) -> Kernel {
    let keys = Keys::of(design);
    kernel(Design::BLOCK, 3, 2, |t| {
        let [rows, to, pieces] = t.buffers([keys.word, keys.bits, Ty::U32]);
        for_each_word(t, design, pieces, |word, key, present| {
            to.only(present).set(key, keys.decode(rows.get(word)))
        });
    })
}

/// Gives `visit` the index of this thread's word in the rows, that of its key, and whether it has one.
fn for_each_word<'t>(
    t: &'t Thread,
    design: &Design,
    pieces: Array<'t>,
    visit: impl FnOnce(V<'t>, V<'t>, V<'t>),
) {
    let ([first, count], row) = (t.args(), design.row as u32);
    let word = t.block() * Design::BLOCK + t.number();
    t.when(word.lt(design.rows as u32 * row), || {
        let (piece, column) = (first + word / row, word - word / row * row);
        let [start, len] = pieces.only(piece.lt(count)).record(piece);
        visit(word, start + column, column.lt(len));
    });
}
