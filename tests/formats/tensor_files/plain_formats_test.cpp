#include "formats/tensor_files/tensor_writer.h"
#include "tests/support/tensor_samples.h"

namespace dumpdiff::testing {
namespace {

TEST(Npy, ReadsEveryOrderAndRank) {
  EXPECT_EQ(ReadOne("any-name", NpyBytes("<f4", "()", Packed<float>({2.5}))), "float32[] 2.5");
  EXPECT_EQ(ReadOne("a.npy", NpyBytes("<i2", "(2L,)", Packed<int16_t>({-1, 2}))), "int16[2] -1 2");
  EXPECT_EQ(ReadOne("a.npy", NpyBytes("<f8", "(0, 3)", "", "True")), "float64[0,3]");
  EXPECT_EQ(ReadOne("a.npy", NpyBytes(">u2", "(2, 3)", Packed<uint8_t>({0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 1, 0}), "True")),
            "uint16[2,3] 1 2 3 4 5 256");
  const std::string header = "{\"shape\":(1,),\"fortran_order\":False,\"descr\":\"|b1\"}\n";
  for (const char version : {'\2', '\3'}) {
    const std::string start =
        std::string("\x93NUMPY") + version + '\0' + Packed<uint32_t>({static_cast<uint32_t>(header.size())});
    EXPECT_EQ(ReadOne("a.npy", start + header + '\1'), "bool[1] 1");
  }
}

TEST(Npy, SaysHowItReadsUnnamedTypes) {
  EXPECT_EQ(ReadOne("a.npy", NpyBytes("|V2", "(1,)", "\xC0\x3F")), "bfloat16[1] 1.5 (V2 read as bfloat16)");
  EXPECT_EQ(ReadOne("a.npy", NpyBytes("<f1", "(1,)", "\x3D")), "float8_e5m2[1] 1.25 (f1 read as float8_e5m2)");
  EXPECT_THAT(ReadOne("a.npy", NpyBytes("<V1", "(1,)", "\x39")), HasSubstr("--dtype"));
  EXPECT_EQ(ReadOne("a.npy", NpyBytes("<V1", "(1,)", "\x39"), {ElementType::kFloat8E4M3}),
            "float8_e4m3fn[1] 1.125 (V1 read as float8_e4m3fn)");
  EXPECT_THAT(ReadOne("a.npy", NpyBytes("<c8", "(1,)", Packed<float>({1, -2}))), HasSubstr("float32[1,2] 1 -2 (comp"));
}

TEST(Npy, NamesTheFileAndTheCause) {
  EXPECT_THAT(ReadOne("a.npy", NpyBytes("|O", "(1,)", "pickle")), HasSubstr("a.npy: it is an object array"));
  EXPECT_THAT(ReadOne("a.npy", NpyBytes("<U3", "(1,)", "")), HasSubstr("strings"));
  EXPECT_THAT(ReadOne("a.npy", NpyBytes("<f4", "(4294967296, 4294967296)", "")), HasSubstr("overflows"));
  EXPECT_THAT(ReadOne("a.npy", NpyBytes("<f4", "(99999999999999999999,)", "")), HasSubstr("overflows"));
  EXPECT_THAT(ReadOne("a.npy", NpyBytes("<f4", "(2,)", "1234")), HasSubstr("a.npy: truncated"));
  EXPECT_THAT(ReadOne("a.npy", "text"), HasSubstr("not an .npy file"));
}

TEST(Safetensors, IsInDataOrderAndOneBadTensorCostsOnlyItself) {
  EXPECT_THAT(ReadAll("a", WithHeader(R"({"a":{"dtype":"F4","shape":[2],"data_offsets":[1,2]},
      "__metadata__":{"k":"v"},"b":{"dtype":"I8","shape":[],"data_offsets":[0,1]},
      "c":{"dtype":"F32","shape":[1],"data_offsets":[2,6]}})",
                                      "\xFF\x72")),
              ElementsAre("b=int8[] -1", "a=float4_e2m1fn[2] 1 6", HasSubstr("c: its offsets [2,6] lie outside")));
  EXPECT_THAT(ReadAll("a", WithHeader(R"({"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]},
      "b":{"dtype":"U8","shape":[1],"data_offsets":[1,2]},"c":{"dtype":"U8","shape":[1],"data_offsets":[3,4]}})",
                                      "1234")),
              ElementsAre(HasSubstr("overlap"), HasSubstr("overlap"), HasSubstr("gap")));
  EXPECT_THAT(ReadOne("a.safetensors", Packed<uint64_t>({~uint64_t{0}}) + "{}"), HasSubstr("header claims"));
  EXPECT_THAT(ReadOne("a.safetensors", WithHeader("{}", "")), HasSubstr("holds no tensors"));
}

