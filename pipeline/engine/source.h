// A source finds and pairs the tensors of one run, case or pair of folders. Every command is some sources on one
// engine.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "pipeline/engine/judge.h"
#include "pipeline/engine/row.h"
#include "pipeline/engine/run_summary.h"

namespace dumpdiff {

struct Plan {
  size_t items = 0;
  uint64_t bytes_per_item = 0;  // a rough mean, for sizing batches
};

struct TensorPair {
  Tensor golden;
  Tensor tested;
};

// A run's name without the parts that change every night: folders named output_<time>_<pid>_<host>.
std::string StableRunName(std::string_view run);

// The engine calls Prepare, then Compare and Collect for each item, then Finish, and then destroys the source.
class Source {
 public:
  virtual ~Source() = default;

  // The `run` column.
  virtual std::string Name() const = 0;
  // What the keys of its rows begin with. It is the same every night.
  std::string Identity() const { return identity_ ? *identity_ : StableRunName(Name()); }
  // For a job in which two sources would have the same.
  void SetIdentity(std::string identity) { identity_ = std::move(identity); }

  // Lists the items. Other sources are at work meanwhile. It may note inputs and warnings in `summary`.
  virtual Result<Plan> Prepare(const Judge& judge, RunSummary& summary) = 0;

  // Appends the rows of one item and returns the bytes read. Called on many threads at once.
  virtual uint64_t Compare(size_t item, const Judge& judge, std::vector<Row>& rows) = 0;

  // Called in item order, one at a time.
  virtual void Collect(size_t /*item*/) {}

  // `held` has the rows that fail, are suspect or have outliers, in item order. The source may complete them and
  // append more; they are written after its other rows. If it traces them, it lists their causes in `summary`.
  virtual void Finish(const Judge& /*judge*/, std::vector<Row>& /*held*/, RunSummary& /*summary*/) {}

  // After Finish: the two tensors of one of its rows again, for the pictures on the page. Nothing if there are none.
  virtual std::optional<TensorPair> Reload(const Row& /*row*/, const Judge& /*judge*/) { return std::nullopt; }

 private:
  std::optional<std::string> identity_;
};

// A run that comes to one SKIP or ERROR row.
std::unique_ptr<Source> MakeOneRowSource(std::string name, Verdict verdict, std::string reason);

}  // namespace dumpdiff
