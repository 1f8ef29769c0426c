#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>

#include "bindings/arrays.h"
#include "bindings/calls.h"
#include "bindings/module.h"
#include "facade/pixel_view.h"
#include "media/decode.h"
#include "media/encode.h"
#include "media/resize.h"

namespace tapetum::python {
namespace {

Image make_image(FunctionRef<Image()> make) {
  Image image;
  without_gil([&](const Cancellation*) { image = make(); });
  return image;
}

Image image_from_bytes(const nb::bytes& bytes, const std::string& source) {
  const std::string_view view(bytes.c_str(), bytes.size());
  return make_image([&] { return decode_image(view, source); });
}

Image image_from_pixels(const nb::ndarray<const uint8_t, nb::ndim<3>, nb::device::cpu>& pixels) {
  PixelView view{pixels.data()};
  std::copy_n(pixels.shape_ptr(), 3, view.shape.begin());
  std::copy_n(pixels.stride_ptr(), 3, view.strides.begin());
  return make_image([&] { return copy_as_rgb(view); });
}

/// Read-only, because every result on the image shares it.
nb::object pixels_of(nb::pointer_and_handle<Image> self) {
  const auto& [width, height, channels, pixels] = *self.p;
  const auto size = [](int side) { return static_cast<size_t>(side); };
  return nb::ndarray<nb::numpy, const uint8_t>(pixels.data(),
                                               {size(height), size(width), size(channels)}, self.h)
      .cast();
}

/// Keeps its channels, unlike an image for a model.
Image copy_picture(const DenseArray<uint8_t, 3>& pixels) {
  const Size size = checked_size(pixels.shape(1), pixels.shape(0));
  Image picture{size.width, size.height, static_cast<int>(pixels.shape(2)),
                std::vector(pixels.data(), pixels.data() + pixels.size())};
  validate(picture);
  return picture;
}

void save_picture(const DenseArray<uint8_t, 3>& pixels, const std::filesystem::path& path) {
  without_gil([&](const Cancellation*) { write_image(path, copy_picture(pixels)); });
}

nb::bytes preview_png(const DenseArray<uint8_t, 3>& pixels, int longest_side) {
  std::string png;
  without_gil([&](const Cancellation*) {
    Image picture = copy_picture(pixels);
    const int64_t longest = std::max(picture.width, picture.height);
    if (longest > longest_side) {
      const auto shrunk = [&](int64_t side) {
        return std::max<int>(side * longest_side / longest, 1);
      };
      picture = resize(picture, {shrunk(picture.width), shrunk(picture.height)}, Workers());
    }
    png = encode_image(picture, ImageFormat::kPng);
  });
  return nb::bytes(png.data(), png.size());
}

}  // namespace

void bind_images(nb::module_& module) {
  nb::class_<Image>(module, "Image")
      .def_static("from_bytes", image_from_bytes)
      .def_static("from_pixels", image_from_pixels)
      .def("pixels", pixels_of);
  module.def("check_size", [](int64_t width, int64_t height) { checked_size(width, height); });
  module.attr("most_file_bytes") = kMostImageFileBytes;
  module.def("save_picture", save_picture);
  module.def("preview_png", preview_png);
}

}  // namespace tapetum::python
