#include "plan/group.h"

#include <algorithm>
#include <map>
#include <optional>

#include "ir/fusion.h"
#include "ir/op_info.h"
#include "plan/order.h"
#include "plan/roots.h"
#include "plan/tile_size.h"
#include "plan/tuning.h"
#include "support/numbers.h"

namespace tenfold::plan {
namespace {

Group group_of(const Stage& stage, const Target& target) {
  Group group{{{&stage, stage.parallel_axes}}, pick(stage.space, stage.parallel_axes)};
  group.tile = choose_tile(group, target);
  return group;
}

bool can_share_tiles(const Stage& stage) {
  return !stage.parallel_axes.empty() && !stage.is_update() && !has_effects(stage.node());
}

/// An access by a member of one group to a member of another.
struct Link {
  const Group::Member* consumer;
  const Access* access;
  const Group::Member* producer;

  /// Whether tiles can cut the producer's axis and the consumer's alike. A split-K GEMM is cut only
  /// between its blocks, where that adds no packing.
  bool lines_up(int64_t from, int64_t to) const {
    const Stage& reader = *consumer->stage;
    const bool repacks =
        reader.algorithm == Algorithm::Gemm && to > 0 && reader.block_length(0) > 1;
    return access->axes[to] == from && producer->stage->block_length(from) == 1 && !repacks;
  }
};

std::vector<Link> links_between(const Group& producers, const Group& consumers) {
  std::vector<Link> links;
  for (const Group::Member& consumer : consumers.members) {
    for (const Access& access : consumer.stage->accesses) {
      if (const Group::Member* producer = producers.writer_of(access.source))
        links.push_back({&consumer, &access, producer});
    }
  }
  return links;
}

bool holds_whole_blocks(const Group& group) {
  for (const auto& [stage, axes] : group.members) {
    for (size_t axis = 0; axis < axes.size(); ++axis) {
      if (group.tile[axis] % stage->block_length(axes[axis]) != 0) return false;
    }
  }
  return true;
}

/// One group on the axes along which the consumers read only their own tile, if that pays.
std::optional<Group> merge(const Group& producers, const Group& consumers, const Target& target) {
  if (producers.members.size() + consumers.members.size() > tuning::kMaxGroupStages) return {};
  const std::vector<Link> links = links_between(producers, consumers);
  Dims producer_axes;
  Dims consumer_axes;
  for (int64_t from = 0; from < std::ssize(producers.extents); ++from) {
    for (int64_t to = 0; to < std::ssize(consumers.extents); ++to) {
      const auto lines_up = [&](const Link& link) {
        return link.lines_up(link.producer->axes[from], link.consumer->axes[to]);
      };
      if (!std::ranges::all_of(links, lines_up)) continue;
      producer_axes.push_back(from);
      consumer_axes.push_back(to);
    }
  }
  if (producer_axes.empty()) return {};

  Group merged{.extents = pick(producers.extents, producer_axes)};
  for (const Group::Member& member : producers.members) {
    merged.members.push_back({member.stage, pick(member.axes, producer_axes)});
  }
  for (const Group::Member& member : consumers.members) {
    merged.members.push_back({member.stage, pick(member.axes, consumer_axes)});
  }
  merged.tile = choose_tile(merged, target);
  if (!holds_whole_blocks(merged)) return {};

  const int64_t tasks_apart = std::max(producers.tile_count(), consumers.tile_count());
  const int64_t bytes = links[0].access->source.shape().byte_size();
  const double saved = static_cast<double>(bytes) *
                       (bytes > target.last_cache_bytes ? target.memory_work : target.spill_work);
  const double added = packing_work(merged, merged.tile) - packing_work(producers, producers.tile) -
                       packing_work(consumers, consumers.tile);
  if (merged.tile_count() < std::min(tasks_apart, tuning::kGemmTasks) || added > saved ||
      !fits_in_cache(merged, target)) {
    return {};
  }
  return merged;
}

/// Lets each stage absorb the groups that it reads from, where that closes no cycle.
class Grouper {
 public:
  Grouper(const Function& function, const Target& target)
      : target_(target), group_by_node_(function.nodes.size(), -1) {}

