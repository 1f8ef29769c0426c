#include "models/ptv3/ptv3.h"

#include <cmath>
#include <limits>
#include <numbers>
#include <random>

#include "graph/builder.h"
#include "media/base64.h"
#include "miniature.h"
#include "models/ptv3/input.h"
#include "models/ptv3/serving/service.h"
#include "models/ptv3/z_order.h"
#include "support/errors.h"
#include "support/sandbox.h"
#include "support/tensors.h"

namespace tapetum::test {
namespace {

using namespace ptv3;

PointCloud cloud_of(std::vector<CloudPoint> points) { return {std::move(points), {}, true}; }

class Lidar : public testing::Test {
 protected:
  Lidar() { write_miniature_ptv3(folder.path()); }

  PTv3 load() const {
    return PTv3::from_pretrained(
        {.model = folder.path(), .session = {.precision = Precision::kFp32}});
  }

  TempFolder folder;
};

TEST(Voxels, FollowTheZOrderAndKeepTheirFirstPoint) {
  EXPECT_EQ(z_order(1024, 1000, 25), 4601746945);
  const std::vector<CloudPoint> points = {
      {0.01F, -2.87F, 0.01F, 51}, {122.88F, 0, 0}, {0.1F, -2.8F, 0.1F}, {-122.88F, -122.88F, -3}};
  const Voxels voxels = voxelise(points, {});
  EXPECT_EQ(voxels.of_point, (std::vector{1, kOutOfRange, 1, 0}));
  const Tables tables = make_tables(points, voxels, 255, Workers(1));
  EXPECT_EQ(tables.at("serialized_code").to_vector<int64_t>(),
            (Ints{0, 4601746945, 0, 2761038337}));
  EXPECT_EQ(tables.at("grid_coord").to_vector<int64_t>(), (Ints{0, 0, 0, 1024, 1000, 25}));
  EXPECT_EQ(tables.at("feat").data<float>()[7], 0.2F);
  for (const auto& [name, table] : tables)
    EXPECT_EQ(describe_tables({}).at(name).dtype, table.dtype()) << name;
}

TEST(Voxels, AreClippedToTheSmallestCodes) {
  std::vector<CloudPoint> points;
  points.reserve(512 * 512);
  for (int i = 0; i < 512 * 512; ++i)
    points.push_back({0.06F + 0.12F * (i % 512), 0.06F + 0.12F * (i >> 9), 0});
  const Voxels voxels = voxelise(points, {});
  EXPECT_EQ(voxels.stage_counts, (Ints{256000, 64000, 16000, 4000, 1000}));
  EXPECT_EQ(voxels.of_point.front(), 0);
  EXPECT_EQ(voxels.of_point.back(), kClipped);
}

TEST(Voxels, HaveTheNeighboursThatTheOperatorFinds) {
  const Package package = {.range = {0, 0, 0, 23, 19, 21}, .voxel_size = {1, 1, 1}};
  const TableMemory memory(package.stages());
  std::mt19937 random;
  const auto below = [&](unsigned limit) { return static_cast<float>(random() % limit); };
  for (const int count : {0, 1, 2, 40, 400, 4000}) {
    std::vector<CloudPoint> points(count);
    for (CloudPoint& point : points) point = {below(23), below(19), below(21)};
    const Voxels voxels = voxelise(points, package);
    // The last two leave voxels outside along every axis, and many with one offset.
    for (const auto& extents :
         {std::vector<sparse::Extent>(), package.extents(), std::vector(5, sparse::Extent{9, 3, 2}),
          std::vector(5, sparse::Extent{40, 7, 1})}) {
      Tables tables = make_tables(points, voxels, 1, Workers(1), memory);
      add_neighbours(tables, voxels, extents, Workers(2), memory);
      for (int stage = 0; stage < package.stages(); ++stage) {
        const Tensor expected = sparse::find_neighbours(
            tables[coordinates_name(stage)],
            extents.empty() ? sparse::Extent{99, 99, 99} : extents[stage], Workers(1));
        EXPECT_TRUE(tables[neighbours_name(stage)].to_vector<int>() == expected.to_vector<int>())
            << count << " points, stage " << stage;
      }
    }
  }
}

TEST(CloudInput, ABinFilesLayoutComesFromItsNameOrItsFields) {
  const std::string bytes(80, '\0');
  EXPECT_EQ(decode_cloud(bytes, "a.bin").points.size(), 5);
  EXPECT_EQ(decode_cloud(bytes, "a.pcd.bin").points.size(), 4);
  EXPECT_EQ(decode_cloud(bytes, "a.bin", {"", split_fields("x, y,z,intensity,t")}).format,
            "bin (5 x float32)");
  EXPECT_THAT([&] { decode_cloud(bytes + "four", "a.bin"); }, Fails<InputError>("name the fields"));
  EXPECT_THAT([&] { decode_cloud(bytes, "a"); }, Fails<InputError>("set fmt to bin"));
}

struct Query {
  int64_t label;
  float score;
  float x;
  float rotation = 1;
};

/// The scores of what is left of boxes that are 4 m by 2 m and stand along the x axis.
std::vector<float> surviving(const std::vector<Query>& queries) {
  const int64_t count = std::ssize(queries);
  Tables heads = {{"query_labels", Tensor(DType::kInt64, {1, count})}};
  for (const char* name :
       {"query_heatmap_score", "heatmap", "center", "height", "dim", "rot", "vel"})
    heads[name] = Tensor::zeros(DType::kFloat32, {1, 7, count});
  for (int64_t i = 0; i < count; ++i) {
    const auto at = [&](const char* name, int64_t row) -> float& {
      return heads[name].mutable_data<float>()[row * count + i];
    };
    heads["query_labels"].mutable_data<int64_t>()[i] = queries[i].label;
    at("query_heatmap_score", queries[i].label) = 2 * queries[i].score;
    at("center", 0) = 128 + queries[i].x / 0.96F;
    at("center", 1) = 128;
    at("dim", 0) = std::log(4.0F);
    at("dim", 1) = std::log(2.0F);
    at("rot", 1) = queries[i].rotation;
  }
  std::vector<float> scores;
  for (const Detection& one : decode_boxes(heads, {}, 0.1F)) scores.push_back(one.score);
  return scores;
}

TEST(Boxes, PassTheNodesGates) {
  using Scores = std::vector<float>;
  EXPECT_EQ(surviving({{0, 0.09F, 0}, {0, 0.1F, 20}, {0, 0.4F, 140}}), Scores{0.1F});
  EXPECT_EQ(surviving({{0, 0.4F, 0, 0.05F}, {4, 0.3F, 20, 0.05F}}), Scores{0.3F});
  // The second is hidden, and hides the third all the same. A pedestrian meets neither.
  EXPECT_EQ(surviving({{2, 0.2F, 5}, {0, 0.4F, 0}, {1, 0.3F, 2.5F}, {4, 0.15F, 0}}),
            (Scores{0.4F, 0.15F}));
}

TEST(Boxes, OverlapAsRotatedRectangles) {
  const Cuboid square = {{3, 4, 0}, {2, 2, 1}};
  EXPECT_NEAR(ground_overlap(square, {{3, 4, 9}, {2, 2, 1}, std::numbers::pi / 4}), std::sqrt(0.5),
              1e-12);
  EXPECT_NEAR(ground_overlap(square, square), 1, 1e-12);
  EXPECT_EQ(ground_overlap(square, {{5, 4, 0}, {2, 2, 1}}), 0);
}

TEST_F(Lidar, ReconstructsInThreeWaysAndIgnoresWhatIsNotFinite) {
  const PTv3 model = load();
  const PointCloud cloud =
      cloud_of({{5, 5, 1, 9}, {NAN, 0, 0}, {-5, -5, 0, NAN}, {0, INFINITY, 0}, {5.01F, 5, 1}});
  const Result full = model.predict(cloud, {.min_voxels = 0});
  const auto labels = full.label_ids.to_vector<int>();
  EXPECT_EQ(labels, (std::vector{labels[0], 255, labels[2], 255, labels[0]}));
  EXPECT_EQ(full.frame.finite_points, 3);
  const Json json = parse_json(dump_json(to_json(full)), "the reply");
  EXPECT_TRUE(json["entropy"][1].is_null());
  EXPECT_GT(json["entropy"][2], 0);
  EXPECT_EQ(json["scores"][1], 0);
  EXPECT_EQ(json["filter_keep"][1], true);
  EXPECT_EQ(json["class_counts"]["255"], 2);
  const auto scores_for = [&](Reconstruction rows) {
    return model.predict(cloud, {.reconstruction = rows, .min_voxels = 0})
        .scores.to_vector<float>();
  };
  const auto all = full.scores.to_vector<float>();
  EXPECT_EQ(scores_for(Reconstruction::kPartial), (std::vector{all[0], all[2], all[0]}));
  EXPECT_EQ(scores_for(Reconstruction::kNone), (std::vector{all[2], all[0]}));
}

TEST_F(Lidar, EmptySparseAndOutlyingCloudsRunNoNetwork) {
  const PTv3 model = load();
  for (const PointCloud& cloud : {cloud_of({}), cloud_of({{1, 1, 1}}), cloud_of({{900, 0, 0}})}) {
    const Json json = to_json(model.predict(cloud));
    EXPECT_EQ(json["label_ids"], Json::array());
    EXPECT_EQ(json["detections"], Json::array());
    EXPECT_EQ(json["meta"]["frame"]["rejected"], true);
    EXPECT_EQ(json["timing_ms"]["device"], 0);
  }
  const Result outside =
      model.predict(cloud_of({{900, 0, 0}}), {.run_detection = false, .min_voxels = 0});
  EXPECT_EQ(outside.label_ids.to_vector<int>(), std::vector{255});
  EXPECT_FALSE(outside.detections);
  EXPECT_EQ(render_bev(model.predict({}, {.min_voxels = 0})).width, 1200);
}

TEST_F(Lidar, TakesAPoseAndAnIntensityScale) {
  const PTv3 model = load();
  const Result plain = model.predict(cloud_of({{1.05F, 2.05F, 2.5F, 51}}), {.min_voxels = 0});
  const Pose mount = Pose::from_angles({0, 0, 2}, 0, 0, std::numbers::pi / 2);
  for (const float scale : {1.0F, 65535.0F}) {
    const PointCloud cloud = cloud_of({{2.05F, -1.05F, 0.5F, scale / 5}});
    const Result stated =
        model.predict(cloud, {.min_voxels = 0, .pose = mount, .intensity_scale = scale});
    EXPECT_TRUE(close(stated.entropy, plain.entropy, 0));
    EXPECT_TRUE(stated.warnings.empty());
    EXPECT_THAT(model.predict(cloud).warnings,
                testing::ElementsAre(testing::HasSubstr("intensity_scale")));
  }
  EXPECT_THAT(model.predict({{{1, 1, 1}}}).warnings,
              testing::ElementsAre(testing::HasSubstr("no intensity")));
}

TEST_F(Lidar, OneWildIntensitySpoilsNoOtherPoint) {
  const PTv3 model = load();
  const auto scores_with = [&](float intensity) {
    return model.predict(cloud_of({{1, 1, 1, 9}, {2, 1, 1, intensity}}), {.min_voxels = 0}).scores;
  };
  for (const float wild : {NAN, -INFINITY, std::numeric_limits<float>::max()})
    EXPECT_TRUE(close(scores_with(wild), scores_with(0), 0)) << wild;
}

TEST_F(Lidar, CountsPlanningAsPartOfTheNetworksTime) {
  const auto timing = load().predict(cloud_of({{1, 1, 1}}), {.min_voxels = 0}).timing;
  EXPECT_GT(timing.planning, 0);
  EXPECT_LT(timing.planning, timing.device);
}

TEST(LidarKnobs, APoseMayBeThreeOrSixNumbers) {
  EXPECT_EQ(parse_options({{"pose", {1, 2, 3}}}).pose, Pose::from_angles({1, 2, 3}, 0, 0, 0));
  EXPECT_EQ(parse_options({{"pose", {1, 2, 3, 0.1, 0.2, 0.3}}}).pose,
            Pose::from_angles({1, 2, 3}, 0.1, 0.2, 0.3));
}

TEST(LidarLimits, AFrameThatOverflowsIsRefusedBeforeAnyNetwork) {
  Package package;
  package.channels.assign(5, 16);
  const PTv3 model(
      package, {}, {.session = {.keep = Keep::kOnlyGraph}, .variant = "seg"},
      [&](Role role) { return std::pair(made_up_network(role, package), std::string()); });
  PointCloud cloud = cloud_of({});
  for (const float z : {-2.0F, 0.0F, 2.0F}) {
    for (int y = -100; y < 100; y += 2) {
      for (int x = -100; x < 100; x += 2) cloud.points.push_back({1.0F * x, 1.0F * y, z});
    }
  }
  EXPECT_THAT([&] { model.predict(cloud); }, Fails<InputError>("stage 4 has 30000 voxels"));
}

TEST(LidarKnobs, AreCheckedByName) {
  for (const char* knobs :
       {R"({"score_threshold": 1.5})", R"({"min_voxels": 256001})", R"({"min_voxels": 0.5})",
        R"({"reconstruction": "all"})", R"({"neighbour_mode": 1})", R"({"run_detection": "no"})",
        R"({"intensity_scale": 0})", R"({"pose": [1]})", R"({"sweeps": []})", R"({"colour": 1})"}) {
    const Json json = parse_json(knobs, "knobs");
    EXPECT_THAT([&] { parse_options(json); }, Fails<InputError>(json.begin().key()));
  }
}

TEST_F(Lidar, ReportsOtherInputsByName) {
  const Value voxels = Value::input("voxels", DType::kFloat32, {Dim::symbol("n"), 5});
  const Value feat = Value::input("feat", DType::kFloat32, {Dim::symbol("n"), 5});
  write_onnx({{voxels, feat}, {{"point_feat_0", op::add(voxels, feat)}}},
             folder / "ptv3_encoder.onnx");
  for (const char* words : {"input 'voxels' is unknown", "input 'feat' is float32[n, 5], not",
                            "output 'point_feat_4' is missing"})
    EXPECT_THAT([&] { load(); }, Fails<ModelError>(words));
}

TEST_F(Lidar, RefusesAVoxelSizeOfZero) {
  const std::string name = "ml_package_ptv3_encoder.param.yaml";
  std::string text = read_file(folder / name, 1 << 20);
  folder.write(name, text.replace(text.find("0.12"), 4, "0"));
  EXPECT_THAT([&] { load(); }, Fails<ModelError>("encoder.voxel_size must be three sizes above 0"));
}

TEST_F(Lidar, ServesJsonAndArraysAlike) {
  const auto service = make_service(load());
  const auto finished = [](Call call) {
    for (const Stage& stage : call.stages) stage.run(nullptr);
    return call;
  };
  const Tensor rows = random_tensor({50, 4}, 2);
  const std::string bytes(reinterpret_cast<const char*>(rows.bytes()), rows.byte_size());
  const Json request = {{"points", {{"data", encode_base64(bytes)}, {"fmt", "bin"}}},
                        {"min_voxels", 0},
                        {"render_bev", true}};
  const Json reply = finished(service->begin(service->operations()[0], request)).reply();
  const Call by_arrays = finished(service->begin({{"points", rows}}, {{"min_voxels", 0}}));
  EXPECT_EQ(reply["scores"].get<std::vector<float>>(),
            std::get<Tensor>(by_arrays.output("scores")).to_vector<float>());
  EXPECT_EQ(reply["detections"].size(), std::get<Tensor>(by_arrays.output("boxes")).dim(0));
  EXPECT_TRUE(decode_base64(reply["bev_png"].get<std::string>()).starts_with("\x89PNG"));
  const Json bare = {{"points", encode_base64("FIELDS x y z\nPOINTS 1\nDATA ascii\n1 2 3\n")}};
  const Json for_bare = finished(service->begin(service->operations()[0], bare)).reply();
  EXPECT_EQ(for_bare["meta"]["frame"]["points"], 1);
}

}  // namespace
}  // namespace tapetum::test
