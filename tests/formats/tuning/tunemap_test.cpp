#include <flatbuffers/flatbuffers.h>
#include <gmock/gmock.h>

#include "formats/tuning/tune_map.h"
#include "tests/support/program.h"

namespace dumpdiff::testing {
namespace {

// Builds caches from field ids, without our schema. A null offset is an absent field.
class CacheBuilder {
 public:
  using Field = flatbuffers::Offset<void>;

  Field Text(std::string_view text) { return builder_.CreateString(text.data(), text.size()).Union(); }
  Field Numbers(const std::vector<uint32_t>& numbers) { return builder_.CreateVector(numbers).Union(); }
  Field List(const std::vector<Field>& tables) { return builder_.CreateVector(tables).Union(); }
  Field Table(const std::vector<Field>& fields) {
    const auto start = builder_.StartTable();
    for (size_t id = 0; id < fields.size(); ++id) builder_.AddOffset(4 + 2 * id, fields[id]);
    return {builder_.EndTable(start)};
  }
  Field Tuning(std::string_view key, uint32_t local = 2) {
    return Table({Text(key), Numbers({8, 4}), Numbers({local})});
  }
  Field Gemms() { return List({Table({Numbers({1, 2}), Numbers({3})})}); }
  Field Programs() { return List({Table({Text(std::string(999, '\xB7')), Text("conv_2d")})}); }
  std::string Root(const std::vector<Field>& fields) {
    builder_.Finish(Table(fields));
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }
  std::string Backends(const std::vector<Field>& backends) { return Root({List(backends)}); }

 private:
  flatbuffers::FlatBufferBuilder builder_;
};

Result<TuningCache> Parse(const std::string& bytes, std::optional<int> generation = {}) {
  const std::vector<char> exact(bytes.begin(), bytes.end());  // so that a sanitizer sees a read past the end
  return ParseTuningCache(std::as_bytes(std::span(exact)), generation);
}

// The header from its first device on, or the error.
std::string Converted(const std::string& bytes, std::optional<int> generation = {}) {
  const Result<TuningCache> cache = Parse(bytes, generation);
  if (!cache) return cache.error().message;
  const std::string header = TuneMapHeader(*cache);
  return header.substr(header.find("= {\n") + 4);
}

void ExpectScriptsHeader(const std::string& stem, const std::string& generation) {
  const TempDir dir;
  const Invocation tunemap = Dumpdiff(dir, {"tunemap", stem + ".cache"});
  EXPECT_EQ(tunemap.status, 0) << tunemap.err;
  EXPECT_THAT(tunemap.out, ::testing::HasSubstr(generation));
  EXPECT_EQ(ReadWholeFile(dir / "OpenCLTuneMap.hpp"), ReadWholeFile(stem + ".expected.hpp"));
}

TEST(Tunemap, WritesWhatMnnsScriptWrites) {
  ExpectScriptsHeader(FixturePath("tuning-cache/made-g8"), "G8");
  ExpectScriptsHeader(FixturePath("tuning-cache/made-g10"), "G10");
}

TEST(Tunemap, ConvertsARealCache) {
  const std::string folder = PublicFixturePath("tuning-cache");
  if (folder.empty()) GTEST_SKIP() << "no public fixtures";
  ExpectScriptsHeader(folder + "/public", "G9");
}

TEST(Tunemap, TellsGenerationsApartWhateverFieldsAreAbsent) {
  for (int generation = 7; generation <= 10; ++generation) {
    for (int present = 0; present < 8; ++present) {
      CacheBuilder b;
      const CacheBuilder::Field none;
      std::vector fields = {b.Text("A"), (present & 1) != 0 ? b.Programs() : none,
                            (present & 2) != 0 ? b.List({b.Tuning("z")}) : none, (present & 4) != 0 ? b.Gemms() : none};
      if (generation == 7) fields.push_back(b.List({b.Table({b.Text("preset")})}));
      if (generation == 10) fields.push_back(b.Text("driver"));
      if (generation <= 8) fields.insert(fields.begin(), b.Text("3.2.0"));
      const Result<TuningCache> cache = Parse(b.Backends({b.Table(fields)}));
      SCOPED_TRACE(fmt::format("G{} with fields {}", generation, present));
      ASSERT_TRUE(cache) << cache.error().message;
      EXPECT_EQ(cache->generation, generation);
      EXPECT_EQ(cache->devices.at(0).device, "A");
      std::string kernels;
      for (const KernelTunings& kernel : cache->devices[0].kernels) kernels += kernel.kernel;
      EXPECT_EQ(kernels, std::string((present & 2) != 0 ? "z" : "") + ((present & 4) != 0 ? "Xgemm_tune" : ""));
    }
  }
}

TEST(Tunemap, KeepsOrderAndLetsARepeatedDeviceReplaceTheFirst) {
  CacheBuilder b;
  const auto tunings = b.List({b.Tuning("z"), b.Table({b.Text("a")}), b.Tuning("z", 4294967295)});
  EXPECT_EQ(Converted(b.Backends({b.Table({b.Text("A"), {}, b.List({b.Tuning("gone")})}), b.Table({b.Text("B")}),
                                  b.Table({b.Text("A"), {}, tunings, b.Gemms()})})),
            R"(    {"A", {
        {"z", {
            {{ 8, 4 }, { 2 }},
            {{ 8, 4 }, { 4294967295 }},
        }},
        {"a", {
            {{  }, {  }},
        }},
        {"Xgemm_tune", {
            {{ 1, 2 }, { 3 }},
        }},
    }},
    {"B", {
    }},
};

}
)");
  EXPECT_EQ(Converted(CacheBuilder().Root({})), "};\n\n}\n");
}

