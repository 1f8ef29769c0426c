// Resizes an image as BEVFormer does, for the comparison with OpenCV.

#include <iostream>

#include "base/error.h"
#include "media/decode.h"
#include "media/encode.h"
#include "models/bevformer/pixels.h"

int main(int count, char** words) try {
  using namespace tapetum;
  if (count != 5) fail<InputError>("usage: resize_as_opencv IN WIDTH HEIGHT OUT.png");
  const Size size = checked_size(std::stoi(words[2]), std::stoi(words[3]));
  write_image(words[4], bevformer::resize_as_opencv(read_image(words[1]), size, Workers()));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
