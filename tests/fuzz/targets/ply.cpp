#include "fuzz/clouds.h"

namespace tapetum::fuzz::ply {
namespace {

bool read(std::string_view bytes) {
  return accepts<InputError>([&] { decode_ply(bytes); });
}

Strings seeds() {
  const std::string elements =
      " 1.0\ncomment a\nelement camera 1\nproperty char k\nelement vertex 2\nproperty uchar x\n"
      "property int8 y\nproperty short z\nelement face 1\nproperty list uchar int i\nend_header\n";
  return {encode_ply(sample_columns()), "ply\nformat ascii" + elements + "7\n1 2 3\n4 5 6\n1 0\n",
          "ply\r\nformat binary_big_endian" + elements + "kxyzzxyzz"};
}

const Registration registration(
    {"ply", read, seeds,
     words_in("format ascii binary_little_endian binary_big_endian element vertex property list "
              "double float32 uint obj_info intensity nan 1e999 20000000 2147483647 \r\n")});

}  // namespace
}  // namespace tapetum::fuzz::ply
