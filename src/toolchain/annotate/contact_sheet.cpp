#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/error.h"
#include "media/decode.h"
#include "media/encode.h"
#include "media/render.h"
#include "media/resize.h"
#include "media/space/lettering.h"
#include "toolchain/annotate/writers.h"
#include "toolchain/datasets/dataset.h"

namespace tapetum::annotate {
namespace {

constexpr size_t kMostThumbnails = 48;
constexpr Size kThumbnail = {400, 300};
constexpr int kGutter = 8;
constexpr int kTitleHeight = 9;
constexpr Size kSheetCell = {kThumbnail.width + kGutter,
                             kThumbnail.height + kTitleHeight + 2 * kGutter};
constexpr uint8_t kSheetGrey = 24;

/// Its end, if the whole does not fit.
std::string_view fitted_title(std::string_view name) {
  while (text_width(name, kTitleHeight) > kThumbnail.width) name.remove_prefix(1);
  return name;
}

/// Shows photos from evenly along the set.
class ContactSheet final : public Writer {
 public:
  ContactSheet(const WriterContext& context, ImageFormat format)
      : context_(context),
        format_(format),
        cells_(std::min(context.count, kMostThumbnails)),
        columns_(static_cast<int>(std::ceil(std::sqrt(cells_ * 0.75)))),
        sheet_(Image::blank(
            {columns_ * kSheetCell.width + kGutter,
             static_cast<int>(ceil_div(cells_, columns_)) * kSheetCell.height + kGutter})) {
    std::fill(sheet_.pixels.begin(), sheet_.pixels.end(), kSheetGrey);
  }

  void add(size_t index, const Photo& photo, const PhotoLabels& labels) override {
    if (drawn_ * context_.count > index * cells_) return;
    Image picture;
    try {
      picture = thumbnail(read_image(photo.task.path), labels);
    } catch (const InputError&) {
      return;  // It has gone since it was labelled, and the next takes its place.
    }
    const int left = kGutter + drawn_ % columns_ * kSheetCell.width;
    const int top = kGutter + drawn_ / columns_ * kSheetCell.height;
    draw_text(sheet_, fitted_title(photo.name), left, top, kTitleHeight, kWhite);
    for (int y = 0; y < picture.height; ++y) {
      std::copy_n(picture.row(y), picture.row_bytes(),
                  sheet_.row(top + kTitleHeight + kGutter / 2 + y) + 3 * left);
    }
    ++drawn_;
  }

  void finish() override { context_.output.write(encode_image(sheet_, format_)); }

 private:
  Image thumbnail(const Image& image, PhotoLabels labels) const {
    const double scale = std::min(static_cast<double>(kThumbnail.width) / image.width,
                                  static_cast<double>(kThumbnail.height) / image.height);
    const auto scaled = [&](int length) { return static_cast<int>(length * scale); };
    const Size size = {std::max(scaled(image.width), 1), std::max(scaled(image.height), 1)};
    std::stable_sort(labels.labels.begin(), labels.labels.end(),
                     [](const Label& left, const Label& right) { return left.area > right.area; });
    std::vector<CompactMask> masks;
    Markers markers;
    for (const Label& label : labels.labels) {
      const auto [left, top, right, bottom] = label.box;
      const Region box = intersection({scaled(left), scaled(top), scaled(right), scaled(bottom)},
                                      Region::of(size));
      if (box.area() == 0) continue;
      if (context_.photos.heading()["categories"].size() > 1) {
        markers.captions.push_back({masks.size(), context_.category(label)["name"]});
      }
      masks.push_back(uncrop(
          CompactMask::of(resize_nearest(boxed_mask(label, labels.size), box.size())), box, size));
    }
    return render_overlay(resize(image, size, Workers(1)), masks, markers);
  }

  WriterContext context_;
  ImageFormat format_;
  size_t cells_;
  int columns_;
  Image sheet_;
  size_t drawn_ = 0;
};

}  // namespace

std::unique_ptr<Writer> contact_sheet_writer(const WriterContext& context, ImageFormat format) {
  return std::make_unique<ContactSheet>(context, format);
}

}  // namespace tapetum::annotate
