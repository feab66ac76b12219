#include <sys/mman.h>
#include <unistd.h>

#include "cli/job_options.hpp"
#include "tests/fuzz/admission.hpp"

namespace drover::test {
namespace {

void fuzz(std::string_view text) {
  static const cli::Submitter kSubmitter{
      .account = {"ann", "/", "/bin/sh"}, .host = "login", .directory = "/"};
  const os::Fd file(::memfd_create("script", MFD_CLOEXEC));
  insist(os::write_all(file.get(), "the script", text).has_value());
  std::vector<std::string> warnings;
  const auto draft = cli::JobScript::read(fmt::format("/proc/self/fd/{}", file.get()), warnings)
                         .and_then([&](const cli::JobScript& script) {
                           return script.draft({}, {}, kSubmitter, warnings);
                         });
  if (draft) {
    JobSpec spec = draft->spec;
    spec.command.script = Digest{};
    admit(std::move(spec));
  }
}

}  // namespace

}  // namespace drover::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  drover::test::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
