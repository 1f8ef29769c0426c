#pragma once

#include "base/error.h"
#include "facade/ready_sam.h"
#include "tapetum/tapetum.h"

/// Here a bare name is the public class, and `tapetum::` names the engine's.
namespace tapetum::v1 {

/// Converts between the two.
struct Access {
  /// `owner` keeps `data` alive.
  static Tensor tensor(tapetum::DType dtype, Shape shape, const void* data,
                       const std::shared_ptr<const void>& owner);
  static Tensor publish(const tapetum::Tensor& own);
  /// Borrows its memory.
  static tapetum::Tensor open(const Tensor& tensor);

  static Image publish(tapetum::Image image);
  static const tapetum::Image& open(const Image& image);

  static tapetum::Cancellation* open(const Cancellation& cancellation);

  static void adopt(Model& model, std::shared_ptr<ReadyModel> ready);
  /// Throws ClosedError.
  static std::shared_ptr<ReadyModel> open(const Model& model);

  static Segmentation publish(tapetum::Segmentation segmentation, const Image& image);
  static EmbeddedImage publish(const Sam& sam, const Image& image,
                               std::shared_ptr<const ImageEmbedding> features);

  static Sam sam_of(std::shared_ptr<ReadySam> ready);
  static Matches matches(Segmentation segmentation) { return Matches(std::move(segmentation)); }
  static Sam3Image for_phrases(EmbeddedImage image) { return Sam3Image(std::move(image)); }
  static const tapetum::Segmentation& open(const Segmentation& segmentation);
  static const std::shared_ptr<const void>& open(const EmbeddedImage& image) {
    return image.embedding_;
  }

  /// What a public object hides. Throws InputError if it has been moved from.
  template <class T>
  static const T& hidden(const std::shared_ptr<const void>& pointer) {
    if (!pointer) throw InputError("this object has been moved from");
    return *static_cast<const T*>(pointer.get());
  }
};

LoadRequest request_for(const std::string& model_id, const LoadOptions& options);

/// Rethrows the exception in flight, as its public twin if it is the engine's.
[[noreturn]] void rethrow_publicly();

}  // namespace tapetum::v1
