#pragma once

#include <cstddef>
#include <cstdint>

#include "backends/cpu/format.h"

namespace tapetum::cpu {

/// What all heads and windows of one attention have in common.
struct AttentionShape {
  int64_t keys;
  int64_t head_width;
  int64_t value_width;
  float scale;
  /// The keys' grid, if scores gain a term for the key's row and one for its column; otherwise 0.
  int64_t key_rows = 0;
  int64_t key_columns = 0;
  /// Whether each query's tables are those terms themselves.
  bool terms_given = false;
  /// How far apart the mask's entries are along the keys: 1, or 0 if it broadcasts.
  int64_t mask_step = 0;
};

/// Where one query of one head finds its inputs and leaves its result.
struct Query {
  const float* vector;
  float* result;
  /// Null without a mask.
  const float* mask;
  /// This query's part of each table of relative positions, as [head width][keys along that axis,
  /// rounded up to whole vectors], or its given terms. Null without them.
  const float* row_table;
  const float* column_table;
};

/// The keys of one block.
struct KeyRange {
  int64_t first;
  int64_t count;
};

/// Streaming attention. Queries lie across the lanes of a few vectors, so that softmax needs no
/// work between lanes. Keys pass by in blocks, and only one block's scores ever exist.
struct AttentionRoutines {
  int lanes;
  /// The most queries that one call of `attend` takes.
  int panel_width;
  /// The keys in each block but the last.
  int64_t (*block_keys)(const AttentionShape& shape);
  size_t (*packed_bytes)(const AttentionShape& shape);
  size_t (*scratch_bytes)(const AttentionShape& shape);
  /// Packs one head's block that starts at key `first`. The arrays start at that key too.
  void (*pack_block)(const AttentionShape& shape, int64_t first, const float* const* keys,
                     const float* const* values, std::byte* packed);
  /// A query's result does not depend on which others are computed with it.
  void (*attend)(const AttentionShape& shape, const std::byte* packed, const Query* queries,
                 int count, std::byte* scratch);
};

/// No block has more keys. With its scores in the first-level cache, this leaves room for queries.
inline constexpr int kMostBlockKeys = 128;
inline constexpr int kMostPanelQueries = 48;

/// For Format::kFp32 or kBf16.
const AttentionRoutines& attention_routines(Isa isa, Format format);

}  // namespace tapetum::cpu
