//! The grammar's actions: making nodes, reading literals, and keeping errors.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::num::IntErrorKind;

use lalrpop_util::{ErrorRecovery, ParseError};

use crate::ast::*;
use crate::errors::Unexpected;
use crate::lexer::{Spanned, Token};
use crate::parse::{MAX_DEPTH, too_deep};
use crate::{Diagnostic, FileId, Span};

/// The parser gives up on a file after this many errors.
const MAX_ERRORS: usize = 20;
/// It also gives up after skipping this many tokens in a row, since each costs a search of its stack.
const MAX_SKIPPED: usize = 1000;

pub struct Builder<'a> {
    file: FileId,
    pub text: &'a str,
    pub tokens: &'a [Spanned],
    errors: RefCell<Vec<Diagnostic>>,
    /// Errors up to this offset would only echo an earlier one.
    quiet_until: Cell<Option<u32>>,
    /// Counts the errors kept quiet too.
    error_count: Cell<usize>,
    /// The tokens read since a node was last made. Only skipping makes it large.
    idle: Cell<usize>,
}

impl<'a> Builder<'a> {
    pub fn new(file: FileId, text: &'a str, tokens: &'a [Spanned]) -> Self {
        let (errors, quiet_until, error_count, idle) = Default::default();
        Builder { file, text, tokens, errors, quiet_until, error_count, idle }
    }

    /// Whether the parser should go on to this token.
    pub fn takes(&self, token: Token) -> bool {
        self.idle.update(|idle| idle + usize::from(!token.nests_right()));
        self.idle.get() <= MAX_SKIPPED && self.error_count.get() < MAX_ERRORS
    }

    /// Every node takes one, which shows that the parser is getting on.
    pub fn span(&self, start: u32, end: u32) -> Span {
        self.idle.set(0);
        Span { file: self.file, start, end }
    }

    pub fn slice(&self, start: u32, end: u32) -> &'a str {
        &self.text[start as usize..end as usize]
    }

    /// The index of the first token that starts at an offset or after it.
    fn token_index(&self, offset: u32) -> usize {
        self.tokens.partition_point(|token| token.0 < offset)
    }

    pub fn item(&self, start: u32, kind: ItemKind, end: u32) -> Item {
        Item { kind, doc: String::new(), span: self.span(start, end) }
    }

    pub fn clause(&self, start: u32, kind: ClauseKind, end: u32) -> Clause {
        let word = self.name(start, self.tokens[self.token_index(start)].2);
        Clause { word, kind, span: self.span(start, end) }
    }

    pub fn name(&self, start: u32, end: u32) -> Name {
        Name { text: self.slice(start, end).into(), span: self.span(start, end) }
    }

    pub fn string(&self, start: u32, end: u32) -> Name {
        let pieces: Vec<_> =
            self.slice(start + 1, end - 1).split(r"\\").map(|p| p.replace("\\\"", "\"")).collect();
        Name { text: pieces.join("\\"), span: self.span(start, end) }
    }

    /// Cuts a tree off where it grows too deep, so that even dropping it is safe.
    pub fn expr(&self, start: u32, kind: ExprKind, end: u32) -> Expr {
        let (span, depth) = (self.span(start, end), 1 + kind.depth());
        if depth <= MAX_DEPTH {
            return Expr { kind, span, depth };
        }
        if self.errors.borrow().last().is_none_or(|last| last.code != "limit") {
            self.report(too_deep(span));
        }
        Expr { kind: ExprKind::Error, span, depth: 1 }
    }

    pub fn binary(&self, left: Expr, op: BinaryOp, right: Expr) -> Expr {
        let span = left.span.to(right.span);
        self.expr(span.start, ExprKind::Binary(op, Box::new(left), Box::new(right)), span.end)
    }

    pub fn field(&self, tuple: Expr, start: u32, end: u32) -> ExprKind {
        match self.slice(start, end).parse() {
            Ok(index) => ExprKind::Field(Box::new(tuple), index),
            Err(_) => self.bad_number(start, end, "a field is a plain whole number", None),
        }
    }

    pub fn number(&self, start: u32, end: u32) -> ExprKind {
        let text = self.slice(start, end).replace('_', "");
        let (radix, digits) = match text.split_at_checked(2) {
            Some(("0x", digits)) => (16, digits),
            Some(("0o", digits)) => (8, digits),
            Some(("0b", digits)) => (2, digits),
            _ => (10, text.as_str()),
        };
        let float = text.parse::<f64>().ok().filter(|_| text.contains(['.', 'e', 'E']));
        match (float, u64::from_str_radix(digits, radix)) {
            (Some(value), _) if value.is_finite() => ExprKind::Float(value),
            (Some(_), _) => {
                self.bad_number(start, end, "too large for any float type", Some("infinity is `INF`"))
            }
            (None, Ok(value)) => ExprKind::Integer(value),
            (None, Err(error)) if *error.kind() == IntErrorKind::PosOverflow => self.bad_number(
                start,
                end,
                "too large for any integer type",
                Some("a float has a point, as in `1.0`"),
            ),
            (None, Err(_)) => {
                let hint =
                    "a number has no suffix: it takes the type that its place needs, or converts with `as`";
                self.bad_number(start, end, "not a number", text.contains(['i', 'u', 'f']).then_some(hint))
            }
        }
    }

    fn bad_number(&self, start: u32, end: u32, reason: &str, hint: Option<&str>) -> ExprKind {
        let error =
            Diagnostic::new("bad-number", "a number cannot be read").label(self.span(start, end), reason);
        self.report(Diagnostic { hint: hint.map(String::from), ..error });
        ExprKind::Error
    }

    /// Keeps the error for which the text between two offsets was skipped. If that text's brackets do
    /// not pair up, the parser has lost its place until an item opens a line.
    pub fn recover<T>(
        &self,
        start: u32,
        recovery: ErrorRecovery<u32, Token, Infallible>,
        end: u32,
    ) -> Option<T> {
        self.syntax_error(recovery.error);
        let resumed = self.token_index(end);
        let mut skipped = self.tokens[..resumed].iter().skip(self.token_index(start));
        let open = skipped.try_fold(0usize, |open, &(_, token, _)| {
            (open + usize::from(token.opens())).checked_sub(token.closes().into())
        });
        if open != Some(0) {
            let opens_line = |at| self.slice(0, at).trim_end_matches([' ', '\t']).ends_with('\n');
            let next_item =
                self.tokens[resumed..].iter().find(|token| token.1.starts_item() && opens_line(token.0));
            self.quiet_until.set(Some(next_item.map_or(u32::MAX, |token| token.0)));
        }
        None
    }

    pub fn syntax_error(&self, error: ParseError<u32, Token, Infallible>) {
        let (index, expected) = match error {
            ParseError::UnrecognizedToken { token, expected } => (self.token_index(token.0), expected),
            ParseError::UnrecognizedEof { expected, .. } => (self.tokens.len(), expected),
            ParseError::ExtraToken { token: (at, ..) } | ParseError::InvalidToken { location: at } => {
                (self.token_index(at), Vec::new())
            }
        };
        let offset = self.tokens.get(index).map_or(u32::MAX, |token| token.0);
        if self.quiet_until.get() >= Some(offset) {
            self.error_count.update(|count| count + 1);
        } else {
            self.report(Unexpected::new(self, index, &expected).diagnostic());
            self.quiet_until.set(Some(offset));
        }
    }

    fn report(&self, error: Diagnostic) {
        if self.error_count.replace(self.error_count.get() + 1) < MAX_ERRORS {
            self.errors.borrow_mut().push(error);
        }
    }

    pub fn into_errors(self) -> Vec<Diagnostic> {
        self.errors.into_inner()
    }
}

