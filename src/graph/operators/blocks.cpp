#include "graph/operators/families.h"
#include "graph/operators/references.h"
#include "graph/operators/rules.h"

namespace tapetum::operators {
namespace {

int64_t block_size(const Attributes& attributes) { return attributes.get<int64_t>("blocksize"); }

/// Whether the depth runs through one block before the next channel, as PyTorch's pixel shuffle's.
bool is_channel_major(const Attributes& attributes) {
  return choice_attribute(attributes, "mode", {"DCR", "CRD"}) == 1;
}

Dim checked_block_size(const ShapeArguments& in) {
  expect_rank(in[0], 4, "the input");
  is_channel_major(in.attributes);
  expect_at_least(block_size(in.attributes), 1, "blocksize");
  return block_size(in.attributes);
}

Infos depth_to_space_rule(const ShapeArguments& in) {
  const Dim block = checked_block_size(in);
  const Dims& x = in[0].shape;
  return {{in[0].dtype,
           {x[0], divide_exactly(x[1], block * block, "the depth"), x[2] * block, x[3] * block}}};
}

void depth_to_space(const DataArguments& in, Outputs out) {
  if (out[0].count() == 0) return;
  const int64_t block = block_size(in.attributes);
  const int64_t channels = out[0].dim(1);
  const Shape& x = in[0].shape();
  store(is_channel_major(in.attributes)
            ? transposed(in[0].reshaped({x[0], channels, block, block, x[2], x[3]}),
                         {0, 1, 4, 2, 5, 3})
            : transposed(in[0].reshaped({x[0], block, block, channels, x[2], x[3]}),
                         {0, 3, 4, 1, 5, 2}),
        out[0]);
}

Infos space_to_depth_rule(const ShapeArguments& in) {
  const Dim block = checked_block_size(in);
  const Dims& x = in[0].shape;
  return {{in[0].dtype,
           {x[0], x[1] * block * block, divide_exactly(x[2], block, "the height"),
            divide_exactly(x[3], block, "the width")}}};
}

void space_to_depth(const DataArguments& in, Outputs out) {
  if (out[0].count() == 0) return;
  const int64_t block = block_size(in.attributes);
  const Shape& y = out[0].shape();
  const Ints order =
      is_channel_major(in.attributes) ? Ints{0, 1, 3, 5, 2, 4} : Ints{0, 3, 5, 1, 2, 4};
  store(transposed(in[0].reshaped({y[0], in[0].dim(1), y[2], block, y[3], block}), order), out[0]);
}

}  // namespace

Family blocks_family() {
  return {
      {"DepthToSpace", 1, depth_to_space_rule, depth_to_space},
      {"SpaceToDepth", 1, space_to_depth_rule, space_to_depth},
  };
}

}  // namespace tapetum::operators
