//! Finds layers whose points request each other, and makes each of those a sweep.
//!
//! Solving along the rows of a grid and then along its columns has no one linear clock. But fix the pass, and
//! what is left has one: `x`, then `-x`, then `y`, then `-y`.

use itertools::Itertools;

use super::chart::Chart;
use super::held::Layers;
use super::layers::{Attempt, Budget, pick};
use super::levels::QUICK;
use super::store::Store;
use super::{Read, Request, Result, Schedule, Scheduler};
use crate::instance::OnDda;
use crate::term::{Op, Term};

/// So many layers are compiled in a moment. More are worth it only if each saves listing many points.
const FEW_LAYERS: usize = 8;

impl Scheduler {
    /// Layers of which at least one is a sweep.
    pub(super) fn nested(
        &mut self,
        on: &OnDda,
        wanted: &[Vec<Term>],
        budget: Budget,
    ) -> Result<Option<Layers>> {
        let places: usize = self.bounding_box(on).iter().product();
        let most = if self.can_list(on) { FEW_LAYERS.max(places / QUICK) } else { usize::MAX };
        for fixed in self.choices(on, wanted, most).into_iter().filter(|fixed| !fixed.iter().all_equal()) {
            if let Some(order) = self.ordered_layers(on, &fixed, true)
                && order.iter().any(|layer| layer.is_recurrent)
                && let Some(layers) = self.add_layers(on, &fixed, &order, Attempt::Loose, budget)?
            {
                return Ok(Some(layers));
            }
        }
        Ok(None)
    }

    /// The sweep of the layer at `time`, which keeps all its points. `earlier` serve its other requests.
    /// `None` if it has no clock, or levels may suit the machine better.
    pub(super) fn sweep_layer(
        &mut self,
        on: &OnDda,
        earlier: &Layers,
        time: &[i64],
    ) -> Result<Option<Store>> {
        let Scheduler { schedule, prover, .. } = self;
        let (terms, fixed) = (&mut schedule.terms, &earlier.fixed);
        let time = time.iter().map(|&value| terms.int(value)).collect_vec();
        let bindings = pick(fixed, true, &on.vars()).into_iter().zip(time.iter().copied()).collect_vec();
        let (exists, leaves) =
            (terms.substitute(&[on.exists], &bindings)[0], terms.substitute(&on.leaves, &bindings));
        let mut reads = Vec::new();
        let leaves = terms.rewrite(&leaves, |terms, term| {
            let node = terms.node(term).clone();
            let Op::Recv(leaf) = node.op else { return term };
            let (branch, guard, coords) = (node.args[0], node.args[1], node.args[2..].to_vec());
            let is_within = terms.equal(&pick(fixed, true, &coords), &time);
            let is_beyond = terms.not(is_within);
            let [inner, outer] = [is_within, is_beyond].map(|side| terms.and(guard, side));
            let within = terms.recv(leaf, node.ty, branch, inner, &coords);
            let request = Request { leaf, ty: node.ty, guard: outer, batch: on.batch_vars(), coords };
            let (beyond, loads) = earlier.read(terms, prover, &schedule.steps, exists, &request);
            reads.extend(Read::all(terms, branch, loads));
            terms.select(is_within, within, beyond)
        });
        let is_within = terms.equal(&pick(fixed, true, &on.target), &time);
        let layer = OnDda { leaves, guard: terms.and(on.guard, is_within), ..on.clone() };

        let vars = pick(fixed, false, &on.vars());
        let chart = Chart { back: terms.substitute(&on.vars(), &bindings), forth: vars.clone(), vars };
        let (layer, wanted) = chart.apply(terms, &layer, &[on.vars()]);
        let Some(store) = self.sweep(&layer, &wanted)? else { return Ok(None) };
        if self.may_be_shallow(on, store.step) {
            return Ok(None);
        }

        let Schedule { terms, steps, .. } = &mut self.schedule;
        let points = steps[store.step.0].points.as_mut().expect("a sweep has points");
        let bindings = on.bindings(&points.coords);
        points
            .reads
            .extend(reads.into_iter().map(|read| read.map(|term| terms.substitute(&[term], &bindings)[0])));
        Ok(Some(store))
    }
}
