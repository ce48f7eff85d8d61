#include "driver/saved_image.h"

#include <zlib.h>

#include <climits>
#include <cstring>
#include <utility>

#include "ir/graph_builder.h"
#include "support/fail.h"
#include "tenfold/text.h"

// After the mark, all is a row of fields, each a 64-bit number or a counted string.
namespace tenfold {
namespace {

constexpr std::string_view kMark = "tenfold code";
constexpr int64_t kFormatVersion = 2;

[[noreturn]] void refuse(std::string_view reason) {
  fail(Code::InvalidArgument, {}, "the saved code is {}, and must be compiled again", reason);
}

int64_t checksum(std::string_view bytes) {
  return static_cast<int64_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

void append_number(std::string& bytes, int64_t value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void append_string(std::string& bytes, std::string_view value) {
  append_number(bytes, std::ssize(value));
  bytes += value;
}

void append_strings(std::string& bytes, const std::vector<std::string_view>& values) {
  append_number(bytes, std::ssize(values));
  for (const std::string_view value : values) append_string(bytes, value);
}

std::string_view take_bytes(std::string_view& rest, size_t count) {
  if (count > rest.size()) refuse("damaged");
  return std::exchange(rest, rest.substr(count)).substr(0, count);
}

int64_t take_number(std::string_view& rest, int64_t least = 0, int64_t most = INT64_MAX) {
  int64_t value = 0;
  std::memcpy(&value, take_bytes(rest, sizeof value).data(), sizeof value);
  if (value < least || value > most) refuse("damaged");
  return value;
}

int take_int(std::string_view& rest, int least) {
  return static_cast<int>(take_number(rest, least, INT_MAX));
}

std::string_view take_string(std::string_view& rest) {
  return take_bytes(rest, take_number(rest));
}

std::vector<std::string_view> take_strings(std::string_view& rest) {
  std::vector<std::string_view> values;
  for (int64_t count = take_number(rest); count > 0; --count) values.push_back(take_string(rest));
  return values;
}

/// A host call travels as HLO text.
void append_host_call(std::string& bytes, const FunctionPtr& function) {
  const Node& call = *function->nodes.back();
  append_string(bytes,
                to_hlo({"call", function, shapes_of(call.operands), Shape::tuple(call.shapes)}));
  append_string(bytes, call.location.file ? *call.location.file : "");
  append_number(bytes, call.location.line);
  append_number(bytes, call.location.column);
}

FunctionPtr take_host_call(std::string_view& rest) {
  const Program program = parse_hlo(take_string(rest));
  Location location = Location::in_file(std::string(take_string(rest)));
  location.line = take_int(rest, INT_MIN);
  location.column = take_int(rest, INT_MIN);
  const auto& nodes = program.entry->nodes;
  if (nodes.empty() || nodes.back()->op == Op::Parameter) refuse("damaged");
  return isolate_host_call(*nodes.back(), location);
}

}  // namespace

std::string seal(std::string_view content, std::string_view build) {
  std::string bytes(kMark);
  append_number(bytes, kFormatVersion);
  append_string(bytes, build);
  append_number(bytes, checksum(content));
  append_string(bytes, content);
  return bytes;
}

std::string_view take_sealed(std::string_view& rest, std::string_view build) {
  if (!rest.starts_with(kMark)) refuse("damaged or not Tenfold's");
  rest.remove_prefix(kMark.size());
  if (const int64_t version = take_number(rest); version != kFormatVersion) {
    refuse(text("in format {}, not {}", version, kFormatVersion));
  }
  if (take_string(rest) != build) refuse(text("for another build or CPU than {}", build));
  const int64_t expected = take_number(rest);
  const std::string_view content = take_string(rest);
  if (checksum(content) != expected) refuse("damaged");
  return content;
}

FunctionPtr isolate_host_call(const Node& call, const Location& location) {
  GraphBuilder b("call");
  b.set_location(location);
  const std::vector<Value> operands = b.parameters(shapes_of(call.operands));
  return b.finish(b.add(call.op, operands, call.attributes, {}, call.shapes));
}

std::string encode_image(const SavedImage& image) {
  std::string bytes;
  append_string(bytes, image.description);
  append_number(bytes, image.threads);
  append_number(bytes, image.workspace_bytes);
  append_number(bytes, std::ssize(image.host_calls));
  for (const FunctionPtr& call : image.host_calls) append_host_call(bytes, call);
  append_string(bytes, image.entry_name);
  append_strings(bytes, image.objects);
  append_strings(bytes, image.data);
  return bytes;
}

SavedImage decode_image(std::string_view bytes) {
  SavedImage image;
  image.description = take_string(bytes);
  image.threads = take_int(bytes, 1);
  image.workspace_bytes = take_number(bytes);
  for (int64_t count = take_number(bytes); count > 0; --count)
    image.host_calls.push_back(take_host_call(bytes));
  image.entry_name = take_string(bytes);
  image.objects = take_strings(bytes);
  image.data = take_strings(bytes);
  if (!bytes.empty()) refuse("damaged");
  return image;
}

}  // namespace tenfold
