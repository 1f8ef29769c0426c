#pragma once

#include <map>
#include <string>
#include <string_view>

namespace tapetum::pytorch {

struct ZipEntry {
  /// As they lie in the archive.
  std::string_view bytes;
  bool is_compressed = false;
};

/// Where each entry of a ZIP or ZIP64 archive lies, which libzip does not tell and which mapping
/// the weights needs. Throws ModelError if the archive is damaged.
std::map<std::string, ZipEntry, std::less<>> read_zip_directory(std::string_view archive);

}  // namespace tapetum::pytorch
