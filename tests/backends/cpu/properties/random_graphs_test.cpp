#include <gmock/gmock.h>

#include <set>

#include "backends/cpu/compile.h"
#include "compiler/hoist.h"
#include "compiler/optimise.h"
#include "graph/evaluate.h"
#include "support/random_graphs/random_graph.h"

namespace tapetum::test {
namespace {

/// Enough for the rarest rewrite, which takes a whole window's attention, to occur.
constexpr uint32_t kGraphs = 600;

std::vector<Tensor> run_on_cpu(const Graph& graph, std::span<const Tensor> inputs, cpu::Isa isa,
                               int threads = 1) {
  return cpu::compile(graph, {isa}, Workers(1))->run(inputs, Workers(threads), nullptr);
}

/// As a session does when it is told that all inputs but the last are steady.
std::vector<Tensor> run_hoisted(const Graph& graph, std::vector<Tensor> inputs) {
  const Hoisted parts = hoist(graph, std::max<size_t>(inputs.size() - 1, 1));
  std::vector<Tensor> steady;
  steady.reserve(parts.steady_inputs.size());
  for (const size_t i : parts.steady_inputs) steady.push_back(inputs[i]);
  for (Tensor& kept : run_on_cpu(parts.once, steady, cpu::default_isa()))
    inputs.push_back(std::move(kept));
  return run_on_cpu(parts.each, inputs, cpu::default_isa());
}

void check_every_way(const RandomGraph& made) {
  const Graph rewritten = optimise(made.graph);
  SCOPED_TRACE("rewritten to\n" + to_string(rewritten));
  ASSERT_TRUE(agree(evaluate(rewritten, made.inputs), made));
  for (const cpu::Isa isa : cpu::supported_isas()) {
    SCOPED_TRACE(cpu::name_of(isa));
    ASSERT_TRUE(agree(run_on_cpu(made.graph, made.inputs, isa), made));
    const std::vector<Tensor> alone = run_on_cpu(rewritten, made.inputs, isa);
    ASSERT_TRUE(agree(alone, made));
    const std::vector<Tensor> shared = run_on_cpu(rewritten, made.inputs, isa, 3);
    for (size_t i = 0; i < alone.size(); ++i) ASSERT_TRUE(close(shared[i], alone[i], 0));
  }
  ASSERT_TRUE(agree(run_hoisted(rewritten, made.inputs), made));
}

TEST(RandomGraphs, GiveTheSameNumbersWithAndWithoutRewritesOnEachInstructionSet) {
  for (const uint32_t seed : seeds(kGraphs)) {
    SCOPED_TRACE(fmt::format("TAPETUM_SEEDS={0}-{0}", seed));
    EXPECT_NO_THROW(check_every_way(random_graph(seed)));
  }
}

TEST(RandomGraphs, HoldWhatTheRewritesLookFor) {
  std::set<std::string> found;
  for (uint32_t seed = 1; seed <= kGraphs; ++seed) {
    const Graph graph = random_graph(seed).graph;
    Census before = census(graph);
    const Graph rewritten = optimise(graph);
    for (const auto& [op, count] : census(rewritten)) {
      if (count > before[op]) found.insert(op);
    }
    for (const Value& value : rewritten.nodes()) {
      if (!value.is(fused::kAttention)) continue;
      if (value.attributes().has("key_window")) found.insert("windows");
      if (value.operand(fused::kRowTable) && before["tapetum.Attention"] == 0)
        found.insert("tables");
    }
  }
  EXPECT_THAT(found, testing::IsSupersetOf({"Gather", "Gelu", "LayerNormalization", "tables",
                                            "tapetum.Attention", "tapetum.Conv", "tapetum.Linear",
                                            "tapetum.MaxPool", "tapetum.WindowMerge",
                                            "tapetum.WindowPartition", "windows"}));
}

}  // namespace
}  // namespace tapetum::test
