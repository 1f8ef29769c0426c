# SAM 3, as a bundle. docs/bundles.md explains the keys.
schema: "5.1"
repo: your-name/tapetum-sam3
name: tapetum-sam3
weights:
  repo: facebook/sam3
  revision: 3c879f39826c281e95690f02c7821c4de09afae7
kind: tt-dit-server
arch: blackhole

source:
  tt_metal: {repo: "https://github.com/tenstorrent/tt-metal", ref: v0.81.1}
  code: [models/common/lightweightmodule.py]  # Unused, but the schema needs one.
  extra_code: [{root: ../code, paths: [tapetum_app]}]
  ubuntu: "24.04"
  python: "3.12"

runtime:
  app: tapetum_app:app
  mesh_shape_env: TT_MESH_SHAPE
  packages: ["tapetum[tenstorrent]", fastapi, pydantic, uvicorn]

serve: {hardware: p150, mesh_device: P150, port: 20000}
default_profile: auto
serve_profiles:
  - {name: auto, description: "The card if there is one, and otherwise the CPU"}
  - {name: p150, env: {TAPETUM_DEVICE: tenstorrent}}
  - {name: p150-accurate, env: {TAPETUM_DEVICE: tenstorrent, TAPETUM_PRECISION: accurate}}
  - {name: gpu, description: Through ONNX Runtime, env: {TAPETUM_DEVICE: gpu}}
  - {name: cpu, env: {TAPETUM_DEVICE: cpu}}

verify:
  - from tapetum import Sam3

card:
  description: "SAM 3, served by Tapetum: a mask for each thing that a phrase names."
  pipeline_tag: mask-generation
  base_model: [facebook/sam3]
  quickstart: |
    ```sh
    curl localhost:20000/predict -F image=@street.jpg -F 'prompts=["car"]'
    ```
  performance: Not measured on a card. `tapetum perf` times it on yours.
  limitations: |
    - This has not run on a Tenstorrent card, nor with the published weights.
    - The weights are gated: ask for access, and run `hf auth login`.
  licensing: Tapetum is under Apache-2.0. The weights have their own terms, on their page.
