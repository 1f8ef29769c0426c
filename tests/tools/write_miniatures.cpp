// Writes models for the tests in Python: FOLDER/miniature, a SAM 2 checkpoint; FOLDER/sam3;
// FOLDER/ptv3; FOLDER/bevformer; and FOLDER/point-only, an ONNX pair whose decoder takes no boxes.

#include <iostream>

#include "models/bevformer/miniature.h"
#include "models/ptv3/miniature.h"
#include "models/sam/miniature_pairs.h"
#include "models/sam3/miniature.h"

int main(int count, char** words) try {
  using namespace tapetum;
  if (count != 2) fail<InputError>("usage: write_miniatures FOLDER");
  const std::filesystem::path folder = words[1];
  test::write_miniature_sam(folder / "miniature");
  test::write_miniature_sam3(folder / "sam3");
  test::transformers_pair(sam::Generation::kSam).write(folder / "point-only");
  test::write_miniature_ptv3(folder / "ptv3");
  test::write_miniature_bevformer(folder / "bevformer");
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