/// The levels of expressions in a piece of the tree.
trait Depth {
    fn depth(&self) -> u32;
}

fn deepest<T>(parts: &[T], depth: impl Fn(&T) -> u32) -> u32 {
    parts.iter().map(depth).max().unwrap_or(0)
}

impl Depth for ExprKind {
    fn depth(&self) -> u32 {
        use ExprKind::*;
        match self {
            Integer(_) | Float(_) | Bool(_) | Name(_) | Path(_) | Error => 0,
            Unary(_, value) | Cast(value, _) | Field(value, _) => value.depth,
            Binary(_, left, right) => left.depth.max(right.depth),
            If(condition, then, otherwise) => condition.depth.max(then.depth).max(otherwise.depth),
            Match(value, arms) => value.depth.max(deepest(arms, |arm| arm.1.depth)),
            Block(lets, result) => result.depth.max(deepest(lets, Let::depth)),
            Tuple(parts) | Array(parts) => deepest(parts, |part| part.depth),
            Call(_, args) => deepest(args, |arg| arg.value.depth),
            Fold(fold) => fold.accumulator.depth().max(fold.binder.range.depth()).max(fold.next.depth),
            // Each axis is a level of its own in the typed program.
            Comprehension(element, axes) => {
                axes.len() as u32 + element.depth.max(deepest(axes, |axis| axis.range.depth()))
            }
            Index(array, axes) => axes.len() as u32 - 1 + array.depth.max(deepest(axes, Range::depth)),
        }
    }
}

impl Depth for Let {
    fn depth(&self) -> u32 {
        self.value.depth.max(self.ty.as_ref().map_or(0, Type::depth))
    }
}

impl Depth for Range {
    fn depth(&self) -> u32 {
        self.start.depth.max(self.end.as_ref().map_or(0, |end| end.depth))
    }
}

impl Depth for Type {
    fn depth(&self) -> u32 {
        match &self.kind {
            TypeKind::Named(_) | TypeKind::Fn(..) => 0,
            TypeKind::Tuple(fields) => deepest(fields, Type::depth),
            TypeKind::Array(element, lengths) => element.depth().max(deepest(lengths, |length| length.depth)),
        }
    }
}
