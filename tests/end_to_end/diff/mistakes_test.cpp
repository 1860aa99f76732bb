// Mistakes that other comparators have shipped.
#include <limits>

#include "diffing.h"

namespace dumpdiff::testing {
namespace {

constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
constexpr float kInf = std::numeric_limits<float>::infinity();

TEST(Mistakes, NanFailsOnEitherSideAndIsLocated) {
  CsvRow row = DiffRow(Floats({1, 1}), Floats({kNan, 1}));
  EXPECT_EQ(row["verdict"] + row["nonfinite"], "FAIL1");
  EXPECT_THAT(row["reason"], HasSubstr("first at [0]: golden 1, tested nan"));
  row = DiffRow(Floats({1, kNan}), Floats({1, 1}));
  EXPECT_EQ(row["verdict"] + row["nonfinite"], "FAIL1");
  EXPECT_THAT(row["reason"], HasSubstr("first at [1]: golden nan, tested 1"));
}

TEST(Mistakes, OnlyTheSameNonFiniteValueCanMatch) {
  EXPECT_EQ(DiffRow(Floats({-kInf, 1}), Floats({-kInf, 1}))["verdict"], "PASS");
  EXPECT_EQ(DiffRow(Floats({-kInf, 1}), Floats({kInf, 1}))["verdict"], "FAIL");
  EXPECT_EQ(DiffRow(Floats({kNan}), Floats({kNan}))["verdict"], "FAIL");
  EXPECT_EQ(DiffRow(Floats({kNan}), Floats({kNan}), {"--equal-nan"})["verdict"], "PASS");
  EXPECT_EQ(DiffRow(Floats({kNan}), Floats({kNan}), {"--rule", "exact"})["verdict"], "PASS");
  EXPECT_EQ(DiffRow(Floats({kNan}), Floats({1}), {"--equal-nan"})["verdict"], "FAIL");
}

TEST(Mistakes, IntegersNeitherWrapNorRound) {
  EXPECT_EQ(DiffRow(NpyBytes("|u1", "(2,)", "\x09\x0E"), NpyBytes("|u1", "(2,)", "\x0A\x0A"))["max_abs"], "4.0");
  EXPECT_EQ(DiffRow(NpyBytes("|i1", "(1,)", "\x80"), NpyBytes("|i1", "(1,)", "\x7F"))["max_abs"], "255.0");
  const auto int64 = [](int64_t value) { return NpyBytes("<i8", "(1,)", Packed<int64_t>({value})); };
  CsvRow row = DiffRow(int64(int64_t{1} << 53), int64((int64_t{1} << 53) + 1));
  EXPECT_EQ(row["verdict"] + row["max_abs"], "FAIL1.0");
  EXPECT_EQ(DiffRow(int64(INT64_MIN), int64(INT64_MAX))["max_abs"], "18446744073709551615.0");
  EXPECT_EQ(DiffRow(int64(-1), NpyBytes("<u8", "(1,)", Packed<int64_t>({-1})))["verdict"], "FAIL");
}

TEST(Mistakes, ZerosAndHugeValuesGiveSoundFigures) {
  CsvRow row = DiffRow(Floats({0, 0, 0}), Floats({0, 0, 0}));
  EXPECT_EQ(row["verdict"] + row["cosine"], "PASS");
  for (const auto& [column, cell] : row) EXPECT_NE(cell, "nan") << column;
  EXPECT_NEAR(std::stod(DiffRow(Floats({1, 1}), Floats({2e38F, 3e38F}))["cosine"]), 0.98058, 1e-5);
}

TEST(Mistakes, EmptyTensorsHaveShapes) {
  EXPECT_EQ(DiffRow(Floats({}, "(0, 3)"), Floats({}, "(0, 3)"))["verdict"], "PASS");
  EXPECT_EQ(DiffRow(Floats({}, "(0, 3)"), Floats({}, "(3, 0)"))["reason"],
            "shapes differ: the golden is [0,3] and the tested tensor is [3,0]");
}

TEST(Mistakes, StorageOrderIsNoDifferenceButATransposeIs) {
  const std::string fortran = NpyBytes(">u2", "(2, 3)", Packed<uint8_t>({0, 1, 0, 4, 0, 2, 0, 5, 0, 3, 0, 6}), "True");
  EXPECT_EQ(DiffRow(Floats({1, 2, 3, 4, 5, 6}, "(2, 3)"), fortran)["verdict"], "PASS");
  CsvRow row = DiffRow(Floats({1, 2, 3, 4, 5, 6, 7, 8, 9}, "(3, 3)"), Floats({1, 4, 7, 2, 5, 8, 3, 6, 9}, "(3, 3)"));
  EXPECT_EQ(row["verdict"] + row["symptom"], "FAILtransposed");
}

TEST(Mistakes, EightBitFloatsAreMeasuredInUlp) {
  const auto e4m3 = [](const char* code) { return NpyBytes("|V1", "(1,)", code); };
  EXPECT_EQ(DiffRow(e4m3("\x38"), e4m3("\x39"), {"--dtype", "float8_e4m3fn"})["verdict"], "PASS");
  EXPECT_EQ(DiffRow(e4m3("\x38"), e4m3("\x3A"), {"--dtype", "float8_e4m3fn"})["verdict"], "FAIL");
  CsvRow row = DiffRow(e4m3("\x38"), e4m3("\x39"), {"--dtype", "float8_e4m3fn", "--ulp", "0"});
  EXPECT_EQ(row["needed_tolerance"], "1.0");
  EXPECT_THAT(row["reason"], HasSubstr("1 ULP would pass"));
}

// The files are holes, so they take no disk. bench/diff_speed.py measures the memory that this takes.
TEST(Mistakes, TheLastElementOfTwoGibibytesIsCompared) {
  const TempDir dir;
#ifdef __SANITIZE_ADDRESS__
  constexpr uint64_t kCount = uint64_t{1} << 22;  // the full size would take minutes
#else
  constexpr uint64_t kCount = uint64_t{1} << 29;
#endif
  const std::string header = NpyBytes("<i4", fmt::format("({},)", kCount), "");
  for (const int32_t last : {0, 1}) {
    OutputFile file(dir / (last == 0 ? "g" : "t"));
    file.Write(header);
    file.WriteAt(header.size() + 4 * (kCount - 1), Packed<int32_t>({last}));
  }
  EXPECT_THAT(Diff(dir).Results().Only("verdict", "FAIL")["reason"],
              HasSubstr(fmt::format("first at [{}]: golden 0, tested 1", kCount - 1)));
}

}  // namespace
}  // namespace dumpdiff::testing
