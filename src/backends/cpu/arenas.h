#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "base/storage.h"

namespace tapetum::cpu {

/// A program's arenas between its runs. Large ones are shared with every other program, so that a
/// model whose networks run in turn holds the largest and not their sum.
class Arenas {
 public:
  Arenas() = default;
  Arenas(const Arenas&) = delete;
  Arenas& operator=(const Arenas&) = delete;
  ~Arenas();

  /// For a run that starts by needing `bytes`. It may be null or too small, and is then replaced.
  std::unique_ptr<Buffer> take(size_t bytes);
  void give_back(std::unique_ptr<Buffer> arena);

 private:
  struct Shelf {
    std::mutex mutex;
    std::vector<std::unique_ptr<Buffer>> idle;
  };

  static std::shared_ptr<Shelf> common_shelf();
  /// Once a program has needed a large arena, it always uses the common shelf.
  Shelf& shelf_for(size_t bytes);

  Shelf own_;
  std::shared_ptr<Shelf> common_ = common_shelf();
  bool is_large_ = false;
};

}  // namespace tapetum::cpu
