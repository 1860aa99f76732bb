#include "pipeline/sources/files/survey.h"

#include <unordered_map>
#include <unordered_set>

namespace dumpdiff {
namespace {

std::vector<std::string_view> NamesIn(const Survey& survey) {
  std::vector<std::string_view> names;
  names.reserve(survey.tensors.size());
  for (const SurveyedTensor& tensor : survey.tensors) names.emplace_back(tensor.name);
  return names;
}

const SurveyedFile& FileOfTensor(const Survey& survey, uint32_t tensor) {
  return survey.files[survey.tensors[tensor].file];
}

void PairSingleTensorFiles(const Survey& golden, const Survey& tested, std::vector<Pairing>& pairs) {
  std::unordered_map<std::string_view, Pairing*> waiting;
  for (Pairing& pair : pairs) {
    if (pair.golden && pair.tested) continue;
    const SurveyedFile& file =
        pair.golden ? FileOfTensor(golden, *pair.golden) : FileOfTensor(tested, pair.tested.value_or(0));
    if (!file.HoldsOne()) continue;
    if (pair.golden) {
      waiting.emplace(file.stem, &pair);
    } else if (const auto partner = waiting.extract(file.stem)) {
      std::swap(partner.mapped()->tested, pair.tested);
    }
  }
}

class UnreadablePlaces {
 public:
  explicit UnreadablePlaces(const Survey& survey) {
    for (const SurveyedFile& file : survey.files) {
      if (!file.problem.empty()) stems_.insert(file.stem);
    }
  }

  bool MayHold(const Survey& other, uint32_t tensor) const {
    if (stems_.empty() || !FileOfTensor(other, tensor).problem.empty()) return false;
    const std::string_view name = other.tensors[tensor].name;
    for (size_t slash = name.find('/'); slash != std::string_view::npos; slash = name.find('/', slash + 1)) {
      if (stems_.contains(name.substr(0, slash))) return true;
    }
    return stems_.contains("");
  }

 private:
  std::unordered_set<std::string_view> stems_;
};

}  // namespace

std::vector<Pairing> PairSurveys(const Survey& golden, const Survey& tested) {
  std::vector<Pairing> pairs = PairByKey(NamesIn(golden), NamesIn(tested));
  PairSingleTensorFiles(golden, tested, pairs);
  const UnreadablePlaces in_golden(golden);
  const UnreadablePlaces in_tested(tested);
  std::erase_if(pairs, [&](const Pairing& pair) {
    if (pair.golden) return !pair.tested && in_tested.MayHold(golden, *pair.golden);
    return !pair.tested || in_golden.MayHold(tested, *pair.tested);
  });
  return pairs;
}

}  // namespace dumpdiff
