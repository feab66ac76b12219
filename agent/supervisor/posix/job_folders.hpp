#pragma once

#include <utility>

#include "agent/slot/assignment.hpp"
#include "os/accounts.hpp"
#include "os/files.hpp"

namespace drover {

/// Makes the folders that a job's owner has on the node: the attempt's scratch folder, and the
/// owner's folder under `kept/`.
class JobFolders {
 public:
  /// `owner` is null if the job belongs to the supervisor's own user. It and `assignment` must
  /// outlive this object.
  JobFolders(Assignment& assignment, os::Path slot, const os::Identity* owner)
      : assignment_(&assignment), slot_(std::move(slot)), owner_(owner) {}

  /// Makes the scratch folder. For a job on several nodes, this changes its name in the record.
  [[nodiscard]] Result<> make_scratch() const;
  /// Keeps the scratch folder for the slot's next job if this job left it empty. Returns whether it
  /// did so.
  [[nodiscard]] bool set_scratch_aside() const;
  /// Makes a file in the scratch folder that belongs to the job's owner.
  [[nodiscard]] Result<> write_scratch_file(const std::string& name, std::string_view text) const;

  [[nodiscard]] Result<> make_kept_folder() const;
  void hide_retired_files() const;

 private:
  [[nodiscard]] os::Path kept() const {
    return kept_folder(assignment_->context, assignment_->record);
  }
  /// Whether the folder is empty, and has the owner and the mode that a new one would have.
  [[nodiscard]] bool is_fresh(const os::Path& folder) const;
  [[nodiscard]] Result<> make_owned_folder(const os::Path& folder) const;

  Assignment* assignment_;
  os::Path slot_;
  const os::Identity* owner_;
};

}  // namespace drover
