#include "environment/fetch/inventory.hpp"

#include <array>
#include <ctime>

#include "backend/backend.hpp"
#include "base/text/strings.hpp"
#include "base/text/units.hpp"
#include "environment/fetch/snapshots.hpp"

namespace cordon::environment {
namespace {

std::vector<std::pair<OwnImage, SnapshotRecord>> list_snapshots() {
  const std::vector<store::Listed> entries = store::list();
  std::vector<std::pair<OwnImage, SnapshotRecord>> all;
  for (const store::Listed& listed : entries) {
    const auto entry = listed.key.starts_with("snapshot-")
                           ? store::find(listed.key, store::Counts::not_as_use)
                           : std::nullopt;
    if (!entry) continue;
    const auto record = protocol::decode<SnapshotRecord>(entry->description);
    if (!all_of(record.layer_keys, store::has)) continue;
    Bytes size;
    for (const store::Listed& other : entries)
      size.count += has_item(record.layer_keys, other.key) ? other.size.count : 0;
    const std::time_t used = std::chrono::floor<std::chrono::seconds>(listed.last_used).count();
    std::tm parts{};
    std::array<char, 32> time{};
    std::strftime(time.data(), time.size(), "%F %T +0000 UTC", ::gmtime_r(&used, &parts));
    all.push_back({{record.name, "deps", record.name.substr(record.name.size() - 12),
                    format_size(size), time.data()},
                   record});
  }
  return all;
}

std::vector<OwnImage> list_images(const backend::EngineFacts& engine, const std::stop_token& stop) {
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
    if (!is_one_of(kind, {"host", "prepared", "system", "tools", "deps", "build"})) continue;
    images.push_back({cat(fields[0], ":", fields[1]), cat(kind), cat(fields[2]), cat(fields[3]),
                      cat(fields[4])});
  }
  return images;
}

}  // namespace

std::vector<OwnImage> list_own(const Policy& policy, const std::stop_token& stop) {
  auto all = mapped(list_snapshots(), [](const auto& snapshot) { return snapshot.first; });
  if (backend::abilities(policy).keeps_images)
    with_engine(policy, stop, [&](const auto& engine) { append(all, list_images(engine, stop)); });
  return all;
}

std::vector<OwnImage> prune(const Policy& policy, std::vector<std::string> keep,
                            const std::stop_token& stop) {
  const auto is_kept = [&](const std::string& name) {
    return any_of(keep, [&](const std::string& start) { return name.starts_with(start); });
  };
  std::vector<OwnImage> removed;
  for (const auto& [image, record] : list_snapshots()) {
    if (is_kept(record.name)) {
      append(keep, record.layer_keys);
      append(keep, {record.base, record.base_id, key_of_snapshot(record.name)});
    } else {
      removed.push_back(image);
    }
  }
  for (const store::Listed& entry : store::list()) {
    if ((entry.key.starts_with("snapshot-") || entry.key.starts_with("layer-") ||
         entry.key.starts_with("tool-")) &&
        !is_kept(entry.key))
      store::remove(entry.key);
    if (entry.key.starts_with(store::shared_kind)) store::remove_if_unused(entry.key);
  }
  if (!backend::abilities(policy).keeps_images) return removed;
  with_engine(policy, stop, [&](const auto& engine) {
    std::vector<OwnImage> images = list_images(engine, stop);
    // An image goes before the one that it was made from.
    std::stable_partition(images.begin(), images.end(),
                          [](const OwnImage& image) { return image.kind == "prepared"; });
    for (const OwnImage& image : images) {
      const bool is_a_base =
          any_of(keep, [&](const std::string& id) { return contains(id, image.id); });
      if (!is_kept(image.name) && !is_a_base &&
          backend::ask(engine, {"rmi", image.name},
                       {.timeout = std::chrono::minutes(5), .stop = stop})
              .ok())
        removed.push_back(image);
    }
  });
  return removed;
}

}  // namespace cordon::environment
