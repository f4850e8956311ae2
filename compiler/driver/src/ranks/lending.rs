//! Fits a launch plan to memory that a rank lends it for one run.

use std::cmp::Reverse;
use std::ops::Range;

use dda_abi::{Buffer, BufferId, LaunchPlan, Role, Scalar};
use itertools::Itertools;

/// A plan that keeps no memory between runs. Its outputs are *rooms*, each of which holds one buffer after another:
/// an input until it has been read, scratch, and a result from when it is first written.
pub struct Lent {
    pub plan: LaunchPlan,
    pub room: Vec<Room>,
    /// For each output of the original plan, the room that it starts, and its bytes.
    pub results: Vec<(usize, usize)>,
}

#[derive(Debug, PartialEq)]
pub struct Room {
    pub bytes: usize,
    /// The number of the input that it takes over, contents and all.
    pub input: Option<usize>,
}

/// The buffers that share a room, each with the launches during which it does.
struct Tenancy {
    room: Room,
    tenants: Vec<(BufferId, Range<usize>)>,
}

impl Lent {
    /// Only the inputs that are `spent` are overwritten. The longest buffers choose their rooms first.
    pub fn of(original: &LaunchPlan, spent: &[bool]) -> Lent {
        let bytes = |id: BufferId| original.buffers[id.0].bytes();
        let mut all = Vec::new();
        for (number, &id) in original.inputs.iter().enumerate().filter(|&(number, _)| spent[number]) {
            let mut tenants = vec![(id, 0..uses(original, id).end)];
            let replacing = original.in_place.iter().filter(|&&(input, _)| input == id);
            tenants.extend(replacing.map(|&(_, output)| (output, 0..usize::MAX)));
            all.push(Tenancy { room: Room { bytes: bytes(id), input: Some(number) }, tenants });
        }

        let scratch = original.buffers.iter().positions(|buffer| buffer.role == Role::Scratch).map(BufferId);
        let written = scratch.map(|id| (id, uses(original, id)));
        let written =
            written.chain(original.outputs.iter().map(|&id| (id, uses(original, id).start..usize::MAX)));
        let homeless = written.filter(|&(id, _)| !all.iter().any(|tenancy| tenancy.has(id)));
        for (id, during) in homeless.sorted_by_key(|(id, during)| (Reverse(bytes(*id)), during.start)) {
            let free = all.iter_mut().filter(|tenancy| tenancy.suits(bytes(id), &during));
            match free.min_by_key(|tenancy| (tenancy.room.bytes < bytes(id), tenancy.room.bytes)) {
                Some(Tenancy { room, tenants }) => {
                    room.bytes = room.bytes.max(bytes(id));
                    tenants.push((id, during));
                }
                None => all.push(Tenancy {
                    room: Room { bytes: bytes(id), input: None },
                    tenants: vec![(id, during)],
                }),
            }
        }
        all.retain(|tenancy| tenancy.room.input.is_none() || tenancy.tenants.len() > 1);

        let home = |id: BufferId| all.iter().position(|tenancy| tenancy.has(id));
        let results =
            original.outputs.iter().map(|&id| (home(id).expect("it has a room"), bytes(id))).collect();
        let (mut plan, first) =
            (LaunchPlan { in_place: Vec::new(), ..original.clone() }, original.buffers.len());
        for id in plan.launches.iter_mut().flat_map(|launch| &mut launch.buffers) {
            *id = home(*id).map_or(*id, |room| BufferId(first + room));
        }
        // Only the caller has memory for outputs, so none is allocated for a buffer that has moved.
        for (id, _) in all.iter().flat_map(|tenancy| &tenancy.tenants) {
            plan.buffers[id.0].role = Role::Output;
        }
        plan.inputs.retain(|&id| home(id).is_none());
        let room = all.into_iter().map(|tenancy| tenancy.room).collect_vec();
        let buffer = |room: &Room| Buffer { role: Role::Output, scalar: Scalar::U8, shape: vec![room.bytes] };
        plan.buffers.extend(room.iter().map(buffer));
        plan.outputs = (first..plan.buffers.len()).map(BufferId).collect();
        Lent { plan, room, results }
    }
}

impl Tenancy {
    fn has(&self, id: BufferId) -> bool {
        self.tenants.iter().any(|&(tenant, _)| tenant == id)
    }

    /// An input may have to be copied for its room to grow, and a result keeps all of its room in use. So neither
    /// may differ much from the room.
    fn suits(&self, bytes: usize, during: &Range<usize>) -> bool {
        let is_free =
            self.tenants.iter().all(|(_, theirs)| theirs.end <= during.start || during.end <= theirs.start);
        let wastes = during.end == usize::MAX && self.room.bytes > bytes + bytes / 2;
        is_free && !wastes && bytes <= self.room.bytes + self.room.bytes / 4
    }
}

/// The launches from a buffer's first use to its last. Those of a slicing take turns, and so count as one.
fn uses(plan: &LaunchPlan, id: BufferId) -> Range<usize> {
    let together = |launch: usize| {
        let slicing = plan.slicings.iter().find(|slicing| slicing.launches.contains(&launch));
        slicing.map_or(launch..launch + 1, |slicing| slicing.launches.clone())
    };
    let users = plan.launches.iter().positions(|launch| launch.buffers.contains(&id)).map(together);
    users.reduce(|first, last| first.start..last.end).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use dda_abi::{Launch, Slicing};

    use super::*;

    /// Buffer 0 is the input, 1 the output, and 2 and 3 are scratch. The data goes through them in four launches.
    fn chain() -> LaunchPlan {
        let buffer = |role| Buffer { role, scalar: Scalar::U8, shape: vec![64] };
        let launch = |ids: [usize; 2]| Launch {
            entry: 0,
            grid: 1,
            buffers: ids.map(BufferId).into(),
            args: Vec::new(),
            repeat: 1,
            block_cost: 1,
        };
        LaunchPlan {
            buffers: [Role::Input, Role::Output, Role::Scratch, Role::Scratch].map(buffer).into(),
            inputs: vec![BufferId(0)],
            outputs: vec![BufferId(1)],
            launches: [[0, 2], [2, 3], [3, 2], [2, 1]].map(launch).into(),
            ..LaunchPlan::default()
        }
    }

    #[test]
    fn buffers_go_into_memory_that_is_idle_meanwhile() {
        let Lent { plan, room, results } = Lent::of(&chain(), &[true]);
        assert_eq!(room, [Room { bytes: 64, input: Some(0) }, Room { bytes: 64, input: None }]);
        assert_eq!((plan.inputs, results), (vec![], vec![(0, 64)]));
        assert!(plan.launches.iter().all(|launch| launch.buffers[0] != launch.buffers[1]));

        let kept = Lent::of(&chain(), &[false]);
        assert_eq!((kept.plan.inputs, kept.room.len()), (vec![BufferId(0)], 2));
    }

    #[test]
    fn a_result_takes_only_a_room_near_its_size() {
        let mut plan = chain();
        plan.buffers[1].shape = vec![56];
        assert_eq!(Lent::of(&plan, &[true]).results, [(0, 56)]);
        plan.buffers[1].shape = vec![8];
        assert_eq!(Lent::of(&plan, &[true]).room[2], Room { bytes: 8, input: None });
    }

    #[test]
    fn launches_that_take_turns_share_nothing() {
        let slicings = vec![Slicing { launches: 0..4, blocks: 1 }];
        assert_eq!(Lent::of(&LaunchPlan { slicings, ..chain() }, &[true]).room.len(), 3);
    }
}
