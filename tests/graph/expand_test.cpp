#include "graph/expand.h"

#include <set>

#include "graph/evaluate.h"
#include "support/fused_samples.h"

namespace tapetum::test {
namespace {

TEST(Expand, AgreesWithTheReferencesInStandardOperators) {
  for (const FusedSample& sample : fused_samples()) {
    SCOPED_TRACE(sample.name);
    const Graph expanded = expand_fused(sample.graph);
    for (const auto& entry : census(expanded)) EXPECT_FALSE(entry.first.starts_with("tapetum."));
    EXPECT_TRUE(
        close(evaluate(expanded, sample.data)[0], evaluate(sample.graph, sample.data)[0], 1e-5));
  }
}

TEST(Expand, HasASampleOfEveryFusedOperator) {
  std::set<std::string, std::less<>> sampled;
  for (const FusedSample& sample : fused_samples()) {
    for (const auto& entry : census(sample.graph)) sampled.insert(entry.first);
  }
  for (const Operator& op : all_operators()) {
    EXPECT_TRUE(!op.name.starts_with("tapetum.") || sampled.contains(op.name)) << op.name;
  }
}

}  // namespace
}  // namespace tapetum::test
