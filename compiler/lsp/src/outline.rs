//! What a file declares, and where each local name can be seen, read off its tokens. All places are
//! indices of tokens.

use std::ops::{Range, RangeInclusive};

use dda_syntax::Token::{self, *};

use crate::tokens::Tokens;

pub struct Outline {
    pub items: Vec<Item>,
}

pub struct Item {
    pub keyword: Token,
    /// From the keyword to the next item's.
    pub extent: Range<usize>,
    /// The `{` of its body.
    pub body: Option<usize>,
    /// The name of the DDA that it is on.
    pub dda: Option<usize>,
    pub locals: Vec<Local>,
}

pub struct Local {
    pub name: usize,
    pub role: Role,
    /// The tokens that declare it, and that do not see it.
    pub declaration: Range<usize>,
    pub scope: RangeInclusive<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Parameter,
    Coordinate,
    Branch,
    /// A `let` among the clauses of an item's body.
    Clause,
    Variable,
}

/// One name that a `use` brings in.
pub struct Import {
    /// The module's path, or the string that names a network.
    pub path: Range<usize>,
    pub name: usize,
    pub alias: usize,
}

impl Outline {
    pub fn new(tokens: &Tokens) -> Outline {
        let mut starts: Vec<_> =
            (0..tokens.count()).filter(|&i| tokens.kind(i).is_some_and(Token::starts_item)).collect();
        starts.push(tokens.count());
        Outline { items: starts.windows(2).map(|pair| Item::new(tokens, pair[0]..pair[1])).collect() }
    }

    /// The item that a token is in, or that would go on if something were put before that token.
    pub fn item_at(&self, index: usize) -> Option<&Item> {
        self.items[..self.items.partition_point(|item| item.name() <= index)].last()
    }

    pub fn declared(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| !matches!(item.keyword, Use | Test))
    }

    pub fn imports(&self, tokens: &Tokens) -> impl Iterator<Item = Import> {
        self.items.iter().filter(|item| item.keyword == Use).flat_map(|item| item.imports(tokens))
    }
}

impl Item {
    fn new(tokens: &Tokens, extent: Range<usize>) -> Item {
        let keyword = tokens.kind(extent.start).expect("an item has a keyword");
        let head = || tokens.siblings(extent.start + 1);
        let body = head().filter(|&i| tokens.is(i, OpenCurly) && keyword != Const).last();
        let introduces_dda = |&i: &usize| match keyword {
            Compute => tokens.is(i, On) && tokens.is_name(i + 1),
            _ => keyword == Embed && tokens.is(i, Colon),
        };
        let dda = head().find(introduces_dda).map(|i| i + 1);
        let mut item = Item { keyword, extent, body, dda, locals: Vec::new() };
        item.add_parameters(tokens);
        item.extent.clone().for_each(|index| _ = item.add_locals(tokens, index));
        item
    }

    pub fn name(&self) -> usize {
        self.extent.start + 1
    }

    /// The word that opens a `{` of clauses: the item's keyword, or a clause such as `request`.
    fn clauses_of(&self, tokens: &Tokens, opener: usize) -> Option<usize> {
        let has_clauses = matches!(self.keyword, Dda | Sta) || self.dda.is_some();
        if self.body == Some(opener) {
            return has_clauses.then_some(self.extent.start);
        }
        let word = opener.checked_sub(2).filter(|&word| tokens.is(word, BlockWord))?;
        (has_clauses && tokens.is(opener, OpenCurly) && tokens.parent(word) == self.body).then_some(word)
    }

    /// If a clause can start at a token, the word that opens its list.
    pub fn clause_at(&self, tokens: &Tokens, index: usize) -> Option<usize> {
        let opener = tokens.open_before(index)?;
        let follows_clause = match tokens.previous(index)? {
            CloseCurly => tokens.parent(index - 1).and_then(|block| self.clauses_of(tokens, block)).is_some(),
            previous => matches!(previous, OpenCurly | Semicolon),
        };
        self.clauses_of(tokens, opener).filter(|_| follows_clause)
    }

    /// The names of an enum's values.
    pub fn variants(&self, tokens: &Tokens) -> impl Iterator<Item = usize> {
        let body = self.body.filter(|_| self.keyword == Enum);
        body.into_iter().flat_map(|body| tokens.siblings(body + 1)).filter(|&index| tokens.is_name(index))
    }

    /// The tokens of a `use` up to its last `::`, and with it.
    pub fn path(&self, tokens: &Tokens) -> Range<usize> {
        let parts = (self.name()..).step_by(2).take_while(|&part| tokens.is(part + 1, Colons)).count();
        self.name()..self.name() + if tokens.is(self.name(), String) { 1 } else { 2 * parts }
    }

