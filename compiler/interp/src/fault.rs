//! Why an evaluation stops.

use dda_lang::hir::LocalId;
use dda_syntax::{Diagnostic, Span};

pub(crate) type Outcome<T> = Result<T, Fault>;

/// Marks the title of a limit that compiled code does not have.
pub(crate) const OWN_LIMIT: &str = " for the interpreter";

/// Whether an error is such a limit.
pub fn is_own_limit(error: &Diagnostic) -> bool {
    error.code == "limit" && error.title.contains(OWN_LIMIT)
}

#[derive(Debug)]
pub(crate) enum Fault {
    /// An error that does not name a point yet.
    Error(Box<Diagnostic>),
    /// An error that names its point.
    AtPoint(Box<Diagnostic>),
    /// The evaluation needs what is not at hand: data, a point, or the size with this name.
    Unknown(Option<LocalId>),
    /// The chain of requests has grown too deep for the native stack, and goes on from its far end.
    Suspended,
}

impl Fault {
    #[cold]
    pub fn new(code: &'static str, title: impl Into<String>, span: Span, label: impl Into<String>) -> Self {
        Diagnostic::new(code, title).label(span, label).into()
    }

    #[cold]
    pub fn limit(title: &str, span: Span, most: u64, unit: &str) -> Self {
        let label = format!("needs more than 2**{} {unit}", most.ilog2());
        Fault::new("limit", format!("{title}{OWN_LIMIT}"), span, label)
    }

    /// Names the point, unless a point that it requested is named already.
    #[cold]
    pub fn at_point(self, point: impl FnOnce() -> String) -> Self {
        let Fault::Error(mut error) = self else { return self };
        error.title = format!("{} at {}", error.title, point());
        Fault::AtPoint(error)
    }

    /// Adds to the diagnostic, if there is one.
    #[cold]
    pub fn amend(self, change: impl FnOnce(Diagnostic) -> Diagnostic) -> Self {
        match self {
            Fault::Error(error) => Fault::Error(Box::new(change(*error))),
            Fault::AtPoint(error) => Fault::AtPoint(Box::new(change(*error))),
            other => other,
        }
    }

    /// For a fault in a length or a fixed range, where an overflow means that a size is absurd.
    #[cold]
    pub fn in_extent(self) -> Self {
        self.amend(|error| match error.code {
            "overflow" => Diagnostic { code: "limit", title: "a size is too large".into(), ..error },
            _ => error,
        })
    }
}

impl From<Diagnostic> for Fault {
    fn from(error: Diagnostic) -> Self {
        Fault::Error(Box::new(error))
    }
}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Error(error) | Fault::AtPoint(error) => *error,
            Fault::Unknown(_) => Diagnostic::new("size", "a length or a size depends on data"),
            Fault::Suspended => unreachable!("`Demand::drive` resumes every suspended point"),
        }
    }
}

/// An error in an operation on values, which has no place in the source yet.
#[derive(Debug)]
pub(crate) struct Trap(Box<(&'static str, &'static str, String)>);

impl Trap {
    #[cold]
    pub fn new(code: &'static str, title: &'static str, detail: String) -> Self {
        Trap(Box::new((code, title, detail)))
    }

    #[cold]
    pub fn at(self, span: Span) -> Fault {
        let (code, title, detail) = *self.0;
        Fault::new(code, title, span, detail)
    }
}

impl From<Trap> for Diagnostic {
    fn from(trap: Trap) -> Self {
        let (code, title, detail) = *trap.0;
        Diagnostic::new(code, title).note(detail)
    }
}
