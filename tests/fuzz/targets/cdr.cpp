#include "base/arithmetic.h"
#include "fuzz/clouds.h"

namespace tapetum::fuzz::cdr {
namespace {

bool read(std::string_view bytes) {
  return accepts<InputError>([&] { unpack_cloud(parse_point_cloud2(bytes).records); });
}

/// Two rows of one point, whose x, y and z are float32.
Strings seeds() {
  std::string message = {0, 1, 0, 0};
  const auto add = [&](std::initializer_list<uint32_t> words, std::string_view bytes = "") {
    message.resize(round_up(std::ssize(message), 4));
    for (const uint32_t word : words) message.append(reinterpret_cast<const char*>(&word), 4);
    message += bytes;
  };
  add({5, 6, 3}, "map");
  add({2, 1, 3});
  for (uint32_t field = 0; field < 3; ++field) {
    add({1}, std::string(1, static_cast<char>('x' + field)));
    add({4 * field, 7, 1});
  }
  add({0, 12, 16, 28}, std::string(28, 1));
  return {message};
}

const Registration registration({"cdr", read, seeds, words_in("intensity \xff\xff\xff\xff")});

}  // namespace
}  // namespace tapetum::fuzz::cdr
