#include "bundles/manifest.h"

#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/sandbox.h"

namespace tapetum::bundles {
namespace {

using test::Fails;
using testing::ElementsAre;

constexpr std::string_view kGood = R"(schema: "5.1"
repo: org/toy
name: toy
weights: org/weights
kind: tt-dit-server
arch: blackhole
source:
  tt_metal: metal
  code: [toy/app.py]
  ubuntu: "22.04"
  python: "3.12"
runtime:
  app: toy.app:app
serve:
  hardware: p150a
  mesh_device: P150
  port: 20100
  args: [--no-access-log, [--backlog, 64]]
  env: &shared {A: one, B: two}
serve_profiles:
  - name: small
    args: []
  - name: wide
    hardware: p300x2
    mesh_device: (2, 2)
    args: [--reload]
    env: {<<: *shared, B: three}
default_profile: wide
)";

Manifest read_text(const std::string& text) {
  const test::TempFolder folder;
  return read_manifest(folder.write("m.yaml", text));
}

std::string with(std::string_view old, std::string_view fresh) {
  std::string text(kGood);
  return text.replace(text.find(old), old.size(), fresh);
}

TEST(Manifest, ProfilesAreLaidOverServe) {
  const std::vector<Profile> profiles = read_text(std::string(kGood)).profiles;
  ASSERT_EQ(profiles.size(), 2);
  EXPECT_EQ(profiles[0].name, "wide");
  EXPECT_EQ(profiles[0].chips, 4);
  EXPECT_EQ(profiles[0].port, 20100);
  EXPECT_THAT(profiles[0].args, ElementsAre("--reload"));
  EXPECT_EQ(
      profiles[0].environment,
      (Variables{
          {"A", "one"}, {"B", "three"}, {"MESH_DEVICE", "(2, 2)"}, {"FLUX2_MESH_SHAPE", "2x2"}}));
  EXPECT_THAT(profiles[1].args, ElementsAre("--no-access-log", "--backlog", "64"));
  EXPECT_EQ(profiles[1].environment.at("B"), "two");
}

TEST(Manifest, WithoutProfilesThereIsOne) {
  const Manifest flat = read_text(std::string(kGood.substr(0, kGood.find("serve_profiles"))));
  ASSERT_EQ(flat.profiles.size(), 1);
  EXPECT_EQ(flat.profiles[0].name, "default");
}

TEST(Manifest, EachFaultIsRefusedWithItsKeyAndLine) {
  const std::vector<std::array<const char*, 3>> faults = {
      {"\"5.1\"", "5.1", "m.yaml:1: schema must be text; put it in quotes"},
      {"\"5.1\"", "\"6\"\ndeps: {}", "m.yaml:1: schema must be 5.1, not '6'"},
      {"org/toy", "toy", "m.yaml:2: repo must be a hub id"},
      {"name: toy", "name: ../toy", "m.yaml:3: name must be"},
      {"name: toy", "name: toy\nname: two", "m.yaml:4: name is given twice"},
      {"name: toy\n", "", "m.yaml: name is missing"},
      {"weights:", "wieghts:", "m.yaml:4: wieghts is not a known key"},
      {"org/weights", "{revision: main}", "m.yaml:4: weights.repo is missing"},
      {"tt-dit-server", "vllm-plugin", "m.yaml:5: kind must be tt-dit-server"},
      {"blackhole", "grayskull", "m.yaml:6: arch must be blackhole or wormhole_b0"},
      {"metal\n", "{repo: --upload-pack=x, ref: a}\n", "m.yaml:8: source.tt_metal.repo must not"},
      {"[toy/app.py]", "[]", "m.yaml:9: source.code must list at least one"},
      {"[toy/app.py]", "[toy, ../x]", "m.yaml:9: source.code[1] must be a relative path"},
      {"[toy/app.py]", "[/toy]", "m.yaml:9: source.code[0] must be a relative path"},
      {"\"3.12\"", "3.10", "m.yaml:11: source.python must be text; put it in quotes"},
      {"\"3.12\"", "3; reboot", "m.yaml:11: source.python must be a version"},
      {"toy.app:app", "toy.app", "m.yaml:13: runtime.app must be module:attribute"},
      {"toy.app:app", "other:app", "m.yaml:13: runtime.app is in 'other', which neither"},
      {"p150a", "T3K", "m.yaml:15: serve.hardware must be p100"},
      {"p150a", "p150x0", "m.yaml:15: serve.hardware must be p100"},
      {"  hardware: p150a\n", "", "m.yaml:20: serve_profiles[0].hardware is missing"},
      {"P150", "QB2", "m.yaml:16: serve.mesh_device is a 2x2 mesh, but profile small has 1"},
      {"20100", "70000", "m.yaml:17: serve.port must be a whole number from 1 to 65535"},
      {"port:", "prot:", "m.yaml:17: serve.prot is not a known key"},
      {"A: one", "A: 1", "m.yaml:19: serve.env.A must be text"},
      {"A: one", R"(A: "x\nRUN y")", "m.yaml:19: serve.env.A must be a single line"},
      {"A: one", "A=B: one", "m.yaml:19: serve.env.A=B must name a variable"},
      {"name: wide", "name: small", "m.yaml:23: serve_profiles[1].name is already in use"},
      {"(2, 2)", "(2, x)", "m.yaml:25: serve_profiles[1].mesh_device must be"},
      {"default_profile: wide", "", "m.yaml:20: serve_profiles has several entries"},
      {"profile: wide", "profile: tall", "m.yaml:28: default_profile must be small or wide"},
      {"profile: wide", "profile: wide\nverify: x", "m.yaml:29: verify must be a list"},
      {"profile: wide", "profile: wide\ncard: {license: {id: other}}", "29: card.license.name is"},
      {"profile: wide", "profile: wide\n---\nverify: [x]",
       "m.yaml:29: this line ends the manifest"},
      {"profile: wide", "profile: wide\ncard:\n  risks: \"Few\n  usage: x",
       "m.yaml:30: card.risks opens a quote"},
      {"  port", "\tport", "line 17 is indented with a tab"},
      {"repo: ", "repo:\xC2\xA0", "line 2 has a no-break space"},
      {"schema", "```yaml\nschema", "line 1 is a Markdown fence"},
      {"org/toy", "org/caf\xE9", "m.yaml:2: this is not UTF-8"},
      {"[toy/app.py]", "&loop [*loop]", "nests over 16 deep"},
  };
  for (const auto& fault : faults) {
    EXPECT_THAT([&] { read_text(with(fault[0], fault[1])); }, Fails<InputError>(fault[2]));
  }
  EXPECT_THAT([] { read_text("# only a comment"); }, Fails<InputError>("holds no settings"));
  EXPECT_THAT([] { read_text("# A toy. schema: \"5.1\" name: toy\n"); },
              Fails<InputError>("lost its line breaks"));
}

TEST(Manifest, IsReadAsEditorsSaveIt) {
  EXPECT_EQ(read_text("---\n" + std::string(kGood) + "...\n").name, "toy");
  std::string windows = "\xEF\xBB\xBF";
  for (const char letter : kGood) windows += letter == '\n' ? "\r\n" : std::string(1, letter);
  EXPECT_EQ(read_text(windows).profiles[1].environment,
            read_text(std::string(kGood)).profiles[1].environment);
}

TEST(Manifest, OurOwnAreValid) {
  for (const std::string model : {"sam", "sam3", "ptv3", "bevformer"}) {
    const Manifest ours =
        read_manifest(std::filesystem::path(TAPETUM_MANIFESTS) / model / "tt-model.yaml");
    EXPECT_EQ(ours.name, "tapetum-" + model);
    EXPECT_TRUE(is_our_app(ours.app));
  }
}

}  // namespace
}  // namespace tapetum::bundles