TEST(Tunemap, RefusesOlderGenerationsByName) {
  for (int present = 1; present < 8; ++present) {
    CacheBuilder b;
    const CacheBuilder::Field none;
    const std::string flat =
        b.Root({(present & 1) != 0 ? b.Programs() : none, (present & 2) != 0 ? b.List({b.Tuning("z")}) : none, none,
                (present & 4) != 0 ? b.Gemms() : none});
    EXPECT_THAT(Converted(flat), ::testing::HasSubstr("MNN before 3.1.3")) << present;
    EXPECT_THAT(Converted(std::string(128, 'k') + flat), ::testing::HasSubstr("MNN 1.1.0 to 1.2.5")) << present;
  }
}

TEST(Tunemap, RefusesMissingAndBrokenNames) {
  const auto converted = [](const char* device, const char* key) {
    CacheBuilder b;
    const auto text = [&](const char* given) { return given != nullptr ? b.Text(given) : CacheBuilder::Field(); };
    return Converted(b.Backends({b.Table({text(device), b.Programs(), b.List({b.Table({text(key)})})})}));
  };
  EXPECT_EQ(converted(nullptr, "k"), "a device has no name");
  EXPECT_EQ(converted("A", nullptr), "a tuning of 'A' has no key");
  EXPECT_EQ(converted("\xC3", "k"), "the name of a device is not UTF-8");
  EXPECT_EQ(converted("A", "\xFF"), "a key of 'A' is not UTF-8");
}

TEST(Tunemap, TakesTheUsersWordForAnAmbiguousFile) {
  CacheBuilder b;
  const std::string named_like_a_version = b.Backends({b.Table({b.Text("1.2.3")})});
  EXPECT_EQ(Converted(named_like_a_version), "a device has no name");
  EXPECT_THAT(Converted(named_like_a_version, 9), ::testing::StartsWith("    {\"1.2.3\""));
  EXPECT_THAT(Converted(ReadWholeFile(FixturePath("tuning-cache/made-g8.cache")), 10), ::testing::HasSubstr("damaged"));
}

TEST(Tunemap, RefusesASmallFileThatDescribesAHugeHeader) {
  CacheBuilder b;
  const auto tuning = b.Table({b.Text("k"), b.Numbers(std::vector<uint32_t>(10000))});
  EXPECT_THAT(Converted(b.Backends({b.Table({b.Text("A"), {}, b.List(std::vector(10000, tuning))})})),
              ::testing::HasSubstr("more than 64 MiB"));
}

