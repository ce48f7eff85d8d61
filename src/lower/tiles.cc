#include <algorithm>

#include "ir/element_type.h"
#include "lower/emit/emitters.h"
#include "lower/frame.h"
#include "lower/plan/blocks.h"
#include "lower/tuning.h"
#include "support/numbers.h"

namespace tenfold::lower {
namespace {

class GroupEmitter {
 public:
  GroupEmitter(Frame& frame, const Group& group)
      : frame_(frame),
        bindings_(frame.bindings()),
        builder_(frame.context().builder),
        group_(group) {}

  void emit() {
    for (const Group::Member& member : group_.members) {
      std::vector<std::optional<Storage>>& outputs = lasting_.emplace_back();
      for (Value output : member.stage->outputs) outputs.push_back(place(output, *member.stage));
    }
    const Context& context = frame_.context();
    const Box whole = Box::whole(group_.extents);
    const Stage& first = *group_.members[0].stage;
    const bool is_short =
        group_.work() < tuning::kOutlinedWork && first.cost < tuning::kOutlinedCost;
    if (first.is_tiny || (is_short && !frame_.is_long())) {
      emit_tile(context, whole);
    } else if (group_.tile_count() > 1 && context.host != nullptr) {
      spill_inputs();
      emit_tasks(*context.host);
    } else {
      spill_inputs();
      builder_.outline(name(), [&] {
        for_each_tile(builder_, whole, group_.tile,
                      [&](const Box& tile) { emit_tile(context, tile); });
      });
    }
    for (size_t i = 0; i < lasting_.size(); ++i) {
      for (size_t j = 0; j < lasting_[i].size(); ++j) {
        const std::optional<Storage>& storage = lasting_[i][j];
        if (storage) bindings_.bind(group_.members[i].stage->outputs[j], storage->sealed());
      }
    }
  }

 private:
  /// Nothing for an output that is only ever held a tile at a time.
  std::optional<Storage> place(Value output, const Stage& stage) {
    if (stage.is_tiny) return Storage::in_registers(output.shape());
    if (stage.kind == StageKind::Update) {
      const Value operand = stage.node().operands[output.index];
      return Storage::in(frame_.take_over(operand, output, stage), output.shape());
    }
    if (!frame_.outlives_group(output)) return std::nullopt;
    return Storage::in(frame_.allocate_over_input(output, stage), output.shape());
  }

  /// After the op that does the most work.
  std::string name() const {
    const auto work = [](const Group::Member& member) { return member.stage->work; };
    std::string text =
        to_string(std::ranges::max_element(group_.members, {}, work)->stage->node().op);
    std::ranges::replace(text, '-', '_');
    return text;
  }

  /// Another function takes one pointer more easily than many registers.
  void spill_inputs() {
    for (const Group::Member& member : group_.members) {
      for (const Access& access : member.stage->accesses) {
        const Storage* source = bindings_.find(access.source);
        if (source == nullptr || source->registers.size() < 2) continue;
        Storage both = *source;
        both.pointer = source->spilled(builder_).pointer;
        bindings_.bind(access.source, std::move(both));
      }
    }
  }

  void emit_tasks(Context::Host& host) {
    const kernel::Value scratch_base = host.arena.top();
    const int64_t count = group_.tile_count();
    builder_.parallel_for(
        name(), host.runtime, count, [&](kernel::Value task, kernel::Value worker) {
          WorkerScratch scratch(scratch_base, worker, host.threads);
          const Point numbers =
              unflatten(builder_, Index::of(task, 0, count - 1), group_.tile_counts());
          emit_tile_numbered({builder_, scratch}, numbers, {});
          host.arena.reserve_at_top(scratch.finish(), group_.members[0].stage->node().location);
        });
  }

  /// Extends `tile` axis by axis. A last tile that is shorter than the others has its own code.
  void emit_tile_numbered(const Context& context, const Point& numbers, const Box& tile) {
    const int64_t axis = tile.rank();
    if (axis == std::ssize(numbers)) return emit_tile(context, tile);
    const auto extend = [&](const Index& start, int64_t size) {
      emit_tile_numbered(context, numbers,
                         {joined(tile.start, {start}), joined(tile.dims, {size})});
    };
    const int64_t size = group_.tile[axis];
    const int64_t whole_tiles = group_.extents[axis] / size;
    const kernel::Value number = numbers[axis].emit(builder_);
    builder_.if_else(
        numbers[axis].emit_is_within(builder_, 0, whole_tiles - 1),
        [&] { extend(Index::of(number, 0, whole_tiles - 1) * size, size); },
        [&] { extend(whole_tiles * size, group_.extents[axis] % size); });
  }

  void emit_tile(const Context& context, const Box& tile) {
    for (size_t i = 0; i < group_.members.size(); ++i) {
      const auto& [stage, axes] = group_.members[i];
      const auto part = [&](const Dims& dims) {
        const bool is_reduce = stage->kind == StageKind::Reduce;
        return in_blocks(builder_, *stage, part_of(is_reduce ? stage->space : dims, axes, tile));
      };
      std::vector<Storage> outputs;
      for (size_t j = 0; j < stage->outputs.size(); ++j) {
        const std::optional<Storage>& lasting = lasting_[i][j];
        const Value output = stage->outputs[j];
        if (lasting) {
          outputs.push_back(*lasting);
          continue;
        }
        // A shorter last tile has the buffers of a whole one.
        const Box whole =
            in_blocks(builder_, *stage,
                      part_of(stage->kind == StageKind::Reduce ? stage->space : output.dims(), axes,
                              Box::whole(group_.tile)));
        const int64_t bytes = product(whole.dims) * byte_width(output.type());
        outputs.push_back(Storage::of_box(context.allocator.allocate(bytes, output.node->location),
                                          output.type(), part(output.dims())));
      }
      emit_stage({context, bindings_, *stage, part(stage->space), outputs});
      for (size_t j = 0; j < outputs.size(); ++j) {
        if (stage->is_tiny) lasting_[i][j] = outputs[j];
        bindings_.bind(stage->outputs[j], outputs[j].sealed());
      }
      release_after(i);
    }
  }

  /// What a tile covers of an array, whose `axes` are the group's.
  static Box part_of(const Dims& dims, const Dims& axes, const Box& tile) {
    Box box = Box::whole(dims);
    for (int64_t axis = 0; axis < tile.rank(); ++axis) {
      box.start[axes[axis]] = tile.start[axis];
      box.dims[axes[axis]] = tile.dims[axis];
    }
    return box;
  }

  /// Unbinds the outputs so far that no later member reads.
  void release_after(size_t position) {
    const auto later = std::span(group_.members).subspan(position + 1);
    for (const Group::Member& member : std::span(group_.members).first(position + 1)) {
      for (Value output : member.stage->outputs) {
        const auto reads_it = [&](const Group::Member& reader) {
          return std::ranges::count(reader.stage->accesses, output, &Access::source) > 0;
        };
        if (std::ranges::none_of(later, reads_it)) bindings_.unbind(output);
      }
    }
  }

  Frame& frame_;
  Bindings& bindings_;
  kernel::Builder& builder_;
  const Group& group_;
  /// For each member and output, where it is stored whole.
  std::vector<std::vector<std::optional<Storage>>> lasting_;
};

}  // namespace

void emit_group(Frame& frame, const Group& group) {
  GroupEmitter(frame, group).emit();
}

}  // namespace tenfold::lower
