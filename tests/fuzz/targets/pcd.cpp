#include "fuzz/clouds.h"

namespace tapetum::fuzz::pcd {
namespace {

bool read(std::string_view bytes) {
  looks_like_pcd(bytes);
  return accepts<InputError>([&] { decode_pcd(bytes); });
}

Strings seeds() {
  using namespace std::string_literals;
  const std::string header =
      "FIELDS x y _ z\nSIZE 1 1 1 1\nTYPE U I U U\nCOUNT 1 1 2 1\nPOINTS 2\n";
  // The two sizes, then LZF: three bytes as they are, and seven copied from one byte back.
  const std::string packed = "\6\0\0\0\12\0\0\0\2abc\xa0\0"s;
  return {encode_pcd(sample_columns()), header + "DATA ascii\n1 +2 3e50\r\n\nnan 5 -6\n",
          header + "DATA binary_compressed\n" + packed};
}

const Registration registration(
    {"pcd", read, seeds,
     words_in("COLUMNS WIDTH HEIGHT VIEWPOINT binary ascii binary_compressed intensity _ inf "
              "1e999 0x1p3 20000000 2147483647 1048576 # \r\n")});

}  // namespace
}  // namespace tapetum::fuzz::pcd
