#include <gmock/gmock.h>

#include <cmath>
#include <filesystem>
#include <random>
#include <sstream>

#include "formats/io/zstd_frames.h"
#include "formats/pypto/dump_file.h"
#include "formats/pypto/profile.h"
#include "formats/text/base64.h"
#include "formats/text/csv_reader.h"
#include "formats/text/csv_writer.h"
#include "formats/text/strings.h"
#include "pipeline/judge/judge.h"
#include "pipeline/sources/pypto/golden_catalog.h"
#include "tests/support/test_run.h"

namespace dumpdiff::testing {
namespace {

using ::testing::HasSubstr;

DumpHeader RandomHeader(int generation, std::mt19937_64& random) {
  DumpHeader header{.generation = generation,
                    .task_id = static_cast<uint32_t>(random() % 1000),
                    .callop = static_cast<uint32_t>(random()),
                    .type = PyptoTypeByCode(static_cast<int>(random() % 17)),
                    .func_hash = random(),
                    .time_stamp = random(),
                    .address = random()};
  for (uint64_t axis = 1 + random() % 5; axis-- > 0;) {
    header.shape.push_back(1 + random() % 4);
    header.offset.push_back(random() % 9);
    header.raw_shape.push_back(9 + random() % 9);
  }
  for (uint64_t loop = generation > 1 ? random() % 9 : 0; loop-- > 0;) {
    header.loops.push_back({fmt::format("loop_idx_{}", loop), static_cast<int32_t>(random())});
  }
  return header;
}

TEST(DumpHeaders, ReadBackInEveryGenerationAndAreRefusedWhenCutAnywhere) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 40; ++trial) {
    const DumpHeader written = RandomHeader(trial % 4 + 1, random);
    const std::string bytes = EncodeDumpHeader(written);
    const std::string name = DumpFileName(written, 3, {true, 1});
    EXPECT_EQ(bytes.size(), (std::array<size_t, 4>{200, 784, 808, 816}[trial % 4]));
    const auto fields = [](const DumpHeader& h) {
      return std::tuple(h.generation, h.callop, h.type, h.func_hash, h.time_stamp, h.address, h.shape, h.offset,
                        h.raw_shape, LoopsText(h.loops));
    };
    EXPECT_EQ(fields(DecodeDumpHeader(AsBytes(bytes), name).value()), fields(written));
    EXPECT_EQ(ParseDumpName(name).value().time_stamp, written.time_stamp);
    for (size_t size = 0; size < bytes.size() && trial < 4; ++size) {
      const std::vector<char> cut(bytes.begin(), bytes.begin() + static_cast<ptrdiff_t>(size));
      EXPECT_FALSE(DecodeDumpHeader(std::as_bytes(std::span(cut)), name)) << size;
    }
  }
}

TEST(DumpHeaders, TheFileNameSettlesTheTwoSwappedCodesOfG1) {
  const std::string bytes =
      EncodeDumpHeader({.generation = 1, .type = PyptoTypeByCode(17), .shape = {1}, .offset = {0}, .raw_shape = {1}});
  EXPECT_EQ(DecodeDumpHeader(AsBytes(bytes), "1_0_1_1_1_1_1_float8_e5m2_t_input0.tdump").value().type->name, "FP8E5M2");
  EXPECT_EQ(DecodeDumpHeader(AsBytes(bytes), "1_0_1_1_1_1_1_float8_e4m3_t_input0.tdump").value().type->name, "FP8E4M3");
}

TEST(DumpHeaders, FlagBitsAreNoPartOfTheTask) {
  EXPECT_EQ((DumpHeader{.generation = 2, .task_id = 65539 | 1U << 30}.TaskWithoutFlags()), 65539);
}

TEST(ElementCodes, HiFloat8IsAsPublished) {
  std::istringstream lines(ReadWholeFile(FixturePath("hifloat8-values.txt")));
  size_t code = 0;
  for (std::string line; std::getline(lines, line); ++code) {
    const double expected = std::stod(line.substr(line.find_last_of(" \t") + 1));
    EXPECT_THAT(ByteValues(ElementType::kHiFloat8).at(code),
                ::testing::NanSensitiveFloatEq(static_cast<float>(expected)))
        << line;
  }
  EXPECT_EQ(code, 256);
}

TEST(ElementCodes, EightBitFloatsHaveTheirExtremes) {
  EXPECT_EQ(ByteValues(ElementType::kFloat8E4M3)[0x7E], 448);
  EXPECT_TRUE(std::isnan(ByteValues(ElementType::kFloat8E4M3)[0xFF]));
  EXPECT_EQ(ByteValues(ElementType::kFloat8E5M2)[0xFC], -HUGE_VALF);
  EXPECT_EQ(ByteValues(ElementType::kFloat8E5M2)[0x01], 0x1p-16F);
  EXPECT_EQ(ByteValues(ElementType::kFloat8E8M0)[130], 8);
}

TEST(ElementCodes, PackedFourBitFloatsComeLowNibbleFirstAndAmbiguousOnesHaveNoType) {
  const Tensor tensor =
      DecodePyptoTensor(std::make_shared<Storage>(), AsBytes("\xF1"), *PyptoTypeByCode(20), {1}).value();
  EXPECT_EQ(DecodeElement(tensor.view.type, tensor.view.Element(0)), 0.5);
  EXPECT_EQ(DecodeElement(tensor.view.type, tensor.view.Element(1)), -6);
  for (const int code : {9, 22, 23}) EXPECT_FALSE(PyptoTypeByCode(code)->element);
}

