#include "media/clouds/cloud_files.h"

#include <bit>
#include <cmath>

#include "support/errors.h"

namespace tapetum::test {
namespace {

using Points = std::vector<CloudPoint>;

template <class... Numbers>
std::string packed(Numbers... numbers) {
  std::string bytes;
  (bytes.append(reinterpret_cast<const char*>(&numbers), sizeof numbers), ...);
  return bytes;
}

std::string xyz_header(int points, const std::string& data, const std::string& end = "\n") {
  std::string text;
  for (const std::string& line :
       std::vector<std::string>{"VERSION .7", "FIELDS x y z", "SIZE 4 4 4", "TYPE F F F",
                                fmt::format("POINTS {}", points), "DATA " + data}) {
    text += line + end;
  }
  return text;
}

TEST(Pcd, SkipsPadding) {
  const auto record = [](float x, float intensity) {
    return packed(x, 2.0F, 3.0F, -1, intensity, 'p', uint16_t{7}) + std::string(9, 'p');
  };
  const PointCloud cloud = decode_pcd(
      "FIELDS x y z _ intensity _ ring _\nSIZE 4 4 4 1 4 1 2 1\nTYPE F F F U F U U U\n"
      "COUNT 1 1 1 4 1 0 1 10\nWIDTH 2\nDATA binary\n" +
      record(1, 9) + record(-5, 200));
  EXPECT_EQ(cloud.points, (Points{{1, 2, 3, 9}, {-5, 2, 3, 200}}));
  EXPECT_EQ(cloud.fields, (std::vector<std::string>{"x", "y", "z", "intensity", "ring"}));
}

TEST(Pcd, TakesFieldsOfAnyOrderAndType) {
  EXPECT_EQ(decode_pcd("FIELDS Intensity z n x y\nSIZE 2 8 1 2 4\nTYPE U F U I F\nCOUNT 1 1 3 1 1\n"
                       "POINTS 1\nDATA binary\n" +
                       packed(uint16_t{60000}, 0.5, 'a', 'b', 'c', int16_t{-4}, 2.0F))
                .points,
            (Points{{-4, 2, 0.5F, 60000}}));
}

TEST(Pcd, ReadsCrlfAndKeepsAPayloadThatStartsWithANewline) {
  const auto newline_first = std::bit_cast<float>(0x4000000A);
  for (const char* end : {"\n", "\r\n"}) {
    EXPECT_EQ(decode_pcd(xyz_header(1, "binary", end) + packed(newline_first, 2.0F, 3.0F)).points,
              (Points{{newline_first, 2, 3}}));
    EXPECT_EQ(
        decode_pcd(xyz_header(2, "ascii", end) + "1 2 3" + end + end + "+4\t5e-1  -6 ").points,
        (Points{{1, 2, 3}, {4, 0.5F, -6}}));
  }
}

TEST(Pcd, KeepsPointsThatAreNotFinite) {
  const PointCloud cloud = decode_pcd(xyz_header(3, "ascii") + "nan 0 0\n1 -inf 0\n1 1e60 1e-60\n");
  EXPECT_TRUE(std::isnan(cloud.points[0].x));
  EXPECT_EQ(cloud.points[1].y, -INFINITY);
  EXPECT_EQ(cloud.points[2], (CloudPoint{1, INFINITY, 0}));
  EXPECT_FALSE(cloud.has_intensity);
}

TEST(Pcd, TriesLzfFirstAndThenRawBytes) {
  const std::string header = xyz_header(1, "binary_compressed");
  const std::string point = packed(std::bit_cast<float>(0x400000FF), 2.0F, 3.0F);
  const PointCloud raw = decode_pcd(header + packed(12, 12) + point);
  EXPECT_EQ(raw.points[0].z, 3);
  EXPECT_EQ(raw.warnings.size(), 1);
  // Nine literal bytes, and three copied from four back: twelve bytes that unpack to twelve.
  const PointCloud lzf =
      decode_pcd(header + packed(12, 12, '\x08', 1.0F, 2.0F, '\0', '\x20', '\x03'));
  EXPECT_EQ(lzf.points, (Points{{1, 2, 2}}));
  EXPECT_TRUE(lzf.warnings.empty());
  EXPECT_THAT([&] { decode_pcd(header + packed(11, 12) + point); }, Fails<InputError>("damaged"));
}

TEST(Pcd, MayBeEmpty) {
  for (const char* data : {"ascii", "binary", "binary_compressed"})
    EXPECT_TRUE(decode_pcd(xyz_header(0, data)).points.empty());
}

TEST(Pcd, NamesWhatIsWrong) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {xyz_header(2, "binary") + std::string(23, 0), "cut off"},
      {xyz_header(2, "ascii") + "1.0 2.0 3.0\n", "cut off"},
      {xyz_header(1, "ascii") + "1,5 2 3\n", "point 1 has '1,5'"},
      {xyz_header(1, "ascii") + "1 2 3 4\n", "4 numbers, not 3"},
      {xyz_header(1, "ascii") + "1 2 3\n4 5 6\n", "goes on after"},
      {xyz_header(2'000'000'000, "binary"), "from 0 to 20000000"},
      {xyz_header(10'000'000, "binary_compressed") + packed(1, 120'000'000, 'x'),
       "cannot be unpacked"},
      {xyz_header(1, "ascii", "\r") + "1 2 3\r", "CR alone"},
      {xyz_header(1, "zip"), "DATA is 'zip'"},
      {"FIELDS x y\nPOINTS 0\nDATA ascii\n", "no field z"},
      {"FIELDS x y z\nSIZE 4 4\nPOINTS 0\nDATA ascii\n", "SIZE has 2"},
      {"FIELDS x y z\nWIDTH 2\nHEIGHT 2\nPOINTS 3\nDATA ascii\n", "WIDTH times HEIGHT is 4"}};
  for (const auto& one : cases)
    EXPECT_THAT([&] { decode_pcd(one.first); }, Fails<InputError>(one.second));
}

TEST(Ply, ReadsTextAndBothByteOrders) {
  const auto file = [](const std::string& format, const std::string& body) {
    return decode_ply("ply\r\nformat " + format +
                      " 1.0\ncomment hi\nelement camera 1\nproperty uchar k\n"
                      "element vertex 1\nproperty short z\nproperty int16 x\nproperty uint8 "
                      "y\nproperty uchar scalar_intensity\n"
                      "element face 1\nproperty list uchar int vertex_indices\nend_header\n" +
                      body)
        .points;
  };
  const Points expected = {{258, 3, 513, 4}};
  EXPECT_EQ(file("ascii", "9\n513 258 3 4\n3 0 0 0\n"), expected);
  EXPECT_EQ(file("binary_little_endian", "\x09\x01\x02\x02\x01\x03\x04"), expected);
  EXPECT_EQ(file("binary_big_endian", "\x09\x02\x01\x01\x02\x03\x04"), expected);
}

TEST(Ply, WarnsOfRowsThatItsHeaderLeavesOut) {
  const std::string file =
      "ply\nformat ascii 1.0\nelement vertex 1\nproperty float x\nproperty float y\n"
      "property float z\nend_header\n1 2 3\n\n";
  EXPECT_TRUE(decode_ply(file).warnings.empty());
  EXPECT_THAT(decode_ply(file + "4 5 6\n").warnings,
              testing::ElementsAre(testing::HasSubstr("goes on after the 1 vertices")));
}

TEST(CloudFiles, ReadBackWhatTheyWrite) {
  const std::vector<CloudColumn> columns = {{"x", Tensor::vector<float>({1, 2})},
                                            {"y", Tensor::vector<int16_t>({-3, 4})},
                                            {"z", Tensor::vector<double>({5, 6})},
                                            {"intensity", Tensor::vector<uint8_t>({7, 255})}};
  const Points expected = {{1, -3, 5, 7}, {2, 4, 6, 255}};
  EXPECT_EQ(decode_pcd(encode_pcd(columns)).points, expected);
  EXPECT_EQ(decode_ply(encode_ply(columns)).points, expected);
}

TEST(PointRecords, FollowTheirRowStepAndStayInsideTheirBuffer) {
  const std::string data = "\x01\x02\x03--\x04\x05\x06";
  PointRecords records{
      data, {{"x", 0, DType::kUInt8}, {"y", 1, DType::kUInt8}, {"z", 2, DType::kUInt8}}, 3, 1, 2,
      5};
  EXPECT_EQ(unpack_cloud(records).points, (Points{{1, 2, 3}, {4, 5, 6}}));
  records.row_step = 6;
  EXPECT_THAT([&] { unpack_cloud(records); }, Fails<InputError>("cut off"));
  records.row_step = 5;
  records.fields[2].dtype = DType::kUInt16;
  EXPECT_THAT([&] { unpack_cloud(records); }, Fails<InputError>("'z' lies outside"));
}

}  // namespace
}  // namespace tapetum::test
