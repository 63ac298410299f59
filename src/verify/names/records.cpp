#include "verify/names/records.hpp"

#include "base/text/version.hpp"
#include "verify/names/runners.hpp"

namespace cordon::verification {

void Records::add(std::string_view bytes) {
  constexpr std::size_t longest_field = 16'000;
  for (;;) {
    const auto end = bytes.find('\0');
    std::string& field = fields_.at(filled_);
    field += bytes.substr(0, std::min(end, longest_field - field.size()));
    if (end == std::string_view::npos) return;
    bytes.remove_prefix(end + 1);
    if (++filled_ < fields_.size()) continue;
    take();
    filled_ = 0;
    for (std::string& used : fields_) used.clear();
  }
}

void Records::take() {
  const auto& [runner, outcome, milliseconds, suite, name, message, trace] = fields_;
  const auto source = source_named(runner);
  if (!source) return;
  cases_.note_start(*source);
  if (outcome == "start" && is_one_of(suite, {"node", "python", "ruby"}))
    versions_[suite] = find_version(name.substr(0, 40));
  if (!is_one_of(outcome, {"passed", "failed", "skipped"})) return;
  const auto relative = [this](std::string_view path) {
    return path.substr(path.starts_with(start_) ? start_.size() : 0);
  };
  using enum TestCase::Outcome;
  cases_.add({*source, relative(suite), relative(name),
              outcome == "passed"   ? passed
              : outcome == "failed" ? failed
                                    : skipped,
              std::chrono::milliseconds(to_number<std::uint32_t>(milliseconds).value_or(0)),
              message, trace});
}

}  // namespace cordon::verification
