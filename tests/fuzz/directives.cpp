#include <sys/mman.h>
#include <unistd.h>

#include "client/options/job_drafting.hpp"
#include "client/options/job_options.hpp"
#include "client/submission/local_files.hpp"
#include "dialects/condor/language/submit_file.hpp"
#include "dialects/condor/translation.hpp"
#include "dialects/registry.hpp"
#include "tests/fuzz/admission.hpp"

namespace drover::test {
namespace {

void fuzz(std::string_view text) {
  // A submit file could otherwise run commands.
  frontend::forbid_inspecting_files();
  static const frontend::Submitter kSubmitter{
      .account = {"ann", "/", "/bin/sh"}, .host = "login", .directory = "/"};
  const os::Fd file(::memfd_create("script", MFD_CLOEXEC));
  check_invariant(os::write_all(file.get(), "the script", text).has_value());
  const auto script = frontend::read_script(fmt::format("/proc/self/fd/{}", file.get()));
  const auto check = [](frontend::Draft draft) -> Result<> {
    draft.spec.command.script = Digest{};
    admit(std::move(draft.spec));
    return fail(Fault::over_limit, "one job of a file will do");
  };
  std::vector<std::string> warnings;
  if (script && frontend::condor::is_submit_file(*script)) {
    (void)frontend::condor::translate(
        *script, {}, true, kSubmitter, warnings, [](frontend::Draft&) { return Result<>{}; },
        check);
  } else if (const auto job = script.and_then([&](const auto& read) {
               return frontend::JobScript::from(read, frontend::pick_dialect, warnings);
             })) {
    (void)job->draft({}, {}, kSubmitter, warnings).and_then(check);
  }
}

}  // namespace

}  // namespace drover::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  drover::test::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
