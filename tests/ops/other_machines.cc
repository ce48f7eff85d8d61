#include "ops/other_machines.h"

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <stdexcept>

#include "cpu/lower.h"
#include "driver/state.h"
#include "llvm/translate.h"
#include "passes/pipeline.h"
#include "support/fail.h"
#include "support/file.h"
#include "support/numbers.h"
#include "support/targets.h"

namespace tenfold::test {
namespace {

constexpr int64_t kAlignment = 64;

constexpr std::string_view kBochsSettings = R"(
cpu: model=corei7_skylake_x, reset_on_triple_fault=0
megs: 64
romimage: file=rom
vgaromimage: file=$BXSHARE/VGABIOS-lgpl-latest
optramimage1: file=image, address=0x100000
display_library: term
sound: driver=dummy
speaker: enabled=0
magic_break: enabled=1
panic: action=fatal
)";

// Bochs 3 needs a flag that Bochs 2 refuses. The status is not 0 even when all went well.
constexpr std::string_view kRunBochs = R"(
flag=$(bochs --help 2>&1 | grep -o -e -debugger)
TERM=vt100 timeout 60 bochs -q $flag -f settings -rc commands < /dev/null > log 2>&1
test -f output || { tail log; false; }
)";

struct Compiled {
  backend::ObjectCode code;
  int64_t workspace_bytes;
};

/// Plans for one thread of `target`, and writes the instructions of `machine`.
Compiled compile_for(const Program& program, const kernel::Target& target,
                     const backend::Machine& machine) {
  const FunctionPtr entry =
      passes::run_pipeline(program.entry, {.fuse_multiply_add = target.features.fma});
  const cpu::Lowered lowered = cpu::lower(*entry, target, 1);
  return {backend::compile_objects(lowered.module, machine), lowered.workspace_bytes};
}

/// A temporary folder.
class Folder {
 public:
  Folder() : path_(std::filesystem::temp_directory_path() / "tenfold-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot make " + path_);
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  void write(const std::string& name, std::string_view bytes) const {
    write_file(path_ + "/" + name, bytes);
  }
  std::string read(const std::string& name) const { return read_file(path_ + "/" + name); }

  void run(const std::string& command) const {
    // The path reaches the shell as a variable, so it needs no quoting.
    setenv("TENFOLD_TEST_FOLDER", path_.c_str(), 1);
    if (std::system(("cd \"$TENFOLD_TEST_FOLDER\" && " + command).c_str()) == 0) return;
    throw std::runtime_error("failed (`tools/setup test` installs the tools): " + command);
  }

 private:
  std::string path_;
};

/// Assembly that defines `symbol` as a copy of the bytes.
std::string embed(const Folder& folder, const std::string& symbol, const std::byte* bytes,
                  int64_t size) {
  folder.write(symbol, {reinterpret_cast<const char*>(bytes), static_cast<size_t>(size)});
  return text(".balign 64\n.globl \"{0}\"\n\"{0}\": .incbin \"{0}\"\n", symbol);
}

/// The assembly that a start file needs before it: the constants, `run_program`, the tables
/// `arguments` and `results`, the results' memory from `output` to `output_end`, and `workspace`.
std::string describe_run(const Folder& folder, const Program& program, const Compiled& compiled,
                         std::span<const Literal> arguments) {
  std::string data = text(".data\n.set run_program, \"{}\"\n", compiled.code.entry_name);
  for (int64_t i = 0; i < std::ssize(compiled.code.data); ++i) {
    const kernel::Data& constant = compiled.code.data[i];
    data += embed(folder, backend::data_symbol(i), constant.bytes.get(), constant.size);
  }
  std::string tables = ".balign 8\narguments:\n";
  int count = 0;
  for (const Literal& leaf : Literal::tuple({arguments.begin(), arguments.end()}).leaves()) {
    const std::string symbol = text("argument{}", count++);
    data += embed(folder, symbol, leaf.bytes(), leaf.shape().byte_size());
    tables += text(".quad {}\n", symbol);
  }
  tables += "results:\n";
  int64_t offset = 0;
  for (const Shape& leaf : program.result_shape.leaves()) {
    tables += text(".quad output + {}\n", offset);
    offset += round_up(leaf.byte_size(), kAlignment);
  }
  return data + tables +
         text(".bss\n.balign 64\noutput: .skip {}\noutput_end:\nworkspace: .skip {}\n", offset,
              compiled.workspace_bytes);
}

Literal parse_output(const Shape& shape, const std::string& output) {
  std::vector<Literal> leaves;
  int64_t offset = 0;
  for (const Shape& leaf : shape.leaves()) {
    const int64_t size = leaf.byte_size();
    if (offset + size > std::ssize(output)) throw std::runtime_error("the output is cut short");
    Literal& array = leaves.emplace_back(leaf);
    if (size > 0) std::memcpy(array.mutable_bytes(), output.data() + offset, size);
    offset += round_up(size, kAlignment);
  }
  return Literal::from_leaves(shape, leaves);
}

/// Makes the executable file `program` from the machine's objects and a start file of this folder.
void link(const Folder& folder, const Program& program, std::span<const Literal> arguments,
          const backend::Machine& machine, const std::string& start, const std::string& flags) {
  const Compiled compiled = compile_for(program, machine.target, machine);
  for (size_t i = 0; i < compiled.code.objects.size(); ++i) {
    folder.write(text("code{}.o", i), compiled.code.objects[i]);
  }
  folder.write("start.s", describe_run(folder, program, compiled, arguments) +
                              read_file(TENFOLD_TESTS_DIR "/ops/" + start));
  folder.run(text("llvm-mc-19 -triple={} -filetype=obj start.s -o start.o", machine.triple));
  folder.run(text("mold --no-fork --no-threads -static {} *.o -o program", flags));
}

}  // namespace

Literal run_on_aarch64(const Program& program, std::span<const Literal> arguments) {
  const Folder folder;
  const backend::Machine machine = backend::find_machine("neoverse-n1", "aarch64-linux-gnu");
  link(folder, program, arguments, machine, "aarch64_start.s", "-m aarch64linux");
  folder.run("qemu-aarch64 -cpu neoverse-n1 program > output");
  return parse_output(program.result_shape, folder.read("output"));
}

Literal run_on_avx512(const Program& program, std::span<const Literal> arguments) {
  const backend::Machine machine = backend::find_machine("x86-64-v4", "x86_64-linux-gnu");
  const Folder folder;
  // Every section is placed: given only the first one's address, mold lets the others overlap.
  link(folder, program, arguments, machine, "x86_start.s",
       "-m elf_x86_64 --section-order='=0x100000 .boot TEXT RODATA DATA BSS'");
  folder.run("llvm-objcopy-19 -O binary --dump-section .rom=rom program image");
  folder.write("settings", kBochsSettings);
  folder.write("commands", "continue\nwritemem \"output\" rsi rdx\nquit\n");
  folder.write("boot", kRunBochs);
  folder.run("sh boot");
  return parse_output(program.result_shape, folder.read("output"));
}

Literal run_with_wide_vectors(const Program& program, std::span<const Literal> arguments) {
  const backend::Machine host = backend::find_machine();
  Compiled compiled = compile_for(program, with_vectors_of("x86-64-v4", host), host);
  const auto state = std::make_shared<Executable::State>(program, CompileOptions{.threads = 1});
  state->workspace_bytes = compiled.workspace_bytes;
  state->code = std::make_unique<backend::LoadedCode>(std::move(compiled.code));
  return Executable(state).run(arguments);
}

}  // namespace tenfold::test
