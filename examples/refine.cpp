// Encodes a photo once, takes the cup from a box, and then leaves out the coffee with a click.

#include <tapetum/tapetum.h>

#include <iostream>

int main() try {
  const auto sam = tapetum::Sam::from_pretrained();
  const auto view = sam.embed(tapetum::Image::read("coffee.jpg"));

  tapetum::Prompt cup;
  cup.box = {170, 15, 412, 305};
  tapetum::SegmentOptions options;
  options.return_logits = true;
  const auto first = view({cup}, options);

  cup.points = {{290, 145, 0}};
  cup.mask_input = first.instances()[0].logits;
  const auto second = view({cup});
  std::cout << first.instances()[0].area << " pixels, then " << second.instances()[0].area << '\n';
  second.plot("cutout").save("cup.png");
} catch (const tapetum::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
