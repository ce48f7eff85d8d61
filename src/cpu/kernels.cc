// A kernel's tiles, and the function or the tasks that run them.

#include <algorithm>

#include "cpu/emit/emitters.h"
#include "cpu/frame.h"
#include "support/numbers.h"

namespace tenfold::cpu {
namespace {

/// Runs a scalar region's procedure above all that its caller has in use.
Elements call_scalar_region(Emission& emission, Arena& caller, const Location& user,
                            const Function& region, const Elements& scalars) {
  const plan::Procedure& procedure = emission.plan.procedure_of(region);
  std::vector<Storage> arguments;
  for (size_t i = 0; i < scalars.size(); ++i)
    arguments.push_back(Storage::of_scalar(region.parameters[i].type(), scalars[i]));
  Arena workspace(caller.at(caller.top()));
  workspace.reserve(0, procedure.memory.workspace_bytes, user);
  Elements results;
  for (const Storage& result :
       emit_block({emission, procedure, workspace}, procedure.body, arguments))
    results.push_back(result.registers[0]);
  caller.reserve(caller.top(), workspace.peak_bytes(), user);
  return results;
}

std::string function_name(const Node& node) {
  std::string name = to_string(node.op);
  std::ranges::replace(name, '-', '_');
  return name;
}

class KernelEmitter {
 public:
  KernelEmitter(const Frame& frame, Bindings& bindings, const plan::Kernel& kernel, int64_t time)
      : frame_(frame),
        bindings_(bindings),
        builder_(frame.emission.builder),
        kernel_(kernel),
        group_(kernel.group),
        time_(time) {}

  void emit() {
    for (size_t i = 0; i < group_.members.size(); ++i) {
      std::vector<Storage>& outputs = outputs_.emplace_back();
      for (const plan::Placement& placement : kernel_.outputs[i])
        outputs.push_back(
            whole_storage(group_.members[i].stage->outputs[outputs.size()], placement));
    }
    launch();
    for (size_t i = 0; i < outputs_.size(); ++i) {
      for (size_t j = 0; j < outputs_[i].size(); ++j) {
        if (!kernel_.outputs[i][j].is_tile)
          bindings_.bind(group_.members[i].stage->outputs[j], outputs_[i][j].sealed());
      }
    }
  }

 private:
  Storage whole_storage(Value output, const plan::Placement& placement) const {
    if (placement.is_tile) return {};
    if (placement.buffer == plan::kNoBuffer) return Storage::in_registers(output.shape());
    return {output.type(), output.dims(), placement.layout.strides(output.dims()), 0,
            frame_.address(placement.buffer)};
  }

  void launch() {
    const Box whole = Box::whole(group_.extents);
    if (kernel_.launch == plan::Launch::Inline) return emit_tile(frame_.workspace, whole);
    for (const plan::Group::Member& member : group_.members) {
      for (const plan::Access& access : member.stage->accesses)
        spill(builder_, bindings_, access.source);
    }
    const Node& main = group_.main_stage().node();
    if (kernel_.launch == plan::Launch::Parallel) {
      return emit_tasks(
          frame_, time_, main, group_.tile_count(), [&](const Index& task, Arena& arena) {
            emit_tile_numbered(arena, unflatten(builder_, task, group_.tile_counts()), {});
          });
    }
    builder_.outline(function_name(main), [&] {
      for_each_tile(builder_, whole, group_.tile,
                    [&](const Box& tile) { emit_tile(frame_.workspace, tile); });
    });
  }

  /// Extends `tile` axis by axis. A last tile that is shorter than the others has its own code.
  void emit_tile_numbered(Arena& arena, const Point& numbers, const Box& tile) {
    const int64_t axis = tile.rank();
    if (axis == std::ssize(numbers)) return emit_tile(arena, tile);
    const auto extend = [&](const Index& start, int64_t size) {
      emit_tile_numbered(arena, numbers, {joined(tile.start, {start}), joined(tile.dims, {size})});
    };
    const int64_t size = group_.tile[axis];
    const int64_t whole_tiles = group_.extents[axis] / size;
    const kernel::Value number = numbers[axis].emit(builder_);
    builder_.if_else(
        numbers[axis].emit_is_within(builder_, 0, whole_tiles - 1),
        [&] { extend(Index::of(number, 0, whole_tiles - 1) * size, size); },
        [&] { extend(whole_tiles * size, group_.extents[axis] % size); });
  }