    fn imports(&self, tokens: &Tokens) -> Vec<Import> {
        let path = self.path(tokens);
        let first = if tokens.is(path.start, String) { path.start } else { path.end };
        let is_imported = |&index: &usize| {
            (tokens.is_name(index) || tokens.is(index, String))
                && (index == first || tokens.previous(index) != Some(As))
        };
        let import = |name| Import {
            path: path.clone(),
            name,
            alias: name + 2 * usize::from(tokens.is(name + 1, As)),
        };
        let end = tokens.find(first, &[Semicolon]).unwrap_or(self.extent.end);
        (first..end).filter(is_imported).map(import).collect()
    }

    /// Those between `<` and `>`, and those in the brackets that follow.
    fn add_parameters(&mut self, tokens: &Tokens) {
        let mut opener = self.name() + 1;
        if !matches!(self.keyword, Fn | Compute | Dda | Sta | Embed) {
            return;
        }
        if tokens.is(opener, Less) {
            let stop = tokens.find(opener, &[Greater]).unwrap_or(self.extent.end);
            self.add_list(tokens, opener, stop);
            opener = stop + 1;
        }
        if tokens.is(opener, OpenRound) {
            self.add_list(tokens, opener, tokens.stop(opener));
        }
    }

    fn add_list(&mut self, tokens: &Tokens, opener: usize, stop: usize) {
        let commas = tokens.siblings(opener + 1).take_while(|&i| i < stop).filter(|&i| tokens.is(i, Comma));
        let mut start = opener + 1;
        for end in commas.chain([stop]) {
            self.add(
                tokens,
                start..start + 1,
                Role::Parameter,
                start..end,
                self.extent.start..=self.extent.end,
            );
            start = end + 1;
        }
    }

    /// Those that a token introduces.
    fn add_locals(&mut self, tokens: &Tokens, index: usize) -> Option<()> {
        let stop = tokens.parent(index).map_or(self.extent.end, |opener| tokens.stop(opener));
        let next = |first, wanted: &[Token]| tokens.find(first, wanted).unwrap_or(stop);
        let block_after = |first| tokens.find(first, &[OpenCurly]).map(|block| block..=tokens.stop(block));
        match tokens.kind(index)? {
            Let => {
                let is_clause = self.clause_at(tokens, index) == Some(self.extent.start);
                let role = if is_clause { Role::Clause } else { Role::Variable };
                let (names, end) =
                    (index..next(index, &[Colon, Equals, Semicolon]), next(index, &[Semicolon]));
                self.add(tokens, names, role, index..end, end..=stop);
            }
            Fold => {
                let (names, end) = (index..next(index, &[Colon, Equals]), next(index, &[For]));
                self.add(tokens, names, Role::Variable, index..end, block_after(end)?);
            }
            In => {
                let (name, opener) = (index - 1, tokens.parent(index)?);
                let (role, end, scope) = match tokens.kind(opener)? {
                    OpenRound if tokens.previous(opener) == Some(DomainWord) => {
                        (Role::Coordinate, next(index, &[Comma]), self.body?..=self.extent.end)
                    }
                    OpenSquare if !is_of_fold(tokens, opener, name - 1) => {
                        (Role::Variable, next(index, &[Comma]), opener..=stop)
                    }
                    _ => (Role::Variable, next(index, &[OpenCurly]), block_after(index)?),
                };
                self.add(tokens, name..index, role, name..end, scope);
            }
            OpenCurly => {
                let word = self.clauses_of(tokens, index).filter(|_| self.body != Some(index))?;
                self.add(tokens, word + 1..index, Role::Branch, word..index, index..=tokens.stop(index));
            }
            FatArrow => {
                let opener = tokens.parent(index)?;
                let ends_arm = |&i: &usize| tokens.is(i, Comma) && tokens.parent(i) == Some(opener);
                let pattern = (opener..index).rfind(ends_arm).unwrap_or(opener) + 1..index;
                self.add(tokens, pattern.clone(), Role::Variable, pattern, index..=next(index, &[Comma]));
            }
            _ => {}
        }
        Some(())
    }

    /// Each name among some tokens that is no part of a path.
    fn add(
        &mut self,
        tokens: &Tokens,
        names: Range<usize>,
        role: Role,
        declaration: Range<usize>,
        scope: RangeInclusive<usize>,
    ) {
        let names =
            names.filter(|&i| tokens.is_name(i) && !tokens.is(i - 1, Colons) && !tokens.is(i + 1, Colons));
        self.locals.extend(names.map(|name| Local {
            name,
            role,
            declaration: declaration.clone(),
            scope: scope.clone(),
        }));
    }
}

/// Whether a token between an array's brackets is the `for` of a `fold`, and not the array's own.
fn is_of_fold(tokens: &Tokens, opener: usize, index: usize) -> bool {
    let before =
        |word| tokens.siblings(opener + 1).take_while(|&i| i < index).filter(|&i| tokens.is(i, word)).count();
    tokens.is(index, For) && before(Fold) > before(For)
}
