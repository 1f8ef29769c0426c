#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

/// Spells out the files that torch.save writes, sound or not.
namespace tapetum::test::torch {

template <class Number>
std::string little_endian(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

inline std::string zip_of(const std::map<std::string, std::string>& entries, uint16_t method = 0) {
  std::string body;
  std::string directory;
  for (const auto& [name, bytes] : entries) {
    const std::string sizes = little_endian<uint32_t>(bytes.size()) +
                              little_endian<uint32_t>(bytes.size()) +
                              little_endian<uint16_t>(name.size());
    directory += fmt::format("PK\x01\x02{}{}{}{}{}{}{}", std::string(6, 0), little_endian(method),
                             std::string(8, 0), sizes, std::string(12, 0),
                             little_endian<uint32_t>(body.size()), name);
    body += fmt::format("PK\x03\x04{}{}{}{}{}", std::string(14, 0), sizes, std::string(2, 0), name,
                        bytes);
  }
  return body + directory + "PK\x05\x06" + std::string(6, 0) +
         little_endian<uint16_t>(entries.size()) + little_endian<uint32_t>(directory.size()) +
         little_endian<uint32_t>(body.size()) + std::string(2, 0);
}

inline std::string pickled(const std::string& text) {
  return "X" + little_endian<uint32_t>(text.size()) + text;
}

inline std::string pickled_sizes(const std::vector<int>& numbers) {
  std::string tuple = "(";
  for (const int number : numbers) tuple += "J" + little_endian(number);
  return tuple + "t";
}

/// A view of the six floats in data/0.
inline std::string pickled_view(int offset, const std::vector<int>& shape,
                                const std::vector<int>& strides) {
  return "ctorch._utils\n_rebuild_tensor_v2\n((" + pickled("storage") + "ctorch\nFloatStorage\n" +
         pickled("0") + pickled("cuda:3") + "K\x06tQJ" + little_endian(offset) +
         pickled_sizes(shape) + pickled_sizes(strides) + "\x89tR";
}

inline std::string pickled_dict(const std::string& items) { return "\x80\x02}(" + items + "u."; }

inline std::string archive_around(const std::string& pickle, uint16_t method = 0) {
  std::string floats;
  for (int i = 0; i < 6; ++i) floats += little_endian(static_cast<float>(i));
  return zip_of({{"any/data.pkl", pickle}, {"any/data/0", floats}}, method);
}

inline std::string archive_of(const std::string& items, uint16_t method = 0) {
  return archive_around(pickled_dict(items), method);
}

}  // namespace tapetum::test::torch
