#pragma once

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <deque>

#include "base/files.h"
#include "hub/mock_hub.h"
#include "hub/repository.h"
#include "support/errors.h"
#include "support/sandbox.h"

namespace tapetum::test {

namespace fs = std::filesystem;

constexpr const char* kWeights = "model.safetensors";
constexpr const char* kConfig = "config.json";
constexpr const char* kNested = "onnx/a b#1.onnx";

inline std::string contents_of(const fs::path& path) { return read_file(path, uint64_t{1} << 24); }

inline std::string counting_text(size_t size) {
  std::string text;
  while (text.size() < size) text += std::to_string(text.size());
  return text.substr(0, size);
}

/// An empty home, and a mock in place of the hub.
class Hub : public testing::Test {
 protected:
  Hub() {
    for (const char* name :
         {"HF_HOME", "XDG_CACHE_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_TOKEN",
          "HUGGING_FACE_HUB_TOKEN", "HF_TOKEN_PATH", "HF_HUB_DISABLE_IMPLICIT_TOKEN",
          "HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE", "HF_HUB_DISABLE_SYMLINKS", "http_proxy",
          "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY"}) {
      set(name, std::nullopt);
    }
    set("HOME", home.path());
    set("HF_ENDPOINT", hub.server.url() + "/");
    observer.on_warning = [this](const std::string& message) { warnings.push_back(message); };
  }

  ~Hub() override {
    while (!variables.empty()) variables.pop_back();
  }

  void set(const std::string& name, const std::optional<std::string>& value) {
    variables.emplace_back(name, value);
  }

  Repository open(const std::string& name = "org/name") const {
    return Repository::open(name, options, observer);
  }

  /// For matchers that expect a failure.
  std::function<void()> fetching(const std::string& file,
                                 const std::string& name = "org/name") const {
    return [=, this] { open(name).file(file); };
  }

  void answer_always(const Reply& fixed) {
    hub.server.on_reply([=](const Request&, Reply& reply) { reply = fixed; });
  }

  void forge_header(const std::string& name, const std::string& value) {
    hub.server.on_reply([=](const Request&, Reply& reply) { reply.headers[name] = value; });
  }

  /// The ranges that the storage was asked for since the last call.
  std::vector<std::string> ranges() {
    std::vector<std::string> asked;
    for (Request& request : hub.storage.take_requests()) asked.push_back(request.headers["range"]);
    return asked;
  }

  void leave_partial(const std::string& bytes) const {
    fs::create_directories(blob.parent_path());
    write_file_atomically(blob.native() + ".incomplete", bytes);
  }

  /// Changes a cached file, later than the clock's coarse ticks could hide.
  static void spoil(const fs::path& path, const std::string& bytes) {
    write_file_atomically(path, bytes);
    static int seconds = 0;
    fs::last_write_time(path, fs::last_write_time(path) + std::chrono::seconds(++seconds));
  }

  /// Starts processes that exit with 0 if they get the right weights. None begins until all exist:
  /// a child forked while a mock answers may inherit AddressSanitizer's allocator locked.
  std::vector<pid_t> fetch_in_children(int count) const {
    std::array<int, 2> gate{};
    EXPECT_EQ(pipe(gate.data()), 0);
    const Descriptor waiting(gate[0]);
    const Descriptor holding(gate[1]);
    std::vector<pid_t> children(count);
    for (pid_t& child : children) {
      child = fork();
      if (child != 0) continue;
      close(holding.get());
      char byte = 0;
      if (read(waiting.get(), &byte, 1) != 0) _exit(3);
      try {
        _exit(contents_of(open().file(kWeights)) == weights ? 0 : 1);
      } catch (const Error&) {
        _exit(2);
      }
    }
    return children;
  }

  static int status_of(pid_t child) {
    int status = -1;
    waitpid(child, &status, 0);
    return status;
  }

  void expect_no_trace_of_weights() const {
    EXPECT_TRUE(fs::is_empty(cached / "blobs"));
    EXPECT_FALSE(fs::is_symlink(snapshot / kWeights));
  }

  const std::string weights = counting_text(10'000);
  MockHub hub{{{kConfig, "hello\n"}, {kWeights, weights}, {kNested, "graph"}, {"empty", ""}}};
  TempFolder home;
  const fs::path cache = home / ".cache/huggingface/hub";
  const fs::path cached = cache / "models--org--name";
  const fs::path snapshot = cached / "snapshots" / MockHub::kCommit;
  const fs::path blob = cached / "blobs" / hub.etag(kWeights);
  RepositoryOptions options{.retry = {.first_wait_ms = 0}};
  Observer observer;
  std::vector<std::string> warnings;
  std::deque<ScopedVariable> variables;
};

}  // namespace tapetum::test
