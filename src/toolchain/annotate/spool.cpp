#include "toolchain/annotate/spool.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/environment.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace tapetum::annotate {

Spool::Spool()
    : path_(environment("TMPDIR").value_or("/tmp") + "/tapetum-XXXXXX"),
      file_(mkostemp(path_.data(), O_CLOEXEC)) {
  if (!file_) {
    const int code = errno;
    fail<Error>("cannot write {}: {}; set TMPDIR to another folder", quote(path_),
                system_reason(code));
  }
  unlink(path_.c_str());
}

void Spool::add(const Json& value) {
  const std::string text = dump_json(value);
  write_all(file_, text, path_);
  starts_.push_back(starts_.back() + text.size());
}

Json Spool::operator[](size_t index) const {
  std::string text(starts_.at(index + 1) - starts_[index], '\0');
  if (pread(file_.get(), text.data(), text.size(), starts_[index]) != std::ssize(text)) {
    fail<Error>("cannot read {}", quote(path_));
  }
  return parse_json(text, path_);
}

}  // namespace tapetum::annotate
