#include "pipeline/judge/rulebook.h"

#include "diffing.h"

namespace dumpdiff::testing {
namespace {

Result<std::shared_ptr<const Rulebook>> RulesOf(std::string_view text, const RuleChoice& base = {"allclose"}) {
  return ParseRules(text, "r.toml", base, std::chrono::year(2030) / 6 / 15);
}

struct NamedSubject {
  std::string_view name;
  Subject subject;
};

Ruling RulingOf(std::string_view text, const NamedSubject& tensor, const RuleChoice& base = {"allclose"}) {
  const auto rules = RulesOf(text, base).value();
  return rules->RulingFor(tensor.name, tensor.subject, ElementType::kFloat32, ElementType::kFloat16, base);
}

bool IsWaived(std::string_view text) {
  const auto rules = RulesOf(text).value();
  const Ruling ruling = rules->RulingFor("a", {}, ElementType::kFloat32, ElementType::kFloat32, {"allclose"});
  return !rules->ChooseWaiver(ruling.waivers, "")->expired;
}

TEST(RulesFile, TheFirstEntryThatMatchesInFullDecides) {
  constexpr std::string_view kRules = R"([[rule]]
name = ["a", "b*"]
dtype = "FP32"
[[rule]]
id = "symbol"
name = "b*"
symbol = "out"
[[rule]]
id = "kernel"
kernel = [7, "18446744073709551615"]
[[rule]]
opcode = "MAT*"
dtype = "float16"
ulp = 3
)";
  EXPECT_EQ(RulingOf(kRules, {"b1"}).entry, "");
  EXPECT_EQ(RulingOf(kRules, {"b1", {"out", {}, 7}}).entry, "symbol");
  EXPECT_EQ(RulingOf(kRules, {"c", {"out", {}, UINT64_MAX}}).entry, "kernel");
  const Ruling ruling = RulingOf(kRules, {"c", {"", {"COPY_OUT", "MATMUL"}}});
  EXPECT_EQ(fmt::format("{} {} {}", ruling.entry, ruling.rule.name, ruling.rule.test.atol), "r.toml:11 ulp 3");
}

TEST(RulesFile, FlagsFillInOnlyForTheirOwnRule) {
  const RuleChoice flags{"allclose", 0.5, 0.25};
  const Rule kept =
      RulingOf("\xEF\xBB\xBF[[rule]]\r\n\r\natol = 1e0 # wide\r\nequal_nan = true\r\n", {"a"}, flags).rule;
  EXPECT_EQ(std::tuple(kept.test.rtol, kept.test.atol, kept.match.nans), std::tuple(0.5, 1.0, true));
  EXPECT_EQ(RulingOf("[[rule]]\nrule = 'cann'", {"a"}, flags).rule.test.rtol, 0x1p-9);
}

TEST(RulesFile, AWaiverHoldsThroughItsLastDay) {
  EXPECT_EQ(IsWaived("[[waiver]]\nname='a'\nreason='why'\nexpires=2030-06-15"), true);
  EXPECT_EQ(IsWaived("[[waiver]]\nname='a'\nreason='why'\nexpires='2030-06-14'"), false);
}

TEST(RulesFile, AMistakeIsRefusedWithItsLine) {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"[[rule]]\nrtol = 0,5", "line 2: "},
           {"[[rule]]\n\nrtoll = 1", "line 3: unknown key 'rtoll'"},
           {"[[rule]]\natol = -1", "line 2: atol takes"},
           {"[[rule]]\natol = nan", "line 2: atol takes"},
           {"[[rule]]\natol = true", "line 2: atol takes"},
           {"[[rule]]\nrule = 'close'", "line 2: there is no rule named 'close'"},
           {"[[rule]]\nrule = 'exact'\natol = 1", "line 2: the rule 'exact' takes no rtol or atol"},
           {"[[rule]]\ndtype = 'float17'", "line 2: there is no type"},
           {"[[rule]]\nname = []", "line 2: the list name is empty"},
           {"[[rule]]\nkernel = 'abc'", "line 2: kernel takes"},
           {"\n[[rules]]\natol = 1", "line 2: 'rules' is neither"},
           {"[[waiver]]\nname = 'a'\nreason = 'why'", "line 1: the waiver lacks 'expires'"},
           {"[[waiver]]\nreason = 'why'\nexpires = 2031-01-01", "line 1: the waiver names no tensor"},
           {"[[waiver]]\nname = 'a'\nreason = 'why'\nexpires = '2031-02-30'", "line 4: expires takes a date"},
           {"\n" + std::string(kMaxRulesLineBytes + 1, 'a'), "line 2: it is longer"}}) {
    const auto rules = RulesOf(text);
    ASSERT_FALSE(rules) << text;
    EXPECT_THAT(rules.error().message, HasSubstr("r.toml: " + message));
  }
}

TEST(RulesFile, AWaivedFailureStaysVisibleAndAnExpiredWaiverFailsTheRun) {
  const TempDir dir;
  WriteScalars(dir / "g", {{"loose", 1}, {"known", 1}, {"absent", 1}});
  WriteScalars(dir / "t", {{"loose", 1.25}, {"known", 5}});
  const std::string rules =
      "[[rule]]\nname='loose'\natol=0.5\n[[rule]]\nname='typo'\n[[waiver]]\nname=['known','absent']\nreason='driver "
      "bug'\nexpires=";
  Invocation run = Diff(dir, {"--rules", dir.Write("r.toml", rules + "2999-01-01")});
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.Count("waived"), 2);
  EXPECT_EQ(run.Results().Only("verdict", "PASS")["rule_entry"], "r.toml:1");
  EXPECT_EQ(run.Results().Only("name", "known")["waived"], "driver bug");
  EXPECT_THAT(run.err, HasSubstr("r.toml:4: the rule entry matched nothing"));
  run = Diff(dir, {"--rules", dir.Write("r.toml", rules + "2001-01-01")});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.Results().Only("name", "known")["reason"], HasSubstr("its waiver (r.toml:6) expired on 2001-01-01"));
}

TEST(RulesFile, ReachesTheTilesAndMergedTensorsOfVerify) {
  const TempDir dir;
  Dumpdiff(dir, {"demo", "run", "--size", "tiny"});
  dir.Write("r.toml",
            "[[rule]]\nid='outputs'\nopcode='COPY_OUT'\n[[waiver]]\nname='*'\nreason='all'\nexpires=2999-01-01");
  const Invocation run = Dumpdiff(dir, {"verify", "run", "--rules", "r.toml"});
  EXPECT_EQ(run.status, 0);
  EXPECT_GT(run.Count("waived"), 0);
  EXPECT_EQ(run.Results().Where("operand", "output0").at(0).at("rule_entry"), "outputs");
}

}  // namespace
}  // namespace dumpdiff::testing
