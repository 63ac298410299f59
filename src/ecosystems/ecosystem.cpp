#include "ecosystems/ecosystem.hpp"

#include "base/text/strings.hpp"

namespace cordon::ecosystems {

bool Ecosystem::owns(const Call& call) const {
  // "python3.12" is "python".
  const auto stem = call.name().substr(0, call.name().find_last_not_of("0123456789.") + 1);
  return std::find(programs.begin(), programs.end(), stem) != programs.end();
}

const std::vector<const Ecosystem*>& all() {
  static const std::vector<const Ecosystem*> known{
      &cmake, &meson, &npm, &pnpm, &yarn, &uv, &poetry, &pip, &go, &cargo, &maven, &gradle, &make};
  return known;
}

std::vector<const Ecosystem*> detect(const Files& files) {
  std::vector<const Ecosystem*> found = all();
  std::erase_if(found, [&](const Ecosystem* ecosystem) { return !ecosystem->detect(files); });
  return found;
}

}  // namespace cordon::ecosystems
