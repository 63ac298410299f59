#include "environment/ci/choice.hpp"

namespace cordon::environment::ci {
namespace {

using project::Axis;
using project::Profile;

constexpr std::size_t most_further_profiles = 8;

/// Of these, those in the innermost folder that holds `folder`.
Parts innermost(Parts parts, const std::string& folder) {
  std::erase_if(parts, [&](const Found* one) { return !is_in(folder, one->component.folder); });
  std::erase_if(parts, [among = parts](const Found* one) {
    return any_of(among, [&](const Found* other) { return is_around(*one, *other); });
  });
  return parts;
}

std::string images_of(const Suite& suite) {
  return join(
      mapped(suite.profile.services, [](const auto& one) { return one.image.value_or(one.name); }),
      " ");
}

/// The versions and the variables of a cell, by their axes.
using Place = std::map<std::pair<Axis::Kind, std::string>, std::string>;

Place place_of(const Profile& cell) {
  Place place;
  for (const project::Tool& tool : cell.tools) place[{Axis::Kind::tool, tool.name}] = tool.version;
  for (const auto& [name, value] : cell.env) place[{Axis::Kind::variable, name}] = value;
  return place;
}

/// Empty unless the cells are all the combinations of their values.
std::optional<Profile> as_one(const std::vector<Profile>& cells) {
  Profile made = cells[0];
  std::size_t count = 1;
  for (const auto& entry : place_of(made)) {
    Axis axis{entry.first.first, entry.first.second};
    for (const Profile& cell : cells) {
      const std::string value = place_of(cell).at(entry.first);
      if (!has_item(axis.values, value)) axis.values.push_back(value);
    }
    if ((count *= axis.values.size()) > cells.size()) return std::nullopt;
    if (axis.kind == Axis::Kind::variable && axis.values.size() == 1) continue;
    if (axis.kind == Axis::Kind::variable) made.env.erase(axis.name);
    made.matrix.push_back(std::move(axis));
  }
  made.tools.clear();
  return made;
}

template <class KeyOf>
std::vector<std::vector<Profile>> grouped(const std::vector<Profile>& cells, KeyOf key_of) {
  std::map<std::string, std::size_t> places;
  std::vector<std::vector<Profile>> groups;
  for (const Profile& cell : cells) {
    const auto [place, is_new] = places.emplace(key_of(cell), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(cell);
  }
  return groups;
}

}  // namespace

bool has_its_like(const Parts& parts, const Found& one) {
  return any_of(parts, [&](const Found* other) {
    const ecosystems::Ecosystem& a = *one.ecosystem;
    const ecosystems::Ecosystem& b = *other->ecosystem;
    return other->component.folder == one.component.folder &&
           (a.family == b.family || (a.is_a_build_system && b.is_a_build_system));
  });
}

Parts tested_by(const std::vector<Call>& calls, const std::vector<Found>& all) {
  const Parts every = mapped(all, [](const Found& one) { return &one; });
  Parts found;
  const auto add = [&](const Parts& more) {
    for (const Found* one : more) {
      if (!has_item(found, one)) found.push_back(one);
    }
  };
  for (const Call& call : calls) {
    Parts owners = every;
    std::erase_if(owners, [&](const Found* one) { return !one->ecosystem->owns(call); });
    Parts named = owners;
    std::erase_if(named, [&](const Found* one) {
      return is_in(call.folder, one->component.folder) || !call.reaches(one->component.folder);
    });
    add(named.empty() ? innermost(owners, call.folder) : named);
  }
  // A script of the project's own may run any of those beside it.
  if (!calls.empty() &&
      all_of(found, [](const Found* one) { return one->ecosystem->runs_other_tools; }))
    add(innermost(every, found.empty() ? calls[0].folder : found.back()->component.folder));
  return found;
}

Choice choose(const std::vector<Suite>& suites, const std::vector<Found>& all,
              const Parts& tested) {
  std::vector<const Suite*> ranked = mapped(suites, [](const Suite& one) { return &one; });
  // A project with two build systems has a job for each, and a job may test only an example.
  std::stable_partition(ranked.begin(), ranked.end(), [&](const Suite* suite) {
    return any_of(tested_by(suite->tests, all), [&](const Found* one) {
      return one->ecosystem->is_a_build_system ? has_its_like(tested, *one) : has_item(tested, one);
    });
  });
  Choice made;
  Parts covered;
  std::set<std::string> seen;  // Scripts, and sets of services.
  const auto note = [&](const Suite& suite) {
    const std::size_t known = seen.size();
    seen.insert(suite.scripts.begin(), suite.scripts.end());
    if (!suite.profile.services.empty()) seen.insert(images_of(suite));
    return seen.size() > known;
  };
  for (const Suite* suite : ranked) {
    const Parts parts = tested_by(suite->tests, all);
    const bool is_new = any_of(parts, [&](const Found* one) {
      return !has_its_like(covered, *one) && !one->ecosystem->runs_other_tools &&
             (has_its_like(tested, *one) || (made.main.empty() && tested.empty()));
    });
    const bool is_the_only =
        made.main.empty() &&
        (tested.empty() ||
         any_of(parts, [&](const Found* one) { return has_its_like(tested, *one); }) ||
         parts.empty()) &&
        (!parts.empty() || !suite->profile.commands.empty());
    if (suite->is_foreign || suite->needs_browser || !(is_new || is_the_only)) continue;
    made.main.push_back(suite);
    append(covered, parts);
    note(*suite);
  }
  for (const Suite* suite : ranked) {
    if (has_item(made.main, suite)) continue;
    const bool can_run = !suite->is_foreign && !suite->base && !suite->profile.commands.empty();
    if (can_run && made.further.size() < most_further_profiles &&
        (note(*suite) || suite->needs_browser)) {
      made.further.push_back(suite);
    } else {
      made.left_out.push_back({"the job " + suite->name, suite->source,
                               suite->is_foreign ? "it is for another machine, or a special build"
                                                 : "another job tests the same code"});
    }
  }
  return made;
}

std::vector<Profile> with_matrices(std::vector<Profile> cells) {
  std::set<std::string> seen;
  std::erase_if(cells, [&](const Profile& cell) { return !seen.insert(cell.identity()).second; });
  const auto without_versions = [](Profile cell) {
    for (project::Tool& tool : cell.tools) tool.version.clear();
    return cell;
  };
  const auto without_values = [&](const Profile& cell) {
    Profile plain = without_versions(cell);
    for (auto& variable : plain.env) variable.second.clear();
    return plain.identity();
  };
  const auto without_first_version = [](Profile cell) {
    if (!cell.tools.empty()) cell.tools[0].version.clear();
    return cell.identity();
  };
  std::vector<Profile> profiles;
  for (const std::vector<Profile>& group : grouped(cells, without_values)) {
    if (auto whole = as_one(group)) {
      profiles.push_back(*std::move(whole));
      continue;
    }
    for (const std::vector<Profile>& part : grouped(group, without_first_version))
      profiles.push_back(as_one(part).value());
  }
  return profiles;
}

}  // namespace cordon::environment::ci
