#include <tapetum/tapetum.h>

int main() {
  const auto sam = tapetum::Sam::from_pretrained();
  tapetum::Prompt click;
  click.points = {{220, 150}};
  sam(tapetum::Image::read("cat.jpg"), {click}).plot().save("mask.png");
}
