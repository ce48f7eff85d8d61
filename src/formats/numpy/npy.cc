#include "formats/numpy/npy.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <optional>

#include "formats/numpy/bytes.h"
#include "formats/scanner.h"
#include "ir/element_type.h"
#include "ir/limits.h"
#include "support/join.h"
#include "support/numbers.h"

namespace tenfold::numpy {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr ElementType kTypeOfVoidByte = ElementType::F8E4M3FN;

/// ml_dtypes adds these types to NumPy, which saves them as bytes of no type.
bool is_saved_as_void(ElementType type) {
  return is_sub_byte(type) || (is_narrow_float(type) && type != ElementType::F16);
}

/// NumPy's name for the type without the byte order, such as "f4".
std::string type_code(const TypeInfo& type) {
  constexpr std::string_view kLetterOfKind = "biufc";
  const char letter = kLetterOfKind[static_cast<int>(type.kind)];
  return text("{}{}", is_saved_as_void(type.type) ? 'V' : letter, type.bytes);
}

struct Header {
  Shape shape;
  bool big_endian = false;
  bool column_major = false;
};

ElementType read_type(Scanner& in, bool& big_endian) {
  if (in.peek() == '[') in.fail("the elements are records, but must be numbers or booleans");
  const std::string given = in.quoted();
  big_endian = given.starts_with('>');
  const std::string code = given.substr(given.find_first_of("<>|=") == 0 ? 1 : 0);
  if (code == "V1") return kTypeOfVoidByte;
  if (code == "f1") return ElementType::F8E5M2;
  for (const TypeInfo& type : array_types()) {
    if (type_code(type) == code) return type.type;
  }
  in.fail(
      "the dtype is {}, but must be bool, an integer, a float of up to 64 bits or complex64 to 128",
      excerpt(given));
}

Dims read_dims(Scanner& in) {
  Dims dims;
  in.expect("(");
  in.list(")", [&] {
    if (dims.size() == kMaxRank) in.fail("an array may have at most {} axes", kMaxRank);
    dims.push_back(in.integer());
    in.accept("L");  // from Python 2
  });
  return dims;
}

/// Reads `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
Header parse_header(std::string_view dictionary) {
  const Source source(dictionary, "");
  Scanner in(source);
  Header header;
  std::optional<ElementType> type;
  std::optional<Dims> dims;
  in.expect("{");
  in.list("}", [&] {
    const std::string key = in.quoted();
    in.expect(":");
    if (key == "descr") {
      type = read_type(in, header.big_endian);
    } else if (key == "shape") {
      dims = read_dims(in);
    } else if (key == "fortran_order") {
      header.column_major = in.accept_word("True");
      if (!header.column_major) in.expect("False");
    } else {
      in.fail("the key {} is not descr, fortran_order or shape", excerpt(key));
    }
  });
  if (!type || !dims) in.fail("the key '{}' is missing", type ? "shape" : "descr");
  header.shape = Shape(*type, *dims);
  return header;
}

void copy_from_column_major(std::string_view elements, Literal& array) {
  auto source = elements.begin();
  const Dims& dims = array.shape().dims();
  const Dims strides = row_major_strides(dims);
  const int64_t width = byte_width(array.shape().type());
  std::byte* target = array.mutable_bytes();
  Dims index(dims.size(), 0);
  int64_t position = 0;
  for (int64_t left = array.shape().element_count(); left > 0; --left, source += width) {
    std::memcpy(target + position * width, &*source, width);
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      position += strides[axis];
      if (++index[axis] < dims[axis]) break;
      position -= strides[axis] * dims[axis];
      index[axis] = 0;
    }
  }
}

Literal decode_elements(std::string_view elements, const Header& header) {
  Literal array(header.shape);
  if (elements.empty()) return array;
  if (header.column_major) {
    copy_from_column_major(elements, array);
  } else {
    std::memcpy(array.mutable_bytes(), elements.data(), elements.size());
  }

  const std::span<std::byte> bytes(array.mutable_bytes(), elements.size());
  if (header.big_endian) {
    const int width = byte_width(real_type(header.shape.type()));
    for (auto part = bytes.begin(); part != bytes.end(); part += width)
      std::reverse(part, part + width);
  }
  if (header.shape.type() == ElementType::Pred) {
    for (std::byte& flag : bytes) flag = std::min(flag, std::byte{1});
  }
  return array;
}

}  // namespace

bool is_npy(std::string_view bytes) {
  return bytes.starts_with(kMagic);
}

Literal decode_npy(std::string_view bytes, const Location& location, std::string_view subject) {
  if (!is_npy(bytes)) fail(Code::InvalidArgument, location, "{} is not in .npy format", subject);
  ByteReader in(bytes.substr(kMagic.size()), location, subject);
  const uint64_t major = in.integer(1);
  const uint64_t minor = in.integer(1);
  if (major < 1 || major > 3) {
    fail(Code::Unimplemented, location, "{} is in .npy version {}.{}, but must be in 1.0 to 3.0",
         subject, major, minor);
  }
  const std::string_view dictionary = in.take(in.integer(major == 1 ? 2 : 4));
  Header header;
  try {
    header = parse_header(dictionary);
  } catch (const Error& error) {
    fail(error.code(), location, "in the header of {}: {}", subject, error.message());
  }
  if (std::ssize(in.rest()) != header.shape.byte_size()) {
    fail(Code::InvalidArgument, location, "{} has {} bytes of elements, but {} needs {}", subject,
         in.rest().size(), header.shape.to_string(), header.shape.byte_size());
  }
  return decode_elements(in.rest(), header);
}

Literal with_type_restored(const Literal& array, ElementType type) {
  if (array.shape().type() != kTypeOfVoidByte || type_code(info(type)) != "V1") return array;
  return array.reinterpreted(array.shape().with_type(type));
}

std::string npy_header(const Shape& shape) {
  const TypeInfo& type = info(shape.type());
  const bool has_byte_order = type.bytes > 1 && !is_saved_as_void(type.type);
  std::string dims = join_text(shape.dims(), ", ");
  if (shape.rank() == 1) dims += ',';
  std::string dictionary = text("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}), }}",
                                has_byte_order ? '<' : '|', type_code(type), dims);

  // Spaces and a newline align the elements.
  constexpr int64_t kPreambleSize = 10;
  constexpr int64_t kAlignment = 64;
  const int64_t total = round_up(kPreambleSize + std::ssize(dictionary) + 1, kAlignment);
  dictionary.resize(total - kPreambleSize, ' ');
  dictionary.back() = '\n';

  std::string header(kMagic);
  append_integer(header, 2, 1);  // version 1.0
  append_integer(header, 2, dictionary.size());
  return header + dictionary;
}

}  // namespace tenfold::numpy
