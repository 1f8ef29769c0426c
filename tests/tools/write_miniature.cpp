// Writes a miniature SAM for the tests of the Python package.

#include "base/error.h"
#include "models/sam/miniature.h"

int main(int argc, char** argv) try {
  if (argc != 2) throw tapetum::InputError("usage: write_miniature FOLDER");
  tapetum::test::write_miniature_sam(argv[1]);
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
