#pragma once

#include <filesystem>
#include <string_view>

#include "base/error.h"
#include "base/text.h"

namespace tapetum {

[[noreturn]] inline void fail_to_cache(const std::filesystem::path& path, std::string_view reason) {
  fail<Error>("cannot write {}: {}; set HF_HUB_CACHE to a writable folder with enough free space",
              quote(path.native()), reason);
}

}  // namespace tapetum