  void emit_tile(Arena& arena, const Box& tile) {
    for (size_t i = 0; i < group_.members.size(); ++i) emit_member(arena, i, tile);
    // The code of the next tile must compute them afresh.
    for (const plan::Group::Member& member : group_.members) {
      for (Value output : member.stage->outputs) bindings_.unbind(output);
    }
  }

  void emit_member(Arena& arena, size_t position, const Box& tile) {
    const plan::Group::Member& member = group_.members[position];
    const plan::Stage& stage = *member.stage;
    const plan::BufferPlan::Vacancy& vacancy = frame_.procedure.memory.vacancies[time_ + position];
    arena.begin(kernel_.launch == plan::Launch::Parallel ? vacancy.worker : vacancy.workspace);

    std::vector<Storage>& outputs = outputs_[position];
    for (size_t i = 0; i < outputs.size(); ++i) {
      const plan::Placement& placement = kernel_.outputs[position][i];
      if (!placement.is_tile) continue;
      const Value output = stage.outputs[i];
      const Box box = part_of(output.dims(), member, tile);
      const Dims strides = placement.layout.strides(box.dims);
      outputs[i] = {output.type(), box.dims, strides, flatten(box.start, strides),
                    arena.at(frame_.procedure.memory.buffers[placement.buffer].offset)};
    }
    const auto call = [&](const Function& region, const Elements& scalars) {
      return call_scalar_region(frame_.emission, arena, stage.node().location, region, scalars);
    };
    const Box box =
        part_of(stage.sums_terms() ? stage.node().shape().dims() : stage.space, member, tile);
    emit_stage({{builder_, call}, bindings_, stage, box, outputs, arena, frame_});
    for (size_t i = 0; i < outputs.size(); ++i)
      bindings_.bind(stage.outputs[i], outputs[i].sealed());
  }

  /// What a tile covers of one of a member's arrays.
  Box part_of(const Dims& dims, const plan::Group::Member& member, const Box& tile) const {
    Box box = Box::whole(dims);
    for (int64_t i = 0; i < tile.rank(); ++i) {
      const int64_t axis = member.axes[i];
      const int64_t block = member.stage->block_length(axis);
      box.start[axis] = block == 1 ? tile.start[i] : divide(builder_, tile.start[i], block).first;
      box.dims[axis] = tile.dims[i] / block;
    }
    return box;
  }

  const Frame& frame_;
  Bindings& bindings_;
  kernel::Builder& builder_;
  const plan::Kernel& kernel_;
  const plan::Group& group_;
  int64_t time_;
  /// For each member and output, where it goes.
  std::vector<std::vector<Storage>> outputs_;
};

}  // namespace

void spill(kernel::Builder& builder, Bindings& bindings, Value value) {
  const Storage* source = bindings.find(value);
  if (source == nullptr || source->registers.size() < 2) return;
  Storage both = *source;
  both.pointer = source->spilled(builder).pointer;
  bindings.bind(value, std::move(both));
}

void emit_tasks(const Frame& frame, int64_t time, const Node& node, int64_t count,
                FunctionRef<void(const Index&, Arena&)> body) {
  const int64_t top = frame.procedure.memory.vacancies[time].workspace.top();
  const kernel::Value base = frame.workspace.at(top);
  const int64_t threads = frame.procedure.target.threads;
  frame.emission.builder.parallel_for(
      function_name(node), frame.runtime, count, [&](kernel::Value task, kernel::Value worker) {
        // With fewer tasks than threads, an arena for each task is less memory.
        WorkerArenas arenas(base, count < threads ? task : worker, std::min(count, threads));
        body(Index::of(task, 0, count - 1), arenas.own());
        frame.workspace.reserve(top, arenas.finish(), node.location);
      });
}

void emit_kernel(const Frame& frame, Bindings& bindings, const plan::Kernel& kernel, int64_t time) {
  KernelEmitter(frame, bindings, kernel, time).emit();
}

}  // namespace tenfold::cpu
