#pragma once

#include "backends/tenstorrent/plan/emitter.h"

/// TT-NN's attention takes bf16 tiles [batch, heads, tokens, width], with a width of whole tiles.
namespace tapetum::tenstorrent {

/// From [batch, tokens, heads * width]. Each head is padded with zeros to whole tiles.
Array split_heads(Emitter& out, const Array& x, int64_t heads);
/// The reverse, with the first `width` channels of each head.
Array join_heads(Emitter& out, const Array& x, int64_t width);

}  // namespace tapetum::tenstorrent
