#include "driver/saved_code.h"

#include <link.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>

#include "driver/state.h"
#include "ir/graph_builder.h"
#include "support/fail.h"
#include "support/memory.h"
#include "support/numbers.h"
#include "tenfold/text.h"

// An image is a checksum and then a row of fields, each a 64-bit number or a counted string. The
// first field names the format and the build, so only the build that wrote an image reads the rest.
namespace tenfold {
namespace {

constexpr std::string_view kFormat = "tenfold code 1";

int64_t checksum(std::string_view bytes) {
  return static_cast<int64_t>(
      crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

/// The linker's hash of the library that holds this function, in hexadecimal.
std::string library_hash() {
  std::string hash;
  const auto visit = [](dl_phdr_info* library, size_t /*size*/, void* result) {
    const std::span segments(library->dlpi_phdr, library->dlpi_phnum);
    const uintptr_t here = reinterpret_cast<uintptr_t>(&library_hash) - library->dlpi_addr;
    const auto holds_us = [&](const ElfW(Phdr) & segment) {
      return here - segment.p_vaddr < segment.p_memsz;
    };
    if (std::ranges::none_of(segments, holds_us)) return 0;
    for (const ElfW(Phdr) & segment : segments) {
      const uintptr_t address = library->dlpi_addr + segment.p_vaddr;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as integers.
      const auto* start = reinterpret_cast<const unsigned char*>(address);
      for (size_t at = 0;
           segment.p_type == PT_NOTE && at + sizeof(ElfW(Nhdr)) <= segment.p_memsz;) {
        const auto& note = *reinterpret_cast<const ElfW(Nhdr)*>(start + at);
        const size_t contents = at + sizeof note + round_up(note.n_namesz, 4);
        for (size_t i = 0; note.n_type == NT_GNU_BUILD_ID && i < note.n_descsz; ++i) {
          *static_cast<std::string*>(result) += text("{:02x}", start[contents + i]);
        }
        at = contents + round_up(note.n_descsz, 4);
      }
    }
    return 1;
  };
  dl_iterate_phdr(visit, &hash);
  TENFOLD_ASSERT(!hash.empty());
  return hash;
}

class Writer {
 public:
  void number(int64_t value) { bytes_.append(reinterpret_cast<const char*>(&value), sizeof value); }

  void string(std::string_view value) {
    number(std::ssize(value));
    bytes_ += value;
  }

  std::string finish() const {
    Writer whole;
    whole.number(checksum(bytes_));
    return whole.bytes_ + bytes_;
  }

 private:
  std::string bytes_;
};

class Reader {
 public:
  explicit Reader(std::string_view image) : rest_(image) {
    const int64_t expected = number();
    if (expected != checksum(rest_)) fail_damaged();
  }

  int64_t number() {
    int64_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }

  std::string_view string() { return take(number()); }

 private:
  [[noreturn]] static void fail_damaged() {
    fail(Code::InvalidArgument, {}, "the saved code is damaged, and must be compiled again");
  }

  std::string_view take(size_t count) {
    if (count > rest_.size()) fail_damaged();
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
};

/// All that must be equal for the code to be right here.
std::string describe(const Executable::State& state) {
  std::string description = text("{} {} {} {} -> {}", kFormat, build_id(), state.cpu,
                                 Shape::tuple(state.program.parameter_shapes).to_string(),
                                 state.program.result_shape.to_string());
  description +=
      text(" on {}x{}", state.program.devices.replicas, state.program.devices.partitions);
  for (const Alias& alias : state.aliases)
    description += text(" {}={}", alias.parameter, alias.result);
  return description;
}

/// A host call travels as a program of that one op.
void write_host_call(Writer& writer, const Node& node) {
  GraphBuilder b("call");
  const std::vector<Shape> operands = shapes_of(node.operands);
  const FunctionPtr function = b.finish(b.copy(node, b.parameters(operands)));
  writer.string(to_hlo({"call", function, operands, Shape::tuple(node.shapes)}));
  writer.string(node.location.file ? *node.location.file : "");
  writer.number(node.location.line);
  writer.number(node.location.column);
}

FunctionPtr read_host_call(Reader& reader) {
  const Program program = parse_hlo(reader.string());
  Location location = Location::in_file(std::string(reader.string()));
  location.line = static_cast<int>(reader.number());
  location.column = static_cast<int>(reader.number());
  const Node& call = *program.entry->nodes.back();
  GraphBuilder b("call");
  b.set_location(std::move(location));
  return b.finish(
      b.add(call.op, b.parameters(shapes_of(call.operands)), call.attributes, {}, call.shapes));
}

kernel::Data copy_to_aligned_memory(std::string_view bytes) {
  const std::shared_ptr<std::byte> memory = try_allocate(std::ssize(bytes), Contents::Anything);
  if (!memory)
    fail(Code::ResourceExhausted, {}, "out of memory: a constant needs {} bytes", bytes.size());
  std::memcpy(memory.get(), bytes.data(), bytes.size());
  return {memory, std::ssize(bytes)};
}

}  // namespace

std::string build_id() {
  static const std::string id = [] {
    const backend::Machine host = backend::find_machine();
    return text("{}-{}-{:08x}", library_hash(), host.cpu, checksum(host.features));
  }();
  return id;
}

std::string save_code(const Executable& executable) {
  const Executable::State& state = executable.state();
  const backend::ObjectCode& code = state.code->code();
  Writer writer;
  writer.string(describe(state));
  writer.number(state.threads);
  writer.number(state.workspace_bytes);
  writer.number(std::ssize(state.host_calls));
  for (const auto& call : state.host_calls) write_host_call(writer, *call.node);
  writer.string(code.entry_name);
  writer.number(std::ssize(code.objects));
  for (const std::string& object : code.objects) writer.string(object);
  writer.number(std::ssize(code.data));
  for (const kernel::Data& data : code.data) {
    writer.string(
        {reinterpret_cast<const char*>(data.bytes.get()), static_cast<size_t>(data.size)});
  }
  return writer.finish();
}

Executable load_code(std::string_view image, const Program& program,
                     const CompileOptions& options) {
  auto state = std::make_shared<Executable::State>(program, options);
  Reader reader(image);
  if (reader.string() != describe(*state)) {
    fail(Code::InvalidArgument, {},
         "the saved code is for another build, CPU or program, and must be compiled again");
  }
  state->threads = std::min(state->threads, static_cast<int>(reader.number()));
  state->workspace_bytes = reader.number();
  for (int64_t count = reader.number(); count > 0; --count) {
    const FunctionPtr& function = state->functions.emplace_back(read_host_call(reader));
    state->add_host_call(*function->nodes.back(), options.custom_calls);
  }
  backend::ObjectCode code{.entry_name = std::string(reader.string())};
  for (int64_t count = reader.number(); count > 0; --count)
    code.objects.emplace_back(reader.string());
  for (int64_t count = reader.number(); count > 0; --count)
    code.data.push_back(copy_to_aligned_memory(reader.string()));
  state->code = std::make_unique<backend::LoadedCode>(std::move(code));
  return Executable(std::move(state));
}

}  // namespace tenfold
