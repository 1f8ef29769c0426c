#pragma once

#include <span>

#include "models/bevformer/detections.h"

/// Each class has its colour. Where one query is found under several classes, its best shows.
namespace tapetum::bevformer {

enum class View { kAll, kBirdsEye, kImages };

/// "all", "bev" or "cameras". Throws InputError, naming `what`.
View parse_view(std::string_view what, std::string_view name);

/// From above, with forward up. A line from each box shows where it will be in a second.
Image draw_birds_eye(std::span<const Detection> objects, int side = 1000);
/// One camera's decoded image at `size`, with a cross on the front of each box.
Image draw_camera(const Frame& frame, int camera, std::span<const Detection> objects, Size size);
/// The cameras are in two rows, front over back, each from the vehicle's left to its right.
Image draw(View view, const Frame& frame, std::span<const Detection> objects);

}  // namespace tapetum::bevformer
