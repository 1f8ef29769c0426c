#pragma once

#include "models/bevformer/config.h"
#include "models/common/weights.h"

namespace tapetum::bevformer {

/// One camera's `pixels` [1, height, width, 3] to its `features` [1, rows, columns, channels].
Graph image_graph(const Weights& weights, const Config& config);

/// The inputs of the BEV graph, after each camera's features. Whatever depends on the rig or the
/// stream is among them, so one graph serves every frame.
enum BevInput {
  /// int32 [cells, views]: the cameras that see each cell, padded with -1 to any number of views.
  kViewCameras = kCameras,
  /// [cells, views, kPillarPoints, 2]: where the cell's pillar is in each, from 0 to 1.
  kViewAnchors,
  /// [1, kCanBusSize]
  kCanBus,
  /// [cells, channels]: the previous frame's `bev`. Any finite numbers will do for a fresh frame.
  kHistory,
  /// int32 [cells]: the cell of `history` that each cell inherits.
  kHistoryCells,
  /// [cells, 1]: 1 where it inherits one, and otherwise 0.
  kHistoryKept,
  /// [2]: the vehicle's movement, as a share of the grid.
  kShift,
  /// [1]: 1 with history, and otherwise 0.
  kUseHistory,
  kBevInputs,
};

/// `logits` [queries, classes], `boxes` [queries, kBoxCodes] and `bev` [cells, channels].
enum BevOutput { kLogits, kBoxes, kBev };

Graph bev_graph(const Weights& weights, const Config& config);

/// For Weights::generated: numbers that keep signals near one, and offsets within a few pixels.
Tensor made_up_parameter(std::string_view name, const Shape& shape);

}  // namespace tapetum::bevformer