TEST(Profiles, JoinOnCoreTaskAndAWrappedSeqAndAreRefusedWhenCutAnywhere) {
  const std::string json = R"([{"blockIdx": 24, "coreType": "AIV", "tasks": [
      {"execEnd": 90, "execStart": 70, "seqNo": -32768, "syncEvents": [{"idx": 1}], "taskId": 65539}]}])";
  const Profile profile = Profile::Parse(AsBytes(json)).value();
  ASSERT_NE(profile.Find(24, 65539, 32768), nullptr);
  EXPECT_EQ(profile.Find(24, 65539, 32768)->end, 90);
  EXPECT_EQ(profile.Find(23, 65539, 32768), nullptr);
  for (size_t size = 0; size < json.size(); ++size) EXPECT_FALSE(Profile::Parse(AsBytes(json.substr(0, size)))) << size;
}

class Index : public ::testing::Test {
 protected:
  Index() {
    run_.Task(12345, {Tile(1, TileValues(1))}, {Tile(2, TileValues(2))});
    run_.Verify();
    text_ = ReadWholeFile(run_.dir / "run/verify/verify_graph_data_metainfo.csv");
  }

  Result<GoldenCatalog> Load(const std::string& text) {
    run_.dir.Write("run/verify/verify_graph_data_metainfo.csv", text);
    warnings_.clear();
    return GoldenCatalog::Load(run_.dir / "run/verify", clock_, warnings_);
  }

  TestRun run_;
  std::string text_;
  StageClock clock_;
  std::vector<std::string> warnings_;
};

TEST_F(Index, CutAnywhereGivesOnlyWholeGoldens) {
  for (size_t size = 0; size < text_.size(); ++size) {
    const Result<GoldenCatalog> catalog = Load(text_.substr(0, size));
    for (size_t i = 0; catalog && i < catalog->Operands().size(); ++i) {
      EXPECT_THAT(std::string(catalog->Operands()[i].file), ::testing::EndsWith(".data")) << size;
      EXPECT_EQ(catalog->Operands()[i].ValidShape(), (Shape{16, 16})) << size;
    }
  }
  EXPECT_EQ(Load(text_).value().Operands().size(), 2);
}

TEST_F(Index, LostDigitsAndOverlongLinesAreReported) {
  std::string rounded = text_;
  rounded.replace(rounded.find(",12345,"), 7, ",1.23E+04,");
  EXPECT_EQ(Load(rounded).value().Operands().size(), 1);
  EXPECT_THAT(warnings_.at(0), HasSubstr("digits"));
  EXPECT_EQ(Load(text_ + std::string(kMaxIndexLineBytes + 1, ',') + "x\n").value().Operands().size(), 2);
  EXPECT_THAT(warnings_.at(0), HasSubstr("longer"));
}

TEST(MappedFiles, ThatAreCutReplacedOrRemovedAreNotTrustedAndRaiseNoSignal) {
  const TempDir dir;
  const std::array<std::pair<const char*, const char*>, 3> changes = {
      {{"truncate -s 10 f", "cut short"}, {"cp f g && mv g f", "replaced"}, {"rm f", "removed"}}};
  for (const auto& [command, words] : changes) {
    const auto file = InputFile::Open(dir.Write("f", std::string(size_t{1} << 20, 'x')), {.read_limit = 0}).value();
    EXPECT_TRUE(file->CheckIntact());
    ASSERT_EQ(Shell(dir, command).status, 0);
    const Tensor tensor = Tensor::In(file, file->Content().data(), ElementType::kUint8, {1 << 20});
    StageClock clock;
    const Judgement row = Judge({}, clock).Decide({.golden = tensor, .tested = tensor}).judgement;
    EXPECT_EQ(row.verdict, Verdict::kError);
    EXPECT_THAT(row.reason, HasSubstr(words));
  }
}

TEST(Text, ReadsBackFromCsvAndBase64AndIsNeverAFormula) {
  constexpr std::string_view kAwkward =
      "=+-@' \",\n\xFF\x1B"
      "a1";
  std::mt19937_64 random(2);
  for (int trial = 0; trial < 3000; ++trial) {
    std::string text;
    for (uint64_t i = random() % 6; i-- > 0;) text += kAwkward[random() % kAwkward.size()];
    CsvWriter csv;
    csv.Text(text);
    csv.Integer(-1);
    csv.EndRow();
    const std::string line = csv.Take();
    std::vector<std::string_view> cells;
    ASSERT_TRUE(SplitCsvLine(std::string_view(line).substr(0, line.size() - 1), ',', cells)) << line;
    EXPECT_EQ(CsvCellText(cells.at(0)), Printable(text)) << line;
    EXPECT_NE(cells[0].find_first_of("=+-@"), 0) << line;
    EXPECT_EQ(cells.at(1), "-1");
    EXPECT_EQ(FromBase64(ToBase64(text)), text);
  }
  EXPECT_EQ(ToBase64("light w"), "bGlnaHQgdw==");
}

TEST(Frames, CutAnywhereAreRefused) {
  const std::string frame = CompressFrame("one\ntwo\n");
  const auto lines_of = [](const std::string& bytes) {
    std::string lines;
    const Status read = ForEachCompressedLine(AsBytes(bytes), [&](std::string_view line) {
      lines.append(line) += ' ';
      return Status();
    });
    return read ? lines : "refused";
  };
  EXPECT_EQ(lines_of(frame + frame), "one two one two ");
  for (size_t size = 1; size < frame.size(); ++size) EXPECT_EQ(lines_of(frame.substr(0, size)), "refused");
}

}  // namespace
}  // namespace dumpdiff::testing
