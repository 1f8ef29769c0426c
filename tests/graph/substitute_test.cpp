#include "graph/substitute.h"

#include "support/errors.h"
#include "support/graphs.h"

namespace tapetum {
namespace {

TEST(Substitute, InfersShapesAfreshAndFoldsWhatBecomesKnown) {
  const Value x = Value::input("x", DType::kFloat32, {Dim::symbol("batch"), 3});
  const Value untouched = op::relu(test::weight({100}));
  const Graph graph{{x}, {{"y", op::relu(x)}, {"size", op::shape_of(x, 0, 1)}, {"z", untouched}}};

  const Value fixed = Value::input("fixed", DType::kFloat32, {2, 3});
  const std::vector<NamedValue> outputs = substitute(graph, {{x, fixed}});
  EXPECT_EQ(outputs[0].value.operand(0), fixed);
  EXPECT_EQ(outputs[0].value.shape(), (Dims{2, 3}));
  ASSERT_TRUE(outputs[1].value.is("Constant"));
  EXPECT_EQ(outputs[1].value.tensor().to_vector<int64_t>(), Ints{2});
  EXPECT_EQ(outputs[2].value, untouched);
}

TEST(Substitute, RefusesAValueThatItsReadersCannotTake) {
  const Value x = Value::input("x", DType::kFloat32, {3});
  const Graph graph{{x}, {{"y", op::add(x, test::weight({3}))}}};
  EXPECT_THAT([&] { substitute(graph, {{x, test::weight({4})}}); }, test::Fails<ModelError>("Add"));
}

}  // namespace
}  // namespace tapetum
