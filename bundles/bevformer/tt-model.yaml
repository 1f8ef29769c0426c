# BEVFormer, as a bundle. docs/bundles.md explains the keys.
schema: "5.1"
repo: your-name/tapetum-bevformer
name: tapetum-bevformer
weights:
  repo: changh95/bevformer-small-weights
  revision: 0e6d9d9c7b8aca95820b264491e19a72d10f0608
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
  - from tapetum import BEVFormer

card:
  description: "BEVFormer, served by Tapetum: 3D boxes from six cameras."
  pipeline_tag: object-detection
  base_model: [changh95/bevformer-small-weights]
  quickstart: |
    ```sh
    curl localhost:20000/predict -F 'calibration={"preset": "synthetic_6cam"}' \
      $(for f in CAM_*.png; do echo -F images.${f%.png}=@$f; done)
    ```
  performance: Not measured on a card. `tapetum perf` times it on yours.
  limitations: |
    - This has not run on a Tenstorrent card, nor with the published weights.
  licensing: Tapetum is under Apache-2.0. The weights have their own terms, on their page.
