#include "formats/onnx/writer.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/files.h"
#include "formats/onnx/encode.h"
#include "formats/onnx/export.h"
#include "formats/onnx/fields.h"

namespace tapetum {
namespace {

namespace encode = onnx::encode;
namespace field = onnx::field;

/// Well inside protobuf's limit of 2 GiB for a message.
constexpr uint64_t kMostInsideModel = uint64_t{1} << 30;

/// A file of weights, each aligned so that it can be used straight from a mapping.
class Sidecar {
 public:
  explicit Sidecar(const std::filesystem::path& path) : file_(path), name_(path.filename()) {}

  onnx::ExternalData add(const Tensor& tensor) {
    const uint64_t offset = round_up(size_, Buffer::kAlignment);
    file_.write(std::string(offset - size_, '\0'));
    file_.write({reinterpret_cast<const char*>(tensor.bytes()), tensor.byte_size()});
    size_ = offset + tensor.byte_size();
    return {name_, offset};
  }

  void commit() { file_.commit(); }

 private:
  AtomicFile file_;
  std::string name_;
  uint64_t size_ = 0;
};

uint64_t stored_bytes(const std::vector<onnx::Initialiser>& initialisers) {
  uint64_t total = 0;
  for (const onnx::Initialiser& each : initialisers)
    total += each.tensor.count() * size_of(each.dtype);
  return total;
}

}  // namespace

std::vector<std::filesystem::path> write_onnx(const Graph& graph, const std::filesystem::path& path,
                                              const OnnxWriteOptions& options) {
  onnx::ExportedGraph exported = onnx::export_graph(graph, {options.float16_weights});
  std::vector<std::filesystem::path> written = {path};
  AtomicFile file(path);
  std::optional<Sidecar> sidecar;
  if (stored_bytes(exported.initialisers) >=
      std::min(options.sidecar_threshold, kMostInsideModel)) {
    sidecar.emplace(written.emplace_back(path.native() + ".data"));
  }
  for (const auto& [name, tensor, dtype] : exported.initialisers) {
    const Tensor stored = tensor.cast(dtype);
    std::optional<onnx::ExternalData> external;
    if (sidecar && stored.byte_size() >= onnx::kSmallestExternal) external = sidecar->add(stored);
    exported.message +=
        encode::bytes(field::graph::kInitialiser, encode::tensor(name, stored, external));
    tensor.release_pages();
  }
  file.write(onnx::encode_model(exported));
  if (sidecar) sidecar->commit();
  file.commit();
  return written;
}

}  // namespace tapetum
