#include <zlib.h>

#include <algorithm>

#include "formats/numpy/bytes.h"
#include "formats/numpy/zip.h"
#include "formats/numpy/zip_format.h"

namespace tenfold::numpy {
namespace {

constexpr uint64_t kPlainVersion = 20;
constexpr uint64_t kZip64Version = 45;
constexpr uint64_t kUtf8Flag = 1 << 11;
constexpr uint64_t kFirstDayOf1980 = 0x21;
constexpr uint64_t kMaxPlainMembers = 0xFFFF;

struct WrittenMember {
  std::string_view name;
  uint64_t offset = 0;
  uint64_t size = 0;
  uint64_t checksum = 0;

  bool needs_zip64() const { return size >= kSeeZip64 || offset >= kSeeZip64; }
};

/// Empty unless the member needs zip64.
std::string extras(const WrittenMember& member, std::initializer_list<uint64_t> values) {
  std::string bytes;
  if (!member.needs_zip64()) return bytes;
  append_integer(bytes, 2, kZip64Tag);
  append_integer(bytes, 2, 8 * values.size());
  for (const uint64_t value : values) append_integer(bytes, 8, value);
  return bytes;
}

/// The fields that the local header and the directory have in common.
void append_description(std::string& bytes, const WrittenMember& member, size_t extras_size) {
  const uint64_t size = member.needs_zip64() ? kSeeZip64 : member.size;
  append_integer(bytes, 2, member.needs_zip64() ? kZip64Version : kPlainVersion);
  append_integer(bytes, 2, kUtf8Flag);
  append_integer(bytes, 2, kStored);
  append_integer(bytes, 2, 0);  // time
  append_integer(bytes, 2, kFirstDayOf1980);
  append_integer(bytes, 4, member.checksum);
  append_integer(bytes, 4, size);  // packed
  append_integer(bytes, 4, size);
  append_integer(bytes, 2, member.name.size());
  append_integer(bytes, 2, extras_size);
}

std::string local_header(const WrittenMember& member) {
  const std::string extra = extras(member, {member.size, member.size});
  std::string bytes(kLocalSignature);
  append_description(bytes, member, extra.size());
  return bytes.append(member.name).append(extra);
}

std::string directory_entry(const WrittenMember& member) {
  const std::string extra = extras(member, {member.size, member.size, member.offset});
  std::string bytes(kMemberSignature);
  append_integer(bytes, 2, kZip64Version);  // the writer's
  append_description(bytes, member, extra.size());
  bytes.append(10, '\0');  // comment, disk and attributes
  append_integer(bytes, 4, member.needs_zip64() ? kSeeZip64 : member.offset);
  return bytes.append(member.name).append(extra);
}

std::string zip64_end(uint64_t members, uint64_t size, uint64_t offset) {
  std::string bytes(kEnd64Signature);
  append_integer(bytes, 8, 44);  // the size of the rest of this record
  append_integer(bytes, 2, kZip64Version);
  append_integer(bytes, 2, kZip64Version);
  append_integer(bytes, 8, 0);  // disks
  for (const uint64_t value : {members, members, size, offset}) append_integer(bytes, 8, value);

  bytes += kLocator64Signature;
  append_integer(bytes, 4, 0);  // disk
  append_integer(bytes, 8, offset + size);
  append_integer(bytes, 4, 1);  // number of disks
  return bytes;
}

std::string plain_end(uint64_t members, uint64_t size, uint64_t offset) {
  std::string bytes(kEndSignature);
  append_integer(bytes, 4, 0);                                    // disks
  append_integer(bytes, 2, std::min(members, kMaxPlainMembers));  // on this disk
  append_integer(bytes, 2, std::min(members, kMaxPlainMembers));
  append_integer(bytes, 4, std::min(size, kSeeZip64));
  append_integer(bytes, 4, std::min(offset, kSeeZip64));
  append_integer(bytes, 2, 0);  // comment
  return bytes;
}

}  // namespace

void ZipWriter::add(std::string_view name, std::initializer_list<std::string_view> pieces) {
  WrittenMember member{.name = name, .offset = offset_};
  for (const std::string_view piece : pieces) {
    if (piece.empty()) continue;  // a null pointer would reset the checksum
    member.size += piece.size();
    member.checksum =
        crc32_z(member.checksum, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
  }
  write(local_header(member));
  for (const std::string_view piece : pieces) write(piece);
  directory_ += directory_entry(member);
  ++members_;
}

void ZipWriter::finish() {
  const uint64_t start = offset_;
  write(directory_);
  if (members_ >= kMaxPlainMembers || offset_ >= kSeeZip64) {
    write(zip64_end(members_, directory_.size(), start));
  }
  write(plain_end(members_, directory_.size(), start));
}

void ZipWriter::write(std::string_view bytes) {
  file_.write(bytes);
  offset_ += bytes.size();
}

}  // namespace tenfold::numpy
