#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <nlohmann/json.hpp>

#include "bindings/arrays.h"
#include "bindings/calls.h"
#include "bindings/held_model.h"
#include "bindings/module.h"
#include "facade/ready_bevformer.h"
#include "models/bevformer/drawing.h"

namespace tapetum::python {
namespace {

/// A call's place in its model's order, which it takes before it reads any image.
class SurroundCall {
 public:
  explicit SurroundCall(const Held<ReadyBevFormer>& held)
      : model_(held.open_own()), ticket_(model_->detector().arrive()) {}

  /// Each of `images` is a file's bytes, or an Image that is then emptied.
  bevformer::Detections run(std::string_view request, const nb::list& images) {
    std::vector<bevformer::CameraImage> taken(images.size());
    for (size_t i = 0; i < taken.size(); ++i) {
      if (nb::isinstance<nb::bytes>(images[i])) {
        const auto file = nb::cast<nb::bytes>(images[i]);
        taken[i].file.assign(file.c_str(), file.size());
      } else {
        taken[i].pixels = std::make_shared<Image>(std::exchange(nb::cast<Image&>(images[i]), {}));
      }
    }
    bevformer::Detector& detector = model_->detector();
    detector.submit(*ticket_, bevformer::parse_frame(parse_json(request, "the call"), taken));
    bevformer::Detections result;
    without_gil([&](const Cancellation* stop) { result = detector.finish(*ticket_, stop); });
    return result;
  }

  /// A traceback may keep this object for long.
  void leave() {
    ticket_.reset();
    model_.reset();
  }

 private:
  std::shared_ptr<ReadyBevFormer> model_;
  std::shared_ptr<bevformer::Detector::Ticket> ticket_;
};

nb::object draw_surround(const bevformer::Detections& result, std::string_view kind) {
  const bevformer::View view = bevformer::parse_view("kind", kind);
  const auto picture = std::make_shared<Image>();
  without_gil([&](const Cancellation*) { *picture = draw(view, result.frame, result.objects); });
  return to_array(DType::kUInt8, {picture->height, picture->width, 3}, picture->pixels.data(),
                  picture);
}

/// The paths come apart from the JSON, because they need not be UTF-8.
nb::tuple read_manifest(const std::filesystem::path& manifest) {
  const Json request = bevformer::read_sample(manifest);
  nb::list paths;
  for (const Json& image : request["images"]) {
    paths.append(std::filesystem::path(image["path"].get<std::string>()));
  }
  return nb::make_tuple(dump_json(request), paths);
}

}  // namespace

void bind_surround(nb::module_& module) {
  nb::class_<bevformer::Detections>(module, "Surroundings")
      .def("to_json",
           [](const bevformer::Detections& result) { return dump_json(to_json(result)); })
      .def("draw", draw_surround);
  nb::class_<SurroundCall>(module, "SurroundCall")
      .def(nb::init<const Held<ReadyBevFormer>&>())
      .def("run", &SurroundCall::run)
      .def("leave", &SurroundCall::leave);
  module.def("read_sample", read_manifest);
}

}  // namespace tapetum::python
