#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "formats/numpy/bytes.h"
#include "formats/numpy/zip.h"
#include "formats/numpy/zip_format.h"
#include "formats/scanner.h"
#include "support/input_limits.h"
#include "support/memory.h"

namespace tenfold::numpy {
namespace {

constexpr size_t kEndSize = 22;
constexpr size_t kLocator64Size = 20;
constexpr uint64_t kEncryptedFlag = 1;
constexpr uint64_t kMaxDeflateRatio = 1032;

struct Directory {
  uint64_t members = 0;
  uint64_t size = 0;
  uint64_t offset = 0;
};

struct Member {
  std::string_view name;
  uint64_t flags = 0;
  uint64_t method = 0;
  uint64_t checksum = 0;
  uint64_t packed_size = 0;
  uint64_t size = 0;
  uint64_t offset = 0;
};

/// Whether `packed` inflates to exactly the size of `content`, which it fills.
bool inflate_into(std::string_view packed, std::string& content) {
  z_stream stream{};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) throw std::bad_alloc();
  stream.next_in = reinterpret_cast<const Bytef*>(packed.data());
  stream.next_out = reinterpret_cast<Bytef*>(content.data());
  int status = Z_OK;
  while (status == Z_OK) {  // zlib takes 32-bit sizes
    stream.avail_in = std::min<size_t>(packed.size() - stream.total_in, UINT_MAX);
    stream.avail_out = std::min<size_t>(content.size() - stream.total_out, UINT_MAX);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  return status == Z_STREAM_END && stream.total_out == content.size();
}

class ZipReader {
 public:
  ZipReader(std::string_view archive, const Location& location)
      : archive_(archive), location_(location) {}

  void read(MemberVisitor visit) const {
    const Directory directory = find_directory();
    ByteReader in = reader(at(directory.offset).take(directory.size));
    std::vector<Member> members;
    while (members.size() < directory.members) members.push_back(read_member(in));
    if (!in.rest().empty()) damaged("its directory holds more members than it says");
    check_inflated_size(members);
    for (const Member& member : members) extract(member, visit);
  }

 private:
  [[noreturn]] void damaged(std::string_view how) const {
    fail(Code::InvalidArgument, location_, "the archive is damaged: {}", how);
  }

  ByteReader reader(std::string_view bytes) const { return {bytes, location_, "the archive"}; }

  ByteReader at(uint64_t offset) const {
    ByteReader in = reader(archive_);
    in.take(offset);
    return in;
  }

  void expect(ByteReader& in, std::string_view signature) const {
    if (in.take(signature.size()) != signature) damaged("a record is not where it is said to be");
  }

  Directory find_directory() const {
    const size_t end = archive_.size() < kEndSize
                           ? std::string_view::npos
                           : archive_.rfind(kEndSignature, archive_.size() - kEndSize);
    if (end == std::string_view::npos) damaged("its end is missing, so it may have been cut short");

    if (end >= kLocator64Size &&
        archive_.substr(end - kLocator64Size).starts_with(kLocator64Signature)) {
      ByteReader in = at(at(end - kLocator64Size + 8).integer(8));
      expect(in, kEnd64Signature);
      in.take(28);  // its size, versions and disks
      return {.members = in.integer(8), .size = in.integer(8), .offset = in.integer(8)};
    }
    ByteReader in = at(end + 10);  // past the signature and the disks
    return {.members = in.integer(2), .size = in.integer(4), .offset = in.integer(4)};
  }

  Member read_member(ByteReader& in) const {
    Member member;
    expect(in, kMemberSignature);
    in.take(4);  // versions
    member.flags = in.integer(2);
    member.method = in.integer(2);
    in.take(4);  // time and date
    member.checksum = in.integer(4);
    member.packed_size = in.integer(4);
    member.size = in.integer(4);
    const uint64_t name_size = in.integer(2);
    const uint64_t extras_size = in.integer(2);
    const uint64_t comment_size = in.integer(2);
    in.take(8);  // disk and attributes
    member.offset = in.integer(4);
    member.name = in.take(name_size);
    read_extras(reader(in.take(extras_size)), member);
    in.take(comment_size);
    return member;
  }

  void read_extras(ByteReader in, Member& member) const {
    while (in.rest().size() >= 4) {
      const uint64_t tag = in.integer(2);
      ByteReader extra = reader(in.take(in.integer(2)));
      if (tag != kZip64Tag) continue;
      for (uint64_t* field : {&member.size, &member.packed_size, &member.offset}) {
        if (*field == kSeeZip64) *field = extra.integer(8);
      }
    }
  }

  /// Members may share their packed bytes, so only the sum bounds the work.
  void check_inflated_size(const std::vector<Member>& members) const {
    int64_t total = 0;
    for (const Member& member : members) {
      const uint64_t size = std::max(member.size, member.packed_size);
      if (std::cmp_greater(size, kMaxFileBytes - total)) {
        fail(Code::ResourceExhausted, location_,
             "an archive may inflate to at most {} bytes, but with {} this one has more",
             kMaxFileBytes, excerpt(member.name));
      }
      total += static_cast<int64_t>(size);
    }
    if (!fits_in_memory(total))
      fail(Code::ResourceExhausted, location_, "out of memory: the archive holds {} bytes", total);
  }

  std::string_view packed_bytes(const Member& member) const {
    ByteReader in = at(member.offset);
    expect(in, kLocalSignature);
    in.take(22);  // what the directory repeats
    const uint64_t name_size = in.integer(2);
    const uint64_t extras_size = in.integer(2);
    if (in.take(name_size) != member.name) damaged(text("{} has two names", excerpt(member.name)));
    in.take(extras_size);
    return in.take(member.packed_size);
  }

  void extract(const Member& member, MemberVisitor visit) const {
    const std::string name = excerpt(member.name);
    if ((member.flags & kEncryptedFlag) != 0) {
      fail(Code::Unimplemented, location_, "{} is encrypted, but must be plain", name);
    }
    std::string_view content = packed_bytes(member);
    std::string inflated;
    if (member.method == kDeflated) {
      const bool possible = member.size / kMaxDeflateRatio <= content.size();
      if (possible) inflated.resize(member.size);
      if (!possible || !inflate_into(content, inflated)) {
        damaged(text("{} does not decompress to its {} bytes", name, member.size));
      }
      content = inflated;
    } else if (member.method != kStored) {
      fail(Code::Unimplemented, location_,
           "{} is compressed by zip method {}, but must be stored or deflated", name,
           member.method);
    }
    const auto* bytes = reinterpret_cast<const Bytef*>(content.data());
    if (crc32_z(0, bytes, content.size()) != member.checksum) {
      damaged(text("{} fails its CRC check", name));
    }
    visit(member.name, content);
  }

  std::string_view archive_;
  const Location& location_;
};

}  // namespace

bool is_zip(std::string_view bytes) {
  return bytes.starts_with(kLocalSignature) || bytes.starts_with(kEndSignature);
}

void read_zip(std::string_view archive, const Location& location, MemberVisitor visit) {
  ZipReader(archive, location).read(visit);
}

}  // namespace tenfold::numpy
