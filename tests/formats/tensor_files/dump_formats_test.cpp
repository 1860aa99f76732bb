#include <nlohmann/json.hpp>

#include "formats/pypto/dump_header.h"
#include "formats/tensor_files/cann_dump.h"
#include "formats/tensor_files/decoded_bytes.h"
#include "tests/support/tensor_samples.h"

namespace dumpdiff::testing {
namespace {

// A protobuf field with a number, or content, below 128.
std::string Field(int number, char value) { return {static_cast<char>(number << 3), value}; }
std::string Field(int number, const std::string& content) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(content.size())} + content;
}

// An int16 input with spare bytes, and a uint8 [3, 3] output in FRACTAL_NZ blocks of 2 by 2, padded with 0x63.
std::string CannSample() {
  const std::string input = Field(1, 5) + Field(2, 2) + Field(3, Field(1, 2)) + Field(5, 6) + Field(15, "new");
  const std::string output =
      Field(1, 4) + Field(2, 29) + Field(3, Field(1, "\2\2\2\2")) + Field(6, 16) + Field(7, Field(1, "\3\3"));
  return WithHeader(Field(1, "2.0") + Field(3, output) + Field(4, input) + Field(4, ""),
                    Packed<int16_t>({-1, 2, 99}) + "\1\2\4\5\7\10\x63\x63\3\x63\6\x63\11\x63\x63\x63");
}

std::string TdumpSample() {
  const DumpHeader header{
      .type = PyptoTypeOf(ElementType::kInt8), .shape = {2, 2}, .offset = {0, 2}, .raw_shape = {2, 3}};
  return EncodeDumpHeader(header) + "\1\x63\2\x63";
}

TEST(Cann, ReadsInputsBeforeOutputsAndUndoesFractalNz) {
  EXPECT_THAT(ReadAll("any-name", CannSample()),
              ElementsAre("input.0=int16[2] -1 2", "output.0=uint8[3,3] 1 2 3 4 5 6 7 8 9 (FRACTAL_NZ undone)"));
  EXPECT_THAT(
      ReadAll("Add.add.1.2.3", WithHeader(R"({"output":[{"data_type":3,"shape":{"dim":["2"]},"size":"2"},
      {"data_type":13,"size":1},{"data_type":3,"shape":{"dim":[4]},"size":4}]})",
                                          "\1\2xy")),
      ElementsAre("output.0=int8[2] 1 2", HasSubstr("unsupported data_type 13"), HasSubstr("outside the file")));
  EXPECT_THAT(ReadOne("Add.add.1.2.3", WithHeader("\x1A\x7F", "")), HasSubstr("protobuf header is damaged"));
}

TEST(Cann, UndoesNc1hwc0IntoTheOrderOfTheOriginal) {
  // One channel block of 3 for 1 by 2 pixels, whose last channel is padding.
  const auto read = [](const std::string& original, const std::string& original_op = "") {
    const std::string output = Field(1, 4) + Field(2, 3) + Field(3, Field(1, "\1\1\1\2\3")) + Field(4, original_op) +
                               Field(6, 6) + Field(7, Field(1, original));
    return ReadOne("a", WithHeader(Field(1, "2.0") + Field(3, output), "\1\2\x63\3\4\x63"));
  };
  EXPECT_EQ(read("\1\2\1\2"), "output.0=uint8[1,2,1,2] 1 3 2 4 (NC1HWC0 undone)");
  EXPECT_EQ(read("\1\1\2\2"), "output.0=uint8[1,1,2,2] 1 2 3 4 (NC1HWC0 undone)");
  EXPECT_EQ(read("\2\1\2"), "output.0=uint8[2,1,2] 1 3 2 4 (NC1HWC0 undone)");
  EXPECT_THAT(read("\1\4\1\2", Field(4, 1)), HasSubstr("does not hold its original shape"));
}

TEST(Cann, NamesLoseWhatChangesFromRunToRun) {
  EXPECT_EQ(WithoutCannTime("ge_default_20240613143502_1"), "ge_default_1");
  EXPECT_EQ(WithoutCannTime("20240613143502"), "");
  EXPECT_EQ(ParseCannDumpName("Add.a.1.2.3.1781000000000400.4.9.7.0")->thread, 7);
  EXPECT_FALSE(ParseCannDumpName("Add.a.0.1.2.3.1781000000000400")->thread);
}

