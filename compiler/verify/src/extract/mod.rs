//! Runs an instance on unknown keys, point by point, and records the comparators that it amounts to.
//!
//! Indices and other numbers are computed. A comparison of keys gives a tree of choices, and a tree that
//! picks keys becomes comparators if it is a function of `min` and `max` (see [`lattice`]). Anything else
//! that is done to a key makes an opaque value, and an output that needs one is refused.

mod digest;
mod elements;
mod lattice;
mod memo;
mod operation;
mod refusal;
mod value;

use dda_abi::Tensor;
use dda_analysis::Instance;
use dda_analysis::instance::{Array, Axis, Coord, Sink, Stage};
use dda_analysis::term::{Fold, Op, Source, Term};
use dda_lang::hir::Program;
use dda_scalar::{BinOp, Ty, UnOp};
use dda_syntax::Diagnostic;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::Circuit;
use crate::circuit::key;
use digest::{Binary, Digest, Form, digests};
use elements::{Elements, State};
use memo::Memo;
use operation::{decides, opaque, unary};
use refusal::Namer;
use value::{Index, Key, Place, Reason, Test, Value};

/// The error is boxed to keep a result as small as a [`Value`].
type Result<T> = std::result::Result<T, Box<Diagnostic>>;

/// What an element or a turn hands on.
type Leaves = SmallVec<[Value; 4]>;

/// The most keys in a circuit.
pub const MAX_KEYS: usize = 1 << 14;
/// The most elements in all stages.
const MAX_POINTS: usize = 1 << 22;
/// The most of them that wait for each other.
const MAX_DEPTH: usize = 1 << 15;
/// The most operations. Each takes several times as long in a program whose terms outgrow the cache.
const MAX_WORK: usize = 1 << 27;
const MAX_WORK_IF_LONG: usize = 1 << 25;
const LONG: usize = 1 << 13;
/// The most comparators that they make.
const MAX_COMPARATORS: usize = 1 << 22;

/// A circuit, and where its comparators came from.
pub struct Extracted<'i> {
    pub circuit: Circuit,
    /// The type of the keys.
    pub ty: Ty,
    places: Vec<Place>,
    namer: Namer<'i>,
}

impl Extracted<'_> {
    /// The point at which a comparator is made, if that is in a DDA.
    pub fn point_of(&self, comparator: usize) -> Option<String> {
        self.namer.point(&self.places[comparator])
    }
}

/// Gives the circuit that an instance equals on all keys, or says why it has none or raises an error.
///
/// `fixed` has the value of each input but one. That one holds the keys, which are integers or floats, and
/// the instance has one output, of their type. Both are taken in row-major order.
pub fn extract<'i>(
    program: &'i Program,
    instance: &'i Instance,
    fixed: &'i [Option<Tensor>],
) -> std::result::Result<Extracted<'i>, Diagnostic> {
    run(Namer { program, instance }, fixed).map_err(|error| *error)
}

