// Runs one step of BEVFormer on its own, for comparisons with OpenCV, torchvision and PyTorch.

#include <iostream>

#include "base/error.h"
#include "formats/npz.h"
#include "graph/operators/deformable.h"
#include "media/decode.h"
#include "media/encode.h"
#include "models/bevformer/motion.h"
#include "models/bevformer/pixels.h"
#include "runtime/session.h"

namespace tapetum {
namespace {

/// For each of `radians`, the cell of the history that each cell inherits, and whether it does.
std::vector<NamedTensor> turn(const Tensor& radians) {
  std::vector<NamedTensor> tables;
  const Pose before;
  for (const double angle : radians.values<double>()) {
    const bevformer::Motion motion =
        bevformer::find_motion(Pose::from_angles({}, 0, 0, angle), &before, {}, {}, {});
    const size_t index = tables.size() / 2;
    tables.push_back({fmt::format("cells{}", index), motion.history_cells});
    tables.push_back({fmt::format("kept{}", index), motion.history_kept});
  }
  return tables;
}

/// `arrays` are the operands of fused::kDeformableAttention, in order.
std::vector<NamedTensor> attend(const std::vector<NamedTensor>& arrays) {
  std::vector<Value> ports;
  std::vector<Tensor> inputs;
  for (const auto& [name, tensor] : arrays) {
    const Shape& shape = tensor.shape();
    ports.push_back(Value::input(name, tensor.dtype(), Dims(shape.begin(), shape.end())));
    inputs.push_back(tensor);
  }
  const Value seen =
      make_node(fused::kDeformableAttention, ports, {{"heads", bevformer::Config().heads}});
  const Session session({ports, {{"seen", seen}}}, {.precision = Precision::kFp32});
  return {{"seen", session.run(inputs).front()}};
}

}  // namespace
}  // namespace tapetum

int main(int count, char** words) try {
  using namespace tapetum;
  const std::string_view step = count == 4 ? words[1] : "";
  if (step == "resize") {
    const Size size = bevformer::Config().camera_size;
    write_image(words[3], bevformer::resize_as_opencv(read_image(words[2]), size, Workers()));
  } else if (step == "turn") {
    write_npz(words[3], turn(read_arrays(words[2]).at(0).tensor));
  } else if (step == "attend") {
    write_npz(words[3], attend(read_arrays(words[2])));
  } else {
    fail<InputError>("usage: bevformer_step resize|turn|attend IN OUT");
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
