#pragma once

#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "formats/onnx/writer.h"
#include "models/ptv3/network/made_up.h"

namespace tapetum::test {

/// A package that sees 15.36 m to each side, with narrow networks and generated weights.
inline void write_miniature_ptv3(const std::filesystem::path& folder) {
  std::filesystem::create_directories(folder);
  const auto write = [&](const char* part, const std::string& text) {
    std::filesystem::path path = folder / fmt::format("ml_package_ptv3_{}.param.yaml", part);
    write_file_atomically(path, "/**:\n  ros__parameters:\n    " + text);
    return path;
  };
  ptv3::Package package;
  package.read_encoder(write("encoder", R"(encoder:
      point_cloud_range: [-15.36, -15.36, -3.0, 15.36, 15.36, 5.0]
      voxel_size: [0.12, 0.12, 0.12]
      serialization_orders: ["z", "z-trans"]
      pooling_strides: [2, 2, 2, 2]
      enc_channels: [
        16, 16,  # A comment in a list
        16, 16, 32,
      ])"));
  package.read_segmentation(write("seg3d_head", fmt::format(R"(segmentation3d:
      dec_depths: [0, 0, 0, 1]
      class_names: [{}])",
                                                            join(package.point_classes))));
  package.read_detection(write("det3d_head", fmt::format(R"(detection3d:
      bbox_voxel_size: [0.96, 0.96, 8.0]
      has_twist: true
      num_proposals: 20
      post_center_range: [-25, -25, -5, 25, 25, 12]
      class_names: [{}])",
                                                         join(package.box_classes))));
  write_onnx(made_up_network(ptv3::kEncoder, package), folder / "ptv3_encoder.onnx");
  write_onnx(made_up_network(ptv3::kSegmentationHead, package), folder / "ptv3_seg3d_head.onnx");
  write_onnx(made_up_network(ptv3::kDetectionHead, package), folder / "ptv3_det3d_head.onnx");
}

}  // namespace tapetum::test
