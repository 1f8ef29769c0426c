#include "models/bevformer/networks.h"

#include <nlohmann/json.hpp>

#include "backends/tenstorrent/options.h"
#include "base/text.h"
#include "models/bevformer/files.h"
#include "models/bevformer/network/graphs.h"
#include "models/common/made_up.h"

namespace tapetum::bevformer {
namespace {

/// How many cells each camera may see on a Tenstorrent card. nuScenes' rig needs up to 5,400.
constexpr int64_t kCardViewCapacity = 6144;

Session compile_network(const PortableNetwork& network, const ModelSource& source) {
  throw_if_cancelled(source.options().observer.cancellation);
  SessionOptions options = source.options().session;
  if (options.precision == Precision::kAuto)
    options.precision = fastest_precision(Precision::kBf16, options);
  options.resident_outputs = {network.role == kImageRole ? "features" : "bev"};
  if (resolve_placement(options).device == tenstorrent::kDevice) {
    options = tenstorrent::with_view_capacity(
        tenstorrent::with_card_variables(options, "BEVFORMER"), kCardViewCapacity);
  }
  return Session(network.graph(), options);
}

bool has_shape(const Port& port, const Shape& shape) { return to_shape(port.info.shape) == shape; }

}  // namespace

Networks::Networks(ModelSource& source) : Networks(source, portable_networks(source)) {}

Networks::Networks(ModelSource& source, const std::vector<PortableNetwork>& graphs)
    : config_(read_config(source.config())),
      image_(compile_network(graphs[0], source)),
      bev_(compile_network(graphs[1], source)),
      identity_{source.repository().name(), source.repository().commit(),
                image_.placement().precision} {
  const Size size = config_.input_size();
  if (image_.inputs().size() != 1 || image_.outputs().size() != 1 ||
      bev_.inputs().size() != kBevInputs || bev_.outputs().size() != kBev + 1 ||
      !has_shape(image_.inputs()[0], {1, size.height, size.width, 3}) ||
      !has_shape(bev_.inputs()[kHistory], {config_.cells(), config_.width}) ||
      !has_shape(bev_.outputs()[kLogits], {config_.queries, kClassCount}) ||
      !has_shape(bev_.outputs()[kBoxes], {config_.queries, kBoxCodes})) {
    fail<ModelError>("the graphs of {} are not those that `tapetum build` makes of this BEVFormer",
                     quote(identity_.name));
  }
}

std::vector<Component> Networks::components() const {
  const Rig rig = parse_rig({{"preset", kSyntheticRig}}, {}, {});
  const Pose before;
  const Motion motion =
      find_motion(Pose::from_angles({4, 0, 0}, 0, 0, 0.05), &before, {}, {}, config_);
  const std::vector<Tensor> inputs =
      bev_inputs(std::vector(kCameras, made_up_values(image_.outputs())[0]),
                 find_visibility(rig.network_projections(config_), config_), motion,
                 made_up_tensor("history", {config_.cells(), config_.width}));
  const Tensor pixels =
      made_up_tensor("pixels", to_shape(image_.inputs()[0].info.shape).value(), 0, 110);
  return {{std::string(kImageRole), image_, {pixels}, kCameras},
          {std::string(kBevRole), bev_, inputs}};
}

void Networks::check_capacity(const Visibility& visibility) const {
  if (bev_.placement().device != tenstorrent::kDevice) return;
  for (int camera = 0; camera < kCameras; ++camera) {
    if (visibility.visible_cells[camera] <= kCardViewCapacity) continue;
    fail<InputError>(
        "{} sees {} cells of the grid, and the card's capacity is {}; check its calibration, or "
        "use the CPU",
        kCameraNames[camera], visibility.visible_cells[camera], kCardViewCapacity);
  }
}

Tensor Networks::encode(const Tensor& pixels, const Cancellation* cancellation) const {
  return image_.run({&pixels, 1}, {.cancellation = cancellation}).front();
}

std::vector<Tensor> Networks::detect(std::vector<Tensor> features, const Visibility& visibility,
                                     const Motion& motion, const Tensor& history,
                                     const Cancellation* cancellation) const {
  return bev_.run(bev_inputs(std::move(features), visibility, motion, history),
                  {.cancellation = cancellation});
}

std::vector<Tensor> Networks::bev_inputs(std::vector<Tensor> features, const Visibility& visibility,
                                         const Motion& motion, const Tensor& history) const {
  std::vector<Tensor> inputs = std::move(features);
  inputs.resize(kBevInputs);
  inputs[kViewCameras] = visibility.cameras;
  inputs[kViewAnchors] = visibility.anchors;
  inputs[kCanBus] = motion.can_bus;
  inputs[kHistory] =
      history ? history : Tensor::zeros(DType::kFloat32, {config_.cells(), config_.width});
  inputs[kHistoryCells] = motion.history_cells;
  inputs[kHistoryKept] = motion.history_kept;
  inputs[kShift] = motion.shift;
  inputs[kUseHistory] = motion.use_history;
  return inputs;
}

}  // namespace tapetum::bevformer
