#include "tests/support/power_cut.hpp"

#include <rocksdb/env.h>

#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>

namespace drover::test {

using rocksdb::Status;

class PowerCut::Layer final : public rocksdb::EnvWrapper {
 public:
  explicit Layer(uint32_t writes) : EnvWrapper(Env::Default()), writes_left_(writes) {}

  [[nodiscard]] const char* Name() const override { return "PowerCut"; }
  [[nodiscard]] bool is_off() const { return writes_left_ < 0; }

  Status NewWritableFile(const std::string& path, std::unique_ptr<rocksdb::WritableFile>* result,
                         const rocksdb::EnvOptions& options) override {
    return if_powered([&] {
      std::unique_ptr<rocksdb::WritableFile> real;
      const Status status = target()->NewWritableFile(path, &real, options);
      if (status.ok()) {
        synced_bytes_[path] = 0;
        *result = std::make_unique<File>(*this, path, std::move(real));
      }
      return status;
    });
  }

  Status RenameFile(const std::string& from, const std::string& to) override {
    return if_powered([&] {
      if (const auto moved = synced_bytes_.extract(from)) {
        synced_bytes_[to] = moved.mapped();
      }
      return target()->RenameFile(from, to);
    });
  }

  Status DeleteFile(const std::string& path) override {
    return if_powered([&] {
      synced_bytes_.erase(path);
      return target()->DeleteFile(path);
    });
  }

  void drop_unsynced(double surviving_share) {
    for (const auto& [path, synced] : synced_bytes_) {
      const auto unsynced = static_cast<double>(std::filesystem::file_size(path) - synced);
      std::filesystem::resize_file(path,
                                   synced + static_cast<uint64_t>(unsynced * surviving_share));
    }
  }

 private:
  class File final : public rocksdb::WritableFile {
   public:
    File(Layer& layer, std::string path, std::unique_ptr<WritableFile> real)
        : layer_(&layer), path_(std::move(path)), real_(std::move(real)) {}

    using WritableFile::Append;
    /// The power fails between a write and its sync, where there is most to lose.
    Status Append(const rocksdb::Slice& data) override {
      return layer_->if_powered([&] {
        --layer_->writes_left_;
        return real_->Append(data);
      });
    }
    Status Sync() override {
      return layer_->if_powered([&] {
        layer_->synced_bytes_[path_] = real_->GetFileSize();
        return Status::OK();
      });
    }
    Status Flush() override { return real_->Flush(); }
    Status Close() override { return real_->Close(); }
    uint64_t GetFileSize() override { return real_->GetFileSize(); }

   private:
    Layer* layer_;
    std::string path_;
    std::unique_ptr<WritableFile> real_;
  };

  template <class Operation>
  Status if_powered(Operation operation) {
    const std::scoped_lock lock(mutex_);
    return is_off() ? Status::IOError("the power is off") : operation();
  }

  std::mutex mutex_;
  std::atomic<int64_t> writes_left_;
  std::map<std::string, uint64_t> synced_bytes_;
};

PowerCut::PowerCut(uint32_t writes_before_cut)
    : layer_(std::make_unique<Layer>(writes_before_cut)) {}
PowerCut::~PowerCut() = default;

rocksdb::Env* PowerCut::env() { return layer_.get(); }
bool PowerCut::has_happened() const { return layer_->is_off(); }
void PowerCut::drop_unsynced(double surviving_share) { layer_->drop_unsynced(surviving_share); }

}  // namespace drover::test
