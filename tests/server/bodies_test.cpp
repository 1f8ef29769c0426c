#include "server/toy.h"

namespace tapetum::test {
namespace {

class Multipart : public ToyServer {
 protected:
  static std::string part(const std::string& parameters, const std::string& content) {
    return "--b\r\nContent-Type: text/plain\r\ncontent-disposition: form-data; " + parameters +
           "\r\n\r\n" + content + "\r\n";
  }

  server::Response send(const std::string& body, const char* boundary = "; boundary=b") {
    return post("/predict", body,
                {{"content-type", std::string("Multipart/Form-Data") + boundary}});
  }
};

TEST_F(Multipart, PartsAreFilesTextOrJsonAsTheSchemaSays) {
  const server::Response response =
      send("preamble\r\n" + part(R"(filename="a;name=b"; name="clouds.0.data")", "1\r\n\r\n--a") +
               part("name=clouds.0.fmt", "pcd") + part("name=clouds.1.data", "aGk=") +
               part("name=note", "5") + part("name=scale; filename=s.json", "\xef\xbb\xbf 5\r\n") +
               "--b--",
           R"(; charset=utf-8; BOUNDARY="b")");
  Json echo = Json::parse(response.body);
  EXPECT_EQ(echo["clouds"],
            Json::parse(R"([{"data": "1\r\n\r\n--a", "fmt": "pcd"}, {"data": "hi"}])"));
  EXPECT_EQ(echo["note"], "5");
  EXPECT_EQ(echo["scale"], 5);
}

TEST_F(Multipart, FaultsAreNamed) {
  const std::string note = part("name=note", "a");
  EXPECT_TRUE(answered(send(note + "--b--", ""), 400, "no boundary"));
  EXPECT_TRUE(answered(send(note + note + "--b--"), 400, "'note' is given twice"));
  EXPECT_TRUE(
      answered(send(part("name=scale", "one") + "--b--"), 400, "'scale' is not valid JSON"));
  EXPECT_TRUE(answered(send(part("name=other", "") + "--b--"), 400, "unknown field 'other'"));
  EXPECT_TRUE(answered(send(part("filename=a", "") + "--b--"), 400, "a field's name"));
  EXPECT_TRUE(answered(send(part("name=clouds.9.fmt", "") + "--b--"), 400, "from 0"));
  EXPECT_TRUE(answered(send(note + part("name=note.a", "") + "--b--"), 400, "'note.a'"));
  for (size_t length = 0; length < note.size() + 5; ++length) {
    EXPECT_TRUE(answered(send((note + "--b--").substr(0, length)), 400)) << length;
  }
}

class InferenceProtocol : public ToyServer {
 protected:
  server::Response infer(const std::string& json, const std::string& binary = "") {
    return post("/v2/models/toy/infer", json + binary,
                {{"inference-header-content-length", std::to_string(json.size())}});
  }

  server::Response infer_with(const std::string& input, const std::string& binary = "") {
    return infer(R"({"inputs": [{)" + input + "}]}", binary);
  }
};

TEST_F(InferenceProtocol, DescribesTheModelsTensors) {
  EXPECT_TRUE(answered(get("/v2"), 200, "binary_tensor_data"));
  EXPECT_TRUE(
      answered(get("/v2/models/toy"), 200, R"({"name":"xyz","datatype":"FP32","shape":[-1,3]})"));
}

TEST_F(InferenceProtocol, TakesAndGivesJsonAndBytesAlike) {
  const std::string files("\2\0\0\0hi\0\0\0\0", 10);
  server::Response response = infer(R"({"id": "7", "parameters": {"binary_data_output": true},
    "inputs": [
      {"name": "files", "datatype": "BYTES", "shape": [2], "parameters": {"binary_data_size": 10}},
      {"name": "xyz", "datatype": "FP32", "shape": [1, 3], "data": [[0.1, 2, -3]]},
      {"name": "rings", "datatype": "UINT8", "shape": [2], "parameters": {"binary_data_size": 2}}],
    "outputs": [{"name": "rings"}, {"name": "xyz", "parameters": {"binary_data": false}},
                {"name": "files"}]})",
                                    files + "\1\xff");
  ASSERT_TRUE(answered(response, 200));
  const size_t length = std::stoul(response.headers["Inference-Header-Content-Length"]);
  EXPECT_EQ(response.body.substr(length), "\1\xff" + files);
  EXPECT_EQ(Json::parse(response.body.substr(0, length)), Json::parse(R"({
    "model_name": "toy", "model_version": "1", "id": "7", "outputs": [
      {"name": "rings", "datatype": "UINT8", "shape": [2], "parameters": {"binary_data_size": 2}},
      {"name": "xyz", "datatype": "FP32", "shape": [1, 3], "data": [0.1, 2, -3]},
      {"name": "files", "datatype": "BYTES", "shape": [2], "parameters": {"binary_data_size": 10}}]})"));
}

TEST_F(InferenceProtocol, RefusesTensorsThatDoNotAddUp) {
  const std::string rings = R"("name": "rings", "datatype": "UINT8", )";
  const std::string files = R"("name": "files", "datatype": "BYTES", "shape": [1], )";
  const std::string four = R"("parameters": {"binary_data_size": 4})";
  const std::vector<std::array<std::string, 3>> cases = {
      {R"("name": "ring", "datatype": "UINT8", "shape": [])", "", "unknown name 'ring'"},
      {R"("name": "xyz", "datatype": "FP64", "shape": [])", "", "xyz: datatype must be FP32"},
      {R"("name": "xyz", "datatype": "FP32", "shape": [1, 2])", "", "shape must be [-1, 3]"},
      {rings + R"("shape": [-1], "data": [])", "", "shape must be"},
      {rings + R"("shape": [18446744073709551615], "data": [])", "", "input rings"},
      {rings + R"("shape": [2], "data": [1])", "", "data has 1 values"},
      {rings + R"("shape": [1], "data": [256])", "", "UINT8 cannot hold"},
      {rings + R"("shape": [1], "data": ["1"])", "", "must be numbers"},
      {rings + R"("shape": [1])", "", "either data or"},
      {rings + R"("shape": [5], )" + four, "1234", "takes 5 bytes"},
      {rings + R"("shape": [4], )" + four, "123", "the 3 bytes that are left"},
      {rings + R"("shape": [4], )" + four, "12345", "1 bytes at the end"},
      {files + four, "\xff\xff\xff\xff", "four-byte length"},
      {files + R"("data": ["?"])", "", "not base64"}};
  for (const auto& [input, binary, words] : cases) {
    const server::Response response = infer_with(input, binary);
    EXPECT_TRUE(answered(response, 400, words));
    EXPECT_TRUE(Json::parse(response.body)["error"].is_string());
  }
  EXPECT_TRUE(answered(infer(R"({"inputs": [], "parameters": {"a": 1}})"), 400, "field 'a'"));
  EXPECT_TRUE(answered(infer(R"({"inputs": [], "outputs": [{"name": "a"}]})"), 400, "output 1"));
  EXPECT_TRUE(
      answered(post("/v2/models/toy/infer", "{}", {{"inference-header-content-length", "3"}}), 400,
               "Inference-Header-Content-Length"));
}

}  // namespace
}  // namespace tapetum::test