fn run<'i>(namer: Namer<'i>, fixed: &'i [Option<Tensor>]) -> Result<Extracted<'i>> {
    let instance = namer.instance;
    let open = instance.inputs.iter().zip(fixed).filter(|(_, fixed)| fixed.is_none());
    let keys: usize = open.map(|((_, shape), _)| shape.iter().product::<usize>()).sum();
    if keys > MAX_KEYS {
        return Err(namer.limit(MAX_KEYS, "keys"));
    }
    let elements = Elements::new(instance, MAX_POINTS).ok_or_else(|| namer.limit(MAX_POINTS, "points"))?;
    let roots = instance.stages.iter().flat_map(|stage| parts(stage).2).copied().collect_vec();
    let used = instance.terms.subterms(&roots);
    let mut extractor = Extractor {
        instance,
        namer,
        fixed,
        circuit: Circuit::new(keys),
        places: Vec::new(),
        elements,
        digests: digests(&instance.terms, &roots, &used),
        memo: Memo::new(&instance.terms, &used),
        depth: 0,
        work: 0,
        most_work: if used.len() > LONG { MAX_WORK_IF_LONG } else { MAX_WORK },
    };
    let arrays = instance.stages.iter().enumerate().filter_map(|(stage, kind)| match kind {
        Stage::Array(array) if array.sink != Sink::Keep => Some((stage, array)),
        _ => None,
    });
    let (faults, results): (Vec<_>, Vec<_>) = arrays.partition(|(_, array)| array.sink == Sink::Raise);
    for (stage, array) in faults {
        places(stage, array).try_for_each(|place| namer.check_fault(&extractor.element(&place, 0)?))?;
    }
    let (stage, result) = results[0];
    let ty = instance.terms.ty(result.leaves[0]);
    let outputs = places(stage, result).map(|place| namer.output(&extractor.element(&place, 0)?, ty, &place));
    extractor.circuit.outputs = outputs.try_collect()?;
    let (circuit, kept) = extractor.circuit.pruned();
    Ok(Extracted {
        circuit,
        ty,
        places: kept.iter().map(|&index| extractor.places[index].clone()).collect(),
        namer,
    })
}

/// What indexes a stage, and its leaves.
fn parts(stage: &Stage) -> (&[Axis], &[Coord], &[Term]) {
    match stage {
        Stage::Array(array) => (&array.axes, &[], &array.leaves),
        Stage::Dda(on) => (&on.batch, &on.coords, &on.leaves),
    }
}

fn places(stage: usize, array: &Array) -> impl Iterator<Item = Place> {
    let indices = array.axes.iter().map(|axis| 0..axis.len as i64).multi_cartesian_product();
    indices.map(move |index| Place { stage, index: index.into() })
}

struct Extractor<'i> {
    instance: &'i Instance,
    namer: Namer<'i>,
    fixed: &'i [Option<Tensor>],
    circuit: Circuit,
    /// Where each comparator was made.
    places: Vec<Place>,
    elements: Elements,
    digests: Vec<Digest>,
    memo: Memo,
    depth: usize,
    work: usize,
    most_work: usize,
}

/// The evaluation of one element, or of one turn of a loop in it.
struct Frame<'a> {
    place: &'a Place,
    loops: FxHashMap<Term, Leaves>,
}

