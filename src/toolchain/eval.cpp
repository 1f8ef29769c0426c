#include "toolchain/eval.h"

#include <nlohmann/json.hpp>

#include "toolchain/graph_model.h"
#include "toolchain/loaded_sam.h"
#include "toolchain/similarity.h"

namespace tapetum {

Json evaluate(const ModelOptions& model, const SampleOptions& options) {
  // The data set comes first, so that a fault in it does not cost a download.
  SampleSet samples(options, model.observer);
  const LoadedSam loaded(model);
  samples.choose(loaded.takes_boxes());

  const Cancellation* cancellation = model.observer.cancellation;
  OverlapTally overlap;
  samples.for_each([&](const Image& image) {
    return [&, embedding = loaded.sam.embed(image, cancellation)](const Sample& sample,
                                                                  const Mask& truth) {
      overlap.add(loaded.best_candidate(*embedding, sample.prompt, cancellation).mask.dense(),
                  truth);
    };
  });

  Json report =
      describe_origin(model, loaded.sam.identity(), loaded.components.front().session.placement());
  report["model_id"] = loaded.sam.identity().name;
  report["task"] = kMaskTask;
  report["dataset"] = samples.settings();
  report["metrics"] = {{"mIoU", overlap.mean_iou()}, {"dice", overlap.mean_dice()}};
  report["metrics"].update(samples.counts());
  report["failures"] = samples.failures();
  return report;
}

}  // namespace tapetum
