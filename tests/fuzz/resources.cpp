#include "dialects/pbs/resource_list.hpp"
#include "tests/fuzz/admission.hpp"

namespace drover::test {
namespace {

void fuzz(std::string_view text) {
  (void)parse_gpus(text);
  (void)parse_size(text).map(format_size);
  (void)parse_duration(text).map(format_duration);
  if (const auto array = parse_array(text)) {
    check_invariant(parse_array(to_string(*array)).value().indexes.ranges == array->indexes.ranges);
  }
  frontend::Draft draft{
      .spec = {.name = "job", .command = {.arguments = {"true"}, .directory = "/", .output = "/"}}};
  frontend::Warnings warnings;
  frontend::pbs::ResourceList list(frontend::pbs::Origin::torque, warnings);
  if (list.add({'l', std::string(text), "-l"}) && list.apply_all_but_memory(draft.spec) &&
      list.apply_memory(draft.spec)) {
    admit(draft.spec);
  }
}

}  // namespace

}  // namespace drover::test

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  drover::test::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
