//! A computation on a DDA: one symbolic point stands for them all.

use dda_interp::Value;
use dda_lang::hir::{self, Arcs, DdaId, Expr};
use dda_scalar::{BinOp, Ty};
use dda_syntax::Span;
use itertools::Itertools;

use super::expr::{Frame, same_lengths};
use super::fault::Kind;
use super::value::Sym;
use super::{Axis, Builder, Placement, Result, Stage, limit};
use crate::term::{Range, Source, Term};

/// The most scalars in the value of a point.
const MOST_LEAVES: usize = 1 << 12;

/// So many guards are simply all asked.
const FEW_BRANCHES: usize = 8;

/// A stage that gives a value to each point of a DDA. It is read at the batch index, then the coordinates.
#[derive(Clone)]
pub struct OnDda {
    pub dda: DdaId,
    pub args: Vec<Value>,
    pub name: String,
    pub span: Span,
    pub batch: Vec<Axis>,
    pub coords: Vec<Coord>,
    /// The coordinates as the program declares them, in terms of those.
    pub declared: Vec<Term>,
    /// Whether the coordinates are a point.
    pub exists: Term,
    /// Whether it requests anything, and so takes `value` rather than `input`.
    pub requests: Term,
    /// A variable for a branch.
    pub branch: Term,
    /// Whether the point has that branch, and what it requests there is a point.
    pub guard: Term,
    /// The coordinates of what it requests.
    pub target: Vec<Term>,
    /// The point's value, then its fault word.
    pub leaves: Vec<Term>,
    /// The embedding that the user chose for it.
    pub placement: Option<Placement>,
    /// How messages name its points: see [`super::Sites::show`].
    pub(crate) space: usize,
}

impl OnDda {
    /// The variables of the coordinates.
    pub fn vars(&self) -> Vec<Term> {
        self.coords.iter().map(|coord| coord.var).collect()
    }

    pub(crate) fn batch_vars(&self) -> Vec<Term> {
        self.batch.iter().map(|axis| axis.var).collect()
    }

    /// The variable of each coordinate, with its value at a point.
    pub(crate) fn bindings(&self, point: &[Term]) -> Vec<(Term, Term)> {
        self.coords.iter().map(|coord| coord.var).zip(point.iter().copied()).collect()
    }
}

/// A variable that runs over `start..end`, which may depend on the coordinates before it.
#[derive(Clone, Copy)]
pub struct Coord {
    pub var: Term,
    pub start: Term,
    pub end: Term,
}

/// The DDA that an item is on, seen from one point.
#[derive(Clone)]
pub(super) struct On<'p> {
    pub dda: &'p hir::Dda,
    /// The DDA's frame with its parameters alone set.
    pub params: Frame<'p>,
    /// The same with the coordinates set too, and no `let` evaluated yet.
    pub fresh: Frame<'p>,
    pub here: Frame<'p>,
    /// The structure of a point's value.
    pub value: Sym,
    /// The stage that holds the values, and the batch index into it.
    pub stage: (usize, Vec<Term>),
}

impl<'p> Builder<'p> {
    /// Adds the stage of a computation on a DDA, and gives its output.
    pub(super) fn compute_on(
        &mut self,
        mut frame: Frame<'p>,
        body: &'p hir::OnDda,
        args: &[Sym],
        call: Span,
    ) -> Result<Sym> {
        let batch = self.batch_of(args, call)?;
        let dda = &self.program[body.dda];
        let (params, dda_args) = self.dda_params(&mut frame, body)?;
        let (coords, fresh) = self.coordinates(&params, &dda.points)?;
        let point = coords.iter().map(|coord| coord.var).collect_vec();
        let (space, number) = self.number_points(&fresh, &dda.points, &point)?;
        let mut on = On {
            dda,
            params,
            here: fresh.clone(),
            fresh,
            value: Sym::Tuple([].into()),
            stage: (0, Vec::new()),
        };

        let outer = (self.point.replace((space, number)), std::mem::replace(&mut self.enclosed, true));
        let shape = self.apart(Term::TRUE, |builder| builder.pattern(&on, &point));
        let value = self.apart(Term::TRUE, |builder| builder.point_value(&frame, body, &mut on));
        (self.point, self.enclosed) = outer;
        let (((exists, branch, guard, target), _), (requests, faults)) = (shape?, value?);

        let leaves = [on.value.terms(), vec![self.fault_word(&faults)]].concat();
        on.stage = (self.stages.len(), batch.iter().map(|axis| axis.var).collect());
        let (name, span) = (dda.header.name.clone(), body.span);
        let stage = OnDda {
            dda: body.dda,
            args: dda_args,
            name,
            span,
            batch,
            coords,
            declared: point,
            exists,
            requests,
            branch,
            guard,
            target,
            leaves,
            placement: None,
            space,
        };
        self.stages.push(Stage::Dda(Box::new(stage)));
        on.here = on.params.clone();
        frame.on = Some(Box::new(on));
        self.eval(&mut frame, &body.output)
    }

