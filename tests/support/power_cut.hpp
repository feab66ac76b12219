#pragma once

#include <cstdint>
#include <memory>

namespace rocksdb {
class Env;
}

namespace drover::test {

/// A file layer for RocksDB whose power fails at a chosen write. From then on nothing reaches the
/// disk.
class PowerCut {
 public:
  explicit PowerCut(uint32_t writes_before_cut);
  ~PowerCut();

  rocksdb::Env* env();
  [[nodiscard]] bool has_happened() const;

  /// Cuts each file back to what was synced, plus this share of the rest, as a torn write would.
  void drop_unsynced(double surviving_share);

 private:
  class Layer;
  std::unique_ptr<Layer> layer_;
};

}  // namespace drover::test
