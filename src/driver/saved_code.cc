#include "driver/saved_code.h"

#include <link.h>

#include <algorithm>
#include <cstring>

#include "driver/program_digest.h"
#include "driver/saved_image.h"
#include "driver/state.h"
#include "support/fail.h"
#include "support/memory.h"
#include "support/numbers.h"

namespace tenfold {
namespace {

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

/// All that must be equal, within one build, for the code to be right here.
std::string describe(const Executable::State& state) {
  const Program& program = state.program;
  std::string description =
      text("{:016x} on {}x{} {} subnormals={}", digest(*program.entry), program.devices.replicas,
           program.devices.partitions, state.cpu, static_cast<int>(state.subnormals));
  for (const Alias& alias : state.aliases)
    description += text(" {}={}", alias.parameter, alias.result);
  return description;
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
    return text("{}-{}-{:016x}", library_hash(), host.cpu, std::hash<std::string>()(host.features));
  }();
  return id;
}

std::string save_code(const Executable& executable) {
  const Executable::State& state = executable.state();
  const backend::ObjectCode& code = state.code->code();
  const std::string description = describe(state);
  SavedImage image{.description = description,
                   .threads = state.threads,
                   .workspace_bytes = state.workspace_bytes,
                   .entry_name = code.entry_name,
                   .objects = {code.objects.begin(), code.objects.end()}};
  for (const auto& call : state.host_calls)
    image.host_calls.push_back(isolate_host_call(*call.node, call.node->location));
  for (const kernel::Data& data : code.data)
    image.data.emplace_back(reinterpret_cast<const char*>(data.bytes.get()), data.size);
  return seal(encode_image(image), build_id());
}

Executable load_code(std::string_view bytes, const Program& program,
                     const CompileOptions& options) {
  auto state = std::make_shared<Executable::State>(program, options);
  const SavedImage image = decode_image(take_sealed(bytes, build_id()));
  if (image.description != describe(*state)) {
    fail(Code::InvalidArgument, {},
         "the saved code is for another program or other options, and must be compiled again");
  }
  state->threads = std::min(state->threads, image.threads);
  state->workspace_bytes = image.workspace_bytes;
  state->functions = image.host_calls;
  for (const FunctionPtr& call : image.host_calls)
    state->add_host_call(*call->nodes.back(), options.custom_calls);
  backend::ObjectCode code{.objects = {image.objects.begin(), image.objects.end()},
                           .entry_name = std::string(image.entry_name)};
  for (const std::string_view data : image.data) code.data.push_back(copy_to_aligned_memory(data));
  state->code = std::make_unique<backend::LoadedCode>(std::move(code));
  return Executable(std::move(state));
}

}  // namespace tenfold
