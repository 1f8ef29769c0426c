#pragma once

#include "backends/tenstorrent/plan/emitter.h"

namespace tapetum::tenstorrent {

/// fused::kRotary on heads as split_heads gives them, with tables [tokens, head width].
Array rotate_heads(Emitter& out, const Array& heads, const Array& cosines, const Array& sines);

/// The rows of a constant table [height * width, n] for one window of the image. Absent unless the
/// windows are whole and all have the same.
Array table_of_one_window(const Emitter& out, const Tensor& table, const Shape& image,
                          const Ints& window);

}  // namespace tapetum::tenstorrent
