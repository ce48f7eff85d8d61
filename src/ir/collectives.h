#pragma once

#include <vector>

#include "ir/graph_builder.h"

// Which devices take part in a collective or a transfer.
namespace tenfold {

/// Lists of ids. For collective-permute, send and recv, each is a source and a target.
using Groups = std::vector<Dims>;

/// The value of Attr::Groups, and back.
Dims recorded_groups(const Groups& groups);
Groups listed_groups(const Attributes& attributes);

/// The attributes of a collective among devices that are listed by their numbers.
Attributes among_devices(const Groups& groups, int64_t channel = 0);

bool takes_pairs(Op op);
bool is_host_transfer(const Node& node);

/// The node's groups as numbers of devices. As in StableHLO, it lists devices if it has global ids,
/// and replicas if it has no channel. With a channel, all-gather, all-reduce and reduce-scatter
/// join all partitions of the listed replicas, and the other ops list partitions. No group stands
/// for one with everybody. Throws if the groups do not fit the grid or the shapes.
Groups device_groups(const Node& node, DeviceGrid grid);

/// Throws unless the manual computation is a plain call, as it is without several partitions.
void require_unsplit(const Node& manual_computation, DeviceGrid grid);

/// Throws unless it has from 1 to kMaxDevices devices.
DeviceGrid checked_grid(int64_t replicas, int64_t partitions, const Location& location = {});

/// The number of the device that runs the program, as a u32[].
Value device_number(GraphBuilder& b, DeviceGrid grid);

/// Cuts `x` into `count` pieces along one axis, and joins those that arrive along another.
Value split_and_join(GraphBuilder& b, Value x, int64_t split_axis, int64_t join_axis, int64_t count,
                     Attributes participants);

}  // namespace tenfold
