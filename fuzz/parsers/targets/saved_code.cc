// A serialised executable, up to where its machine code would be mapped. The input is read both
// as sealed parts and, past the checksum, as an image.
#include "driver/saved_image.h"
#include "target.h"

namespace tenfold::fuzz {

void read_input(std::string_view input) {
  constexpr std::string_view kBuild = "build";
  unless_refused([&] {
    for (std::string_view rest = input; !rest.empty();) take_sealed(rest, kBuild);
  });

  const std::string sealed = seal(input, kBuild);
  std::string_view rest = sealed;
  const std::string written = encode_image(decode_image(take_sealed(rest, kBuild)));
  std::string again;
  unless_refused([&] { again = encode_image(decode_image(written)); });
  expect(again == written, "an image changes when it is written and read again");
}

}  // namespace tenfold::fuzz
