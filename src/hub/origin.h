#pragma once

#include "hub/repository.h"

namespace tapetum {

/// Where a Repository's files come from. File names have been checked to stay inside a folder.
class Origin {
 public:
  struct Identity {
    std::string name;
    std::string commit;
    std::filesystem::path folder;
  };

  Origin() = default;
  Origin(const Origin&) = delete;
  Origin& operator=(const Origin&) = delete;
  virtual ~Origin() = default;

  virtual const Identity& identity() const = 0;
  virtual std::filesystem::path file(const std::string& name) = 0;
  virtual std::optional<std::filesystem::path> find(const std::string& name) = 0;
  virtual std::vector<RepositoryFile> list() = 0;
};

/// `path` exists, and is a folder or a model's file in one.
std::shared_ptr<Origin> open_local(const std::filesystem::path& path);
std::shared_ptr<Origin> open_on_hub(const std::string& id, const RepositoryOptions& options,
                                    const Observer& observer);

}  // namespace tapetum
