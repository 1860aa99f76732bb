// A source finds and pairs the tensors of one run, case or pair of folders. It makes pairs, and sees rows only after
// they are judged. Its steps are declared in the order in which the flow calls them; most are optional.
#pragma once

#include <any>
#include <map>
#include <memory>
#include <set>
#include <span>

#include "formats/io/input_file.h"
#include "pipeline/judge/judge.h"
#include "pipeline/model/dataflow.h"
#include "pipeline/model/findings.h"
#include "pipeline/model/keys.h"
#include "pipeline/model/nights.h"
#include "pipeline/model/row_sink.h"

namespace dumpdiff {

// What all sources of a job share.
struct FlowContext {
  const Judge& judge;
  StageClock& clock;
  IoPolicy io;
  std::vector<std::string> only;  // globs on row names; none selects every row
  std::string cause;              // if set, only its rows are shown

  bool SelectsAll() const { return only.empty() && cause.empty(); }
  bool Selects(const std::string& name) const;
};

struct Plan {
  size_t items = 0;
  uint64_t bytes_per_item = 0;  // a rough mean, for sizing batches
  bool holds_all_rows = false;  // because their verdicts come with the review
};

// From one share of the file's size to another.
struct FilePart {
  const Directory* directory;
  std::string_view name;
  double begin = 0;
  double end = 1;
};

// One unit of work on its way from its files to its rows.
struct Item {
  size_t number = 0;
  bool is_again = false;  // only its pairs are wanted
  std::any mapped;        // the source's own
  uint64_t bytes_read = 0;
  std::vector<Pair> pairs;                             // their labels move on into the rows
  std::vector<std::optional<Comparison>> comparisons;  // by pair
};

struct Absent {
  int64_t goldens = 0;        // that no item answers
  std::set<int64_t> devices;  // that should each answer them, whether or not they have an item
};

// What a source makes of its run as a whole.
struct Review {
  Absent absent;
  std::map<size_t, Obstacle> withdrawn;  // items whose sides turned out not to belong together
  std::vector<GrowthVerdict> growth;     // by item, if that is the rule
  Dataflow flow;
};

class Source {
 public:
  explicit Source(const std::string& name = ".") : findings{name, StableRunName(name)} {}
  virtual ~Source() = default;

  // Finds the inputs. Other sources are at work meanwhile.
  virtual Status List() { return {}; }
  // Puts the items in order, with those side by side that share goldens.
  virtual Plan Group() = 0;

  // The files that some adjacent items are likely to need, if that is known without reading any.
  virtual std::vector<FilePart> FilesOf(size_t /*begin*/, size_t /*end*/) const { return {}; }
  // Reads all files of an item, and does little else: where reading is slow, waiting threads call it ahead of time.
  virtual void Map(Item& /*item*/) {}
  // About how many bytes that is, or 0 if there is no telling.
  virtual uint64_t LikelyBytesOf(size_t /*item*/) const { return 0; }
  // Map for a few adjacent items that are likely small, which may each have a file open at once.
  virtual void MapTogether(std::span<Item> items) {
    for (Item& item : items) Map(item);
  }
  // These three follow it as one task, on many threads at once.
  virtual void DecodeAndPair(Item& item) = 0;
  virtual void AddExecTimes(Item& /*item*/) {}
  virtual void Compared(Item& /*item*/, const Rows& /*rows*/) {}

  // For each listed item, in order.
  virtual void Ordered(size_t /*item*/) {}
  // Returns how many further items it put together from the listed ones. They are paired and compared in order.
  virtual size_t Merge() { return 0; }
  // `held` has the rows that fail, are suspect or have outliers, and those of the further items.
  virtual Review Conclude(std::span<const HeldRow> /*held*/) { return {}; }
  // Adds to the causes what only the source knows, such as source lines.
  virtual void Describe(Tracing& /*tracing*/, std::span<const HeldRow> /*held*/) {}
  // The items that are likeliest to have left their values in a part of this one's tensor, or to be the values of its
  // indices. Nothing if the source's tensors have no bearing on each other.
  virtual std::optional<std::vector<size_t>> KinOf(size_t /*item*/) const { return std::nullopt; }
  // A pair of an item again, if it has two sides: the one of that name, or else the first.
  std::optional<Pair> PairAgain(size_t number, const std::string* name = nullptr);
  // The tensors of a row again, for the pictures on the page.
  virtual std::optional<TensorPair> Reload(const Row& row);

  Findings findings;
  Sighting sighting;                 // complete after Group
  std::vector<Pair> troubles;        // further rows, about the run as a whole
  std::vector<std::string> aliases;  // what else a waiver may call the run
  const RunHistory* history = nullptr;
  std::function<void(Source&)> before_listing;  // what its job has to do when its turn comes
  Listings listings;                            // that the job made then, and that List need not make again
  const FlowContext* context = nullptr;         // set before List
};

// The items up to `reach` before and after one, nearest first.
std::vector<size_t> NeighboursOf(size_t item, size_t reach, size_t items);

using Sources = std::vector<std::unique_ptr<Source>>;

// A run with nothing to compare, and only one row that says why. The second takes the place of `original`.
std::unique_ptr<Source> MakeOneRowSource(const std::string& name, Obstacle obstacle);
std::unique_ptr<Source> MakeOneRowSource(const Source& original, Obstacle obstacle);
// A run without rows, which only hands its history on.
std::unique_ptr<Source> MakeEmptySource(const std::string& name);

}  // namespace dumpdiff
