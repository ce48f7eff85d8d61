// A checkpoint, and the SavedModel that restores from it. The input is a message of their parts, of
// which files with the right checksums are made.
#include "formats/tensorflow/files/checkpoint.h"

#include <unistd.h>

#include <filesystem>
#include <fstream>

#include "formats/tensorflow/files/messages.h"
#include "round_trip.h"
#include "support/checkpoint_index.h"
#include "support/fail.h"
#include "target.h"
#include "tenfold/tensorflow.h"

namespace tenfold::fuzz {
namespace {

using namespace tensorflow;
using test::to_block;
using test::to_index;

/// The entries of the block join those of kEntry.
enum Part : uint8_t { kEntry = 1, kBlock, kData, kSavedModel, kWholeIndex };

class ModelFolder {
 public:
  ModelFolder() { std::filesystem::create_directories(path_ / "variables"); }
  ModelFolder(const ModelFolder&) = delete;
  ModelFolder& operator=(const ModelFolder&) = delete;
  ~ModelFolder() { std::filesystem::remove_all(path_); }

  std::string path(std::string_view name = {}) const { return path_ / name; }

  void write(std::string_view name, std::string_view bytes) const {
    std::filesystem::remove(path(name));  // Truncating may wait for the disk.
    std::ofstream(path(name), std::ios::binary) << bytes;
  }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / text("tenfold-fuzz-{}", getpid());
};

void repair_checksum(std::string& entry, std::string_view data) {
  const Message fields(entry);
  protobuf::take_bytes(data, fields.integer(BundleEntryField::kOffset));
  const uint32_t crc = masked_crc(data.substr(0, fields.integer(BundleEntryField::kSize)));
  protobuf::append_field(entry, BundleEntryField::kCrc, WireType::Fixed32, crc);
}

SortedTable entries_of(const Message& parts) {
  SortedTable entries;
  if (!parts.bytes(kBlock).empty()) entries = decode_sorted_table(to_index(parts.bytes(kBlock)));
  for (const Message& entry : parts.messages(kEntry))
    entries.emplace(entry.bytes(kKey), entry.bytes(kValue));
  for (auto& entry : entries)
    unless_refused([&] { repair_checksum(entry.second, parts.bytes(kData)); });
  return entries;
}

void read_whole_and_in_part(const Checkpoint& checkpoint, const std::string& key) {
  const Dims dims = checkpoint.shape(key, std::nullopt).dims();
  unless_refused([&] { checkpoint.read(key, std::nullopt); });
  Box box;
  for (const int64_t size : dims) {
    box.starts.push_back(size / 3);
    box.sizes.push_back(size - size / 2);
  }
  expect(checkpoint.read(key, box).shape().dims() == box.sizes, "a part has the wrong shape");
}

}  // namespace

void read_input(std::string_view input) {
  static const ModelFolder folder;
  const Message parts(input);
  if (parts.has(kWholeIndex)) decode_sorted_table(parts.bytes(kWholeIndex));

  const SortedTable entries = entries_of(parts);
  folder.write("variables/variables.index", to_index(to_block(entries)));
  folder.write("variables/variables.data-00000-of-00001", parts.bytes(kData));
  const Checkpoint checkpoint(folder.path("variables/variables"));
  for (const auto& entry : entries)
    unless_refused([&] { read_whole_and_in_part(checkpoint, entry.first); });

  if (!parts.has(kSavedModel)) return;
  folder.write("saved_model.pb", parts.bytes(kSavedModel));
  expect_round_trip(read_saved_model(folder.path(), {.batch_size = 2}));
}

}  // namespace tenfold::fuzz
