#include "formats/pytorch/zip_directory.h"

#include <algorithm>

#include "formats/pytorch/byte_reader.h"

namespace tapetum::pytorch {
namespace {

void expect_signature(ByteReader& reader, std::string_view signature) {
  if (reader.take(signature.size()) != signature) {
    throw ModelError("its list of contents is damaged; download it again");
  }
}

struct DirectoryPlace {
  uint64_t entries;
  uint64_t offset;
};

DirectoryPlace find_directory(std::string_view archive) {
  constexpr size_t kEndRecord = 22;
  constexpr size_t kLongestComment = 65535;
  constexpr size_t kLocator = 20;
  const size_t tail = archive.size() - std::min(archive.size(), kEndRecord + kLongestComment);
  const size_t found = archive.substr(tail).rfind("PK\x05\x06");
  if (found == std::string_view::npos) throw ModelError("it is cut off; download it again");
  const size_t end = tail + found;

  if (end >= kLocator && archive.substr(end - kLocator).starts_with("PK\x06\x07")) {
    ByteReader record(archive, ByteReader(archive, end - kLocator + 8).number<uint64_t>());
    expect_signature(record, "PK\x06\x06");
    record.take(28);
    const auto entries = record.number<uint64_t>();
    record.take(8);
    return {entries, record.number<uint64_t>()};
  }
  ByteReader record(archive, end + 10);
  const auto entries = record.number<uint16_t>();
  record.take(4);
  return {entries, record.number<uint32_t>()};
}

/// A number too large for its field is in the ZIP64 extension, which lists them in this order.
void widen(std::string_view extensions, std::initializer_list<uint64_t*> numbers) {
  constexpr uint16_t kZip64 = 1;
  for (ByteReader list(extensions); !list.empty();) {
    const auto kind = list.number<uint16_t>();
    ByteReader extension(list.take(list.number<uint16_t>()));
    if (kind != kZip64) continue;
    for (uint64_t* number : numbers) {
      if (*number == UINT32_MAX) *number = extension.number<uint64_t>();
    }
  }
}

std::string_view entry_bytes(std::string_view archive, uint64_t header, uint64_t size) {
  ByteReader local(archive, header);
  expect_signature(local, "PK\x03\x04");
  local.take(22);
  const uint64_t name = local.number<uint16_t>();
  local.take(name + local.number<uint16_t>());
  return local.take(size);
}

}  // namespace

std::map<std::string, ZipEntry, std::less<>> read_zip_directory(std::string_view archive) {
  const DirectoryPlace place = find_directory(archive);
  ByteReader directory(archive, place.offset);
  std::map<std::string, ZipEntry, std::less<>> entries;
  for (uint64_t i = 0; i < place.entries; ++i) {
    expect_signature(directory, "PK\x01\x02");
    directory.take(6);
    const auto method = directory.number<uint16_t>();
    directory.take(8);
    uint64_t stored_size = directory.number<uint32_t>();
    uint64_t full_size = directory.number<uint32_t>();
    const auto name_size = directory.number<uint16_t>();
    const auto extensions_size = directory.number<uint16_t>();
    const auto comment_size = directory.number<uint16_t>();
    directory.take(8);
    uint64_t header = directory.number<uint32_t>();
    const std::string name(directory.take(name_size));
    widen(directory.take(extensions_size), {&full_size, &stored_size, &header});
    directory.take(comment_size);
    entries[name] = {entry_bytes(archive, header, stored_size), method != 0};
  }
  return entries;
}

}  // namespace tapetum::pytorch
