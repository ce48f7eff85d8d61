// The tiles of an ensemble. Each runs a whole procedure, and then copies its members out.

#include <algorithm>

#include "cpu/emit/lines.h"
#include "cpu/frame.h"
#include "ir/element_type.h"
#include "support/numbers.h"

namespace tenfold::cpu {
namespace {

class EnsembleEmitter {
 public:
  EnsembleEmitter(const Frame& frame, Bindings& bindings, const plan::Tiles& tiles)
      : frame_(frame),
        builder_(frame.emission.builder),
        node_(tiles.stage->node()),
        procedure_(*tiles.tile),
        members_(node_.attributes.integer(Attr::Count)),
        size_(node_.attributes.integer(Attr::TileSize)) {
    for (Value operand : node_.operands) {
      spill(builder_, bindings, operand);
      operands_.push_back(bindings.at(operand));
    }
    for (Value result : tiles.stage->outputs)
      results_.push_back(Storage::at(frame.address(tiles.results[result.index]), result.shape()));
  }

  int64_t tile_count() const { return ceil_div(members_, size_); }
  const Storage& result(int index) const { return results_[index]; }

  void emit_tile(const Index& number, Arena& arena) const {
    const Index start = clamp(builder_, number * size_, 0, members_ - size_);
    arena.reserve(0, procedure_.memory.workspace_bytes, node_.location);
    const Frame frame{frame_.emission, procedure_, arena, frame_.runtime};
    const Storage first = Storage::of_scalar(ElementType::S64, {start.emit(builder_)});
    std::vector<Storage> parts = emit_block(frame, procedure_.body, joined({first}, operands_));
    for (size_t i = 0; i < parts.size(); ++i) {
      const plan::BufferId buffer = procedure_.body.destinations[i];
      if (buffer == plan::kNoBuffer) {
        parts[i] =
            Storage::at(parts[i].spilled(builder_).pointer, Shape(parts[i].type, parts[i].dims));
      } else {
        parts[i] = Storage::at(frame.address(buffer), Shape(parts[i].type, parts[i].dims)).sealed();
      }
    }
    for (size_t i = 0; i < parts.size(); ++i) {
      if (node_.attributes.list(Attr::Dimensions)[i] >= 0) continue;
      builder_.if_then(number.emit_is_within(builder_, 0, 0),
                       [&] { copy_array(builder_, parts[i], results_[i].pointer); });
    }
    builder_.if_else(
        number.emit_is_within(builder_, 0, members_ / size_ - 1),
        [&] { copy_out(parts, start, 0); },
        [&] {
          if (members_ % size_ != 0) copy_out(parts, members_ - size_, size_ - members_ % size_);
        });
  }

 private:
  /// The first `skipped` members belong to the tile before.
  void copy_out(std::span<const Storage> parts, const Index& start, int64_t skipped) const {
    for (size_t i = 0; i < parts.size(); ++i) {
      Storage result = results_[i];
      const int64_t axis = node_.attributes.list(Attr::Dimensions)[i];
      Box box = Box::whole(result.dims);
      if (axis < 0 || product(box.dims) == 0) continue;
      box.start[axis] = start + skipped;
      box.dims[axis] = size_ - skipped;
      const int lanes = lanes_for(builder_, byte_width(real_type(result.type)));
      for_each_vector(builder_, box, lanes, 1, [&](const Point& point) {
        Point source = point;
        source.erase(source.begin() + axis);
        source.push_back(point[axis] - start);
        result.write(builder_, point, parts[i].read(builder_, source));
      });
    }
  }

  const Frame& frame_;
  kernel::Builder& builder_;
  const Node& node_;
  const plan::Procedure& procedure_;
  int64_t members_;
  /// Of a tile.
  int64_t size_;
  std::vector<Storage> operands_;
  std::vector<Storage> results_;
};

}  // namespace

void emit_tiles(const Frame& frame, Bindings& bindings, const plan::Tiles& tiles, int64_t time) {
  const EnsembleEmitter emitter(frame, bindings, tiles);
  const Node& node = tiles.stage->node();
  if (tiles.launch == plan::Launch::Parallel) {
    emit_tasks(frame, time, node, emitter.tile_count(),
               [&](const Index& number, Arena& arena) { emitter.emit_tile(number, arena); });
  } else {
    const int64_t top = frame.procedure.memory.vacancies[time].workspace.top();
    Arena arena(frame.workspace.at(top));
    for_each_index(frame.emission.builder, 0, emitter.tile_count(),
                   [&](const Index& number) { emitter.emit_tile(number, arena); });
    frame.workspace.reserve(top, arena.peak_bytes(), node.location);
  }
  for (Value result : tiles.stage->outputs)
    bindings.bind(result, emitter.result(result.index).sealed());
}

}  // namespace tenfold::cpu
