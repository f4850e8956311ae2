//! The sizes at which each item is checked.

use dda_interp::Value;
use dda_lang::Item;
use dda_lang::hir::{ComputeId, LocalId};
use itertools::Itertools;

use super::{Claim, Entry, Survey, Verdict};
use crate::error::{given_twice, unknown};
use crate::{Error, Result};

/// The most settings of an item's open sizes that are tried, in the search for admitted ones.
const MOST_TRIED: usize = 1 << 12;

impl Survey<'_> {
    /// Refuses a setting that nothing would use.
    pub(super) fn expect_names(&self, items: &[Item]) -> Result<()> {
        let (mut sizes, mut types, mut params) = (Vec::new(), Vec::new(), Vec::new());
        for &item in items {
            for param in self.params(item) {
                if self.is_size(item, param) { &mut sizes } else { &mut params }.push(self.name(item, param));
            }
            if let Item::Compute(id) = item {
                let signature = &self.interp.program()[id].signature;
                types.extend(signature.types.iter().map(|ty| ty.name.as_str()));
                params.extend(signature.params.iter().map(|param| self.name(item, param.local)));
            }
        }
        let request = self.request;
        for (kind, known, given) in [
            ("size", sizes, request.cases.iter().take(1).flatten().map(|size| size.0).collect_vec()),
            ("type parameter", types, request.types.iter().filter_map(|ty| ty.0).collect()),
            ("parameter", params, request.args.iter().map(|arg| arg.0).collect()),
        ] {
            if let Some(name) = given.iter().find(|name| !known.contains(name)) {
                return Err(unknown("what is checked", kind, name, known.into_iter().unique()));
            }
            if let Some(name) = given.iter().duplicates().next() {
                return Err(given_twice(name));
            }
        }
        Ok(())
    }

    /// Checks each item. Sizes that are given must be admitted by at least one of those that have them.
    pub(super) fn items(&mut self, items: &[Item]) -> Result<()> {
        let (mut excluded, mut admitted) = (Vec::new(), false);
        for &item in items {
            let is_given = |&param: &LocalId| self.given(item, param).is_some();
            let takes_given = self.params(item).iter().any(is_given);
            if !takes_given && self.was_checked(item) && matches!(item, Item::Embed(_)) {
                continue;
            }
            match self.item(item) {
                Ok(()) => admitted |= takes_given,
                Err(Error::Program(why)) if !(takes_given && why.list[0].code == "limit") => {
                    excluded.push((item, why, takes_given))
                }
                Err(error) => return Err(error),
            }
        }
        for (item, why, takes_given) in excluded {
            if takes_given && !admitted {
                return Err(Error::Program(why));
            }
            if !self.was_checked(item) {
                let verdict = Verdict::Unknown(why.list[0].title.clone());
                let subject = self.subject(item);
                self.entries.push(Entry { subject, sizes: Vec::new(), claim: Claim::Admitted, verdict });
            }
        }
        Ok(())
    }

    /// Checks an item at each setting that it admits. If it admits none, the error says why not the first.
    fn item(&mut self, item: Item) -> Result<()> {
        let params = self.params(item);
        let open = (0..params.len()).filter(|&i| self.is_open(item, i, params[i])).collect_vec();
        let mut settings = Vec::new();
        for case in 0..self.request.cases.len().max(1) {
            let value = |&param: &LocalId| match self.is_size(item, param) {
                true => Ok(self.given(item, param).map(|size| Value::Int(self.request.cases[case][size].1))),
                false => self.function(item, param).map(Some),
            };
            settings.push(params.iter().map(value).collect::<Result<Vec<_>>>()?);
        }
        let (mut any, mut first_refusal) = (false, None);
        for mut values in settings.into_iter().unique() {
            let mut wanted = [1, 8, 16].get(open.len()).copied().unwrap_or(27);
            for sizes in spread(open.len()) {
                if wanted == 0 || self.refuted.contains(&item) {
                    break;
                }
                open.iter().zip(sizes).for_each(|(&i, size)| values[i] = Some(Value::Int(size)));
                match self.instance(item, &values) {
                    Ok(()) => (any, wanted) = (true, wanted - 1),
                    Err(refusal @ Error::Program(_)) => drop(first_refusal.get_or_insert(refusal)),
                    Err(error) => return Err(error),
                }
            }
        }
        first_refusal.filter(|_| !any).map_or(Ok(()), Err)
    }

    /// Whether a parameter is a size that nothing gives, not even a default.
    fn is_open(&self, item: Item, index: usize, param: LocalId) -> bool {
        let has_default = |id: ComputeId| self.interp.program()[id].signature.sizes[index].default.is_some();
        self.is_size(item, param)
            && self.given(item, param).is_none()
            && !matches!(item, Item::Compute(id) if has_default(id))
    }

    /// Where a size is in each of the request's cases.
    fn given(&self, item: Item, param: LocalId) -> Option<usize> {
        self.request.cases.first()?.iter().position(|size| size.0 == self.name(item, param))
    }

    fn was_checked(&self, item: Item) -> bool {
        self.seen.iter().any(|(seen, _)| *seen == item)
    }
}

/// Settings of so many sizes, those with the smallest values first.
fn spread(sizes: usize) -> impl Iterator<Item = Vec<i64>> {
    let values = (1..=64).chain((7..=12).map(|bits| 1 << bits)).chain([0]).collect_vec();
    let lasts = 0..values.len();
    let up_to = move |last: usize| {
        let (greatest, each) = (values[last], values[..=last].to_vec());
        let settings = std::iter::repeat_n(each, sizes).multi_cartesian_product();
        settings.filter(move |setting| setting.contains(&greatest))
    };
    (sizes == 0).then(Vec::new).into_iter().chain(lasts.flat_map(up_to)).take(MOST_TRIED)
}
