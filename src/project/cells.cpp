#include "project/cells.hpp"

#include <set>

#include "base/model/variables.hpp"
#include "project/config_fields.hpp"
#include "project/not_run.hpp"

namespace cordon::project {
namespace {

Axis read_axis(const Field& list, Axis axis) {
  std::set<std::string> seen;
  for (const Field& item : list.items()) {
    const std::string value = axis.kind == Axis::Kind::image  ? image_name(item)
                              : axis.kind == Axis::Kind::tool ? tool_version(axis.name, item)
                                                              : item.text();
    if (value.size() > 1024 || contains(value, {"\0", 1}))
      item.fail("is longer than 1K, or holds a NUL character");
    if (!seen.insert(value).second) item.fail(cat(quote(value), " is listed twice"));
    axis.values.push_back(value);
  }
  if (axis.values.empty()) list.fail("is empty, so no cell would run");
  return axis;
}

std::size_t count_cells(const std::vector<Axis>& matrix) {
  std::size_t count = 1;
  for (const Axis& axis : matrix) count *= axis.values.size();
  return count;
}

/// The last list changes fastest.
std::vector<Cell> cells_of(const Profile& profile) {
  if (profile.matrix.empty()) return {{profile.name, profile}};
  std::vector<Cell> cells;
  const std::size_t count = count_cells(profile.matrix);
  for (std::size_t index = 0; index < count; ++index) {
    Cell& cell = cells.emplace_back(Cell{.profile = profile});
    MatrixValues& values = cell.matrix.emplace();
    std::vector<std::string> parts;
    std::size_t stride = count;
    for (const Axis& axis : profile.matrix) {
      stride /= axis.values.size();
      const std::string& value = axis.values[index / stride % axis.values.size()];
      if (axis.kind == Axis::Kind::image) {
        values.image = value;
      } else if (axis.kind == Axis::Kind::tool) {
        values.tools[axis.name] = value;
        cell.profile.tools.push_back({axis.name, value, axis.source, Tool::Kind::config});
      } else {
        values.env[axis.name] = cell.profile.env[axis.name] = value;
      }
      parts.push_back(cat(axis.name, "=", value));
    }
    cell.name = cat(profile.name, "[", join(parts, ","), "]");
    cell.profile.matrix.clear();
  }
  return cells;
}

std::string known_profiles(const Config& config) {
  const auto known = mapped(config.profiles, [](const Profile& one) { return quote(one.name); });
  return known.empty() ? "the config has no profiles" : "the known ones are " + join(known, ", ");
}

}  // namespace

std::vector<Axis> read_matrix(const Field& field, const std::string& file) {
  field.allow_keys({"image", "tools", "env"});
  std::vector<Axis> matrix;
  const auto add = [&](Axis axis) {
    matrix.push_back(std::move(axis));
    if (count_cells(matrix) > most_cells || matrix.size() > 20)
      field.fail(cat("has more than ", most_cells, " cells or 20 lists; take some values out"));
  };
  if (const auto images = field.get("image")) add(read_axis(*images, {Axis::Kind::image, "image"}));
  if (const auto tools = field.get("tools")) {
    for (const Field& list : tools->settings()) {
      const std::string name = tool_name(list);
      if (has_item(mapped(matrix, &Axis::name), name)) list.fail(cat(name, " is named twice"));
      add(read_axis(list, {Axis::Kind::tool, name, {}, source_of(list, file)}));
    }
  }
  if (const auto env = field.get("env")) {
    for (const Field& list : env->members()) {
      if (!is_variable_name(list.key())) list.fail(variable_name_rule);
      add(read_axis(list, {Axis::Kind::variable, list.key()}));
    }
  }
  return matrix;
}

std::vector<Cell> choose_cells(const Config& config, const std::optional<std::string>& wanted) {
  const auto& profiles = config.profiles;
  if (!wanted && profiles.size() == 1) return cells_of(profiles[0]);
  for (const Profile& profile : profiles) {
    if (profile.name == wanted.value_or("default")) return cells_of(profile);
  }
  if (!wanted && profiles.empty()) throw NotRun(Basis::no_commands, known_profiles(config));
  if (!wanted) {
    throw NotRun(Basis::no_profile_requested,
                 "name a profile, or pass --all; " + known_profiles(config));
  }
  for (const Profile& profile : profiles) {
    if (profile.matrix.empty() || !wanted->starts_with(profile.name + "[")) continue;
    const std::vector<Cell> cells = cells_of(profile);
    for (const Cell& cell : cells) {
      if (cell.name == *wanted) return {cell};
    }
    throw NotRun(Basis::unknown_profile,
                 cat("there is no cell ", quote(*wanted), "; the first is ", quote(cells[0].name)));
  }
  throw NotRun(Basis::unknown_profile,
               cat("there is no profile ", quote(*wanted), "; ", known_profiles(config)));
}

std::vector<Cell> all_cells(const Config& config) {
  if (config.profiles.empty()) throw NotRun(Basis::no_commands, known_profiles(config));
  std::size_t count = 0;
  for (const Profile& profile : config.profiles) count += count_cells(profile.matrix);
  if (count > most_cells) {
    throw NotRun(Basis::config_error, cat("the profiles have ", count, " cells, and one run takes ",
                                          most_cells, "; name one profile at a time"));
  }
  std::vector<Cell> cells;
  for (const Profile& profile : config.profiles) append(cells, cells_of(profile));
  return cells;
}

}  // namespace cordon::project
