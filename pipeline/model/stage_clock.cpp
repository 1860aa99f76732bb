#include "pipeline/model/stage_clock.h"

#include <utility>

namespace dumpdiff {
namespace {

thread_local StageClock::Scope* innermost_scope = nullptr;

}  // namespace

const StageClock::Scope* StageClock::Scope::Innermost() { return innermost_scope; }

std::optional<StageClock::Scope> StageClock::Scope::ParallelPartOf(const Scope* whole) {
  if (whole == nullptr) return std::nullopt;
  return std::optional<Scope>(std::in_place, whole->clock_, kStages[static_cast<size_t>(whole->stage_)].parallel_part);
}

void StageClock::Scope::Begin() {
  outer_ = std::exchange(innermost_scope, this);
  start_ = std::chrono::steady_clock::now();
}

void StageClock::Scope::End() {
  innermost_scope = outer_;
  const std::chrono::nanoseconds spent = std::chrono::steady_clock::now() - start_;
  clock_.nanoseconds_[static_cast<size_t>(stage_)] += (spent - inner_).count();
  if (outer_ != nullptr) outer_->inner_ += spent;
}

double StageClock::Seconds(Stage stage) const {
  return static_cast<double>(nanoseconds_[static_cast<size_t>(stage)]) / 1e9;
}

}  // namespace dumpdiff
