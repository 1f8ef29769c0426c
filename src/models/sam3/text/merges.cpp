#include "models/sam3/text/merges.h"

#include <zlib.h>

#include <array>
#include <memory>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/limits.h"
#include "base/text.h"
#include "formats/impostors.h"

namespace tapetum::sam3 {
namespace {

std::string gunzip(std::string packed) {
  z_stream stream{.next_in = reinterpret_cast<Bytef*>(packed.data()),
                  .avail_in = static_cast<uInt>(packed.size())};
  constexpr int kGzipHeader = 16;
  if (inflateInit2(&stream, MAX_WBITS + kGzipHeader) != Z_OK) throw std::bad_alloc();
  const std::unique_ptr<z_stream, decltype(&inflateEnd)> ending(&stream, inflateEnd);
  std::string text;
  std::array<char, 1 << 16> chunk{};
  for (int status = Z_OK; status != Z_STREAM_END;) {
    stream.next_out = reinterpret_cast<Bytef*>(chunk.data());
    stream.avail_out = chunk.size();
    status = inflate(&stream, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) throw InputError("it is cut off or damaged");
    text.append(chunk.data(), chunk.size() - stream.avail_out);
    if (text.size() > kMostVocabularyBytes) {
      fail<InputError>("it unpacks to over {}", format_bytes(kMostVocabularyBytes));
    }
  }
  return text;
}

Merge parse_merge(std::string_view line) {
  const size_t gap = line.find_first_of(" \t");
  if (gap == std::string_view::npos) fail<InputError>("{} is not two tokens", quote(line));
  return {std::string(line.substr(0, gap)), std::string(trim(line.substr(gap)))};
}

std::vector<Merge> merges_in_lines(std::string_view text, size_t count) {
  std::vector<Merge> merges;
  while (!text.empty() && merges.size() < count) {
    const size_t end = std::min(text.find_first_of("\r\n"), text.size() - 1);
    const std::string_view line = trim(text.substr(0, end + 1));
    text.remove_prefix(end + 1);
    const bool is_heading = merges.empty() && line.find("#version") != std::string_view::npos;
    if (!line.empty() && !is_heading) merges.push_back(parse_merge(line));
  }
  return merges;
}

std::vector<Merge> merges_in_json(std::string_view text, size_t count) try {
  const Json whole = parse_json(text, "it");
  std::vector<Merge> merges;
  for (const Json& merge : whole.at("model").at("merges")) {
    if (merges.size() == count) break;
    merges.push_back(merge.is_string() ? parse_merge(merge.get_ref<const std::string&>())
                                       : merge.get<Merge>());
  }
  return merges;
} catch (const Json::exception&) {
  throw InputError("it is damaged, or has no model.merges");
}

}  // namespace

std::vector<Merge> read_merges(const std::filesystem::path& path, size_t count) try {
  std::string bytes = read_file(path, kMostVocabularyBytes);
  if (bytes.starts_with("\x1f\x8b")) bytes = gunzip(std::move(bytes));
  if (const auto explanation = explain_impostor(bytes)) throw InputError(std::string(*explanation));
  const std::string text = decode_text(bytes, "it");
  std::vector<Merge> merges =
      trim(text).starts_with('{') ? merges_in_json(text, count) : merges_in_lines(text, count);
  if (merges.size() < count) {
    fail<InputError>("it has {} merges, but the model needs {}", merges.size(), count);
  }
  return merges;
} catch (const InputError& error) {
  fail<ModelError>("cannot use the vocabulary {}: {}", quote(path.native()), error.what());
}

}  // namespace tapetum::sam3
