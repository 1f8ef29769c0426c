#pragma once

#include <string>
#include <string_view>

namespace tapetum::server::label_studio {

struct BrushTool {
  std::string name;
  /// The <Image> that it paints on, and the member of a task's data that holds that image.
  std::string image_name;
  std::string image_field;
};

/// The first <BrushLabels> in a project's labelling configuration. Throws a Refusal without one.
BrushTool find_brush_tool(std::string_view xml);

}  // namespace tapetum::server::label_studio
