#include "formats/impostors.h"

#include "base/text.h"

namespace tapetum {

std::optional<std::string_view> explain_impostor(std::string_view contents) {
  if (contents.empty()) return "it is empty; delete it and download it again";
  if (contents.starts_with("\xef\xbb\xbf")) contents.remove_prefix(3);
  const std::string start = to_lower(trim(contents.substr(0, 256)));
  if (start.starts_with("version https://git-lfs.")) {
    return "it is a Git LFS pointer; run `git lfs pull` in its folder to fetch the real file";
  }
  if (start.starts_with("<!doctype") || start.starts_with("<html") || start.starts_with("<?xml")) {
    return "it is a web page, saved in place of the download; download the file itself";
  }
  if (contents.starts_with("PK\x03\x04") || contents.starts_with("\x80\x02")) {
    return "it is a zip archive, a pickle or a PyTorch checkpoint; use the model's own files";
  }
  if (contents.starts_with("GGUF")) return "it is a GGUF file; use the model's safetensors weights";
  return std::nullopt;
}

}  // namespace tapetum
