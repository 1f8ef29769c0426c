#include "base/files.h"
#include "bundles/bundle.h"
#include "bundles/card.h"
#include "bundles/manifest.h"
#include "fuzz/target.h"

namespace tapetum::fuzz::manifests {
namespace {

/// A packaged bundle's JSON, or else a tt-model.yaml.
bool read(std::string_view bytes) {
  return accepts<InputError>([&] {
    if (bytes.starts_with('{')) {
      bundles::write_card(bundles::read_bundle(file_with(bytes)));
    } else {
      bundles::read_manifest(file_with(bytes));
    }
  });
}

Strings seeds() {
  return {read_file(TAPETUM_MANIFESTS "/sam/tt-model.yaml", 1 << 20),
          R"(schema: "5.1"
repo: o/t
name: t
weights: o/w
kind: tt-dit-server
arch: blackhole
source: {tt_metal: m, code: [t/a.py], ubuntu: "22.04", python: "3.12"}
runtime: {app: "t.a:app"}
serve: {hardware: p150a, mesh_device: P150, args: [--a, [--b, 64]], env: &e {A: one}}
serve_profiles:
- {name: w, hardware: p300x2, mesh_device: '(2, 2)', env: {<<: *e, B: two}}
)",
          R"({"schema_version": "5.1", "name": "t", "arch": "blackhole", "tt_metal_version": "v1",
"weights": {"repo": "o/w", "revision": "abc"}, "container": {"runtime": {"app": "t:app"},
"built": {"repo": "o/t", "image": "t:1"}, "card": {"description": "A", "base_model": ["o/w"]},
"serve": {"hardware": "p150", "mesh_device": "P150", "port": 20000}}})"};
}

const Registration registration(
    {"manifests", read, seeds,
     words_in("serve_profiles default_profile mesh_shape_env allow_patterns extra_code image "
              "registry verify card lock port env args repo_id &a *a <<: !!str !!binary ? --- |- "
              ">+ ~ null true 1e999 .inf 99999999999 \"\\0\" \"\\xff\" \"\\U00110000\" \\u0000 "
              "\xff\xfe \xef\xbb\xbf")});

}  // namespace
}  // namespace tapetum::fuzz::manifests
