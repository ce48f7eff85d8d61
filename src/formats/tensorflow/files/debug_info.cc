#include "formats/tensorflow/files/debug_info.h"

#include <algorithm>
#include <unordered_map>

#include "formats/tensorflow/files/messages.h"

namespace tenfold::tensorflow {
namespace {

bool is_framework_file(std::string_view path) {
  constexpr std::string_view kMarks[] = {
      "/tensorflow/python/", "/tensorflow/core/",   "-packages/keras/", "/keras/src/",
      "/tf_keras/",          "/tenfold/tensorflow", "/tenfold/_",       "/__autograph_generated",
      "<embedded",
  };
  std::string rooted = "/" + std::string(path);
  std::ranges::replace(rooted, '\\', '/');
  return std::ranges::any_of(
      kMarks, [&](std::string_view mark) { return rooted.find(mark) != rooted.npos; });
}

/// Wherever it gives a location, one without a file stands for none of the user's.
class StackTable {
 public:
  explicit StackTable(const Message& info) {
    for (const std::string_view path : info.strings(DebugInfoField::kFile)) {
      files_.push_back(is_framework_file(path) ? Location() : Location::in_file(std::string(path)));
    }
    for (const Message& entry : info.messages(DebugInfoField::kFramesById)) {
      frames_[entry.integer(kKey)] = frame_location(entry.message(kValue));
    }
    std::unordered_map<int64_t, Location> traces;
    for (const Message& entry : info.messages(DebugInfoField::kTracesById)) {
      traces[entry.integer(kKey)] = trace_location(entry.message(kValue));
    }
    for (const Message& entry : info.messages(DebugInfoField::kNameToTraceId)) {
      by_key_[entry.bytes(kKey)] = traces[entry.integer(kValue)];
    }
    for (const Message& entry : info.messages(DebugInfoField::kTraces)) {
      by_key_[entry.bytes(kKey)] = trace_location(entry.message(kValue));
    }
  }

  /// `function` is empty for the main graph, whose keys may lack the "@".
  void locate(NodeDef& node, const std::string& function) const {
    auto found = by_key_.find(node.name + "@" + function);
    if (found == by_key_.end() && function.empty()) found = by_key_.find(node.name);
    if (found != by_key_.end() && found->second.file) node.location = found->second;
  }

 private:
  Location frame_location(const Message& frame) const {
    const auto index = static_cast<size_t>(frame.integer(FrameField::kFileIndex));
    Location location = index < files_.size() ? files_[index] : Location();
    location.line = static_cast<int>(frame.integer(FrameField::kLine));
    return location;
  }

  /// The frames go from the outermost to the innermost.
  Location trace_location(const Message& trace) const {
    Location innermost;
    for (const int64_t id : trace.integers(TraceField::kFrameId, WireType::Fixed64)) {
      const auto frame = frames_.find(id);
      if (frame != frames_.end() && frame->second.file) innermost = frame->second;
    }
    for (const Message& frame : trace.messages(TraceField::kFrame)) {
      if (Location location = frame_location(frame); location.file) innermost = std::move(location);
    }
    return innermost;
  }

  std::vector<Location> files_;
  std::unordered_map<int64_t, Location> frames_;
  std::unordered_map<std::string_view, Location> by_key_;
};

}  // namespace

void apply_debug_info(std::string_view bytes, GraphDef& graph) {
  if (bytes.empty()) return;
  const StackTable stacks{Message(bytes)};
  for (NodeDef& node : graph.nodes) stacks.locate(node, "");
  for (auto& [name, function] : graph.functions) {
    for (NodeDef& node : function.nodes) stacks.locate(node, name);
  }
}

}  // namespace tenfold::tensorflow