TEST(Tunemap, NeverTurnsACutOrDamagedFileIntoAnotherGeneration) {
  for (const char* name : {"tuning-cache/made-g8.cache", "tuning-cache/made-g10.cache"}) {
    const std::string whole = ReadWholeFile(FixturePath(name));
    const std::string expected = Converted(whole);
    const bool versioned = Parse(whole)->generation <= 8;
    for (size_t at = 0; at < whole.size(); ++at) {
      // Only padding can be cut off unnoticed.
      if (Parse(whole.substr(0, at))) {
        EXPECT_EQ(Converted(whole.substr(0, at)), expected) << name << " cut at " << at;
      }
      std::string damaged = whole;
      damaged[at] ^= 0x55;
      if (const Result<TuningCache> cache = Parse(damaged); cache && !cache->devices.empty()) {
        EXPECT_EQ(cache->generation <= 8, versioned) << name << " changed at " << at;
      }
    }
  }
}

TEST(Tunemap, LeavesTheHeaderAndTheCacheAloneWhenItRefuses) {
  const TempDir dir;
  const std::string cache = ReadWholeFile(FixturePath("tuning-cache/made-g10.cache"));
  dir.Write("OpenCLTuneMap.hpp", "earlier");
  dir.Write("cut.cache", cache.substr(0, 2000));
  dir.Write("whole.cache", cache);
  const Invocation cut = Dumpdiff(dir, {"tunemap", "cut.cache"});
  EXPECT_EQ(cut.status, 2);
  EXPECT_THAT(cut.err, ::testing::HasSubstr("cut.cache: damaged"));
  EXPECT_EQ(ReadWholeFile(dir / "OpenCLTuneMap.hpp"), "earlier");
  EXPECT_EQ(Dumpdiff(dir, {"tunemap", "whole.cache", "--out", "./whole.cache"}).status, 2);
  EXPECT_EQ(ReadWholeFile(dir / "whole.cache"), cache);
  EXPECT_THAT(Dumpdiff(dir, {"tunemap", "whole.cache", "--out", "."}).err, ::testing::HasSubstr("not a regular file"));
}

TEST(Tunemap, HeaderCompilesAndNamesSurvive) {
  const std::string device = "a\"b\\c\n1?\?/ é" + std::string(1, '\0') + "7";
  const std::string key = "\"}}, exit(3), {{\"\r";
  CacheBuilder b;
  const TempDir dir;
  dir.Write("odd.cache", b.Backends({b.Table({b.Text(device), {}, b.List({b.Tuning(key, 4294967295)})})}));
  ASSERT_EQ(Dumpdiff(dir, {"tunemap", "odd.cache", "--out", "odd.hpp"}).status, 0);
  ASSERT_EQ(Dumpdiff(dir, {"tunemap", FixturePath("tuning-cache/made-g10.cache")}).status, 0);
  dir.Write("main.cpp", R"(
    #include <cstdint>
    #include <cstdio>
    #include "OpenCLTuneMap.hpp"
    #define MNN Odd
    #include "odd.hpp"
    #undef MNN
    int main() {
      const auto& device = *Odd::OpenCLTuneMap.begin();
      const std::string names = device.first + "|" + device.second.begin()->first;
      std::fwrite(names.data(), 1, names.size(), stdout);
      std::printf("|%u|%u", device.second.begin()->second[0].second[0],
                  MNN::OpenCLTuneMap.at("Mali-G715").at("pooling")[0].first[0]);
    })");
  const Finished compiler = RunProgram({CXX_COMPILER, "-std=c++11", "-Wall", "-Werror", "main.cpp"}, dir.Path());
  ASSERT_EQ(compiler.status, 0) << compiler.err;
  EXPECT_EQ(RunProgram({dir / "a.out"}, dir.Path()).out, device + "|" + key + "|4294967295|891");
}

}  // namespace
}  // namespace dumpdiff::testing
