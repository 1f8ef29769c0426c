#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <nlohmann/json.hpp>
#include <numbers>

#include "base/error.h"
#include "media/space/birds_eye.h"
#include "media/space/pose.h"

namespace tapetum {
namespace {

using testing::DoubleNear;
using testing::HasSubstr;
using testing::Pointwise;
using testing::ThrowsMessage;

Pose pose_of(const std::string& text) { return parse_pose(parse_json(text, "test"), "T"); }

TEST(Pose, ThreeSpellingsAgree) {
  // A camera's optical frame in a vehicle's: z forward, x right, y down.
  for (const char* text :
       {"[[0,0,1,1],[-1,0,0,2],[0,-1,0,3],[0,0,0,1]]", "[0,0,1,1,-1,0,0,2,0,-1,0,3,0,0,0,1]",
        R"({"translation":[1,2,3],"rotation_wxyz":[0.5,-0.5,0.5,-0.5]})",
        R"({"x":1,"y":2,"z":3,"roll":-1.570796326795,"pitch":0,"yaw":-1.570796326795})"}) {
    EXPECT_THAT(pose_of(text)({1, 2, 10}), Pointwise(DoubleNear(1e-9), Vector3{11, 1, 1})) << text;
  }
}

TEST(Pose, InvertsAndGivesBackItsQuaternion) {
  for (int step = -10; step <= 10; ++step) {
    const double angle = 0.31 * step;
    const Pose pose = Pose::from_angles({4, -5, 6}, 2 * angle, angle / 3, angle);
    const Vector3 point = {1, 2, 3};
    EXPECT_THAT((pose.inverse() * pose)(point), Pointwise(DoubleNear(1e-12), point));
    EXPECT_THAT(Pose::from_quaternion(pose.translation, pose.quaternion())(point),
                Pointwise(DoubleNear(1e-12), pose(point)));
    EXPECT_GE(pose.quaternion()[0], 0);
    EXPECT_NEAR(pose.yaw(), angle, 1e-12);
    EXPECT_EQ(parse_pose(pose_json(pose), "T"), pose);
  }
}

TEST(Pose, NamesWhatIsWrong) {
  const std::pair<const char*, const char*> cases[] = {
      {"[0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,1]", "singular"},
      {"[1,0,0,0,0,1,0,0,0,0,1,0,5,0,0,1]", "transposed"},
      {"[2,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1]", "not rigid"},
      {"[-1,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1]", "reflection"},
      {"[null,0,0,0,0,1,0,0,0,0,1,0,0,0,0,1]", "not a finite number"},
      {"[[1,0,0],[0,1,0],[0,0,1]]", "4×4 matrix"},
      {R"({"translation":[1,2,3],"rotation_wxyz":[0,0,0,0]})", "length 1"},
      {R"({"x":0,"y":0,"z":0,"roll":-90,"pitch":0,"yaw":-90})", "in radians"},
      {R"({"translation":[1,2,3],"rotation":[1,0,0,0]})", "rotation_wxyz"}};
  for (const auto& one : cases) {
    EXPECT_THAT([&] { pose_of(one.first); }, ThrowsMessage<InputError>(HasSubstr(one.second)));
  }
}

TEST(Cuboid, MovesWithItsCorners) {
  const Cuboid box = {{10, 0, 1}, {4, 2, 2}, std::numbers::pi / 2};
  EXPECT_THAT(box.corners()[0], Pointwise(DoubleNear(1e-12), Vector3{9, 2, 0}));
  const Pose pose = Pose::from_angles({1, 2, 3}, 0, 0, 2.5);
  for (int i = 0; i < 8; ++i) {
    EXPECT_THAT(box.moved(pose).corners()[i], Pointwise(DoubleNear(1e-12), pose(box.corners()[i])));
  }
}

TEST(BirdsEye, ForwardIsUpAndLeftIsLeft) {
  BirdsEye view(50, 100);
  const Image empty = view.image();
  view.point(NAN, 0, kWhite);
  view.point(1e30, 0, kWhite);
  view.box({{INFINITY, 0, 0}, {1, 1, 1}, 0}, kWhite);
  EXPECT_EQ(view.image(), empty);
  view.point(39.5, 19.5, kWhite);
  EXPECT_EQ(view.image().row(10)[3 * 30], 255);
  view.box({{-20, -20.5, 0}, {21, 11, 1}, 0}, kWhite);
  EXPECT_GT(view.image().row(65)[3 * 70], 200) << "the heading's line";
  EXPECT_LT(view.image().row(75)[3 * 70], 50);
}

}  // namespace
}  // namespace tapetum
