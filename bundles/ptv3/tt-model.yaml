# Point Transformer V3, as a bundle. docs/bundles.md explains the keys.
schema: "5.1"
repo: your-name/tapetum-ptv3
name: tapetum-ptv3
weights:
  repo: AutowareFoundation/ptv3
  revision: v4.0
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
  - from tapetum import PTv3

card:
  description: "Point Transformer V3, served by Tapetum: a label for each lidar point, and 3D boxes."
  base_model: [AutowareFoundation/ptv3]
  quickstart: |
    ```sh
    curl localhost:20000/predict -F points.data=@scan.pcd -F per_point=false
    ```
  performance: Not measured on a card. `tapetum perf` times it on yours.
  limitations: |
    - This has not run on a Tenstorrent card, nor with the published weights.
  licensing: Tapetum is under Apache-2.0. The weights have their own terms, on their page.