    /// The indices in scope that the arguments depend on.
    fn batch_of(&self, args: &[Sym], call: Span) -> Result<Vec<Axis>> {
        let terms = args.iter().flat_map(Sym::terms).collect_vec();
        let batch = self.axes_of(&terms);
        let known = args.iter().flat_map(Sym::indices).chain(batch.iter().map(|axis| axis.var)).collect_vec();
        if terms.iter().flat_map(|&term| self.terms.free(term)).any(|var| !known.contains(var)) {
            return Err(limit("a computation is called in a loop whose turns cannot be written out", call)
                .hint("the interpreter then follows the loop, a call at a time; for one plan, make its count a size of at most 4096"));
        }
        Ok(batch)
    }

    fn dda_params(&mut self, frame: &mut Frame<'p>, body: &'p hir::OnDda) -> Result<(Frame<'p>, Vec<Value>)> {
        let dda = &self.program[body.dda];
        let mut params = Frame::new(&dda.header, &[]);
        let mut values = Vec::new();
        for (&local, arg) in dda.params.iter().zip(&body.args) {
            let value = self.statically(|builder| builder.eval(frame, arg))?;
            values.push(match &value {
                Sym::Fn(callee) => Value::Fn(callee.clone()),
                _ => Value::Int(self.static_int(frame, arg)?),
            });
            params.set(local, value);
        }
        self.interp.dda(body.dda, values.clone())?;
        Ok((params, values))
    }

    /// The dependency pattern alone: whether the point exists, a branch, its guard, and its target.
    fn pattern(&mut self, on: &On<'p>, point: &[Term]) -> Result<(Term, Term, Term, Vec<Term>)> {
        let exists = self.contains(&on.params, &on.dda.points, point)?;
        let (start, end) = self.bounds(&mut on.fresh.clone(), &on.dda.branches)?;
        let branch = self.terms.index_between("b", start, end);
        let (guard, target) = self.request(on, branch, on.dda.request.span)?;
        Ok((exists, branch, guard, target))
    }

    /// Sets `on.value` to the value of the point, and gives whether it requests anything.
    fn point_value(&mut self, frame: &Frame<'p>, body: &'p hir::OnDda, on: &mut On<'p>) -> Result<Term> {
        let requests = self.has_any(on)?;
        let is_input = self.terms.not(requests);
        on.value = self.under(is_input, |builder| builder.clause(frame, on, &body.input, body))?;
        let value = self.under(requests, |builder| builder.clause(frame, on, &body.value, body))?;
        same_lengths(&on.value.lengths(), &value.lengths(), body.value.span)?;
        on.value = self.select(requests, &value, &on.value, body.value.span)?;
        Ok(requests)
    }

    /// Whether the point requests anything. A guard that ignores the branch is asked once.
    fn has_any(&mut self, on: &On<'p>) -> Result<Term> {
        let branches = self.bounds(&mut on.fresh.clone(), &on.dda.branches)?;
        let (branch, mut frame) = (self.terms.variable("b", Ty::I64, Range::of(Ty::I64)), on.fresh.clone());
        frame.set(on.dda.request.branch, Sym::Scalar(branch));
        let (guard, faults) =
            self.apart(Term::TRUE, |builder| builder.holds(&mut frame, &on.dda.request.guard))?;
        let mut parts = faults.iter().map(|fault| fault.condition).chain([guard]);
        if parts.all(|part| !self.terms.free(part).contains(&branch)) {
            return self.has(on, branches.0);
        }
        if let Some(has) = self.has_telling_branch(on, branches)? {
            return Ok(has);
        }
        let any = self.fold(
            branches,
            Sym::Scalar(Term::FALSE),
            on.dda.branches.span,
            &mut |builder, branch, found| {
                let none_yet = builder.terms.not(found.term());
                let has = builder.under(none_yet, |builder| builder.has(on, branch))?;
                Ok(Sym::Scalar(builder.terms.or(found.term(), has)))
            },
        )?;
        Ok(any.term())
    }