impl Extractor<'_> {
    /// An index that is out of range raises an error elsewhere, and so may give anything here.
    fn element(&mut self, place: &Place, leaf: usize) -> Result<Value> {
        let Some(number) = self.elements.number(place) else { return Ok(Value::Const(0)) };
        match self.elements.state(number) {
            State::Known(leaves) => return Ok(leaves[leaf].clone()),
            State::Open => return Err(self.namer.cycle(place)),
            State::Unseen if self.depth == MAX_DEPTH => {
                return Err(self.namer.limit(MAX_DEPTH, "points on a path"));
            }
            State::Unseen => self.elements.open(number),
        }
        let (axes, coords, leaves) = parts(&self.instance.stages[place.stage]);
        let variables = axes.iter().map(|axis| axis.var).chain(coords.iter().map(|coord| coord.var));
        self.memo.open();
        variables.zip(&place.index).for_each(|(var, &at)| self.memo.set(var, Value::Const(at as u64)));
        self.depth += 1;
        let leaves = self.finish_frame(place, leaves)?;
        self.depth -= 1;
        let value = leaves[leaf].clone();
        self.elements.store(number, leaves);
        Ok(value)
    }

    /// Evaluates `terms` in the frame that has just been given its variables, and closes it.
    fn finish_frame(&mut self, place: &Place, terms: &[Term]) -> Result<Leaves> {
        if self.circuit.size() > MAX_COMPARATORS {
            return Err(self.namer.limit(MAX_COMPARATORS, "comparators"));
        }
        let values = self.stored(&mut Frame { place, loops: FxHashMap::default() }, terms)?;
        self.memo.close();
        Ok(values)
    }

    /// Evaluates what an element or a turn hands on. A choice of keys that is not settled by now never is.
    fn stored(&mut self, frame: &mut Frame, terms: &[Term]) -> Result<Leaves> {
        let mut values = Leaves::new();
        for &term in terms {
            let value = self.eval(frame, term)?;
            values.push(match value.size() == 1 || value.keys().next().is_none() {
                true => value,
                false => Value::Opaque(refusal::obstacle(&value, self.instance.terms.ty(term), frame.place)),
            });
        }
        Ok(values)
    }

    #[inline(always)]
    fn eval(&mut self, frame: &mut Frame, term: Term) -> Result<Value> {
        if let Some(value) = self.memo.get(term) {
            return Ok(value.clone());
        }
        self.spend(1)?;
        let Digest { form, is_shared } = self.digests[term.index()];
        let value = stacker::maybe_grow(1 << 20, 16 << 20, || match form {
            Form::Binary(binary) => self.combine(frame, binary),
            Form::Select(ty, args) => self.select(frame, ty, args),
            Form::Other => self.compute(frame, term),
        })?;
        if is_shared {
            self.memo.set(term, value.clone());
        }
        Ok(value)
    }

    fn spend(&mut self, work: usize) -> Result<()> {
        self.work = self.work.saturating_add(work);
        if self.work > self.most_work { Err(self.namer.limit(self.most_work, "operations")) } else { Ok(()) }
    }

    fn combine(
        &mut self,
        frame: &mut Frame,
        Binary { op, ty, operands, is_swapped }: Binary,
    ) -> Result<Value> {
        let first = self.eval(frame, operands[0])?;
        if matches!(first, Value::Const(bits) if decides(op, ty, bits)) {
            return Ok(first);
        }
        let both = match (first, self.eval(frame, operands[1])?) {
            (Value::Const(a), Value::Const(b)) => return Ok(Value::Const(dda_scalar::binary(op, ty, a, b))),
            (first, second) if is_swapped => [second, first],
            (first, second) => [first, second],
        };
        let place = frame.place;
        self.lift(op.result(ty), &both, place, &mut |this, x| Ok(this.binary(op, ty, &x[0], &x[1], place)))
    }

    fn select(
        &mut self,
        frame: &mut Frame,
        ty: Ty,
        [condition, then, otherwise]: [Term; 3],
    ) -> Result<Value> {
        let condition = self.eval(frame, condition)?;
        if let Value::Const(holds) = condition {
            return self.eval(frame, if holds == 1 { then } else { otherwise });
        }
        let arms = [self.eval(frame, otherwise)?, self.eval(frame, then)?];
        self.lift(ty, &[condition], frame.place, &mut |_, condition| {
            Ok(match condition[0].obstacle() {
                Some(obstacle) => Value::choice(Test::Unknown(obstacle.clone()), arms.clone()),
                None => arms[usize::from(condition[0] == Value::Const(1))].clone(),
            })
        })
    }

    fn compute(&mut self, frame: &mut Frame, term: Term) -> Result<Value> {
        let (terms, place) = (&self.instance.terms, frame.place);
        let node = terms.node(term);
        let (args, operand_ty) = (&node.args[..], terms.ty(node.args[0]));
        match node.op {
            Op::Unary(op) => {
                let a = self.eval(frame, args[0])?;
                self.lift(node.ty, &[a], place, &mut |_, a| Ok(unary(op, operand_ty, &a[0], place)))
            }
            Op::Parity(mask) => {
                let a = self.eval(frame, args[0])?;
                self.lift(node.ty, &[a], place, &mut |this, a| {
                    let masked = this.binary(BinOp::And, operand_ty, &a[0], &Value::Const(mask), place);
                    let count = unary(UnOp::Popcount, operand_ty, &masked, place);
                    Ok(this.binary(BinOp::And, operand_ty, &count, &Value::Const(1), place))
                })
            }
            Op::Load(source) => self.load(frame, node.ty, source, &[], args),
            Op::Recv(leaf) => {
                let batch = &place.index[..place.index.len() + 2 - args.len()];
                self.load(frame, node.ty, Source::Stage { stage: place.stage, leaf }, batch, &args[1..])
            }
            Op::Pick(which) => {
                if !frame.loops.contains_key(&args[0]) {
                    let last = self.repeat(frame, args[0])?;
                    frame.loops.insert(args[0], last);
                }
                Ok(frame.loops[&args[0]][which].clone())
            }
            Op::Const(_) | Op::Var(_) | Op::Fold => unreachable!("these are known, or have no value"),
            Op::Binary(_) | Op::Select => unreachable!("these have forms of their own"),
            Op::Lane(..) => unreachable!("only a schedule has lanes"),
        }
    }

    /// `args` are a guard, then what follows `batch` in the index.
    fn load(
        &mut self,
        frame: &mut Frame,
        ty: Ty,
        source: Source,
        batch: &[i64],
        args: &[Term],
    ) -> Result<Value> {
        let place = frame.place;
        let args: SmallVec<[Value; 4]> = args.iter().map(|&arg| self.eval(frame, arg)).try_collect()?;
        self.lift(ty, &args, place, &mut |this, args| {
            let mut index = Index::from(batch);
            for (position, arg) in args.iter().enumerate() {
                match arg {
                    Value::Const(0) if position == 0 => return Ok(Value::Const(0)),
                    Value::Const(_) if position == 0 => {}
                    Value::Const(bits) => index.push(*bits as i64),
                    Value::Opaque(_) => return Ok(arg.clone()),
                    _ => return Ok(opaque(Reason::Arithmetic, place)),
                }
            }
            this.fetch(source, index)
        })
    }

    fn fetch(&mut self, source: Source, index: Index) -> Result<Value> {
        match source {
            Source::Table(id) => Ok(Value::Const(self.instance.terms.table(id).get(index[0] as u64))),
            Source::Input { tensor, part } => {
                let (scalar, shape) = &self.instance.inputs[tensor];
                let within = |flat, (&len, &i)| ((i as usize) < len).then(|| flat * len + i as usize);
                Ok(match (shape.iter().zip(&index).try_fold(0, within), &self.fixed[tensor]) {
                    (None, _) => Value::Const(0),
                    (Some(flat), None) => Value::Key(Key::new(key(flat), false)),
                    (Some(flat), Some(tensor)) => {
                        let size = scalar.complex_part().unwrap_or(*scalar).bytes();
                        let bytes = &tensor.bytes()[flat * scalar.bytes() + part * size..][..size];
                        Value::Const(bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)))
                    }
                })
            }
            Source::Stage { stage, leaf } => self.element(&Place { stage, index }, leaf),
            Source::Step { .. } => unreachable!("only a schedule has steps"),
        }
    }

    /// The values that a loop carries to its end.
    fn repeat(&mut self, frame: &mut Frame, whole: Term) -> Result<Leaves> {
        let terms = &self.instance.terms;
        let fold = Fold::of(&terms.node(whole).args);
        let (Value::Const(start), Value::Const(end)) =
            (self.eval(frame, fold.start)?, self.eval(frame, fold.end)?)
        else {
            return Ok(smallvec![opaque(Reason::Loop, frame.place); fold.first.len()]);
        };
        let turns = start as i64..end as i64;
        let variables = fold.bound.len() + terms.free(whole).len();
        self.spend(turns.size_hint().0.saturating_mul(variables))?;
        let mut carried = self.stored(frame, fold.first)?;
        let outer = terms.free(whole).iter().filter_map(|&var| Some((var, self.memo.get(var)?.clone())));
        let outer = outer.collect_vec();
        for index in turns {
            self.memo.open();
            outer.iter().for_each(|(var, value)| self.memo.set(*var, value.clone()));
            self.memo.set(fold.bound[0], Value::Const(index as u64));
            fold.bound[1..].iter().zip(&carried).for_each(|(&var, value)| self.memo.set(var, value.clone()));
            carried = self.finish_frame(frame.place, fold.next)?;
        }
        Ok(carried)
    }
}
