#include "environment/fetch/inventory.hpp"

#include <array>
#include <ctime>

#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "store/snapshot.hpp"

namespace cordon::snapshot {
namespace {

OwnImage as_image(const Listed& snapshot) {
  std::tm parts{};
  std::array<char, 32> time{};
  std::strftime(time.data(), time.size(), "%F %T +0000 UTC",
                ::gmtime_r(&snapshot.last_used, &parts));
  return {snapshot.name, "deps", snapshot.name.substr(snapshot.name.size() - 12),
          format_size(snapshot.size), time.data()};
}

}  // namespace

std::vector<OwnImage> list_images(const backend::EngineFacts& engine, const std::stop_token& stop) {
  if (engine.is_cluster()) return {};
  const host::Argv arguments{"images",
                             "--format={{.Repository}}|{{.Tag}}|{{.ID}}|{{.Size}}|{{.CreatedAt}}"};
  const auto listed = backend::ask(engine, arguments, {.stop = stop});
  if (!listed.ok()) throw backend::engine_fault(engine.program, listed);
  constexpr std::string_view prefix = "localhost/cordon-";
  std::vector<OwnImage> images;
  for (const auto line : split(listed.out, '\n')) {
    const auto fields = split(line, '|');
    if (fields.size() != 5 || !fields[0].starts_with(prefix)) continue;
    const auto kind = fields[0].substr(prefix.size());
    if (!is_one_of(kind, {"host", "prepared", "tools", "deps", "build"})) continue;
    images.push_back({cat(fields[0], ":", fields[1]), cat(kind), cat(fields[2]), cat(fields[3]),
                      cat(fields[4])});
  }
  return images;
}

std::vector<OwnImage> list_all(const backend::EngineFacts& engine, const std::stop_token& stop) {
  std::vector<OwnImage> all;
  for (const Listed& snapshot : list()) all.push_back(as_image(snapshot));
  append(all, list_images(engine, stop));
  return all;
}

std::vector<OwnImage> prune(const backend::EngineFacts& engine, std::vector<std::string> keep,
                            const std::stop_token& stop) {
  const auto is_kept = [&](const std::string& name) {
    return std::any_of(keep.begin(), keep.end(),
                       [&](const std::string& start) { return name.starts_with(start); });
  };
  std::vector<OwnImage> images = list_images(engine, stop);
  std::vector<OwnImage> removed;
  for (const Listed& snapshot : list()) {
    const auto kept = is_kept(snapshot.name) ? find(snapshot.name) : std::nullopt;
    if (kept) {
      keep.push_back(kept->description.base);
    } else {
      remove(snapshot.name);
      removed.push_back(as_image(snapshot));
    }
  }
  // An image goes before the one that it was made from.
  std::stable_partition(images.begin(), images.end(),
                        [](const OwnImage& image) { return image.kind == "prepared"; });
  for (const OwnImage& image : images) {
    if (is_kept(image.name)) continue;
    if (backend::ask(engine, {"rmi", image.name},
                     {.timeout = std::chrono::minutes(5), .stop = stop})
            .ok())
      removed.push_back(image);
  }
  return removed;
}

}  // namespace cordon::snapshot