    /// Whether the point has the first or the last of many branches, if it is proved to have that one or none.
    fn has_telling_branch(&mut self, on: &On<'p>, (start, end): (Term, Term)) -> Result<Option<Term>> {
        let branch = self.terms.index_between("b", start, end);
        if self.terms.range(branch).count() <= FEW_BRANCHES {
            return Ok(None);
        }
        let (has_some, faults) = self.apart(Term::TRUE, |builder| builder.has(on, branch))?;
        if !self.possible(faults).is_empty() {
            return Ok(None);
        }
        for telling in [start, self.terms.binary_with(BinOp::Sub, end, 1)] {
            let (has, _) = self.apart(Term::TRUE, |builder| builder.has(on, telling))?;
            let lacks = self.terms.not(has);
            if self.prover.never(&self.terms, has_some, lacks) {
                return Ok(Some(has));
            }
        }
        Ok(None)
    }

    /// The `input` or the `value`, written out.
    fn clause(
        &mut self,
        frame: &Frame<'p>,
        on: &On<'p>,
        clause: &'p Expr,
        body: &'p hir::OnDda,
    ) -> Result<Sym> {
        let mut frame = frame.clone();
        frame.on = Some(Box::new(on.clone()));
        let value = self.eval(&mut frame, clause)?;
        if let Some(shape) = &body.stated {
            self.check_shape(&mut frame, &value, shape, clause.span)?;
        }
        if value.size() > MOST_LEAVES {
            return Err(limit(
                format!("the value of a point holds more than {MOST_LEAVES} numbers"),
                clause.span,
            )
            .hint("make the long axis a coordinate"));
        }
        Ok(self.written_out(&value))
    }

    /// Whether an arc exists. Leaves `frame` ready for the arc's other clauses.
    pub(super) fn guard(
        &mut self,
        frame: &mut Frame<'p>,
        branches: &'p hir::Range,
        arcs: &'p Arcs,
        branch: Term,
    ) -> Result<Term> {
        frame.set(arcs.branch, Sym::Scalar(branch));
        let is_branch = self.member(frame, branches, branch)?;
        self.and_then(is_branch, |builder| builder.holds(frame, &arcs.guard))
    }

    pub(super) fn has(&mut self, on: &On<'p>, branch: Term) -> Result<Term> {
        self.guard(&mut on.fresh.clone(), &on.dda.branches, &on.dda.request, branch)
    }

    /// Whether a branch leads to a point, and which.
    fn request(&mut self, on: &On<'p>, branch: Term, span: Span) -> Result<(Term, Vec<Term>)> {
        let (mut frame, request) = (on.fresh.clone(), &on.dda.request);
        let has = self.guard(&mut frame, &on.dda.branches, request, branch)?;
        self.require(has, Kind::MissingBranch, span)?;
        self.under(has, |builder| {
            let target = builder.eval(&mut frame, &request.target)?.terms();
            let inside = builder.contains(&on.params, &on.dda.points, &target)?;
            builder.require(inside, Kind::RequestOutside, request.target.span)?;
            Ok((builder.terms.and(has, inside), target))
        })
    }

    pub(super) fn recv(&mut self, on: &On<'p>, branch: Term, span: Span) -> Result<Sym> {
        let (guard, target) = self.request(on, branch, span)?;
        Ok(self
            .read(&on.value, guard, |builder, leaf, ty| builder.terms.recv(leaf, ty, branch, guard, &target)))
    }

    pub(super) fn at(&mut self, on: &On<'p>, point: &[Term], span: Span) -> Result<Sym> {
        let inside = self.contains(&on.params, &on.dda.points, point)?;
        self.require(inside, Kind::NotAPoint, span)?;
        let (stage, index) = (on.stage.0, [&on.stage.1, point].concat());
        Ok(self.read(&on.value, inside, |builder, leaf, ty| {
            builder.terms.load(Source::Stage { stage, leaf }, ty, inside, &index)
        }))
    }

    /// The value of another point, leaf by leaf, and its fault too.
    fn read(&mut self, like: &Sym, guard: Term, fetch: impl Fn(&mut Self, usize, Ty) -> Term) -> Sym {
        let leaves = like
            .terms()
            .iter()
            .enumerate()
            .map(|(leaf, &term)| fetch(self, leaf, self.terms.ty(term)))
            .collect_vec();
        let word = fetch(self, leaves.len(), Ty::I64);
        self.under(guard, |builder| builder.inherit(word));
        like.with_terms(leaves)
    }
}
