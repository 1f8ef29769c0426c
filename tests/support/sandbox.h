#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace tapetum::test {

/// An empty folder that is removed with its contents.
class TempFolder {
 public:
  TempFolder();
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  /// Writes a file, making its folders first.
  std::filesystem::path write(const std::string& name, const std::string& bytes) const;
  /// The names directly inside, sorted.
  std::vector<std::string> names() const;

 private:
  std::filesystem::path path_;
};

/// Sets or unsets an environment variable until the end of the scope.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::optional<std::string>& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  std::string name_;
  std::optional<std::string> previous_;
};

}  // namespace tapetum::test
