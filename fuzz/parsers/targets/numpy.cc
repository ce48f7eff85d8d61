// An .npy or .npz file. An archive's checksums are put right first.
#define ZLIB_CONST
#include <zlib.h>

#include <cstring>
#include <string>

#include "formats/numpy/bytes.h"
#include "formats/numpy/npy.h"
#include "formats/numpy/zip.h"
#include "formats/numpy/zip_format.h"
#include "target.h"

namespace tenfold::fuzz {
namespace {

const Location kNowhere;

// Where the fields lie in a directory's record of a member, and in the member's own header.
enum RecordOffset : uint8_t { kMethod = 10, kChecksum = 16, kPackedSize = 20, kHeader = 42 };
enum HeaderOffset : uint8_t { kNameSize = 26, kExtrasSize = 28, kName = 30 };

numpy::ByteReader at(std::string_view archive, uint64_t offset) {
  numpy::ByteReader in(archive, kNowhere, "the archive");
  in.take(offset);
  return in;
}

/// As much as fits a small buffer.
std::string inflated(std::string_view packed) {
  std::string content(1 << 14, '\0');
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(packed.data()),
                  .avail_in = static_cast<uInt>(packed.size()),
                  .next_out = reinterpret_cast<Bytef*>(content.data()),
                  .avail_out = static_cast<uInt>(content.size())};
  inflateInit2(&stream, -MAX_WBITS);
  inflate(&stream, Z_FINISH);
  inflateEnd(&stream);
  content.resize(stream.total_out);
  return content;
}

void repair_checksum(std::string& archive, size_t record) {
  const uint64_t header = at(archive, record + kHeader).integer(4);
  const uint64_t start = header + kName + at(archive, header + kNameSize).integer(2) +
                         at(archive, header + kExtrasSize).integer(2);
  std::string content(at(archive, start).take(at(archive, record + kPackedSize).integer(4)));
  if (at(archive, record + kMethod).integer(2) == numpy::kDeflated) content = inflated(content);
  const uint32_t sum = crc32_z(0, reinterpret_cast<const Bytef*>(content.data()), content.size());
  std::memcpy(&archive[record + kChecksum], &sum, sizeof sum);
}

std::string encode(const Literal& array) {
  const std::string_view elements(reinterpret_cast<const char*>(array.bytes()),
                                  array.shape().byte_size());
  return numpy::npy_header(array.shape()).append(elements);
}

void read_array(std::string_view bytes) {
  const std::string written = encode(numpy::decode_npy(bytes, kNowhere, "the array"));
  std::string again;
  unless_refused([&] { again = encode(numpy::decode_npy(written, kNowhere, "the array")); });
  expect(again == written, "an array changes when it is written and read again");
}

}  // namespace

void read_input(std::string_view input) {
  if (!numpy::is_zip(input)) return read_array(input);
  std::string archive(input);
  for (size_t record = input.find(numpy::kMemberSignature); record != std::string_view::npos;
       record = input.find(numpy::kMemberSignature, record + 1)) {
    unless_refused([&] { repair_checksum(archive, record); });
  }
  numpy::read_zip(archive, kNowhere,
                  [](std::string_view /*name*/, std::string_view content) { read_array(content); });
}

}  // namespace tenfold::fuzz
