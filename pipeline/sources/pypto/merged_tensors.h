// The output tiles of each raw tensor, put together and compared with the tensor graph's golden.
//
// No buffer of the tensor's size is made. Each tile is compared with its part of the golden while it is in the cache,
// and the statistics are added up. If that part equals the tile's own golden, its statistics are already known. At the
// end, tiles that later ones hide in part, and tiles that were not compared ahead, are read again.
#pragma once

#include <map>
#include <memory>
#include <tuple>
#include <vector>

#include "pipeline/engine/source.h"
#include "pipeline/judge/latest_writes.h"
#include "pipeline/sources/pypto/tile_generations.h"

namespace dumpdiff {

struct MergedTensor {
  std::optional<int64_t> device;
  DumpHeader header;  // of the first tile; its loop values are those that all tiles share, or none
  Operand operand;
  bool loops_differ = false;
  bool is_running = false;  // whether tasks add to it or update it, rather than each writing its own tile
  const Golden* golden = nullptr;
  TileItems items;                  // in the order in which they were written
  std::vector<Piece> pieces;        // disjoint: what is visible of each tile
  std::vector<size_t> wrong_items;  // whose pieces are wrong, in order of time
  std::string name;
  int64_t uncovered = 0;  // elements in no tile
  std::optional<Obstacle> obstacle;
  std::shared_ptr<const PieceSum> sum;  // without an obstacle
  uint64_t bytes_read = 0;
  // These three are from its row.
  ValueState state = ValueState::kNotCompared;
  Symptom symptom = Symptom::kNone;
  float largest_error = 0;

  Shape RawShape() const { return InValues(*header.type, header.raw_shape); }
};

struct GatheredTensor;
class TileGathering;

class MergedTensors {
 public:
  MergedTensors(const RunInputs& inputs, const std::vector<TileRecord>& records, const FlowContext& context);
  ~MergedTensors();

  // These two are for each output tile whose elements could be read, on any thread.
  void LoadPartOfWhole(LoadedTile& tile) const;
  // `comparison` is with its own golden, or null. Returns the bytes read.
  uint64_t Offer(const LoadedTile& tile, const Comparison* comparison, const Row& row);
  // For each item, after those and on the same thread.
  void NoteComplete(size_t item);
  // For each item, in order.
  void Collect(size_t item);
  // By device, raw magic and first write. Tensors that one tile holds whole are left out, unless they are running.
  std::vector<MergedTensor> Finish();

  Pair PairOf(const MergedTensor& tensor) const;
  Ruling RulingFor(const std::string& name, const Golden& golden, const DumpHeader& header) const;
  Result<Tensor> LoadPiece(const Piece& piece) const;
  Result<TensorPair> LoadPiecePair(const MergedTensor& tensor, const Piece& piece);

 private:
  void SplitOffRunning(std::span<GatheredTensor* const> of_address,
                       std::vector<std::unique_ptr<GatheredTensor>>& running) const;
  std::vector<std::unique_ptr<GatheredTensor>> TakeTensors();
  // In which the golden has a place for the box.
  Result<Shape> ShapeOfGolden(const Golden& golden, const DumpHeader& header, const Box& box) const;
  Result<Tensor> PieceOfGolden(const Golden& golden, const DumpHeader& header, const Box& box) const;
  PieceSum ComparePiece(const TensorPair& pair, const Piece& piece, const DumpHeader& header, Ruling ruling) const;
  const Golden* GoldenOf(const MergedTensor& tensor, bool began_anew) const;
  void Conclude(GatheredTensor& gathered);
  void ComparePiecesLeft(GatheredTensor& gathered);

  const RunInputs& inputs_;
  const std::vector<TileRecord>& records_;
  const FlowContext& context_;
  std::unique_ptr<TileGathering> gathering_;
};

}  // namespace dumpdiff
