//! Deals a result out in reverse where it reads in reverse.
//!
//! Any rank can write any part of a file. So the rank that has the first block of an array takes the last block of
//! its reversal, and nothing is sent.

use dda_analysis::instance::Sink;
use dda_analysis::logic::Prover;
use dda_mpi::{Layout, Part};

use crate::graph::{Graph, Kind};
use crate::wants::{Reader, Want};

impl Reader<'_> {
    /// The mirror image of its lanes, if it is a result and would fetch under half as much on those.
    pub fn mirrored(&self, graph: &mut Graph, prover: &mut Prover) -> Option<Layout> {
        let is_result = matches!(graph.nodes[self.id].kind, Kind::Array(Sink::Output(_), _));
        let len = self.lanes.shape[self.lanes.axis];
        // Parts that are cosets must stay so.
        let is_symmetric = self.space.is_none() || self.lanes.forms.is_empty() && len.is_power_of_two();
        (is_result && is_symmetric).then_some(())?;
        let fetched = Some(self.fetched(self.lanes, graph, prover)).filter(|&fetched| fetched > 0)?;
        let len = len as i64;
        let image = |part: &Part| match part.is_empty() {
            true => part.clone(),
            false => Part::plain(part.rank, len - part.held.end..len - part.held.start),
        };
        let lanes = Layout { parts: self.lanes.parts.iter().map(image).collect(), ..self.lanes.clone() };
        (2 * Reader { lanes: &lanes, ..*self }.fetched(self.lanes, graph, prover) < fetched).then_some(lanes)
    }

    /// The elements that would change parts, if arrays of its shape lie as `home` does, and others in blocks.
    fn fetched(&self, home: &Layout, graph: &mut Graph, prover: &mut Prover) -> usize {
        let (near, wide) = self.survey(graph, prover);
        let fetched = |Want { layout, .. }: &Want| {
            let blocks = Layout::blocks(&layout.shape, layout.axis, self.ranks);
            let is_alike = (&layout.shape, layout.axis) == (&home.shape, home.axis);
            let outside = |(number, part): (usize, &Part)| {
                let own = if is_alike { &home.parts[number].held } else { &blocks.parts[part.rank].held };
                let inside = part.held.end.min(own.end) - part.held.start.max(own.start);
                part.len() - if layout.forms.is_empty() { inside.max(0) as usize } else { 0 }
            };
            layout.parts.iter().enumerate().map(outside).sum::<usize>() * layout.across()
        };
        let is_computed = |want: &&Want| !matches!(graph.nodes[want.source].kind, Kind::Input(_));
        near.iter().chain(&wide).filter(is_computed).map(fetched).sum()
    }
}
