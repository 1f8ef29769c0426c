#pragma once

#include <mutex>
#include <span>

#include "backends/onnxruntime/engine.h"
#include "backends/onnxruntime/loaded/library.h"

namespace tapetum::ort {

/// A graph loaded into ONNX Runtime. Failures are thrown as Error.
class Network : public std::enable_shared_from_this<Network> {
 public:
  struct Assignment {
    std::string node;
    std::string op;
    /// Whether the setup's provider runs it, and not the CPU in its place.
    bool taken;
  };

  Network(const Graph& graph, Setup setup, std::span<const std::string> resident_outputs);
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;
  ~Network();

  const Setup& setup() const { return setup_; }
  std::vector<Assignment> assignments() const;

  /// `options` may be null. Resident outputs keep the network alive, whose memory they are in.
  std::vector<Tensor> run(std::span<const Tensor> inputs, const OrtRunOptions* options) const;

  /// Locked unless the provider can be used from several threads at once.
  std::unique_lock<std::recursive_mutex> take_turn() const;

 private:
  Owned<OrtValue> lend(const Tensor& tensor) const;

  Setup setup_;
  /// The place and name of each input that is read.
  std::vector<std::pair<size_t, std::string>> inputs_;
  std::vector<std::string> outputs_;
  Owned<OrtMemoryInfo> host_;
  Owned<OrtSession> session_;
  /// For each output, the memory that it stays in; null for one that comes back to the host.
  std::vector<const OrtMemoryInfo*> homes_;
};

}  // namespace tapetum::ort
