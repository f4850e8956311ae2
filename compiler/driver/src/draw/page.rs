//! Gathers what the page can switch between: each embedding, and for each the plan of each block size.

use dda_draw::{Layout, Page, Pattern, Placed, Split, Values};
use dda_interp::{Graph, Interp, Trace};
use dda_lang::hir::EmbedId;
use itertools::Itertools;

use super::Request;
use super::limits::Limits;
use super::subject::Subject;
use crate::lower::Task;
use crate::{Error, Options, Plan, Result, Target};

const SPLITS: [(&str, crate::Split); 2] = [("blocks", crate::Split::Blocks), ("fused", crate::Split::Fused)];

impl Subject<'_> {
    pub(super) fn page(
        &self,
        interp: &Interp,
        graph: &Graph,
        pattern: &Pattern,
        trace: Option<&Trace>,
        request: &Request,
    ) -> Result<String> {
        if request.split && !matches!(request.options.target, Target::Cuda | Target::Sim) {
            return Err(Error::Usage(
                "a page shows the kernels of a GPU alone; give `--target cuda`, or no target".into(),
            ));
        }
        let instance = self.task.as_ref().map(|_| self.instance()).transpose()?;
        let written =
            self.program.module.embeddings(graph.id()).into_iter().map(|(name, id)| (name, Some(id)));
        let mut placements = Vec::new();
        for (name, embed) in [("", None)].into_iter().chain(written) {
            // Only what was asked for must work. Another embedding may not apply at these sizes.
            let chosen = embed == self.embed;
            let Some(layout) =
                self.layout(interp, graph, pattern, embed).ok().filter(|it| Limits::PAGE.holds(it))
            else {
                continue;
            };
            let splits = match self.splits(pattern, &layout, embed, &request.options) {
                Err(error) if chosen && request.split => return Err(error),
                splits => splits.unwrap_or_default(),
            };
            placements.push(Placed { name, chosen, layout, splits });
        }
        let inputs = self.inputs()?;
        let run = self.task.as_ref().zip(instance.as_ref()).map(|(task, (instance, _))| dda_draw::Run {
            call: &task.call,
            instance,
            inputs: &inputs,
            value: trace.and_then(|trace| trace.layout.as_ref()),
        });
        let split = SPLITS.iter().find(|(_, split)| request.split && *split == request.options.split);
        let page = Page {
            caption: &self.caption(request, self.title(), Vec::new()),
            program: interp.program(),
            graph,
            pattern,
            values: &Values::roles(pattern, trace),
            placements,
            split: split.map(|(name, _)| (*name, request.options.block)),
            run,
            counterexample: self.refutation.as_ref().map(ToString::to_string),
        };
        page.html().map_err(|error| self.program.error(error))
    }

    /// Each way to split, at each block size up to one that holds a whole step.
    fn splits(
        &self,
        pattern: &Pattern,
        layout: &Layout,
        embed: Option<EmbedId>,
        options: &Options,
    ) -> Result<Vec<(&'static str, u32, Split)>> {
        let Some(task) = self.task.clone().map(|task| Task { embed, ..task }) else { return Ok(Vec::new()) };
        let options = Options {
            target: if options.target == Target::Sim { Target::Sim } else { Target::Cuda },
            ..options.clone()
        };
        let machine = Plan::new(task.clone(), &options, Vec::new())?.hardware.model();
        let blocks =
            (0..=layout.widest().next_power_of_two().ilog2()).map(|bits| 1 << bits).chain(options.block);
        let mut splits = Vec::new();
        for (name, split) in SPLITS {
            let schedule = task.schedule(Some(machine), &Options { split, ..options.clone() })?;
            for block in blocks.clone().sorted().dedup() {
                let options = Options { split, block: Some(block), ..options.clone() }.for_planner(machine);
                let plan =
                    dda_plan::plan(&schedule, &options).map_err(|error| Error::Usage(error.to_string()))?;
                splits.push((name, block, Split::new(pattern, &schedule, &plan)));
            }
        }
        Ok(splits)
    }
}