TEST(Writers, KeepEveryValueOfEveryType) {
  const TempDir dir;
  for (const TypeInfo& info : AllTypes()) {
    std::vector<std::byte> bytes(6 * info.bytes);
    for (size_t i = 0; i < 6; ++i) EncodeElement(info.type, static_cast<double>(i) - 1, &bytes[i * info.bytes]);
    const Tensor transposed{{bytes.data(), info.type, {3, 2}, {1, 3}}};
    const std::string values = Told(transposed).substr(info.name.size());
    const ElementType stored = WriteNpy(dir / "a.npy", transposed.view);
    EXPECT_EQ(Told(LoadOnlyTensor(dir / "a.npy")), std::string(NameOf(stored)) + values);
    WriteSafetensors(dir / "a.safetensors", {{{"z\"", transposed.view}, {"a", transposed.view}}});
    const std::string told = std::string(NameOf(TypeInSafetensors(info.type))) + values;
    EXPECT_THAT(ToldFile(dir / "a.safetensors"), ElementsAre("z\"=" + told, "a=" + told));
  }
}

TEST(Writers, LeaveNothingBehindWhenTheyFail) {
  const TempDir dir;
  const float one = 1;
  const NamedView tensor{"a", TensorView::Dense(&one, ElementType::kFloat32, {})};
  EXPECT_THROW(WriteSafetensors(dir / "a.safetensors", {{tensor, tensor}}), std::invalid_argument);
  EXPECT_THAT(FindFiles(dir.Path(), "*"), ElementsAre());
}

TEST(Text, ReadsTheSameHoweverItWasSaved) {
  for (const char* text : {"# shape: 2x2  total: 4\n1.50000000\n-2.00000000\nnan\n-inf\n",
                           "\xEF\xBB\xBF# shape: 2x2  total: 4\r\n\r\n1.5\r\n-2 # two\r\nNaN\r\n-Infinity",
                           "# by hand\n\n#shape: (2, 2)\n+15e-1 -.2E+1\n# more\n\tnan\t-INF\n\n",
                           "# shape: 2x2  total: 4\r1.5, -2,\rnan;-inf\r",
                           "\"# shape: 2x2  total: 4\",\n\"1.5\",\"-2\"\n,\nnan,-inf\n", "sep=,\n1.5,-2\nnan,-inf\n"}) {
    EXPECT_EQ(ReadOne("a.csv", text), "float32[2,2] 1.5 -2 nan -inf") << text;
  }
  EXPECT_EQ(ReadOne("a", "# shape:   total: 1\n3\n"), "int64[] 3");
  EXPECT_EQ(ReadOne("a", "# shape: 0x3  total: 0\n"), "float32[0,3]");
  EXPECT_EQ(ReadOne("a.txt", Packed<char16_t>({0xFEFF, '1', '\r', '\n', '2'})), "int64[2] 1 2");
}

TEST(Text, RefusesWhatIsAmbiguousWithItsLine) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"# shape: 2  total: 2\n1\n2,5\n", "line 3: it seems to have a decimal comma"},
           {"# shape: 4  total: 4\n1,5;2,5\n", "line 2: it seems to have a decimal comma"},
           {"1,5\n2,5\n", "line 1: it seems to have a decimal comma"},
           {"\"1,5\",\"2,5\"\n", "line 1: a quoted number has a comma"},
           {"# shape: 2  total: 2\n1\n\n2\n3\n4\n", "line 5: the values go on"},
           {"# shape: 3  total: 3\n1\n2\n", "line 3: the values end early"},
           {"# shape: 2  total: 2\n1\n2.5.1\n", "line 3: '2.5.1' is not a number"},
           {"# shape: 1  total: 1\n1e309\n", "line 2: 1e309 does not fit float64"},
           {"\n# shape: 9999999999x9999999999\n", "line 2: impossible shape"},
           {"#DIV/0!,1.0\n1.0,2.0\n", "line 1: a cell holds a spreadsheet's error"},
           {"1.0,,2.0\n", "line 1: a cell is empty"},
           {"1 2\n3\n", "line 2: it does not have 2 values"}}) {
    EXPECT_THAT(ReadOne("a.txt", text), HasSubstr("a.txt: " + message));
  }
}

TEST(Text, TakesTheTypeThatIsNamed) {
  EXPECT_THAT(ReadOne("a.txt", "0.00000006\n", {ElementType::kFloat16}), HasSubstr("float16[1] 5.96046447753906"));
  EXPECT_THAT(ReadOne("a.txt", "1\n300\n", {ElementType::kInt8}), HasSubstr("line 2: 300 does not fit int8"));
  const TempDir dir;
  const Result<Tensor> big = LoadOnlyTensor(dir.Write("a.txt", "-9007199254740993\n"), {ElementType::kInt64});
  EXPECT_EQ(LoadAt<int64_t>(big.value().view.data), -9007199254740993);
}

TEST(Text, KeepsOrderAndLineNumbersAcrossChunks) {
  constexpr int kCount = 200'000;
  std::string text = fmt::format("# shape: {0}  total: {0}\n", kCount);
  for (int i = 0; i < kCount; ++i) text += fmt::format("{}.00000000\n", i);
  const TempDir dir;
  const Tensor tensor = LoadOnlyTensor(dir.Write("a.txt", text)).value();
  for (int i = 0; i < kCount; ++i) ASSERT_EQ(LoadAt<float>(tensor.view.Element(i)), i);
  EXPECT_THAT(ReadOne("a.txt", text + "oops\n"), HasSubstr("line 200002: 'oops'"));
}

}  // namespace
}  // namespace dumpdiff::testing
