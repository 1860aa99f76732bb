#include "pipeline/sources/pypto/merged_tensors.h"

#include <algorithm>
#include <unordered_set>

#include "formats/core/made_by.h"
#include "formats/io/mapped_file.h"
#include "pipeline/judge/piece_sum.h"
#include "pipeline/model/parallel_parts.h"
#include "pipeline/sources/pypto/tile_gathering.h"

namespace dumpdiff {

namespace {

std::string MergedName(int32_t raw_magic) { return "raw_" + std::to_string(raw_magic); }

Subject SubjectOfWhole(const Golden& golden, const DumpHeader& header) {
  return {golden.symbol, {golden.opcode}, header.func_hash};
}

// The box of the raw tensor that the golden has values for: in a loop's last turn, only its start.
std::optional<Box> JudgedBoxOf(const Golden* golden, const DumpHeader& header) {
  if (golden == nullptr || golden->type == nullptr || !golden->type->element || golden->IsEmpty()) return std::nullopt;
  if (!CheckedElementCount(golden->ValidShape())) return std::nullopt;
  const Box raw = Box::Whole(InValues(*header.type, header.raw_shape));
  const Box valid = Box::Whole(InValues(*golden->type, golden->ValidShape()));
  if (valid.extent.size() == raw.extent.size()) return Contains(raw, valid) ? std::optional(valid) : std::nullopt;
  const bool is_reshaped_in_place = !golden->IsInWholeFile() && ElementCount(valid.extent) == ElementCount(raw.extent);
  return is_reshaped_in_place ? std::optional(raw) : std::nullopt;
}

// Gives the header the earliest time of the tiles, and their loop values if they all agree.
void NoteWhatTilesShare(const std::vector<TileRecord>& records, MergedTensor& tensor) {
  DumpHeader& shared = tensor.header;
  shared.loops = records[tensor.items.front()].output->loops;
  shared.time_stamp = UINT64_MAX;
  for (const size_t item : tensor.items) {
    tensor.loops_differ |= shared.loops != records[item].output->loops;
    shared.time_stamp = std::min(shared.time_stamp, records[item].time_stamp);
  }
  if (tensor.loops_differ) shared.loops.clear();
}

Obstacle WhyNotJudged(const MergedTensor& tensor, const std::vector<TileRecord>& records) {
  using enum ObstacleKind;
  const Golden* golden = tensor.golden;
  if (golden == nullptr) {
    // The compiler's own tensors are not in the tensor graph.
    const auto is_judged = [&](const Piece& piece) { return records[piece.item].state > ValueState::kNotCompared; };
    return {kNoWholeGolden, fmt::format("the tensor graph has no row for raw tensor {}", tensor.header.raw_magic),
            std::ranges::all_of(tensor.pieces, is_judged)};
  }
  if (golden->type == nullptr)
    return {kDamaged,
            fmt::format("golden {}: row {} of the index gives an unknown type", golden->file, golden->number)};
  if (!golden->type->element) return {kUnsupportedType, AmbiguousTypeReason(*golden->type)};
  return {kShapesDiffer, fmt::format("the raw tensor is {} and its golden {}", ShapeText(tensor.header.raw_shape),
                                     ShapeText(golden->ValidShape()))};
}

}  // namespace

MergedTensors::MergedTensors(const RunInputs& inputs, const std::vector<TileRecord>& records,
                             const FlowContext& context)
    : inputs_(inputs),
      records_(records),
      context_(context),
      gathering_(std::make_unique<TileGathering>(inputs.listing, records, context.judge.MostOffenders())) {}

MergedTensors::~MergedTensors() = default;

Result<Shape> MergedTensors::ShapeOfGolden(const Golden& golden, const DumpHeader& header, const Box& box) const {
  const Shape stored = golden.FileShape();
  if (!CheckedStoredCount(*golden.type, stored))
    return Fail("{}: impossible shape {}", inputs_.catalog->PathOf(golden), ShapeText(stored));
  Shape shape = stored.size() == header.raw_shape.size() ? InValues(*golden.type, stored)
                                                         : InValues(*header.type, header.raw_shape);
  if (!Contains(Box::Whole(shape), box) || ElementCount(shape) != ElementCount(InValues(*golden.type, stored)))
    return Fail("{}: its valid shape does not fit {}", inputs_.catalog->PathOf(golden), ShapeText(shape));
  return shape;
}

Result<Tensor> MergedTensors::PieceOfGolden(const Golden& golden, const DumpHeader& header, const Box& box) const {
  const Result<Shape> shape = ShapeOfGolden(golden, header, box);
  return shape ? inputs_.catalog->OpenBox(golden, *shape, box, context_.io) : Forward(shape);
}

Ruling MergedTensors::RulingFor(const std::string& name, const Golden& golden, const DumpHeader& header) const {
  return context_.judge.RulingFor({.labels = {.name = name}, .subject = SubjectOfWhole(golden, header)},
                                  *golden.type->element, *header.type->element);
}

PieceSum MergedTensors::ComparePiece(const TensorPair& pair, const Piece& piece, const DumpHeader& header,
                                     Ruling ruling) const {
  const Decision decision =
      context_.judge.Compare(pair.golden, pair.tested, std::move(ruling), {UnknownInheritedError});
  return SumOfPiece(piece, records_[piece.item].box.offset, InValues(*header.type, header.raw_shape),
                    decision.comparison->statistics, decision.judgement);
}

void MergedTensors::LoadPartOfWhole(LoadedTile& tile) const {
  const DumpHeader& header = tile.dump->header;
  const Golden* own = tile.match.golden;
  if (own == nullptr || own->IsRunning() || inputs_.matcher->Lookup().IsOverwrittenLater(*own)) return;
  if (header.shape == header.raw_shape || tile.box.Empty()) return;
  const Golden* whole = inputs_.catalog->WholeTensor(header.raw_magic);
  const std::optional<Box> judged = JudgedBoxOf(whole, header);
  if (!judged || !Contains(*judged, tile.box)) return;
  const Result<Shape> shape = ShapeOfGolden(*whole, header, tile.box);
  if (!shape) return;
  if (!GoldenCatalog::IsOpenedWhole(*whole, *shape, tile.box))
    tile.goldens_agree =
        tile.golden && inputs_.catalog->BoxHolds(*whole, *shape, tile.box, tile.golden->view, context_.io);
  if (tile.goldens_agree.value_or(false)) {
    tile.of_whole = tile.golden;
  } else if (Result<Tensor> golden = inputs_.catalog->OpenBox(*whole, *shape, tile.box, context_.io)) {
    tile.of_whole = std::move(*golden);
    // The comparison's prefetches would pass over pages that are not mapped yet.
    constexpr size_t kMappedByAFault = size_t{64} << 10;
    if (!tile.goldens_agree.has_value()) FaultIn(tile.of_whole->view.Span(), kMappedByAFault);
  }
}

uint64_t MergedTensors::Offer(const LoadedTile& tile, const Comparison* comparison, const Row& row) {
  const StageClock::Scope merging(context_.clock, Stage::kMerge);
  const DumpHeader& header = tile.dump->header;
  if (!tile.of_whole) {
    gathering_->Offer(row.item, header, nullptr);
    return 0;
  }
  const Golden* whole = inputs_.catalog->WholeTensor(header.raw_magic);
  const Piece piece{row.item, tile.box};
  const Shape raw_shape = InValues(*header.type, header.raw_shape);
  Ruling ruling = RulingFor(MergedName(header.raw_magic), *whole, header);
  const bool same_rule = comparison != nullptr && comparison->ruling.rule.test == ruling.rule.test &&
                         comparison->ruling.rule.match == ruling.rule.match;
  const auto sum = [&] {
    return same_rule && tile.goldens_agree.value_or(comparison->twin_is_identical)
               ? SumOfPiece(piece, tile.box.offset, raw_shape, comparison->statistics, row)
               : ComparePiece({*tile.of_whole, *tile.tested}, piece, header, std::move(ruling));
  };
  gathering_->Offer(row.item, header, std::make_unique<PieceSum>(MadeBy{sum}));
  return tile.of_whole->view.Count() * BytesOf(tile.of_whole->view.type);
}

void MergedTensors::NoteComplete(size_t item) {
  const StageClock::Scope merging(context_.clock, Stage::kMerge);
  gathering_->NoteComplete(item);
}

void MergedTensors::Collect(size_t item) { gathering_->Collect(item); }

Result<Tensor> MergedTensors::LoadPiece(const Piece& piece) const {
  const LoadedTile tile = LoadDump(inputs_, piece.item, context_.io);
  if (!tile.tested) return Fail("{}", tile.obstacle->Reason());
  if (tile.box != records_[piece.item].box)
    return Fail("{} changed while it was read", inputs_.listing[piece.item].name);
  return tile.tested->Slice(RelativeTo(tile.box.offset, piece.box));
}

Result<TensorPair> MergedTensors::LoadPiecePair(const MergedTensor& tensor, const Piece& piece) {
  Result<Tensor> golden = PieceOfGolden(*tensor.golden, tensor.header, piece.box);
  if (!golden) return Forward(golden);
  Result<Tensor> tested = LoadPiece(piece);
  if (!tested) return Forward(tested);
  return TensorPair{std::move(*golden), std::move(*tested)};
}

void MergedTensors::ComparePiecesLeft(GatheredTensor& gathered) {
  constexpr size_t kPiecesAtOnce = 1024;
  MergedTensor& tensor = gathered.tensor;
  const Ruling ruling = RulingFor(tensor.name, *tensor.golden, tensor.header);
  const size_t still_whole = std::count_if(tensor.pieces.begin(), tensor.pieces.end(), [&](const Piece& piece) {
    return std::ranges::binary_search(gathered.compared_ahead, piece.item) && piece.box == records_[piece.item].box;
  });
  const bool same_golden_and_rule = tensor.golden == inputs_.catalog->WholeTensor(tensor.header.raw_magic) &&
                                    tensor.name == MergedName(tensor.header.raw_magic);
  if (!same_golden_and_rule || still_whole != gathered.compared_ahead.size()) {
    gathered.compared_ahead.clear();
    gathered.sum = {};
  }
  std::vector<const Piece*> left;
  for (const Piece& piece : tensor.pieces) {
    if (std::ranges::binary_search(gathered.compared_ahead, piece.item)) continue;
    left.push_back(&piece);
    tensor.bytes_read += ElementCount(piece.box.extent) * tensor.golden->type->StoredBytes();
  }
  for (size_t first = 0; first < left.size(); first += kPiecesAtOnce) {
    std::vector<PieceSum> sums(std::min(kPiecesAtOnce, left.size() - first));
    ForEachInParallel(sums.size(), 1, [&](size_t i) {
      const Result<TensorPair> pair = LoadPiecePair(tensor, *left[first + i]);
      sums[i] =
          pair ? ComparePiece(*pair, *left[first + i], tensor.header, ruling) : PieceSum{.error = pair.error().message};
    });
    for (const PieceSum& sum : sums) AddToSum(sum, context_.judge.MostOffenders(), gathered.sum);
  }
}

// A merged tensor's golden is that of the iteration which wrote its last tile. Later ones may be of another address.
const Golden* MergedTensors::GoldenOf(const MergedTensor& tensor, bool began_anew) const {
  if (!inputs_.catalog) return nullptr;
  const GoldenCatalog& catalog = *inputs_.catalog;
  const int32_t raw_magic = tensor.header.raw_magic;
  const TileRecord& last = records_[tensor.items.back()];
  const Golden* golden = nullptr;
  if (last.golden != nullptr && !catalog.LoopSets()[last.golden->loops].empty()) {
    golden = catalog.WholeTensor(raw_magic, catalog.LoopSets()[last.golden->loops]);
  }
  if (golden == nullptr) golden = catalog.WholeTensor(raw_magic, last.output->loops);
  return golden == nullptr && tensor.loops_differ && !began_anew ? catalog.WholeTensor(raw_magic) : golden;
}

void MergedTensors::Conclude(GatheredTensor& gathered) {
  const StageClock::Scope merging(context_.clock, Stage::kMerge);
  MergedTensor& tensor = gathered.tensor;
  const auto earlier = [&](size_t a, size_t b) { return records_[a].time_stamp < records_[b].time_stamp; };
  const bool began_anew = !tensor.is_running && DropEarlierIterations(records_, tensor.items);
  tensor.golden = GoldenOf(tensor, began_anew);
  // A running tile shows all that was added before it was dumped.
  if (tensor.is_running) std::stable_sort(tensor.items.begin(), tensor.items.end(), earlier);
  LatestWrites writes;
  const std::optional<Box> judged = JudgedBoxOf(tensor.golden, tensor.header);
  for (const size_t item : tensor.items) {
    writes.Write(item, judged && !Contains(*judged, records_[item].box) ? Intersection(*judged, records_[item].box)
                                                                        : records_[item].box);
  }
  tensor.pieces = writes.TakePieces();
  tensor.uncovered = ElementCount(judged ? judged->extent : tensor.RawShape());
  for (const Piece& piece : tensor.pieces) tensor.uncovered -= ElementCount(piece.box.extent);

  if (!judged) {
    tensor.obstacle = WhyNotJudged(tensor, records_);
  } else if (tensor.pieces.empty()) {
    tensor.obstacle = {ObstacleKind::kEmptyValidShape, "no tile has elements"};
  } else if (const Result<Tensor> golden = gathered.compared_ahead.empty()
                                               ? PieceOfGolden(*tensor.golden, tensor.header, tensor.pieces.front().box)
                                               : Tensor();
             !golden) {
    tensor.obstacle = golden.error().not_found
                          ? Obstacle{ObstacleKind::kGoldenFileNotFound, inputs_.catalog->PathOf(*tensor.golden)}
                          : Obstacle{ObstacleKind::kDamaged, "golden " + golden.error().message};
  }
  if (tensor.obstacle) return;
  ComparePiecesLeft(gathered);
  PieceSum& sum = gathered.sum;
  sum.golden_type = *tensor.golden->type->element;
  sum.tested_type = *tensor.header.type->element;
  if (!sum.error.empty()) sum.wrong_pieces.clear();
  std::stable_sort(sum.wrong_pieces.begin(), sum.wrong_pieces.end(),
                   [&](const auto& a, const auto& b) { return earlier(a.item, b.item); });
  for (const PieceSum::WrongPiece& piece : sum.wrong_pieces) tensor.wrong_items.push_back(piece.item);
  tensor.sum = std::make_shared<PieceSum>(std::move(sum));
}

Pair MergedTensors::PairOf(const MergedTensor& tensor) const {
  // The first tile of a sum is often the zeros that begin it, from another kernel than the one that adds.
  const bool blames_addend = tensor.is_running && !tensor.wrong_items.empty();
  return {.labels = {.device = tensor.device,
                     .name = tensor.name,
                     .kind = RowKind::kMerged,
                     .hidden = !inputs_.catalog,
                     .kernel = Kernel{blames_addend ? records_[tensor.wrong_items.front()].func_hash
                                                    : tensor.header.func_hash},
                     .key = fmt::format("{}|{}", DeviceText(tensor.device), tensor.name)},
          .golden = tl::unexpected(tensor.obstacle.value_or(Obstacle())),
          .sum = tensor.sum,
          .subject = tensor.sum ? SubjectOfWhole(*tensor.golden, tensor.header) : Subject(),
          .dtype = tensor.header.type->Label(),
          .shape = tensor.RawShape(),
          .uncovered = tensor.uncovered};
}

// Root functions that add to one tensor each have their own raw magic for it.
void MergedTensors::SplitOffRunning(std::span<GatheredTensor* const> of_address,
                                    std::vector<std::unique_ptr<GatheredTensor>>& running) const {
  TileItems all;
  std::map<int32_t, const MergedTensor*> by_magic;
  for (const GatheredTensor* each : of_address) {
    all.insert(all.end(), each->tensor.items.begin(), each->tensor.items.end());
    by_magic[each->tensor.header.raw_magic] = &each->tensor;
  }
  SortAsWritten(records_, all);
  std::unordered_set<size_t> taken;
  for (TileItems& items : RunningGenerations(records_, all)) {
    const auto is_running = [&](size_t item) { return records_[item].IsRunning(); };
    const MergedTensor& named = *by_magic[records_[*std::find_if(items.rbegin(), items.rend(), is_running)].raw_magic];
    std::erase_if(items,
                  [&](size_t item) { return !is_running(item) && records_[item].raw_magic != named.header.raw_magic; });
    taken.insert(items.begin(), items.end());
    running.push_back(std::make_unique<GatheredTensor>(
        GatheredTensor{{named.device, named.header, named.operand, false, true, nullptr, std::move(items)}}));
  }
  for (GatheredTensor* each : of_address) {
    std::erase_if(each->tensor.items, [&](size_t item) { return taken.contains(item); });
    each->tensor.is_running = false;
  }
}

std::vector<std::unique_ptr<GatheredTensor>> MergedTensors::TakeTensors() {
  std::vector<std::unique_ptr<GatheredTensor>> tensors;
  GatheredTensors by_identity = gathering_->Take();
  const auto memory_of = [](const TensorIdentity& identity) {
    const auto& [device, address, type, shape, raw_magic] = identity;
    return std::tie(device, address, type, shape);
  };
  for (auto begin = by_identity.begin(), end = begin; begin != by_identity.end(); begin = end) {
    std::vector<GatheredTensor*> of_address;
    for (; end != by_identity.end() && memory_of(end->first) == memory_of(begin->first); ++end) {
      of_address.push_back(end->second.get());
    }
    if (std::ranges::any_of(of_address, [](const GatheredTensor* each) { return each->tensor.is_running; })) {
      SplitOffRunning(of_address, tensors);
    }
  }
  for (auto& [identity, gathered] : by_identity) {
    if (gathered->tensor.items.empty() || !gathered->offsets_differ || gathered->has_whole_tile) continue;
    tensors.push_back(std::move(gathered));
  }
  ForEachInParallel(tensors.size(), 1, [&](size_t i) {
    SortAsWritten(records_, tensors[i]->tensor.items);
    NoteWhatTilesShare(records_, tensors[i]->tensor);
  });
  return tensors;
}

std::vector<MergedTensor> MergedTensors::Finish() {
  std::vector<std::unique_ptr<GatheredTensor>> kept = TakeTensors();
  const auto raw_tensor = [](const std::unique_ptr<GatheredTensor>& each) {
    return std::tie(each->tensor.device, each->tensor.header.raw_magic);
  };
  std::stable_sort(kept.begin(), kept.end(), [&](const auto& a, const auto& b) {
    return std::pair(raw_tensor(a), a->tensor.header.time_stamp) <
           std::pair(raw_tensor(b), b->tensor.header.time_stamp);
  });
  for (size_t i = 0, repeat = 1; i < kept.size(); ++i) {
    repeat = i > 0 && raw_tensor(kept[i]) == raw_tensor(kept[i - 1]) ? repeat + 1 : 1;
    MergedTensor& tensor = kept[i]->tensor;
    tensor.name = MergedName(tensor.header.raw_magic) + (repeat > 1 ? fmt::format("~{}", repeat) : "");
  }
  std::vector<MergedTensor> tensors(kept.size());
  ForEachInParallel(kept.size(), 1, [&](size_t i) {
    Conclude(*kept[i]);
    tensors[i] = std::move(kept[i]->tensor);
    kept[i].reset();
  });
  return tensors;
}

}  // namespace dumpdiff