TEST(Raw, TakesTypeAndShapeFromTheOptions) {
  const std::string bytes = Packed<int16_t>({1, 2, 3, 4});
  EXPECT_THAT(ReadOne("a.bin", bytes), HasSubstr("--dtype"));
  EXPECT_EQ(ReadOne("a.data", bytes, {ElementType::kInt16}), "int16[4] 1 2 3 4");
  EXPECT_EQ(ReadOne("a", bytes, {ElementType::kInt16, Shape{2, 2}}), "int16[2,2] 1 2 3 4");
  EXPECT_THAT(ReadOne("a.bin", bytes, {ElementType::kInt16, Shape{3}}),
              HasSubstr("8 bytes of data, but int16 [3] takes 6"));
  EXPECT_THAT(ReadOne("a.bin", "123", {ElementType::kInt16}), HasSubstr("not a whole number"));
  EXPECT_EQ(ReadOne("a.bin", "\xF1", {ElementType::kInt4}), "int4[2] 1 -1");
  EXPECT_EQ(ReadOne("a.bin", "\x0F\xF8", {ElementType::kInt4, Shape{2}}), "int4[2] -1 -8");
}

TEST(Tdump, LeavesOutWhatOverhangsTheRawTensor) {
  EXPECT_EQ(ReadOne("a.tdump", TdumpSample()), "int8[2,1] 1 2 (tile cut to its raw tensor)");
}

TEST(Msprobe, KeepsRecordingOrderAndStaysInItsFolder) {
  const TempDir dir;
  dir.Write("dump.json", R"({"task":"tensor","dump_data_dir":"/elsewhere","data":{
      "z":{"input_args":[null,[{"Max":NaN,"Min":-Infinity,"n":"\"1","data_name":"z.input.0.pt"}]],
           "output":[{"dtype":"torch_npu.HiFloat8Tensor","Norm":1e999,"data_name":"z.output.0.npy"}]},
      "a":{"input":[{"data_name":"../secret.npy"},{"data_name":"gone.pt"},{"data_name":"-1"}]}}})");
  dir.Write("secret.npy", NpyBytes("|u1", "()", "\1"));
  dir.Write("dump_tensor_data/z.input.0.pt", TensorFixture("single.pt"));
  dir.Write("dump_tensor_data/z.output.0.npy", NpyBytes("|u1", "()", "\x0F"));
  dir.Write("dump_tensor_data/late.npy", NpyBytes("|u1", "()", "\5"));
  EXPECT_THAT(ToldFile(dir.Path()),
              ElementsAre("z.input.0=float32[2] 1 2", "z.output.0=hifloat8[] 1.875", HasSubstr("leads outside"),
                          HasSubstr("No such file"), "late=uint8[] 5"));
  EXPECT_THAT(ReadOne("dump.json", R"({"data":)" + std::string(100, '[') + std::string(100, ']') + "}"),
              HasSubstr("deep"));
}

TEST(DecodedBytes, LargeDataReadsTheSameFromItsScratchFile) {
  std::vector<uint32_t> values(kMostDecodedBytesInMemory / 4 + 3);
  values.front() = 0x01000000;
  values.back() = 0x02010000;
  const std::string bytes = NpyBytes(">u4", fmt::format("({},)", values.size()), Packed(values));
  const Tensor tensor = OpenTensorBytes("a.npy", AsBytes(bytes)).value().tensors.at(0).load().value();
  tensor.storage->DoneReading(tensor.view.Span());
  EXPECT_EQ(LoadAt<uint32_t>(tensor.view.Element(0)), 1);
  EXPECT_EQ(LoadAt<uint32_t>(tensor.view.Element(tensor.view.Count() - 1)), 0x0102);
}

TEST(DecodedBytes, ALargeTransposedTensorIsCopiedTileByTile) {
  std::vector<std::byte> bytes(size_t{1030} * 5 * 820 * 8);
  for (size_t at = 0; at < bytes.size(); at += 8) StoreAt(&bytes[at], at);
  Tensor tensor = Tensor::Owning(std::move(bytes), ElementType::kUint64, {820, 5, 1030});
  tensor.view.strides = {1, 820, 4100};
  ASSERT_TRUE(IsSlowInRowOrder(tensor.view));
  const Tensor dense = QuickInRowOrder(tensor);
  EXPECT_TRUE(dense.view.IsDense());
  EXPECT_TRUE(DenseCopy(dense.view) == DenseCopy(tensor.view));
}

