#include "agent/node/node_identity.hpp"

#include "core/protocol/codec/wire_impl.hpp"
#include "os/host.hpp"
#include "transport/crypto.hpp"

namespace drover {
namespace {

constexpr std::string_view kFile = "identity";

}  // namespace

Result<NodeIdentity> NodeIdentity::load(const os::Path& spool) {
  NodeIdentity identity;
  if (const os::Path path = spool / kFile; std::filesystem::exists(path)) {
    DROVER_TRY(const std::string bytes, os::read_file(path, kibibytes(4)));
    const Result<NodeIdentity> saved = decode<NodeIdentity>(bytes);
    if (!saved || saved->version > identity.version) {
      return fail(Fault::unsupported,
                  "{} is damaged or from a later release; remove {} to start afresh", path.string(),
                  spool.string());
    }
    identity = *saved;
  }
  DROVER_TRY(std::string boot_id, os::boot_id());
  if (identity.boot_id != boot_id) {
    identity.boot_id = std::move(boot_id);
    identity.incarnation = Incarnation{random_bits()};
    DROVER_CHECK(identity.save(spool));
  }
  return identity;
}

Result<> NodeIdentity::save(const os::Path& spool) const {
  return os::replace_file(spool / kFile, encode(*this));
}

}  // namespace drover
