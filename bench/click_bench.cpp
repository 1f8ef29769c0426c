// What bench/server.py compares the server with: clicks on an encoded image, through the library.
// Reads "X Y" lines, and prints for each the milliseconds to its result with an RLE mask.

#include <iostream>
#include <nlohmann/json.hpp>

#include "base/stopwatch.h"
#include "media/decode.h"
#include "models/sam/sam.h"

int main(int count, char** words) try {
  using namespace tapetum;
  if (count != 3) fail<InputError>("usage: tapetum_click_bench MODEL IMAGE");
  const Sam sam = Sam::from_pretrained({.model = words[1]});
  const auto embedding = sam.embed(read_image(words[2]));
  for (Click click; std::cin >> click.x >> click.y;) {
    const Prompt prompt = {.points = {click}};
    const Stopwatch watch;
    const Json result = to_json(sam.segment(*embedding, {&prompt, 1}), MaskFormat::kRle);
    std::cout << watch.elapsed_ms() << '\n' << std::flush;
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
