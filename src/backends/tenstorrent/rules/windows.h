#pragma once

#include "backends/tenstorrent/plan/emitter.h"

namespace tapetum::tenstorrent {

/// [batch, height, width, channels] to [batch * windows, a window's tokens, channels], in bf16.
/// Tokens past the edges hold `padding`, or zeros. One gather does it all, straight into tiles.
Array cut_windows(Emitter& out, const Array& image, const Ints& window, const Array& padding);
/// The reverse, to the shape `image`.
Array join_windows(Emitter& out, const Array& windows, const Ints& window, const Shape& image);

}  // namespace tapetum::tenstorrent
