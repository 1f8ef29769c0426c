#include "models/bevformer/config.h"

#include "base/arithmetic.h"

namespace tapetum::bevformer {

Size Config::input_size() const {
  return checked_size(round_up(scaled_size.width, kStride), round_up(scaled_size.height, kStride));
}

Config read_config(const ModelConfig& file) {
  Config config;
  const auto read_size = [&](std::string_view key, Size& size) {
    const auto sides = file.integers(key, {size.width, size.height}, {1, 8192});
    file.require(sides.size() == 2, key, "be a width and a height");
    size = checked_size(sides[0], sides[1]);
  };
  const auto read = [&](std::string_view key, int64_t& number, int64_t most) {
    number = file.integer(key, number, {1, most});
  };
  read_size("camera_size", config.camera_size);
  read_size("scaled_size", config.scaled_size);
  config.depths = file.integers("depths", config.depths, {1, 64});
  file.require(config.depths.size() == 4, "depths", "have four stages");
  read("stem_width", config.stem_width, 256);
  read("hidden_size", config.width, 1024);
  read("num_heads", config.heads, 64);
  read("bev_size", config.bev_side, 512);
  read("rotation_center", config.rotation_centre, 512);
  read("num_queries", config.queries, 10'000);
  read("encoder_layers", config.encoder_layers, 32);
  read("decoder_layers", config.decoder_layers, 32);
  file.require(config.width % config.heads == 0 && config.width % 2 == 0, "hidden_size",
               "be even, and a multiple of num_heads");
  return config;
}

}  // namespace tapetum::bevformer