  void add(const Stage& stage) {
    std::vector<int64_t> sources;
    for (const Node* node : stage.prerequisites()) {
      const int64_t source = group_by_node_[node->id];
      if (source >= 0) sources.push_back(source);
    }
    std::ranges::sort(sources, std::greater(),
                      [&](int64_t i) { return std::pair(entries_[i].level, i); });
    sources.erase(std::ranges::unique(sources).begin(), sources.end());

    Entry entry{group_of(stage, target_)};
    for (int64_t source : sources) {
      Entry& producer = entries_[source];
      // Merging closes a cycle if another source waits for this one. None waits for the highest.
      const bool is_highest = source == sources[0] &&
                              (sources.size() == 1 || entries_[sources[1]].level < producer.level);
      std::optional<Group> merged;
      if ((is_highest || !producer.is_awaited) && can_share_tiles(stage) &&
          can_share_tiles(*producer.group.members[0].stage)) {
        merged = merge(producer.group, entry.group, target_);
      }
      entry.level = std::max(entry.level, producer.level + (merged ? 0 : 1));
      if (merged) {
        entry.group = std::move(*merged);
        entry.is_awaited = entry.is_awaited || producer.is_awaited;
        producer.group = {};
      }
      producer.is_awaited = true;
    }
    for (const Group::Member& member : entry.group.members) {
      for (const Node* node : member.stage->nodes) group_by_node_[node->id] = std::ssize(entries_);
    }
    entries_.push_back(std::move(entry));
  }

  /// Stages that ended up with a single tile gain nothing from their group, and leave it.
  std::vector<Group> finish() {
    std::vector<Group> groups;
    for (Entry& entry : entries_) {
      if (entry.group.tile_count() > 1) {
        groups.push_back(std::move(entry.group));
        continue;
      }
      for (const Group::Member& member : entry.group.members) groups.push_back({{{member.stage}}});
    }
    return groups;
  }

 private:
  struct Entry {
    Group group;
    /// Above the levels of all groups that it waits for.
    int level = 0;
    /// Whether another group waits for it.
    bool is_awaited = false;
  };
  const Target& target_;
  std::vector<Entry> entries_;
  std::vector<int64_t> group_by_node_;
};

/// Prerequisites come first. An update waits for the other readers of what it overwrites where it
/// can, which saves it a copy.
std::vector<Predecessors> find_predecessors(const Function& function,
                                            const std::vector<Group>& groups) {
  std::vector<int64_t> group_by_node(function.nodes.size(), -1);
  std::map<std::pair<int, int>, size_t> overwriters;
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const Group::Member& member : groups[i].members) {
      for (const Node* node : member.stage->nodes)
        group_by_node[node->id] = static_cast<int64_t>(i);
      for (Value target : overwritten_arrays(member.stage->node())) {
        if (target.shape().element_count() > kTinyElements) {
          overwriters[{target.node->id, target.index}] = i;
        }
      }
    }
  }
  std::vector<Predecessors> predecessors(groups.size());
  for (size_t i = 0; i < groups.size(); ++i) {
    for (const Group::Member& member : groups[i].members) {
      for (const Node* node : member.stage->prerequisites()) {
        const int64_t earlier = group_by_node[node->id];
        if (earlier >= 0 && earlier != i) predecessors[i].required.push_back(earlier);
      }
      for (const Access& access : member.stage->accesses) {
        const auto update = overwriters.find({access.source.node->id, access.source.index});
        if (update != overwriters.end() && update->second != i) {
          predecessors[update->second].preferred.push_back(i);
        }
      }
    }
  }
  return predecessors;
}

}  // namespace

Dims Group::tile_counts() const {
  Dims counts;
  for (size_t axis = 0; axis < tile.size(); ++axis)
    counts.push_back(ceil_div(extents[axis], tile[axis]));
  return counts;
}

int64_t Group::tile_count() const {
  return product(tile_counts());
}

double Group::work() const {
  double total = 0;
  for (const Member& member : members) total += member.stage->work;
  return total;
}

const Stage& Group::main_stage() const {
  const auto work = [](const Member& member) { return member.stage->work; };
  return *std::ranges::max_element(members, {}, work)->stage;
}

const Group::Member* Group::writer_of(Value value) const {
  const auto writes = [&](const Member& member) {
    return std::ranges::count(member.stage->outputs, value) > 0;
  };
  const auto writer = std::ranges::find_if(members, writes);
  return writer == members.end() ? nullptr : &*writer;
}

int64_t Group::Member::tile_bytes(Value output, const Dims& tile) const {
  int64_t bytes = output.shape().byte_size();
  for (size_t i = 0; i < tile.size(); ++i)
    bytes = bytes / output.dims()[axes[i]] * (tile[i] / stage->block_length(axes[i]));
  return bytes;
}

std::vector<Group> plan_groups(const Function& function, const std::vector<Stage>& stages,
                               const Target& target) {
  Grouper grouper(function, target);
  for (const Stage& stage : stages) grouper.add(stage);
  std::vector<Group> groups = grouper.finish();
  share_streams(groups, target);
  std::vector<Group> ordered;
  for (size_t i : topological_order(find_predecessors(function, groups))) {
    ordered.push_back(std::move(groups[i]));
  }
  return ordered;
}

}  // namespace tenfold::plan
