#include "tests/support/tensor_samples.h"

namespace dumpdiff::testing {
namespace {

// The archive with a 32-bit field of its first directory entry changed.
std::string WithZipField(std::string archive, size_t field, uint32_t value) {
  return archive.replace(archive.find("PK\1\2") + field, 4, Packed<uint32_t>({value}));
}

TEST(Npz, ReadsStoredDeflatedAndZip64Members) {
  const std::string b = "b=int16[2,2] 0 1 2 3";
  const std::string a = "../a=float16[] 1.5";
  EXPECT_THAT(ReadAll("any-name", TensorFixture("deflated.npz")), ElementsAre(b, a));
  EXPECT_THAT(ReadAll("a.npz", TensorFixture("zip64.npz")), ElementsAre(b, a));
  EXPECT_THAT(ReadAll("a.npz", TensorFixture("stored.npz")), ElementsAre(HasSubstr("o: it is an object array"), b, a));
}

TEST(Npz, ADamagedMemberCostsOnlyItself) {
  for (const auto& [field, value, message] : std::vector<std::tuple<size_t, uint32_t, std::string>>{
           {24, 100, "b: it inflates past its stated size of 100 bytes"},
           {24, 1000, "b: it inflates to less than its stated size"},
           {24, 0xFFFFFFF0, "b: its stated size of 4294967280 bytes is past the limit"},
           {16, 1, "the checksum differs"},
           {20, 1 << 20, "outside the file"},
           {42, 1 << 20, "outside the file"},
           {8, 1, "encrypted"},
           {10, 12, "compression method 12"}}) {
    EXPECT_THAT(ReadAll("a.npz", WithZipField(TensorFixture("deflated.npz"), field, value)),
                ElementsAre(HasSubstr(message), "../a=float16[] 1.5"));
  }
}

TEST(Torch, ReadsViewsAndNestedNamesInEveryForm) {
  for (const char* name : {"views.pt", "views_protocol4.pt", "views_legacy.pt"}) {
    EXPECT_THAT(ReadAll("pytorch_model.bin", TensorFixture(name)),
                ElementsAre("model.t=float32[3,2] 0 3 1 4 2 5", "model.p=float32[2] 4 5", "7.0=int8[2,2] -3 -3 -3 -3",
                            "7.1.3=bfloat16[] 1.5", HasSubstr("complex=float32[1,2] 3 4 (complex")))
        << name;
  }
  EXPECT_THAT(ReadAll("a.pt", TensorFixture("single.pt")), ElementsAre("float32[2] 1 2"));
}

TEST(Torch, ReadsUntypedStoragesAndRefusesWhatItCannotReadRightly) {
  EXPECT_THAT(ReadAll("a.pt", TensorFixture("unusual.pt")),
              ElementsAre("u16=uint16[2] 258 57", "fp8=float8_e4m3fn[1] 1.125", "nd=uint8[2] 1 2", "nz=uint8[2] 1 2",
                          HasSubstr("outside its storage"), HasSubstr("outside its storage"),
                          HasSubstr("past the limit"), HasSubstr("overflows"), "negated=uint16[2] 65278 65479"));
}

// A file of the old format around the opcodes of one object.
std::string LegacyTorchBytes(const std::string& object) {
  return "\x80\x02\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19.N.N." + object + ".].";
}

TEST(Torch, NamesUnknownGlobalsAndRunsNothing) {
  EXPECT_THAT(ReadAll("a.pt", TensorFixture("unknown_global.pt")),
              ElementsAre("w=float32[1] 1 (objects read as data: argparse.Namespace)"));
  const std::string call = "cos\ngetcwd\n)R";
  EXPECT_THAT(ReadOne("a.pt", LegacyTorchBytes(call)), HasSubstr("never run: os.getcwd"));
  EXPECT_THAT(ReadOne("a.pt", LegacyTorchBytes(call + "0N")), HasSubstr("never run: os.getcwd"));
  EXPECT_THAT(ReadOne("a.pt", "\x80\x02" + call + "."), HasSubstr("global 'os.getcwd'"));
}

TEST(Torch, RefusesPicklesThatWouldNeverEnd) {
  EXPECT_THAT(ReadOne("a.pt", LegacyTorchBytes("]q\1h\1a")), HasSubstr("holds no tensors"));
  EXPECT_THAT(ReadOne("a.pt", LegacyTorchBytes(")" + std::string(100'000, '\x85'))), HasSubstr("nested more than 64"));
  std::string doubling = "NQ";
  for (int level = 0; level < 60; ++level) doubling += "q\1h\1\x86";
  EXPECT_THAT(ReadOne("a.pt", LegacyTorchBytes(doubling)), HasSubstr("past the limit"));
  EXPECT_THAT(ReadOne("a.pt", LegacyTorchBytes("h\7")), HasSubstr("never stored"));
}

}  // namespace
}  // namespace dumpdiff::testing