// Errors are told as "!".
std::vector<std::string> ToldBytes(const std::string& name, std::string_view content) {
  const Result<TensorFile> file = OpenTensorBytes(name, AsBytes(content), {ElementType::kFloat32, Shape{2}});
  if (!file) return {file.error().message.starts_with(name) ? "!" : "an error without the file's name"};
  std::vector<std::string> told;
  for (const TensorEntry& entry : file->tensors) {
    const Result<Tensor> tensor = entry.load();
    told.push_back(tensor ? Told(tensor) : "!");
  }
  return told;
}

std::vector<std::pair<std::string, std::string>> SampleOfEachFormat() {
  return {{"a.npy", NpyBytes("<f4", "(2,)", Packed<float>({1, 2}))},
          {"a.safetensors", WithHeader(R"({"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]}})", "12")},
          {"a.npz", TensorFixture("deflated.npz")},
          {"b.npz", TensorFixture("zip64.npz")},
          {"a.pt", TensorFixture("views.pt")},
          {"b.pt", TensorFixture("views_legacy.pt")},
          {"a.txt", "# shape: 2  total: 2\n1.5\n2"},
          {"a.bin", Packed<float>({1, 2})},
          {"a.tdump", TdumpSample()},
          {"Add.add.1.2.3", CannSample()},
          {"dump.json", R"({"task":"tensor","data":{"a":[{"Max":NaN,"data_name":"a.pt"}]}})"}};
}

TEST(EveryFormat, CutAtAnyByteGivesAnErrorAndNoWrongTensor) {
  for (const auto& [name, whole] : SampleOfEachFormat()) {
    const std::vector<std::string> sound = ToldBytes(name, whole);
    for (size_t size = 0; size < whole.size(); ++size) {
      const std::vector<std::string> told = ToldBytes(name, std::string_view(whole).substr(0, size));
      ASSERT_THAT(told, ::testing::Contains("!")) << name << " cut to " << size;
      for (size_t i = 0; i < told.size(); ++i) ASSERT_THAT(told[i], ::testing::AnyOf("!", sound.at(i))) << name << size;
    }
  }
}

TEST(EveryFormat, SurvivesAnyByteBeingChanged) {
  for (auto [name, bytes] : SampleOfEachFormat()) {
    for (char& byte : bytes) {
      byte ^= static_cast<char>(0xFF);
      ASSERT_THAT(ToldBytes(name, bytes), ::testing::Not(::testing::Contains(HasSubstr("without")))) << name;
      byte ^= static_cast<char>(0xFF);
    }
  }
}

void ExpectAsRecorded(const TensorView& view, const nlohmann::json& expected) {
  EXPECT_EQ(NameOf(view.type), expected["dtype"].get<std::string>());
  ASSERT_EQ(view.shape, expected["shape"].get<Shape>());
  double sum = 0;
  for (int64_t i = 0; i < view.Count(); ++i) {
    const double value = DecodeElement(view.type, view.Element(i));
    sum += std::isfinite(value) ? value : 0;
    if (i >= std::ssize(expected["first_values"])) continue;
    EXPECT_THAT(value, ::testing::NanSensitiveDoubleEq(std::stod(expected["first_values"][i].get<std::string>())));
  }
  EXPECT_NEAR(sum, expected["finite_sum"].get<double>(), 1e-9);
}

TEST(PublicFiles, ReadAsNumPyAndPyTorchReadThem) {
  const std::string folder = PublicFixturePath("public-tensors");
  if (folder.empty()) GTEST_SKIP() << "DUMPDIFF_PUBLIC_FIXTURES is not set";
  const auto recorded = nlohmann::json::parse(ReadWholeFile(folder + "/expected.json"));
  for (const auto& [name, expected] : recorded.items()) {
    SCOPED_TRACE(name);
    const Result<TensorFile> file = OpenTensorFile(JoinPath(folder, name));
    ASSERT_EQ(file.has_value(), expected != "refuse");
    if (!file) continue;
    EXPECT_EQ(file->tensors.size(), expected.size());
    for (const TensorEntry& entry : file->tensors) ExpectAsRecorded(entry.load().value().view, expected.at(entry.name));
  }
  const std::vector<std::string> statistics = FindFiles(folder, "msprobe_*.json");
  EXPECT_EQ(statistics.size(), 3);
  for (const std::string& path : statistics) EXPECT_THAT(ToldFile(path), ElementsAre(HasSubstr("holds no tensors")));
}

}  // namespace
}  // namespace dumpdiff::testing
