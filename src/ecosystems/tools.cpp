#include "ecosystems/tools.hpp"

#include "base/text/strings.hpp"
#include "ecosystems/ecosystem.hpp"

namespace cordon::ecosystems {
namespace {

constexpr std::string_view latest = "latest";

bool is_a_number(std::string_view version) {
  return !version.empty() && version.find_first_not_of("0123456789.") == std::string_view::npos;
}

/// Its first `count` numbers.
std::string series_of(std::string_view version, std::size_t count) {
  auto numbers = split(version, '.');
  numbers.resize(std::min(count, numbers.size()));
  return join(numbers, ".");
}

/// Of releases in rising order, those in the same series: the first that is not older, else the
/// last.
std::string nearest(const Words& releases, const std::string& version, std::size_t count) {
  std::string found;
  for (const std::string& release : releases) {
    if (series_of(release, count) != series_of(version, count)) continue;
    found = release;
    if (compare_versions(release, version) >= 0) break;
  }
  return found;
}

/// Of releases in rising order: the last of the usual series or, without any, of the next.
std::string preferred(const Words& releases, const std::string& usual) {
  const std::size_t count = split(usual, '.').size();
  std::string found;
  for (const std::string& release : releases) {
    if (!found.empty() && series_of(release, count) != series_of(found, count) &&
        compare_versions(series_of(found, count), usual) >= 0)
      break;
    found = release;
  }
  return found;
}

}  // namespace

std::optional<std::string> Installable::read_version(std::string_view written) const {
  std::string version = lowercase(trim(written));
  if (version == latest) return version;
  if (respell != nullptr) version = respell(version);
  if (version.starts_with('v') && is_a_number(version.substr(1))) version.erase(0, 1);
  const bool is_plain = version.size() <= 200 &&
                        version.find_first_not_of("0123456789.x*<>=!~^|,- v") == std::string::npos;
  if (version.empty() || !is_plain || !satisfies("1", version, dialect).has_value())
    return std::nullopt;
  return version;
}

std::string Installable::probe_script() const {
  return probe.empty() ? programs.at(0) + " --version" : probe;
}

std::string Installable::version_in(std::string_view answer) const {
  // Java says what options it was given, and those may hold numbers.
  std::string version;
  for (const auto line : split(answer, '\n')) {
    if (!contains(version, ".") && !line.starts_with("Picked up")) version = find_version(line);
  }
  return version.starts_with("1.") ? read_version(version).value_or(version) : version;
}

bool Installable::fits(const std::string& version, const Tool& wanted) const {
  const auto allows = [&](const std::string& range) { return !violates(version, range, dialect); };
  return !version.empty() && wanted.version != latest && allows(wanted.version) &&
         all_of(wanted.ranges, allows);
}

Installable::Choice Installable::choose(Words available, const Tool& wanted) const {
  std::erase_if(available, [](const std::string& version) { return !is_a_number(version); });
  std::sort(available.begin(), available.end(),
            [](auto& a, auto& b) { return compare_versions(a, b) < 0; });
  const auto fitting = [&](const std::string& version, const Words& ranges) {
    Words some = available;
    std::erase_if(some, [&](const std::string& release) {
      return !fits(release, {.version = version == latest ? "" : version, .ranges = ranges});
    });
    return some;
  };
  Words releases = fitting(wanted.version, wanted.ranges);
  if (releases.empty() && wanted.kind == Tool::Kind::ci) {
    releases = fitting("", wanted.ranges);
    Words tested = wanted.others;
    tested.insert(tested.begin(), wanted.version);
    for (const std::string& version : tested) {
      std::string found = preferred(fitting(version, wanted.ranges), usual);
      if (found.empty()) found = nearest(releases, find_version(version), minors_differ ? 2 : 1);
      if (!found.empty()) return {found, true};
    }
    return {preferred(releases, usual), true};
  }
  // The config and the version files count more than the manifests.
  if (releases.empty() && wanted.kind < Tool::Kind::range) releases = fitting(wanted.version, {});
  if (!releases.empty()) return {preferred(releases, wanted.version == latest ? "" : usual)};

  const bool is_a_pin = wanted.kind == Tool::Kind::pin;
  if (!is_a_pin && (wanted.kind != Tool::Kind::config || !is_a_number(wanted.version))) return {};
  const std::string pinned = find_version(wanted.version);
  releases = fitting("", wanted.ranges);
  std::string found = nearest(releases, pinned, 2);
  if (found.empty() && is_a_pin && !minors_differ && is_a_number(wanted.version))
    found = nearest(releases, pinned, 1);
  return {found, !found.empty()};
}

const std::vector<const Installable*>& installables() {
  static const auto known = [] {
    std::vector<const Installable*> every;
    for (const Ecosystem* ecosystem : all()) {
      for (const Installable& tool : ecosystem->installs) {
        if (!has_item(mapped(every, &Installable::name), tool.name)) every.push_back(&tool);
      }
    }
    return every;
  }();
  return known;
}

const Installable* installable(std::string_view name) {
  for (const Installable* tool : installables()) {
    if (tool->name == lowercase(name) || has_item(tool->other_names, lowercase(name))) return tool;
  }
  return nullptr;
}

const Installable* installable_with(std::string_view program) {
  for (const Installable* tool : installables()) {
    if (has_item(tool->programs, program)) return tool;
  }
  return nullptr;
}

}  // namespace cordon::ecosystems
